/* A tile's inputs, from the caller's rows. */
#include "net/tile.h"

#include <limits.h>

static bool usable_in_place(const nnb_model *net, const nnb_matrix *x, const nnbi_rows *rows) {
    return x->type == net->type && !rows->index && !net->scaling[NNB_INPUTS].active &&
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
        tile->input_rows = (nnbi_operand){tile->values, leading.cols, false};
    }
    if (tile->rows < tile->lanes)
        tile->kernels->fill(z, 0, layer->outputs * tile->lanes);
    nnbi_gemm(&(nnbi_product){.type = net->type,
                              .m = layer->outputs,
                              .n = tile->rows,
                              .k = tile->row_inputs,
                              .a = {net->weights, layer->stride, false},
                              .b = {tile->input_rows.data, tile->input_rows.stride, true},
                              .c = z,
                              .c_stride = tile->lanes,
                              .lock_free = tile->lock_free});
}

void nnbi_tile_load(nnbi_tile *tile, const nnb_matrix *x, const nnbi_rows *rows,
                    bool all_as_units) {
    const nnb_model *net = tile->net;
    bool worth_rows = x->col_stride == 1 || rows->count <= NNBI_FEW_ROWS;
    bool by_blas = !tile->invariant && (!tile->lock_free || nnbi_blas()->small_products);
    size_t in_rows = worth_rows && by_blas && !all_as_units ? net->row_inputs : 0;
    tile->rows = rows->count;
    tile->lanes = nnbi_pad(rows->count, net->element_size);
    tile->row_inputs = in_rows;
    if (in_rows > 0)
        multiply_row_inputs(tile, x, rows);
    if (in_rows == x->cols)
        return;
    nnb_matrix rest = nnbi_columns(x, (nnbi_range){in_rows, x->cols - in_rows});
    tile->kernels->load_tile(nnbi_at(tile->values, in_rows * tile->lanes, net->element_size),
                             tile->lanes, &rest, rows,
                             nnbi_from_column(nnbi_into_network(net, NNB_INPUTS), in_rows));
}
