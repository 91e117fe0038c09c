/* What the library knows of each activation, apart from its kernel in simd/activation_isa.c. */
#ifndef NNBI_ACTIVATION_H
#define NNBI_ACTIVATION_H

#include <nnblas.h>

typedef enum {
    NNBI_DISCONTINUOUS,
    NNBI_KINKED,      /* g′ jumps */
    NNBI_ONCE_SMOOTH, /* g″ jumps */
    NNBI_SMOOTH
} nnbi_smoothness;

/* How the targets of such an output are scaled. */
typedef enum { NNBI_UNSCALED, NNBI_ROOT_MEAN_SQUARE, NNBI_STANDARDISED } nnbi_target_scaling;

typedef struct {
    const char *name;
    double least, most; /* its range */
    nnbi_smoothness smoothness;
    double initial_variance; /* of the weights that feed it, times their number */
    nnbi_target_scaling target_scaling;
    bool homogeneous;   /* g(s z) = s g(z) for s > 0 */
    bool couples_units; /* each output depends on all; for the output layer only */
    /* Set if its outputs stand for probabilities: the v(h) for which the cross-entropy's Hessian by
     * the logits is Σ_k h_k′ h_k′ᵀ / v(h_k). */
    double (*variance)(double h);
} nnbi_activation;

/* NULL for a value that is no activation. */
const nnbi_activation *nnbi_activation_of(nnb_activation g);

#endif
