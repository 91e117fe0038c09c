#include "net/layer_products.h"

#include "base/assert.h"
#include "net/transform.h"

#include <limits.h>

enum {
    /* Up to this many samples, going row by row beats a tile that is mostly padding, */
    FEW_ROWS = 2,
    /* in a layer large enough to repay taking them out of the tile. */
    SMALL_LAYER_WIDTH = 16,
    SMALL_LAYER_WEIGHTS = 1024
};

/* Θ or Θᵀ, restricted to a range of the units that it is applied to. */
typedef struct {
    const void *matrix; /* its first weight */
    size_t stride;
    size_t from, to;   /* units; `from` counts the bias unit if `biased` */
    bool biased, ones; /* `ones`: that unit is 1 in every lane */
    bool dots;         /* each line gives one result; otherwise each is multiplied by one unit */
} linear_map;

static linear_map map_of(const nnbi_tile *tile, size_t layer, bool backward, nnbi_range from) {
    const nnbi_layer *l = &tile->net->layers[layer];
    bool dots = l->layout.by_output != backward;
    size_t skipped = dots ? from.first : from.first * l->stride;
    return (linear_map){.matrix = nnbi_at(tile->weights, l->offset + skipped, l->element_size),
                        .stride = l->stride,
                        .from = from.count,
                        .to = backward ? l->inputs : l->outputs,
                        .biased = !backward && from.first + from.count > l->inputs,
                        .dots = dots};
}

static inline void map_rows(const nnbi_tile *tile, linear_map map, size_t count, const void *in,
                            void *out) {
    NNBI_ASSERT(count <= NNBI_ROW_GROUP && in != out);
    nnbi_row_product product = {.matrix = map.matrix,
                                .lines = map.from - map.biased,
                                .length = map.to,
                                .stride = map.stride,
                                .biased = map.biased,
                                .count = count,
                                .spacing = nnbi_row_spacing(tile->net)};
    if (map.dots) {
        product.length = product.lines;
        product.lines = map.to;
        tile->kernels->dot_lines(&product, in, out);
    } else {
        tile->kernels->combine_lines(&product, in, out);
    }
}

static void map_few_rows(const nnbi_tile *tile, linear_map map, const void *in, void *out) {
    const nnb_model *net = tile->net;
    size_t spacing = nnbi_row_spacing(net), size = net->element_size;
    nnb_matrix samples = {(void *)in, net->type, tile->rows, map.from, 1, (ptrdiff_t)tile->lanes,
                          0};
    tile->kernels->load_rows(tile->row_buffers[0], spacing, &samples,
                             &(nnbi_rows){NULL, 0, tile->rows}, (nnbi_affine){0});
    map_rows(tile, map, tile->rows, tile->row_buffers[0], tile->row_buffers[1]);
    samples.data = out;
    samples.cols = map.to;
    tile->kernels->fill(out, 0, samples.cols * tile->lanes);
    for (size_t t = 0; t < tile->rows; t++)
        tile->kernels->store_row(&samples, t, nnbi_at(tile->row_buffers[1], t * spacing, size),
                                 (nnbi_affine){0});
}

/* `in` is the first unit of the map's range. */
static void map_tile(const nnbi_tile *tile, linear_map map, const void *in, void *out,
                     bool adding) {
    NNBI_ASSERT(nnbi_is_aligned(in) && nnbi_is_aligned(out) && in != out);
    bool small =
        nnbi_min(map.from, map.to) <= SMALL_LAYER_WIDTH || map.from * map.to <= SMALL_LAYER_WEIGHTS;
    if (tile->rows <= FEW_ROWS && !adding && !small) {
        map_few_rows(tile, map, in, out);
        return;
    }
    nnbi_gemm(&(nnbi_product){
        .type = tile->net->type,
        .m = map.to,
        .n = tile->lanes,
        .k = map.from,
        .a = {map.matrix, map.stride, !map.dots},
        .b = {in, tile->lanes, false},
        .c = out,
        .c_stride = tile->lanes,
        .accumulate = adding,
        .biased = map.ones,
        .lock_free = tile->lock_free,
        .chains = tile->invariant ? tile->kernels->row_chains(map.dots, map.to) : 0});
}

/* a ends in the bias unit, so the product adds the biases. That unit is a constant, so in a jet
 * only its value is 1. */
void nnbi_layer_forward(const nnbi_tile *tile, size_t layer) {
    size_t inputs = tile->net->layers[layer].inputs, done = layer == 0 ? tile->row_inputs : 0;
    void *bias_unit = nnbi_unit_at(tile, tile->values, layer, inputs);
    linear_map map = map_of(tile, layer, false, (nnbi_range){done, inputs + 1 - done});
    map.ones = tile->jet.lanes == 0;
    if (map.ones)
        tile->kernels->fill(bias_unit, 1, tile->lanes);
    else
        tile->kernels->leading_ones(bias_unit, tile->jet.lanes, tile->lanes);
    map_tile(tile, map, nnbi_unit_at(tile, tile->values, layer, done),
             nnbi_units(tile, tile->values, layer + 1), done > 0);
}

void nnbi_layer_tangent(const nnbi_tile *tile, size_t layer, nnbi_range nonzero, void *z) {
    map_tile(tile, map_of(tile, layer, false, nonzero),
             nnbi_unit_at(tile, tile->deltas, layer, nonzero.first), z, false);
}

void nnbi_first_tangents(const nnbi_tile *tile, nnbi_range inputs, void *z) {
    nnb_matrix weights =
        nnb_transposed(nnbi_view_layer(tile->net->layers, tile->weights, tile->net->type).weights);
    tile->kernels->load_tile(z, tile->lanes, &weights,
                             &(nnbi_rows){NULL, inputs.first, inputs.count}, (nnbi_affine){0});
}

void nnbi_layer_backward(const nnbi_tile *tile, size_t layer, nnbi_range nonzero) {
    map_tile(tile, map_of(tile, layer, true, nonzero),
             nnbi_unit_at(tile, tile->deltas, layer + 1, nonzero.first),
             nnbi_units(tile, tile->deltas, layer), false);
}

void nnbi_layer_forward_rows(const nnbi_tile *tile, size_t layer, size_t count, const void *in,
                             void *out) {
    nnbi_range all = {0, tile->net->layers[layer].inputs + 1};
    map_rows(tile, map_of(tile, layer, false, all), count, in, out);
}

void nnbi_layer_map_rows(const nnbi_tile *tile, size_t layer, bool backward, nnbi_range nonzero,
                         size_t count, const void *in, void *out) {
    map_rows(tile, map_of(tile, layer, backward, nonzero), count, in, out);
}

static bool usable_in_place(const nnb_model *net, const nnb_matrix *x, const nnbi_rows *rows) {
    return x->type == net->type && !rows->index && !net->state.scaling[NNB_INPUTS].active &&
           x->col_stride == 1 && x->row_stride >= (ptrdiff_t)x->cols &&
           (size_t)x->row_stride <= INT_MAX / rows->count; /* BLAS may index by int */
}

/* Starts z of the first layer. Rows that must be copied go where their units would. */
static void multiply_row_inputs(nnbi_tile *tile, const nnb_matrix *x, const nnbi_rows *rows) {
    const nnb_model *net = tile->net;
    const nnbi_layer *layer = net->layers;
    void *z = nnbi_units(tile, tile->values, 1);
    if (usable_in_place(net, x, rows)) {
        tile->input_rows =
            (nnbi_operand){nnbi_element(x, rows->first, 0), (size_t)x->row_stride, false};
    } else {
        nnb_matrix leading = nnbi_columns(x, (nnbi_range){0, tile->row_inputs});
        tile->kernels->load_rows(tile->values, leading.cols, &leading, rows,
                                 nnbi_into_network(net, NNB_INPUTS));
        if (net->state.scaling[NNB_INPUTS].compressed_count > 0)
            nnbi_compress_columns(net->state.scaling, x, rows, (nnbi_range){0, leading.cols},
                                  nnb_view(tile->values, net->type, rows->count, leading.cols,
                                           (ptrdiff_t)leading.cols, 1, 0));
        tile->input_rows = (nnbi_operand){tile->values, leading.cols, false};
    }
    if (tile->rows < tile->lanes)
        tile->kernels->fill(z, 0, layer->outputs * tile->lanes);
    nnbi_gemm(&(nnbi_product){.type = net->type,
                              .m = layer->outputs,
                              .n = tile->rows,
                              .k = tile->row_inputs,
                              .a = {tile->weights, layer->stride, !layer->layout.by_output},
                              .b = {tile->input_rows.data, tile->input_rows.stride, true},
                              .c = z,
                              .c_stride = tile->lanes,
                              .accumulate = tile->rows < tile->lanes,
                              .lock_free = tile->lock_free});
}

/* A BLAS that packs turns the rows itself, so they need not be turned first. But a gradient can
 * take them only in a layer that is laid out for it. */
static size_t inputs_in_rows(const nnbi_tile *tile) {
    const nnbi_layer *layer = tile->net->layers;
    if (tile->deltas || nnbi_blas()->small_products || layer->inputs < NNBI_FEWEST_ROW_INPUTS)
        return layer->layout.row_inputs;
    return layer->inputs - layer->inputs % nnbi_per_cache_line(layer->element_size);
}

void nnbi_load_inputs(nnbi_tile *tile, const nnb_matrix *x, const nnbi_rows *rows,
                      bool all_as_units) {
    NNBI_ASSERT(rows->count > 0 && rows->count <= tile->capacity);
    const nnb_model *net = tile->net;
    bool worth_rows = x->col_stride == 1 || rows->count <= FEW_ROWS;
    bool by_blas = !tile->invariant && (!tile->lock_free || nnbi_blas()->small_products);
    size_t in_rows = worth_rows && by_blas && !all_as_units ? inputs_in_rows(tile) : 0;
    tile->rows = rows->count;
    tile->lanes = nnbi_pad(rows->count, net->element_size);
    tile->row_inputs = in_rows;
    if (in_rows > 0)
        multiply_row_inputs(tile, x, rows);
    if (in_rows == x->cols)
        return;
    nnb_matrix rest = nnbi_columns(x, (nnbi_range){in_rows, x->cols - in_rows});
    tile->kernels->load_tile(nnbi_unit_at(tile, tile->values, 0, in_rows), tile->lanes, &rest, rows,
                             nnbi_from_column(nnbi_into_network(net, NNB_INPUTS), in_rows));
    if (net->state.scaling[NNB_INPUTS].compressed_count > 0)
        nnbi_compress_columns(net->state.scaling, x, rows, (nnbi_range){in_rows, rest.cols},
                              nnbi_view_units(tile, tile->values, x->cols));
}
