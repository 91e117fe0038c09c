#include "net/jet.h"

#include "base/assert.h"
#include "net/layer_products.h"
#include "net/transform.h"

#include <string.h>

nnbi_jet nnbi_load_jet(nnbi_tile tile, nnbi_jet_shape shape, const nnb_matrix *x,
                       const nnbi_rows *rows) {
    const nnb_model *net = tile.net;
    tile.rows = tile.lanes = nnbi_channels(shape) * shape.lanes;
    tile.row_inputs = 0;
    tile.invariant = false;
    NNBI_ASSERT(tile.lanes <= tile.capacity && rows->count <= shape.lanes);
    tile.kernels->load_tile(tile.values, tile.lanes, x, rows, nnbi_into_network(net, NNB_INPUTS));
    nnbi_compress_columns(net->state.scaling, x, rows, (nnbi_range){0, net->inputs},
                          nnbi_view_units(&tile, tile.values, net->inputs));
    return (nnbi_jet){tile, shape};
}

static nnbi_jet_tile outputs_of(const nnbi_jet *jet, size_t layer) {
    const nnbi_tile *tile = &jet->tile;
    return (nnbi_jet_tile){nnbi_units(tile, tile->values, layer + 1),
                           nnbi_units(tile, tile->slopes, layer + 1),
                           tile->net->widths[layer + 1],
                           jet->shape,
                           tile->net->activations[layer],
                           tile->net->leaky_slope};
}

static void activate(const nnbi_jet *jet, size_t layer) {
    nnbi_jet_tile units = outputs_of(jet, layer);
    jet->tile.kernels->activate_jet(&units);
}

/* The bias unit is a constant, so only its value is 1. */
void nnbi_jet_forward(const nnbi_jet *jet) {
    for (size_t layer = 0; layer < jet->tile.net->depth; layer++) {
        if (layer > 0)
            activate(jet, layer - 1);
        nnbi_layer_forward_biased(&jet->tile, layer, jet->shape.lanes);
    }
}

void nnbi_jet_finish(const nnbi_jet *jet) {
    activate(jet, jet->tile.net->depth - 1);
}

void nnbi_jet_clear(const nnbi_jet *jet) {
    const nnbi_tile *tile = &jet->tile;
    tile->kernels->fill(nnbi_units(tile, tile->deltas, tile->net->depth), 0,
                        tile->net->outputs * tile->lanes);
}

void nnbi_jet_backward(const nnbi_jet *jet) {
    const nnbi_tile *tile = &jet->tile;
    for (size_t layer = tile->net->depth; layer-- > 0;) {
        nnbi_jet_tile units = outputs_of(jet, layer);
        tile->kernels->chain_jet(&units, nnbi_units(tile, tile->deltas, layer + 1));
        if (layer > 0)
            nnbi_layer_backward(tile, layer, (nnbi_range){0, units.units});
    }
}

void nnbi_jet_parameter_slopes(const nnbi_jet *jet, double *j, size_t stride) {
    const nnbi_tile *tile = &jet->tile;
    for (size_t layer = 0; layer < tile->net->depth; layer++) {
        const nnbi_layer *l = &tile->net->layers[layer];
        for (size_t v = 0; v <= l->inputs; v++) /* the bias unit is last here, and first there */
            tile->kernels->multiply_channels(
                j + (l->first_parameter + v * l->outputs) * stride, stride,
                nnbi_units(tile, tile->deltas, layer + 1),
                nnbi_unit_at(tile, tile->values, layer, v == 0 ? l->inputs : v - 1), l->outputs,
                jet->shape);
    }
}
