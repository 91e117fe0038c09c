/* A pass over a large network, whose threads would drown in gradients of their own. They share a
 * chunk's rows, to propagate them, and keep the two sides of each layer's gradient product. Then
 * they share each layer's lines, and make and use its gradient a block at a time. */
#include "train/pass_threads.h"

#include <math.h>

enum { CHUNK_ROWS = 512 };

/* The lines of a layer whose gradient is made, and used, while it is in cache. */
static size_t block_lines(const nnb_model *net, const nnbi_layer *layer) {
    size_t bytes = nnbi_blas()->small_products ? 1 << 17 : 1 << 20;
    size_t lines = nnbi_max(bytes / (layer->stride * net->element_size), 48) / NNBI_KERNEL_ROWS *
                   NNBI_KERNEL_ROWS;
    return nnbi_min(lines, layer->lines);
}

/* The columns' side is kept in panels, each a chunk's rows of one product's columns. */
static nnbi_range panel_at(const nnb_model *net, const nnbi_layer *layer, size_t first) {
    size_t rest = nnbi_pad(layer->columns, net->element_size) - first;
    return (nnbi_range){first, nnbi_blas()->small_products
                                   ? nnbi_min(rest, NNBI_PANEL_BYTES / net->element_size)
                                   : rest};
}

void nnbi_equip_for_weights(nnbi_pass *pass, nnbi_pool *pool, size_t rows) {
    const nnb_model *net = pass->net;
    size_t size = net->element_size, round = pass->capacity * pass->threads, scratch = 0;
    pass->chunk_rows = nnbi_min(rows, nnbi_divide_up(CHUNK_ROWS, round) * round);
    pass->kept_stride = nnbi_spread(pass->chunk_rows, size);
    pass->workers[0].gradient = nnbi_take(pool, net->storage, size);
    pass->kept = nnbi_take(pool, net->depth, sizeof *pass->kept);
    for (size_t l = 0; pass->kept && l < net->depth; l++) {
        const nnbi_layer *layer = &net->layers[l];
        pass->kept[l].lines = nnbi_take_scratch(pool, layer->lines * pass->kept_stride, size);
        pass->kept[l].panels = nnbi_take_scratch(pool, layer->stride * pass->chunk_rows, size);
        scratch = nnbi_max(scratch, block_lines(net, layer) * layer->stride);
        scratch = nnbi_max(scratch, panel_at(net, layer, 0).count * pass->capacity);
    }
    for (nnbi_worker *w = pass->workers; w < pass->workers + pass->threads; w++)
        w->scratch = nnbi_take_scratch(pool, scratch, size);
}

/* Keeps both sides of a layer's gradient, for a tile that starts `row` rows into the chunk. */
static void keep_sides(const nnbi_pass *pass, const nnbi_worker *worker, size_t l, size_t row,
                       bool shared) {
    const nnbi_tile *tile = &worker->tile;
    const nnbi_kernels *kernels = tile->kernels;
    const nnbi_layer *layer = &pass->net->layers[l];
    size_t size = pass->net->element_size;
    nnbi_gradient_sides sides = nnbi_sides_of(tile, l);
    kernels->copy_lines(nnbi_at(pass->kept[l].lines, row, size), pass->kept_stride, sides.lines,
                        tile->lanes, layer->lines, tile->lanes, shared);
    for (nnbi_range p = {0, 0}; (p = panel_at(pass->net, layer, p.first + p.count)).count > 0;) {
        void *to = nnbi_at(pass->kept[l].panels, p.first * pass->chunk_rows + row * p.count, size);
        size_t copied = nnbi_min(p.count, sides.in_rows - nnbi_min(p.first, sides.in_rows));
        if (copied > 0)
            kernels->copy_lines(to, p.count, nnbi_at(tile->input_rows.data, p.first, size),
                                tile->input_rows.stride, tile->rows, copied, shared);
        if (copied == p.count)
            continue;
        size_t first = p.first + copied, units = nnbi_min(p.count - copied, layer->columns - first);
        to = nnbi_at(to, copied, size);
        kernels->transpose(shared ? worker->scratch : to, p.count,
                           nnbi_at(sides.columns, (first - sides.in_rows) * tile->lanes, size),
                           units, tile->lanes);
        if (shared)
            kernels->copy_lines(to, p.count, worker->scratch, p.count, tile->rows, p.count - copied,
                                true);
    }
}

/* Equal tiles, and equally many for each thread. */
static void propagate_chunk(const nnbi_pass_task *t, nnbi_rows chunk, size_t thread,
                            size_t threads) {
    const nnbi_pass *pass = t->pass;
    nnbi_worker *self = &pass->workers[thread];
    size_t tiles = nnbi_divide_up(chunk.count, pass->capacity * threads) * threads;
    size_t step = nnbi_pad(nnbi_divide_up(chunk.count, tiles), pass->net->element_size);
    for (size_t row = thread * step; row < chunk.count; row += threads * step) {
        nnbi_worker_propagate(
            self, t,
            &(nnbi_rows){chunk.index, chunk.first + row, nnbi_min(step, chunk.count - row)});
        for (size_t l = 0; l < pass->net->depth; l++)
            keep_sides(pass, self, l, row, threads > 1);
    }
}

/* ∇W of some lines of a layer, from the chunk's `rows`. */
static void multiply_block(const nnbi_pass *pass, size_t l, nnbi_range lines, size_t rows, void *to,
                           bool adding) {
    const nnbi_layer *layer = &pass->net->layers[l];
    size_t size = pass->net->element_size;
    for (nnbi_range p = {0, 0}; (p = panel_at(pass->net, layer, p.first + p.count)).count > 0;)
        nnbi_gemm(&(nnbi_product){
            .type = pass->net->type,
            .m = lines.count,
            .n = p.count,
            .k = rows,
            .a = {nnbi_at(pass->kept[l].lines, lines.first * pass->kept_stride, size),
                  pass->kept_stride, false},
            .b = {nnbi_at(pass->kept[l].panels, p.first * pass->chunk_rows, size), p.count, false},
            .c = nnbi_at(to, p.first, size),
            .c_stride = layer->stride,
            .accumulate = adding});
}

/* This thread's lines of each layer. A step of one chunk never stores the whole gradient. */
static void multiply_chunk(const nnbi_pass_task *t, nnbi_range chunk, size_t thread,
                           size_t threads) {
    const nnbi_pass *pass = t->pass;
    const nnb_model *net = pass->net;
    nnbi_worker *self = &pass->workers[thread];
    bool stepping = t->rule && chunk.first + chunk.count == t->rows.count &&
                    isfinite(nnbi_loss_so_far(pass, threads));
    for (size_t l = 0; l < net->depth; l++) {
        const nnbi_layer *layer = &net->layers[l];
        nnbi_range own = nnbi_share(layer->lines, 1, thread, threads);
        for (size_t done = 0, step = block_lines(net, layer); done < own.count; done += step) {
            nnbi_range lines = {own.first + done, nnbi_min(step, own.count - done)};
            void *to = stepping && chunk.first == 0
                           ? self->scratch
                           : nnbi_line_of(net, pass->workers[0].gradient, layer, lines.first);
            multiply_block(pass, l, lines, chunk.count, to, chunk.first > 0);
            if (stepping)
                nnbi_worker_step(self, t, layer, lines, to);
        }
    }
}

void nnbi_share_weights(void *context, size_t thread, size_t threads) {
    const nnbi_pass_task *t = context;
    const nnbi_pass *pass = t->pass;
    for (size_t done = 0; done < t->rows.count; done += pass->chunk_rows) {
        size_t count = nnbi_min(pass->chunk_rows, t->rows.count - done);
        if (done > 0)
            nnbi_team_wait(threads);
        propagate_chunk(t, (nnbi_rows){t->rows.index, t->rows.first + done, count}, thread,
                        threads);
        nnbi_team_wait(threads);
        multiply_chunk(t, (nnbi_range){done, count}, thread, threads);
    }
}
