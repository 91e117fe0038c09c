#include "learn/core.h"

#include "base/error.h"
#include "fit/evidence.h"

#include <string.h>

/* `widths` has the recipe's layers, and with `encoded` one more before them. */
static nnb_status create(const nnbi_core *core, nnbi_pool *pool, const size_t *widths, bool encoded,
                         nnb_model **net) {
    const nnbi_problem *problem = core->problem;
    const nnbi_recipe *recipe = core->recipe;
    size_t hidden_layers = recipe->shape.layers + encoded;
    nnb_activation *activations = nnbi_allocate(pool, hidden_layers, sizeof *activations);
    NNBI_TRY(pool->status);
    for (size_t l = 0; l < hidden_layers; l++) {
        const nnb_activation *given = problem->wanted.hidden_activations;
        activations[l] = given ? given[l] : recipe->shape.activation;
    }
    if (encoded)
        activations[0] = NNB_TANH;
    nnb_spec spec = {problem->wanted.type,
                     hidden_layers + 2,
                     widths,
                     .output = problem->wanted.output,
                     .seed = core->seed,
                     .hidden_activations = activations};
    if (!nnbi_is_line(recipe) || spec.output == NNB_LEAKY_RELU)
        spec.leaky_slope = problem->wanted.leaky_slope;
    if (recipe->solver == NNB_SOAP && !problem->caller) /* it finds fewer digits than float has */
        spec.type = NNB_F32;
    return nnb_create(net, &spec);
}

/* Those of the core, after `before` others. */
static size_t *list_widths(const nnbi_core *core, nnbi_pool *pool, size_t before) {
    size_t count = core->recipe->shape.layers + 2;
    size_t *widths = nnbi_allocate(pool, before + count, sizeof *widths);
    for (size_t l = 0; widths && l < count; l++)
        widths[before + l] = nnbi_trained_width(core->problem, core->recipe, l);
    return widths;
}

nnb_status nnbi_create_network(const nnbi_core *core, nnbi_pool *pool, nnb_model **network) {
    const nnbi_problem *problem = core->problem;
    const nnbi_recipe *recipe = core->recipe;
    bool encoded = recipe->encoding != NNBI_NOT_ENCODED;
    size_t *widths = list_widths(core, pool, encoded);
    NNBI_TRY(pool->status);
    widths[0] = problem->inputs;
    widths[encoded + recipe->shape.layers + 1] = problem->outputs;
    NNBI_TRY(create(core, pool, widths, encoded, network));
    for (nnb_side side = NNB_INPUTS; side <= NNB_OUTPUTS; side++)
        nnbi_copy_scaling(*network, problem->units[recipe->units[side]], side);
    if (encoded)
        nnbi_lay_out_encoder(&problem->encoder, nnbi_bins_of(problem, recipe), *network);
    return NNB_OK;
}

static nnbi_layer_views theta_of(const nnb_model *net, size_t layer) {
    return nnbi_view_layer(&net->layers[layer], net->state.weights, net->type);
}

static bool is_screened(const nnbi_core *core) {
    return core->recipe->kept_inputs > 0;
}

static bool has_inputs_as_given(const nnbi_core *core) {
    return core->recipe->encoding == NNBI_NOT_ENCODED && !is_screened(core);
}

/* The network's input, or unit of its encoder, that is the core's input j. */
static size_t input_of(const nnbi_core *core, size_t j) {
    return is_screened(core) ? core->kept[j] : j;
}

/* Likewise for a group of weights that share a penalty: an input's, or a later layer's. */
static size_t group_of(const nnbi_core *core, size_t g) {
    size_t inputs = core->net->inputs;
    return g < inputs ? input_of(core, g) : g - inputs + core->problem->inputs;
}

/* A core behind an encoder is never trained again. */
static void go_on_from(const nnbi_core *core, const nnb_model *network) {
    nnb_model *net = core->net;
    bool expands = core->recipe->components > 0;
    for (size_t l = 0; l < net->depth - expands; l++) {
        nnbi_layer_views to = theta_of(net, l), from = theta_of(network, l);
        nnbi_copy_view(&to.biases, &from.biases);
        for (size_t u = 0; u < to.weights.rows; u++)
            for (size_t v = 0; v < to.weights.cols; v++)
                nnbi_set(&to.weights, u, v,
                         nnbi_get(&from.weights, u, l == 0 ? input_of(core, v) : v));
    }
    if (expands)
        nnbi_project_last_layer(&core->components, net, network);
    for (size_t g = 0; g < nnbi_group_count(net); g++)
        net->state.penalties[g] = network->state.penalties[group_of(core, g)];
    net->state.lambda = network->state.lambda;
    net->state.untrained = false;
}

/* They go to the core in the network's units. */
static nnb_status gather_kept_inputs(nnbi_core *core, nnbi_pool *pool, const nnb_model *network) {
    const nnbi_scaling *units = &network->state.scaling[NNB_INPUTS];
    size_t rows = core->x.rows, count = core->recipe->kept_inputs;
    double *values = nnbi_allocate_scratch(pool, nnbi_times(rows, count), sizeof *values);
    NNBI_TRY(pool->status);
    for (size_t i = 0; i < rows; i++)
        for (size_t j = 0; j < count; j++)
            values[i * count + j] =
                nnbi_to_network(units, core->kept[j], nnbi_get(&core->x, i, core->kept[j]));
    core->x = nnb_rows(values, rows, count);
    return NNB_OK;
}

/* A little of each label's weight goes to all classes, so that no logit need grow without end. */
static nnb_status smooth_labels(nnbi_core *core, nnbi_pool *pool, const nnbi_samples *seen) {
    const nnbi_problem *problem = core->problem;
    double share = core->recipe->descent->smoothing;
    double chance = nnbi_wanted_output(problem)->couples_units ? 1 / (double)problem->outputs : 0.5;
    float *labels = nnbi_allocate_scratch(pool, seen->x.rows * problem->outputs, sizeof *labels);
    NNBI_TRY(pool->status);
    for (size_t i = 0; i < seen->x.rows; i++)
        for (size_t k = 0; k < problem->outputs; k++)
            labels[i * problem->outputs + k] =
                (float)((1 - share) * nnbi_target(seen, i, k) + share * chance);
    core->y = nnb_rows(labels, seen->x.rows, problem->outputs);
    return NNB_OK;
}

/* The temperature undoes the smoothing, and the labels must not take far more room than the data.
 */
static bool smooths_labels(const nnbi_core *core) {
    enum { MOST_CLASSES = 256 };
    const nnbi_problem *problem = core->problem;
    return core->recipe->descent && core->recipe->descent->smoothing > 0 && problem->base_logits &&
           problem->folds.held_out && problem->outputs <= MOST_CLASSES;
}

static nnb_status make_net(nnbi_core *core, nnbi_pool *pool, const nnb_model *network) {
    const nnbi_problem *problem = core->problem;
    const nnbi_recipe *recipe = core->recipe;
    size_t *widths = list_widths(core, pool, 0);
    NNBI_TRY(pool->status);
    if (recipe->encoding != NNBI_NOT_ENCODED) {
        bool only_clips = recipe->encoding == NNBI_MIXED && core->number % 2 == 1;
        size_t bins = only_clips ? 0 : nnbi_bins_of(problem, recipe);
        NNBI_TRY(nnbi_encode(&problem->encoder, bins, network, &problem->all.x, pool, &core->x));
        widths[0] = core->x.cols;
        core->input_gain = bins == 0 ? NNBI_CLIPPING : 1;
    }
    if (is_screened(core))
        NNBI_TRY(gather_kept_inputs(core, pool, network));
    NNBI_TRY(create(core, pool, widths, false, &core->net));
    if (has_inputs_as_given(core))
        nnbi_copy_scaling(core->net, network, NNB_INPUTS);
    if (recipe->components == 0)
        nnbi_copy_scaling(core->net, network, NNB_OUTPUTS);
    const nnbi_scaling *inputs = &core->net->state.scaling[NNB_INPUTS];
    for (size_t j = 0; j < core->net->inputs; j++)
        inputs->scale[j] /= core->input_gain;
    nnbi_assign_scaling(core->net, NNB_INPUTS, inputs->offset, inputs->scale);
    return NNB_OK;
}

nnb_status nnbi_open_core(nnbi_core *core, nnbi_pool *pool, const nnb_model *network,
                          const nnbi_samples *seen, nnbi_host *host) {
    const nnbi_recipe *recipe = core->recipe;
    bool fresh = network->state.untrained;
    core->x = seen->x;
    core->y = seen->y;
    core->input_gain = fresh && recipe->descent ? recipe->descent->input_gain : 1;
    if (smooths_labels(core))
        NNBI_TRY(nnbi_agree(host, smooth_labels(core, pool, seen)));
    if (recipe->components == 0 && has_inputs_as_given(core) && core->input_gain == 1)
        return NNB_OK;
    NNBI_TRY(nnbi_agree(host, make_net(core, pool, network)));
    if (recipe->components > 0) {
        NNBI_TRY(nnbi_find_components(&core->components, pool, recipe->components, seen,
                                      &network->state.scaling[NNB_OUTPUTS], host));
        core->y = core->components.scores;
    }
    if (!fresh)
        go_on_from(core, network);
    return NNB_OK;
}

/* Inputs that the core lacks get weights of 0. */
static void join_layer(const nnbi_core *core, size_t layer, nnbi_layer_views to) {
    nnbi_layer_views from = theta_of(core->net, layer);
    double gain = layer == 0 ? core->input_gain : 1;
    nnbi_copy_view(&to.biases, &from.biases);
    for (size_t u = 0; u < to.weights.rows; u++) {
        for (size_t v = 0; v < to.weights.cols; v++)
            nnbi_set(&to.weights, u, v, 0);
        for (size_t v = 0; v < from.weights.cols; v++)
            nnbi_set(&to.weights, u, layer == 0 ? input_of(core, v) : v,
                     gain * nnbi_get(&from.weights, u, v));
    }
}

/* Those inputs get the strongest penalty, so that the error bars take their weights as known. */
static void join_penalties(const nnbi_core *core, nnb_model *network) {
    for (size_t j = 0; j < network->inputs; j++)
        network->state.penalties[j] = NNBI_WIDEST_MULTIPLE;
    for (size_t g = 0; g < nnbi_group_count(core->net); g++)
        network->state.penalties[group_of(core, g)] = core->net->state.penalties[g];
    network->state.lambda = core->net->state.lambda;
}

void nnbi_join_core(const nnbi_core *core, nnb_model *network) {
    const nnb_model *net = core->net;
    size_t before = network->depth - net->depth;
    bool expands = core->recipe->components > 0;
    nnbi_mark_changed(network);
    for (size_t l = 0; l < net->depth - expands; l++)
        join_layer(core, l, theta_of(network, before + l));
    if (expands)
        nnbi_expand_last_layer(&core->components, network, net);
    if (before == 0)
        join_penalties(core, network);
}
