/* What the library knows of each loss, apart from its kernel in simd/loss_isa.c. */
#ifndef NNBI_LOSS_H
#define NNBI_LOSS_H

#include "net/activation.h"

typedef struct {
    const char *name;
    bool of_probabilities; /* its targets are those, or classes, and its kernel takes the logits */
    bool least_squares;    /* its Gauss-Newton matrix needs no variance */
    bool takes_delta;      /* huber_delta */
    /* The v for which its Gauss-Newton matrix is Σ_k h_k′ h_k′ᵀ / v(h_k); NULL if it has none. */
    double (*variance)(const nnbi_activation *output, double h);
} nnbi_loss;

/* NULL for a value that is no loss. */
const nnbi_loss *nnbi_loss_of(nnb_loss loss);

#endif
