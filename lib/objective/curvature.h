/* The Gauss-Newton matrix H = JᵀJ of an objective in double, in unrolled order, and its factors. */
#ifndef NNBI_CURVATURE_H
#define NNBI_CURVATURE_H

#include "objective/objective.h"

typedef struct nnbi_curvature {
    size_t n, stride;
    double *h, *factor; /* lower triangles; `factor` is L, or after inversion L⁻¹ */
    double *ridge;      /* what was added to H's diagonal for the factor */
    double *slopes;     /* Jᵀ for a chunk of residuals: n × `columns` */
    size_t columns, threads;
    nnbi_worker *workers;
} nnbi_curvature;

/* Gives the objective a curvature, for `rows` rows on this rank. Check the pool afterwards. */
void nnbi_add_curvature(nnbi_objective *objective, nnbi_pool *pool, int threads, size_t rows);
/* H at the candidate, over the samples of all ranks. Collective. */
void nnbi_measure_curvature(const nnbi_objective *objective, const nnbi_candidate *candidate);
double nnbi_mean_curvature(const nnbi_curvature *c);
/* y = H x */
void nnbi_curvature_times(const nnbi_curvature *c, const double *x, double *y);
/* Factors H + ridge, the ridge being the penalty's Hessian and the damping. False if that is not
 * positive definite. */
bool nnbi_factor_curvature(const nnbi_objective *objective, const nnbi_candidate *candidate,
                           double damping);
/* x = (H + ridge)⁻¹ x, once that is factored. */
void nnbi_solve_curvature(const nnbi_curvature *c, double *x);
/* Leaves L⁻¹ in `factor`, with the least damping that makes one, and returns the effective number
 * of parameters, tr((H + ridge)⁻¹ H). NaN if H is not finite. Collective. */
double nnbi_invert_curvature(const nnbi_objective *objective, const nnbi_candidate *candidate);

#endif
