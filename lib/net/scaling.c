/* The change of units between the caller and the network. */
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

static nnb_status check_plain(const nnb_model *net, nnb_side side, nnb_status refusal) {
    const nnbi_scaling *s = &net->state.scaling[side];
    if (s->compressed_count > 0)
        return NNBI_FAIL(refusal,
                         "%s %zu (from 0) is compressed, which no offset and scale describe; see "
                         "nnb_get_transforms, or fit with compress = 0",
                         side == NNB_INPUTS ? "input" : "output", s->compressed[0]);
    return NNB_OK;
}

nnb_status nnb_get_scaling(const nnb_model *net, nnb_side side, double *offset, double *scale) {
    NNBI_TRY(check_side(net, side));
    NNBI_TRY(check_plain(net, side, NNB_UNAVAILABLE));
    copy_if_wanted(offset, net->state.scaling[side].offset, nnbi_side_width(net, side));
    copy_if_wanted(scale, net->state.scaling[side].scale, nnbi_side_width(net, side));
    return NNB_OK;
}

nnb_status nnb_get_transforms(const nnb_model *net, nnb_side side, nnb_transform *columns) {
    NNBI_TRY(check_side(net, side));
    NNBI_REQUIRE(columns);
    const nnbi_scaling *s = &net->state.scaling[side];
    for (size_t i = 0; i < nnbi_side_width(net, side); i++)
        columns[i] = (nnb_transform){s->centre[i], s->knee[i], s->offset[i], s->scale[i]};
    return NNB_OK;
}

/* The caller gives whole transforms, or offsets and scales. */
typedef struct {
    const nnb_transform *whole;
    const double *offset, *scale;
    bool from_data; /* the offsets and scales are left to a fit */
} given_columns;

static nnb_transform column_of(const given_columns *given, size_t i) {
    if (given->from_data)
        return (nnb_transform){given->whole[i].centre, given->whole[i].knee, 0, 1};
    if (given->whole)
        return given->whole[i];
    return (nnb_transform){0, 0, given->offset ? given->offset[i] : 0,
                           given->scale ? given->scale[i] : 1};
}

static nnb_status check_column(nnb_transform t, size_t i) {
    if (!isfinite(t.offset) || !isfinite(t.centre))
        return NNBI_FAIL(NNB_BAD_DATA, "%s %zu is not finite",
                         isfinite(t.offset) ? "centre" : "offset", i);
    if (!(isfinite(t.scale) && t.scale >= DBL_MIN))
        return NNBI_FAIL(NNB_BAD_DATA, "scale %zu is %g; it must be positive and finite", i,
                         t.scale);
    if (t.knee == 0 ? t.centre != 0 : !(isfinite(t.knee) && t.knee >= DBL_MIN))
        return NNBI_FAIL(NNB_BAD_DATA,
                         "knee %zu is %g; it must be positive and finite, or 0 with a centre of 0",
                         i, t.knee);
    return NNB_OK;
}

static nnb_status set_columns(nnb_model *net, nnb_side side, const given_columns *given) {
    nnbi_scaling *s = &net->state.scaling[side];
    NNBI_TRY(nnbi_check_changeable(net));
    for (size_t i = 0; i < nnbi_side_width(net, side); i++)
        NNBI_TRY(check_column(column_of(given, i), i));
    for (size_t i = 0; i < nnbi_side_width(net, side); i++) {
        nnb_transform t = column_of(given, i);
        s->centre[i] = t.centre;
        s->knee[i] = t.knee;
        s->offset[i] = t.offset;
        s->scale[i] = t.scale;
    }
    nnbi_float_mode host = nnbi_enter_float_mode();
    nnbi_assign_scaling(net, side, s->offset, s->scale);
    nnbi_set_float_mode(host);
    bool untrained = net->state.untrained;
    nnbi_mark_changed(net);
    net->state.untrained = untrained;
    s->set_by_caller = !given->from_data;
    return NNB_OK;
}

nnb_status nnb_set_scaling(nnb_model *net, nnb_side side, const double *offset,
                           const double *scale) {
    NNBI_TRY(check_side(net, side));
    return set_columns(net, side, &(given_columns){.offset = offset, .scale = scale});
}

nnb_status nnb_set_transforms(nnb_model *net, nnb_side side, const nnb_transform *columns) {
    NNBI_TRY(check_side(net, side));
    NNBI_REQUIRE(columns);
    given_columns given = {columns, .from_data = net->state.untrained};
    for (size_t i = 0; i < nnbi_side_width(net, side); i++)
        given.from_data &= columns[i].scale == 0;
    return set_columns(net, side, &given);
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
    NNBI_TRY(check_plain(net, NNB_INPUTS, NNB_BAD_ARGUMENT));
    NNBI_TRY(check_plain(net, NNB_OUTPUTS, NNB_BAD_ARGUMENT));
    if (!output_scaling_commutes(net))
        return NNBI_FAIL(NNB_BAD_ARGUMENT, "the output scaling cannot be folded through %s",
                         nnbi_output_activation(net)->name);
    NNBI_TRY(check_digits_kept(net, NNB_INPUTS));
    NNBI_TRY(check_digits_kept(net, NNB_OUTPUTS));
    nnbi_pool pool = {0};
    double *p = nnbi_allocate_scratch(&pool, nnb_parameter_count(net), sizeof *p);
    NNBI_TRY(pool.status);
    nnb_get_parameters(net, p);
    for (size_t m = 0; m < net->members; m++)
        fold(net, p + m * net->parameters);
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
