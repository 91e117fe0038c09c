/* Whole blocks: arrays that are laid out as a model's weights are. */
#include "base/assert.h"
#include "base/random.h"
#include "net/model.h"

#include <math.h>
#include <string.h>

void *nnbi_allocate_block(nnbi_pool *pool, const nnb_model *net) {
    return nnbi_allocate(pool, net->storage, net->element_size);
}

void nnbi_copy_block(const nnb_model *net, void *to, const void *from) {
    NNBI_ASSERT(to != from && nnbi_is_aligned(to) && nnbi_is_aligned(from));
    memcpy(to, from, nnbi_block_bytes(net));
}

void nnbi_copy_layer(nnbi_layer_views to, nnbi_layer_views from) {
    if (nnbi_given(&to.weights))
        nnbi_copy_view(&to.weights, &from.weights);
    if (nnbi_given(&to.biases))
        nnbi_copy_view(&to.biases, &from.biases);
}

void nnbi_convert_block(const nnb_model *to_net, void *to, const nnb_model *from_net,
                        const void *from) {
    if (to_net->type == from_net->type && to_net->storage == from_net->storage) {
        nnbi_copy_block(to_net, to, from);
        return;
    }
    for (size_t l = 0; l < to_net->depth; l++)
        nnbi_copy_layer(nnbi_view_layer(&to_net->layers[l], to, to_net->type),
                        nnbi_view_layer(&from_net->layers[l], from, from_net->type));
}

static nnbi_layer_views view_unrolled(const nnbi_layer *l, const double *unrolled) {
    nnb_matrix theta = {(double *)unrolled + l->first_parameter,
                        NNB_F64,
                        l->outputs,
                        l->inputs + 1,
                        1,
                        (ptrdiff_t)l->outputs,
                        0};
    return (nnbi_layer_views){nnbi_columns(&theta, (nnbi_range){1, l->inputs}),
                              nnbi_columns(&theta, (nnbi_range){0, 1})};
}

void nnbi_unroll(const nnb_model *net, const void *block, nnb_type type, double *unrolled) {
    for (const nnbi_layer *l = net->layers; l < net->layers + net->block_layers; l++)
        nnbi_copy_layer(view_unrolled(l, unrolled), nnbi_view_layer(l, block, type));
}

void nnbi_roll(const nnb_model *net, const double *unrolled, void *block, nnb_type type) {
    for (const nnbi_layer *l = net->layers; l < net->layers + net->block_layers; l++)
        nnbi_copy_layer(nnbi_view_layer(l, block, type), view_unrolled(l, unrolled));
}

double nnbi_squared_weights(const nnb_model *net, const void *block) {
    NNBI_ASSERT(nnbi_is_sound_block(net, block));
    double sum = 0;
    for (const nnbi_layer *l = net->layers; l < net->layers + net->depth; l++)
        nnbi_add_squared_weights(l, nnbi_kernels_for(net->type), block, &sum);
    return sum;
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
static bool draw_weights(const nnb_model *net, void *block, uint64_t seed, bool compare) {
    uint64_t state = nnbi_stream(seed, 0);
    for (const nnbi_layer *l = net->layers; l < net->layers + net->depth; l++) {
        nnbi_layer_views theta = nnbi_view_layer(l, block, net->type);
        bool last = l + 1 == net->layers + net->depth;
        double fan = (double)(last ? l->inputs + l->outputs : l->inputs);
        double bound = sqrt(3 * nnbi_activation_of(l->activation)->initial_variance / fan);
        double bias_bound = last ? 0 : 1 / sqrt(fan);
        if (!draw_uniform(&theta.biases, bias_bound, &state, compare) ||
            !draw_uniform(&theta.weights, bound, &state, compare))
            return false;
    }
    return true;
}

static uint64_t seed_of(const nnb_model *net, size_t member) {
    return member == 0 ? net->seed : nnbi_stream(net->seed, member);
}

void nnbi_randomise(nnb_model *net) {
    for (size_t m = 0; m < net->members; m++)
        draw_weights(net, nnbi_member_weights(net, m), seed_of(net, m), false);
}

bool nnbi_has_initial_weights(const nnb_model *net) {
    for (size_t m = 0; m < net->members; m++)
        if (!draw_weights(net, nnbi_member_weights(net, m), seed_of(net, m), true))
            return false;
    return true;
}

bool nnbi_is_sound_block(const nnb_model *net, const void *block) {
    for (const nnbi_layer *l = net->layers; l < net->layers + net->depth; l++)
        if (!nnbi_padding_is_zero(l, block, net->type))
            return false;
    return nnbi_is_aligned(block);
}
