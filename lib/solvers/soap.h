/* SOAP (Vyas et al. 2024): Adam in the eigenbasis of each layer's Kronecker factors.
 *
 * With G a layer's gradient, biases included, the factors are running sums of G Gᵀ and Gᵀ G, and
 * Q_L and Q_R their eigenvectors. A step rotates G to Q_Lᵀ G Q_R, where its elements are nearly
 * uncorrelated, takes Adam's step there, and rotates that back. The moments stay rotated. */
#ifndef NNBI_SOAP_H
#define NNBI_SOAP_H

#include "objective/objective.h"

/* One side of a layer's matrix. Each array is size × size, `stride` wide. */
typedef struct {
    size_t size, stride; /* no size means no rotation: the side is too wide to repay one */
    void *factor;
    void *eigenvectors; /* one a line: Qᵀ */
    void *basis;        /* Q, which follows from them */
    void *work;         /* for LAPACK */
} nnbi_soap_side;

typedef struct {
    nnbi_soap_side lines, columns;
} nnbi_soap_layer;

typedef struct nnbi_soap {
    nnbi_soap_layer *layers;
    void *rotated, *half_rotated[2]; /* blocks */
    void *transposed;                /* each layer's gradient, `transposed_size` apart */
    size_t transposed_size;
    bool has_bases;
} nnbi_soap;

/* For steps of `batch` rows. Check the pool afterwards. */
nnbi_soap *nnbi_new_soap(nnbi_pool *pool, const nnb_model *net, double batch);
/* Turns Adam's step, which is the `number`th, into SOAP's, by the gradient that the objective's
 * pass holds. False if a value would have overflowed. Collective. */
bool nnbi_soap_step(nnbi_soap *soap, const nnbi_objective *objective, const nnbi_step *step,
                    int64_t number);

#endif
