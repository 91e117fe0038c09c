/* What a tally comes to. */
#ifndef FIGURES_H
#define FIGURES_H

#include "quality/quality.h"

/* NaN where one does not apply. */
typedef struct {
    double rmse, mae, worst_error;
    double unexplained; /* 1 - R², which keeps its digits */
    /* Of the targets that span decades, without their zeros */
    size_t wide_targets, zeros;
    double median_relative_error, worst_relative_error;
    double slope_rmse, coverage;
    /* Of classes, and of yes or no */
    size_t answers, right;
    double accuracy, log_loss;
} figures;

figures figures_of_target(const quality *q, size_t target);
/* The errors are pooled, with each target counting the same, and R² is averaged. */
figures figures_of_all(const quality *q);
/* A share to so many decimals, which is 1 only if it was. */
double rounded_share(double share, int decimals);

#endif
