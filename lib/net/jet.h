/* A jet is a tile whose lanes are channels: the samples' values, their derivatives along some
 * directions, and perhaps their second derivatives along the same. A layer's product treats all
 * channels alike, so it stays one GEMM, and the sweeps are those of any tile. The tile's `slopes`
 * keep z. */
#ifndef NNBI_JET_H
#define NNBI_JET_H

#include "net/tile.h"

/* A jet in the arrays of a tile with room for it, with the rows' inputs in its first channel and
 * zeros in the others. */
nnbi_tile nnbi_load_jet(nnbi_tile tile, nnbi_jet_shape shape, const nnb_matrix *x,
                        const nnbi_rows *rows);

/* The samples of one channel of a unit. */
static inline void *nnbi_channel(const nnbi_tile *jet, const void *array, size_t layer, size_t unit,
                                 size_t channel) {
    return nnbi_at(nnbi_unit_at(jet, array, layer, unit), channel * jet->jet.lanes,
                   jet->net->element_size);
}

/* To the outputs. */
static inline void nnbi_jet_forward(const nnbi_tile *jet) {
    nnbi_forward(jet, jet->net->depth - 1, true);
    nnbi_activate(jet, jet->net->depth - 1, true);
}

/* Sets the outputs' deltas to 0, to be seeded. */
static inline void nnbi_jet_clear(const nnbi_tile *jet) {
    const nnb_model *net = jet->net;
    jet->kernels->fill(nnbi_units(jet, jet->deltas, net->depth), 0, net->outputs * jet->lanes);
}

/* From those to ∂/∂z of each layer. */
static inline void nnbi_jet_backward(const nnbi_tile *jet) {
    nnbi_chain_back(jet, jet->net->depth - 1);
    nnbi_backward(jet, false);
}

#endif
