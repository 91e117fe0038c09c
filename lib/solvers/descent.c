/* Gradient descent, Adam and SOAP, by minibatches. */
#include "solvers/descent.h"

#include "base/error.h"
#include "base/random.h"
#include "data/bundles.h"
#include "data/gather.h"
#include "solvers/soap.h"

#include <math.h>

static const double ADAM_BETA2 = 0.999, ADAM_EPSILON = 1e-8, PI = 3.14159265358979323846;
/* A loss that has grown so many times has exploded, though it has yet to overflow. */
static const double EXPLOSION = 1e20;

/* SOAP's bases change, so it forgets sooner. Its first ones rest on few gradients. */
static const double SOAP_BETA2 = 0.99, SOAP_WARM_UP = 50;

static nnbi_step_result step_by_soap(const nnbi_objective *objective,
                                     const nnbi_candidate *candidate, nnbi_optimiser *optimiser,
                                     nnbi_pass_input input, nnbi_minibatch batch,
                                     const nnbi_step *step) {
    nnbi_step_result result = nnbi_pass_step(&objective->pass, input, batch.own_weight, NULL);
    if (!isfinite(result.loss) || result.total_weight == 0)
        return result;
    nnbi_add_penalty_to_block(objective->net, candidate, 1 / batch.epoch_weight,
                              nnbi_held_gradient(&objective->pass));
    if (!nnbi_soap_step(optimiser->soap, objective, step, optimiser->steps + 1))
        result.loss = NAN;
    return result;
}

nnbi_step_result nnbi_descent_step(const nnbi_objective *objective, nnbi_candidate *candidate,
                                   const nnb_fit_options *settings, nnbi_optimiser *optimiser,
                                   nnbi_minibatch batch) {
    double rate = settings->learning_rate, step_number = (double)optimiser->steps + 1;
    if (settings->schedule == NNB_COSINE) {
        double fraction = optimiser->rows_seen / (batch.epoch_rows * (double)settings->epochs);
        rate *= (1 + cos(PI * fmin(fraction, 1))) / 2;
    }
    if (optimiser->soap)
        rate *= fmin(step_number / SOAP_WARM_UP, 1);
    nnbi_step step = {
        {.kind = optimiser->kind,
         .rate = rate,
         .momentum = settings->momentum,
         .penalty = candidate->lambda > 0 ? candidate->lambda / batch.epoch_weight : 0,
         .decay = rate * settings->weight_decay},
        candidate->weights,
        optimiser->first_moment,
        optimiser->second_moment};
    if (optimiser->kind == NNBI_ADAPTIVE) {
        double beta2 = optimiser->soap ? SOAP_BETA2 : ADAM_BETA2;
        double second_correction = sqrt(1 - pow(beta2, step_number));
        step.rule.rate *= second_correction / (1 - pow(settings->momentum, step_number));
        step.rule.beta2 = beta2;
        step.rule.epsilon = ADAM_EPSILON * second_correction;
    }
    nnbi_pass_input input = nnbi_input_at(objective, candidate);
    input.rows = batch.rows;
    nnbi_step_result result =
        optimiser->soap ? step_by_soap(objective, candidate, optimiser, input, batch, &step)
                        : nnbi_pass_step(&objective->pass, input, batch.own_weight, &step);
    optimiser->steps += isfinite(result.loss) && result.total_weight > 0;
    return result;
}

/* The weights to return to after a divergence. Those at the start of an epoch become `safe` once
 * its first step has had a sound loss. */
typedef struct {
    void *safe, *untested;
    double ceiling; /* of a sound loss */
} fallback;

/* Returns the mean loss of the steps. Each rank gives a step its share of the minibatch. */
static double run_epoch(const nnbi_objective *objective, nnbi_candidate *candidate,
                        const nnbi_run *run, nnbi_rows rows, fallback *saved) {
    const nnbi_samples *samples = objective->samples;
    size_t all = (size_t)samples->all_rows,
           batch = nnbi_min((size_t)run->settings->batch_size, all);
    double loss = 0, mean_weight = samples->total_weight / samples->all_rows;
    nnbi_copy_block(objective->net, saved->untested, candidate->weights);
    for (size_t done = 0, first = 0; done < all && isfinite(loss); done += batch) {
        size_t reached = nnbi_min(done + batch, all);
        size_t end = rows.count == all ? reached : nnbi_rescale(reached, rows.count, all);
        size_t count = nnbi_bundle_boundary(samples, &rows, nnbi_max(end, first)) - first;
        nnbi_minibatch minibatch = {{rows.index, rows.first + first, count},
                                    (double)count * mean_weight,
                                    samples->all_rows,
                                    samples->total_weight};
        loss +=
            nnbi_descent_step(objective, candidate, run->settings, run->optimiser, minibatch).loss;
        run->optimiser->rows_seen += (double)(reached - done);
        first += count;
        double mean = loss / ((double)reached * mean_weight);
        if (done == 0 && mean < saved->ceiling)
            *saved = (fallback){saved->untested, saved->safe,
                                fmin(saved->ceiling, EXPLOSION * (mean + 1))};
    }
    return loss / samples->total_weight;
}

/* No later step tests the weights that the last one left, so a tile of rows does. */
static bool ends_below(const nnbi_objective *objective, const nnbi_candidate *candidate,
                       double ceiling) {
    nnbi_samples few = *objective->samples;
    few.rows.count = nnbi_min(few.rows.count, objective->pass.workers->tile.capacity);
    return nnbi_plain_loss(objective, &few, candidate->weights, NULL) / few.total_weight < ceiling;
}

/* `order` is NULL unless the rows are shuffled. */
static void run_epochs(const nnbi_objective *objective, nnbi_candidate *candidate, nnbi_run *run,
                       nnbi_monitor *monitor, size_t *order, fallback saved) {
    const nnbi_samples *samples = objective->samples;
    uint64_t seed =
        nnbi_stream((uint64_t)run->settings->seed, (uint64_t)objective->host->ranks.rank);
    nnbi_rows rows = order ? (nnbi_rows){order, 0, samples->rows.count} : samples->rows;
    double cost = 0;
    nnbi_copy_block(objective->net, saved.safe, candidate->weights);
    for (bool going = run->epochs_done < run->epochs; going;) {
        /* By the seed and the epoch alone, so that a checkpoint needs no other random state. */
        if (order)
            nnbi_shuffle_bundles(samples, order, nnbi_stream(seed, (uint64_t)run->epochs_done));
        cost = run_epoch(objective, candidate, run, rows, &saved);
        cost += nnbi_agreed_penalty(objective, candidate) / samples->total_weight;
        going = cost < saved.ceiling && nnbi_end_epoch(run, monitor, candidate, cost);
    }
    if (!(cost < saved.ceiling) || !ends_below(objective, candidate, saved.ceiling)) {
        nnbi_copy_block(objective->net, candidate->weights, saved.safe);
        run->stop = NNB_STOP_DIVERGED;
    }
}

nnb_status nnbi_descend(const nnbi_objective *objective, nnbi_candidate *candidate, nnbi_run *run,
                        nnbi_monitor *monitor) {
    const nnbi_samples *samples = objective->samples;
    const nnb_model *net = objective->net;
    nnbi_pool pool = {0};
    bool shuffled = run->settings->shuffle && (double)run->settings->batch_size < samples->all_rows;
    size_t room = samples->rows.count * (samples->own.summed ? 2 : 1);
    size_t *order = shuffled ? nnbi_allocate_scratch(&pool, room, sizeof *order) : NULL;
    fallback saved = {nnbi_allocate_scratch(&pool, net->storage, net->element_size),
                      nnbi_allocate_scratch(&pool, net->storage, net->element_size), INFINITY};
    nnb_status status = nnbi_agree(objective->host, pool.status);
    nnbi_samples gathered = *samples;
    if (shuffled && run->epochs > 1)
        nnbi_gather_rows(&gathered, &pool);
    nnbi_objective on_gathered = nnbi_on_samples(objective, &gathered);
    if (status == NNB_OK)
        run_epochs(&on_gathered, candidate, run, monitor, order, saved);
    nnbi_free_pool(&pool);
    return status;
}
