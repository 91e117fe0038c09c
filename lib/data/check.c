#include "data/check.h"

#include "base/error.h"

#include <float.h>
#include <math.h>
#include <stdio.h>

typedef struct {
    char x[24], y[24];
} names;

static names names_with(const char *prefix) {
    names n = {"x", "y"};
    if (*prefix) {
        (void)snprintf(n.x, sizeof n.x, "%sx", prefix);
        (void)snprintf(n.y, sizeof n.y, "%sy", prefix);
    }
    return n;
}

static nnb_status check_classes(const nnb_matrix *y, const char *name, size_t classes) {
    for (size_t i = 0; i < y->rows; i++) {
        double class = nnbi_get(y, i, 0);
        if (!(class >= 0 && class < (double)classes) || class != (double)(size_t)class)
            return NNBI_FAIL(NNB_BAD_DATA,
                             "%s has class %.10g at row %zu (from 0); the classes are the whole "
                             "numbers from 0 to %zu",
                             name, class, i, classes - 1);
    }
    return NNB_OK;
}

/* Refuses the first value outside [least, most] in a column, or in any if `col` is SIZE_MAX. */
static nnb_status check_within(const nnb_matrix *m, const char *name, size_t col, double least,
                               double most, const char *rule) {
    size_t first = col == SIZE_MAX ? 0 : col, end = col == SIZE_MAX ? m->cols : col + 1;
    for (size_t i = 0; i < m->rows; i++)
        for (size_t j = first; j < end; j++) {
            double value = nnbi_get(m, i, j);
            if (!(value >= least && value <= most))
                return NNBI_FAIL(NNB_BAD_DATA, "%s has %.10g at row %zu, column %zu (from 0); %s",
                                 name, value, i, j, rule);
        }
    return NNB_OK;
}

/* A rank without rows may pass NNB_NONE. */
static nnb_status check_shapes(nnbi_samples *s, const nnb_model *net, const names *n) {
    size_t rows = s->x.rows;
    s->rows = (nnbi_rows){NULL, 0, rows};
    s->weight_factor = 1;
    if (!nnbi_given(&s->x) && !nnbi_given(&s->y)) {
        s->x = nnb_rows((double *)NULL, 0, net->inputs);
        s->y = nnb_rows((double *)NULL, 0, net->outputs);
    }
    static const double zero = 0, infinity = INFINITY;
    if (s->without_targets && s->slopes.rows > 0)
        return NNBI_FAIL(NNB_BAD_ARGUMENT,
                         "slopes need y; where it was not measured, give a sigma of INFINITY");
    if (s->without_targets) {
        s->y = nnb_view(&zero, NNB_F64, rows, net->outputs, 0, 0, 0);
        s->sigma = nnb_view(&infinity, NNB_F64, rows, net->outputs, 0, 0, 0);
    }
    s->classes = s->probabilities && net->outputs > 1 && s->y.cols == 1;
    NNBI_TRY(nnbi_check_view(&s->x, n->x, rows, net->inputs, NNBI_READ));
    NNBI_TRY(nnbi_check_view(&s->y, n->y, rows, s->classes ? 1 : net->outputs, NNBI_READ));
    if (nnbi_given(&s->weights)) {
        s->weights = nnbi_as_column(s->weights);
        NNBI_TRY(nnbi_check_view(&s->weights, "weights", rows, 1, NNBI_READ));
    }
    if (nnbi_given(&s->groups))
        NNBI_TRY(nnbi_check_view(&s->groups, "groups", rows, 1, NNBI_READ));
    if (nnbi_given(&s->sigma))
        NNBI_TRY(nnbi_check_view(&s->sigma, "sigma", rows, net->outputs, NNBI_READ));
    if (nnbi_given(&s->slopes))
        NNBI_TRY(
            nnbi_check_view(&s->slopes, "slopes", rows, net->outputs * net->inputs, NNBI_READ));
    if (nnbi_given(&s->slope_sigma))
        NNBI_TRY(nnbi_check_view(&s->slope_sigma, "slope_sigma", rows, s->slopes.cols, NNBI_READ));
    return NNB_OK;
}

/* Measurements must be finite, unless their errors are not. Notes what kinds of errors there are in
 * `seen`. That is NULL where none may be NNB_AUTOMATIC. */
static nnb_status check_measured(const nnb_matrix *m, const char *name, const nnb_matrix *sigma,
                                 const char *sigma_name, nnbi_samples *seen) {
    if (!nnbi_given(sigma))
        return nnbi_check_finite(m, name, DBL_MAX);
    for (size_t i = 0; i < m->rows; i++)
        for (size_t j = 0; j < m->cols; j++) {
            double error = nnbi_get(sigma, i, j);
            if (!(error >= DBL_MIN) && !(seen && error == NNB_AUTOMATIC))
                return NNBI_FAIL(
                    NNB_BAD_DATA,
                    "%s has %.10g at row %zu, column %zu (from 0); a measurement error is positive",
                    sigma_name, error, i, j);
            if (isfinite(error) && !isfinite(nnbi_get(m, i, j)))
                return NNBI_FAIL(
                    NNB_BAD_DATA, "%s has %s at row %zu, column %zu (from 0), but its %s is finite",
                    name, isnan(nnbi_get(m, i, j)) ? "NaN" : "infinity", i, j, sigma_name);
            if (!seen)
                continue;
            seen->has_gaps |= isinf(error) != 0;
            seen->knows_errors |= isfinite(error) && error > 0;
            seen->lacks_errors |= error == NNB_AUTOMATIC;
        }
    return NNB_OK;
}

nnb_status nnbi_check_samples(nnbi_samples *samples, nnbi_survey *survey, const nnb_model *net,
                              const char *prefix) {
    names n = names_with(prefix);
    NNBI_TRY(check_shapes(samples, net, &n));
    if (nnbi_given(&samples->sigma))
        NNBI_TRY(check_measured(&samples->y, n.y, &samples->sigma, "sigma", samples));
    NNBI_TRY(
        check_measured(&samples->slopes, "slopes", &samples->slope_sigma, "slope_sigma", NULL));
    for (nnb_side side = NNB_INPUTS; side <= NNB_OUTPUTS; side++) {
        const nnb_matrix *m = nnbi_side_view(samples, side);
        nnbi_survey_range(survey, samples, side);
        for (size_t j = 0; j < m->cols; j++)
            if (isnan(survey->columns[side].sum[j]))
                return nnbi_check_finite(m, side == NNB_INPUTS ? n.x : n.y, DBL_MAX);
    }
    NNBI_TRY(nnbi_check_finite(&samples->groups, "groups", DBL_MAX));
    if (samples->classes)
        NNBI_TRY(check_classes(&samples->y, n.y, net->outputs));
    return check_within(&samples->weights, "weights", 0, 0, FLT_MAX,
                        "a weight is finite and not negative");
}

/* Of the values that the network can take or give on one side. */
static nnb_status check_side(const nnbi_samples *samples, const nnbi_survey *survey,
                             const nnb_model *net, nnb_side side, const char *prefix) {
    const nnbi_activation *g =
        side == NNB_INPUTS ? nnbi_activation_of(NNB_LINEAR) : nnbi_output_activation(net);
    bool probabilities = side == NNB_OUTPUTS && samples->probabilities;
    double largest = nnbi_largest(net->type);
    double least = probabilities ? 0 : fmax(g->least, -largest),
           most = probabilities ? 1 : fmin(g->most, largest);
    const nnbi_scaling *s = &net->state.scaling[side];
    for (size_t j = 0; j < nnbi_side_width(net, side); j++) {
        double from = nnbi_from_network(s, j, least), to = nnbi_from_network(s, j, most);
        if (survey->columns[side].lowest[j] >= from && survey->columns[side].highest[j] <= to)
            continue;
        char rule[96] = "once scaled, that overflows the model's precision";
        if (probabilities)
            (void)snprintf(rule, sizeof rule, "a probability is from 0 to 1");
        else if (isfinite(g->least) || isfinite(g->most))
            (void)snprintf(rule, sizeof rule, "the range of a %s output is %.3g to %.3g", g->name,
                           least, most);
        names n = names_with(prefix);
        NNBI_TRY(check_within(nnbi_side_view(samples, side), side == NNB_INPUTS ? n.x : n.y, j,
                              from, to, rule));
    }
    return NNB_OK;
}

nnb_status nnbi_check_scaled(const nnbi_samples *samples, const nnbi_survey *survey,
                             const nnb_model *net, const char *prefix) {
    NNBI_TRY(check_side(samples, survey, net, NNB_INPUTS, prefix));
    return samples->classes ? NNB_OK : check_side(samples, survey, net, NNB_OUTPUTS, prefix);
}

void nnbi_ranges_init(nnbi_ranges *ranges, nnbi_pool *pool, const nnb_model *net) {
    for (nnb_side side = NNB_INPUTS; side <= NNB_OUTPUTS; side++) {
        size_t width = nnbi_side_width(net, side);
        ranges->lowest[side] = nnbi_allocate(pool, nnbi_pad(width, sizeof(float)), sizeof(double));
        ranges->highest[side] = nnbi_allocate(pool, nnbi_pad(width, sizeof(float)), sizeof(double));
        for (size_t j = 0; pool->status == NNB_OK && j < width; j++) {
            ranges->lowest[side][j] = INFINITY;
            ranges->highest[side][j] = -INFINITY;
        }
    }
}

void nnbi_widen_ranges(const nnbi_ranges *ranges, const nnbi_survey *survey,
                       const nnbi_samples *samples) {
    for (nnb_side side = NNB_INPUTS; side <= (samples->classes ? NNB_INPUTS : NNB_OUTPUTS); side++)
        for (size_t j = 0; j < nnbi_side_view(samples, side)->cols; j++) {
            const nnbi_summary *seen = &survey->columns[side];
            if (seen->lowest[j] < ranges->lowest[side][j])
                ranges->lowest[side][j] = seen->lowest[j];
            if (seen->highest[j] > ranges->highest[side][j])
                ranges->highest[side][j] = seen->highest[j];
        }
}

bool nnbi_is_within(nnbi_samples *samples, const nnbi_ranges *ranges, const nnb_model *net) {
    static const names plain = {"x", "y"};
    const nnbi_kernels *kernels = nnbi_kernels_for(NNB_F64);
    if (nnbi_given(&samples->weights) || check_shapes(samples, net, &plain) != NNB_OK ||
        !kernels->is_within(&samples->x, ranges->lowest[NNB_INPUTS], ranges->highest[NNB_INPUTS]))
        return false;
    if (samples->classes)
        return check_classes(&samples->y, plain.y, net->outputs) == NNB_OK;
    return kernels->is_within(&samples->y, ranges->lowest[NNB_OUTPUTS],
                              ranges->highest[NNB_OUTPUTS]);
}
