/* -∇²u = 2π² sin πx sin πy on the unit square, with u = 0 on its edges. usage: poisson [SEED] */
#include <math.h>
#include <nnblas.h>
#include <stdio.h>
#include <stdlib.h>

enum { N = 32, POINTS = N * N };
static const double PI = 3.14159265358979323846, EDGE_WEIGHT = 100;

static void poisson(const nnb_residual_block *b, void *user) {
    (void)user;
    for (size_t t = 0; t < b->rows; t++) {
        double x = b->x[2 * t], y = b->x[2 * t + 1], u = sin(PI * x) * sin(PI * y);
        if (x * (1 - x) * y * (1 - y) == 0) {
            b->residuals[t] = EDGE_WEIGHT * b->y[t];
            b->by_y[t] = EDGE_WEIGHT;
        } else {
            b->residuals[t] = b->curvatures[2 * t] + b->curvatures[2 * t + 1] + 2 * PI * PI * u;
            b->by_curvatures[2 * t] = b->by_curvatures[2 * t + 1] = 1;
        }
    }
}

int main(int argc, char **argv) {
    double x[POINTS][2], u[POINTS], error = 0, size = 0;
    for (int i = 0; i < POINTS; i++)
        x[i][0] = i % N / (N - 1.0), x[i][1] = floor((double)i / N) / (N - 1);
    nnb_spec spec = {NNB_F64, 3, (size_t[]){2, 64, 1},
                     .seed = argc > 1 ? strtoul(argv[1], NULL, 10) : 1};
    nnb_fit_options options = NNB_FIT_DEFAULTS;
    options.residuals = (nnb_residuals){poisson, .count = 1, .order = 2};
    nnb_model *net;
    if (nnb_create(&net, &spec) ||
        nnb_fit(net, nnb_rows(x[0], POINTS, 2), NNB_NONE, &options, NULL) ||
        nnb_predict(net, nnb_rows(x[0], POINTS, 2), nnb_rows(u, POINTS, 1), NULL))
        return puts(nnb_last_error()), 1;
    for (int i = 0; i < POINTS; i++) {
        double exact = sin(PI * x[i][0]) * sin(PI * x[i][1]);
        error = hypot(error, u[i] - exact), size = hypot(size, exact);
    }
    printf("relative error %.1e\n", error / size);
    nnb_free(net);
    return 0;
}
