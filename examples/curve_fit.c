/* Fits noisy measurements of a damped oscillation, which have a gap, with the default options.
 * Prints CSV: the measurements, then the curve with its error bars. */
#include <nnblas.h>

#include <math.h>
#include <stdio.h>

enum { MEASUREMENTS = 60, POINTS = 141 };

static double truth(double t) {
    return exp(-t / 5) * cos(1.5 * t);
}

/* Nearly normal: the sum of twelve uniform numbers. */
static double noise(unsigned *state) {
    double sum = -6;
    for (int i = 0; i < 12; i++) {
        *state = *state * 1664525U + 1013904223U;
        sum += *state / 4294967296.0;
    }
    return 0.05 * sum;
}

int main(void) {
    double t[MEASUREMENTS], y[MEASUREMENTS], grid[POINTS], fit[POINTS], curve[POINTS],
        observation[POINTS];
    unsigned state = 1;
    for (int i = 0; i < MEASUREMENTS; i++) {
        t[i] = i * 8.0 / MEASUREMENTS + (i >= MEASUREMENTS / 2 ? 2 : 0);
        y[i] = truth(t[i]) + noise(&state);
    }
    for (int i = 0; i < POINTS; i++)
        grid[i] = -0.5 + i * 12.0 / (POINTS - 1);

    const size_t widths[] = {1, 12, 1};
    const nnb_spec spec = {.type = NNB_F64,
                           .n_layers = 3,
                           .widths = widths,
                           .hidden = NNB_TANH,
                           .output = NNB_LINEAR,
                           .seed = 1};
    nnb_matrix at = nnb_rows(grid, POINTS, 1);
    nnb_model *net;
    nnb_fit_report report;
    if (nnb_create(&net, &spec) ||
        nnb_fit(net, nnb_rows(t, MEASUREMENTS, 1), nnb_rows(y, MEASUREMENTS, 1), NULL, &report) ||
        nnb_predict_std(net, at, nnb_rows(fit, POINTS, 1), nnb_rows(curve, POINTS, 1), NNB_CURVE,
                        NULL) ||
        nnb_predict_std(net, at, NNB_NONE, nnb_rows(observation, POINTS, 1), NNB_OBSERVATION,
                        NULL)) {
        (void)fprintf(stderr, "%s\n", nnb_last_error());
        nnb_free(net);
        return 1;
    }
    (void)fprintf(stderr, "lambda %.2g; the data determine %.1f of %zu parameters\n", report.lambda,
                  report.effective_parameters, nnb_parameter_count(net));
    puts("t,measured,true,fit,curve_std,observation_std");
    for (int i = 0; i < MEASUREMENTS; i++)
        printf("%g,%g,,,,\n", t[i], y[i]);
    for (int i = 0; i < POINTS; i++)
        printf("%g,,%g,%g,%g,%g\n", grid[i], truth(grid[i]), fit[i], curve[i], observation[i]);
    nnb_free(net);
    return 0;
}
