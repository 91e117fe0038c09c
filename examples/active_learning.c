/* Active learning: run the simulation where the surrogate's error bar is widest.
 *
 * The "simulation" is a flame front. The domain of interest grows as the runs go on, as it does
 * when a solver wanders into new states. Prints the error after each run, beside that of random
 * runs. */
#include <nnblas.h>

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { FIRST_RUNS = 8, RUNS = 120, GROWING_RUNS = 20, GRID = 500 };

static double simulate(double x) {
    return tanh(12 * (x - 0.3)) + 0.5 * exp(-100 * (x - 0.9) * (x - 0.9)) + 0.2 * sin(3 * x);
}

static void check(nnb_status status) {
    if (status == NNB_OK)
        return;
    (void)fprintf(stderr, "%s\n", nnb_last_error());
    exit(1);
}

/* The domain is from -2 to this. */
static double reach_after(int runs) {
    return runs < GROWING_RUNS ? -1 + 3.0 * runs / GROWING_RUNS : 2;
}

static double random_point(double reach, unsigned *state) {
    *state = *state * 1664525 + 1013904223;
    return -2 + (reach + 2) * (*state / 4294967296.0);
}

/* Fits the runs so far. Returns the RMSE over the domain, and where the bar is widest. */
static double fit_surrogate(const double *x, const double *y, int runs, double *widest) {
    const size_t widths[] = {1, 14, 1};
    double grid[GRID], fit[GRID], std[GRID], squares = 0;
    for (int i = 0; i < GRID; i++)
        grid[i] = -2 + (reach_after(runs) + 2) * i / (GRID - 1);
    nnb_model *net;
    check(nnb_create(&net, &(nnb_spec){.type = NNB_F64, .n_layers = 3, .widths = widths}));
    check(nnb_fit(net, nnb_rows(x, (size_t)runs, 1), nnb_rows(y, (size_t)runs, 1), NULL, NULL));
    check(nnb_predict_std(net, nnb_rows(grid, GRID, 1), nnb_rows(fit, GRID, 1),
                          nnb_rows(std, GRID, 1), NNB_CURVE, NULL));
    nnb_free(net);
    int best = 0;
    for (int i = 0; i < GRID; i++) {
        best = std[i] > std[best] ? i : best;
        squares += pow(fit[i] - simulate(grid[i]), 2);
    }
    *widest = grid[best];
    return sqrt(squares / GRID);
}

int main(int argc, char **argv) {
    enum { ACTIVE, RANDOM };
    unsigned state = argc > 1 ? (unsigned)strtoul(argv[1], NULL, 10) : 1;
    double x[2][RUNS + 1], y[2][RUNS + 1], unused;
    puts("runs,strategy,rmse");
    for (int runs = 0; runs <= RUNS; runs++) {
        x[ACTIVE][runs] = x[RANDOM][runs] = random_point(reach_after(runs), &state);
        if (runs >= FIRST_RUNS && runs <= RUNS / 2)
            printf("%d,active,%g\n", runs,
                   fit_surrogate(x[ACTIVE], y[ACTIVE], runs, &x[ACTIVE][runs]));
        if (runs >= FIRST_RUNS && runs % 10 == 0)
            printf("%d,random,%g\n", runs, fit_surrogate(x[RANDOM], y[RANDOM], runs, &unused));
        for (int way = ACTIVE; way <= RANDOM; way++)
            y[way][runs] = simulate(x[way][runs]);
    }
    return 0;
}
