/* The held-out error of a fit's slopes. */
#ifndef NNBI_SLOPE_ERROR_H
#define NNBI_SLOPE_ERROR_H

#include "learn/trial.h"

/* The RMSE, in the caller's units, of each fold's networks on the measured slopes of the rows that
 * they did not see. Collective. */
nnb_status nnbi_held_out_slope_error(const nnbi_problem *problem, const nnbi_trial *trial,
                                     double *error);

#endif
