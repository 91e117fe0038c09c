/* The Gauss-Newton matrix H = JᵀJ of an objective in double, where J has a row for each residual
 * and a column for each unrolled parameter. It is held in the smaller of two forms: as H, or
 * through J Jᵀ. The ridge is what is added to its diagonal: the penalty's Hessian, and a damping
 * that each group of weights takes in the same multiple as λ.
 */
#ifndef NNBI_CURVATURE_H
#define NNBI_CURVATURE_H

#include "objective/objective.h"

typedef struct nnbi_curvature nnbi_curvature;

typedef struct {
    void (*measure)(const nnbi_objective *objective, const nnbi_candidate *candidate);
    /* Takes in the multiples, after a measurement or a change in them. */
    void (*weigh)(nnbi_curvature *c);
    /* The ridge is set. */
    bool (*factor)(nnbi_curvature *c, const nnbi_candidate *candidate, double damping);
    void (*solve)(const nnbi_curvature *c, double *x);
    /* Inverts the factor, adds to `determined`, and returns tr((H + ridge)⁻¹ H). */
    double (*invert)(nnbi_curvature *c);
    double least_damping; /* over H's mean diagonal, that leaves the inverse some digits */
} nnbi_curvature_form;

struct nnbi_curvature {
    const nnbi_curvature_form *form;
    const nnb_model *net;
    size_t threads;
    nnbi_worker *workers;
    size_t n, stride;   /* of the matrix: parameters, or residuals */
    double *matrix;     /* its lower triangle */
    double *factor;     /* the Cholesky factor L, or after inversion L⁻¹ */
    double *ridge;      /* for each parameter */
    double *multiples;  /* likewise: its group's, or 1 for a bias */
    double *determined; /* each group's part of that trace, after inversion */
    double mean;        /* of H's diagonal over the multiples; not finite if H is not */
    double damping;     /* of the last factor */
    void *own;          /* the form's other arrays */
};

typedef enum {
    NNBI_SMALLER_FORM,
    NNBI_PARAMETER_FORM /* then `factor` is of H + ridge */
} nnbi_curvature_choice;

/* Gives the objective a curvature, for its samples or fewer. Check the pool afterwards. */
void nnbi_add_curvature(nnbi_objective *objective, nnbi_pool *pool, int threads,
                        nnbi_curvature_choice choice);
/* H at the candidate, over the samples of all ranks. Collective. */
void nnbi_measure_curvature(const nnbi_objective *objective, const nnbi_candidate *candidate);
/* After a change in the candidate's penalties. Collective. */
void nnbi_weigh_curvature(const nnbi_objective *objective, const nnbi_candidate *candidate);
/* Factors H + ridge. False if that is not positive definite. */
bool nnbi_factor_curvature(nnbi_curvature *c, const nnbi_candidate *candidate, double damping);
/* x = (H + ridge)⁻¹ x, once that is factored. */
static inline void nnbi_solve_curvature(const nnbi_curvature *c, double *x) {
    c->form->solve(c, x);
}

/* Inverts the factor, with the least damping that makes one, and returns the effective number of
 * parameters, tr((H + ridge)⁻¹ H). NaN if H is not finite. Collective. */
double nnbi_invert_curvature(const nnbi_objective *objective, const nnbi_candidate *candidate);

#endif
