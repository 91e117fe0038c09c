/* The two ways in which threads share a pass, and what they have in common. */
#ifndef NNBI_PASS_THREADS_H
#define NNBI_PASS_THREADS_H

#include "base/team.h"
#include "train/pass.h"

/* One run of the threads. */
typedef struct {
    nnbi_pass *pass;
    const nnbi_samples *samples;
    nnbi_rows rows;
    double factor; /* of the loss, in the gradient */
    bool gradient;
    const nnbi_update_rule *rule; /* or NULL, to leave the gradient with worker 0 */
    const nnbi_training *training;
} nnbi_pass_task;

/* Each thread has rows, and if need be a gradient, of its own. */
nnbi_task nnbi_share_rows;
void nnbi_equip_for_rows(nnbi_pass *pass, nnbi_pool *pool);

/* The threads share the rows to propagate them, and then the weights. For `rows` at a time. */
nnbi_task nnbi_share_weights;
void nnbi_equip_for_weights(nnbi_pass *pass, nnbi_pool *pool, size_t rows);

/* Takes a tile of rows forward, and back if the task wants a gradient; adds to the worker's loss.
 */
void nnbi_worker_propagate(nnbi_worker *worker, const nnbi_pass_task *task, const nnbi_rows *rows);
/* Steps some lines of a layer by their gradient, which starts at the first of them. */
void nnbi_worker_step(nnbi_worker *worker, const nnbi_pass_task *task, const nnbi_layer *layer,
                      nnbi_range lines, const void *gradient);

/* Of the first `threads` workers. */
static inline double nnbi_loss_so_far(const nnbi_pass *pass, size_t threads) {
    double loss = 0;
    for (size_t i = 0; i < threads; i++)
        loss += pass->workers[i].loss;
    return loss;
}

#endif
