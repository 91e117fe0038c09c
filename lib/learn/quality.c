#include "learn/quality.h"

#include "learn/score.h"

static bool is_wrong_class(const nnbi_problem *problem, const double *outputs, size_t row,
                           size_t k) {
    if (!nnbi_wanted_output(problem)->couples_units && !problem->all.classes)
        return (outputs[k] > 0.5) != (nnbi_target(&problem->all, row, k) > 0.5);
    size_t best = 0;
    for (size_t other = 1; other < problem->outputs; other++)
        if (outputs[other] > outputs[best])
            best = other;
    return nnbi_target(&problem->all, row, best) < 0.5;
}

static double share_of_wrong_classes(const nnbi_problem *problem, const double *predictions,
                                     size_t places) {
    bool exclusive = nnbi_wanted_output(problem)->couples_units || problem->all.classes;
    double sums[2] = {0};
    for (size_t place = 0; place < places; place++) {
        size_t row = problem->folds.index[place];
        double weight = nnbi_row_weight(&problem->all, row);
        for (size_t k = 0; k < (exclusive ? 1 : problem->outputs); k++) {
            sums[0] += weight;
            sums[1] +=
                weight * is_wrong_class(problem, predictions + place * problem->outputs, row, k);
        }
    }
    nnbi_sum_ranks(problem->host, sums, 2);
    return sums[1] / sums[0];
}

static double root_mean_square_error(const nnbi_problem *problem, const double *predictions,
                                     size_t places) {
    const nnbi_samples *all = &problem->all;
    double sums[2] = {0}, unit = 0; /* in which the squares cannot overflow */
    for (size_t k = 0; k < problem->outputs; k++)
        unit = fmax(unit, nnbi_units_of(problem, NNB_OUTPUTS, NNBI_PLAIN_COLUMNS)->scale[k]);
    for (size_t place = 0; place < places; place++) {
        size_t row = problem->folds.index[place];
        double weight = nnbi_row_weight(all, row);
        for (size_t k = 0; k < problem->outputs; k++) {
            double value = predictions[place * problem->outputs + k];
            if (!nnbi_is_measured(all, row, k))
                continue;
            if (all->probabilities)
                value = nnbi_probability(problem, value);
            sums[0] += weight;
            sums[1] += weight * pow((value - nnbi_target(all, row, k)) / unit, 2);
        }
    }
    nnbi_sum_ranks(problem->host, sums, 2);
    return unit * sqrt(sums[1] / sums[0]);
}

double nnbi_held_out_error(const nnbi_problem *problem, const double *predictions, size_t folds) {
    size_t places = nnbi_places_in(&problem->folds, folds);
    if (nnbi_has_hard_classes(&problem->all))
        return share_of_wrong_classes(problem, predictions, places);
    return root_mean_square_error(problem, predictions, places);
}

/* From a histogram of its logarithm, since the rows may be on many ranks. */
static double median_relative_error(const nnbi_problem *problem, const double *predictions,
                                    const nnbi_scaling *units) {
    enum { BINS = 4000, BINS_AN_E_FOLD = 50, BIN_OF_1 = BINS / 2 };
    const nnbi_samples *all = &problem->all;
    double weights[BINS] = {0}, total = 0;
    for (size_t place = 0; place < problem->folds.own_rows; place++)
        for (size_t c = 0, row = problem->folds.index[place]; c < units->compressed_count; c++) {
            size_t k = units->compressed[c];
            double y = nnbi_get(&all->y, row, k);
            if (y == 0 || !nnbi_is_measured(all, row, k))
                continue;
            double error = fabs(predictions[place * problem->outputs + k] / y - 1);
            double bin = round(BINS_AN_E_FOLD * log(error)) + BIN_OF_1;
            weights[(size_t)fmax(fmin(bin, BINS - 1), 0)] += nnbi_row_weight(all, row);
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

void nnbi_report_quality(const nnbi_problem *problem, const double *predictions,
                         const nnb_model *model, nnb_fit_report *report) {
    const nnbi_folds *folds = &problem->folds;
    const nnb_matrix *out = &problem->options.held_out_predictions;
    const nnbi_scaling *units = &model->state.scaling[NNB_OUTPUTS];
    for (size_t row = 0; row < out->rows; row++)
        for (size_t k = 0; k < out->cols; k++)
            nnbi_set(out, row, k, NAN);
    if (!predictions)
        return;
    for (size_t place = 0; place < folds->own_rows; place++)
        for (size_t k = 0; k < out->cols; k++)
            nnbi_set(out, folds->index[place], k, predictions[place * out->cols + k]);
    report->held_out_rows = (int64_t)folds->all_rows;
    report->held_out_error = nnbi_held_out_error(problem, predictions, folds->count);
    if (units->compressed_count > 0)
        report->relative_error = median_relative_error(problem, predictions, units);
}
