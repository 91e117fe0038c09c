#include "base/assert.h"
#include "data/bundles.h"
#include "objective/pass_threads.h"
#include "objective/terms.h"

#include <math.h>
#include <string.h>

enum {
    LARGE_NETWORK = 1 << 17, /* bytes of weights from which a gradient no longer stays in cache */
    SEGMENT_ROWS = 1 << 16   /* summed in the model's precision, before the sum goes on in double */
};

/* Places in the pass's sums, after the outputs' losses. */
enum { SUM_OF_LOSS, SUM_OF_WEIGHT, SUM_OF_GRADIENT };

/* A step moves the weights between the cores, which each thread's rows must repay; sooner if they
 * would not stay in one core's cache anyway. */
static size_t threads_for(const nnb_model *net, int most, size_t rows, bool gradients) {
    enum { ROWS_A_THREAD = 24, ROWS_A_THREAD_UNCACHED = 16 };
    const double passes = 3, update_passes = 16; /* in forward passes of one sample */
    const double meetings = 2;                   /* of the threads, to a prediction's one */
    double work = gradients ? (passes * (double)rows + update_passes) / meetings : (double)rows;
    size_t least_rows =
        nnbi_block_bytes(net) > NNBI_CACHED_BYTES ? ROWS_A_THREAD_UNCACHED : ROWS_A_THREAD;
    return nnbi_min(nnbi_tile_threads(net, most, work), nnbi_max(rows / least_rows, 1));
}

static size_t sum_count(const nnb_model *net, bool gradient) {
    return net->outputs + SUM_OF_GRADIENT + (gradient ? net->storage : 0);
}

void nnbi_pass_init(nnbi_pass *pass, nnbi_pool *pool, nnbi_loss_function function, nnbi_host *host,
                    int threads, size_t rows, bool gradients) {
    const nnb_model *net = function.net;
    size_t lanes = nnbi_pad(nnbi_max(rows, 1), net->element_size);
    *pass = (nnbi_pass){
        .function = function, .host = host, .threads = threads_for(net, threads, rows, gradients)};
    pass->sums = nnbi_allocate_scratch(pool, sum_count(net, gradients), sizeof(double));
    pass->handover = nnbi_allocate(pool, 1, sizeof *pass->handover);
    pass->workers = nnbi_allocate(pool, pass->threads, sizeof *pass->workers);
    if (pool->status == NNB_OK)
        pool->status = nnbi_blas_reserve();
    if (pool->status != NNB_OK)
        return;
    bool jets = nnbi_has_derivative_terms(&function);
    size_t capacity = nnbi_min(nnbi_tile_capacity(net, false), lanes);
    for (nnbi_worker *w = pass->workers; w < pass->workers + pass->threads; w++) {
        nnbi_worker_init(w, pool, net, capacity, function.has_slopes);
        nnbi_equip_for_terms(w, pool, &function);
    }
    /* A BLAS that packs has long tiles, so for one thread a copy of the factors gains nothing. */
    bool needs_factors = pass->threads > 1 || nnbi_blas()->small_products;
    if (gradients && !jets && needs_factors && nnbi_block_bytes(net) > LARGE_NETWORK)
        nnbi_allocate_for_weights(pass, pool, lanes);
    else if (gradients)
        nnbi_allocate_for_rows(pass, pool);
}

/* Steps by the gradient that worker 0 holds. */
static void step_thread(void *context, size_t thread, size_t threads) {
    const nnbi_pass_task *t = context;
    const nnb_model *net = t->pass->function.net;
    nnbi_worker *workers = t->pass->workers;
    for (const nnbi_layer *l = net->layers; l < net->layers + net->block_layers; l++) {
        nnbi_range lines = nnbi_own_lines(l, thread, threads);
        nnbi_worker_step(&workers[thread], t, l, lines,
                         nnbi_line_of(l, workers[0].gradient, lines.first));
    }
}

/* Returns the loss, or NaN if a step overflowed. */
static double run_threads(nnbi_pass_task *t, nnbi_task *body) {
    const nnbi_pass *pass = t->pass;
    for (size_t i = 0; i < pass->threads; i++) {
        pass->workers[i].loss = 0;
        pass->workers[i].overflowed = false;
    }
    nnbi_team_run(pass->threads, pass->host->mode, body, t);
    for (size_t i = 0; i < pass->threads; i++)
        if (pass->workers[i].overflowed)
            return NAN;
    return nnbi_loss_so_far(pass, pass->threads);
}

static double run_rows(nnbi_pass_task *t) {
    NNBI_ASSERT(!t->wanted.deltas || t->pass->workers[0].gradient);
    bool hands_over = t->wanted.deltas && t->pass->threads > 1;
    if (hands_over)
        nnbi_begin_handover(t->pass->handover);
    double loss =
        run_threads(t, t->wanted.deltas && t->pass->factors ? nnbi_share_weights : nnbi_share_rows);
    if (hands_over)
        nnbi_end_handover(t->pass->handover, t->input.rows.count);
    return loss;
}

/* Sums the rows of all ranks. Returns the sums that follow the outputs' losses. */
static const double *sum_rows(const nnbi_pass *pass, nnbi_pass_input input, bool gradient,
                              double own_weight) {
    const nnb_model *net = pass->function.net;
    nnbi_pass_task t = {
        pass, input, {.factor = 1, .deltas = gradient, .output_losses = true}, NULL};
    double *sums = pass->sums + net->outputs;
    memset(pass->sums, 0, sum_count(net, gradient) * sizeof(double));
    for (size_t done = 0; done < input.rows.count; done += t.input.rows.count) {
        size_t end = nnbi_min(done + SEGMENT_ROWS, input.rows.count);
        t.input.rows = nnbi_rows_between(&input.rows, done,
                                         nnbi_bundle_boundary(input.samples, &input.rows, end));
        sums[SUM_OF_LOSS] += run_rows(&t);
        for (size_t i = 0; gradient && i < net->storage; i++)
            sums[SUM_OF_GRADIENT + i] += nnbi_read(pass->workers[0].gradient, i, net->type);
    }
    for (nnbi_worker *w = pass->workers; w < pass->workers + pass->threads; w++)
        for (size_t k = 0; k < net->outputs; k++) {
            pass->sums[k] += w->output_losses[k];
            w->output_losses[k] = 0;
        }
    sums[SUM_OF_WEIGHT] = own_weight;
    nnbi_sum_ranks(pass->host, pass->sums, sum_count(net, gradient));
    return sums;
}

double nnbi_pass_sum(const nnbi_pass *pass, nnbi_pass_input input, double *gradient,
                     double *output_losses) {
    const nnb_model *net = pass->function.net;
    NNBI_ASSERT(nnbi_is_sound_block(net, input.weights));
    const double *sums = sum_rows(pass, input, gradient != NULL, 0);
    if (gradient)
        nnbi_unroll(net, sums + SUM_OF_GRADIENT, NNB_F64, gradient);
    if (output_losses)
        memcpy(output_losses, pass->sums, net->outputs * sizeof(double));
    return sums[SUM_OF_LOSS];
}

bool nnbi_steps_by_rows(const nnbi_pass *pass, size_t rows) {
    const nnb_model *net = pass->function.net;
    /* Each row is a sweep over the weights, which only the nearest caches make cheap. But it is
     * still cheaper than packing them. */
    size_t most = pass->factors ? 1 : nnbi_per_cache_line(net->element_size) / 4;
    if (!nnbi_blas()->small_products)
        most = NNBI_ROW_GROUP;
    return rows > 0 && rows <= most && !nnbi_distributed(pass->host) &&
           !nnbi_has_derivative_terms(&pass->function);
}

/* A band's gradient is used while it is in the nearest cache. */
static double step_by_rows(const nnbi_pass_task *t) {
    enum { BAND_BYTES = 1 << 14 };
    const nnb_model *net = t->pass->function.net;
    nnbi_worker *worker = t->pass->workers;
    worker->loss = 0;
    nnbi_worker_propagate_rows(worker, &t->pass->function, &t->input, t->wanted);
    bool finite = true;
    for (size_t l = 0; l < net->depth && isfinite(worker->loss); l++) {
        const nnbi_layer *layer = &net->layers[l];
        void *gradient = nnbi_line_of(layer, worker->gradient, 0);
        size_t line_bytes = layer->stride * layer->element_size, band = layer->lines;
        if (band * line_bytes > BAND_BYTES)
            band = nnbi_max(BAND_BYTES / line_bytes, 1);
        for (size_t first = 0; first < layer->lines; first += band) {
            nnbi_range lines = {first, nnbi_min(band, layer->lines - first)};
            nnbi_layer_gradient_of_rows(&worker->tile, l, lines, t->input.rows.count, gradient);
            finite &= nnbi_step_lines(worker->tile.kernels, t->step, layer, lines, gradient, false);
        }
    }
    return finite ? worker->loss : NAN;
}

nnbi_step_result nnbi_pass_step(const nnbi_pass *pass, nnbi_pass_input input, double own_weight,
                                const nnbi_step *step) {
    const nnb_model *net = pass->function.net;
    NNBI_ASSERT(!step || step->weights == input.weights);
    nnbi_pass_task t = {pass, input, {.factor = 1 / own_weight, .deltas = true}, step};
    if (input.rows.count == 0 && !nnbi_distributed(pass->host)) /* a bundle took its rows along */
        return (nnbi_step_result){0, 0};
    if (step && nnbi_steps_by_rows(pass, input.rows.count))
        return (nnbi_step_result){step_by_rows(&t), own_weight};
    if (!nnbi_distributed(pass->host) && input.rows.count <= SEGMENT_ROWS)
        return (nnbi_step_result){run_rows(&t), own_weight};
    const double *sums = sum_rows(pass, input, true, own_weight);
    nnbi_step_result result = {sums[SUM_OF_LOSS], sums[SUM_OF_WEIGHT]};
    if (!isfinite(result.loss) || result.total_weight == 0)
        return result;
    for (size_t i = 0; i < net->storage; i++)
        nnbi_write(pass->workers[0].gradient, i, net->type,
                   sums[SUM_OF_GRADIENT + i] / result.total_weight);
    if (step)
        result.loss += run_threads(&t, step_thread);
    return result;
}
