/* The outputs' slopes by the inputs, and the gradient of a loss on them.
 *
 * A sweep back from output k gives e = ∂y_k/∂a and δ = g′ e in each layer, and at the inputs the
 * slopes. A loss changes with the weights as r · slopes does, where r is its gradient by them; and
 * that is the tangent of y_k along r. With ż and ȧ = g′ ż the tangents of a layer, its gradient is
 *
 *     ∇Θ = δ ȧᵀ + Δ aᵀ,  Δ = g′ Θᵀ Δ_next + g″ e ż.
 *
 * Δ is the ordinary recursion with one more term, so all outputs share the sweep that the values'
 * loss needs anyway. Each adds three products a layer, for any number of inputs. */
#ifndef NNBI_SLOPE_SWEEPS_H
#define NNBI_SLOPE_SWEEPS_H

#include "net/tile.h"

/* Each holds all units of a tile. */
typedef struct {
    void *deltas, *tangents; /* δ; ȧ */
    void *bent;              /* g″ e */
    void *sources;           /* Σ_k g″ e ż */
} nnbi_slope_sweeps;

/* Also gives the tile its `bends`. Check the pool afterwards. */
void nnbi_slope_sweeps_init(nnbi_slope_sweeps *sweeps, nnbi_pool *pool, nnbi_tile *tile);

/* These take a tile that has gone forward with its slopes. The outputs come in order. */

/* Returns the units that hold ∂y_k/∂x. */
const void *nnbi_sweep_back(const nnbi_slope_sweeps *sweeps, const nnbi_tile *tile, size_t k);
/* After that, with r in the inputs' tangents: adds δ ȧᵀ to a block. `scratch` is as for
 * nnbi_layer_gradient. */
void nnbi_sweep_tangent(const nnbi_slope_sweeps *sweeps, const nnbi_tile *tile, size_t k,
                        void *gradient, void *scratch);
/* After all outputs, in place of nnbi_backward: the tile's deltas become Δ. */
void nnbi_backward_with_sources(const nnbi_slope_sweeps *sweeps, const nnbi_tile *tile);

#endif
