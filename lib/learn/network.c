#include "learn/network.h"

#include "base/error.h"
#include "base/random.h"
#include "fit/evidence.h"
#include "fit/run.h"

#include <string.h>

/* What a job holds while it runs. */
typedef struct {
    nnbi_pool pool;
    const nnbi_problem *problem;
    nnbi_network_job *job;
    nnbi_runner *runner;
    nnbi_samples seen; /* the rows that it trains on */
    bool fresh;
    nnbi_components components;
    nnb_model *core; /* the network of the components' scores; or NULL */
} training;

/* With `outputs`, in place of the targets or their components. */
static nnb_status create(training *t, size_t outputs, nnb_model **network) {
    const nnbi_problem *problem = t->problem;
    const nnbi_recipe *recipe = t->job->recipe;
    nnb_spec spec = problem->wanted;
    if (nnbi_is_line(recipe)) {
        spec = (nnb_spec){spec.type, .output = spec.output, .seed = spec.seed};
        if (spec.output == NNB_LEAKY_RELU)
            spec.leaky_slope = problem->wanted.leaky_slope;
    }
    if (!spec.hidden_activations)
        spec.hidden = recipe->shape.activation;
    spec.n_layers = recipe->shape.layers + 2;
    size_t *widths = nnbi_allocate(&t->pool, spec.n_layers, sizeof *widths);
    NNBI_TRY(t->pool.status);
    for (size_t l = 0; l + 1 < spec.n_layers; l++)
        widths[l] = nnbi_trained_width(problem, recipe, l);
    widths[spec.n_layers - 1] = outputs;
    spec.widths = widths;
    spec.members = 1;
    uint64_t key = t->job->number * NNBI_MOST_FOLDS + t->job->fold % NNBI_ALL_ROWS;
    if (key > 0)
        spec.seed = nnbi_stream(spec.seed, key);
    if (recipe->solver == NNB_SOAP && !problem->caller) /* it finds fewer digits than float has */
        spec.type = NNB_F32;
    return nnb_create(network, &spec);
}

/* The first layer's units get centres all over the data, and about as much room as they have. */
static void sharpen(nnb_model *net) {
    const double half_range = sqrt(3); /* of a standardised uniform input */
    nnbi_layer_views theta = nnbi_view_layer(net->layers, net->state.weights, net->type);
    double units_along_an_input = pow((double)net->widths[1], 1 / (double)net->inputs);
    double gain = fmax(units_along_an_input / 4, 1);
    uint64_t state = net->seed;
    for (size_t u = 0; u < net->widths[1]; u++) {
        double bias = 0;
        for (size_t v = 0; v < net->inputs; v++) {
            double weight = gain * nnbi_get(&theta.weights, u, v);
            nnbi_set(&theta.weights, u, v, weight);
            bias -= weight * half_range * nnbi_random_signed(&state);
        }
        nnbi_set(&theta.biases, u, 0, bias);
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
    t->fresh = true;
    NNBI_TRY(create(t, problem->outputs, network));
    for (nnb_side side = NNB_INPUTS; side <= NNB_OUTPUTS; side++)
        nnbi_copy_scaling(*network, problem->units[recipe->units[side]], side);
    if (recipe->start == NNBI_SHARP_START)
        sharpen(*network);
    return NNB_OK;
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

/* All that two networks share when they differ only in their outputs. */
static void copy_hidden_part(nnb_model *to, const nnb_model *from) {
    for (size_t l = 0; l + 1 < to->depth; l++)
        nnbi_copy_layer(nnbi_view_layer(&to->layers[l], to->state.weights, to->type),
                        nnbi_view_layer(&from->layers[l], from->state.weights, from->type));
    nnbi_copy_scaling(to, from, NNB_INPUTS);
    memcpy(to->state.penalties, from->state.penalties, nnbi_group_count(to) * sizeof(double));
    to->state.lambda = from->state.lambda;
    to->state.untrained = from->state.untrained;
}

static nnb_status make_core(training *t) {
    const nnb_model *network = *t->job->network;
    nnbi_host *host = t->runner->host;
    size_t count = t->job->recipe->components;
    NNBI_TRY(nnbi_find_components(&t->components, &t->pool, count, &t->seen,
                                  &network->state.scaling[NNB_OUTPUTS], host));
    NNBI_TRY(nnbi_agree(host, create(t, count, &t->core)));
    copy_hidden_part(t->core, network);
    if (!t->fresh)
        nnbi_project_last_layer(&t->components, t->core, network);
    return NNB_OK;
}

/* λ for the caller's weights, from one for different rows of weight 1. */
static double lambda_for(const nnbi_samples *seen, double lambda) {
    return lambda * seen->copies / seen->weight_factor;
}

static nnb_fit_options options_for(const training *t) {
    const double soap_decay = 0.05;
    const nnbi_recipe *recipe = t->job->recipe;
    nnb_fit_options options = nnbi_options_of(t->runner);
    options.scale = options.error_bars = 0;
    options.weights = t->seen.weights;
    if (recipe->solver == NNB_AUTO)
        return options;
    options.solver = recipe->solver;
    options.epochs = recipe->epochs;
    if (recipe->solver == NNB_SOAP)
        options.weight_decay = soap_decay;
    else if (recipe->penalty > 0)
        options.lambda = recipe->penalty * t->seen.total_weight / t->seen.weight_factor;
    else if (!t->problem->folds.held_out)
        options.lambda = nnbi_close_lambda(&t->seen) / t->seen.weight_factor;
    return options;
}

static nnb_status run(training *t, const nnb_fit_options *options, nnbi_run_terms terms) {
    nnbi_network_job *job = t->job;
    nnb_model *net = t->core ? t->core : *job->network;
    nnb_matrix y = t->core ? t->components.scores : t->seen.y;
    terms.chooses_lambda = terms.weights_only = true;
    terms.pools_noise = t->core != NULL;
    nnb_status status =
        nnbi_run_fit(t->runner->host, net, t->seen.x, y, options, terms, &job->report);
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

static nnb_status train(training *t) {
    const nnbi_recipe *recipe = t->job->recipe;
    const nnb_model *caller = t->problem->caller;
    nnbi_runner *runner = t->runner;
    nnb_status status = start_network(t);
    NNBI_TRY(nnbi_agree(runner->host, status == NNB_OK ? choose_rows(t) : status));
    nnbi_count_samples(&t->seen, runner->host);
    if (recipe->components > 0)
        NNBI_TRY(make_core(t));
    runner->in_trial = t->job->fold != NNBI_ALL_ROWS;
    bool is_whole_model = caller && caller->members == 1 && recipe->parts == 1 &&
                          caller->depth == (*t->job->network)->depth && !t->core;
    t->job->was_shown = is_whole_model && !runner->in_trial;
    if (t->job->was_shown)
        runner->shown = *t->job->network;
    nnb_fit_options options = options_for(t);
    if (t->fresh && recipe->start == NNBI_SHARP_START)
        NNBI_TRY(run_closely(t, options));
    if (t->job->report.stop != NNB_STOP_CALLBACK)
        NNBI_TRY(run(t, &options,
                     (nnbi_run_terms){recipe->caution * t->seen.copies,
                                      .expects_noise = recipe->caution > 1}));
    if (t->core) {
        nnbi_mark_changed(*t->job->network);
        copy_hidden_part(*t->job->network, t->core);
        nnbi_expand_last_layer(&t->components, *t->job->network, t->core);
    }
    return NNB_OK;
}

nnb_status nnbi_train_network(void *jobs, size_t index, nnbi_runner *runner) {
    nnbi_network_job *job = (nnbi_network_job *)jobs + index;
    if (runner->scheduler->stopped)
        return NNB_OK;
    training t = {.problem = runner->scheduler->problem, .job = job, .runner = runner};
    nnb_status status = train(&t);
    nnb_free(t.core);
    nnbi_free_pool(&t.pool);
    return status == NNB_DIVERGED && job->fold != NNBI_ALL_ROWS ? NNB_OK : status;
}
