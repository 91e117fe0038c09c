/* The terms of the cost that involve derivatives by the inputs: measured slopes, and the caller's
 * own residuals. Each is half a weighted sum of squared residuals. */
#ifndef NNBI_TERMS_H
#define NNBI_TERMS_H

#include "objective/own_residuals.h"
#include "objective/slopes.h"

/* Gives a worker the arrays for those that the function has. Check the pool afterwards. */
static inline void nnbi_equip_for_terms(nnbi_worker *worker, nnbi_pool *pool,
                                        const nnbi_loss_function *function) {
    if (function->has_slopes)
        worker->slopes = nnbi_new_slope_work(pool, function->net, worker->tile.capacity);
    if (function->own.function)
        worker->own = nnbi_new_own_work(pool, function->net, &function->own, worker->tile.capacity);
}

#endif
