/* The Gauss-Newton matrix H = JᵀJ of a double model, in unrolled order, and its factors. */
#ifndef NNBI_CURVATURE_H
#define NNBI_CURVATURE_H

#include "train/pass.h"

typedef struct {
    size_t n, stride;
    double *h, *factor; /* lower triangles; `factor` is L, or after inversion L⁻¹ */
    double *ridge;      /* what was added to H's diagonal for the factor */
    double *slopes;     /* Jᵀ for a chunk of residuals: n × `columns` */
    size_t columns, threads;
    nnbi_worker *workers;
} nnbi_curvature;

/* Check the pool afterwards. */
void nnbi_curvature_init(nnbi_curvature *c, nnbi_pool *pool, const nnb_model *net, int threads,
                         size_t rows);
/* H over the samples of all ranks, for the pass's model and loss. Collective. */
void nnbi_accumulate_curvature(nnbi_curvature *c, const nnbi_pass *pass,
                               const nnbi_samples *samples);
double nnbi_mean_curvature(const nnbi_curvature *c);
/* Factors H + damping + λ on the weights. False if that is not positive definite. */
bool nnbi_factor_curvature(nnbi_curvature *c, const nnb_model *net, double lambda, double damping);
/* Leaves L⁻¹ in `factor`, with the least damping that makes one, and returns the effective number
 * of parameters, tr((H + ridge)⁻¹ H). NaN if H is not finite. */
double nnbi_invert_curvature(nnbi_curvature *c, const nnb_model *net, double lambda);

#endif
