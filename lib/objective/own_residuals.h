/* The caller's own residuals: their loss, its gradient, and their rows of the Jacobian. Rows go by
 * spans: as many whole bundles as a block holds, or one bundle that takes several blocks. */
#ifndef NNBI_OWN_RESIDUALS_H
#define NNBI_OWN_RESIDUALS_H

#include "objective/residual_block.h"
#include "objective/worker.h"

typedef struct nnbi_own_work {
    nnbi_residual_block block;
    nnbi_rows span;
    size_t bundles;
    size_t *starts; /* of each bundle in the span, and then its end */
    /* Each is bundles × count: the residuals' sums, and what multiplies their squares in the loss.
     */
    double *sums, *precisions;
    double *coefficients; /* rows × count, for nnbi_reverse_block */
    void *transposed;     /* for the gradient */
    double *row_slopes;   /* parameters × rows: one residual's derivatives; only for a curvature */
} nnbi_own_work;

/* Check the pool afterwards. */
nnbi_own_work *nnbi_new_own_work(nnbi_pool *pool, const nnb_model *net, const nnb_residuals *own,
                                 size_t most_rows);

/* Takes the span that starts at that place in the rows, and clears its sums. Returns its end. */
size_t nnbi_open_span(nnbi_own_work *work, const nnbi_pass_input *input, const nnbi_rows *rows,
                      size_t first);
/* Evaluates the span's block that starts `done` rows into it. */
void nnbi_evaluate_part(nnbi_own_work *work, const nnbi_samples *samples, const void *weights,
                        size_t done);
/* Adds a multiple of the block's residuals to their bundles' sums. */
void nnbi_add_to_sums(const nnbi_own_work *work, double factor);

/* The rows of the block that are in one of the span's bundles. */
static inline nnbi_range nnbi_rows_of_bundle(const nnbi_own_work *work, size_t bundle) {
    size_t first = work->starts[bundle];
    return (nnbi_range){first, nnbi_min(work->starts[bundle + 1], work->block.shown.rows) - first};
}

/* Adds whole bundles to the worker's loss and gradient. */
void nnbi_add_own_residuals(nnbi_worker *worker, const nnbi_pass_input *input, nnbi_rows rows,
                            nnbi_tile_results wanted);

/* Whole bundles, and how far their columns have got. That starts as zeros. */
typedef struct {
    nnbi_rows rows;
    size_t end, residuals_left; /* of the open span */
} nnbi_column_source;

/* Fills the next columns of Jᵀ, a weighted residual each, and returns how many. It leaves out those
 * that are all zeros, and clears the rest of the room, which is at least a block. In double only.
 */
size_t nnbi_fill_own_columns(nnbi_own_work *work, const nnbi_pass_input *input,
                             nnbi_column_source *source, double *j, size_t stride, size_t room);

#endif
