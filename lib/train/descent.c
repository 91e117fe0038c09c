/* Gradient descent and Adam, by minibatches. */
#include "base/error.h"
#include "base/random.h"
#include "train/solver.h"

#include <math.h>
#include <string.h>

static const double ADAM_BETA2 = 0.999, ADAM_EPSILON = 1e-8, PI = 3.14159265358979323846;

nnbi_pass_result nnbi_descent_step(nnbi_pass *pass, nnbi_training *training,
                                   const nnbi_samples *samples, nnbi_rows rows, double mass,
                                   double total_mass) {
    nnbi_record *r = &training->record;
    double rate = r->learning_rate;
    if (r->schedule == NNB_COSINE)
        rate *= (1 + cos(PI * fmin(r->rows_seen / (fabs(r->rows) * r->epochs), 1))) / 2;
    nnbi_update_rule rule = {.adam = r->solver == NNB_ADAM,
                             .rate = rate,
                             .momentum = r->momentum,
                             .penalty = r->lambda > 0 ? r->lambda / total_mass : 0,
                             .decay = rate * r->weight_decay};
    if (rule.adam) {
        double settled = sqrt(1 - pow(ADAM_BETA2, r->steps + 1));
        rule.rate *= settled / (1 - pow(r->momentum, r->steps + 1));
        rule.beta2 = ADAM_BETA2;
        rule.epsilon = ADAM_EPSILON * settled;
    }
    nnbi_pass_result result = nnbi_pass_step(pass, samples, rows, mass, &rule, training);
    r->steps += isfinite(result.loss) && result.mass > 0;
    return result;
}

/* A function of the seed and the epoch alone, so that a checkpoint needs no other random state. */
static void shuffle(size_t *order, const nnbi_rows *rows, uint64_t state) {
    for (size_t i = 0; i < rows->count; i++) {
        size_t j = nnbi_random_below(&state, i + 1);
        order[i] = j < i ? order[j] : 0;
        order[j] = nnbi_row_at(rows, i);
    }
}

/* The weights at the start of an epoch become `safe` once its first step has a sound loss. */
typedef struct {
    void *safe, *candidate;
    double ceiling; /* a loss beyond it has exploded, though it has yet to overflow */
} fallback;

/* Returns the mean loss of the steps. Each rank gives a step its share of the minibatch. */
static double run_epoch(nnbi_fit *fit, const nnbi_samples *samples, nnbi_rows rows,
                        fallback *saved) {
    nnbi_record *record = &fit->training->record;
    size_t all = (size_t)samples->all_rows, batch = nnbi_min((size_t)record->batch_size, all);
    double loss = 0, mean_weight = samples->mass / samples->all_rows;
    memcpy(saved->candidate, fit->net->weights, nnbi_weight_bytes(fit->net));
    for (size_t done = 0, first = 0; done < all && isfinite(loss); done += batch) {
        size_t reached = nnbi_min(done + batch, all);
        size_t count =
            (rows.count == all ? reached : nnbi_rescale(reached, rows.count, all)) - first;
        loss +=
            nnbi_descent_step(&fit->pass, fit->training, samples,
                              (nnbi_rows){rows.index, rows.first + first, count},
                              (double)count * mean_weight, samples->mass / samples->weight_factor)
                .loss;
        record->rows_seen += (double)(reached - done);
        first += count;
        double mean = loss / ((double)reached * mean_weight);
        if (done == 0 && mean < saved->ceiling)
            *saved =
                (fallback){saved->candidate, saved->safe, fmin(saved->ceiling, 1e20 * (mean + 1))};
    }
    return loss / samples->mass;
}

/* No later step vouches for the last one, so a few rows do. */
static bool ends_below(nnbi_fit *fit, nnbi_samples samples, double ceiling) {
    samples.rows.count = nnbi_min(samples.rows.count, fit->pass.capacity);
    return nnbi_pass_sum(&fit->pass, &samples, NULL) / samples.mass < ceiling;
}

nnb_status nnbi_descend(nnbi_fit *fit, nnbi_run *run) {
    const nnbi_record *record = &fit->training->record;
    const nnbi_samples *samples = run->samples;
    nnb_model *net = fit->net;
    bool shuffled = record->shuffle != 0 && record->batch_size < samples->all_rows;
    size_t *order =
        nnbi_take_scratch(&fit->pool, shuffled ? samples->rows.count : 0, sizeof *order);
    fallback saved = {nnbi_take_scratch(&fit->pool, net->storage, net->element_size),
                      nnbi_take_scratch(&fit->pool, net->storage, net->element_size), INFINITY};
    NNBI_TRY(nnbi_agree(&fit->host, fit->pool.status));
    memcpy(saved.safe, net->weights, nnbi_weight_bytes(net));
    uint64_t seed = nnbi_stream(nnbi_seed_of(record), (uint64_t)fit->host.ranks.rank);
    double cost = 0;
    run->epochs_done = (int64_t)record->epochs_done;
    if (run->epochs_done > 0)
        run->stop = nnbi_early_stop(fit);
    for (bool going = run->stop == NNB_STOP_EPOCHS && run->epochs_done < run->epochs; going;) {
        if (shuffled)
            shuffle(order, &samples->rows, nnbi_stream(seed, (uint64_t)run->epochs_done));
        cost = run_epoch(fit, samples,
                         shuffled ? (nnbi_rows){order, 0, samples->rows.count} : samples->rows,
                         &saved);
        double penalty = run->lambda > 0 ? run->lambda / 2 * nnbi_squared_weights(net) : 0;
        nnbi_follow_first_rank(&fit->host, &penalty, 1);
        cost += penalty / samples->mass;
        going = cost < saved.ceiling && nnbi_end_epoch(fit, run, cost);
    }
    if (!(cost < saved.ceiling) || !ends_below(fit, *samples, saved.ceiling)) {
        memcpy(net->weights, saved.safe, nnbi_weight_bytes(net));
        run->stop = NNB_STOP_DIVERGED;
    }
    return NNB_OK;
}
