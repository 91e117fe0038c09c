/* A tile: a few dozen samples on their way through a network. simd/kernels.h gives its layout. */
#ifndef NNBI_TILE_H
#define NNBI_TILE_H

#include "blas/blas.h"
#include "net/model.h"

/* A few samples, one after the other, for the row kernel. */
enum { NNBI_ROW_GROUP = 8 };
enum { NNBI_LONGEST_TILE = 256 }; /* in samples, from nnbi_tile_capacity */

/* `values`, `slopes` and `deltas` each hold all the layers' units: a, any stored g′(z), ∂/∂z. */
typedef struct {
    const nnb_model *net; /* gives the architecture and the scaling */
    const void *weights;  /* a block */
    const nnbi_kernels *kernels;
    size_t capacity, rows, lanes;
    size_t member_spacing; /* elements from each array to the next member's */
    size_t row_inputs;     /* leading inputs that are not units; z starts with their part of Θ a */
    nnbi_operand input_rows; /* those inputs, a sample a row, scaled and in the model's precision */
    void *values, *slopes, *deltas;
    void *sweeps;         /* with second derivatives: NNBI_SWEEP_ARRAYS more like those */
    void *row_buffers[2]; /* NNBI_ROW_GROUP vectors each, nnbi_row_spacing apart */
    void *
        row_groups; /* with derivatives: as many again for each layer's values, slopes and deltas */
    nnbi_jet_shape jet; /* see jet.h; it has no lanes in a plain tile */
    bool keeps_bends;   /* wherever it keeps slopes */
    bool lock_free;     /* see nnbi_product */
    bool invariant;     /* each sample gets the row kernel's bits */
} nnbi_tile;

/* The samples in a tile that suit this model and BLAS: whole cache lines. */
size_t nnbi_tile_capacity(const nnb_model *net, bool lock_free);
/* The threads that so many forward passes of one sample repay; `most` as for nnbi_team_size. */
size_t nnbi_tile_threads(const nnb_model *net, int most, double passes);
/* Allocates for `capacity` samples, and for derivatives up to that order: 0, 1 or 2. */
void nnbi_tile_init(nnbi_tile *tile, nnbi_pool *pool, const nnb_model *net, size_t capacity,
                    int order);

/* The tile of one member of an ensemble. The first's is the tile itself. */
nnbi_tile nnbi_member_tile(const nnbi_tile *tile, size_t member);

/* Part of the first member's arrays, and the same part of the others', become their mean. */
static inline void nnbi_average_members(const nnbi_tile *tile, void *part, size_t count) {
    if (tile->net->members > 1)
        tile->kernels->average(part, count, tile->net->members, tile->member_spacing);
}

static inline size_t nnbi_row_spacing(const nnb_model *net) {
    return nnbi_pad(net->widest + 1, net->element_size);
}

typedef enum { NNBI_ROW_VALUES, NNBI_ROW_SLOPES, NNBI_ROW_DELTAS, NNBI_ROW_ARRAYS } nnbi_row_array;

/* For the inputs of a layer or, with `depth`, the outputs of the network. */
static inline void *nnbi_row_group(const nnbi_tile *tile, nnbi_row_array array, size_t layer) {
    size_t group = NNBI_ROW_GROUP * nnbi_row_spacing(tile->net);
    return nnbi_at(tile->row_groups, (layer * NNBI_ROW_ARRAYS + array) * group,
                   tile->net->element_size);
}

/* In one of a tile's three arrays: an input of a layer or, with `depth`, an output of the network.
 */
static inline void *nnbi_unit_at(const nnbi_tile *tile, const void *array, size_t layer,
                                 size_t unit) {
    const nnb_model *net = tile->net;
    size_t first =
        layer < net->depth ? net->layers[layer].first_unit : net->units - net->outputs - 1;
    return nnbi_at(array, (first + unit) * tile->lanes, net->element_size);
}

static inline void *nnbi_units(const nnbi_tile *tile, const void *array, size_t layer) {
    return nnbi_unit_at(tile, array, layer, 0);
}

/* In the terms of net/slope_sweeps.h: g″, δ, g″ e, ȧ and g″ e ż. */
typedef enum {
    NNBI_BENDS,
    NNBI_SWEPT,
    NNBI_BENT,
    NNBI_TANGENTS,
    NNBI_SOURCES,
    NNBI_SWEEP_ARRAYS
} nnbi_sweep_array;

static inline void *nnbi_sweep_units(const nnbi_tile *tile, nnbi_sweep_array array, size_t layer) {
    const nnb_model *net = tile->net;
    return nnbi_units(
        tile, nnbi_at(tile->sweeps, array * net->units * tile->capacity, net->element_size), layer);
}

/* Units of a tile, as a view with a sample a row. */
static inline nnb_matrix nnbi_view_units(const nnbi_tile *tile, void *units, size_t count) {
    return (nnb_matrix){units, tile->net->type, tile->rows, count, 1, (ptrdiff_t)tile->lanes, 0};
}

/* Turns a layer's z into a. */
void nnbi_activate(const nnbi_tile *tile, size_t layer, bool slopes);
/* z of layer `last`, from a of all layers before it, with their slopes if asked. */
void nnbi_forward(const nnbi_tile *tile, size_t last, bool slopes);
/* z of the output layer, for all members: each gets their mean. */
void nnbi_forward_members(const nnbi_tile *tile, bool slopes);
/* Turns ∂/∂a in a layer's deltas into ∂/∂z. */
void nnbi_chain_back(const nnbi_tile *tile, size_t layer);
/* From ∂/∂z of the output layer to ∂/∂z of each hidden one, and if asked to ∂/∂x. */
void nnbi_backward(const nnbi_tile *tile, bool to_inputs);
/* The same from output k alone: the deltas become its derivatives, times a factor for each lane
 * unless those are NULL. */
void nnbi_backward_from(const nnbi_tile *tile, size_t k, const void *factors, bool to_inputs);
/* The deltas become the derivatives of each layer's a by input i. */
void nnbi_tangent_from(const nnbi_tile *tile, size_t i);
/* Either of those two, from a unit of that side, for all members. Returns the mean derivatives of
 * the other side's units. */
void *nnbi_sweep_members(const nnbi_tile *tile, nnb_side from, size_t unit);

/* j(p, t) = a · δ: the derivative, by each unrolled parameter, of whatever the deltas are the
 * derivatives of. `values` and `deltas` are the tile's, in double. A jet's channels are summed. */
void nnbi_parameter_slopes(const nnbi_tile *tile, const double *values, const double *deltas,
                           double *j, size_t stride);

#endif
