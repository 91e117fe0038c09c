/* The two forms of the curvature. */
#ifndef NNBI_CURVATURE_FORMS_H
#define NNBI_CURVATURE_FORMS_H

#include "objective/curvature.h"

#include <float.h>

/* Added to H's mean diagonal, so that a damping in proportion to it is a normal number. */
static constexpr double NNBI_LEAST_CURVATURE = DBL_MIN / DBL_EPSILON / DBL_EPSILON;

/* Each sets the form, the sizes and the threads, and allocates its own arrays. */
void nnbi_hold_by_parameters(nnbi_curvature *c, nnbi_pool *pool, const nnbi_samples *samples,
                             int threads);
void nnbi_hold_by_residuals(nnbi_curvature *c, nnbi_pool *pool, const nnbi_samples *samples);

#endif
