/* The two ways in which threads share a pass, and what they have in common. */
#ifndef NNBI_PASS_THREADS_H
#define NNBI_PASS_THREADS_H

#include "base/team.h"
#include "objective/pass.h"

/* One run of the threads. */
typedef struct {
    const nnbi_pass *pass;
    nnbi_pass_input input;
    nnbi_tile_results wanted; /* with deltas, there is a gradient */
    const nnbi_step *step;    /* or NULL, to leave the gradient with worker 0 */
} nnbi_pass_task;

/* Each thread has rows, and if need be a gradient, of its own. */
nnbi_task nnbi_share_rows;
void nnbi_allocate_for_rows(nnbi_pass *pass, nnbi_pool *pool);

/* The threads share the rows to propagate them, and then the weights. For `rows` at a time. */
nnbi_task nnbi_share_weights;
void nnbi_allocate_for_weights(nnbi_pass *pass, nnbi_pool *pool, size_t rows);

static inline void nnbi_worker_step(nnbi_worker *worker, const nnbi_pass_task *task,
                                    const nnbi_layer *layer, nnbi_range lines,
                                    const void *gradient) {
    if (!nnbi_step_lines(worker->tile.kernels, task->step, layer, lines, gradient,
                         task->pass->handover->streams))
        worker->overflowed = true;
}

/* Of the first `threads` workers. */
static inline double nnbi_loss_so_far(const nnbi_pass *pass, size_t threads) {
    double loss = 0;
    for (size_t i = 0; i < threads; i++)
        loss += pass->workers[i].loss;
    return loss;
}

#endif
