/* The sweeps through a tile's layers that net/tile.h declares: forward, backward and tangent. */
#include "base/assert.h"
#include "net/layer_products.h"

static nnbi_units_tile outputs_of(const nnbi_tile *tile, size_t layer, bool slopes) {
    return (nnbi_units_tile){.values = nnbi_units(tile, tile->values, layer + 1),
                             .slopes = slopes ? nnbi_units(tile, tile->slopes, layer + 1) : NULL,
                             .units = tile->net->layers[layer].outputs,
                             .lanes = tile->lanes,
                             .leaky_slope = tile->net->leaky_slope};
}

static const nnbi_activation_kernels *activation_at(const nnbi_tile *tile, size_t layer) {
    return &tile->kernels->activations[tile->net->layers[layer].activation];
}

static nnbi_jet_tile as_jet(const nnbi_tile *tile, size_t layer, nnbi_units_tile units) {
    return (nnbi_jet_tile){
        units.values,     units.slopes, units.units, tile->jet, tile->net->activations[layer],
        units.leaky_slope};
}

void nnbi_activate(const nnbi_tile *tile, size_t layer, bool slopes) {
    nnbi_units_tile units = outputs_of(tile, layer, slopes);
    if (tile->jet.lanes > 0) {
        nnbi_jet_tile jet = as_jet(tile, layer, units);
        tile->kernels->activate_jet(&jet);
    } else if (slopes && tile->keeps_bends) {
        tile->kernels->activate_with_bends(&units, tile->net->activations[layer],
                                           nnbi_sweep_units(tile, NNBI_BENDS, layer + 1));
    } else {
        activation_at(tile, layer)->apply(&units);
    }
}

static void chain(const nnbi_tile *tile, size_t layer, bool backward) {
    NNBI_ASSERT(tile->deltas);
    nnbi_units_tile units = outputs_of(tile, layer, true);
    void *deltas = nnbi_units(tile, tile->deltas, layer + 1);
    if (tile->jet.lanes > 0) {
        nnbi_jet_tile jet = as_jet(tile, layer, units);
        tile->kernels->chain_jet(&jet, deltas);
    } else {
        activation_at(tile, layer)->chain(&units, deltas, backward);
    }
}

void nnbi_chain_back(const nnbi_tile *tile, size_t layer) {
    chain(tile, layer, true);
}

void nnbi_forward(const nnbi_tile *tile, size_t last, bool slopes) {
    for (size_t layer = 0; layer <= last; layer++) {
        nnbi_layer_forward(tile, layer);
        if (layer < last)
            nnbi_activate(tile, layer, slopes);
    }
}

void nnbi_forward_members(const nnbi_tile *tile, bool slopes) {
    const nnb_model *net = tile->net;
    nnbi_forward(tile, net->depth - 1, slopes);
    for (size_t m = 1; m < net->members; m++) {
        nnbi_tile member = nnbi_member_tile(tile, m);
        nnbi_forward(&member, net->depth - 1, slopes);
    }
    nnbi_average_members(tile, nnbi_units(tile, tile->values, net->depth),
                         net->outputs * tile->lanes);
}

/* Δ_prev = (Θᵀ Δ) ∘ g′. Only the `nonzero` output units enter the first product. */
static void backward(const nnbi_tile *tile, nnbi_range nonzero, bool to_inputs) {
    for (size_t layer = tile->net->depth - 1; layer > 0; layer--) {
        nnbi_layer_backward(tile, layer, nonzero);
        nnbi_chain_back(tile, layer - 1);
        nonzero = (nnbi_range){0, tile->net->widths[layer]};
    }
    if (to_inputs)
        nnbi_layer_backward(tile, 0, nonzero);
}

void nnbi_backward(const nnbi_tile *tile, bool to_inputs) {
    backward(tile, (nnbi_range){0, tile->net->outputs}, to_inputs);
}

void nnbi_backward_from(const nnbi_tile *tile, size_t k, const void *factors, bool to_inputs) {
    const nnb_model *net = tile->net;
    tile->kernels->fill(nnbi_units(tile, tile->deltas, net->depth), 0, net->outputs * tile->lanes);
    void *seed = nnbi_unit_at(tile, tile->deltas, net->depth, k);
    if (factors)
        tile->kernels->add(seed, factors, tile->lanes);
    else
        tile->kernels->fill(seed, 1, tile->lanes);
    nnbi_chain_back(tile, net->depth - 1);
    bool coupled = nnbi_output_activation(net)->couples_units;
    backward(tile, coupled ? (nnbi_range){0, net->outputs} : (nnbi_range){k, 1}, to_inputs);
}

void nnbi_tangent_from(const nnbi_tile *tile, size_t i) {
    nnbi_range nonzero = {i, 1};
    tile->kernels->fill(nnbi_unit_at(tile, tile->deltas, 0, i), 1, tile->lanes);
    for (size_t layer = 0; layer < tile->net->depth; layer++) {
        nnbi_layer_tangent(tile, layer, nonzero, nnbi_units(tile, tile->deltas, layer + 1));
        chain(tile, layer, false);
        nonzero = (nnbi_range){0, tile->net->widths[layer + 1]};
    }
}

void *nnbi_sweep_members(const nnbi_tile *tile, nnb_side from, size_t unit) {
    const nnb_model *net = tile->net;
    for (size_t m = 0; m < net->members; m++) {
        nnbi_tile member = nnbi_member_tile(tile, m);
        if (from == NNB_OUTPUTS)
            nnbi_backward_from(&member, unit, NULL, true);
        else
            nnbi_tangent_from(&member, unit);
    }
    void *derivatives = nnbi_units(tile, tile->deltas, from == NNB_OUTPUTS ? 0 : net->depth);
    nnbi_average_members(tile, derivatives,
                         (from == NNB_OUTPUTS ? net->inputs : net->outputs) * tile->lanes);
    return derivatives;
}

void nnbi_parameter_slopes(const nnbi_tile *tile, const double *values, const double *deltas,
                           double *j, size_t stride) {
    const nnbi_kernels *kernels = nnbi_kernels_for(NNB_F64);
    size_t lanes = tile->lanes;
    for (const nnbi_layer *l = tile->net->layers; l < tile->net->layers + tile->net->depth; l++) {
        const double *a = values + l->first_unit * lanes;
        const double *delta = deltas + (l->first_unit + l->inputs + 1) * lanes;
        for (size_t v = 0; v <= l->inputs; v++) { /* the bias unit is last here, and first there */
            double *to = j + (l->first_parameter + v * l->outputs) * stride;
            const double *input = a + (v == 0 ? l->inputs : v - 1) * lanes;
            if (tile->jet.lanes > 0)
                kernels->multiply_channels(to, stride, delta, input, l->outputs, tile->jet);
            else
                kernels->multiply(to, stride, delta, input, l->outputs, lanes);
        }
    }
}
