/* A pass over a large network, where a gradient for each thread would cost too much memory traffic.
 * The threads share a chunk's rows, to propagate them, and keep the factors of each layer's
 * gradient. Then they share each layer's lines, and make and use its gradient a band at a time. */
#include "objective/pass_threads.h"

#include <math.h>

enum {
    CHUNK_ROWS = 512,
    BAND_BYTES = 1 << 17,
    PACKED_BAND_BYTES = 1 << 20, /* a BLAS that packs does so for each band */
    FEWEST_BAND_LINES = 48
};

/* The lines of a layer whose gradient is made, and used, while it is in cache. */
static size_t band_lines(const nnbi_layer *layer) {
    size_t bytes = nnbi_blas()->small_products ? BAND_BYTES : PACKED_BAND_BYTES;
    size_t lines = nnbi_max(bytes / (layer->stride * layer->element_size), FEWEST_BAND_LINES);
    return nnbi_min(lines / NNBI_KERNEL_ROWS * NNBI_KERNEL_ROWS, layer->lines);
}

void nnbi_allocate_for_weights(nnbi_pass *pass, nnbi_pool *pool, size_t rows) {
    const nnb_model *net = pass->function.net;
    size_t capacity = pass->workers->tile.capacity, round = capacity * pass->threads, scratch = 0;
    size_t chunk_rows = nnbi_min(rows, nnbi_divide_up(CHUNK_ROWS, round) * round);
    pass->workers[0].gradient = nnbi_allocate_block(pool, net);
    pass->factors = nnbi_allocate(pool, net->depth, sizeof *pass->factors);
    for (size_t l = 0; pass->factors && l < net->depth; l++) {
        nnbi_factors_init(&pass->factors[l], pool, net, l, chunk_rows);
        scratch = nnbi_max(scratch, band_lines(&net->layers[l]) * net->layers[l].stride);
        scratch = nnbi_max(scratch, pass->factors[l].panel_width * capacity);
    }
    for (nnbi_worker *w = pass->workers; w < pass->workers + pass->threads; w++)
        w->scratch = nnbi_allocate_scratch(pool, scratch, net->element_size);
}

/* Equal tiles, and equally many for each thread. */
static void propagate_chunk(const nnbi_pass_task *t, nnbi_range chunk, size_t thread,
                            size_t threads) {
    const nnbi_pass *pass = t->pass;
    const nnb_model *net = pass->function.net;
    nnbi_worker *self = &pass->workers[thread];
    size_t tiles = nnbi_divide_up(chunk.count, self->tile.capacity * threads) * threads;
    size_t step = nnbi_pad(nnbi_divide_up(chunk.count, tiles), net->element_size);
    for (size_t row = thread * step; row < chunk.count; row += threads * step) {
        nnbi_range part = {chunk.first + row, nnbi_min(step, chunk.count - row)};
        nnbi_worker_propagate(self, &pass->function, &t->input, part, t->wanted);
        for (size_t l = 0; l < net->depth; l++)
            nnbi_keep_factors(&pass->factors[l], &self->tile, row,
                              pass->handover->streams ? self->scratch : NULL);
    }
}

/* This thread's lines of each layer. A step of one chunk never stores the whole gradient. */
static void multiply_chunk(const nnbi_pass_task *t, nnbi_range chunk, size_t thread,
                           size_t threads) {
    const nnbi_pass *pass = t->pass;
    const nnb_model *net = pass->function.net;
    nnbi_worker *self = &pass->workers[thread];
    bool stepping = t->step && chunk.first + chunk.count == t->input.rows.count &&
                    isfinite(nnbi_loss_so_far(pass, threads));
    for (size_t l = 0; l < net->depth; l++) {
        const nnbi_layer *layer = &net->layers[l];
        nnbi_range own = nnbi_own_lines(layer, thread, threads);
        for (size_t done = 0, step = band_lines(layer); done < own.count; done += step) {
            nnbi_range band = {own.first + done, nnbi_min(step, own.count - done)};
            void *to = stepping && chunk.first == 0
                           ? self->scratch
                           : nnbi_line_of(layer, pass->workers[0].gradient, band.first);
            nnbi_multiply_factors(&pass->factors[l], band, chunk.count, to, chunk.first > 0);
            if (stepping)
                nnbi_worker_step(self, t, layer, band, to);
        }
    }
}

void nnbi_share_weights(void *context, size_t thread, size_t threads) {
    const nnbi_pass_task *t = context;
    size_t rows = t->input.rows.count, capacity = t->pass->factors->capacity;
    for (size_t done = 0; done < rows; done += capacity) {
        nnbi_range chunk = {done, nnbi_min(capacity, rows - done)};
        if (done > 0)
            nnbi_team_wait(threads);
        propagate_chunk(t, chunk, thread, threads);
        nnbi_team_wait(threads);
        multiply_chunk(t, chunk, thread, threads);
    }
}
