/* Per-neuron loops against the GEMM path, for prediction and a gradient-descent step, on one core.
 */
#include "loops.h"

#include <getopt.h>
#include <math.h>
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>

static const char USAGE[] =
    "usage: nnblas-bench [--json] [--widths 24,25,4 [--hidden sigmoid|tanh|relu] [--classify]]\n"
    "                    [--batch ROWS]\n"
    "Without --widths, the five standard workloads; without --batch, 1 to 4,096 rows.\n";

static const double RATE = 0.01, BUDGET = 0.1;
/* Loops cost the same for every row, so they are timed on as many rows as hold this much work. */
static const double LOOP_FLOPS = 2e7;

typedef struct {
    problem p;
    const loop_network *kind;
    loops *net;
    size_t loop_rows;
} contest;

static void loop_predict(void *context) {
    contest *c = context;
    c->kind->predict(c->net, c->loop_rows);
}

static void loop_accumulate(void *context) {
    contest *c = context;
    c->kind->accumulate(c->net, c->loop_rows);
}

static void loop_update(void *context) {
    contest *c = context;
    c->kind->step(c->net, 0);
}

static nnb_matrix top(nnb_matrix m, size_t rows) {
    return nnb_block(m, 0, 0, rows, m.cols);
}

/* After the same step on the same rows, both must predict the same. */
static void verify(contest *c, const workload *w, nnb_type type) {
    size_t rows = c->loop_rows;
    c->kind->accumulate(c->net, rows);
    c->kind->step(c->net, RATE / (double)rows);
    c->kind->predict(c->net, rows);
    nnb_matrix ours = random_matrix(type, rows, c->p.out.cols, false);
    check(nnb_trainer_step(c->p.trainer, top(c->p.x, rows), top(c->p.y, rows), NNB_NONE, NULL));
    check(nnb_predict(c->p.net, top(c->p.x, rows), ours, NULL));
    for (size_t i = 0; i < rows; i++)
        for (size_t k = 0; k < ours.cols; k++) {
            double a = element(ours, i, k), b = element(c->p.out, i, k);
            if (!(fabs(a - b) <= (type == NNB_F32 ? 1e-4 : 1e-11) * (1 + fabs(a)))) {
                (void)fprintf(stderr, "%s: the loops give %g, the GEMM path %g\n", w->name, b, a);
                exit(1);
            }
        }
    free(ours.data);
}

static void print_result(bool json, const workload *w, nnb_type type, const char *task,
                         size_t batch, double flops, const double seconds[2]) {
    static const char *separator = "";
    const char *precision = type == NNB_F32 ? "float" : "double";
    double loop = (double)batch / seconds[0], gemm = (double)batch / seconds[1];
    if (json)
        printf("%s\n{\"workload\": \"%s\", \"type\": \"%s\", \"task\": \"%s\", \"batch\": %zu, "
               "\"loop_rows_per_second\": %.6g, \"gemm_rows_per_second\": %.6g, "
               "\"loop_gflops\": %.4g, \"gemm_gflops\": %.4g, \"ratio\": %.4g}",
               separator, w->name, precision, task, batch, loop, gemm, loop * flops / 1e9,
               gemm * flops / 1e9, gemm / loop);
    else
        printf("%-10s %-6s %-7s %6zu %12.0f %12.0f %8.2f %8.1f %7.1f\n", w->name, precision, task,
               batch, loop, gemm, loop * flops / 1e9, gemm * flops / 1e9, gemm / loop);
    separator = ",";
    (void)fflush(stdout);
}

static void compare(bool json, const workload *w, nnb_type type, size_t batch) {
    contest c = {.p = make_problem(w, type, type, batch, false),
                 .kind = type == NNB_F32 ? &loops_f32 : &loops_f64,
                 .loop_rows = (size_t)fmin((double)batch, ceil(LOOP_FLOPS / forward_flops(w)))};
    c.net = c.kind->create(w, &c.p);
    start_trainer(&c.p, NNB_SGD, RATE);
    verify(&c, w, type);
    double scale = (double)batch / (double)c.loop_rows;
    double predicting[] = {scale * best_time(loop_predict, &c, BUDGET),
                           best_time(predict_in_workspace, &c.p, BUDGET)};
    print_result(json, w, type, "predict", batch, forward_flops(w), predicting);
    double training[] = {scale * best_time(loop_accumulate, &c, BUDGET) +
                             best_time(loop_update, &c, BUDGET / 4),
                         best_time(step_trainer, &c.p, BUDGET)};
    print_result(json, w, type, "train", batch, training_flops(w), training);
    c.kind->free(c.net);
    free_problem(&c.p);
}

static void compare_batches(bool json, const workload *w, size_t only_batch) {
    for (nnb_type type = NNB_F32; type <= NNB_F64; type++)
        for (size_t batch = 1; batch <= (only_batch ? 1 : 4096); batch *= 4) {
            if (!only_batch && w->batch < batch && 4 * w->batch > batch)
                compare(json, w, type, w->batch);
            compare(json, w, type, only_batch ? only_batch : batch);
        }
}

int main(int argc, char **argv) {
    static const struct option flags[] = {{"json", no_argument, NULL, 'j'},
                                          {"widths", required_argument, NULL, 'w'},
                                          {"hidden", required_argument, NULL, 'g'},
                                          {"classify", no_argument, NULL, 'c'},
                                          {"batch", required_argument, NULL, 'b'},
                                          {"help", no_argument, NULL, 'h'},
                                          {0}};
    workload own = {.name = "custom", .hidden = NNB_TANH, .output = NNB_LINEAR};
    bool json = false, wrong = false;
    long batch = 0;
    for (int flag; (flag = getopt_long(argc, argv, "h", flags, NULL)) != -1;) {
        if (flag == 'h')
            return fputs(USAGE, stdout) < 0;
        if (flag == 'w')
            parse_widths(&own, optarg);
        if (flag == 'g')
            own.hidden = activation_named(optarg);
        if (flag == 'c')
            own.output = NNB_SOFTMAX;
        if (flag == 'b')
            batch = strtol(optarg, NULL, 10);
        json |= flag == 'j';
        wrong |= flag == '?' || (flag == 'b' && batch < 1);
    }
    if (wrong || optind < argc || own.hidden < NNB_SIGMOID || own.hidden > NNB_RELU) {
        (void)fputs(USAGE, stderr);
        return 2;
    }
    omp_set_num_threads(1);
    nnb_backend backend = nnb_get_backend();
    printf(json ? "{\"blas\": \"%s\", \"blas_kernel\": \"%s\", \"instruction_set\": \"%s\", "
                  "\"results\": ["
                : "%s, kernel %s; libnnblas on %s; one core\n",
           backend.blas, backend.blas_kernel, backend.instruction_set);
    if (!json)
        printf("%32s %25s %17s\n%-10s %-6s %-7s %6s %12s %12s %8s %8s %7s\n", "", "rows a second",
               "GFLOP/s", "workload", "type", "task", "batch", "loops", "GEMM", "loops", "GEMM",
               "ratio");
    for (size_t i = 0; i < (own.n_layers ? 1 : WORKLOADS); i++)
        compare_batches(json, own.n_layers ? &own : &workloads[i], (size_t)batch);
    if (json)
        puts("\n]}");
    return 0;
}
