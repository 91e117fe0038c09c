/* A jet is a tile whose lanes are channels: the samples' values, their derivatives along some
 * directions, and perhaps their second derivatives along the same. A layer's product treats all
 * channels alike, so it stays one GEMM. The tile's `slopes` keep z. */
#ifndef NNBI_JET_H
#define NNBI_JET_H

#include "net/tile.h"

typedef struct {
    nnbi_tile tile;
    nnbi_jet_shape shape;
} nnbi_jet;

/* A jet in the arrays of a tile with room for it, with the rows' inputs in its first channel and
 * zeros in the others. */
nnbi_jet nnbi_load_jet(nnbi_tile tile, nnbi_jet_shape shape, const nnb_matrix *x,
                       const nnbi_rows *rows);

/* The samples of one channel of a unit. */
static inline void *nnbi_channel(const nnbi_jet *jet, const void *array, size_t layer, size_t unit,
                                 size_t channel) {
    return nnbi_at(nnbi_unit_at(&jet->tile, array, layer, unit), channel * jet->shape.lanes,
                   jet->tile.net->element_size);
}

/* To z of the output layer. */
void nnbi_jet_forward(const nnbi_jet *jet);
/* From there to the outputs. */
void nnbi_jet_finish(const nnbi_jet *jet);
/* Sets the outputs' deltas to 0, to be seeded. */
void nnbi_jet_clear(const nnbi_jet *jet);
/* From those to ∂/∂z of each layer. */
void nnbi_jet_backward(const nnbi_jet *jet);
/* As nnbi_parameter_slopes, summed over the channels. In double only. */
void nnbi_jet_parameter_slopes(const nnbi_jet *jet, double *j, size_t stride);

#endif
