/* Time for a 2-20-20-1 tanh network to reach a test RMSE on smooth functions, on one core, with LM
 * and its default options. `nnblas-smooth NAME SEED` does one fit and prints its two times, then
 * the starting parameters and the data, for peers/least_squares.py to start from. */
#include "harness.h"

#include <math.h>
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { POINTS = 2000, SEEDS = 5, GOALS = 2 };
static const double goals[GOALS] = {1e-4, 1e-5};

static double franke(double x, double y) {
    x *= 9;
    y *= 9;
    return 0.75 * exp(-(pow(x - 2, 2) + pow(y - 2, 2)) / 4) +
           0.75 * exp(-pow(x + 1, 2) / 49 - (y + 1) / 10) +
           0.5 * exp(-(pow(x - 7, 2) + pow(y - 3, 2)) / 4) -
           0.2 * exp(-pow(x - 4, 2) - pow(y - 7, 2));
}

static double waves(double x, double y) {
    return sin(6 * x) * cos(4 * y) / 2;
}

static double runge(double x, double y) {
    return 1 / (1 + 25 * (pow(x - 0.5, 2) + pow(y - 0.5, 2)));
}

static double saddle(double x, double y) {
    return (1.25 + cos(5.4 * y)) / (6 + 6 * pow(3 * x - 1, 2));
}

static const struct {
    const char *name;
    double (*f)(double, double);
} functions[] = {{"franke", franke}, {"waves", waves}, {"runge", runge}, {"saddle", saddle}};

typedef struct {
    nnb_model *net;
    double table[2 * POINTS][3]; /* training rows, then test rows */
    double start, rmse, seconds[GOALS], iterations;
} trial;

static nnb_matrix part(trial *t, size_t first_row, size_t col, size_t cols) {
    return nnb_block(nnb_rows(t->table[first_row], POINTS, 3), 0, col, POINTS, cols);
}

/* The clock stands still while the test error is measured. */
static int watch(const nnb_progress *progress, void *user) {
    trial *t = user;
    double paused = now(), h[POINTS], squares = 0;
    check(nnb_predict(t->net, part(t, POINTS, 0, 2), nnb_rows(h, POINTS, 1), NULL));
    for (size_t i = 0; i < POINTS; i++)
        squares += pow(h[i] - t->table[POINTS + i][2], 2);
    t->rmse = sqrt(squares / POINTS);
    if (isinf(t->seconds[0]))
        t->iterations = (double)progress->epoch;
    for (size_t g = 0; g < GOALS; g++)
        if (t->rmse <= goals[g])
            t->seconds[g] = fmin(t->seconds[g], paused - t->start);
    t->start += now() - paused;
    return t->rmse <= goals[GOALS - 1];
}

static nnb_model *network(uint64_t seed) {
    return make_model(&(workload){"", 4, {2, 20, 20, 1}, NNB_TANH, NNB_LINEAR, 0}, NNB_F64, seed);
}

static void run(trial *t, size_t function, uint64_t seed) {
    *t = (trial){.net = network(seed), .seconds = {INFINITY, INFINITY}};
    for (size_t i = 0; i < 2 * (size_t)POINTS; i++) {
        double *row = t->table[i];
        row[0] = uniform(&seed);
        row[1] = uniform(&seed);
        row[2] = functions[function].f(row[0], row[1]);
    }
    nnb_fit_options options = NNB_FIT_DEFAULTS;
    options.solver = NNB_LM;
    options.progress = watch;
    options.user = t;
    t->start = now();
    check(nnb_fit(t->net, part(t, 0, 0, 2), part(t, 0, 2, 1), &options, NULL));
    nnb_free(t->net);
}

static void export_trial(trial *t, size_t function, uint64_t seed) {
    run(t, function, seed);
    nnb_model *start = network(seed);
    double *p = allocate(nnb_parameter_count(start), sizeof *p);
    check(nnb_get_parameters(start, p));
    printf("%g %g\n", t->seconds[0], t->seconds[1]);
    for (size_t i = 0; i < nnb_parameter_count(start); i++)
        printf("%.17g ", p[i]);
    for (size_t i = 0; i < 2 * (size_t)POINTS; i++)
        printf("\n%.17g %.17g %.17g", t->table[i][0], t->table[i][1], t->table[i][2]);
    free(p);
    nnb_free(start);
}

int main(int argc, char **argv) {
    static trial t;
    omp_set_num_threads(1);
    if (argc < 3)
        puts("| Function | Iterations to 1e-4 | Seconds to 1e-4 | Seconds to 1e-5 "
             "|\n|---|---:|---:|---:|");
    for (size_t f = 0; f < sizeof functions / sizeof *functions; f++) {
        if (argc > 1 && strcmp(argv[1], functions[f].name) != 0)
            continue;
        if (argc > 2) {
            export_trial(&t, f, strtoul(argv[2], NULL, 10));
            continue;
        }
        double iterations[SEEDS], seconds[GOALS][SEEDS];
        for (size_t seed = 0; seed < SEEDS; seed++) {
            run(&t, f, seed + 1);
            iterations[seed] = t.iterations;
            for (size_t g = 0; g < GOALS; g++)
                seconds[g][seed] = t.seconds[g];
        }
        printf("| %s | %.0f | %.2f | %.2f |\n", functions[f].name, median(iterations, SEEDS),
               median(seconds[0], SEEDS), median(seconds[1], SEEDS));
    }
    return 0;
}
