#include "train/pass.h"

#include "base/team.h"
#include "blas/blas.h"

#include <math.h>
#include <string.h>

enum {
    LARGE_NETWORK = 1 << 17, /* bytes of weights from which a gradient no longer stays in cache */
    CHUNK_ROWS = 512,        /* that a large network's gradient products take together */
    SEGMENT_ROWS = 1 << 16,  /* summed in the model's precision, before the sum goes on in double */
    LOSS_AND_MASS = 2
};

/* A layer's gradient is (its lines' side, as in a tile) · (its columns' side, a sample a row).
 * The tile keeps a. Beside it are kept Δ, if that is the lines' side, and then the columns' side
 * turned; but a narrow layer's product is too small to repay the turning. */
static size_t kept_units(const nnbi_layer *layer) {
    return (layer->by_output ? layer->outputs : 0) + (layer->narrow ? 0 : layer->stride);
}

/* The lines of a layer whose gradient is made, and used, while it is in cache. */
static size_t block_lines(const nnb_model *net, const nnbi_layer *layer) {
    size_t bytes = nnbi_blas()->small_products ? 1 << 18 : 1 << 20;
    size_t lines = nnbi_max(bytes / (layer->stride * net->element_size), 96) / 6 * 6;
    return nnbi_min(lines, layer->lines);
}

static void equip_team(nnbi_pass *pass, nnbi_pool *pool, nnbi_worker *first, bool gradients) {
    const nnb_model *net = pass->net;
    size_t units = 0;
    for (size_t l = 0; l < net->depth; l++)
        units += kept_units(&net->layers[l]);
    if (!gradients)
        return;
    first->gradient = nnbi_take(pool, net->storage, net->element_size);
    first->kept = nnbi_take(pool, pass->chunk_tiles, sizeof *first->kept);
    for (size_t i = 0; first->kept && i < pass->chunk_tiles; i++) {
        first->kept[i].values =
            nnbi_take_scratch(pool, net->units * pass->capacity, net->element_size);
        first->kept[i].operands =
            nnbi_take_scratch(pool, units * pass->capacity, net->element_size);
    }
}

static void equip_worker(nnbi_pass *pass, nnbi_pool *pool, nnbi_worker *worker) {
    const nnb_model *net = pass->net;
    size_t size = net->element_size, block = 0;
    for (const nnbi_layer *l = net->layers; l < net->layers + net->depth; l++)
        block = nnbi_max(block, block_lines(net, l) * l->stride);
    nnbi_tile_init(&worker->tile, pool, net, pass->capacity, true);
    worker->targets = nnbi_take_scratch(pool, net->outputs * pass->capacity, size);
    worker->sigma = nnbi_take_scratch(pool, net->outputs * pass->capacity, size);
    worker->row_weights = nnbi_take_scratch(pool, pass->capacity, size);
    worker->block = nnbi_take_scratch(pool, block, size);
    worker->output_losses = nnbi_take(pool, net->outputs, sizeof(double));
}

void nnbi_pass_init(nnbi_pass *pass, nnbi_pool *pool, const nnb_model *net, nnbi_host *host,
                    const nnbi_record *settings, int threads, size_t rows, bool gradients) {
    const double step_passes = 16; /* an update, in forward passes of one sample */
    size_t size = net->element_size;
    bool large = nnbi_weight_bytes(net) > LARGE_NETWORK;
    rows = nnbi_pad(nnbi_max(rows, 1), size);
    *pass =
        (nnbi_pass){.net = net,
                    .host = host,
                    .loss = (nnb_loss)settings->loss,
                    .huber_delta = settings->huber_delta,
                    .threads = nnbi_tile_threads(
                        net, threads, gradients ? 3 * (double)rows + step_passes : (double)rows),
                    .capacity = nnbi_min(nnbi_tile_capacity(net), rows),
                    .shares_weights = large && gradients};
    if (!pass->shares_weights)
        pass->threads = nnbi_min(pass->threads, rows / nnbi_per_line(size));
    pass->chunk_tiles = 1;
    if (pass->shares_weights) {
        size_t each = nnbi_divide_up(nnbi_min(rows, CHUNK_ROWS), pass->capacity * pass->threads);
        pass->chunk_tiles = each * pass->threads;
    }
    pass->output_losses = nnbi_take_scratch(
        pool, net->outputs + LOSS_AND_MASS + (gradients ? net->storage : 0), sizeof(double));
    pass->workers = nnbi_take(pool, pass->threads, sizeof *pass->workers);
    for (size_t t = 0; pass->workers && t < pass->threads; t++) {
        pass->gradient = pass->output_losses + net->outputs + LOSS_AND_MASS;
        equip_worker(pass, pool, &pass->workers[t]);
        if (t == 0 || !pass->shares_weights)
            equip_team(pass, pool, &pass->workers[t], gradients);
    }
}

/* One run of the threads. */
typedef struct {
    nnbi_pass *pass;
    const nnbi_samples *samples;
    nnbi_rows rows;
    double factor;
    bool gradient;
    const nnbi_update_rule *rule; /* or NULL, to leave the gradient with worker 0 */
    const nnbi_training *training;
} task;

/* Threads that work on the same rows and the same gradient. */
typedef struct {
    nnbi_worker *self, *first;
    size_t member, members;
} team;

/* Rows whose tiles are all kept at once. */
typedef struct {
    nnbi_rows rows;
    size_t tile_rows;
    bool first, last;
} chunk;

static void keep_operands(const nnbi_tile *tile, void *kept) {
    const nnb_model *net = tile->net;
    for (size_t l = 0; l < net->depth; l++) {
        const nnbi_layer *layer = &net->layers[l];
        const void *delta = nnbi_units(tile, tile->deltas, l + 1);
        size_t copied = layer->by_output ? layer->outputs * tile->lanes * net->element_size : 0;
        memcpy(kept, delta, copied);
        if (!layer->narrow)
            tile->kernels->transpose((char *)kept + copied, layer->stride,
                                     layer->by_output ? nnbi_units(tile, tile->values, l) : delta,
                                     layer->columns, tile->lanes);
        kept = nnbi_at(kept, kept_units(layer) * tile->lanes, net->element_size);
    }
}

static void propagate_chunk(const task *t, const team *us, const chunk *c) {
    nnbi_tile *tile = &us->self->tile;
    void *own_values = tile->values;
    for (size_t i = us->member; i * c->tile_rows < c->rows.count; i += us->members) {
        size_t skipped = i * c->tile_rows;
        nnbi_rows rows = {c->rows.index, c->rows.first + skipped,
                          nnbi_min(c->tile_rows, c->rows.count - skipped)};
        if (t->gradient)
            tile->values = us->first->kept[i].values;
        us->self->loss += nnbi_worker_propagate(us->self, t->pass, t->samples, &rows, t->gradient,
                                                t->factor, !t->rule);
        if (t->gradient)
            keep_operands(tile, us->first->kept[i].operands);
    }
    tile->values = own_values;
}

/* ∇W = Aᵀ Δ for some lines of a layer, whose operands start `skipped_units` into the kept ones. */
static void multiply_block(const nnb_model *net, const team *us, const chunk *c,
                           const nnbi_layer *layer, size_t skipped_units, nnbi_range lines,
                           void *to) {
    size_t size = net->element_size;
    for (size_t i = 0; i * c->tile_rows < c->rows.count; i++) {
        size_t rows = nnbi_min(c->tile_rows, c->rows.count - i * c->tile_rows);
        size_t lanes = nnbi_pad(rows, size);
        const void *a = nnbi_at(us->first->kept[i].values, layer->first_unit * lanes, size);
        const void *kept = nnbi_at(us->first->kept[i].operands, skipped_units * lanes, size);
        const void *turned = nnbi_at(kept, layer->by_output ? layer->outputs * lanes : 0, size);
        nnbi_gemm(&(nnbi_product){
            .type = net->type,
            .m = lines.count,
            .n = layer->narrow ? layer->columns : nnbi_pad(layer->columns, size),
            .k = layer->narrow ? lanes : rows,
            .a = {nnbi_at(layer->by_output ? kept : a, lines.first * lanes, size), lanes, false},
            .b = layer->narrow ? (nnbi_operand){a, lanes, true}
                               : (nnbi_operand){turned, layer->stride, false},
            .c = to,
            .c_stride = layer->stride,
            .accumulate = i > 0 || !c->first});
    }
}

static void update_block(const task *t, nnbi_worker *self, const nnbi_layer *layer,
                         nnbi_range lines, const void *gradient) {
    const nnb_model *net = t->pass->net;
    const nnbi_training *state = t->training;
    size_t size = net->element_size, columns = nnbi_pad(layer->columns, size);
    bool ends_in_biases = !layer->by_output && lines.first + lines.count == layer->lines;
    const nnbi_range parts[] = {{0, lines.count - ends_in_biases},
                                {lines.count - 1, ends_in_biases}};
    for (size_t i = 0; i < 2; i++) {
        size_t at = layer->offset + (lines.first + parts[i].first) * layer->stride;
        nnbi_update_block block = {
            .weights = nnbi_at(net->weights, at, size),
            .first_moment = state->first_moment ? nnbi_at(state->first_moment, at, size) : NULL,
            .second_moment = state->second_moment ? nnbi_at(state->second_moment, at, size) : NULL,
            .gradient = nnbi_at(gradient, parts[i].first * layer->stride, size),
            .lines = parts[i].count,
            .columns = columns,
            .stride = layer->stride,
            .penalised = i == 1             ? 0
                         : layer->by_output ? layer->inputs
                                            : columns};
        if (block.lines > 0 && !self->tile.kernels->update(t->rule, &block))
            self->overflowed = true;
    }
}

static void *lines_of(const nnb_model *net, void *block, const nnbi_layer *layer, size_t line) {
    return nnbi_at(block, layer->offset + line * layer->stride, net->element_size);
}

/* This member's lines of each layer. If `stepping`, the chunk completes the gradient. */
static void multiply_chunk(const task *t, const team *us, const chunk *c, bool stepping) {
    const nnb_model *net = t->pass->net;
    size_t skipped_units = 0;
    for (const nnbi_layer *l = net->layers; l < net->layers + net->depth; l++) {
        nnbi_range mine = nnbi_share(l->lines, 1, us->member, us->members);
        size_t step = block_lines(net, l);
        for (size_t done = 0; done < mine.count; done += step) {
            nnbi_range lines = {mine.first + done, nnbi_min(step, mine.count - done)};
            /* A narrow product leaves its padding alone, so it needs the zeroed gradient. */
            void *to = stepping && c->first && !l->narrow
                           ? us->self->block
                           : lines_of(net, us->first->gradient, l, lines.first);
            multiply_block(net, us, c, l, skipped_units, lines, to);
            if (stepping)
                update_block(t, us->self, l, lines, to);
        }
        skipped_units += kept_units(l);
    }
}

static double loss_so_far(const nnbi_pass *pass, size_t threads) {
    double loss = 0;
    for (size_t i = 0; i < threads; i++)
        loss += pass->workers[i].loss;
    return loss;
}

/* Adds the teams' gradients into the first, and steps. */
static void gather_gradients(const task *t, size_t teams, size_t thread, size_t threads) {
    const nnb_model *net = t->pass->net;
    nnbi_worker *workers = t->pass->workers;
    bool stepping = t->rule && isfinite(loss_so_far(t->pass, threads));
    for (const nnbi_layer *l = net->layers; l < net->layers + net->depth; l++) {
        nnbi_range lines = nnbi_share(l->lines, 1, thread, threads);
        void *sum = lines_of(net, workers[0].gradient, l, lines.first);
        for (size_t i = 1; i < teams; i++)
            workers[thread].tile.kernels->add(
                sum, lines_of(net, workers[i].gradient, l, lines.first), lines.count * l->stride);
        if (stepping && lines.count > 0)
            update_block(t, &workers[thread], l, lines, sum);
    }
}

static void run_thread(void *context, size_t thread, size_t threads) {
    const task *t = context;
    const nnbi_pass *pass = t->pass;
    size_t size = pass->net->element_size;
    bool one_team = pass->shares_weights && t->gradient;
    size_t teams = one_team ? 1 : threads;
    team us = {&pass->workers[thread], &pass->workers[one_team ? 0 : thread], one_team ? thread : 0,
               one_team ? threads : 1};
    nnbi_range ours = nnbi_share(t->rows.count, nnbi_per_line(size), one_team ? 0 : thread, teams);
    if (ours.count == 0 && t->gradient && us.member == 0)
        memset(us.first->gradient, 0, nnbi_weight_bytes(pass->net));

    size_t chunk_rows = pass->chunk_tiles * pass->capacity;
    for (size_t done = 0; done < ours.count; done += chunk_rows) {
        size_t count = nnbi_min(chunk_rows, ours.count - done);
        /* Equal tiles, and equally many for each member. */
        size_t tiles = nnbi_min(pass->chunk_tiles,
                                nnbi_divide_up(count, pass->capacity * us.members) * us.members);
        chunk c = {{t->rows.index, t->rows.first + ours.first + done, count},
                   nnbi_pad(nnbi_divide_up(count, tiles), size),
                   done == 0,
                   done + count == ours.count};
        propagate_chunk(t, &us, &c);
        if (!t->gradient)
            continue;
        nnbi_team_wait(us.members);
        multiply_chunk(t, &us, &c,
                       t->rule && teams == 1 && c.last && isfinite(loss_so_far(pass, threads)));
        if (!c.last)
            nnbi_team_wait(us.members);
    }
    if (t->gradient && teams > 1) {
        nnbi_team_wait(threads);
        gather_gradients(t, teams, thread, threads);
    }
}

static void step_thread(void *context, size_t thread, size_t threads) {
    gather_gradients(context, 1, thread, threads);
}

/* Returns the loss, or NaN if a step overflowed. */
static double run(task *t, nnbi_task *body) {
    nnbi_pass *pass = t->pass;
    for (size_t i = 0; i < pass->threads; i++) {
        pass->workers[i].loss = 0;
        pass->workers[i].overflowed = false;
    }
    nnbi_team_run(pass->threads, pass->host->mode, body, t);
    for (size_t i = 0; i < pass->threads; i++)
        if (pass->workers[i].overflowed)
            return NAN;
    return loss_so_far(pass, pass->threads);
}

/* Sums the rows of all ranks into the pass's results. */
static nnbi_pass_result sum_rows(task t, double mass) {
    nnbi_pass *pass = t.pass;
    const nnb_model *net = pass->net;
    size_t results = net->outputs + LOSS_AND_MASS + (t.gradient ? net->storage : 0);
    double *loss = pass->output_losses + net->outputs;
    memset(pass->output_losses, 0, results * sizeof(double));
    for (size_t end = t.rows.first + t.rows.count; t.rows.first < end;
         t.rows.first += t.rows.count) {
        t.rows.count = nnbi_min(SEGMENT_ROWS, end - t.rows.first);
        *loss += run(&t, run_thread);
        for (size_t i = 0; t.gradient && i < net->storage; i++)
            pass->gradient[i] += nnbi_read(pass->workers[0].gradient, i, net->type);
    }
    for (nnbi_worker *w = pass->workers; w < pass->workers + pass->threads; w++)
        for (size_t k = 0; k < net->outputs; k++) {
            pass->output_losses[k] += w->output_losses[k];
            w->output_losses[k] = 0;
        }
    loss[1] = mass;
    nnbi_sum_ranks(pass->host, pass->output_losses, results);
    return (nnbi_pass_result){loss[0], loss[1]};
}

double nnbi_pass_sum(nnbi_pass *pass, const nnbi_samples *samples, double *gradient) {
    double loss =
        sum_rows((task){pass, samples, samples->rows, 1, gradient != NULL, NULL, NULL}, 0).loss;
    if (gradient)
        nnbi_unroll(pass->net, pass->gradient, NNB_F64, gradient);
    return loss;
}

nnbi_pass_result nnbi_pass_step(nnbi_pass *pass, const nnbi_samples *samples, nnbi_rows rows,
                                double mass, const nnbi_update_rule *rule,
                                const nnbi_training *training) {
    task t = {pass, samples, rows, 1 / mass, true, rule, training};
    if (!nnbi_distributed(pass->host) && rows.count <= SEGMENT_ROWS)
        return (nnbi_pass_result){run(&t, run_thread), mass};
    nnbi_pass_result result = sum_rows((task){pass, samples, rows, 1, true, NULL, NULL}, mass);
    if (!isfinite(result.loss) || result.mass == 0)
        return result;
    for (size_t i = 0; i < pass->net->storage; i++)
        nnbi_write(pass->workers[0].gradient, i, pass->net->type, pass->gradient[i] / result.mass);
    result.loss += run(&t, step_thread);
    return result;
}
