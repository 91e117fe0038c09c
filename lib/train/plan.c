/* The automatic choices. docs/solvers.md states the same rules. */
#include "base/error.h"
#include "base/random.h"
#include "train/options.h"

#include <math.h>
#include <string.h>

static double or_else(double option, double automatic) {
    return nnbi_is_set(option) ? option : automatic;
}

/* The name of an option that only SGD and Adam can obey; NULL if none is set. */
static const char *descent_option(const nnb_fit_options *o) {
    return nnbi_is_set((double)o->batch_size) ? "batch_size"
           : nnbi_is_set(o->learning_rate)    ? "learning_rate"
           : nnbi_is_set(o->momentum)         ? "momentum"
           : nnbi_is_set(o->weight_decay)     ? "weight_decay"
           : o->schedule                      ? "schedule"
           : o->shuffle == 1                  ? "shuffle"
                                              : NULL;
}

/* The limits here keep an iteration to a fraction of a second on one core. */
static bool is_small_for_lm(const nnb_model *net, double rows) {
    double p = (double)net->parameters;
    return p * p * (rows * (double)net->outputs + p) <= 1e10;
}

/* LM's model of the cost fails at a kink, where it stalls. */
static bool is_smooth(const nnb_model *net) {
    for (size_t l = 0; l + 1 < net->depth; l++)
        if (net->activations[l] == NNB_RELU || net->activations[l] == NNB_LEAKY_RELU)
            return false;
    return true;
}

static nnb_solver choose_solver(const nnb_model *net, const nnb_fit_options *o, double rows) {
    bool suits_lm = o->loss == NNB_SQUARED || (o->loss == NNB_CROSS_ENTROPY && net->depth == 1);
    if (descent_option(o))
        return NNB_ADAM;
    if (suits_lm && is_smooth(net) && is_small_for_lm(net, rows))
        return NNB_LM;
    return rows * (double)net->parameters <= 3e7 ? NNB_LBFGS : NNB_ADAM;
}

bool nnbi_wants_error_bars(const nnbi_record *record, const nnb_model *net,
                           const nnb_fit_options *options) {
    if (nnbi_is_set(options->error_bars) || record->loss != NNB_SQUARED)
        return options->error_bars == 1;
    return record->solver == NNB_LM ||
           (record->solver == NNB_LBFGS && options->solver == NNB_AUTO &&
            is_small_for_lm(net, record->rows));
}

static nnb_status check_solver(const nnb_model *net, const nnb_fit_options *o, nnb_solver solver) {
    if (!nnbi_is_descent(solver) && descent_option(o))
        return NNBI_FAIL(NNB_BAD_ARGUMENT, "%s is for NNB_SGD and NNB_ADAM only",
                         descent_option(o));
    if (solver == NNB_LM && o->loss == NNB_HUBER)
        return NNBI_FAIL(NNB_BAD_ARGUMENT, "NNB_LM has no Huber loss; use NNB_LBFGS");
    double p = (double)net->parameters;
    if ((solver == NNB_LM || o->error_bars == 1) && p > NNBI_DENSE_LIMIT)
        return NNBI_FAIL(NNB_TOO_LARGE,
                         "%s for %zu parameters would need %.1f GB of memory, and the limit is %d "
                         "parameters; use NNB_LBFGS or NNB_ADAM without error bars",
                         solver == NNB_LM ? "NNB_LM" : "error bars", net->parameters,
                         2 * p * p * sizeof(double) / 1e9, NNBI_DENSE_LIMIT);
    return NNB_OK;
}

static void plan_descent(nnbi_record *r, const nnb_model *net, const nnb_fit_options *o,
                         double rows) {
    bool open_ended = !nnbi_is_set((double)o->epochs), rate_given = nnbi_is_set(o->learning_rate);
    double adam_rate = fmin(fmax(0.03 / sqrt((double)net->widest), 1e-3), 1e-2);
    r->batch_size = fmin(or_else((double)o->batch_size, rows < 10000 ? 32 : 128), 0x1p53);
    r->learning_rate =
        or_else(o->learning_rate, r->solver == NNB_ADAM ? adam_rate : 10 * adam_rate);
    r->schedule = o->schedule ? o->schedule : rate_given ? NNB_CONSTANT : NNB_COSINE;
    r->momentum = or_else(o->momentum, r->solver == NNB_ADAM ? 0.9 : 0);
    r->weight_decay = or_else(o->weight_decay, 0);
    double steps_an_epoch = fmax(1, ceil(rows / r->batch_size));
    r->epochs = or_else((double)o->epochs, fmin(fmax(ceil(20000 / steps_an_epoch), 20), 5000));
    r->tolerance = or_else(o->tolerance, 0);
    /* A cosine schedule gains most near its end, so it is given longer. */
    r->patience =
        or_else((double)o->patience, fmax(10, r->schedule == NNB_COSINE ? ceil(r->epochs / 3) : 0));
    bool can_spare = rows >= (rows < (double)net->parameters ? 500 : 2000);
    r->validation_fraction =
        or_else(o->validation_fraction, open_ended && can_spare ? fmin(0.1, 10000 / rows) : 0);
    r->lambda = or_else(o->lambda, rows > 0 ? fmax(net->lambda, 0) : 0);
}

static void plan_second_order(nnbi_record *r, const nnb_model *net, const nnb_fit_options *o,
                              double rows) {
    bool lm = r->solver == NNB_LM;
    r->epochs = or_else((double)o->epochs, lm ? 300 : 1000);
    r->tolerance = or_else(o->tolerance, 1e-9);
    r->patience = or_else((double)o->patience, lm ? 20 : 50);
    r->validation_fraction = or_else(o->validation_fraction, 0);
    bool bayesian = lm && o->loss == NNB_SQUARED;
    bool ample = rows >= (net->depth == 1 ? 10 : 100) * (double)net->parameters;
    r->lambda =
        or_else(o->lambda, bayesian || (o->solver == NNB_AUTO && !ample) ? NNB_AUTOMATIC
                                                                         : fmax(net->lambda, 0));
}

nnb_status nnbi_plan(nnbi_record *record, const nnb_model *net, const nnb_fit_options *options,
                     double rows) {
    nnb_solver solver = options->solver ? options->solver : choose_solver(net, options, rows);
    NNBI_TRY(check_solver(net, options, solver));
    uint64_t seed =
        options->seed >= 0 ? (uint64_t)options->seed : nnbi_stream(net->seed, net->fits + 1) >> 1;
    *record = (nnbi_record){.solver = solver,
                            .loss = options->loss,
                            .huber_delta = nnbi_huber_delta(options),
                            .shuffle = or_else(options->shuffle, 1),
                            .seed_high = (double)(seed >> 32),
                            .seed_low = (double)(seed & UINT32_MAX),
                            .best_loss = 0x1p1023};
    if (nnbi_is_descent(solver))
        plan_descent(record, net, options, rows);
    else
        plan_second_order(record, net, options, rows);
    return NNB_OK;
}

nnb_status nnbi_plan_resumption(nnbi_record *record, const nnb_model *net,
                                const nnb_fit_options *o) {
    if (!net->unfinished)
        return NNBI_FAIL(NNB_UNAVAILABLE,
                         "resume is set, but the model has no unfinished training; "
                         "nnb_save_checkpoint keeps it, and nnb_save does not");
    const nnbi_record *r = &net->unfinished->record;
    const struct {
        const char *name;
        double asked, running;
    } settings[] = {
        {"solver", o->solver ? (double)o->solver : NNB_AUTOMATIC, r->solver},
        {"loss", o->loss, r->loss},
        {"schedule", o->schedule ? (double)o->schedule : NNB_AUTOMATIC, r->schedule},
        {"batch_size", fmin((double)o->batch_size, 0x1p53), r->batch_size},
        {"learning_rate", o->learning_rate, r->learning_rate},
        {"momentum", o->momentum, r->momentum},
        {"weight_decay", o->weight_decay, r->weight_decay},
        {"lambda", o->lambda, r->lambda},
        {"huber_delta", o->huber_delta, r->huber_delta},
        {"validation_fraction", o->validation_fraction, r->validation_fraction},
        {"shuffle", o->shuffle, r->shuffle},
        {"seed", (double)o->seed, (double)nnbi_seed_of(r)},
    };
    for (size_t i = 0; i < sizeof settings / sizeof *settings; i++)
        if (or_else(settings[i].asked, settings[i].running) != settings[i].running)
            return NNBI_FAIL(NNB_BAD_ARGUMENT, "%s is %g, but the training to resume has %g",
                             settings[i].name, settings[i].asked, settings[i].running);
    *record = *r;
    record->epochs = or_else((double)o->epochs, r->epochs);
    record->tolerance = or_else(o->tolerance, r->tolerance);
    record->patience = or_else((double)o->patience, r->patience);
    return check_solver(net, o, (nnb_solver)r->solver);
}

nnb_status nnbi_start_training(nnbi_training **training, const nnb_model *net,
                               const nnbi_record *record, bool keeps_best, bool resume) {
    const nnbi_training *old = net->unfinished;
    if (resume && keeps_best != (old->best != NULL))
        return NNBI_FAIL(NNB_BAD_ARGUMENT, "the training to resume had %s validation rows",
                         keeps_best ? "no" : "its own");
    NNBI_TRY(nnbi_training_create(training, net, record, keeps_best));
    size_t bytes = nnbi_weight_bytes(net);
    const nnbi_training *to = *training;
    if (resume && to->first_moment)
        memcpy(to->first_moment, old->first_moment, bytes);
    if (resume && to->second_moment)
        memcpy(to->second_moment, old->second_moment, bytes);
    if (keeps_best) {
        memcpy(to->current, resume ? old->current : net->weights, bytes);
        memcpy(to->best, resume ? old->best : net->weights, bytes);
    }
    return NNB_OK;
}
