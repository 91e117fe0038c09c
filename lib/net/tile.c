#include "net/tile.h"

#include "base/team.h"
#include "blas/blas.h"

enum { SMALL_LAYER = 1024 }; /* weights that do not repay taking samples out of a tile */

size_t nnbi_tile_capacity(const nnb_model *net, bool lock_free) {
    size_t kernel_width = NNBI_PANEL_BYTES / net->element_size;
    /* A tile of narrow layers stays in cache even if it is longer, and calls cost less a sample. */
    if (lock_free || nnbi_blas()->small_products)
        return net->units <= 32 ? 2 * kernel_width : kernel_width;
    /* Any other BLAS packs the weights for each product, which takes more samples to repay;
     * but not where a wide layer has few weights, and its units are what must stay in cache. */
    if (net->widest <= 128)
        return 128;
    return net->parameters < 32 * net->units ? kernel_width : 256;
}

size_t nnbi_tile_threads(const nnb_model *net, int most, double passes) {
    const double unit_work = 16; /* an activation and a copy, in multiply-adds */
    size_t threads =
        nnbi_team_size(most, passes * ((double)net->parameters + unit_work * (double)net->units));
    /* More would only queue for BLAS. */
    return nnbi_blas()->small_products ? threads : nnbi_min(threads, nnbi_blas()->most_callers);
}

void nnbi_tile_init(nnbi_tile *tile, nnbi_pool *pool, const nnb_model *net, size_t capacity,
                    bool derivatives) {
    size_t array = nnbi_times(net->units, capacity),
           buffer = NNBI_ROW_GROUP * nnbi_row_spacing(net);
    size_t size = net->element_size;
    char *memory = nnbi_take_scratch(
        pool, nnbi_plus(nnbi_times(array, derivatives ? 3 : 1), 2 * buffer), size);
    *tile = (nnbi_tile){.net = net, .kernels = nnbi_kernels_for(net->type)};
    if (!memory)
        return;
    tile->row_buffers[0] = memory;
    tile->row_buffers[1] = memory + buffer * size;
    tile->values = memory + 2 * buffer * size;
    if (derivatives) {
        tile->slopes = nnbi_at(tile->values, array, size);
        tile->deltas = nnbi_at(tile->slopes, array, size);
    }
}

static void *unit_at(const nnbi_tile *tile, const void *array, size_t layer, size_t unit) {
    return nnbi_at(nnbi_units(tile, array, layer), unit * tile->lanes, tile->net->element_size);
}

/* Θ or Θᵀ, restricted to a range of the units that it is applied to. */
typedef struct {
    const nnbi_layer *layer;
    bool backward;
    nnbi_range from; /* going forward, one past the inputs is the bias unit */
} linear_map;

static const void *first_weight(const nnb_model *net, linear_map map) {
    bool from_lines = map.layer->by_output == map.backward;
    size_t skipped = map.from.first * (from_lines ? map.layer->stride : 1);
    return nnbi_at(net->weights, map.layer->offset + skipped, net->element_size);
}

static size_t map_width(linear_map map) {
    return map.backward ? map.layer->inputs : map.layer->outputs;
}

static inline void map_rows(const nnbi_tile *tile, linear_map map, size_t count, const void *in,
                            void *out) {
    bool biased = !map.backward && map.from.count > map.layer->inputs;
    bool from_lines = map.layer->by_output == map.backward;
    size_t from = map.from.count - biased, to = map_width(map);
    nnbi_row_product product = {.matrix = first_weight(tile->net, map),
                                .lines = from_lines ? from : to,
                                .length = from_lines ? to : from,
                                .stride = map.layer->stride,
                                .biased = biased,
                                .count = count,
                                .spacing = nnbi_row_spacing(tile->net)};
    (from_lines ? tile->kernels->combine_lines : tile->kernels->dot_lines)(&product, in, out);
}

void nnbi_layer_times_rows(const nnbi_tile *tile, size_t layer, size_t count, const void *in,
                           void *out) {
    const nnbi_layer *l = &tile->net->layers[layer];
    map_rows(tile, (linear_map){l, false, {0, l->inputs + 1}}, count, in, out);
}

static void map_few_rows(const nnbi_tile *tile, linear_map map, const void *in, void *out) {
    const nnb_model *net = tile->net;
    size_t spacing = nnbi_row_spacing(net), size = net->element_size;
    nnb_matrix samples = {
        (void *)in, net->type, tile->rows, map.from.count, 1, (ptrdiff_t)tile->lanes, 0};
    tile->kernels->load_rows(tile->row_buffers[0], spacing, &samples,
                             &(nnbi_rows){NULL, 0, tile->rows}, (nnbi_affine){0});
    map_rows(tile, map, tile->rows, tile->row_buffers[0], tile->row_buffers[1]);
    samples.data = out;
    samples.cols = map_width(map);
    tile->kernels->fill(out, 0, samples.cols * tile->lanes);
    for (size_t t = 0; t < tile->rows; t++)
        tile->kernels->store_row(&samples, t, nnbi_at(tile->row_buffers[1], t * spacing, size),
                                 (nnbi_affine){0});
}

/* `in` is the first unit of the map's range. */
static void map_tile(const nnbi_tile *tile, linear_map map, const void *in, void *out,
                     bool adding) {
    if (tile->rows <= NNBI_FEW_ROWS && !adding && nnbi_min(map.from.count, map_width(map)) > 16 &&
        map.from.count * map_width(map) > SMALL_LAYER) {
        map_few_rows(tile, map, in, out);
        return;
    }
    bool dots = map.layer->by_output != map.backward;
    nnbi_gemm(&(nnbi_product){
        .type = tile->net->type,
        .m = map_width(map),
        .n = tile->lanes,
        .k = map.from.count,
        .a = {first_weight(tile->net, map), map.layer->stride, !dots},
        .b = {in, tile->lanes, false},
        .c = out,
        .c_stride = tile->lanes,
        .accumulate = adding,
        .lock_free = tile->lock_free,
        .chains = tile->invariant ? tile->kernels->row_chains(dots, map_width(map)) : 0});
}

void nnbi_activate(const nnbi_tile *tile, size_t layer, bool slopes) {
    const nnbi_layer *l = &tile->net->layers[layer];
    void *z = nnbi_units(tile, tile->values, layer + 1);
    if (l->activation == NNB_SOFTMAX)
        tile->kernels->softmax(z, l->outputs, tile->lanes);
    else
        tile->kernels->activate(l->activation, z,
                                slopes ? nnbi_units(tile, tile->slopes, layer + 1) : NULL,
                                l->outputs * tile->lanes);
}

/* z = Θ a, where a ends in the bias unit: the product adds the biases. */
void nnbi_forward(const nnbi_tile *tile, size_t last, bool slopes) {
    for (size_t layer = 0; layer <= last; layer++) {
        const nnbi_layer *l = &tile->net->layers[layer];
        tile->kernels->fill(unit_at(tile, tile->values, layer, l->inputs), 1, tile->lanes);
        size_t summed = layer == 0 ? tile->row_inputs : 0;
        map_tile(tile, (linear_map){l, false, {summed, l->inputs + 1 - summed}},
                 unit_at(tile, tile->values, layer, summed),
                 nnbi_units(tile, tile->values, layer + 1), summed > 0);
        if (layer < last)
            nnbi_activate(tile, layer, slopes);
    }
}

void nnbi_chain(const nnbi_tile *tile, size_t layer) {
    const nnbi_layer *l = &tile->net->layers[layer];
    void *delta = nnbi_units(tile, tile->deltas, layer + 1);
    const void *a = nnbi_units(tile, tile->values, layer + 1);
    if (l->activation == NNB_SOFTMAX)
        tile->kernels->softmax_chain(delta, a, l->outputs, tile->lanes);
    else
        tile->kernels->chain(l->activation, delta, a, nnbi_units(tile, tile->slopes, layer + 1),
                             l->outputs * tile->lanes);
}

/* Δ_prev = (Θᵀ Δ) ∘ g′. Only the `nonzero` output units enter the first product. */
static void backward(const nnbi_tile *tile, nnbi_range nonzero, bool to_inputs) {
    for (size_t layer = tile->net->depth; layer-- > (to_inputs ? 0 : 1);) {
        const nnbi_layer *l = &tile->net->layers[layer];
        map_tile(tile, (linear_map){l, true, nonzero},
                 unit_at(tile, tile->deltas, layer + 1, nonzero.first),
                 nnbi_units(tile, tile->deltas, layer), false);
        if (layer > 0)
            nnbi_chain(tile, layer - 1);
        nonzero = (nnbi_range){0, l->inputs};
    }
}

void nnbi_backward(const nnbi_tile *tile, bool to_inputs) {
    backward(tile, (nnbi_range){0, tile->net->outputs}, to_inputs);
}

/* The deltas of a layer's inputs become 1 at one unit and 0 elsewhere. */
static void seed(const nnbi_tile *tile, size_t layer, size_t unit) {
    tile->kernels->fill(nnbi_units(tile, tile->deltas, layer), 0,
                        tile->net->widths[layer] * tile->lanes);
    tile->kernels->fill(unit_at(tile, tile->deltas, layer, unit), 1, tile->lanes);
}

void nnbi_backward_from(const nnbi_tile *tile, size_t k, bool to_inputs) {
    const nnb_model *net = tile->net;
    seed(tile, net->depth, k);
    nnbi_chain(tile, net->depth - 1);
    bool coupled = nnbi_output_activation(net) == NNB_SOFTMAX;
    backward(tile, coupled ? (nnbi_range){0, net->outputs} : (nnbi_range){k, 1}, to_inputs);
}

void nnbi_forward_from(const nnbi_tile *tile, size_t i) {
    nnbi_range nonzero = {i, 1};
    tile->kernels->fill(unit_at(tile, tile->deltas, 0, i), 1, tile->lanes);
    for (size_t layer = 0; layer < tile->net->depth; layer++) {
        const nnbi_layer *l = &tile->net->layers[layer];
        map_tile(tile, (linear_map){l, false, nonzero},
                 unit_at(tile, tile->deltas, layer, nonzero.first),
                 nnbi_units(tile, tile->deltas, layer + 1), false);
        nnbi_chain(tile, layer);
        nonzero = (nnbi_range){0, l->outputs};
    }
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
