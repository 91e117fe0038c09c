#include "net/slope_sweeps.h"

#include "net/layer_gradient.h"
#include "net/layer_products.h"

static nnbi_tile with_deltas(nnbi_tile tile, nnbi_sweep_array array) {
    tile.deltas = nnbi_sweep_units(&tile, array, 0);
    return tile;
}

static nnbi_range inputs_of(const nnbi_tile *tile, size_t layer) {
    return (nnbi_range){0, tile->net->widths[layer]};
}

/* The elements of a layer's outputs. */
static size_t count_of(const nnbi_tile *tile, size_t layer) {
    return tile->net->layers[layer].outputs * tile->lanes;
}

/* to = a ∘ b, in a layer's outputs. */
static void multiply(const nnbi_tile *tile, size_t layer, nnbi_sweep_array to, nnbi_sweep_array a,
                     nnbi_sweep_array b) {
    tile->kernels->multiply(nnbi_sweep_units(tile, to, layer + 1), 0,
                            nnbi_sweep_units(tile, a, layer + 1),
                            nnbi_sweep_units(tile, b, layer + 1), 1, count_of(tile, layer));
}

void *nnbi_sweep_back(const nnbi_tile *tile, nnbi_range outputs, size_t lanes) {
    const nnb_model *net = tile->net;
    nnbi_tile back = with_deltas(*tile, NNBI_SWEPT);
    nnbi_range nonzero = outputs;
    tile->kernels->fill(nnbi_units(tile, back.deltas, net->depth), 0, net->outputs * tile->lanes);
    for (size_t c = 0; c < outputs.count; c++)
        for (size_t t = c * lanes; t < (c + 1) * lanes; t++)
            nnbi_write(nnbi_unit_at(tile, back.deltas, net->depth, outputs.first + c), t, net->type,
                       1);
    for (size_t layer = net->depth; layer-- > 0;) {
        multiply(tile, layer, NNBI_BENT, NNBI_BENDS, NNBI_SWEPT);
        nnbi_chain_back(&back, layer);
        nnbi_layer_backward(&back, layer, nonzero);
        nonzero = inputs_of(tile, layer);
    }
    return back.deltas;
}

void nnbi_sweep_tangent(const nnbi_tile *tile, bool adding) {
    nnbi_tile along = with_deltas(*tile, NNBI_TANGENTS);
    for (size_t layer = 0; layer < tile->net->depth; layer++) {
        nnbi_layer_tangent(&along, layer, inputs_of(tile, layer),
                           nnbi_units(tile, along.deltas, layer + 1));
        multiply(tile, layer, adding ? NNBI_BENT : NNBI_SOURCES, NNBI_BENT, NNBI_TANGENTS);
        if (adding)
            tile->kernels->add(nnbi_sweep_units(tile, NNBI_SOURCES, layer + 1),
                               nnbi_sweep_units(tile, NNBI_BENT, layer + 1), count_of(tile, layer));
        nnbi_chain_back(&along, layer); /* g′ is diagonal, so this is the way forward too */
    }
}

void nnbi_add_tangent_gradient(const nnbi_tile *tile, void *block, void *scratch) {
    nnbi_tile factors = with_deltas(*tile, NNBI_SWEPT);
    factors.values = nnbi_sweep_units(tile, NNBI_TANGENTS, 0);
    factors.row_inputs = 0;
    for (size_t layer = 0; layer < tile->net->depth; layer++) {
        void *bias_unit = nnbi_unit_at(tile, factors.values, layer, tile->net->widths[layer]);
        tile->kernels->fill(bias_unit, 0, tile->lanes); /* which is constant */
        nnbi_layer_gradient(&factors, layer, block, true, scratch);
    }
}

void nnbi_backward_with_sources(const nnbi_tile *tile) {
    for (size_t layer = tile->net->depth; layer-- > 0;) {
        tile->kernels->add(nnbi_units(tile, tile->deltas, layer + 1),
                           nnbi_sweep_units(tile, NNBI_SOURCES, layer + 1), count_of(tile, layer));
        if (layer == 0)
            break;
        nnbi_layer_backward(tile, layer, inputs_of(tile, layer + 1));
        nnbi_chain_back(tile, layer - 1);
    }
}
