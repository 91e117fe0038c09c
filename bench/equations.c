/* Default fits to differential equations, against solutions found in other ways.
 * usage: nnblas-equations [NAME [SEEDS]], for the problems whose names start so */
#include "harness.h"
#include "histories.h"
#include "solutions.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const double PI = 3.14159265358979323846;

typedef struct {
    double error; /* in the problem's own measure */
    nnb_fit_report report;
} outcome;

static nnb_model *tanh_network(size_t inputs, size_t layers, size_t width, size_t outputs,
                               uint64_t seed) {
    workload w = {"", layers + 2, {inputs}, NNB_TANH, NNB_LINEAR, 0};
    for (size_t l = 1; l <= layers + 1; l++)
        w.widths[l] = l <= layers ? width : outputs;
    return make_model(&w, NNB_F64, seed);
}

/* ---- Two unknown functions of time, from their initial values ---- */

static outcome solve_history(const history *h, uint64_t seed) {
    enum { POINTS = 200 };
    double times[POINTS];
    for (size_t i = 0; i < POINTS; i++)
        times[i] = h->end * (double)i / (POINTS - 1);
    nnb_model *net = tanh_network(1, 1, 32, 2, seed);
    nnb_fit_options options = NNB_FIT_DEFAULTS;
    options.residuals = history_residuals(h);
    outcome o;
    check(nnb_fit(net, nnb_rows(times, POINTS, 1), NNB_NONE, &options, &o.report));
    o.error = history_error(h, net);
    nnb_free(net);
    return o;
}

static outcome prey(uint64_t seed) {
    return solve_history(&PREDATORS_AND_PREY, seed);
}

static outcome spring(uint64_t seed) {
    return solve_history(&SPRING, seed);
}

static outcome oscillator(uint64_t seed) {
    return solve_history(&FORCED_OSCILLATOR, seed);
}

/* ---- Fields u(t, x), for t from 0 to 1 and x from -1 to 1 ---- */

/* A twentieth of the points are at t = 0, and as many are pairs on the two edges. Each pair is a
 * group, and each other point is one by itself. */
static void scatter_points(double *x, double *groups, size_t points, uint64_t seed) {
    size_t initial = points / 40 * 2;
    for (size_t i = 0; i < points; i++) {
        x[2 * i] = i < initial ? 0 : uniform(&seed);
        x[2 * i + 1] =
            i < initial ? -1 + 2 * ((double)i + 0.5) / (double)initial : 2 * uniform(&seed) - 1;
        groups[i] = (double)i;
    }
    for (size_t i = initial; i < 2 * initial; i += 2) {
        x[2 * i + 2] = x[2 * i];
        x[2 * i + 1] = -1;
        x[2 * i + 3] = 1;
        groups[i + 1] = groups[i];
    }
}

/* The root mean square error on the solution's grid, over the solution's. */
static double field_error(const nnb_model *net, const field *exact) {
    double squares = 0, sizes = 0;
    for (size_t i = 0; i < FIELD_TIMES; i++)
        for (size_t j = 0; j < FIELD_PLACES; j++) {
            double at[] = {field_time(i), field_place(j)}, u;
            check(nnb_predict(net, nnb_rows(at, 1, 2), nnb_rows(&u, 1, 1), NULL));
            squares += pow(u - exact->u[i][j], 2);
            sizes += pow(exact->u[i][j], 2);
        }
    return sqrt(squares / sizes);
}

static outcome solve_field(nnb_residuals residuals, const field *exact, size_t layers,
                           size_t points, uint64_t seed) {
    double *x = allocate(2 * points, sizeof *x), *groups = allocate(points, sizeof *groups);
    scatter_points(x, groups, points, seed);
    nnb_model *net = tanh_network(2, layers, 20, 1, seed);
    nnb_fit_options options = NNB_FIT_DEFAULTS;
    options.residuals = residuals;
    if (residuals.summed)
        options.groups = nnb_rows(groups, points, 1);
    outcome o;
    check(nnb_fit(net, nnb_rows(x, points, 2), NNB_NONE, &options, &o.report));
    o.error = field_error(net, exact);
    nnb_free(net);
    free(x), free(groups);
    return o;
}

/* u_t + a u u_x = ν u_xx, whose two coefficients may be unknowns. */
static void burgers_residuals(const nnb_residual_block *b, void *user) {
    (void)user;
    double a = b->unknowns ? b->unknowns[0] : 1,
           viscosity = b->unknowns ? b->unknowns[1] : BURGERS_VISCOSITY;
    for (size_t r = 0; r < b->rows; r++) {
        double t = b->x[2 * r], x = b->x[2 * r + 1], u = b->y[r];
        const double *slopes = b->slopes + 2 * r, u_xx = b->curvatures[2 * r + 1];
        if (t == 0 || fabs(x) == 1) {
            b->residuals[r] = u + (t == 0 ? sin(PI * x) : 0);
            b->by_y[r] = 1;
            continue;
        }
        b->residuals[r] = slopes[0] + a * u * slopes[1] - viscosity * u_xx;
        b->by_y[r] = a * slopes[1];
        b->by_slopes[2 * r] = 1;
        b->by_slopes[2 * r + 1] = a * u;
        b->by_curvatures[2 * r + 1] = -viscosity;
        if (b->unknowns) {
            b->by_unknowns[2 * r] = u * slopes[1];
            b->by_unknowns[2 * r + 1] = -u_xx;
        }
    }
}

static outcome solve_burgers(size_t layers, size_t points, uint64_t seed) {
    return solve_field((nnb_residuals){burgers_residuals, .count = 1, .order = 2}, burgers_field(),
                       layers, points, seed);
}

static outcome burgers_on_few_points(uint64_t seed) {
    return solve_burgers(3, 1000, seed);
}

static outcome burgers(uint64_t seed) {
    return solve_burgers(3, 4000, seed);
}

static outcome deep_burgers(uint64_t seed) {
    return solve_burgers(8, 10000, seed);
}

/* From guesses of 0. The error is the viscosity's, and the other coefficient's is printed. */
static outcome burgers_coefficients(uint64_t seed) {
    enum { POINTS = 2000 };
    static double x[POINTS][2], u[POINTS];
    double coefficients[2] = {0}, errors[2];
    uint64_t state = seed;
    for (size_t i = 0; i < POINTS; i++) {
        x[i][0] = uniform(&state);
        x[i][1] = 2 * uniform(&state) - 1;
        u[i] = burgers_solution(x[i][0], x[i][1]);
    }
    nnb_model *net = tanh_network(2, 3, 20, 1, seed);
    nnb_fit_options options = NNB_FIT_DEFAULTS;
    options.residuals =
        (nnb_residuals){burgers_residuals,        .count = 1,         .order = 2,
                        .unknowns = coefficients, .unknown_count = 2, .unknown_std = errors};
    outcome o;
    check(nnb_fit(net, nnb_rows(x[0], POINTS, 2), nnb_rows(u, POINTS, 1), &options, &o.report));
    o.error = fabs(coefficients[1] / BURGERS_VISCOSITY - 1);
    printf("| (a = %.6f ± %.1g, ν = %.6g ± %.1g) |\n", coefficients[0], errors[0], coefficients[1],
           errors[1]);
    nnb_free(net);
    return o;
}

/* u_t = 10⁻⁴ u_xx + 5 u - 5 u³. On the edges, a pair's sums are the jumps in u and in u_x. */
static void allen_cahn_residuals(const nnb_residual_block *b, void *user) {
    (void)user;
    for (size_t r = 0; r < b->rows; r++) {
        double t = b->x[2 * r], x = b->x[2 * r + 1], u = b->y[r];
        if (t == 0) {
            b->residuals[2 * r] = u - x * x * cos(PI * x);
            b->by_y[2 * r] = 1;
        } else if (fabs(x) == 1) {
            b->residuals[2 * r] = x * u;
            b->by_y[2 * r] = x;
            b->residuals[2 * r + 1] = x * b->slopes[2 * r + 1] * ALLEN_CAHN_DIFFUSION;
            b->by_slopes[4 * r + 3] = x * ALLEN_CAHN_DIFFUSION;
        } else {
            b->residuals[2 * r] = b->slopes[2 * r] -
                                  ALLEN_CAHN_DIFFUSION * b->curvatures[2 * r + 1] - 5 * u +
                                  5 * u * u * u;
            b->by_y[2 * r] = 15 * u * u - 5;
            b->by_slopes[4 * r] = 1;
            b->by_curvatures[4 * r + 1] = -ALLEN_CAHN_DIFFUSION;
        }
    }
}

static outcome allen_cahn(uint64_t seed) {
    return solve_field((nnb_residuals){allen_cahn_residuals, .count = 2, .order = 2, .summed = 1},
                       allen_cahn_field(), 3, 10000, seed);
}

static const struct {
    const char *name;
    outcome (*solve)(uint64_t seed);
    uint64_t seeds;
} PROBLEMS[] = {
    {"prey", prey, 5},
    {"spring", spring, 5},
    {"oscillator", oscillator, 5},
    {"few points of Burgers", burgers_on_few_points, 1},
    {"Burgers", burgers, 1},
    {"deep Burgers", deep_burgers, 1},
    {"coefficients of Burgers", burgers_coefficients, 1},
    {"Allen-Cahn", allen_cahn, 1},
};

int main(int argc, char **argv) {
    const char *wanted = argc > 1 ? argv[1] : "";
    puts("| Problem | Seed | Error | Reported doubt | Held-out residual | Attempts | Seconds "
         "|\n|---|---:|---:|---:|---:|---:|---:|");
    for (size_t p = 0; p < sizeof PROBLEMS / sizeof *PROBLEMS; p++) {
        uint64_t seeds = argc > 2 ? strtoul(argv[2], NULL, 10) : PROBLEMS[p].seeds;
        for (uint64_t seed = 1;
             seed <= seeds && strncmp(PROBLEMS[p].name, wanted, strlen(wanted)) == 0; seed++) {
            double start = now();
            outcome o = PROBLEMS[p].solve(seed);
            printf("| %s | %d | %.1e | %.1e | %.1e | %d | %.1f |\n", PROBLEMS[p].name, (int)seed,
                   o.error, o.report.relative_error, o.report.held_out_error, o.report.trials,
                   now() - start);
            (void)fflush(stdout);
        }
    }
    return 0;
}
