#include "learn/network.h"

#include "base/error.h"
#include "base/random.h"
#include "fit/evidence.h"
#include "fit/run.h"
#include "learn/core.h"
#include "learn/refinement.h"
#include "learn/resize.h"

/* What a job holds while it runs. */
typedef struct {
    nnbi_pool pool;
    const nnbi_problem *problem;
    nnbi_network_job *job;
    nnbi_runner *runner;
    nnbi_samples seen; /* the rows that it trains on */
    nnbi_core core;
} training;

/* The first layer's units get centres all over the data, and about as much room as they have
 * (Nguyen and Widrow). The centres follow a golden-ratio sequence, which leaves no large gap. */
void nnbi_sharpen(nnb_model *net) {
    const double half_range = sqrt(3); /* of a standardised uniform input */
    const double golden = 0.618033988749895;
    nnbi_layer_views theta = nnbi_view_layer(net->layers, net->state.weights, net->type);
    double units_along_an_input = pow((double)net->widths[1], 1 / (double)net->inputs);
    const double overlap = 1.5; /* of neighbouring units; with more, a chirp's end is missed */
    double length = fmax(units_along_an_input / overlap, 1);
    uint64_t state = net->seed;
    double place = nnbi_random_signed(&state) + 1;
    for (size_t u = 0; u < net->widths[1]; u++) {
        double squares = 0, reach = 0;
        for (size_t v = 0; v < net->inputs; v++)
            squares += pow(nnbi_get(&theta.weights, u, v), 2);
        for (size_t v = 0; v < net->inputs; v++) {
            double weight = length * nnbi_get(&theta.weights, u, v) / sqrt(squares);
            nnbi_set(&theta.weights, u, v, weight);
            reach += weight * half_range;
        }
        place = fmod(place + golden, 1);
        nnbi_set(&theta.biases, u, 0, copysign(length * half_range, reach) * (2 * place - 1));
    }
}

static nnb_status start_network(training *t) {
    const nnbi_problem *problem = t->problem;
    const nnbi_recipe *recipe = t->job->recipe;
    nnb_model **network = t->job->network;
    if (*network)
        return NNB_OK;
    if (recipe->start == NNBI_CALLERS_START)
        return nnbi_copy_member(network, problem->caller, t->job->number % problem->caller->members,
                                problem->caller->type);
    NNBI_TRY(nnbi_create_network(&t->core, &t->pool, network));
    if (recipe->start == NNBI_SHARP_START)
        nnbi_sharpen(*network);
    return NNB_OK;
}

static nnb_status resize_network(training *t) {
    nnb_model *old = *t->job->network, *new = NULL;
    nnbi_host *host = t->runner->host;
    nnb_status status = nnbi_agree(host, nnbi_create_network(&t->core, &t->pool, &new));
    if (status == NNB_OK)
        status = nnbi_resize_network(new, old, &t->seen, host);
    if (status == NNB_OK)
        *t->job->network = new;
    nnb_free(status == NNB_OK ? old : new);
    return status;
}

/* A row that a trial does not see gets a weight of 0. */
static nnb_status choose_rows(training *t) {
    const nnbi_problem *problem = t->problem;
    const nnbi_samples *all = &problem->all;
    t->seen = *all;
    if (t->job->fold == NNBI_ALL_ROWS || !problem->folds.held_out)
        return NNB_OK;
    double *weights = nnbi_allocate_scratch(&t->pool, all->x.rows, sizeof *weights);
    NNBI_TRY(t->pool.status);
    double unheld = all->all_rows - problem->folds.all_rows / (double)problem->folds.count;
    double share = nnbi_trial_rows(problem, t->job->recipe) / unheld;
    for (size_t i = 0; i < all->x.rows; i++) {
        bool drawn = (double)nnbi_stream(t->job->fold, i) <= share * 0x1p64;
        weights[i] = drawn;
        if (drawn && nnbi_given(&all->weights))
            weights[i] = nnbi_get(&all->weights, i, 0);
    }
    const nnbi_rows *left_out = &problem->folds.rows[t->job->fold];
    for (size_t i = 0; i < left_out->count; i++)
        weights[nnbi_row_at(left_out, i)] = 0;
    t->seen.weights = nnb_rows(weights, all->x.rows, 1);
    return nnbi_drop_weightless(&t->seen, &t->pool);
}

/* λ for the caller's weights, from one for different rows of weight 1. */
static double lambda_for(const nnbi_samples *seen, double lambda) {
    return lambda * seen->copies / seen->weight_factor;
}

/* A network that goes on from a trial's starts more gently. */
static void set_descent(nnb_fit_options *options, const training *t) {
    const nnbi_recipe *recipe = t->job->recipe;
    const nnbi_descent *descent = recipe->descent;
    options->batch_size = (int64_t)nnbi_batch_of(recipe, t->seen.all_rows);
    options->learning_rate = descent->rate;
    if (descent->gains_with_time && !(*t->job->network)->state.untrained)
        options->learning_rate /= 2;
    options->schedule = NNB_COSINE;
    options->weight_decay = descent->decay;
    if (descent->decay_steps > 0)
        options->weight_decay *= fmin(descent->decay_steps / recipe->steps, 1);
}

static nnb_fit_options options_for(const training *t) {
    const nnbi_recipe *recipe = t->job->recipe;
    nnb_fit_options options = nnbi_options_of(t->runner);
    options.scale = options.error_bars = 0;
    options.weights = t->seen.weights;
    if (recipe->solver == NNB_AUTO)
        return options;
    options.solver = recipe->solver;
    options.epochs = recipe->epochs;
    if (recipe->solver == NNB_SOAP)
        set_descent(&options, t);
    else if (recipe->penalty > 0)
        options.lambda = recipe->penalty * t->seen.total_weight / t->seen.weight_factor;
    else if (!t->problem->folds.held_out)
        options.lambda = nnbi_close_lambda(&t->seen) / t->seen.weight_factor;
    return options;
}

static nnb_model *trained_net(const training *t) {
    return t->core.net ? t->core.net : *t->job->network;
}

static nnb_status run(training *t, const nnb_fit_options *options, nnbi_run_terms terms) {
    nnbi_network_job *job = t->job;
    terms.chooses_lambda = terms.weights_only = true;
    terms.pools_noise = job->recipe->components > 0 || job->recipe->refinements > 0;
    nnb_status status = nnbi_run_fit(t->runner->host, trained_net(t), t->core.x, t->core.y, options,
                                     terms, &job->report);
    if (status != NNB_OK && status != NNB_DIVERGED)
        return status;
    job->work +=
        nnbi_run_work(t->problem, job->recipe, t->seen.all_rows, (double)job->report.epochs);
    if (job->report.stop == NNB_STOP_CALLBACK) /* perhaps on another rank */
        t->runner->scheduler->stopped = true;
    return status;
}

/* The evidence would take a fine signal for noise, until the network has begun to follow it. */
static nnb_status run_closely(training *t, nnb_fit_options options) {
    const double small_lambda = 1e-5, loose_tolerance = 1e-4;
    options.lambda = lambda_for(&t->seen, small_lambda);
    options.tolerance = loose_tolerance;
    options.epochs /= 2;
    return run(t, &options, (nnbi_run_terms){0});
}

/* Minibatches take one round, since their rate falls only once. */
static nnb_status run_rounds(training *t, nnbi_refinement *refinement, nnb_fit_options options,
                             nnbi_run_terms terms) {
    enum { LM_EPOCHS_A_ROUND = 20 };
    nnbi_network_job *job = t->job;
    NNBI_TRY(nnbi_start_refinement(refinement, &t->pool, *job->network));
    options.weights = refinement->weights;
    options.sigma = refinement->sigma;
    if (options.solver == NNB_LM)
        options.epochs = LM_EPOCHS_A_ROUND;
    terms.damping = &(double){0};
    for (int64_t planned = 0, done = 0; planned < job->recipe->epochs; planned += options.epochs) {
        NNBI_TRY(run(t, &options, terms));
        done += job->report.epochs;
        job->report.epochs = done;
        if (t->core.net)
            nnbi_join_core(&t->core, *job->network);
        NNBI_TRY(nnbi_end_round(refinement, *job->network));
        if (nnbi_is_refined(refinement) || job->report.stop == NNB_STOP_CALLBACK)
            break;
    }
    return NNB_OK;
}

static nnb_status refine(training *t, const nnb_fit_options *options, nnbi_run_terms terms) {
    nnbi_refinement refinement = {t->problem, t->job->recipe, &t->seen, .host = t->runner->host};
    nnb_status status = run_rounds(t, &refinement, *options, terms);
    if (status == NNB_OK)
        nnbi_exchange_states(*t->job->network, refinement.best);
    nnb_free(refinement.best);
    t->job->misfit = NAN;
    return status;
}

static nnb_status measure_misfit(training *t, const nnb_fit_options *of_run) {
    t->job->misfit = NAN;
    if (t->job->report.solver != NNB_LM || !nnbi_has_finished(t->job))
        return NNB_OK;
    nnb_fit_options options = *of_run;
    options.lambda = 0;
    return nnb_cost(trained_net(t), t->core.x, t->core.y, &options, &t->job->misfit, NULL);
}

static nnb_status train(training *t) {
    const nnbi_recipe *recipe = t->job->recipe;
    const nnb_model *caller = t->problem->caller;
    nnbi_runner *runner = t->runner;
    nnb_status status = start_network(t);
    NNBI_TRY(nnbi_agree(runner->host, status == NNB_OK ? choose_rows(t) : status));
    nnbi_count_samples(&t->seen, runner->host);
    if (recipe->refinements > 0)
        NNBI_TRY(resize_network(t));
    NNBI_TRY(nnbi_open_core(&t->core, &t->pool, *t->job->network, &t->seen, runner->host));
    runner->in_trial = t->job->fold != NNBI_ALL_ROWS;
    bool is_whole_model = caller && caller->members == 1 && recipe->parts == 1 &&
                          caller->depth == (*t->job->network)->depth && !t->core.net;
    t->job->was_shown = is_whole_model && !runner->in_trial;
    if (t->job->was_shown)
        runner->shown = *t->job->network;
    nnb_fit_options options = options_for(t);
    nnbi_run_terms terms = {recipe->caution * t->seen.copies, .expects_noise = recipe->caution > 1};
    if (recipe->refinements > 0)
        return refine(t, &options, terms);
    if (recipe->start == NNBI_SHARP_START)
        NNBI_TRY(run_closely(t, options));
    if (t->job->report.stop != NNB_STOP_CALLBACK)
        NNBI_TRY(run(t, &options, terms));
    if (t->core.net)
        nnbi_join_core(&t->core, *t->job->network);
    return measure_misfit(t, &options);
}

nnb_status nnbi_train_network(void *jobs, size_t index, nnbi_runner *runner) {
    nnbi_network_job *job = (nnbi_network_job *)jobs + index;
    if (runner->scheduler->stopped)
        return NNB_OK;
    training t = {.problem = runner->scheduler->problem, .job = job, .runner = runner};
    uint64_t seed = t.problem->wanted.seed,
             key = job->number * NNBI_MOST_FOLDS + job->fold % NNBI_ALL_ROWS;
    t.core = (nnbi_core){t.problem, job->recipe, job->number,
                         .seed = key > 0 ? nnbi_stream(seed, key) : seed,
                         .kept = t.problem->screenings[job->fold].order};
    nnb_status status = train(&t);
    nnb_free(t.core.net);
    nnbi_free_pool(&t.pool);
    return status == NNB_DIVERGED && job->fold != NNBI_ALL_ROWS ? NNB_OK : status;
}
