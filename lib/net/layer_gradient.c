#include "net/layer_gradient.h"

#include "base/assert.h"

/* The gradient of a layer's matrix is Σ over samples of lines ⊗ columns: a and Δ, or Δ and a. The
 * first `in_rows` columns are in the tile's `input_rows`, and the rest are units. */
typedef struct {
    const void *lines, *columns;
    size_t in_rows;
} tile_factors;

static tile_factors factors_in(const nnbi_tile *tile, size_t layer) {
    size_t in_rows = layer == 0 ? tile->row_inputs : 0;
    const void *delta = nnbi_units(tile, tile->deltas, layer + 1);
    const void *a = nnbi_unit_at(tile, tile->values, layer, in_rows);
    if (tile->net->layers[layer].layout.by_output)
        return (tile_factors){delta, a, in_rows};
    return (tile_factors){a, delta, 0};
}

/* The columns' factor must have a sample a row. It is transposed for that, unless it is in rows
 * already, or the layer is too narrow to repay it, or the BLAS will turn it while it packs. */
void nnbi_layer_gradient(const nnbi_tile *tile, size_t layer, void *block, bool adding,
                         void *scratch) {
    const nnbi_layer *l = &tile->net->layers[layer];
    tile_factors factors = factors_in(tile, layer);
    nnbi_product p = {.type = tile->net->type,
                      .m = l->lines,
                      .n = factors.in_rows,
                      .k = tile->rows,
                      .a = {factors.lines, tile->lanes, false},
                      .b = tile->input_rows,
                      .c = nnbi_line_of(l, block, 0),
                      .c_stride = l->stride,
                      .accumulate = adding};
    if (p.n > 0)
        nnbi_gemm(&p);
    p.c = nnbi_at(p.c, p.n, l->element_size);
    size_t units = l->columns - p.n;
    /* By the capacity, so that all tiles go one way: the first would not clear a NaN that the
     * second left in the padding. */
    if (!nnbi_blas()->small_products || (l->layout.narrow && tile->capacity >= NNBI_LEAST_DOT)) {
        p.n = units;
        p.k = tile->lanes;
        p.b = (nnbi_operand){factors.columns, tile->lanes, true};
    } else {
        p.n = nnbi_pad(units, l->element_size);
        p.b = (nnbi_operand){scratch, p.n, false};
        tile->kernels->transpose(scratch, p.n, factors.columns, units, tile->lanes);
    }
    nnbi_gemm(&p);
}

void nnbi_layer_gradient_of_rows(const nnbi_tile *tile, size_t layer, nnbi_range lines,
                                 size_t count, void *to) {
    const nnbi_layer *l = &tile->net->layers[layer];
    nnbi_row_factor a = {nnbi_row_group(tile, NNBI_ROW_VALUES, layer), l->inputs, true},
                    delta = {nnbi_row_group(tile, NNBI_ROW_DELTAS, layer + 1), l->outputs, false};
    bool by_output = l->layout.by_output;
    tile->kernels->outer_products(&(nnbi_outer_product){by_output ? delta : a,
                                                        by_output ? a : delta, lines, count,
                                                        nnbi_row_spacing(tile->net), l->stride},
                                  to);
}

void nnbi_factors_init(nnbi_gradient_factors *factors, nnbi_pool *pool, const nnb_model *net,
                       size_t layer, size_t capacity) {
    const nnbi_layer *l = &net->layers[layer];
    size_t size = l->element_size, width = nnbi_pad(l->columns, size);
    if (nnbi_blas()->small_products)
        width = nnbi_min(width, NNBI_PANEL_BYTES / size);
    *factors = (nnbi_gradient_factors){.layer = l,
                                       .type = net->type,
                                       .capacity = capacity,
                                       .line_stride = nnbi_line_stride(capacity, size),
                                       .panel_width = width};
    factors->line_factor = nnbi_allocate_scratch(pool, l->lines * factors->line_stride, size);
    factors->panels = nnbi_allocate_scratch(pool, l->stride * capacity, size);
}

/* The columns of the panel that starts at `first`, padding included. */
static size_t panel_columns(const nnbi_gradient_factors *factors, size_t first) {
    const nnbi_layer *l = factors->layer;
    return nnbi_min(factors->panel_width, nnbi_pad(l->columns, l->element_size) - first);
}

void nnbi_keep_factors(const nnbi_gradient_factors *factors, const nnbi_tile *tile, size_t row,
                       void *scratch) {
    const nnbi_kernels *kernels = tile->kernels;
    const nnbi_layer *l = factors->layer;
    size_t size = l->element_size;
    NNBI_ASSERT(nnbi_is_padded(row, size) && row + tile->lanes <= factors->capacity);
    bool shared = scratch != NULL;
    tile_factors from = factors_in(tile, (size_t)(l - tile->net->layers));
    kernels->copy_lines(nnbi_at(factors->line_factor, row, size), factors->line_stride, from.lines,
                        tile->lanes, l->lines, tile->lanes, shared);
    for (size_t first = 0; first < l->columns; first += factors->panel_width) {
        size_t width = panel_columns(factors, first);
        void *to = nnbi_at(factors->panels, first * factors->capacity + row * width, size);
        size_t copied = nnbi_min(width, from.in_rows - nnbi_min(first, from.in_rows));
        if (copied > 0)
            kernels->copy_lines(to, width, nnbi_at(tile->input_rows.data, first, size),
                                tile->input_rows.stride, tile->rows, copied, shared);
        if (copied == width)
            continue;
        size_t column = first + copied, units = nnbi_min(width - copied, l->columns - column);
        to = nnbi_at(to, copied, size);
        kernels->transpose(shared ? scratch : to, width,
                           nnbi_at(from.columns, (column - from.in_rows) * tile->lanes, size),
                           units, tile->lanes);
        if (shared)
            kernels->copy_lines(to, width, scratch, width, tile->rows, width - copied, true);
    }
}

void nnbi_multiply_factors(const nnbi_gradient_factors *factors, nnbi_range lines, size_t rows,
                           void *to, bool adding) {
    const nnbi_layer *l = factors->layer;
    size_t size = l->element_size;
    for (size_t first = 0; first < l->columns; first += factors->panel_width) {
        size_t width = panel_columns(factors, first);
        nnbi_gemm(&(nnbi_product){
            .type = factors->type,
            .m = lines.count,
            .n = width,
            .k = rows,
            .a = {nnbi_at(factors->line_factor, lines.first * factors->line_stride, size),
                  factors->line_stride, false},
            .b = {nnbi_at(factors->panels, first * factors->capacity, size), width, false},
            .c = nnbi_at(to, first, size),
            .c_stride = l->stride,
            .accumulate = adding});
    }
}
