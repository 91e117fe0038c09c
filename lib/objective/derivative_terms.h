/* The terms of the cost that involve derivatives by the inputs: measured slopes, and the caller's
 * own residuals. Each is half a weighted sum of squared residuals. */
#ifndef NNBI_DERIVATIVE_TERMS_H
#define NNBI_DERIVATIVE_TERMS_H

#include "net/jet.h"
#include "objective/worker.h"

/* A worker's arrays for them. */
typedef struct nnbi_derivative_work {
    nnbi_tile room;    /* for the jets */
    nnbi_jet jet;      /* of the caller's residuals, as they were last evaluated */
    void *transposed;  /* for that jet's gradient */
    double *residuals; /* of one output's slopes: inputs × the worker's lanes */
    double *factors;   /* likewise: each one's derivative by the network's slope */
    double *probed;    /* the sum of the residuals on either side */
    double *row_sums;  /* two for each lane */
    nnb_residual_block block;
} nnbi_derivative_work;

/* For a worker whose tile has that capacity. Check the pool afterwards. */
nnbi_derivative_work *nnbi_new_derivative_work(nnbi_pool *pool, const nnbi_loss_function *function,
                                               size_t capacity);

/* slopes.c and own_residuals.c each have a pair. The first adds a tile of rows to the worker's
 * losses and gradient; for slopes it comes between the worker's way forward and the gradient of its
 * deltas, which it completes. The second writes one residual's derivatives by the parameters into
 * j, as nnbi_parameter_slopes does, after nnbi_worker_forward. */
void nnbi_add_slopes(nnbi_worker *worker, const nnbi_pass_input *input, nnbi_rows rows,
                     nnbi_tile_results wanted);
void nnbi_differentiate_slope(nnbi_worker *worker, const nnbi_pass_input *input, nnbi_rows rows,
                              size_t residual, double *j, size_t stride);
void nnbi_add_own_residuals(nnbi_worker *worker, const nnbi_pass_input *input, nnbi_rows rows,
                            nnbi_tile_results wanted);
/* `again` if the last call was for the same rows. */
void nnbi_differentiate_own_residual(nnbi_worker *worker, const nnbi_pass_input *input,
                                     nnbi_rows rows, size_t residual, bool again, double *j,
                                     size_t stride);
/* Fills the work's block for some rows, and calls the caller's function on it. */
void nnbi_evaluate_own_residuals(nnbi_derivative_work *work, const nnbi_samples *samples,
                                 const void *weights, nnbi_rows rows);

#endif
