/* One pass over rows: their loss, its gradient, and an optimiser's step, on a team of threads. */
#ifndef NNBI_PASS_H
#define NNBI_PASS_H

#include "net/layer_gradient.h"
#include "objective/handover.h"
#include "objective/worker.h"

typedef struct {
    nnbi_loss_function function;
    nnbi_host *host;
    size_t threads;
    nnbi_worker *workers;
    nnbi_handover *handover;
    nnbi_gradient_factors *factors; /* for each layer, if the threads share the weights */
    double *sums; /* for one sum across ranks: each output's loss, the loss, the weight, a block */
} nnbi_pass;

/* For passes of about `rows` rows on this rank, on at most `threads`. Check the pool afterwards. */
void nnbi_pass_init(nnbi_pass *pass, nnbi_pool *pool, nnbi_loss_function function, nnbi_host *host,
                    int threads, size_t rows, bool gradients);

/* Σ weight · loss over the rows of all ranks; not finite if anything overflowed. Unless they are
 * NULL, also its gradient in unrolled order, and each output's loss before its weight. Collective.
 */
double nnbi_pass_sum(const nnbi_pass *pass, nnbi_pass_input input, double *gradient,
                     double *output_losses);

/* An optimiser's step: its rule, and the blocks that it changes. Moments may be NULL. */
typedef struct {
    nnbi_update_rule rule;
    void *weights, *first_moment, *second_moment;
} nnbi_step;

/* The lines of a layer that a thread sums and steps. */
static inline nnbi_range nnbi_own_lines(const nnbi_layer *layer, size_t thread, size_t threads) {
    return nnbi_share(layer->lines, 1, thread, threads);
}

/* Steps some lines of a layer by their gradient, which starts at the first of them. `shared` if
 * other threads read the weights next. False if a value would have overflowed. */
static inline bool nnbi_step_lines(const nnbi_kernels *kernels, const nnbi_step *step,
                                   const nnbi_layer *layer, nnbi_range lines, const void *gradient,
                                   bool shared) {
    nnbi_update_block block = nnbi_update_shape(layer, lines);
    block.weights = nnbi_line_of(layer, step->weights, lines.first);
    if (step->first_moment)
        block.first_moment = nnbi_line_of(layer, step->first_moment, lines.first);
    if (step->second_moment)
        block.second_moment = nnbi_line_of(layer, step->second_moment, lines.first);
    block.gradient = gradient;
    block.shared = shared;
    return kernels->update(&step->rule, &block);
}

typedef struct {
    double loss; /* Σ weight · loss; not finite if anything overflowed */
    double total_weight;
} nnbi_step_result;

/* One step down the gradient of the rows' loss over their total weight, of which `own_weight` is
 * this rank's part. It changes the weights, unless the loss is not finite. Without a step, the
 * pass is left holding that gradient. Collective. */
nnbi_step_result nnbi_pass_step(const nnbi_pass *pass, nnbi_pass_input input, double own_weight,
                                const nnbi_step *step);

/* Whether a step on so many rows goes row by row, without BLAS. */
bool nnbi_steps_by_rows(const nnbi_pass *pass, size_t rows);

/* A block, which the next pass overwrites. */
static inline void *nnbi_held_gradient(const nnbi_pass *pass) {
    return pass->workers[0].gradient;
}

#endif
