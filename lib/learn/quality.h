/* Held-out errors as a user reads them. Predictions are as for nnbi_judge. All are collective. */
#ifndef NNBI_QUALITY_H
#define NNBI_QUALITY_H

#include "learn/problem.h"

/* The RMSE in the caller's units, or the share of wrong classes, on the first few folds: of
 * their familiar rows, or of the others. */
double nnbi_held_out_error(const nnbi_problem *problem, const double *predictions, size_t folds,
                           bool familiar);
/* Fills the options' `held_out_predictions`, and the report's errors for a model with that scaling.
 * `predictions` is NULL if there are none that were held out. */
void nnbi_report_quality(const nnbi_problem *problem, const double *predictions,
                         const nnb_model *model, nnb_fit_report *report);

#endif
