#include "net/rows.h"

#include "net/layer_products.h"
#include "net/transform.h"

static void *vector_at(const nnbi_tile *tile, const void *group, size_t index) {
    return nnbi_at(group, index * nnbi_row_spacing(tile->net), tile->net->element_size);
}

static void activate(const nnbi_tile *tile, size_t layer, void *z, size_t count, bool kept) {
    const nnbi_layer *l = &tile->net->layers[layer];
    for (size_t r = 0; l->activation != NNB_LINEAR && r < count; r++) {
        void *slopes =
            kept ? vector_at(tile, nnbi_row_group(tile, NNBI_ROW_SLOPES, layer + 1), r) : NULL;
        tile->kernels->activations[l->activation].apply(&(nnbi_units_tile){
            vector_at(tile, z, r), slopes, l->outputs, 1, tile->net->leaky_slope});
    }
}

static void *forward(const nnbi_tile *tile, const nnb_matrix *x, const nnbi_rows *rows, bool kept) {
    const nnb_model *net = tile->net;
    void *a = kept ? nnbi_row_group(tile, NNBI_ROW_VALUES, 0) : tile->row_buffers[0];
    tile->kernels->load_rows(a, nnbi_row_spacing(net), x, rows, nnbi_into_network(net, NNB_INPUTS));
    if (net->state.scaling[NNB_INPUTS].compressed_count > 0)
        nnbi_compress_columns(net->state.scaling, x, rows, (nnbi_range){0, net->inputs},
                              nnbi_view_rows(tile, a, rows->count, net->inputs));
    for (size_t layer = 0; layer < net->depth; layer++) {
        void *z = kept ? nnbi_row_group(tile, NNBI_ROW_VALUES, layer + 1)
                       : tile->row_buffers[(layer + 1) % 2];
        nnbi_layer_forward_rows(tile, layer, rows->count, a, z);
        if (layer + 1 < net->depth)
            activate(tile, layer, z, rows->count, kept);
        a = z;
    }
    return a;
}

void *nnbi_rows_forward(const nnbi_tile *tile, const nnb_matrix *x, const nnbi_rows *rows,
                        bool kept) {
    const nnb_model *net = tile->net;
    void *z = forward(tile, x, rows, kept);
    for (size_t m = 1; m < net->members; m++) {
        nnbi_tile member = nnbi_member_tile(tile, m);
        forward(&member, x, rows, kept);
    }
    for (size_t r = 0; net->members > 1 && r < rows->count; r++)
        nnbi_average_members(tile, vector_at(tile, z, r),
                             nnbi_pad(net->outputs, net->element_size));
    return z;
}

void nnbi_rows_finish(const nnbi_tile *tile, void *z, size_t count, bool kept) {
    activate(tile, tile->net->depth - 1, z, count, kept);
}

[[gnu::flatten]] void nnbi_predict_rows(const nnbi_tile *tile, const nnb_matrix *x, bool kept,
                                        const nnb_matrix *y, nnbi_range rows) {
    const nnb_model *net = tile->net;
    void *h = nnbi_rows_forward(tile, x, &(nnbi_rows){NULL, rows.first, rows.count}, kept);
    nnbi_rows_finish(tile, h, rows.count, kept);
    for (size_t r = 0; y && r < rows.count; r++)
        tile->kernels->store_row(y, rows.first + r,
                                 nnbi_at(h, r * nnbi_row_spacing(net), net->element_size),
                                 nnbi_out_of_network(net));
    if (y && net->state.scaling[NNB_OUTPUTS].compressed_count > 0)
        nnbi_expand_columns(&net->state.scaling[NNB_OUTPUTS],
                            nnbi_view_rows(tile, h, rows.count, net->outputs), y, rows.first);
}

static void *deltas_of(const nnbi_tile *tile, size_t layer) {
    return nnbi_row_group(tile, NNBI_ROW_DELTAS, layer);
}

static void chain(const nnbi_tile *tile, size_t layer, nnbi_sweeps sweeps, bool backward) {
    const nnbi_layer *l = &tile->net->layers[layer];
    for (size_t i = 0; l->activation != NNB_LINEAR && i < sweeps.count; i++) {
        size_t sample = sweeps.first_sample + i * sweeps.sample_step;
        nnbi_units_tile units = {
            vector_at(tile, nnbi_row_group(tile, NNBI_ROW_VALUES, layer + 1), sample),
            vector_at(tile, nnbi_row_group(tile, NNBI_ROW_SLOPES, layer + 1), sample), l->outputs,
            1, tile->net->leaky_slope};
        tile->kernels->activations[l->activation].chain(
            &units, vector_at(tile, deltas_of(tile, layer + 1), i), backward);
    }
}

void nnbi_rows_chain_back(const nnbi_tile *tile, size_t layer, nnbi_sweeps sweeps) {
    chain(tile, layer, sweeps, true);
}

/* From the deltas of the outputs of the layer below `top`, to those of layer `bottom`'s inputs. */
static void backward(const nnbi_tile *tile, size_t top, size_t bottom, nnbi_sweeps sweeps) {
    for (size_t layer = top; layer-- > bottom;) {
        nnbi_layer_map_rows(tile, layer, true, (nnbi_range){0, tile->net->widths[layer + 1]},
                            sweeps.count, deltas_of(tile, layer + 1), deltas_of(tile, layer));
        if (layer > 0)
            chain(tile, layer - 1, sweeps, true);
    }
}

void nnbi_rows_backward(const nnbi_tile *tile, nnbi_sweeps sweeps, bool to_inputs) {
    backward(tile, tile->net->depth, to_inputs ? 0 : 1, sweeps);
}

static const void *derivatives_of_outputs(const nnbi_tile *tile, size_t first, nnbi_sweeps sweeps) {
    const nnb_model *net = tile->net;
    size_t last = net->depth - 1;
    for (size_t i = 0; i < sweeps.count; i++)
        tile->kernels->unit_vector(vector_at(tile, deltas_of(tile, net->depth), i), first + i,
                                   net->outputs);
    chain(tile, last, sweeps, true);
    bool coupled = nnbi_output_activation(net)->couples_units;
    nnbi_range nonzero =
        coupled ? (nnbi_range){0, net->outputs} : (nnbi_range){first, sweeps.count};
    nnbi_layer_map_rows(tile, last, true, nonzero, sweeps.count,
                        nnbi_at(deltas_of(tile, net->depth), nonzero.first, net->element_size),
                        deltas_of(tile, last));
    if (last > 0)
        chain(tile, last - 1, sweeps, true);
    backward(tile, last, 0, sweeps);
    return deltas_of(tile, 0);
}

static const void *derivatives_by_inputs(const nnbi_tile *tile, size_t first, nnbi_sweeps sweeps) {
    nnbi_range nonzero = {first, sweeps.count};
    for (size_t i = 0; i < sweeps.count; i++) /* of the nonzero inputs only */
        tile->kernels->unit_vector(vector_at(tile, deltas_of(tile, 0), i), i, sweeps.count);
    for (size_t layer = 0; layer < tile->net->depth; layer++) {
        nnbi_layer_map_rows(tile, layer, false, nonzero, sweeps.count, deltas_of(tile, layer),
                            deltas_of(tile, layer + 1));
        chain(tile, layer, sweeps, false);
        nonzero = (nnbi_range){0, tile->net->widths[layer + 1]};
    }
    return deltas_of(tile, tile->net->depth);
}

const void *nnbi_rows_derivatives(const nnbi_tile *tile, nnb_side from, size_t first,
                                  nnbi_sweeps sweeps) {
    return from == NNB_OUTPUTS ? derivatives_of_outputs(tile, first, sweeps)
                               : derivatives_by_inputs(tile, first, sweeps);
}
