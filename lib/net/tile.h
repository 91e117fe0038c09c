/* Forward and backward propagation of one tile of samples. simd/kernels.h gives its layout. */
#ifndef NNBI_TILE_H
#define NNBI_TILE_H

#include "blas/blas.h"
#include "net/model.h"

/* A few samples, one after the other, for the row kernel. */
enum { NNBI_ROW_GROUP = 8 };
/* Up to this many samples, going row by row beats a tile that is mostly padding. */
enum { NNBI_FEW_ROWS = 2 };

/* `values`, `slopes` and `deltas` each hold all the layers' units: a, any stored g′(z), ∂/∂z. */
typedef struct {
    const nnb_model *net;
    const nnbi_kernels *kernels;
    size_t rows, lanes;
    size_t row_inputs; /* leading inputs that are not units; z starts with their part of Θ a */
    nnbi_operand input_rows; /* those inputs, a sample a row, scaled and in the model's precision */
    void *values, *slopes, *deltas;
    void *row_buffers[2]; /* NNBI_ROW_GROUP vectors each, nnbi_row_spacing apart */
    bool lock_free;       /* see nnbi_product */
    bool invariant;       /* each sample gets the row kernel's bits */
} nnbi_tile;

/* The samples in a tile that suit this model and BLAS: whole lines. */
size_t nnbi_tile_capacity(const nnb_model *net, bool lock_free);
/* The threads that so many forward passes of one sample repay; `most` as for nnbi_team_size. */
size_t nnbi_tile_threads(const nnb_model *net, int most, double passes);
/* Takes memory for `capacity` samples, with slopes and deltas if `derivatives`. */
void nnbi_tile_init(nnbi_tile *tile, nnbi_pool *pool, const nnb_model *net, size_t capacity,
                    bool derivatives);

static inline size_t nnbi_row_spacing(const nnb_model *net) {
    return nnbi_pad(net->widest + 1, net->element_size);
}

/* In one of a tile's three arrays: the inputs of a layer, or with `depth` the network's outputs. */
static inline void *nnbi_units(const nnbi_tile *tile, const void *array, size_t layer) {
    const nnb_model *net = tile->net;
    size_t first =
        layer < net->depth ? net->layers[layer].first_unit : net->units - net->outputs - 1;
    return nnbi_at(array, first * tile->lanes, net->element_size);
}

/* The gradient of a layer's matrix is Σ over samples of lines ⊗ columns: a and Δ, or Δ and a. The
 * first `in_rows` columns are in `input_rows`, and the rest are units. */
typedef struct {
    const void *lines, *columns;
    size_t in_rows;
} nnbi_gradient_sides;

static inline nnbi_gradient_sides nnbi_sides_of(const nnbi_tile *tile, size_t layer) {
    size_t in_rows = layer == 0 ? tile->row_inputs : 0;
    const void *delta = nnbi_units(tile, tile->deltas, layer + 1);
    const void *a = nnbi_at(nnbi_units(tile, tile->values, layer), in_rows * tile->lanes,
                            tile->net->element_size);
    return tile->net->layers[layer].by_output ? (nnbi_gradient_sides){delta, a, in_rows}
                                              : (nnbi_gradient_sides){a, delta, 0};
}

/* Starts a tile on the given rows of x. Unless `all_as_units`, it serves one nnbi_forward only. */
void nnbi_tile_load(nnbi_tile *tile, const nnb_matrix *x, const nnbi_rows *rows, bool all_as_units);
/* z of layer `last`, from a of all layers before it, with their slopes if asked. */
void nnbi_forward(const nnbi_tile *tile, size_t last, bool slopes);
/* Turns a layer's z into a. */
void nnbi_activate(const nnbi_tile *tile, size_t layer, bool slopes);
/* Turns ∂/∂a in a layer's deltas into ∂/∂z, or a change of z into a change of a. */
void nnbi_chain(const nnbi_tile *tile, size_t layer);
/* From ∂/∂z of the output layer to ∂/∂z of each hidden one, and if asked to ∂/∂x. */
void nnbi_backward(const nnbi_tile *tile, bool to_inputs);
/* The same from output k alone: the deltas become its derivatives. */
void nnbi_backward_from(const nnbi_tile *tile, size_t k, bool to_inputs);
/* The deltas become the derivatives of each layer's a by input i. */
void nnbi_forward_from(const nnbi_tile *tile, size_t i);

/* out = Θ in for `count` vectors of the row buffers, with the biases. */
void nnbi_layer_times_rows(const nnbi_tile *tile, size_t layer, size_t count, const void *in,
                           void *out);

/* j(p, t) = a · δ: the derivative, by each unrolled parameter, of whatever the deltas are the
 * derivatives of. `values` and `deltas` are the tile's, in double. */
void nnbi_parameter_slopes(const nnbi_tile *tile, const double *values, const double *deltas,
                           double *j, size_t stride);

#endif
