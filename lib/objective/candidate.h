/* A candidate is one answer to a fit: weights, and the terms of the cost that they minimise. */
#ifndef NNBI_CANDIDATE_H
#define NNBI_CANDIDATE_H

#include "net/model.h"

typedef struct {
    void *weights; /* a block */
    double lambda;
    double *output_weights; /* multiply each output's loss; NULL is all ones */
    double *penalties;      /* each group's multiple of λ; NULL is all ones */
    bool is_uniform;        /* they are all ones, as descent needs */
    double multiplicity;    /* multiplies the loss of the caller's own residuals; 0 is 1 */
    double cost;            /* J, where a solver left it */
} nnbi_candidate;

/* A copy with arrays of its own. Check the pool afterwards. */
nnbi_candidate nnbi_new_candidate(nnbi_pool *pool, const nnb_model *net,
                                  const nnbi_candidate *from);

/* The multiple of λ on the weights from one input of a layer. */
static inline double nnbi_multiple(const nnb_model *net, const nnbi_candidate *candidate,
                                   const nnbi_layer *layer, size_t input) {
    return candidate->penalties ? candidate->penalties[nnbi_group_of(net, layer, input)] : 1;
}

/* Σ Θ² of each group. */
void nnbi_group_squares(const nnb_model *net, const void *block, double *squares);
/* The penalty, (λ/2) Σ multiple · Θ² without biases. */
double nnbi_penalty(const nnb_model *net, const nnbi_candidate *candidate);
/* Adds to an unrolled vector the penalty's Hessian times `p`, which makes its gradient; or, for
 * NULL, that Hessian's diagonal. */
void nnbi_add_penalty(const nnb_model *net, const nnbi_candidate *candidate, const double *p,
                      double *to);
/* Adds the penalty's gradient, times a factor, to a block. */
void nnbi_add_penalty_to_block(const nnb_model *net, const nnbi_candidate *candidate, double factor,
                               void *block);

#endif
