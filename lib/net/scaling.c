/* The change of units between the caller and the network, and the inputs' training range. */
#include "base/error.h"
#include "base/float_mode.h"
#include "net/model.h"

#include <float.h>
#include <math.h>
#include <string.h>

static nnb_status check_side(const nnb_model *net, nnb_side side) {
    NNBI_REQUIRE(net);
    if (side != NNB_INPUTS && side != NNB_OUTPUTS)
        return NNBI_FAIL(NNB_BAD_ARGUMENT, "side must be NNB_INPUTS or NNB_OUTPUTS");
    return NNB_OK;
}

static void copy_if_wanted(double *to, const double *from, size_t count) {
    if (to)
        memcpy(to, from, count * sizeof *to);
}

nnb_status nnb_get_scaling(const nnb_model *net, nnb_side side, double *offset, double *scale) {
    NNBI_TRY(check_side(net, side));
    copy_if_wanted(offset, net->state.scaling[side].offset, nnbi_side_width(net, side));
    copy_if_wanted(scale, net->state.scaling[side].scale, nnbi_side_width(net, side));
    return NNB_OK;
}

nnb_status nnb_set_scaling(nnb_model *net, nnb_side side, const double *offset,
                           const double *scale) {
    NNBI_TRY(check_side(net, side));
    NNBI_TRY(nnbi_check_changeable(net));
    for (size_t i = 0; i < nnbi_side_width(net, side); i++) {
        if (offset && !isfinite(offset[i]))
            return NNBI_FAIL(NNB_BAD_DATA, "offset %zu is not finite", i);
        if (scale && !(isfinite(scale[i]) && scale[i] >= DBL_MIN))
            return NNBI_FAIL(NNB_BAD_DATA, "scale %zu is %g; it must be positive and finite", i,
                             scale[i]);
    }
    nnbi_float_mode host = nnbi_enter_float_mode();
    nnbi_assign_scaling(net, side, offset, scale);
    nnbi_set_float_mode(host);
    bool untrained = net->state.untrained;
    nnbi_mark_changed(net);
    net->state.untrained = untrained;
    net->state.scaling[side].set_by_caller = true;
    return NNB_OK;
}

/* Whether scale · g(z) + offset = g(scale · z + offset). */
static bool output_scaling_commutes(const nnb_model *net) {
    const nnbi_scaling *s = &net->state.scaling[NNB_OUTPUTS];
    if (!s->active || net->activations[net->depth - 1] == NNB_LINEAR)
        return true;
    for (size_t k = 0; k < net->outputs; k++)
        if (s->offset[k] != 0)
            return false;
    return nnbi_output_activation(net)->homogeneous;
}

/* Folded, a column is rounded to the model's precision before its offset is taken away, or after
 * it is added. That error must stay a small part of the column's scale, which must also leave the
 * weights well within that precision's range. */
static nnb_status check_digits_kept(const nnb_model *net, nnb_side side) {
    bool single = net->type == NNB_F32;
    double epsilon = single ? FLT_EPSILON : DBL_EPSILON, tolerated = single ? 1e-4 : 1e-8;
    double widest_scale = nnbi_largest(net->type) * epsilon * epsilon;
    const nnbi_scaling *s = &net->state.scaling[side];
    for (size_t i = 0; i < nnbi_side_width(net, side); i++)
        if (fabs(s->offset[i]) * epsilon > tolerated * s->scale[i] ||
            fmax(s->scale[i], s->inverse[i]) > widest_scale)
            return NNBI_FAIL(NNB_BAD_ARGUMENT,
                             "folding would lose the digits of %s %zu (from 0): %s cannot hold "
                             "values that vary by %g around %g",
                             side == NNB_INPUTS ? "input" : "output", i,
                             single ? "float" : "double", s->scale[i], s->offset[i]);
    return NNB_OK;
}

/* p is the parameters in unrolled order: Θ(u, v) is at v · outputs + u, with v = 0 the bias. */
static void fold(const nnb_model *net, double *p) {
    const nnbi_scaling *in = &net->state.scaling[NNB_INPUTS],
                       *out = &net->state.scaling[NNB_OUTPUTS];
    size_t width = net->layers[0].outputs;
    for (size_t v = 0; v < net->inputs; v++)
        for (size_t u = 0; u < width; u++) {
            p[(v + 1) * width + u] *= in->inverse[v];
            p[u] -= p[(v + 1) * width + u] * in->offset[v];
        }
    const nnbi_layer *last = &net->layers[net->depth - 1];
    p += last->first_parameter;
    for (size_t k = 0; k < net->outputs; k++) {
        for (size_t v = 0; v <= last->inputs; v++)
            p[v * net->outputs + k] *= out->scale[k];
        p[k] += out->offset[k];
    }
}

static nnb_status fold_scaling(nnb_model *net) {
    if (!output_scaling_commutes(net))
        return NNBI_FAIL(NNB_BAD_ARGUMENT, "the output scaling cannot be folded through %s",
                         nnbi_output_activation(net)->name);
    NNBI_TRY(check_digits_kept(net, NNB_INPUTS));
    NNBI_TRY(check_digits_kept(net, NNB_OUTPUTS));
    nnbi_pool pool = {0};
    double *p = nnbi_allocate_scratch(&pool, net->parameters, sizeof *p);
    NNBI_TRY(pool.status);
    nnbi_unroll(net, net->state.weights, net->type, p);
    fold(net, p);
    nnb_status status = nnb_set_parameters(net, p);
    for (nnb_side side = NNB_INPUTS; status == NNB_OK && side <= NNB_OUTPUTS; side++)
        nnbi_assign_scaling(net, side, NULL, NULL);
    nnbi_free_pool(&pool);
    return status == NNB_OK ? NNB_OK : NNBI_FAIL(status, "a folded weight would overflow");
}

nnb_status nnb_fold_scaling(nnb_model *net) {
    NNBI_TRY(nnbi_check_changeable(net));
    nnbi_float_mode host = nnbi_enter_float_mode();
    nnb_status status = fold_scaling(net);
    nnbi_set_float_mode(host);
    return status;
}

static nnb_status check_has_range(const nnb_model *net) {
    NNBI_REQUIRE(net);
    if (!net->state.has_range)
        return NNBI_FAIL(NNB_UNAVAILABLE, "the model has no input range: it has seen no training");
    return NNB_OK;
}

nnb_status nnb_get_input_range(const nnb_model *net, double *lowest, double *highest) {
    NNBI_TRY(check_has_range(net));
    copy_if_wanted(lowest, net->state.lowest, net->inputs);
    copy_if_wanted(highest, net->state.highest, net->inputs);
    return NNB_OK;
}

nnb_status nnb_outside_range(const nnb_model *net, nnb_matrix x, nnb_matrix outside) {
    NNBI_TRY(check_has_range(net));
    NNBI_TRY(nnbi_check_view(&x, "x", x.rows, net->inputs, NNBI_READ));
    NNBI_TRY(nnbi_check_view(&outside, "outside", x.rows, 1, NNBI_WRITE_WHOLE));
    NNBI_TRY(nnbi_check_apart(&x, "x", &outside, "outside"));
    nnbi_float_mode host = nnbi_enter_float_mode();
    for (size_t i = 0; i < x.rows; i++) {
        size_t inside = 0;
        for (size_t j = 0; j < x.cols; j++) {
            double value = nnbi_get(&x, i, j);
            inside += (value >= net->state.lowest[j]) & (value <= net->state.highest[j]);
        }
        nnbi_set(&outside, i, 0, (double)(x.cols - inside));
    }
    nnbi_set_float_mode(host);
    return NNB_OK;
}
