/* Tables for the tests of what a default fit finds. */
#ifndef PROBLEMS_H
#define PROBLEMS_H

#include "support.h"

typedef double formula(const double *x);

typedef struct {
    nnb_matrix x, y;
} sample;

static inline double normal(void) {
    return sqrt(-2 * log(1 - draw(0, 1))) * cos(draw(0, 2 * acos(-1)));
}

/* In double, with inputs uniform in [low, high) and normal noise. */
static inline sample sample_of(formula *f, size_t rows, size_t inputs, double low, double high,
                               double noise) {
    double *x = scratch(rows * inputs, sizeof *x), *y = scratch(rows, sizeof *y);
    for (size_t i = 0; i < rows; i++) {
        for (size_t j = 0; j < inputs; j++)
            x[i * inputs + j] = draw(low, high);
        y[i] = f(x + i * inputs) + noise * normal();
    }
    return (sample){nnb_rows(x, rows, inputs), nnb_rows(y, rows, 1)};
}

static inline nnb_model *learnt(sample s, const nnb_fit_options *options, nnb_fit_report *report) {
    nnb_model *net;
    OK(nnb_learn(&net, s.x, s.y, options, report));
    return kept(net);
}

/* A tanh network with a linear output. */
static inline nnb_model *fitted(const char *widths, sample s, const nnb_fit_options *options,
                                nnb_fit_report *report) {
    nnb_model *net = network(widths, NNB_TANH, NNB_LINEAR);
    OK(nnb_fit(net, s.x, s.y, options, report));
    return net;
}

static inline double error_on(const nnb_model *net, sample s) {
    return rms_difference(predictions(net, s.x), s.y);
}

static inline double wave(const double *x) {
    return sin(3 * x[0]);
}

static inline double plane(const double *x) {
    return x[0] + 2 * x[1];
}

static inline double growth(const double *x) {
    return exp(12 * x[0] - 3 * x[0] * x[0]);
}

#endif
