/* The standard errors of the unknown constants in the caller's residuals. */
#ifndef NNBI_UNKNOWNS_H
#define NNBI_UNKNOWNS_H

#include "objective/objective.h"

/* At a fitted model, whose unknowns are the samples'. NaN where the model is too large for a
 * curvature. Collective. */
nnb_status nnbi_unknown_std(double *errors, const nnb_model *net, const nnbi_samples *samples,
                            const nnb_fit_options *options, nnbi_host *host);

#endif
