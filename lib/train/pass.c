#include "train/pass_threads.h"

#include <math.h>
#include <string.h>

enum {
    LARGE_NETWORK = 1 << 17, /* bytes of weights from which a gradient no longer stays in cache */
    SEGMENT_ROWS = 1 << 16,  /* summed in the model's precision, before the sum goes on in double */
    LOSS_AND_MASS = 2
};

static void equip_worker(nnbi_pass *pass, nnbi_pool *pool, nnbi_worker *worker) {
    const nnb_model *net = pass->net;
    size_t size = net->element_size;
    nnbi_tile_init(&worker->tile, pool, net, pass->capacity, true);
    worker->targets = nnbi_take_scratch(pool, net->outputs * pass->capacity, size);
    worker->sigma = nnbi_take_scratch(pool, net->outputs * pass->capacity, size);
    worker->row_weights = nnbi_take_scratch(pool, pass->capacity, size);
    worker->output_losses = nnbi_take(pool, net->outputs, sizeof(double));
}

/* A step moves the weights between the cores, which each thread's rows must repay; sooner if they
 * would not stay in one core's cache anyway. */
static size_t threads_for(const nnb_model *net, int most, size_t rows, bool gradients) {
    const double passes = 3, update_passes = 16; /* in forward passes of one sample */
    const double meetings = 2;                   /* of the threads, to a prediction's one */
    double work = gradients ? (passes * (double)rows + update_passes) / meetings : (double)rows;
    size_t least_rows = nnbi_weight_bytes(net) > NNBI_CACHED_BYTES ? 16 : 24;
    return nnbi_min(nnbi_tile_threads(net, most, work), nnbi_max(rows / least_rows, 1));
}

void nnbi_pass_init(nnbi_pass *pass, nnbi_pool *pool, const nnb_model *net, nnbi_host *host,
                    const nnbi_record *settings, int threads, size_t rows, bool gradients) {
    size_t lanes = nnbi_pad(nnbi_max(rows, 1), net->element_size);
    *pass = (nnbi_pass){.net = net,
                        .host = host,
                        .loss = (nnb_loss)settings->loss,
                        .huber_delta = settings->huber_delta,
                        .threads = threads_for(net, threads, rows, gradients),
                        .capacity = nnbi_min(nnbi_tile_capacity(net, false), lanes),
                        .shares_weights = gradients && nnbi_weight_bytes(net) > LARGE_NETWORK};
    pass->output_losses = nnbi_take_scratch(
        pool, net->outputs + LOSS_AND_MASS + (gradients ? net->storage : 0), sizeof(double));
    pass->workers = nnbi_take(pool, pass->threads, sizeof *pass->workers);
    if (pool->status == NNB_OK)
        pool->status = nnbi_blas_reserve();
    if (pool->status != NNB_OK)
        return;
    pass->gradient = pass->output_losses + net->outputs + LOSS_AND_MASS;
    for (size_t t = 0; t < pass->threads; t++)
        equip_worker(pass, pool, &pass->workers[t]);
    if (pass->shares_weights)
        nnbi_equip_for_weights(pass, pool, lanes);
    else if (gradients)
        nnbi_equip_for_rows(pass, pool);
}

static nnbi_task *way_of(const nnbi_pass_task *t) {
    return t->gradient && t->pass->shares_weights ? nnbi_share_weights : nnbi_share_rows;
}

/* Steps by the gradient that worker 0 holds. */
static void step_thread(void *context, size_t thread, size_t threads) {
    const nnbi_pass_task *t = context;
    const nnb_model *net = t->pass->net;
    nnbi_worker *workers = t->pass->workers;
    for (const nnbi_layer *l = net->layers; l < net->layers + net->depth; l++) {
        nnbi_range lines = nnbi_share(l->lines, 1, thread, threads);
        nnbi_worker_step(&workers[thread], t, l, lines,
                         nnbi_line_of(net, workers[0].gradient, l, lines.first));
    }
}

/* Returns the loss, or NaN if a step overflowed. */
static double run(nnbi_pass_task *t, nnbi_task *body) {
    nnbi_pass *pass = t->pass;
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

/* Sums the rows of all ranks into the pass's results. */
static nnbi_pass_result sum_rows(nnbi_pass_task t, double mass) {
    nnbi_pass *pass = t.pass;
    const nnb_model *net = pass->net;
    size_t results = net->outputs + LOSS_AND_MASS + (t.gradient ? net->storage : 0);
    double *loss = pass->output_losses + net->outputs;
    memset(pass->output_losses, 0, results * sizeof(double));
    for (size_t end = t.rows.first + t.rows.count; t.rows.first < end;
         t.rows.first += t.rows.count) {
        t.rows.count = nnbi_min(SEGMENT_ROWS, end - t.rows.first);
        *loss += run(&t, way_of(&t));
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
        sum_rows((nnbi_pass_task){pass, samples, samples->rows, 1, gradient != NULL, NULL, NULL}, 0)
            .loss;
    if (gradient)
        nnbi_unroll(pass->net, pass->gradient, NNB_F64, gradient);
    return loss;
}

nnbi_pass_result nnbi_pass_step(nnbi_pass *pass, const nnbi_samples *samples, nnbi_rows rows,
                                double mass, const nnbi_update_rule *rule,
                                const nnbi_training *training) {
    nnbi_pass_task t = {pass, samples, rows, 1 / mass, true, rule, training};
    if (!nnbi_distributed(pass->host) && rows.count <= SEGMENT_ROWS)
        return (nnbi_pass_result){run(&t, way_of(&t)), mass};
    nnbi_pass_result result =
        sum_rows((nnbi_pass_task){pass, samples, rows, 1, true, NULL, NULL}, mass);
    if (!isfinite(result.loss) || result.mass == 0)
        return result;
    for (size_t i = 0; i < pass->net->storage; i++)
        nnbi_write(pass->workers[0].gradient, i, pass->net->type, pass->gradient[i] / result.mass);
    result.loss += run(&t, step_thread);
    return result;
}
