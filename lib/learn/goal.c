#include "learn/goal.h"

#include "base/error.h"
#include "net/indexed.h"

#include <float.h>

/* Stands for an error that is not finite, and leaves room to sum its powers. */
static const double LARGEST_RATIO = 1e30;

nnb_status nnbi_check_goal(const nnbi_problem *problem) {
    const nnbi_samples *all = &problem->all;
    for (size_t i = 0; nnbi_has_goal(&problem->options) && i < all->rows.count; i++)
        for (size_t k = 0, row = nnbi_row_at(&all->rows, i); k < problem->outputs; k++)
            if (nnbi_is_measured(all, row, k) && nnbi_allowed_error(problem, row, k) < DBL_MIN)
                return NNBI_FAIL(NNB_BAD_DATA,
                                 "y is 0 in row %zu, column %zu, where a relative goal allows no "
                                 "error at all; give an absolute goal too",
                                 row, k);
    return NNB_OK;
}

static double ratio_of_row(const nnbi_problem *problem, const double *outputs, size_t row) {
    double ratio = 0;
    for (size_t k = 0; k < problem->outputs; k++) {
        if (!nnbi_is_measured(&problem->all, row, k))
            continue;
        double error = fabs(outputs[k] - nnbi_get(&problem->all.y, row, k));
        ratio = fmax(ratio, fmin(error / nnbi_allowed_error(problem, row, k), LARGEST_RATIO));
    }
    return ratio;
}

nnb_status nnbi_measure_ratios(const nnbi_problem *problem, const nnb_model *model, nnbi_rows rows,
                               nnbi_host *host, double *ratios, double *worst) {
    nnbi_pool pool = {0};
    double *outputs = nnbi_allocate_scratch(&pool, rows.count * model->outputs, sizeof *outputs);
    nnb_status status = pool.status;
    if (status == NNB_OK)
        status = nnbi_predict_indexed(model, &problem->all.x, rows, outputs, NULL);
    *worst = 0;
    for (size_t i = 0; status == NNB_OK && i < rows.count; i++) {
        double ratio = ratio_of_row(problem, outputs + i * model->outputs, nnbi_row_at(&rows, i));
        *worst = fmax(*worst, ratio);
        if (ratios)
            ratios[i] = ratio;
    }
    nnbi_free_pool(&pool);
    nnbi_extreme_of_ranks(host, worst, 1, 1);
    return nnbi_agree(host, status);
}

/* The greatest ratio alone would be one row's luck, so the score is the logarithm of a high norm.
 */
double nnbi_judge_by_goal(nnbi_verdict *verdict, const nnbi_problem *problem,
                          const double *predictions, size_t folds) {
    const double power = 6;
    const nnbi_folds *held = &problem->folds;
    double worst = 0, total = DBL_MIN;
    *verdict = (nnbi_verdict){.folds = folds};
    for (size_t place = 0; place < nnbi_places_in(held, folds); place++) {
        double ratio =
            ratio_of_row(problem, predictions + place * problem->outputs, held->index[place]);
        verdict->shares[held->places[place].cluster] += pow(ratio, power);
        worst = fmax(worst, ratio);
    }
    nnbi_sum_ranks(problem->host, verdict->shares, NNBI_CLUSTERS);
    nnbi_extreme_of_ranks(problem->host, &worst, 1, 1);
    for (size_t c = 0; c < NNBI_CLUSTERS; c++)
        total += verdict->shares[c];
    for (size_t c = 0; c < NNBI_CLUSTERS; c++)
        verdict->shares[c] /= total * power;
    verdict->score = log(total) / power;
    nnbi_follow_first_rank(problem->host, &verdict->score, 1);
    return worst;
}

/* One new row in n exceeds the worst of n held-out ones. To make that rare where n is small, the
 * worst must leave room; it grows as about the sixth root of the rows. */
double nnbi_safe_ratio(const nnbi_problem *problem) {
    const double ample_rows = 3000, growth = 1.0 / 6;
    if (!problem->folds.held_out)
        return 1;
    double rows = problem->folds.all_rows / problem->folds.rows_a_point;
    return fmin(pow(rows / ample_rows, growth), 1);
}
