/* Each output's noise, and how it varies. */
#ifndef NNBI_NOISE_H
#define NNBI_NOISE_H

#include "uncertainty/inspection.h"

/* For a model that has a posterior. Collective. */
nnb_status nnbi_fit_noise(nnbi_inspection *in, double effective_parameters);

#endif
