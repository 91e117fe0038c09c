/* A pass in which each thread has rows of its own. For a small network it also has a gradient of
 * its own, and the threads add those up, each for its share of every layer's lines. */
#include "train/pass_threads.h"

#include <math.h>
#include <string.h>

void nnbi_equip_for_rows(nnbi_pass *pass, nnbi_pool *pool) {
    const nnb_model *net = pass->net;
    size_t size = net->element_size;
    for (nnbi_worker *w = pass->workers; w < pass->workers + pass->threads; w++) {
        w->gradient = nnbi_take(pool, net->storage, size);
        w->scratch = nnbi_take_scratch(pool, nnbi_row_spacing(net) * pass->capacity, size);
        if (pass->threads > 1)
            w->published = nnbi_take_scratch(pool, net->storage, size);
    }
}

/* ∇W = (the lines' side, as in the tile) · (the columns' side, a sample a row). The second is
 * turned for it, unless it is in rows already, or the layer is too narrow to repay that. */
static void multiply_layer(const nnbi_pass *pass, const nnbi_worker *worker, size_t l,
                           bool adding) {
    const nnbi_tile *tile = &worker->tile;
    const nnb_model *net = tile->net;
    const nnbi_layer *layer = &net->layers[l];
    nnbi_gradient_sides sides = nnbi_sides_of(tile, l);
    nnbi_product p = {.type = net->type,
                      .m = layer->lines,
                      .n = sides.in_rows,
                      .k = tile->rows,
                      .a = {sides.lines, tile->lanes, false},
                      .b = tile->input_rows,
                      .c = nnbi_line_of(net, worker->gradient, layer, 0),
                      .c_stride = layer->stride,
                      .accumulate = adding};
    if (p.n > 0)
        nnbi_gemm(&p);
    p.c = nnbi_at(p.c, p.n, net->element_size);
    size_t units = layer->columns - p.n;
    /* One way for all of a pass's tiles: the first would not clear a NaN that the second left in
     * the padding. */
    if (layer->narrow && pass->capacity >= NNBI_LEAST_DOT) {
        p.n = units;
        p.k = tile->lanes;
        p.b = (nnbi_operand){sides.columns, tile->lanes, true};
    } else {
        p.n = nnbi_pad(units, net->element_size);
        p.b = (nnbi_operand){worker->scratch, p.n, false};
        tile->kernels->transpose(worker->scratch, p.n, sides.columns, units, tile->lanes);
    }
    nnbi_gemm(&p);
}

/* Hands the other threads their lines of this one's gradient. */
static void publish_gradient(const nnbi_worker *self, size_t thread, size_t threads) {
    const nnb_model *net = self->tile.net;
    for (const nnbi_layer *l = net->layers; l < net->layers + net->depth; l++) {
        nnbi_range own = nnbi_share(l->lines, 1, thread, threads);
        const nnbi_range others[] = {{0, own.first},
                                     {own.first + own.count, l->lines - own.first - own.count}};
        for (size_t i = 0; i < 2; i++)
            self->tile.kernels->copy_lines(nnbi_line_of(net, self->published, l, others[i].first),
                                           l->stride,
                                           nnbi_line_of(net, self->gradient, l, others[i].first),
                                           l->stride, others[i].count, l->stride, true);
    }
}

/* Adds up this thread's lines, and steps them or leaves them with worker 0. */
static void gather_gradients(const nnbi_pass_task *t, size_t thread, size_t threads) {
    const nnb_model *net = t->pass->net;
    nnbi_worker *workers = t->pass->workers, *self = &workers[thread];
    bool stepping = t->rule && isfinite(nnbi_loss_so_far(t->pass, threads));
    for (const nnbi_layer *l = net->layers; l < net->layers + net->depth; l++) {
        nnbi_range lines = nnbi_share(l->lines, 1, thread, threads);
        size_t count = lines.count * l->stride;
        void *sum = nnbi_line_of(net, self->gradient, l, lines.first);
        for (size_t i = 1; i < threads; i++)
            self->tile.kernels->add(
                sum, nnbi_line_of(net, workers[(thread + i) % threads].published, l, lines.first),
                count);
        if (stepping)
            nnbi_worker_step(self, t, l, lines, sum);
        else if (thread > 0)
            memcpy(nnbi_line_of(net, workers[0].gradient, l, lines.first), sum,
                   count * net->element_size);
    }
}

void nnbi_share_rows(void *context, size_t thread, size_t threads) {
    const nnbi_pass_task *t = context;
    const nnb_model *net = t->pass->net;
    nnbi_worker *self = &t->pass->workers[thread];
    /* A product with inputs in rows costs by the four rows, and any other by the line. */
    size_t granule = net->row_inputs > 0 ? 4 : nnbi_per_line(net->element_size);
    nnbi_range own = nnbi_share(t->rows.count, granule, thread, threads);
    if (t->rule && threads > 1)
        nnbi_fetch(net->weights, nnbi_weight_bytes(net));
    if (t->gradient && own.count == 0)
        memset(self->gradient, 0, nnbi_weight_bytes(net));
    for (size_t done = 0; done < own.count; done += t->pass->capacity) {
        nnbi_rows rows = {t->rows.index, t->rows.first + own.first + done,
                          nnbi_min(t->pass->capacity, own.count - done)};
        nnbi_worker_propagate(self, t, &rows);
        for (size_t l = net->depth; t->gradient && l-- > 0;)
            multiply_layer(t->pass, self, l, done > 0);
    }
    if (!t->gradient)
        return;
    if (threads > 1)
        publish_gradient(self, thread, threads);
    nnbi_team_wait(threads);
    gather_gradients(t, thread, threads);
}
