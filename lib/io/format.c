#include "io/format.h"

#include <stdio.h>

const char *const nnbi_set_scaling_keys[2] = {"input_scaling_set", "output_scaling_set"};
const char *const nnbi_knee_tensors[2] = {"input_knee", "output_knee"};

void nnbi_layer_tensor_name(char name[NNBI_NAME_SIZE], size_t member, size_t layer,
                            const char *part) {
    if (member == 0)
        (void)snprintf(name, NNBI_NAME_SIZE, "%zu.%s", 2 * layer, part);
    else
        (void)snprintf(name, NNBI_NAME_SIZE, "member%zu.%zu.%s", member, 2 * layer, part);
}

static nnbi_tensor_entry named(const char *name, size_t rank, nnb_matrix view) {
    nnbi_tensor_entry entry = {.rank = rank, .view = view};
    (void)snprintf(entry.name, sizeof entry.name, "%s", name);
    return entry;
}

static nnbi_tensor_entry vector(const char *name, const double *values, size_t count) {
    return named(name, 1, nnb_rows(values, count, 1));
}

static nnbi_tensor_entry of_training(const char *name, size_t rank, nnb_matrix view) {
    nnbi_tensor_entry entry = {.rank = rank, .view = view};
    (void)snprintf(entry.name, sizeof entry.name, NNBI_TRAINING_PREFIX "%.60s", name);
    return entry;
}

nnbi_tensor_entry nnbi_scalar_entry(const nnbi_scalars *scalars, size_t i) {
    return of_training(scalars->names[i], 0, nnb_rows(&scalars->values[i], 1, 1));
}

/* Returns the next free entry. */
static nnbi_tensor_entry *list_layers(nnbi_tensor_entry *next, const nnb_model *net,
                                      size_t member) {
    const void *block = nnbi_member_weights(net, member);
    for (size_t l = 0; l < net->depth; l++) {
        nnbi_layer_views views = nnbi_view_layer(&net->layers[l], block, net->type);
        *next = (nnbi_tensor_entry){.rank = 2, .view = views.weights};
        nnbi_layer_tensor_name(next++->name, member, l, "weight");
        *next = (nnbi_tensor_entry){.rank = 1, .view = views.biases};
        nnbi_layer_tensor_name(next++->name, member, l, "bias");
    }
    return next;
}

static nnbi_tensor_entry *list_training(nnbi_tensor_entry *next, const nnb_model *net,
                                        const nnbi_scalars *scalars) {
    for (size_t i = 0; i < scalars->count; i++)
        *next++ = nnbi_scalar_entry(scalars, i);
    for (size_t l = 0; l < net->depth; l++) {
        nnbi_named_array arrays[NNBI_LAYER_ARRAYS];
        for (size_t i = 0, count = nnbi_list_arrays(net->state.unfinished, net, l, arrays);
             i < count; i++)
            *next++ = of_training(arrays[i].name, arrays[i].rank, arrays[i].view);
    }
    return next;
}

nnbi_tensor_entry *nnbi_list_tensors(nnbi_pool *pool, const nnb_model *net,
                                     const nnbi_scalars *scalars, size_t *count) {
    enum { VECTORS = 18 };
    nnbi_tensor_entry *entries = nnbi_allocate(
        pool, net->depth * (2 * net->members + NNBI_LAYER_ARRAYS) + VECTORS + NNBI_MOST_SCALARS,
        sizeof *entries);
    if (!entries)
        return NULL;
    nnbi_tensor_entry *next = entries;
    for (size_t m = 0; m < net->members; m++)
        next = list_layers(next, net, m);
    *next++ = vector("nnblas.input_offset", net->state.scaling[NNB_INPUTS].offset, net->inputs);
    *next++ = vector("nnblas.input_scale", net->state.scaling[NNB_INPUTS].scale, net->inputs);
    *next++ = vector("nnblas.output_offset", net->state.scaling[NNB_OUTPUTS].offset, net->outputs);
    *next++ = vector("nnblas.output_scale", net->state.scaling[NNB_OUTPUTS].scale, net->outputs);
    for (nnb_side side = NNB_INPUTS; side <= NNB_OUTPUTS; side++) {
        const nnbi_scaling *s = &net->state.scaling[side];
        if (s->compressed_count == 0)
            continue;
        *next++ = vector(nnbi_knee_tensors[side], s->knee, nnbi_side_width(net, side));
        *next++ = vector(side == NNB_INPUTS ? "input_centre" : "output_centre", s->centre,
                         nnbi_side_width(net, side));
    }
    if (net->leaky_slope != 0 && net->leaky_slope != NNBI_USUAL_LEAKY_SLOPE)
        *next++ = named(NNBI_SLOPE_TENSOR, 0, nnb_rows(&net->leaky_slope, 1, 1));
    if (net->state.has_range) {
        *next++ = vector(NNBI_RANGE_TENSOR, net->state.lowest, net->inputs);
        *next++ = vector("nnblas.input_highest", net->state.highest, net->inputs);
    }
    if (net->state.lambda >= 0) {
        *next++ = named(NNBI_LAMBDA_TENSOR, 0, nnb_rows(&net->state.lambda, 1, 1));
        *next++ = vector("nnblas.output_weights", net->state.output_weights, net->outputs);
        *next++ = vector("nnblas.penalties", net->state.penalties, nnbi_group_count(net));
    }
    if (net->state.has_importance)
        *next++ = vector(NNBI_IMPORTANCE_TENSOR, net->state.importance, net->inputs);
    const nnbi_posterior *posterior = net->state.posterior;
    if (posterior) {
        *next++ = named(NNBI_ROOT_TENSOR, 2,
                        nnb_view(posterior->root, NNB_F64, posterior->size, posterior->size,
                                 (ptrdiff_t)posterior->stride, 1, 0));
        *next++ = vector("nnblas.posterior.noise", posterior->noise, net->outputs);
        if (posterior->has_shapes)
            *next++ = named(NNBI_SHAPES_TENSOR, 2,
                            nnb_rows(&posterior->shapes->curve, net->outputs,
                                     sizeof *posterior->shapes / sizeof(double)));
    }
    if (scalars)
        next = list_training(next, net, scalars);
    *count = (size_t)(next - entries);
    return entries;
}
