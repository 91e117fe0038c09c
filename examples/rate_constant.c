/* The rate constant of a second-order reaction, c' = -k c², from 60 concentrations with 2% noise.
 * It prints k and its standard error for each draw of the noise. usage: rate_constant [DRAWS] */
#include <math.h>
#include <nnblas.h>
#include <stdio.h>
#include <stdlib.h>

enum { POINTS = 60 };
static const double TRUE_RATE = 2e-6, START = 500, SECONDS = 6000; /* in m³/mol s, and mol/m³ */

static void reaction(const nnb_residual_block *b, void *user) {
    (void)user;
    double k = b->unknowns[0];
    for (size_t t = 0; t < b->rows; t++) {
        b->residuals[t] = b->slopes[t] + k * b->y[t] * b->y[t];
        b->by_slopes[t] = 1;
        b->by_y[t] = 2 * k * b->y[t];
        b->by_unknowns[t] = b->y[t] * b->y[t];
    }
}

static double normal(void) {
    double radius = sqrt(-2 * log(1 - drand48()));
    return radius * cos(2 * acos(-1) * drand48());
}

int main(int argc, char **argv) {
    srand48(1);
    for (long draws = argc > 1 ? strtol(argv[1], NULL, 10) : 1; draws > 0; draws--) {
        double times[POINTS], measured[POINTS], rate = 1e-5, error;
        for (int i = 0; i < POINTS; i++) {
            times[i] = SECONDS * i / (POINTS - 1);
            measured[i] = START / (1 + TRUE_RATE * START * times[i]) * (1 + 0.02 * normal());
        }
        nnb_fit_options options = NNB_FIT_DEFAULTS;
        options.residuals =
            (nnb_residuals){reaction,          .count = 1,         .order = 1,
                            .unknowns = &rate, .unknown_count = 1, .unknown_std = &error};
        nnb_model *net;
        if (nnb_create(&net, &(nnb_spec){NNB_F64, 3, (size_t[]){1, 10, 1}, .seed = 1}) ||
            nnb_fit(net, nnb_rows(times, POINTS, 1), nnb_rows(measured, POINTS, 1), &options, NULL))
            return puts(nnb_last_error()), 1;
        printf("k = %.4g ± %.2g\n", rate, error);
        nnb_free(net);
    }
    return 0;
}
