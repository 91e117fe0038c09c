/* A model as plain arrays, for writing it in other forms. */
#ifndef PLAIN_H
#define PLAIN_H

#include <nnblas.h>

typedef struct {
    nnb_spec spec;
    size_t depth; /* layers of weights, which count from 1 here, as the widths that they give do */
    const double *parameters;
    const size_t *starts; /* of each layer in a member's parameters; at depth + 1, their number */
    const nnb_transform *transforms[2];
} plain_model;

typedef enum { CENTRE, KNEE, OFFSET, SCALE } transform_part;
extern const char *const PART_NAMES[];

/* Fails for a float model whose columns do not fit in floats. */
plain_model plain_model_of(const nnb_model *net);
/* The layer's biases, and then its weights as inputs × outputs. */
const double *layer_numbers(const plain_model *p, size_t member, size_t layer);
size_t side_width(const plain_model *p, nnb_side side);
/* That number of each column. */
double *transform_numbers(const plain_model *p, nnb_side side, transform_part part);
bool is_compressed(const plain_model *p, nnb_side side);

#endif
