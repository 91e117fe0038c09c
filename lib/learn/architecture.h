/* What a call fixes of the model: all of it for nnb_fit, and for nnb_learn what the data and
 * options.architecture say. Each sets the problem's `wanted`, sizes and plain units. */
#ifndef NNBI_ARCHITECTURE_H
#define NNBI_ARCHITECTURE_H

#include "learn/problem.h"

nnb_status nnbi_take_architecture(nnbi_problem *problem, nnb_model *net);
/* Collective. */
nnb_status nnbi_infer_architecture(nnbi_problem *problem, const nnb_matrix *x, const nnb_matrix *y);

#endif
