#include "learn/mean.h"

#include "base/error.h"
#include "net/indexed.h"

#include <float.h>

/* Huber's loss asks for no mean, and a caller's own transforms are kept. */
bool nnbi_needs_means_restored(const nnb_model *model, const nnbi_problem *problem) {
    const nnbi_scaling *units = &model->state.scaling[NNB_OUTPUTS];
    return units->compressed_count > 0 && !units->set_by_caller &&
           problem->options.loss == NNB_SQUARED;
}

enum { WEIGHT, SQUARES, ACTUAL, PREDICTED, SUMS };

/* The plain totals would rest on the few largest rows, and the mean ratio would not keep the total
 * where the noise varies. A row counts half way between the two. */
static void add_row(double sums[SUMS], const nnbi_samples *seen, const nnbi_scaling *units,
                    size_t row, size_t k, double predicted) {
    double actual = nnbi_get(&seen->y, row, k), weight = nnbi_row_weight(seen, row);
    if (seen->has_sigma)
        weight /= pow(nnbi_scaled_sigma(seen, units, row, k), 2);
    double residual = nnbi_compressed(units, k, actual) - nnbi_compressed(units, k, predicted);
    sums[WEIGHT] += weight;
    sums[SQUARES] += weight * residual * residual;
    weight /= sqrt(nnbi_stretch(units, k, predicted));
    if (predicted < units->centre[k])
        weight = -weight;
    sums[ACTUAL] += weight * (actual - units->centre[k]);
    sums[PREDICTED] += weight * (predicted - units->centre[k]);
}

/* The shortfall is about half the residuals' variance, so the whole variance bounds its logarithm.
 * An exact fit is thus left alone. */
static double factor_from(const double sums[SUMS]) {
    double variance = sums[SQUARES] / sums[WEIGHT], logarithm = log(sums[ACTUAL] / sums[PREDICTED]);
    if (!isfinite(variance + logarithm))
        return 1;
    return exp(fmax(fmin(logarithm, variance), -variance));
}

nnb_status nnbi_restore_means(nnb_model *model, const nnbi_problem *problem,
                              const nnbi_samples *seen, nnbi_host *host) {
    const nnbi_scaling *units = &model->state.scaling[NNB_OUTPUTS];
    if (!nnbi_needs_means_restored(model, problem))
        return NNB_OK;
    nnbi_pool pool = {0};
    double *sums = nnbi_allocate(&pool, model->outputs * SUMS, sizeof *sums);
    double *predictions =
        nnbi_allocate_scratch(&pool, seen->rows.count * model->outputs, sizeof *predictions);
    nnb_status status = pool.status;
    if (status == NNB_OK)
        status = nnbi_predict_indexed(model, &seen->x, seen->rows, predictions, NULL);
    status = nnbi_agree(host, status);
    if (status == NNB_OK) {
        for (size_t i = 0; i < seen->rows.count; i++)
            for (size_t c = 0, row = nnbi_row_at(&seen->rows, i); c < units->compressed_count;
                 c++) {
                size_t k = units->compressed[c];
                if (nnbi_is_measured(seen, row, k))
                    add_row(sums + k * SUMS, seen, units, row, k,
                            predictions[i * model->outputs + k]);
            }
        nnbi_sum_ranks(host, sums, model->outputs * SUMS);
        for (const size_t *k = units->compressed; k < units->compressed + units->compressed_count;
             k++)
            units->knee[*k] =
                fmin(fmax(units->knee[*k] * factor_from(sums + *k * SUMS), DBL_MIN), DBL_MAX);
        nnbi_follow_first_rank(host, units->knee, model->outputs);
    }
    nnbi_free_pool(&pool);
    return status;
}
