/* Ranks seeded random networks by their time over a plain model of it, on one core:
 *     arithmetic at the speed of a large GEMM + bytes at the speed of memcpy + a call's fixed cost.
 * The bytes are the caller's data, each unit's value and slope written and read, and the weights
 * with Adam's moments once a call. usage: nnblas-sweep [CASES [SEED]] */
#include "harness.h"

#include <cblas.h>
#include <math.h>
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { SIDE = 768, COPY_BYTES = 4 << 20, SHOWN = 8 };
static const double CALL_SECONDS = 100e-9; /* for each layer, and once more */
static const double MOST_FLOPS = 4e9;

typedef struct {
    workload w;
    nnb_type type, data_type;
    bool column_major, training;
    double seconds, ratio;
} trial;

static struct {
    void *a, *c;
    double flops[2], bytes; /* a second */
} machine;

static void large_sgemm(void *unused) {
    (void)unused;
    cblas_sgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, SIDE, SIDE, SIDE, 1, machine.a, SIDE,
                machine.a, SIDE, 0, machine.c, SIDE);
}

static void large_copy(void *unused) {
    (void)unused;
    memcpy(machine.c, machine.a, COPY_BYTES);
}

static void measure_machine(void) {
    machine.a = memset(allocate(COPY_BYTES, 1), 0x3c, COPY_BYTES);
    machine.c = allocate(COPY_BYTES, 1);
    machine.flops[0] = 2 * pow(SIDE, 3) / best_time(large_sgemm, NULL, 0.3);
    machine.flops[1] = machine.flops[0] / 2;
    machine.bytes = 2.0 * COPY_BYTES / best_time(large_copy, NULL, 0.1);
}

static double modelled_seconds(const trial *t) {
    const workload *w = &t->w;
    double size = t->type == NNB_F32 ? 4 : 8, units = 0, rows = (double)w->batch;
    for (size_t l = 0; l < w->n_layers; l++)
        units += (double)w->widths[l];
    double data =
        (double)(w->widths[0] + w->widths[w->n_layers - 1]) * (t->data_type == NNB_F32 ? 4 : 8);
    double bytes = rows * (data + units * size * (t->training ? 6 : 2)) +
                   forward_flops(w) / 2 * size * (t->training ? 8 : 1);
    double flops = rows * (t->training ? training_flops(w) : forward_flops(w));
    return flops / machine.flops[t->type == NNB_F64] + bytes / machine.bytes +
           CALL_SECONDS * (double)w->n_layers * (t->training ? 3 : 1);
}

static void time_trial(trial *t, double budget) {
    problem p = make_problem(&t->w, t->type, t->data_type, t->w.batch, t->column_major);
    if (t->training)
        start_trainer(&p, NNB_ADAM, 1e-4);
    void (*call)(void *) = t->training ? step_trainer : predict_in_workspace;
    call(&p);
    t->seconds = best_time(call, &p, budget);
    t->ratio = t->seconds / modelled_seconds(t);
    free_problem(&p);
}

static size_t log_uniform(uint64_t *state, double most) {
    return (size_t)exp(uniform(state) * log(most + 1));
}

static trial random_trial(uint64_t *state) {
    trial t = {.w.n_layers = 2 + (size_t)(8 * uniform(state))};
    double widest = 2 + (double)log_uniform(state, 1500) * 2;
    for (size_t l = 0; l < t.w.n_layers; l++)
        t.w.widths[l] = log_uniform(state, fmin(widest * widest, 3000));
    t.w.hidden = (nnb_activation)(NNB_LINEAR + (int)(8 * uniform(state)));
    t.w.output =
        uniform(state) < 0.3 && t.w.widths[t.w.n_layers - 1] > 1 ? NNB_SOFTMAX : NNB_LINEAR;
    double per_row =
        training_flops(&t.w) + 200 * (double)(t.w.widths[0] + t.w.widths[t.w.n_layers - 1]);
    t.w.batch = log_uniform(state, fmin(100000, MOST_FLOPS / per_row));
    t.type = uniform(state) < 0.5 ? NNB_F32 : NNB_F64;
    t.data_type = uniform(state) < 0.7 ? t.type : (nnb_type)(NNB_F32 + NNB_F64 - t.type);
    t.column_major = uniform(state) < 0.5;
    t.training = uniform(state) < 0.5;
    return t;
}

static void print_trial(const trial *t) {
    printf("%6.2f %11.1f us  %-7s %6zu rows, %s on %s %s, %s, ", t->ratio, t->seconds * 1e6,
           t->training ? "step" : "predict", t->w.batch, t->type == NNB_F32 ? "float" : "double",
           t->column_major ? "column-major" : "row-major",
           t->data_type == NNB_F32 ? "float" : "double", nnb_activation_name(t->w.hidden));
    for (size_t l = 0; l < t->w.n_layers; l++)
        printf("%zu%c", t->w.widths[l], l + 1 < t->w.n_layers ? '-' : '\n');
}

static int worst_first(const void *a, const void *b) {
    double x = ((const trial *)a)->ratio, y = ((const trial *)b)->ratio;
    return (x < y) - (x > y);
}

static void print_neighbours(void) {
    static const size_t shapes[][3] = {
        {1023, 1023, 1023}, {1024, 1024, 1024}, {1025, 1025, 1025}, {8, 1024, 1}, {8, 1024, 16}};
    puts("neighbouring widths:");
    for (int training = 0; training < 2; training++)
        for (size_t i = 0; i < sizeof shapes / sizeof *shapes; i++) {
            trial t = {
                {"", 3, {shapes[i][0], shapes[i][1], shapes[i][2]}, NNB_RELU, NNB_LINEAR, 256},
                NNB_F32,
                NNB_F32,
                .training = training};
            time_trial(&t, 0.4);
            print_trial(&t);
        }
}

int main(int argc, char **argv) {
    size_t count = argc > 1 ? strtoul(argv[1], NULL, 10) : 400;
    uint64_t state = argc > 2 ? strtoul(argv[2], NULL, 10) : 1;
    if (count < SHOWN)
        return 2;
    omp_set_num_threads(1);
    openblas_set_num_threads(1);
    if (strcmp(nnb_get_backend().blas_kernel, "Haswell") == 0) /* as on a processor of that kind */
        check(nnb_set_instruction_set("avx2"));
    measure_machine();
    trial *trials = allocate(count, sizeof *trials);
    for (size_t i = 0; i < count; i++) {
        trials[i] = random_trial(&state);
        time_trial(&trials[i], 0.01);
    }
    qsort(trials, count, sizeof *trials, worst_first);
    printf("kernel %s, %.0f GFLOP/s, %.0f GB/s; time over the model's: median %.2f, 90th "
           "percentile %.2f; the worst:\n",
           nnb_get_backend().blas_kernel, machine.flops[0] / 1e9, machine.bytes / 1e9,
           trials[count / 2].ratio, trials[count / 10].ratio);
    for (size_t i = 0; i < SHOWN; i++)
        print_trial(&trials[i]);
    print_neighbours();
    free(trials);
    return 0;
}
