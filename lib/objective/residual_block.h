/* The block that the caller's function sees, and the jet behind it. */
#ifndef NNBI_RESIDUAL_BLOCK_H
#define NNBI_RESIDUAL_BLOCK_H

#include "data/samples.h"
#include "net/jet.h"

/* What the function reads, in the order of the partial derivatives that it sets. */
typedef enum {
    NNBI_BY_Y,
    NNBI_BY_SLOPES,
    NNBI_BY_CURVATURES,
    NNBI_BY_UNKNOWNS,
    NNBI_ARGUMENTS
} nnbi_argument;

typedef struct {
    nnb_residual_block shown;
    size_t capacity; /* in rows */
    size_t count;    /* of residuals a row */
    /* For each argument: its values a row, which are 0 where it is not asked for; the values, which
     * all rows share for the unknowns; and the partial derivatives. */
    size_t widths[NNBI_ARGUMENTS];
    double *values[NNBI_ARGUMENTS], *partials[NNBI_ARGUMENTS];
    double *combined[NNBI_ARGUMENTS]; /* one row's partial derivatives, summed over its residuals */
    double *steps; /* rows × inputs: the change in x for 1 in the network's input */
    bool mixed;
    nnbi_tile room, jet;
} nnbi_residual_block;

/* Along which the jet takes derivatives. */
size_t nnbi_directions(const nnb_residuals *own, size_t inputs);
/* For at most so many rows. Check the pool afterwards. */
void nnbi_block_init(nnbi_residual_block *block, nnbi_pool *pool, const nnb_model *net,
                     const nnb_residuals *own, size_t most_rows);
/* Fills the block for some rows, and calls the caller's function on it. */
void nnbi_evaluate_block(nnbi_residual_block *block, const nnbi_samples *samples,
                         const void *weights, nnbi_rows rows);
/* The jet's deltas become the derivatives of Σ coefficient · residual, over some of each row's
 * residuals. The coefficients are rows × count. */
void nnbi_reverse_block(const nnbi_residual_block *block, const double *coefficients,
                        nnbi_range residuals);

/* The length of the partial derivatives by one argument, for so many rows. */
static inline size_t nnbi_partial_count(const nnbi_residual_block *block, nnbi_argument by,
                                        size_t rows) {
    return nnbi_times(rows * block->count, block->widths[by]);
}

/* Of residual c of row t. */
static inline const double *nnbi_partials(const nnbi_residual_block *block, nnbi_argument by,
                                          size_t t, size_t c) {
    return block->partials[by] + (t * block->count + c) * block->widths[by];
}

/* Whether it depends on anything that is fitted. */
bool nnbi_is_active(const nnbi_residual_block *block, size_t t, size_t c);

#endif
