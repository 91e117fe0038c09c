/* What several commands ask of a model. */
#ifndef MODEL_H
#define MODEL_H

#include <nnblas.h>

/* A file of another kind is told what it is. */
nnb_model *load_model(const char *path);

size_t width_of(const nnb_model *net, nnb_side side);
nnb_transform *transforms_of(const nnb_model *net, nnb_side side);
/* Each input's least value in training, and then each one's greatest; NULL if they are not known.
 */
double *input_range_of(const nnb_model *net);
/* Of the units of that layer, from 1. */
nnb_activation activation_into(const nnb_spec *spec, size_t layer);

static inline bool couples_outputs(nnb_activation g) {
    return g == NNB_SOFTMAX || g == NNB_LOG_SOFTMAX;
}

/* Rows at a time, so that a block of that width stays small. */
static inline size_t block_rows(size_t width) {
    return width > 1 << 13 ? 16 : (1 << 17) / width;
}

/* Such as "2 - 8 (tanh) - 1 (linear)". */
char *describe_layers(const nnb_model *net);
/* Such as "0.5 to 2", with the digits that tell its ends apart. */
char *describe_range(double lowest, double highest);
/* What an input or output stands for, after two spaces and with names in quotes; or "". */
char *describe_unit(const nnb_model *net, nnb_side side, size_t unit);

#endif
