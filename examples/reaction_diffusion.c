/* A flame front, u_t = D ∇²u + ω(u), with a stiff Arrhenius source. Each time step diffuses, then
 * reacts every cell: by a sub-stepped implicit solver, or by a network trained on that solver.
 * u is the progress of the reaction, and the heat of reaction q varies from cell to cell.
 * usage: reaction_diffusion [GRID_SIZE] */
#include <nnblas.h>

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { STEPS = 100, SUBSTEPS = 16, SAMPLES = 3000 };
static const double DAMKOEHLER = 40, ZELDOVICH = 6, DIFFUSION = 0.2; /* a step is 1; so is a cell */

typedef struct {
    double u, q;
} cell;

static double source(cell c, double *slope) {
    double gap = 1 - c.u, coolness = 1 - 0.7 * gap;
    double rate = DAMKOEHLER * c.q * exp(-ZELDOVICH * gap / coolness);
    *slope = rate * (gap * ZELDOVICH / (coolness * coolness) - 1);
    return rate * gap;
}

/* The change of u in one step, by the linearly implicit trapezoidal rule. */
static double react(cell c) {
    const double h = 1.0 / SUBSTEPS, start = c.u;
    for (int i = 0; i < SUBSTEPS; i++) {
        double slope, rate = source(c, &slope);
        c.u += h * rate / (1 - h / 2 * slope);
    }
    return c.u - start;
}

static void check(nnb_status status) {
    if (status != NNB_OK) {
        (void)fprintf(stderr, "%s\n", nnb_last_error());
        exit(1);
    }
}

static nnb_model *train_surrogate(void) {
    static double x[SAMPLES][2], y[SAMPLES];
    for (int i = 0; i < SAMPLES; i++) { /* a low-discrepancy cover of the states, with a margin */
        cell c = {-0.02 + 1.04 * fmod(i * 0.7548776662, 1),
                  0.78 + 0.44 * fmod(i * 0.5698402910, 1)};
        x[i][0] = c.u;
        x[i][1] = c.q;
        y[i] = react(c);
    }
    const size_t widths[] = {2, 16, 16, 1};
    nnb_model *net;
    check(
        nnb_create(&net, &(nnb_spec){.type = NNB_F32, .n_layers = 4, .widths = widths, .seed = 1}));
    nnb_fit_options options = NNB_FIT_DEFAULTS;
    options.epochs = 300;
    check(nnb_fit(net, nnb_rows(x[0], SAMPLES, 2), nnb_rows(y, SAMPLES, 1), &options, NULL));
    return net;
}

static void diffuse_line(cell *to, const cell *from, int n, int i) {
    for (int j = 0, at = i * n; j < n; j++, at++) { /* nothing passes the edges */
        double around = from[at - (j > 0)].u + from[at + (j < n - 1)].u + from[at - n * (i > 0)].u +
                        from[at + n * (i < n - 1)].u;
        to[j] = (cell){from[at].u + DIFFUSION * (around - 4 * from[at].u), from[at].q};
    }
}

static double now(void) {
    struct timespec t;
    clock_gettime(CLOCK_MONOTONIC, &t);
    return (double)t.tv_sec + 1e-9 * (double)t.tv_nsec;
}

/* `grids` holds two of n × n, and the first ends as the result. Returns the seconds taken. */
static double simulate(cell *grids, double *changes, int n, const nnb_model *surrogate) {
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++)
            grids[i * n + j] =
                (cell){exp(-(i * i + j * j) / 200.0), 1 + 0.2 * sin(i / 9.0) * cos(j / 7.0)};
    double start = now();
#pragma omp parallel
    {
        nnb_workspace *workspace = NULL; /* each thread's own; the model is shared */
        if (surrogate)
            check(nnb_workspace_create(&workspace, surrogate));
        for (int step = 0; step < STEPS; step++) {
#pragma omp for
            for (int i = 0; i < n; i++) {
                cell *line = grids + (step + 1) % 2 * n * n + i * n;
                double *change = changes + i * n;
                diffuse_line(line, grids + step % 2 * n * n, n, i);
                if (surrogate)
                    check(nnb_predict(surrogate, nnb_rows(&line->u, n, 2), nnb_rows(change, n, 1),
                                      workspace));
                for (int j = 0; j < n; j++)
                    line[j].u += surrogate ? change[j] : react(line[j]);
            }
        }
        nnb_workspace_free(workspace);
    }
    return now() - start;
}

int main(int argc, char **argv) {
    long size = argc > 1 ? strtol(argv[1], NULL, 10) : 256;
    if (size < 2 || size > 8192)
        return 2;
    int n = (int)size, cells = n * n;
    double start = now();
    nnb_model *net = train_surrogate();
    printf("trained 2-16-16-1 on %d states in %.2f s\n", SAMPLES, now() - start);

    cell *original = malloc(4 * cells * sizeof *original);
    double *changes = malloc(cells * sizeof *changes), worst = INFINITY;
    if (original && changes) {
        cell *replaced = original + 2 * cells;
        double seconds[] = {simulate(original, changes, n, NULL),
                            simulate(replaced, changes, n, net)};
        double burnt[2] = {0};
        worst = 0;
        for (int i = 0; i < cells; i++) {
            double error = fabs(replaced[i].u - original[i].u);
            worst = isnan(error) ? INFINITY : fmax(worst, error);
            burnt[0] += original[i].u / cells;
            burnt[1] += replaced[i].u / cells;
        }
        printf("%d x %d cells, %d steps\n", n, n, STEPS);
        printf("original:  %.3f s, burnt fraction %.5f\n", seconds[0], burnt[0]);
        printf("surrogate: %.3f s, burnt fraction %.5f, largest error in a cell %.1e\n", seconds[1],
               burnt[1], worst);
    }
    free(original);
    free(changes);
    nnb_free(net);
    return worst < 0.02 ? 0 : 1;
}
