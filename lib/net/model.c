/* A model's architecture and lifetime. */
#include "net/model.h"

#include "base/error.h"
#include "base/float_mode.h"
#include "base/random.h"

#include <limits.h>
#include <math.h>

/* A padded width must fit BLAS's int. */
enum { WIDTH_LIMIT = INT_MAX - 2 * NNBI_LINE };

const char *nnb_activation_name(nnb_activation activation) {
    static const char *const names[] = {NULL,   "linear",     "sigmoid",  "tanh",
                                        "relu", "leaky_relu", "softplus", "silu",
                                        "gelu", "step",       "softmax"};
    return (unsigned)activation <= NNB_SOFTMAX ? names[activation] : NULL;
}

static nnb_activation activation_of(const nnb_spec *spec, size_t layer) {
    if (layer + 2 == spec->n_layers)
        return spec->output ? spec->output : NNB_LINEAR;
    nnb_activation hidden =
        spec->hidden_activations ? spec->hidden_activations[layer] : spec->hidden;
    return hidden ? hidden : NNB_TANH;
}

static nnb_status check_spec(const nnb_spec *spec) {
    if (spec->type != NNB_F32 && spec->type != NNB_F64)
        return NNBI_FAIL(NNB_BAD_ARGUMENT, "spec.type must be NNB_F32 or NNB_F64");
    if (spec->n_layers < 2)
        return NNBI_FAIL(NNB_BAD_ARGUMENT,
                         "spec.n_layers is %zu; it counts the input and output layers",
                         spec->n_layers);
    if (spec->n_layers > INT_MAX)
        return NNBI_FAIL(NNB_TOO_LARGE, "spec.n_layers is %zu, too many", spec->n_layers);
    NNBI_REQUIRE(spec->widths);
    if (spec->reserved[0] || spec->reserved[1] || spec->reserved[2] || spec->reserved[3])
        return NNBI_FAIL(NNB_BAD_ARGUMENT, "spec.reserved is not zero; initialise the struct");
    if (spec->hidden && spec->hidden_activations)
        return NNBI_FAIL(NNB_BAD_ARGUMENT, "spec sets both hidden and hidden_activations");
    for (size_t i = 0; i < spec->n_layers; i++) {
        if (spec->widths[i] == 0)
            return NNBI_FAIL(NNB_BAD_ARGUMENT, "the width of layer %zu is 0", i);
        if (spec->widths[i] > WIDTH_LIMIT)
            return NNBI_FAIL(NNB_TOO_LARGE, "the width of layer %zu is %zu; BLAS's int allows %d",
                             i, spec->widths[i], WIDTH_LIMIT);
    }
    for (size_t l = 0; l + 1 < spec->n_layers; l++) {
        nnb_activation g = activation_of(spec, l);
        if (!nnb_activation_name(g))
            return NNBI_FAIL(NNB_BAD_ARGUMENT, "the activation of layer %zu is unknown (%d)", l + 1,
                             (int)g);
        if (g == NNB_SOFTMAX && l + 2 < spec->n_layers)
            return NNBI_FAIL(NNB_BAD_ARGUMENT, "softmax is for the output layer only");
        if (g == NNB_SOFTMAX && spec->widths[l + 1] == 1)
            return NNBI_FAIL(NNB_BAD_ARGUMENT, "softmax of one output is always 1; use sigmoid");
    }
    return NNB_OK;
}

/* Appends a layer to the model's totals. */
static nnbi_layer lay_out(nnb_model *net, size_t inputs, size_t outputs, nnb_activation g) {
    nnbi_layer layer = {.inputs = inputs,
                        .outputs = outputs,
                        .activation = g,
                        .narrow = outputs < nnbi_per_line(net->element_size) && outputs < inputs,
                        .offset = net->storage,
                        .first_parameter = net->parameters,
                        .first_unit = net->units - inputs - 1};
    /* Turning rows into a tile costs by the input; multiplying them as they lie, by the output. */
    bool takes_rows = layer.offset == 0 && inputs >= 64 && inputs / 12 >= outputs;
    if (takes_rows)
        net->row_inputs = inputs - inputs % nnbi_per_line(net->element_size);
    layer.by_output = layer.narrow || takes_rows ||
                      (inputs >= 256 && inputs * outputs > NNBI_CACHED_BYTES / net->element_size);
    layer.lines = layer.by_output ? outputs : inputs + 1;
    layer.columns = layer.by_output ? inputs + 1 : outputs;
    layer.stride = nnbi_spread(layer.columns, net->element_size);
    net->storage = nnbi_plus(net->storage, layer.lines * layer.stride);
    net->parameters += (inputs + 1) * outputs;
    net->units += outputs + 1;
    net->widest = nnbi_max(net->widest, outputs);
    return layer;
}

static void describe(nnb_model *net, const nnb_spec *spec) {
    net->type = spec->type;
    net->element_size = nnbi_type_size(spec->type);
    net->depth = spec->n_layers - 1;
    net->inputs = net->widest = net->widths[0] = spec->widths[0];
    net->outputs = spec->widths[net->depth];
    net->units = net->inputs + 1;
    net->seed = spec->seed;
    for (size_t l = 0; l < net->depth; l++) {
        net->widths[l + 1] = spec->widths[l + 1];
        net->activations[l] = activation_of(spec, l);
        net->layers[l] = lay_out(net, spec->widths[l], spec->widths[l + 1], net->activations[l]);
    }
}

nnb_status nnbi_create_blank(nnb_model **net, const nnb_spec *spec) {
    NNBI_TRY(check_spec(spec));
    nnbi_pool pool = {0};
    nnb_model made = {0}, *home = nnbi_take(&pool, 1, sizeof made);
    made.layers = nnbi_take(&pool, spec->n_layers, sizeof *made.layers);
    made.widths = nnbi_take(&pool, spec->n_layers, sizeof *made.widths);
    made.activations = nnbi_take(&pool, spec->n_layers, sizeof *made.activations);
    if (pool.status == NNB_OK)
        describe(&made, spec);
    made.weights = nnbi_take(&pool, made.storage, made.element_size);
    for (nnb_side side = NNB_INPUTS; side <= NNB_OUTPUTS; side++) {
        size_t padded = nnbi_pad(nnbi_side_width(&made, side), sizeof(float));
        made.scaling[side].offset = nnbi_take(&pool, padded, sizeof(double));
        made.scaling[side].scale = nnbi_take(&pool, padded, sizeof(double));
        made.scaling[side].inverse = nnbi_take(&pool, padded, sizeof(double));
    }
    made.lowest = nnbi_take(&pool, made.inputs, sizeof(double));
    made.highest = nnbi_take(&pool, made.inputs, sizeof(double));
    made.output_weights = nnbi_take(&pool, made.outputs, sizeof(double));
    made.lambda = NNB_AUTOMATIC;
    nnb_status status = pool.status;
    if (status != NNB_OK) {
        nnbi_release(&pool);
        return status;
    }
    made.pool = pool;
    nnbi_assign_scaling(&made, NNB_INPUTS, NULL, NULL);
    nnbi_assign_scaling(&made, NNB_OUTPUTS, NULL, NULL);
    *home = made;
    *net = home;
    return NNB_OK;
}

/* Sets or compares each element of m, column by column. False at the first that differs. */
static bool draw_uniform(const nnb_matrix *m, double bound, uint64_t *state, bool compare) {
    for (size_t v = 0; v < m->cols; v++)
        for (size_t u = 0; u < m->rows; u++) {
            double value = bound * nnbi_random_signed(state) + 0.0;
            if (!compare)
                nnbi_set(m, u, v, value);
            else if (nnbi_get(m, u, v) != (m->type == NNB_F32 ? (float)value : value))
                return false;
        }
    return true;
}

/* Uniform weights of variance 1/inputs keep z near unit variance. The output layer starts smaller
 * where it has many units (Glorot), and hidden biases spread the units' centres. The draws are in
 * unrolled order, so float and double models start alike. */
static bool draw_weights(const nnb_model *net, uint64_t seed, bool compare) {
    uint64_t state = nnbi_stream(seed, 0);
    for (size_t l = 0; l < net->depth; l++) {
        const nnbi_layer *layer = &net->layers[l];
        nnbi_layer_views theta = nnbi_view_layer(net, l, net->weights, net->type);
        bool last = l + 1 == net->depth;
        double bound = sqrt(3.0 / (double)(layer->inputs + (last ? layer->outputs : 0)));
        double bias_bound = last ? 0 : 1 / sqrt((double)layer->inputs);
        if (!draw_uniform(&theta.biases, bias_bound, &state, compare) ||
            !draw_uniform(&theta.weights, bound, &state, compare))
            return false;
    }
    return true;
}

void nnbi_randomise(nnb_model *net, uint64_t seed) {
    draw_weights(net, seed, false);
}

bool nnbi_has_initial_weights(const nnb_model *net) {
    return draw_weights(net, net->seed, true);
}

nnb_status nnb_create(nnb_model **net, const nnb_spec *spec) {
    NNBI_REQUIRE(net);
    *net = NULL;
    NNBI_REQUIRE(spec);
    NNBI_TRY(nnbi_create_blank(net, spec));
    nnbi_float_mode host = nnbi_enter_float_mode();
    nnbi_randomise(*net, spec->seed);
    nnbi_set_float_mode(host);
    (*net)->untrained = true;
    return NNB_OK;
}

nnb_status nnbi_convert(nnb_model **copy, const nnb_model *net, nnb_type type) {
    nnb_spec spec = nnb_get_spec(net);
    spec.type = type;
    NNBI_TRY(nnbi_create_blank(copy, &spec));
    nnbi_copy_weights(*copy, net);
    for (nnb_side side = NNB_INPUTS; side <= NNB_OUTPUTS; side++)
        nnbi_assign_scaling(*copy, side, net->scaling[side].offset, net->scaling[side].scale);
    return NNB_OK;
}

void nnb_free(nnb_model *net) {
    if (!net)
        return;
    if (net->fitting) {
        net->doomed = true;
        return;
    }
    nnbi_mark_changed(net);
    nnbi_free_labels(net);
    nnbi_release(&net->pool);
}

nnb_spec nnb_get_spec(const nnb_model *net) {
    if (!net)
        return (nnb_spec){0};
    return (nnb_spec){.type = net->type,
                      .n_layers = net->depth + 1,
                      .widths = net->widths,
                      .output = nnbi_output_activation(net),
                      .seed = net->seed,
                      .hidden_activations = net->activations};
}

int nnb_is_fresh(const nnb_model *net) {
    return net && nnbi_awaits_scaling(net, NNB_INPUTS) && nnbi_awaits_scaling(net, NNB_OUTPUTS);
}

nnb_status nnbi_check_changeable(const nnb_model *net) {
    NNBI_REQUIRE(net);
    if (net->fitting)
        return NNBI_FAIL(
            NNB_BAD_ARGUMENT,
            "the model is being fitted, and a callback may not change it; use a clone");
    return NNB_OK;
}

nnb_status nnbi_check_differentiable(const nnb_model *net, const char *purpose) {
    for (size_t l = 0; l < net->depth; l++)
        if (net->activations[l] == NNB_STEP)
            return NNBI_FAIL(NNB_BAD_ARGUMENT,
                             "layer %zu has the step activation, which has no derivative for %s",
                             l + 1, purpose);
    return NNB_OK;
}
