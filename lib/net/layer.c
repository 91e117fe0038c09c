#include "net/layer.h"

enum {
    /* Turning rows into a tile costs by the input; multiplying them as they lie, by the output. */
    ROW_INPUTS_AN_OUTPUT = 12,
    SHORTEST_STREAMED_LINE = 256,
    DOT_KERNEL_ROWS = 4
};

void nnbi_lay_out(nnbi_layer *layer) {
    size_t inputs = layer->inputs, outputs = layer->outputs;
    size_t per_cache_line = nnbi_per_cache_line(layer->element_size);
    bool takes_rows = layer->offset == 0 && inputs >= NNBI_FEWEST_ROW_INPUTS &&
                      inputs / ROW_INPUTS_AN_OUTPUT >= outputs;
    bool streamed = inputs >= SHORTEST_STREAMED_LINE &&
                    inputs * outputs > NNBI_CACHED_BYTES / layer->element_size;
    layer->layout.narrow = outputs < per_cache_line && outputs < inputs;
    layer->layout.row_inputs = takes_rows ? inputs - inputs % per_cache_line : 0;
    layer->layout.by_output = layer->layout.narrow || takes_rows || streamed;
    layer->lines = layer->layout.by_output ? outputs : inputs + 1;
    layer->columns = layer->layout.by_output ? inputs + 1 : outputs;
    layer->stride = nnbi_line_stride(layer->columns, layer->element_size);
}

nnbi_layer_views nnbi_view_layer(const nnbi_layer *layer, const void *block, nnb_type type) {
    ptrdiff_t stride = (ptrdiff_t)layer->stride;
    bool by_output = layer->layout.by_output;
    nnb_matrix weights = {nnbi_at(block, layer->offset, nnbi_type_size(type)),
                          type,
                          layer->outputs,
                          layer->inputs,
                          by_output ? stride : 1,
                          by_output ? 1 : stride,
                          0};
    return (nnbi_layer_views){weights, nnbi_columns(&weights, (nnbi_range){layer->inputs, 1})};
}

void nnbi_add_squared_weights(const nnbi_layer *layer, const nnbi_kernels *kernels,
                              const void *block, double *sum) {
    if (!layer->layout.by_output) {
        *sum += kernels->sum_squares(nnbi_line_of(layer, block, 0), layer->inputs * layer->stride);
        return;
    }
    for (size_t line = 0; line < layer->lines; line++)
        *sum += kernels->sum_squares(nnbi_line_of(layer, block, line), layer->inputs);
}

nnbi_update_block nnbi_update_shape(const nnbi_layer *layer, nnbi_range lines) {
    nnbi_update_block shape = {.lines = lines.count,
                               .columns = nnbi_pad(layer->columns, layer->element_size),
                               .stride = layer->stride};
    if (layer->layout.by_output) {
        shape.penalised_lines = lines.count;
        shape.penalised_columns = layer->inputs;
    } else {
        shape.penalised_lines =
            nnbi_min(lines.count, layer->inputs - nnbi_min(lines.first, layer->inputs));
        shape.penalised_columns = shape.columns;
    }
    return shape;
}

nnb_side nnbi_side_of_lines(const nnbi_layer *layer) {
    return layer->layout.by_output ? NNB_OUTPUTS : NNB_INPUTS;
}

size_t nnbi_row_granule(const nnbi_layer *layer) {
    return layer->layout.row_inputs > 0 ? DOT_KERNEL_ROWS
                                        : nnbi_per_cache_line(layer->element_size);
}

bool nnbi_padding_is_zero(const nnbi_layer *layer, const void *block, nnb_type type) {
    for (size_t line = 0; line < layer->lines; line++)
        for (size_t i = layer->columns; i < layer->stride; i++)
            if (nnbi_read(nnbi_line_of(layer, block, line), i, type) != 0)
                return false;
    return true;
}
