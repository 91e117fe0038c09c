/* The fit's side of a solver's run: validation, the caller's callback, and the evidence. Both are
 * collective. */
#ifndef NNBI_MONITOR_H
#define NNBI_MONITOR_H

#include "fit/state.h"

/* Runs the solver. With `by_evidence`, the penalties move to where that is greatest. */
nnb_status nnbi_solve(nnbi_fit *fit, nnbi_candidate *candidate, nnbi_run *run, bool by_evidence);
/* The mean loss of the validation rows; NaN if there are none. */
double nnbi_validation_loss(const nnbi_fit *fit, const void *weights);

#endif
