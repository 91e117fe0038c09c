/* A layer's products over a tile. `layer` counts the layers of weights from 0. */
#ifndef NNBI_LAYER_PRODUCTS_H
#define NNBI_LAYER_PRODUCTS_H

#include "net/tile.h"

/* Starts a tile on the given rows of x. Unless `all_as_units`, it serves one forward pass only, at
 * the tile's present weights. */
void nnbi_load_inputs(nnbi_tile *tile, const nnb_matrix *x, const nnbi_rows *rows,
                      bool all_as_units);

/* z = Θ a, biases included. */
void nnbi_layer_forward(const nnbi_tile *tile, size_t layer);
/* The change of z that follows from a change of the `nonzero` inputs, which is in the deltas. */
void nnbi_layer_tangent(const nnbi_tile *tile, size_t layer, nnbi_range nonzero, void *z);
/* For the first layer, with one of the `inputs` in each lane, that is its weights. */
void nnbi_first_tangents(const nnbi_tile *tile, nnbi_range inputs, void *z);
/* In the deltas: ∂/∂a = Θᵀ ∂/∂z, from the `nonzero` outputs. */
void nnbi_layer_backward(const nnbi_tile *tile, size_t layer, nnbi_range nonzero);
/* out = Θ in, biases included, for `count` vectors of the row buffers. */
void nnbi_layer_forward_rows(const nnbi_tile *tile, size_t layer, size_t count, const void *in,
                             void *out);
/* The same for Θ without biases, or for Θᵀ; `in` has only the `nonzero` units. */
void nnbi_layer_map_rows(const nnbi_tile *tile, size_t layer, bool backward, nnbi_range nonzero,
                         size_t count, const void *in, void *out);

#endif
