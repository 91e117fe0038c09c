/* Propagation of a few samples without a tile, whose lanes would be mostly padding. Each sample's
 * units lie side by side, in a vector of nnbi_row_spacing elements; a group has NNBI_ROW_GROUP. */
#ifndef NNBI_ROWS_H
#define NNBI_ROWS_H

#include "net/tile.h"

static inline nnb_matrix nnbi_view_rows(const nnbi_tile *tile, void *group, size_t rows,
                                        size_t units) {
    return (nnb_matrix){
        group, tile->net->type, rows, units, (ptrdiff_t)nnbi_row_spacing(tile->net), 1, 0};
}

/* Loads the rows and takes them to z of the output layer, which it returns: the members' mean. With
 * `kept`, every layer's values and slopes stay in the tile's groups. */
void *nnbi_rows_forward(const nnbi_tile *tile, const nnb_matrix *x, const nnbi_rows *rows,
                        bool kept);
/* Turns those z into outputs. */
void nnbi_rows_finish(const nnbi_tile *tile, void *z, size_t count, bool kept);
/* Both, for a group of rows of x; the outputs go to y unless it is NULL. */
void nnbi_predict_rows(const nnbi_tile *tile, const nnb_matrix *x, bool kept, const nnb_matrix *y,
                       nnbi_range rows);

/* Vectors of deltas, and the kept samples that they belong to. */
typedef struct {
    size_t count;
    size_t first_sample, sample_step; /* a step of 0 is one sample for all */
} nnbi_sweeps;

/* Turns ∂/∂a in a layer's deltas into ∂/∂z. */
void nnbi_rows_chain_back(const nnbi_tile *tile, size_t layer, nnbi_sweeps sweeps);
/* From ∂/∂z of the output layer to ∂/∂z of each hidden one, and if asked to ∂/∂x. */
void nnbi_rows_backward(const nnbi_tile *tile, nnbi_sweeps sweeps, bool to_inputs);
/* The derivatives of one sample's outputs `first`, `first` + 1 ... by all its inputs; or, from
 * NNB_INPUTS, of all its outputs by those inputs. Returns their group. */
const void *nnbi_rows_derivatives(const nnbi_tile *tile, nnb_side from, size_t first,
                                  nnbi_sweeps sweeps);

#endif
