/* From a call of nnb_fit to an objective, and a training to run on it. */
#ifndef NNBI_PREPARE_H
#define NNBI_PREPARE_H

#include "fit/state.h"

/* Checks the call, plans, splits and scales, and allocates for the solver. Collective. */
nnb_status nnbi_prepare(nnbi_fit *fit, nnb_matrix x, nnb_matrix y);

#endif
