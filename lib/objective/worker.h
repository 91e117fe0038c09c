/* A thread's tile of training rows, from the caller's data to its loss and deltas. */
#ifndef NNBI_WORKER_H
#define NNBI_WORKER_H

#include "data/slopes.h"
#include "net/tile.h"
#include "objective/loss.h"

enum { NNBI_CURVATURE_TILE = 32 }; /* the rows of a worker that measures a curvature */

/* The loss of a row, as a function of the weights. */
typedef struct {
    const nnb_model *net; /* gives the architecture and the scaling */
    nnb_loss loss;
    double huber_delta;
    bool has_slopes;
    nnb_residuals own;
} nnbi_loss_function;

static inline nnbi_loss_function nnbi_loss_function_of(const nnb_model *net,
                                                       const nnb_fit_options *o) {
    return (nnbi_loss_function){net, o->loss, o->huber_delta, nnbi_given(&o->slopes), o->residuals};
}

static inline bool nnbi_has_derivative_terms(const nnbi_loss_function *function) {
    return function->has_slopes || function->own.function;
}

/* Where it is evaluated. */
typedef struct {
    const nnbi_samples *samples;
    nnbi_rows rows;
    const void *weights;
    const double *output_weights; /* multiply each output's loss; or NULL */
    /* Or NULL. Weights on either side: the residuals become the outputs' second difference. */
    const void *const *probes;
    double multiplicity; /* multiplies the caller's own residuals' loss, as output weights do the
                            rest */
} nnbi_pass_input;

typedef struct {
    alignas(NNBI_CACHE_LINE) nnbi_tile tile;
    void *targets, *sigma, *row_weights;
    double *output_losses;
    double loss;
    struct nnbi_slope_work *slopes; /* or NULL */
    struct nnbi_own_work *own;      /* likewise */
    void *gradient;  /* a block; where the threads share the weights, worker 0 has the only one */
    void *published; /* a copy of it, for other threads to add */
    void *scratch;   /* for a transposed operand, or part of a gradient that is used at once */
    bool overflowed;
} nnbi_worker;

/* All but the last three arrays; `sweeps` for passes over measured slopes. Check the pool
 * afterwards. */
void nnbi_worker_init(nnbi_worker *worker, nnbi_pool *pool, const nnb_model *net, size_t capacity,
                      bool sweeps);
/* Takes a tile of the input's rows to its outputs, with all that nnbi_residual_deltas needs. */
void nnbi_worker_forward(nnbi_worker *worker, const nnbi_pass_input *input, nnbi_range part);
/* The deltas become the derivatives of output k's residuals: a row of J in each lane. In double
 * only. */
void nnbi_residual_deltas(const nnbi_worker *worker, const nnbi_loss_function *function,
                          const nnbi_pass_input *input, size_t k);

/* What a pass wants of each tile. */
typedef struct {
    double factor; /* of the loss, in the deltas */
    bool deltas, output_losses;
} nnbi_tile_results;

/* Takes a tile of the input's rows forward, and back if asked, unless that is left to
 * nnbi_add_slopes; adds to the worker's losses. */
void nnbi_worker_propagate(nnbi_worker *worker, const nnbi_loss_function *function,
                           const nnbi_pass_input *input, nnbi_range part, nnbi_tile_results wanted);
/* The same for all of the input's rows, which are at most a group, through net/rows.h. */
void nnbi_worker_propagate_rows(nnbi_worker *worker, const nnbi_loss_function *function,
                                const nnbi_pass_input *input, nnbi_tile_results wanted);

#endif
