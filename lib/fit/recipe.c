/* From a recipe to trained networks, and from those to a model. */
#include "base/error.h"
#include "base/random.h"
#include "fit/evidence.h"
#include "fit/run.h"
#include "fit/search.h"
#include "net/embed.h"

#include <string.h>

static size_t width_of(const nnbi_recipe *recipe, size_t layer) {
    const nnb_spec *frame = &recipe->frame;
    bool hidden = layer > 0 && layer + 1 < frame->n_layers;
    return frame->widths[layer] / (hidden ? recipe->division : 1);
}

double nnbi_recipe_parameters(const nnbi_recipe *recipe) {
    const nnb_spec *frame = &recipe->frame;
    if (recipe->division == NNBI_LINE)
        return (double)(frame->widths[0] + 1) * (double)frame->widths[frame->n_layers - 1];
    double count = 0;
    for (size_t l = 0; l + 1 < frame->n_layers; l++)
        count += (double)(width_of(recipe, l) + 1) * (double)width_of(recipe, l + 1);
    return count;
}

static void give_units(nnb_model *net, const nnbi_search *search, const nnbi_recipe *recipe) {
    for (nnb_side side = NNB_INPUTS; side <= NNB_OUTPUTS; side++)
        nnbi_copy_scaling(net, search->units[recipe->units[side]], side);
}

/* The first layer's units get centres all over the data, and about as much room as they have. */
static void sharpen(nnb_model *net) {
    nnbi_layer_views theta = nnbi_view_layer(net->layers, net->state.weights, net->type);
    double gain = fmax(pow((double)net->widths[1], 1 / (double)net->inputs) / 4, 1);
    uint64_t state = net->seed;
    for (size_t u = 0; u < net->widths[1]; u++) {
        double bias = 0;
        for (size_t v = 0; v < net->inputs; v++) {
            double weight = gain * nnbi_get(&theta.weights, u, v);
            nnbi_set(&theta.weights, u, v, weight);
            bias -= weight * sqrt(3) * nnbi_random_signed(&state);
        }
        nnbi_set(&theta.biases, u, 0, bias);
    }
}

static nnb_status create_network(nnbi_search *search, const nnbi_recipe *recipe, uint64_t key,
                                 nnb_model **network) {
    if (recipe->from_caller)
        return nnbi_copy_member(network, search->caller,
                                key / NNBI_MOST_FOLDS % search->caller->members,
                                search->caller->type);
    nnb_spec spec = recipe->frame;
    size_t *widths = nnbi_allocate(&search->pool, spec.n_layers, sizeof *widths);
    NNBI_TRY(search->pool.status);
    if (recipe->division == NNBI_LINE)
        spec = (nnb_spec){spec.type, 2, .output = spec.output, .seed = spec.seed,
                          .leaky_slope = spec.output == NNB_LEAKY_RELU ? spec.leaky_slope : 0};
    for (size_t l = 0; l + 1 < spec.n_layers; l++)
        widths[l] = width_of(recipe, l);
    widths[spec.n_layers - 1] = search->units[0]->outputs;
    spec.widths = widths;
    spec.members = 1;
    spec.seed = key == 0 ? spec.seed : nnbi_stream(spec.seed, key);
    if (recipe->solver == NNB_SOAP && !search->caller) /* it finds fewer digits than float has */
        spec.type = NNB_F32;
    NNBI_TRY(nnb_create(network, &spec));
    give_units(*network, search, recipe);
    if (recipe->sharp)
        sharpen(*network);
    return NNB_OK;
}

/* The run has put its state into its own model, so that is what the caller's must show. */
static int relay(const nnb_progress *progress, void *context) {
    nnbi_search *search = context;
    nnb_progress passed = *progress;
    passed.trial = search->in_trial || (search->caller && !search->shown);
    if (search->shown)
        nnbi_exchange_states(search->caller, search->shown);
    bool stop = nnbi_call_back(&search->host, &search->options, &passed);
    if (search->shown)
        nnbi_exchange_states(search->caller, search->shown);
    return stop;
}

static nnb_matrix weights_without(const nnbi_search *search, const nnbi_rows *left_out) {
    const nnbi_samples *all = &search->all;
    for (size_t i = 0; i < all->x.rows; i++)
        search->row_weights[i] = nnbi_given(&all->weights) ? nnbi_get(&all->weights, i, 0) : 1;
    for (size_t i = 0; i < left_out->count; i++)
        search->row_weights[nnbi_row_at(left_out, i)] = 0;
    return nnb_rows(search->row_weights, all->x.rows, 1);
}

static nnb_fit_options options_for(nnbi_search *search, const nnbi_recipe *recipe, size_t fold) {
    nnb_fit_options o = search->options;
    o.scale = o.error_bars = 0;
    o.progress = o.progress ? relay : NULL;
    o.user = search;
    if (search->in_trial && search->folds.held_out)
        o.weights = weights_without(search, &search->folds.rows[fold]);
    if (recipe->solver == NNB_AUTO)
        return o;
    o.solver = recipe->solver;
    o.epochs = recipe->epochs;
    if (recipe->solver != NNB_SOAP && !search->folds.held_out)
        o.lambda = nnbi_close_lambda(&search->all) / search->all.weight_factor;
    if (recipe->solver == NNB_SOAP)
        o.weight_decay = 0.05;
    return o;
}

nnb_status nnbi_train_network(nnbi_search *search, const nnbi_recipe *recipe, size_t fold,
                              uint64_t key, nnb_model **network, nnb_fit_report *report) {
    bool fresh = !*network;
    NNBI_TRY(
        nnbi_agree(&search->host, fresh ? create_network(search, recipe, key, network) : NNB_OK));
    search->in_trial = fold < NNBI_MOST_FOLDS;
    bool whole = search->caller && search->caller->members == 1 && recipe->division == 1;
    search->shown = whole && !search->in_trial ? *network : NULL;
    nnb_fit_options o = options_for(search, recipe, fold), head = o;
    head.lambda = 1e-5 * search->all.copies / search->all.weight_factor;
    head.tolerance = 1e-4;
    head.epochs /= 2;
    nnb_status status = NNB_OK;
    report->stop = NNB_STOP_EPOCHS;
    if (fresh && recipe->sharp)
        status = nnbi_run_fit(*network, search->all.x, search->all.y, &head, 1, report);
    if (status == NNB_OK && report->stop != NNB_STOP_CALLBACK)
        status = nnbi_run_fit(*network, search->all.x, search->all.y, &o, recipe->caution, report);
    search->stopped |= report->stop == NNB_STOP_CALLBACK;
    return status;
}

/* A mean of several has smaller output weights, which the same prior would hold more tightly. */
static void inherit_penalties(nnb_model *model, const nnb_model *network, size_t parts) {
    nnbi_state *to = &model->state;
    to->lambda = network->state.lambda;
    memcpy(to->output_weights, network->state.output_weights, model->outputs * sizeof(double));
    memcpy(to->penalties, network->state.penalties, nnbi_group_count(model) * sizeof(double));
    if (model->depth > 1)
        to->penalties[nnbi_group_count(model) - 1] *= (double)parts;
}

nnb_status nnbi_assemble(nnbi_search *search, const nnbi_recipe *recipe, nnb_model *const *networks,
                         nnb_model **model) {
    nnb_spec spec = recipe->frame;
    size_t parts = recipe->division > 1 ? recipe->networks : 1;
    spec.members = recipe->networks / parts;
    NNBI_TRY(nnbi_agree(&search->host, nnb_create(model, &spec)));
    nnb_model *net = *model;
    for (size_t m = 0; m < net->members; m++)
        if (recipe->division == NNBI_LINE)
            nnbi_embed_line(net, m, networks[m]);
        else
            nnbi_embed_parts(net, m, networks + m, parts);
    nnbi_copy_units(net, networks[0]);
    nnbi_mark_changed(net);
    if (net->depth == networks[0]->depth)
        inherit_penalties(net, networks[0], parts);
    return NNB_OK;
}
