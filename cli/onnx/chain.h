/* From a term to layers, with all constant scaling folded in. */
#ifndef ONNX_CHAIN_H
#define ONNX_CHAIN_H

#include "onnx/functions.h"

typedef struct {
    size_t inputs, outputs;
    double *theta; /* (1 + inputs) × outputs, biases first: the unrolled order */
    nnb_activation activation;
} dense_layer;

/* One network. */
typedef struct {
    const term *input;
    dense_layer *layers;
    size_t depth;
    double leaky_slope;
    nnb_transform *transforms[2]; /* by nnb_side */
    const term *sum;              /* of an ensemble's members, or NULL */
} chain;

/* The network that computes the term; where it is an ensemble, that member. */
chain chain_of(const term *output, size_t member);

#endif
