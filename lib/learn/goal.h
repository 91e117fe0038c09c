/* How errors stand to the caller's goal. A ratio is an error over what the goal allows there. */
#ifndef NNBI_GOAL_H
#define NNBI_GOAL_H

#include "fit/options.h"
#include "learn/score.h"

static inline double nnbi_allowed_error(const nnbi_problem *problem, size_t row, size_t k) {
    const nnb_fit_options *options = &problem->options;
    double size = fabs(nnbi_get(&problem->all.y, row, k));
    return fmax(options->goal, 0) + fmax(options->relative_goal, 0) * size;
}

/* Refuses a goal that allows no error in some row of this rank's. */
nnb_status nnbi_check_goal(const nnbi_problem *problem);

/* The greatest ratio of a model on some rows and, unless `ratios` is NULL, that of each row.
 * Collective. */
nnb_status nnbi_measure_ratios(const nnbi_problem *problem, const nnb_model *model, nnbi_rows rows,
                               nnbi_host *host, double *ratios, double *worst);

/* As nnbi_judge, with a score that follows the largest ratios. Returns the greatest. Collective. */
double nnbi_judge_by_goal(nnbi_verdict *verdict, const nnbi_problem *problem,
                          const double *predictions, size_t folds);
/* The greatest held-out ratio at which new rows can be expected to meet the goal too. */
double nnbi_safe_ratio(const nnbi_problem *problem);

#endif
