#include "net/tile.h"

#include "base/assert.h"
#include "base/team.h"
#include "net/layer_products.h"

size_t nnbi_tile_capacity(const nnb_model *net, bool lock_free) {
    enum { FEW_UNITS = 32, NARROW_LAYER = 128, FEW_WEIGHTS_A_UNIT = 32 };
    size_t panel = NNBI_PANEL_BYTES / net->element_size;
    /* A tile of few units stays in cache even if it is longer, and calls cost less a sample. */
    if (lock_free || nnbi_blas()->small_products)
        return net->units <= FEW_UNITS ? 2 * panel : panel;
    /* Any other BLAS packs the weights for each product, which takes more samples to repay;
     * but not where a wide layer has few weights, and its units are what must stay in cache. */
    if (net->widest <= NARROW_LAYER)
        return NNBI_LONGEST_TILE / 2;
    return net->parameters < FEW_WEIGHTS_A_UNIT * net->units ? panel : NNBI_LONGEST_TILE;
}

size_t nnbi_tile_threads(const nnb_model *net, int most, double passes) {
    const double unit_work = 16; /* an activation and a copy, in multiply-adds */
    size_t threads =
        nnbi_team_size(most, passes * (double)net->members *
                                 ((double)net->parameters + unit_work * (double)net->units));
    /* More would only queue for BLAS. */
    return nnbi_blas()->small_products ? threads : nnbi_min(threads, nnbi_blas()->most_callers);
}

void nnbi_tile_init(nnbi_tile *tile, nnbi_pool *pool, const nnb_model *net, size_t capacity,
                    int order) {
    size_t array = nnbi_times(net->units, capacity),
           buffer = NNBI_ROW_GROUP * nnbi_row_spacing(net);
    size_t size = net->element_size, groups = order > 0 ? NNBI_ROW_ARRAYS * (net->depth + 1) : 0;
    static const size_t arrays[] = {1, 3, 3 + NNBI_SWEEP_ARRAYS};
    size_t each = nnbi_plus(nnbi_times(array, arrays[order]), nnbi_times(2 + groups, buffer));
    char *memory = nnbi_allocate_scratch(pool, nnbi_times(each, net->members), size);
    *tile = (nnbi_tile){.net = net,
                        .weights = net->state.weights,
                        .kernels = nnbi_kernels_for(net->type),
                        .capacity = capacity,
                        .member_spacing = each};
    NNBI_ASSERT(nnbi_is_padded(capacity, size));
    if (!memory)
        return;
    tile->row_buffers[0] = memory;
    tile->row_buffers[1] = memory + buffer * size;
    tile->values = memory + 2 * buffer * size;
    if (order > 0) {
        tile->slopes = nnbi_at(tile->values, array, size);
        tile->deltas = nnbi_at(tile->slopes, array, size);
        tile->row_groups = nnbi_at(tile->deltas, array, size);
    }
    if (order > 1)
        tile->sweeps = nnbi_at(tile->row_groups, groups * buffer, size);
}

nnbi_tile nnbi_member_tile(const nnbi_tile *tile, size_t member) {
    if (member == 0)
        return *tile;
    nnbi_tile own = *tile;
    size_t size = tile->net->element_size;
    void **arrays[] = {&own.values,         &own.slopes,         &own.deltas,    &own.sweeps,
                       &own.row_buffers[0], &own.row_buffers[1], &own.row_groups};
    for (size_t i = 0; i < sizeof arrays / sizeof *arrays; i++)
        if (*arrays[i])
            *arrays[i] = nnbi_at(*arrays[i], member * tile->member_spacing, size);
    own.weights = nnbi_at(tile->weights, member * tile->net->storage, size);
    return own;
}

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

void nnbi_activate(const nnbi_tile *tile, size_t layer, bool slopes) {
    nnbi_units_tile units = outputs_of(tile, layer, slopes);
    if (slopes && tile->keeps_bends)
        tile->kernels->activate_with_bends(&units, tile->net->activations[layer],
                                           nnbi_sweep_units(tile, NNBI_BENDS, layer + 1));
    else
        activation_at(tile, layer)->apply(&units);
}

static void chain(const nnbi_tile *tile, size_t layer, bool backward) {
    NNBI_ASSERT(tile->deltas);
    nnbi_units_tile units = outputs_of(tile, layer, true);
    activation_at(tile, layer)->chain(&units, nnbi_units(tile, tile->deltas, layer + 1), backward);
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
        for (size_t v = 0; v <= l->inputs; v++) /* the bias unit is last here, and first there */
            kernels->multiply(j + (l->first_parameter + v * l->outputs) * stride, stride, delta,
                              a + (v == 0 ? l->inputs : v - 1) * lanes, l->outputs, lanes);
    }
}
