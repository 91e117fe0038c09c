/* An error bar has two parts: the curve's, from the weights' posterior, and the noise, from the
 * training residuals. Both trust a model, and can be wrong by orders of magnitude: a network that
 * goes through all its rows has no residuals, and one with more weights than rows a vast posterior.
 * So each part is multiplied by the factor that makes the held-out errors most likely, the noise is
 * kept above a share of those errors, and both are widened until the 95% interval holds 95%. */
#include "uncertainty/calibrate.h"

#include "base/error.h"
#include "net/indexed.h"
#include "shared/measures.h"

#include <float.h>

void nnbi_allocate_tests(nnbi_bar_tests *tests, nnbi_pool *pool, const nnb_model *net,
                         size_t rows) {
    *tests = (nnbi_bar_tests){rows, .weights = nnbi_allocate(pool, rows, sizeof(double)),
                              .rows_a_point = 1};
    double **arrays[] = {&tests->errors, &tests->curves, &tests->noises, &tests->residuals};
    for (size_t i = 0; i < sizeof arrays / sizeof *arrays; i++)
        *arrays[i] = nnbi_allocate(pool, rows * net->outputs, sizeof(double));
}

/* The model's predictions and deviations; and its deviations without the curve's part. */
static nnb_status predict_parts(nnb_model *net, const nnbi_samples *unseen, double *kept_curves,
                                double *values, double *whole, double *noises) {
    nnbi_bar_shape *shapes = net->state.posterior->shapes;
    NNBI_TRY(nnbi_predict_indexed(net, &unseen->x, unseen->rows, values, whole));
    for (size_t k = 0; k < net->outputs; k++) {
        kept_curves[k] = shapes[k].curve;
        shapes[k].curve = 0;
    }
    nnb_status status = nnbi_predict_indexed(net, &unseen->x, unseen->rows, values, noises);
    for (size_t k = 0; k < net->outputs; k++)
        shapes[k].curve = kept_curves[k];
    return status;
}

static double scaled_error(const nnbi_scaling *units, size_t k, double predicted, double y) {
    return (predicted - y) / (units->scale[k] * nnbi_stretch(units, k, predicted));
}

nnb_status nnbi_test_bars(const nnbi_bar_tests *tests, size_t first, nnb_model *net,
                          const nnbi_samples *unseen, const double *predictions, nnbi_host *host) {
    const nnbi_scaling *units = &net->state.scaling[NNB_OUTPUTS];
    size_t count = unseen->rows.count * net->outputs;
    if (!net->state.posterior) /* so these rows keep a weight of 0 */
        return NNB_OK;
    nnbi_pool pool = {0};
    double *values = nnbi_allocate(&pool, 3 * count + net->outputs, sizeof *values);
    NNBI_TRY(nnbi_agree(host, pool.status));
    double *whole = values + count, *noises = whole + count;
    nnb_status status = predict_parts(net, unseen, noises + count, values, whole, noises);
    for (size_t i = 0; i < unseen->rows.count && status == NNB_OK; i++) {
        size_t row = nnbi_row_at(&unseen->rows, i);
        tests->weights[first + i] = nnbi_row_weight(unseen, row) / fmax(unseen->copies, 1);
        for (size_t k = 0; k < net->outputs; k++) {
            size_t from = i * net->outputs + k, to = k * tests->rows + first + i;
            double unit = units->scale[k] * nnbi_stretch(units, k, values[from]);
            tests->noises[to] = pow(noises[from] / unit, 2);
            tests->curves[to] = fmax(pow(whole[from] / unit, 2) - tests->noises[to], 0);
            double y = nnbi_get(&unseen->y, row, k);
            double error =
                scaled_error(units, k, predictions ? predictions[from] : values[from], y);
            tests->residuals[to] = pow(scaled_error(units, k, values[from], y), 2);
            bool counts = nnbi_is_measured(unseen, row, k) && isfinite(error * error) &&
                          isfinite(tests->curves[to] + tests->noises[to] + tests->residuals[to]);
            tests->errors[to] = counts ? error * error : NAN;
        }
    }
    nnbi_free_pool(&pool);
    return nnbi_agree(host, status);
}

/* The tests of one output. */
typedef struct {
    nnbi_host *host;
    size_t rows;
    double *errors, *noises;
    const double *curves, *weights;
    double count;  /* of different rows, over all ranks */
    double points; /* likewise, but near copies count as one */
} output_tests;

/* Logarithms of the factors on the two variances. */
enum { CURVE, NOISE, PARTS };

static double weight_at(const output_tests *t, size_t i) {
    return isnan(t->errors[i]) ? 0 : t->weights[i];
}

/* A mean of squares that no few of them can move far; for normal errors, about half their variance.
 */
static double typical(const output_tests *t, const double *squares) {
    double sum = 0;
    for (size_t i = 0; i < t->rows; i++)
        if (weight_at(t, i) > 0)
            sum += t->weights[i] * sqrt(sqrt(squares[i]));
    return fmax(pow(nnbi_total(t->host, sum) / t->count, 4), DBL_MIN);
}

/* Minus twice the log-likelihood of the errors. An outlier counts only by its logarithm, and both
 * factors lean towards 1. */
static double deviance(const output_tests *t, const double logs[PARTS]) {
    const double outlier = 25, prior_variance = 4;
    double sum = 0, of_curve = exp(logs[CURVE]), of_noise = exp(logs[NOISE]);
    for (size_t i = 0; i < t->rows; i++) {
        double variance = of_curve * t->curves[i] + of_noise * t->noises[i];
        if (weight_at(t, i) == 0 || !(variance > 0))
            continue;
        double ratio = t->errors[i] / variance;
        if (ratio > outlier)
            ratio = outlier * (1 + log(ratio / outlier));
        sum += t->weights[i] * (log(variance) + ratio);
    }
    double total = nnbi_total(t->host, sum);
    return total + (pow(logs[CURVE], 2) + pow(logs[NOISE], 2)) / prior_variance;
}

/* A compass search over the first `parts`, which never goes below the lowest. */
static void find_factors(const output_tests *t, size_t parts, const double lowest[PARTS],
                         double logs[PARTS]) {
    const double first_step = 2, last_step = 0.06;
    double best = deviance(t, logs), step = first_step;
    while (step > last_step) {
        double before = best;
        for (size_t move = 0; move < 2 * parts; move++) {
            size_t part = move / 2;
            double next[PARTS] = {logs[CURVE], logs[NOISE]};
            next[part] = fmax(next[part] + (move % 2 ? -step : step), lowest[part]);
            double value = next[part] != logs[part] ? deviance(t, next) : best;
            if (value < best) {
                best = value;
                logs[part] = next[part];
            }
        }
        if (!(best < before))
            step /= 2;
    }
}

/* The share of the tests outside the 95% interval. */
static double share_missed(const output_tests *t, const double logs[PARTS]) {
    const double limit = NNBI_BAR_DEVIATIONS * NNBI_BAR_DEVIATIONS;
    double missed = 0, of_curve = exp(logs[CURVE]), of_noise = exp(logs[NOISE]);
    for (size_t i = 0; i < t->rows; i++)
        if (t->errors[i] > limit * (of_curve * t->curves[i] + of_noise * t->noises[i]))
            missed += t->weights[i];
    return nnbi_total(t->host, missed) / t->count;
}

static void ensure_coverage(const output_tests *t, size_t parts, double logs[PARTS]) {
    enum { MOST_STEPS = 15 };
    const double step = 0.1, allowed = 0.05 + 1e-9;
    for (int i = 0; i < MOST_STEPS && share_missed(t, logs) > allowed; i++)
        for (size_t part = 0; part < parts; part++)
            logs[part] += step;
}

/* Residuals far below any instrument's noise are the network's own, and so belong to the curve. */
static double misfit_for(double noise) {
    const double finest_noise = 2e-3; /* of the targets' spread */
    return 1 / (1 + pow(noise / finest_noise, 4));
}

static void fit_factors(const output_tests *t, size_t parts, double noise, double logs[PARTS]) {
    const double least_noise = 0.25; /* of the typical squared error */
    const double narrowing_if_exact = 2;
    double error = typical(t, t->errors), lowest[PARTS] = {0};
    /* Beside noise the tests say little of the curve, unless it alone exceeds their errors. */
    lowest[CURVE] =
        fmin(log(error) - log(typical(t, t->curves)), -narrowing_if_exact * misfit_for(noise));
    if (parts > NOISE)
        lowest[NOISE] = log(least_noise * error) - log(typical(t, t->noises));
    logs[CURVE] = 0;
    logs[NOISE] = fmax(lowest[NOISE], 0);
    find_factors(t, parts, lowest, logs);
    nnbi_follow_first_rank(t->host, logs, PARTS);
}

/* Raises the noise's pattern to that power, in the model and in its tests. */
static void flatten_noise(nnbi_posterior *posterior, size_t k, const output_tests *t,
                          double belief) {
    for (size_t term = 0; term < NNBI_NOISE_TERMS; term++)
        for (size_t j = 0; j < NNBI_NOISE_KNOTS; j++)
            posterior->shapes[k].terms[term].knots[j] *= belief;
    double level = pow(posterior->noise[k], 2 * (1 - belief));
    for (size_t i = 0; i < t->rows; i++)
        t->noises[i] = level * pow(t->noises[i], belief);
}

/* Returns the share that is missed. */
static double apply_tests(nnbi_posterior *posterior, size_t k, output_tests t, bool knows_noise) {
    nnbi_bar_shape *shape = &posterior->shapes[k];
    size_t parts = knows_noise ? 1 : PARTS;
    double logs[PARTS];
    fit_factors(&t, parts, posterior->noise[k], logs);
    /* The further the residuals fall short of the errors, the less their pattern is believed; and
     * what they miss by more than half is an error of the curve. */
    double belief = fmin(exp(-logs[NOISE]), 1);
    if (belief < 1 && shape->terms->highest > shape->terms->lowest) {
        flatten_noise(posterior, k, &t, belief);
        fit_factors(&t, parts, posterior->noise[k], logs);
    }
    shape->misfit = fmax(1 - 4 * belief, 0);
    ensure_coverage(&t, parts, logs);
    nnbi_follow_first_rank(t.host, logs, PARTS);
    const double doubt = 4; /* few rows leave both the factors and the choice of model uncertain */
    double student = 1 + doubt / t.points;
    shape->curve *= student * exp(logs[CURVE] / 2);
    if (!knows_noise)
        posterior->noise[k] *= student * exp(logs[NOISE] / 2);
    return share_missed(&t, logs);
}

/* The model went on from those networks, and on exact data can fit its rows far more closely. Most
 * of that gain reaches new rows, unless the networks already fitted their own far better than
 * those. */
static void credit_closer_fit(const output_tests *t, const nnbi_bar_tests *tests) {
    const double least_share = 1e-3, passed_on = 0.9;
    const double overfitted = 0.15; /* a training error, over the typical held-out one */
    if (!(tests->own_misfit < tests->their_misfit))
        return;
    double closeness = sqrt(tests->their_misfit / typical(t, t->errors));
    double power = passed_on * closeness / (closeness + overfitted);
    double share = fmax(pow(tests->own_misfit / tests->their_misfit, power), least_share);
    nnbi_follow_first_rank(t->host, &share, 1);
    for (size_t i = 0; i < t->rows; i++)
        t->errors[i] *= share;
}

/* A wild row that the folds did not train on can pull the model away from all the others. It then
 * does no better on new rows than on its own. */
static void allow_for_worse_fit(const output_tests *t, const double *residuals) {
    const double clearly = 1.5;
    double is_worse = typical(t, residuals) > clearly * typical(t, t->errors);
    nnbi_follow_first_rank(t->host, &is_worse, 1);
    for (size_t i = 0; is_worse != 0 && i < t->rows; i++)
        if (residuals[i] > t->errors[i])
            t->errors[i] = residuals[i];
}

static output_tests tests_of(const nnbi_bar_tests *tests, size_t k, nnbi_host *host) {
    size_t first = k * tests->rows;
    output_tests t = {host,
                      tests->rows,
                      .errors = tests->errors + first,
                      .noises = tests->noises + first,
                      .curves = tests->curves + first,
                      .weights = tests->weights};
    for (size_t i = 0; i < t.rows; i++)
        t.count += weight_at(&t, i);
    t.count = nnbi_total(host, t.count);
    t.points = fmax(t.count / tests->rows_a_point, 1);
    return t;
}

/* A line's bars are exact. A network's level off far from its rows, where its units saturate, and
 * its own errors have long tails. */
static void allow_for_network(nnb_model *net, size_t k, bool knows_noise) {
    const double reach = 0.03;
    nnbi_posterior *posterior = net->state.posterior;
    nnbi_bar_shape *shape = &posterior->shapes[k];
    shape->reach = reach;
    if (knows_noise || !net->state.scaling[NNB_OUTPUTS].active)
        return;
    double own_share = misfit_for(posterior->noise[k]);
    shape->misfit = fmax(shape->misfit, own_share);
    if (posterior->layer < net->depth)
        return;
    shape->curve *= 1 + own_share;
    posterior->noise[k] *= 1 + own_share;
}

double nnbi_calibrate(nnb_model *net, const nnbi_description *description,
                      const nnbi_bar_tests *tests) {
    bool knows_noise = description->samples->has_sigma;
    double tested = 0, missed = 0;
    for (size_t k = 0; net->state.posterior && k < net->outputs; k++) {
        output_tests t = tests ? tests_of(tests, k, description->host) : (output_tests){0};
        tested += t.count;
        if (tests && t.count > 0) {
            credit_closer_fit(&t, tests);
            allow_for_worse_fit(&t, tests->residuals + k * tests->rows);
            missed += t.count * apply_tests(net->state.posterior, k, t, knows_noise);
        }
        if (net->depth > 1 && !description->is_line)
            allow_for_network(net, k, knows_noise);
    }
    return tested > 0 ? 1 - missed / tested : NAN;
}
