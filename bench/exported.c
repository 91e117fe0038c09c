/* One row through exported source code, beside the library.
 * usage: nnblas-exported NNBLAS_COMMAND, in a folder that it may write to. It calls cc and
 * gfortran. */
#include "harness.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

enum { ROWS = 64 };

typedef struct {
    problem p;
    nnb_matrix rows[ROWS], y, jacobian;
    bool with_jacobian;
    void (*function)(const void *x, void *y, void *jacobian); /* or NULL, for the library */
} subject;

static void run_rows(void *context) {
    const subject *s = context;
    for (const nnb_matrix *x = s->rows; x < s->rows + ROWS; x++)
        if (s->function)
            s->function(x->data, s->y.data, s->jacobian.data);
        else if (s->with_jacobian)
            nnb_jacobian(s->p.net, *x, s->y, s->jacobian, s->p.workspace);
        else
            nnb_predict(s->p.net, *x, s->y, s->p.workspace);
}

static void *exported(const char *command, const char *compiler, const char *extension) {
    char line[4096];
    (void)snprintf(
        line, sizeof line,
        "'%s' export net.safetensors -o net.%s >/dev/null && "
        "%s -O3 -march=native -fno-semantic-interposition -shared -fPIC net.%s -o net.%s.so -lm",
        command, extension, compiler, extension, extension);
    int status = system(line); // NOLINT: compiling is part of the benchmark
    (void)snprintf(line, sizeof line, "./net.%s.so", extension);
    void *library = status == 0 ? dlopen(line, RTLD_NOW) : NULL;
    if (!library)
        exit(1);
    return library;
}

static void time_workload(const char *command, const workload *w, nnb_type type) {
    static const char *const names[2][2] = {
        {"net", "net_jacobian"}, {"__net_module_MOD_net", "__net_module_MOD_net_jacobian"}};
    subject s = {.p = make_problem(w, type, type, ROWS, false)};
    for (size_t i = 0; i < ROWS; i++)
        s.rows[i] = nnb_block(s.p.x, i, 0, 1, s.p.x.cols);
    s.y = nnb_block(s.p.out, 0, 0, 1, s.p.out.cols);
    s.jacobian = random_matrix(type, 1, s.p.x.cols * s.p.out.cols, false);
    check(nnb_save(s.p.net, "net.safetensors"));
    void *libraries[] = {exported(command, "cc", "c"), exported(command, "gfortran", "f90")};
    printf("| %s, %s |", w->name, type == NNB_F32 ? "float" : "double");
    for (int order = 0; order < 2; order++) {
        s.with_jacobian = order;
        s.function = NULL;
        double own = best_time(run_rows, &s, 0.2);
        printf(" %.0f |", own / ROWS * 1e9);
        for (int language = 0; language < 2; language++) {
            *(void **)&s.function = dlsym(libraries[language], names[language][order]);
            printf(" %.2f |", best_time(run_rows, &s, 0.2) / own);
        }
    }
    puts("");
    dlclose(libraries[0]);
    dlclose(libraries[1]);
    free(s.jacobian.data);
    free_problem(&s.p);
}

int main(int argc, char **argv) {
    static const workload others[] = {
        {"3-16-16-1 SiLU", 4, {3, 16, 16, 1}, NNB_SILU, NNB_LINEAR, 0},
        {"7-23-13-3 tanh", 4, {7, 23, 13, 3}, NNB_TANH, NNB_LINEAR, 0},
        {"2-200-150-30 ReLU", 4, {2, 200, 150, 30}, NNB_RELU, NNB_LINEAR, 0}};
    const workload *all[] = {&workloads[0], &workloads[2], &workloads[1],
                             others,        others + 1,    others + 2};
    if (argc != 2)
        return 2;
    puts("\n| One row | nnb_predict, ns | C's time over that | Fortran's | nnb_jacobian, ns | C | "
         "Fortran |\n"
         "|---|---:|---:|---:|---:|---:|---:|");
    for (size_t i = 0; i < sizeof all / sizeof *all; i++)
        for (nnb_type type = NNB_F32; type <= NNB_F64; type++)
            time_workload(argv[1], all[i], type);
    return 0;
}
