#include "learn/quality.h"

#include "learn/score.h"
#include "shared/measures.h"

#include <float.h>

/* Some of the folds' rows, with their predictions. */
typedef struct {
    const nnbi_problem *problem;
    const double *predictions;
    size_t places;
    bool familiar;
} held_rows;

static double weight_at(const held_rows *h, size_t place) {
    const nnbi_folds *folds = &h->problem->folds;
    if (folds->places[place].is_familiar != h->familiar)
        return 0;
    return nnbi_row_weight(&h->problem->all, folds->index[place]);
}

/* Whether a row is of one class, and not a yes or no for each output. */
static bool is_exclusive(const nnbi_problem *problem) {
    return nnbi_wanted_output(problem)->couples_units || problem->all.classes;
}

static bool is_wrong_class(const nnbi_problem *problem, const double *outputs, size_t row,
                           size_t k) {
    if (!is_exclusive(problem))
        return (outputs[k] > 0.5) != (nnbi_target(&problem->all, row, k) > 0.5);
    return nnbi_target(&problem->all, row, nnbi_likeliest_class(outputs, problem->outputs)) < 0.5;
}

static double share_of_wrong_classes(const held_rows *h) {
    const nnbi_problem *problem = h->problem;
    bool exclusive = is_exclusive(problem);
    double sums[2] = {0};
    for (size_t place = 0; place < h->places; place++) {
        const double *outputs = h->predictions + place * problem->outputs;
        for (size_t k = 0; k < (exclusive ? 1 : problem->outputs); k++) {
            sums[0] += weight_at(h, place);
            sums[1] += weight_at(h, place) *
                       is_wrong_class(problem, outputs, problem->folds.index[place], k);
        }
    }
    nnbi_sum_ranks(problem->host, sums, 2);
    return sums[1] / sums[0];
}

/* The mean over the rows; and over the outputs, unless they are exclusive. */
static double log_loss(const held_rows *h) {
    const nnbi_problem *problem = h->problem;
    bool exclusive = is_exclusive(problem),
         are_logarithms = problem->wanted.output == NNB_LOG_SOFTMAX;
    double sums[2] = {0};
    for (size_t place = 0; place < h->places; place++)
        for (size_t k = 0; k < problem->outputs; k++) {
            const double *outputs = h->predictions + place * problem->outputs;
            double y = nnbi_target(&problem->all, problem->folds.index[place], k), loss = 0;
            if (!exclusive)
                loss = y * nnbi_surprise(outputs[k]) + (1 - y) * nnbi_surprise(1 - outputs[k]);
            else if (y > 0)
                loss = y * nnbi_surprise(nnbi_class_probability(outputs, problem->outputs,
                                                                are_logarithms, k));
            sums[0] += exclusive && k > 0 ? 0 : weight_at(h, place);
            sums[1] += weight_at(h, place) * loss;
        }
    nnbi_sum_ranks(problem->host, sums, 2);
    return sums[1] / sums[0];
}

/* In the caller's units; 0 where nothing was measured. */
static double error_at(const held_rows *h, size_t place, size_t k) {
    const nnbi_problem *problem = h->problem;
    size_t row = problem->folds.index[place];
    if (weight_at(h, place) == 0 || !nnbi_is_measured(&problem->all, row, k))
        return 0;
    double value = h->predictions[place * problem->outputs + k];
    if (problem->all.probabilities)
        value = nnbi_probability(problem, value);
    return fabs(value - nnbi_target(&problem->all, row, k));
}

static double worst_error(const held_rows *h) {
    double worst = 0;
    for (size_t place = 0; place < h->places; place++)
        for (size_t k = 0; k < h->problem->outputs; k++)
            worst = fmax(worst, error_at(h, place, k));
    nnbi_extreme_of_ranks(h->problem->host, &worst, 1, 1);
    return worst;
}

static double root_mean_square_error(const held_rows *h) {
    const nnbi_problem *problem = h->problem;
    double sums[2] = {0}, unit = fmax(worst_error(h), DBL_MIN); /* so that no square overflows */
    for (size_t place = 0; place < h->places; place++)
        for (size_t k = 0; k < problem->outputs; k++) {
            double weight = weight_at(h, place), error = error_at(h, place, k) / unit;
            sums[0] += weight * nnbi_is_measured(&problem->all, problem->folds.index[place], k);
            sums[1] += weight * error * error;
        }
    nnbi_sum_ranks(problem->host, sums, 2);
    return unit * sqrt(sums[1] / sums[0]);
}

double nnbi_held_out_error(const nnbi_problem *problem, const double *predictions, size_t folds,
                           bool familiar) {
    held_rows h = {problem, predictions, nnbi_places_in(&problem->folds, folds), familiar};
    return nnbi_has_hard_classes(&problem->all) ? share_of_wrong_classes(&h)
                                                : root_mean_square_error(&h);
}

/* 0 where nothing was measured. */
static double target_at(const held_rows *h, size_t place, size_t k) {
    size_t row = h->problem->folds.index[place];
    return nnbi_is_measured(&h->problem->all, row, k) ? nnbi_get(&h->problem->all.y, row, k) : 0;
}

static bool spans_decades(const held_rows *h, const nnb_model *model, size_t k) {
    double extents[NNBI_EXTENTS] = {0};
    for (size_t place = 0; place < h->places; place++)
        if (weight_at(h, place) > 0)
            nnbi_extend(extents, target_at(h, place, k));
    nnbi_extreme_of_ranks(h->problem->host, extents, NNBI_EXTENTS, 1);
    return nnbi_spans_decades(extents, model->state.scaling[NNB_OUTPUTS].knee[k] > 0);
}

/* From a histogram of its logarithm, since the rows may be on many ranks. */
static double median_relative_error(const held_rows *h, const nnb_model *model) {
    enum { BINS = 4000, BINS_AN_E_FOLD = 50, BIN_OF_1 = BINS / 2 };
    const nnbi_problem *problem = h->problem;
    double weights[BINS] = {0}, total = 0;
    for (size_t k = 0; k < problem->outputs; k++)
        for (size_t place = 0, end = spans_decades(h, model, k) ? h->places : 0; place < end;
             place++) {
            double y = target_at(h, place, k);
            if (y == 0)
                continue;
            double bin = round(BINS_AN_E_FOLD * log(error_at(h, place, k) / fabs(y))) + BIN_OF_1;
            weights[(size_t)fmax(fmin(bin, BINS - 1), 0)] += weight_at(h, place);
        }
    nnbi_sum_ranks(problem->host, weights, BINS);
    for (size_t bin = 0; bin < BINS; bin++)
        total += weights[bin];
    double below = 0;
    for (int bin = 0; bin < BINS; bin++) {
        below += weights[bin];
        if (below > total / 2)
            return exp((double)(bin - BIN_OF_1) / BINS_AN_E_FOLD);
    }
    return NAN;
}

/* A row that several settings left out has its last prediction. */
static void give_predictions(const held_rows *h) {
    const nnbi_folds *folds = &h->problem->folds;
    const nnb_matrix *out = &h->problem->options.held_out_predictions;
    for (size_t row = 0; row < out->rows; row++)
        for (size_t k = 0; k < out->cols; k++)
            nnbi_set(out, row, k, NAN);
    for (size_t place = 0; h->predictions && place < h->places; place++)
        for (size_t k = 0; k < out->cols && !folds->places[place].is_familiar; k++)
            nnbi_set(out, folds->index[place], k, h->predictions[place * out->cols + k]);
}

void nnbi_report_quality(const nnbi_problem *problem, const double *predictions,
                         const nnb_model *model, nnb_fit_report *report) {
    const nnbi_folds *folds = &problem->folds;
    held_rows h = {problem, predictions, folds->own_rows, false};
    give_predictions(&h);
    if (!predictions)
        return;
    double rows = 0;
    for (size_t place = 0; place < h.places; place++)
        rows += !folds->places[place].is_familiar;
    report->held_out_rows = (int64_t)nnbi_total(problem->host, rows);
    report->held_out_error = nnbi_held_out_error(problem, predictions, folds->count, false);
    if (folds->has_familiar_rows)
        report->within_level_error = nnbi_held_out_error(problem, predictions, folds->count, true);
    if (!nnbi_has_hard_classes(&problem->all))
        report->worst_error = worst_error(&h);
    if (problem->all.probabilities)
        report->log_loss = (float)log_loss(&h);
    else
        report->relative_error = median_relative_error(&h, model);
}
