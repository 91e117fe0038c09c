/* A model's architecture and lifetime. */
#include "net/model.h"

#include "base/assert.h"
#include "base/error.h"
#include "base/float_mode.h"

#include <float.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

/* A padded width must fit BLAS's int. */
enum { WIDTH_LIMIT = INT_MAX - 2 * NNBI_CACHE_LINE, MEMBER_LIMIT = 1024 };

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
    if (spec->reserved[0] || spec->reserved[1])
        return NNBI_FAIL(NNB_BAD_ARGUMENT, "spec.reserved is not zero; initialise the struct");
    if (spec->members > MEMBER_LIMIT)
        return NNBI_FAIL(NNB_TOO_LARGE, "spec.members is %zu; the limit is %d", spec->members,
                         MEMBER_LIMIT);
    if (spec->hidden && spec->hidden_activations)
        return NNBI_FAIL(NNB_BAD_ARGUMENT, "spec sets both hidden and hidden_activations");
    for (size_t i = 0; i < spec->n_layers; i++) {
        if (spec->widths[i] == 0)
            return NNBI_FAIL(NNB_BAD_ARGUMENT, "the width of layer %zu is 0", i);
        if (spec->widths[i] > WIDTH_LIMIT)
            return NNBI_FAIL(NNB_TOO_LARGE, "the width of layer %zu is %zu; BLAS's int allows %d",
                             i, spec->widths[i], WIDTH_LIMIT);
    }
    bool leaky = false;
    for (size_t l = 0; l + 1 < spec->n_layers; l++) {
        nnb_activation g = activation_of(spec, l);
        if (!nnb_activation_name(g))
            return NNBI_FAIL(NNB_BAD_ARGUMENT, "the activation of layer %zu is unknown (%d)", l + 1,
                             (int)g);
        bool coupled = nnbi_activation_of(g)->couples_units;
        if (coupled && l + 2 < spec->n_layers)
            return NNBI_FAIL(NNB_BAD_ARGUMENT, "%s is for the output layer only",
                             nnb_activation_name(g));
        if (coupled && spec->widths[l + 1] == 1)
            return NNBI_FAIL(NNB_BAD_ARGUMENT, "%s of one output is constant; use sigmoid",
                             nnb_activation_name(g));
        leaky |= g == NNB_LEAKY_RELU;
    }
    if (spec->leaky_slope != 0 &&
        !(leaky && spec->leaky_slope >= FLT_MIN && spec->leaky_slope <= 1))
        return NNBI_FAIL(NNB_BAD_ARGUMENT,
                         "spec.leaky_slope is %g; it needs a leaky_relu layer, and must be above 0 "
                         "and at most 1",
                         spec->leaky_slope);
    return NNB_OK;
}

static void append_layer(nnb_model *net, size_t outputs, nnb_activation g) {
    size_t inputs = net->outputs;
    nnbi_layer *layer = &net->layers[net->depth];
    *layer = (nnbi_layer){.inputs = inputs,
                          .outputs = outputs,
                          .activation = g,
                          .first_parameter = net->parameters,
                          .first_unit = net->units - inputs - 1,
                          .element_size = net->element_size,
                          .offset = net->storage};
    nnbi_lay_out(layer);
    net->activations[net->depth++] = g;
    net->outputs = net->widths[net->depth] = outputs;
    net->storage = nnbi_plus(net->storage, layer->lines * layer->stride);
    net->parameters += (inputs + 1) * outputs;
    net->units += outputs + 1;
    net->widest = nnbi_max(net->widest, outputs);
}

static void append_constants(nnb_model *net, size_t count) {
    nnbi_layer *layer = &net->layers[net->block_layers++];
    *layer = (nnbi_layer){.outputs = count,
                          .first_parameter = net->parameters,
                          .element_size = net->element_size,
                          .offset = net->storage};
    nnbi_lay_out(layer);
    net->storage = nnbi_plus(net->storage, layer->stride);
    net->parameters += count;
}

static nnb_status describe(nnb_model *net, const nnb_spec *spec) {
    net->layers = nnbi_allocate(&net->pool, spec->n_layers, sizeof *net->layers);
    net->widths = nnbi_allocate(&net->pool, spec->n_layers, sizeof *net->widths);
    net->activations = nnbi_allocate(&net->pool, spec->n_layers, sizeof *net->activations);
    NNBI_TRY(net->pool.status);
    net->type = spec->type;
    net->element_size = nnbi_type_size(spec->type);
    net->inputs = net->outputs = net->widest = net->widths[0] = spec->widths[0];
    net->units = net->inputs + 1;
    net->seed = spec->seed;
    net->members = nnbi_max(spec->members, 1);
    for (size_t l = 0; l + 1 < spec->n_layers; l++) {
        append_layer(net, spec->widths[l + 1], activation_of(spec, l));
        if (net->activations[l] == NNB_LEAKY_RELU)
            net->leaky_slope = spec->leaky_slope != 0 ? spec->leaky_slope : NNBI_USUAL_LEAKY_SLOPE;
    }
    net->block_layers = net->depth;
    return NNB_OK;
}

void nnbi_assign_scaling(nnb_model *net, nnb_side side, const double *offset, const double *scale) {
    nnbi_scaling *s = &net->state.scaling[side];
    s->active = false;
    s->compressed_count = 0;
    for (size_t i = 0; i < nnbi_side_width(net, side); i++) {
        s->offset[i] = offset ? offset[i] : 0;
        s->scale[i] = scale ? scale[i] : 1;
        s->inverse[i] = 1 / s->scale[i];
        s->active |= s->offset[i] != 0 || s->scale[i] != 1 || s->knee[i] > 0;
        if (s->knee[i] > 0)
            s->compressed[s->compressed_count++] = i;
    }
}

void nnbi_copy_scaling(nnb_model *to, const nnb_model *from, nnb_side side) {
    const nnbi_scaling *s = &from->state.scaling[side];
    size_t bytes = nnbi_side_width(from, side) * sizeof(double);
    memcpy(to->state.scaling[side].centre, s->centre, bytes);
    memcpy(to->state.scaling[side].knee, s->knee, bytes);
    nnbi_assign_scaling(to, side, s->offset, s->scale);
    to->state.scaling[side].set_by_caller = s->set_by_caller;
}

void nnbi_copy_units(nnb_model *to, const nnb_model *from) {
    nnbi_copy_scaling(to, from, NNB_INPUTS);
    nnbi_copy_scaling(to, from, NNB_OUTPUTS);
    memcpy(to->state.lowest, from->state.lowest, from->inputs * sizeof(double));
    memcpy(to->state.highest, from->state.highest, from->inputs * sizeof(double));
    to->state.has_range = from->state.has_range;
}

static nnb_status allocate_state(nnb_model *net) {
    nnbi_state *state = &net->state;
    state->weights =
        nnbi_allocate(&state->pool, nnbi_times(net->members, net->storage), net->element_size);
    for (nnb_side side = NNB_INPUTS; side <= NNB_OUTPUTS; side++) {
        nnbi_scaling *s = &state->scaling[side];
        size_t padded = nnbi_pad(nnbi_side_width(net, side), sizeof(float));
        double **arrays[] = {&s->offset, &s->scale, &s->inverse, &s->centre, &s->knee};
        for (size_t i = 0; i < sizeof arrays / sizeof *arrays; i++)
            *arrays[i] = nnbi_allocate(&state->pool, padded, sizeof(double));
        s->compressed = nnbi_allocate(&state->pool, padded, sizeof(size_t));
    }
    state->lowest = nnbi_allocate(&state->pool, net->inputs, sizeof(double));
    state->highest = nnbi_allocate(&state->pool, net->inputs, sizeof(double));
    state->importance = nnbi_allocate(&state->pool, net->inputs, sizeof(double));
    state->output_weights = nnbi_allocate(&state->pool, net->outputs, sizeof(double));
    state->penalties = nnbi_allocate(&state->pool, nnbi_group_count(net), sizeof(double));
    NNBI_TRY(state->pool.status);
    nnbi_assign_scaling(net, NNB_INPUTS, NULL, NULL);
    nnbi_assign_scaling(net, NNB_OUTPUTS, NULL, NULL);
    nnbi_mark_changed(net);
    return NNB_OK;
}

static nnb_status create_blank(nnb_model **net, const nnb_spec *spec, size_t constants) {
    NNBI_TRY(check_spec(spec));
    nnb_model *made = nnbi_new(sizeof *made);
    if (!made)
        return NNB_NO_MEMORY;
    nnb_status status = describe(made, spec);
    if (status == NNB_OK && constants > 0)
        append_constants(made, constants);
    if (status == NNB_OK)
        status = allocate_state(made);
    if (status == NNB_OK)
        *net = made;
    else
        nnb_free(made);
    return status;
}

nnb_status nnbi_create_blank(nnb_model **net, const nnb_spec *spec) {
    return create_blank(net, spec, 0);
}

nnb_status nnb_create(nnb_model **net, const nnb_spec *spec) {
    NNBI_REQUIRE(net);
    *net = NULL;
    NNBI_REQUIRE(spec);
    nnbi_float_mode host = nnbi_enter_float_mode();
    nnb_status status = nnbi_create_blank(net, spec);
    if (status == NNB_OK) {
        nnbi_randomise(*net);
        (*net)->state.untrained = true;
    }
    nnbi_set_float_mode(host);
    return status;
}

void nnbi_copy_penalties(nnb_model *to, const nnb_model *from) {
    memcpy(to->state.penalties, from->state.penalties, nnbi_group_count(to) * sizeof(double));
    to->state.lambda = from->state.lambda;
}

static nnb_spec spec_of(const nnb_model *net) {
    return (nnb_spec){.type = net->type,
                      .n_layers = net->depth + 1,
                      .widths = net->widths,
                      .output = net->activations[net->depth - 1],
                      .seed = net->seed,
                      .hidden_activations = net->activations,
                      .leaky_slope = net->leaky_slope,
                      .members = net->members};
}

static nnb_status copy_members(nnb_model **copy, const nnb_model *net, nnbi_range members,
                               nnb_type type, size_t constants) {
    nnb_spec spec = spec_of(net);
    spec.type = type;
    spec.members = members.count;
    NNBI_TRY(create_blank(copy, &spec, constants));
    const nnbi_state *from = &net->state;
    nnbi_state *to = &(*copy)->state;
    for (size_t m = 0; m < members.count; m++)
        nnbi_convert_block(*copy, nnbi_member_weights(*copy, m), net,
                           nnbi_member_weights(net, members.first + m));
    nnbi_copy_units(*copy, net);
    memcpy(to->output_weights, from->output_weights, net->outputs * sizeof(double));
    nnbi_copy_penalties(*copy, net);
    to->untrained = from->untrained;
    to->fits = from->fits;
    return NNB_OK;
}

nnb_status nnbi_copy_model(nnb_model **copy, const nnb_model *net, nnb_type type) {
    return copy_members(copy, net, (nnbi_range){0, net->members}, type, 0);
}

nnb_status nnbi_copy_with_constants(nnb_model **copy, const nnb_model *net, nnb_type type,
                                    size_t constants) {
    return copy_members(copy, net, (nnbi_range){0, 1}, type, constants);
}

nnb_status nnbi_copy_member(nnb_model **copy, const nnb_model *net, size_t member, nnb_type type) {
    return copy_members(copy, net, (nnbi_range){member, 1}, type, 0);
}

void nnbi_exchange_states(nnb_model *a, nnb_model *b) {
    NNBI_ASSERT(a->type == b->type && a->storage == b->storage && a->members == b->members);
    NNBI_ASSERT(nnbi_pool_owns(&b->state.pool, b->state.weights, nnbi_block_bytes(b)));
    NNBI_ASSERT(nnbi_is_sound_block(b, b->state.weights));
    nnbi_state kept = a->state;
    a->state = b->state;
    b->state = kept;
}

void nnbi_mark_changed(nnb_model *net) {
    nnbi_state *state = &net->state;
    nnbi_delete(state->posterior);
    nnbi_delete(state->unfinished);
    state->posterior = NULL;
    state->unfinished = NULL;
    state->untrained = false;
    state->lambda = NNB_AUTOMATIC;
    for (size_t k = 0; k < net->outputs; k++)
        state->output_weights[k] = 1;
    for (size_t g = 0; g < nnbi_group_count(net); g++)
        state->penalties[g] = 1;
    state->has_importance = false;
    net->revision++;
}

nnb_status nnbi_add_posterior(nnb_model *net, size_t layer, size_t size) {
    NNBI_ASSERT(!net->state.posterior);
    nnbi_posterior *made = net->state.posterior = nnbi_new(sizeof *made);
    if (!made)
        return NNB_NO_MEMORY;
    made->layer = layer;
    made->size = size;
    made->stride = nnbi_pad(size, sizeof(double));
    made->root = nnbi_allocate(&made->pool, size * made->stride, sizeof(double));
    made->noise = nnbi_allocate(&made->pool, net->outputs, sizeof(double));
    made->shapes = nnbi_allocate(&made->pool, net->outputs, sizeof *made->shapes);
    made->has_shapes = true;
    for (size_t k = 0; made->shapes && k < net->outputs; k++)
        made->shapes[k].curve = 1;
    return made->pool.status;
}

size_t nnbi_label_count(const nnb_model *net, nnb_label kind) {
    switch (kind) {
    case NNB_INPUT_NAME:
    case NNB_INPUT_CATEGORY:
    case NNB_INPUT_FILL:
        return net->inputs;
    case NNB_OUTPUT_NAME:
    case NNB_OUTPUT_CLASS:
        return net->outputs;
    case NNB_NOTE:
    case NNB_COLUMN_LAYOUT:
        return 1;
    }
    return 0;
}

void nnb_free(nnb_model *net) {
    if (!net)
        return;
    if (net->fitting) {
        net->doomed = true;
        return;
    }
    for (nnb_label kind = NNB_INPUT_NAME; (int)kind < NNBI_LABEL_KINDS; kind++) {
        for (size_t i = 0; net->labels[kind] && i < nnbi_label_count(net, kind); i++)
            free(net->labels[kind][i]);
        free(net->labels[kind]);
    }
    nnbi_delete(net->state.posterior);
    nnbi_delete(net->state.unfinished);
    nnbi_free_pool(&net->state.pool);
    nnbi_delete(net);
}

void nnbi_release(nnb_model *net) {
    if (!net)
        return;
    net->fitting = false;
    if (net->doomed)
        nnb_free(net);
}

nnb_spec nnb_get_spec(const nnb_model *net) {
    return net ? spec_of(net) : (nnb_spec){0};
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

nnb_status nnbi_check_single(const nnb_model *net, const char *purpose) {
    NNBI_REQUIRE(net);
    if (net->members > 1)
        return NNBI_FAIL(NNB_BAD_ARGUMENT,
                         "the model is an ensemble of %zu, and %s is for one network", net->members,
                         purpose);
    return NNB_OK;
}

nnb_status nnbi_check_layer(const nnb_model *net, size_t layer) {
    NNBI_TRY(nnbi_check_single(net, "a layer's number"));
    if (layer >= net->depth)
        return NNBI_FAIL(NNB_BAD_ARGUMENT, "layer is %zu; the model's are 0 to %zu", layer,
                         net->depth - 1);
    return NNB_OK;
}

nnbi_smoothness nnbi_smoothness_of(const nnb_model *net, size_t depth) {
    nnbi_smoothness least = NNBI_SMOOTH;
    for (size_t l = 0; l < depth; l++)
        if (nnbi_activation_of(net->activations[l])->smoothness < least)
            least = nnbi_activation_of(net->activations[l])->smoothness;
    return least;
}

nnb_status nnbi_check_differentiable(const nnb_model *net, const char *purpose) {
    for (size_t l = 0; l < net->depth; l++) {
        const nnbi_activation *g = nnbi_activation_of(net->activations[l]);
        if (g->smoothness == NNBI_DISCONTINUOUS)
            return NNBI_FAIL(NNB_BAD_ARGUMENT,
                             "layer %zu has the %s activation, which has no derivative for %s",
                             l + 1, g->name, purpose);
    }
    return NNB_OK;
}

nnb_status nnbi_check_jets(const nnb_model *net, int order, const char *purpose) {
    NNBI_TRY(nnbi_check_differentiable(net, purpose));
    for (size_t l = 0; l < net->depth; l++) {
        const nnbi_activation *g = nnbi_activation_of(net->activations[l]);
        if (g->couples_units)
            return NNBI_FAIL(NNB_BAD_ARGUMENT, "%s outputs are not supported for %s", g->name,
                             purpose);
        if (order > 1 && g->smoothness == NNBI_KINKED)
            return NNBI_FAIL(
                NNB_BAD_ARGUMENT,
                "layer %zu has the %s activation, which has no second derivative for %s", l + 1,
                g->name, purpose);
    }
    return NNB_OK;
}
