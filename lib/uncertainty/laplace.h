/* The weights' posterior. */
#ifndef NNBI_LAPLACE_H
#define NNBI_LAPLACE_H

#include "uncertainty/inspection.h"

/* Gives the model a posterior whose R is for residuals of variance 1. Collective. */
nnb_status nnbi_fit_laplace(nnbi_inspection *in, double *effective_parameters);

#endif
