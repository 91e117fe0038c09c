/* A thread's tile of training rows, from the caller's data to its loss and deltas. */
#ifndef NNBI_WORKER_H
#define NNBI_WORKER_H

#include "data/samples.h"
#include "net/tile.h"
#include "objective/loss.h"

/* The loss of a row, as a function of the weights. */
typedef struct {
    const nnb_model *net; /* gives the architecture and the scaling */
    nnb_loss loss;
    double huber_delta;
} nnbi_loss_function;

/* Where it is evaluated. */
typedef struct {
    const nnbi_samples *samples;
    nnbi_rows rows;
    const void *weights;
    const double *output_weights; /* multiply each output's loss; or NULL */
    const void *probe; /* weights whose residuals stand in for those of `weights`; or NULL */
} nnbi_pass_input;

typedef struct {
    _Alignas(NNBI_CACHE_LINE) nnbi_tile tile;
    void *targets, *sigma, *row_weights;
    double *output_losses;
    double loss;
    void *gradient;  /* a block; where the threads share the weights, worker 0 has the only one */
    void *published; /* a copy of it, for other threads to add */
    void *scratch;   /* for a transposed operand, or part of a gradient that is used at once */
    bool overflowed;
} nnbi_worker;

/* All but the last three arrays. Check the pool afterwards. */
void nnbi_worker_init(nnbi_worker *worker, nnbi_pool *pool, const nnb_model *net, size_t capacity);
/* nnbi_load_inputs for a tile of the input's rows, with their weights and measurement errors. */
void nnbi_worker_load(nnbi_worker *worker, const nnbi_pass_input *input, nnbi_range part,
                      bool all_as_units);

/* What a pass wants of each tile. */
typedef struct {
    double factor; /* of the loss, in the deltas */
    bool deltas, output_losses;
} nnbi_tile_results;

/* Takes a tile of the input's rows forward, and back if asked; adds to the worker's losses. */
void nnbi_worker_propagate(nnbi_worker *worker, const nnbi_loss_function *function,
                           const nnbi_pass_input *input, nnbi_range part, nnbi_tile_results wanted);

#endif
