/* A layer of weights, and its place in a block: the one array that holds all of a model's
 * parameters, or anything with a value for each, such as a gradient.
 *
 * There the layer is a matrix of `lines` × `columns`, its biases included. That is all that other
 * code knows, and enough to share a layer between threads. Only the files named layer* know whether
 * a line belongs to an input or to an output. Padding is zero, and stays so. */
#ifndef NNBI_LAYER_H
#define NNBI_LAYER_H

#include "base/view.h"
#include "simd/kernels.h"

typedef struct {
    size_t inputs, outputs;
    nnb_activation activation;
    size_t first_parameter; /* in unrolled order */
    size_t first_unit;      /* of its inputs in a tile; the bias unit and its outputs follow */
    size_t element_size;
    size_t offset, lines, columns, stride; /* in a block */
    struct {
        /* Normally the matrix is W = Θᵀ: a line for each input, then a line of biases. Three kinds
         * of layer have a line for each output instead, with its bias last: a narrow one, which
         * would be mostly padding; one too large for the cache, which the forward product then
         * reads in the order of memory; and a first layer that takes row inputs. */
        bool by_output, narrow;
        size_t row_inputs; /* leading inputs, in whole cache lines, that may stay in rows */
    } layout;
} nnbi_layer;

/* Fewer inputs than this are always turned into a tile. */
enum { NNBI_FEWEST_ROW_INPUTS = 64 };

/* Chooses the layout of a layer whose sizes, element size and offset are set. */
void nnbi_lay_out(nnbi_layer *layer);

static inline void *nnbi_line_of(const nnbi_layer *layer, const void *block, size_t line) {
    return nnbi_at(block, layer->offset + line * layer->stride, layer->element_size);
}

/* Weights (outputs × inputs) and biases (outputs × 1). */
typedef struct {
    nnb_matrix weights, biases;
} nnbi_layer_views;

/* The block may be of either precision. */
nnbi_layer_views nnbi_view_layer(const nnbi_layer *layer, const void *block, nnb_type type);
/* Adds Σ Θ² without biases. */
void nnbi_add_squared_weights(const nnbi_layer *layer, const nnbi_kernels *kernels,
                              const void *block, double *sum);
/* The shape of some lines for the update kernel, and which of their elements are not biases. */
nnbi_update_block nnbi_update_shape(const nnbi_layer *layer, nnbi_range lines);
/* What its lines stand for, to name them in a file; its columns are the other side. */
nnb_side nnbi_side_of_lines(const nnbi_layer *layer);
/* The multiple of samples at which a first layer's products are best cut. */
size_t nnbi_row_granule(const nnbi_layer *layer);
bool nnbi_padding_is_zero(const nnbi_layer *layer, const void *block, nnb_type type);

#endif
