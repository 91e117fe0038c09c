/* Measured slopes: their residuals and their loss. net/slope_sweeps.h has the gradient. */
#ifndef NNBI_SLOPE_LOSS_H
#define NNBI_SLOPE_LOSS_H

#include "objective/worker.h"

/* A worker's arrays for them. */
typedef struct nnbi_slope_work {
    nnbi_tile room;    /* for a jet */
    double *residuals; /* of one output's slopes: inputs × the worker's lanes */
    double *factors;   /* likewise: each one's derivative by the network's slope */
    double *probed;    /* the sum of the residuals on either side */
    double *row_sums;  /* two for each lane */
} nnbi_slope_work;

/* For a worker whose tile has that capacity. Check the pool afterwards. */
nnbi_slope_work *nnbi_new_slope_work(nnbi_pool *pool, const nnb_model *net, size_t capacity);
/* Adds a tile of rows to the worker's losses and gradient. It comes between the worker's way
 * forward and the gradient of its deltas, which it completes. */
void nnbi_add_slopes(nnbi_worker *worker, const nnbi_pass_input *input, nnbi_rows rows,
                     nnbi_tile_results wanted);
/* Writes one residual's derivatives by the parameters into j, as nnbi_parameter_slopes does, after
 * nnbi_worker_forward. */
void nnbi_differentiate_slope(nnbi_worker *worker, const nnbi_pass_input *input, nnbi_rows rows,
                              size_t residual, double *j, size_t stride);

#endif
