/* The outputs' slopes by the inputs, and the gradient of a loss on them.
 *
 * A sweep back from output k gives e = ∂y_k/∂a and δ = g′ e in each layer, and at the inputs the
 * slopes. A loss changes with the weights as r · slopes does, where r is its gradient by them; and
 * that is the tangent of y_k along r. With ż and ȧ = g′ ż the tangents of a layer, its gradient is
 *
 *     ∇Θ = δ ȧᵀ + Δ aᵀ,  Δ = g′ Θᵀ Δ_next + g″ e ż.
 *
 * Δ is the ordinary recursion with a source in each layer, so all outputs share the sweep that the
 * values' loss needs anyway. */
#ifndef NNBI_SLOPE_SWEEPS_H
#define NNBI_SLOPE_SWEEPS_H

#include "net/tile.h"

/* These take a tile that has gone forward with its slopes and bends, and come in this order. */

/* From each of `outputs` in turn, in so many lanes. Returns the units that hold ∂y_k/∂x. */
void *nnbi_sweep_back(const nnbi_tile *tile, nnbi_range outputs, size_t lanes);
/* From r, which is in the inputs' tangents: sets the sources, or adds to them. */
void nnbi_sweep_tangent(const nnbi_tile *tile, bool adding);
/* Adds δ ȧᵀ to a block. `scratch` is as for nnbi_layer_gradient. */
void nnbi_add_tangent_gradient(const nnbi_tile *tile, void *block, void *scratch);
/* After all outputs, in place of nnbi_backward: the tile's deltas become Δ. */
void nnbi_backward_with_sources(const nnbi_tile *tile);

#endif
