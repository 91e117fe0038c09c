/* A pass in which each thread has rows of its own. For a small network it also has a gradient of
 * its own, and the threads add those up, each for its share of every layer's lines. */
#include "data/bundles.h"
#include "objective/pass_threads.h"
#include "objective/terms.h"

#include <math.h>
#include <string.h>

void nnbi_allocate_for_rows(nnbi_pass *pass, nnbi_pool *pool) {
    const nnb_model *net = pass->function.net;
    for (nnbi_worker *w = pass->workers; w < pass->workers + pass->threads; w++) {
        w->gradient = nnbi_allocate_block(pool, net);
        w->scratch = nnbi_allocate_scratch(pool, nnbi_row_spacing(net) * w->tile.capacity,
                                           net->element_size);
        if (pass->threads > 1)
            w->published = nnbi_allocate_scratch(pool, net->storage, net->element_size);
    }
}

/* Hands the other threads their lines of this one's gradient. */
static void publish_gradient(const nnbi_worker *self, size_t thread, size_t threads, bool streams) {
    const nnb_model *net = self->tile.net;
    for (const nnbi_layer *l = net->layers; l < net->layers + net->block_layers; l++) {
        nnbi_range own = nnbi_own_lines(l, thread, threads);
        const nnbi_range others[] = {{0, own.first},
                                     {own.first + own.count, l->lines - own.first - own.count}};
        for (size_t i = 0; i < 2; i++)
            self->tile.kernels->copy_lines(nnbi_line_of(l, self->published, others[i].first),
                                           l->stride,
                                           nnbi_line_of(l, self->gradient, others[i].first),
                                           l->stride, others[i].count, l->stride, streams);
    }
}

/* Adds up this thread's lines, and steps them or leaves them with worker 0. */
static void gather_gradients(const nnbi_pass_task *t, size_t thread, size_t threads) {
    const nnb_model *net = t->pass->function.net;
    nnbi_worker *workers = t->pass->workers, *self = &workers[thread];
    bool stepping = t->step && isfinite(nnbi_loss_so_far(t->pass, threads));
    for (const nnbi_layer *l = net->layers; l < net->layers + net->block_layers; l++) {
        nnbi_range lines = nnbi_own_lines(l, thread, threads);
        size_t count = lines.count * l->stride;
        void *sum = nnbi_line_of(l, self->gradient, lines.first);
        for (size_t i = 1; i < threads; i++)
            self->tile.kernels->add(
                sum, nnbi_line_of(l, workers[(thread + i) % threads].published, lines.first),
                count);
        if (stepping)
            nnbi_worker_step(self, t, l, lines, sum);
        else if (thread > 0)
            memcpy(nnbi_line_of(l, workers[0].gradient, lines.first), sum,
                   count * net->element_size);
    }
}

void nnbi_share_rows(void *context, size_t thread, size_t threads) {
    const nnbi_pass_task *t = context;
    const nnb_model *net = t->pass->function.net;
    nnbi_worker *self = &t->pass->workers[thread];
    size_t capacity = self->tile.capacity;
    bool gradient = t->wanted.deltas;
    nnbi_range own =
        nnbi_share(t->input.rows.count, nnbi_row_granule(net->layers), thread, threads);
    own = nnbi_whole_bundles(t->input.samples, &t->input.rows, own);
    if (t->step && threads > 1)
        nnbi_fetch(t->input.weights, nnbi_block_bytes(net));
    bool values = !t->input.samples->without_targets,
         slopes = nnbi_given(&t->input.samples->slopes);
    bool starts_at_zero = own.count == 0 || nnbi_has_derivative_terms(&t->pass->function);
    if (gradient && starts_at_zero)
        memset(self->gradient, 0, nnbi_block_bytes(net));
    for (size_t done = 0; done < own.count; done += capacity) {
        nnbi_range part = {own.first + done, nnbi_min(capacity, own.count - done)};
        nnbi_rows rows = {t->input.rows.index, t->input.rows.first + part.first, part.count};
        if (values)
            nnbi_worker_propagate(self, &t->pass->function, &t->input, part, t->wanted);
        if (slopes)
            nnbi_add_slopes(self, &t->input, rows, t->wanted);
        for (size_t l = 0; values && gradient && l < net->depth; l++)
            nnbi_layer_gradient(&self->tile, l, self->gradient, starts_at_zero || done > 0,
                                self->scratch);
    }
    if (self->own)
        nnbi_add_own_residuals(self, &t->input,
                               nnbi_rows_between(&t->input.rows, own.first, own.first + own.count),
                               t->wanted);
    if (!gradient)
        return;
    if (threads > 1)
        publish_gradient(self, thread, threads, t->pass->handover->streams);
    nnbi_team_wait(threads);
    gather_gradients(t, thread, threads);
}
