/* Error bars trust a model of the noise and of the weights. Held-out errors show by how much each
 * of the two parts falls short. */
#include "base/error.h"
#include "fit/describe.h"
#include "net/indexed.h"

nnb_status nnbi_start_tests(nnbi_trials_of_bars *tests, nnbi_pool *pool, const nnb_model *net,
                            size_t rows, nnbi_host *host) {
    *tests = (nnbi_trials_of_bars){.weights = nnbi_allocate(pool, rows, sizeof(double))};
    tests->noise = nnbi_allocate(pool, net->outputs, sizeof(double));
    double **arrays[] = {&tests->errors, &tests->curves, &tests->observations};
    for (size_t i = 0; i < sizeof arrays / sizeof *arrays; i++)
        *arrays[i] = nnbi_allocate(pool, rows * net->outputs, sizeof(double));
    return nnbi_agree(host, pool->status);
}

nnb_status nnbi_test_bars(nnbi_trials_of_bars *tests, nnb_model *net, const nnbi_samples *unseen,
                          nnbi_host *host) {
    const nnbi_scaling *s = &net->state.scaling[NNB_OUTPUTS];
    size_t at = tests->rows * net->outputs;
    if (!net->state.posterior)
        return NNB_OK;
    tests->models++;
    for (size_t k = 0; k < net->outputs; k++) {
        tests->noise[k] += net->state.posterior->noise[k];
    }
    NNBI_TRY(
        nnbi_agree(host, nnbi_predict_indexed(net, &unseen->x, unseen->rows, tests->errors + at,
                                              tests->curves + at, tests->observations + at)));
    for (size_t i = 0; i < unseen->rows.count; i++) {
        size_t row = nnbi_row_at(&unseen->rows, i);
        tests->weights[tests->rows++] = nnbi_row_weight(unseen, row);
        for (size_t k = 0; k < net->outputs; k++, at++) {
            double y = tests->errors[at], unit = s->scale[k] * nnbi_stretch(s, k, y);
            tests->errors[at] =
                (nnbi_compressed(s, k, y) - nnbi_compressed(s, k, nnbi_get(&unseen->y, row, k))) *
                s->inverse[k];
            if (!nnbi_is_measured(unseen, row, k))
                tests->errors[at] = NAN;
            tests->curves[at] /= unit;
            tests->observations[at] /= unit;
        }
    }
    return NNB_OK;
}

/* With the curve's and the noise's variances multiplied by the exponentials of `logs`. */
static double variance_at(const nnbi_trials_of_bars *tests, size_t at, const double logs[2]) {
    double curve = pow(tests->curves[at], 2), noise = pow(tests->observations[at], 2) - curve;
    return exp(logs[0]) * curve + exp(logs[1]) * fmax(noise, 0);
}

/* Minus twice the log-likelihood of those variances. An outlier counts only by its logarithm, and
 * both lean towards 1. */
static double deviance(const nnbi_description *d, size_t outputs, size_t k, const double logs[2]) {
    const double outlier = 25;
    const nnbi_trials_of_bars *tests = d->tests;
    double sum = 0;
    for (size_t i = 0, at = k; i < tests->rows; i++, at += outputs) {
        double variance = variance_at(tests, at, logs);
        double squared = pow(tests->errors[at], 2) / variance;
        double term =
            log(variance) + (squared < outlier ? squared : outlier * (1 + log(squared / outlier)));
        sum += isfinite(term) ? tests->weights[i] * term : 0;
    }
    return nnbi_total(d->host, sum) / fmax(d->samples->copies, 1) +
           (pow(logs[0], 2) + pow(logs[1], 2)) / 4;
}

/* Residuals far below any instrument's noise are the network's own, and so belong to the curve. */
static double misfit_for(double noise) {
    const double finest_noise = 2e-3; /* of the targets' spread */
    return 1 / (1 + pow(noise / finest_noise, 4));
}

/* A compass search. Measurement errors are not changed. Beside noise the tests say little of the
 * curve, so it is narrowed only for exact data. */
static void find_factors(const nnbi_description *d, size_t outputs, size_t k, double logs[2]) {
    enum { HALVINGS = 6 };
    double narrowest = -2 * misfit_for(d->tests->noise[k] / d->tests->models);
    double lowest = deviance(d, outputs, k, logs), step = 2;
    for (int halvings = 0; halvings < HALVINGS;) {
        double before = lowest;
        for (int move = 0; move < (d->samples->has_sigma ? 2 : 4); move++) {
            double next[2] = {logs[0], logs[1]};
            next[move / 2] += move % 2 ? -step : step;
            double value = next[0] >= narrowest ? deviance(d, outputs, k, next) : INFINITY;
            if (value < lowest) {
                lowest = value;
                logs[move / 2] = next[move / 2];
            }
        }
        if (!(lowest < before)) {
            step /= 2;
            halvings++;
        }
    }
}

/* Widens both parts until the 95% interval holds as many of the tests. */
static void ensure_coverage(const nnbi_description *d, size_t outputs, size_t k, double logs[2]) {
    const double step = 0.1, most = 1.5;
    const nnbi_trials_of_bars *tests = d->tests;
    for (int steps = 0; steps * step < most; steps++) {
        double missing = 0;
        for (size_t i = 0, at = k; i < tests->rows; i++, at += outputs)
            missing += !isnan(tests->errors[at]) * tests->weights[i] *
                       ((pow(tests->errors[at] / 1.96, 2) > variance_at(tests, at, logs)) - 0.05);
        if (!(nnbi_total(d->host, missing) > 1e-9 * d->samples->copies)) /* beyond rounding */
            return;
        logs[0] += step;
        logs[1] += d->samples->has_sigma ? 0 : step;
    }
}

static void apply_tests(nnb_model *net, const nnbi_description *d, size_t k, double rows) {
    nnbi_posterior *posterior = net->state.posterior;
    nnbi_bar_shape *shape = &posterior->shapes[k];
    double logs[2] = {0, 0}, student = 1 + 1 / rows; /* few rows leave the factors uncertain */
    find_factors(d, net->outputs, k, logs);
    ensure_coverage(d, net->outputs, k, logs);
    shape->curve *= student * exp(logs[0] / 2);
    if (d->samples->has_sigma)
        return;
    /* The further residuals fell short of the errors, the less this model's are believed. */
    double theirs = d->tests->noise[k] / d->tests->models, doubt = 1 - fmin(exp(-logs[1]), 1);
    posterior->noise[k] *= student * exp(logs[1] / 2) * pow(theirs / posterior->noise[k], doubt);
    for (size_t t = 0; t < NNBI_NOISE_TERMS; t++)
        for (size_t j = 0; j < NNBI_NOISE_KNOTS; j++)
            shape->terms[t].knots[j] *= 1 - doubt;
}

/* A line's bars are exact. Far from its rows, a network's slopes by its weights no longer span its
 * errors, and they level off where its units saturate. */
void nnbi_calibrate(nnb_model *net, const nnbi_description *d) {
    const double growth = 0.4, reach = 0.03;
    nnbi_posterior *posterior = net->state.posterior;
    double rows = d->tests ? nnbi_total(d->host, (double)d->tests->rows) : 0;
    for (size_t k = 0; posterior && k < net->outputs; k++) {
        nnbi_bar_shape *shape = &posterior->shapes[k];
        if (d->tests && rows > 0)
            apply_tests(net, d, k, rows / fmax(d->samples->row_copies, 1));
        if (net->depth == 1 || d->is_line)
            continue;
        shape->reach = reach;
        if (d->samples->has_sigma)
            continue;
        shape->growth = posterior->layer == net->depth ? growth : 0;
        if (!d->to_be_tested && net->state.scaling[NNB_OUTPUTS].active)
            shape->misfit = misfit_for(posterior->noise[k]);
        shape->curve *= 1 + shape->misfit; /* such errors have long tails */
        posterior->noise[k] *= 1 + shape->misfit;
    }
}
