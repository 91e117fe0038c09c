/* Error bars, by the formula in net/posterior.h. */
#include "net/error_bars.h"

#include "base/error.h"
#include "blas/blas.h"
#include "net/layer_products.h"
#include "net/rows.h"
#include "net/transform.h"
#include "net/workspace.h"

#include <float.h>
#include <string.h>

/* One of a tile's arrays in double, from unit `first` on. */
static const double *widen(const nnbi_tile *tile, const void *array, size_t first, double *wide) {
    if (tile->net->type == NNB_F64)
        return array;
    for (size_t i = first * tile->lanes; i < (tile->net->units - 1) * tile->lanes; i++)
        wide[i] = ((const float *)array)[i];
    return wide;
}

/* R is triangular, so a band of its lines ends where the band does. */
static nnbi_range band_at(const nnb_model *net, size_t first) {
    return (nnbi_range){first, nnbi_min(NNBI_STD_BAND, net->state.posterior->size - first)};
}

static void variances_by_gemm(const nnbi_tile *tile, const nnbi_std_scratch *scratch,
                              double *variances) {
    const nnbi_posterior *posterior = tile->net->state.posterior;
    for (size_t first = 0; first < posterior->size; first += NNBI_STD_BAND) {
        nnbi_range band = band_at(tile->net, first);
        nnbi_gemm(&(nnbi_product){
            .type = NNB_F64,
            .m = band.count,
            .n = nnbi_pad(tile->rows, sizeof(double)),
            .k = first + band.count,
            .a = {posterior->root + first * posterior->stride, posterior->stride, false},
            .b = {scratch->slopes, tile->lanes, false},
            .c = scratch->band,
            .c_stride = NNBI_STD_LANES,
            .lock_free = tile->lock_free});
        for (size_t i = 0; i < band.count; i++)
            for (size_t t = 0; t < tile->rows; t++)
                variances[t] += pow(scratch->band[i * NNBI_STD_LANES + t], 2);
    }
}

static double variance_by_row_kernel(const nnbi_tile *tile, const nnbi_std_scratch *scratch,
                                     size_t t) {
    const nnbi_posterior *posterior = tile->net->state.posterior;
    const nnbi_kernels *kernels = nnbi_kernels_for(NNB_F64);
    double variance = 0;
    for (size_t p = 0; p < posterior->size; p++)
        scratch->column[p] = scratch->slopes[p * tile->lanes + t];
    for (size_t first = 0; first < posterior->size; first += NNBI_STD_BAND) {
        nnbi_range band = band_at(tile->net, first);
        kernels->dot_lines(
            &(nnbi_row_product){.matrix = posterior->root + first * posterior->stride,
                                .lines = band.count,
                                .length = first + band.count,
                                .stride = posterior->stride,
                                .count = 1,
                                .spacing = 1},
            scratch->column, scratch->band);
        variance += kernels->sum_squares(scratch->band, band.count);
    }
    return variance;
}

/* |R j|² of each row. */
static void find_variances(const nnbi_tile *tile, const nnbi_std_scratch *scratch,
                           double variances[NNBI_STD_LANES]) {
    memset(variances, 0, NNBI_STD_LANES * sizeof *variances);
    if (tile->rows > 2)
        variances_by_gemm(tile, scratch, variances);
    for (size_t t = 0; tile->rows <= 2 && t < tile->rows; t++)
        variances[t] = variance_by_row_kernel(tile, scratch, t);
}

static double unit_at(const nnbi_tile *tile, size_t layer, size_t unit, size_t t) {
    return nnbi_read(nnbi_unit_at(tile, tile->values, layer, unit), t, tile->net->type);
}

void nnbi_layer_features(const nnbi_tile *tile, double *j, size_t stride) {
    const nnbi_posterior *posterior = tile->net->state.posterior;
    nnb_matrix units = nnb_view(nnbi_units(tile, tile->values, posterior->layer), tile->net->type,
                                tile->lanes, posterior->size - 1, 1, (ptrdiff_t)tile->lanes, 0);
    nnbi_kernels_for(NNB_F64)->fill(j, 1, stride);
    nnbi_kernels_for(NNB_F64)->load_tile(j + stride, stride, &units,
                                         &(nnbi_rows){NULL, 0, tile->rows}, (nnbi_affine){0});
}

double nnbi_noise_column(const nnbi_tile *tile, size_t column, size_t k, size_t t) {
    const nnb_model *net = tile->net;
    if (column < net->inputs)
        return unit_at(tile, 0, column, t);
    double h = unit_at(tile, net->depth, k, t);
    const nnbi_scaling *s = &net->state.scaling[NNB_OUTPUTS];
    return column == net->inputs
               ? h
               : log(fmax(fabs(nnbi_from_network(s, k, h)),
                          fmax(DBL_MIN, s->knee[k] > 0 ? 0 : 1e-6 * s->scale[k])));
}

/* Σ over the inputs of their distances d from the range, as d² near it and d far away. */
static void find_distances(const nnbi_tile *tile, double beyond[NNBI_STD_LANES]) {
    const double least_importance = 0.1;
    const nnbi_state *state = &tile->net->state;
    const nnbi_scaling *s = &state->scaling[NNB_INPUTS];
    memset(beyond, 0, NNBI_STD_LANES * sizeof *beyond);
    for (size_t i = 0; state->has_importance && state->has_range && i < tile->net->inputs; i++) {
        double lowest = nnbi_to_network(s, i, state->lowest[i]),
               highest = nnbi_to_network(s, i, state->highest[i]);
        for (size_t t = 0; t < tile->rows; t++) {
            double value = unit_at(tile, 0, i, t);
            if (value >= lowest && value <= highest)
                continue;
            double d = value > highest ? value - highest : lowest - value;
            beyond[t] += (state->importance[i] + least_importance) * d * (d / (1 + d));
        }
    }
}

/* The variance of the members' mean z. All but the first make their own z again. */
static void find_spreads(const nnbi_tile *tile, double *spreads) {
    const nnb_model *net = tile->net;
    memset(spreads, 0, net->outputs * NNBI_STD_LANES * sizeof *spreads);
    if (net->members < 2 || net->activations[net->depth - 1] != NNB_LINEAR)
        return;
    for (size_t m = 1; m < net->members; m++) {
        nnbi_tile member = nnbi_member_tile(tile, m);
        nnbi_layer_forward(&member, net->depth - 1);
        for (size_t k = 0; k < net->outputs; k++)
            for (size_t t = 0; t < tile->rows; t++)
                spreads[k * NNBI_STD_LANES + t] +=
                    pow(unit_at(&member, net->depth, k, t) - unit_at(tile, net->depth, k, t), 2) /
                    (double)(net->members - 1) / (double)(net->members - 1);
    }
}

static double deviation_at(const nnbi_query *q, const nnbi_tile *tile, size_t k, size_t t,
                           double variance, double others) {
    const nnbi_posterior *posterior = q->net->state.posterior;
    const nnbi_bar_shape *shape = &posterior->shapes[k];
    const nnbi_scaling *s = &q->net->state.scaling[NNB_OUTPUTS];
    double logarithm = 0, noise = posterior->noise[k], curve = shape->curve;
    for (const nnbi_noise_term *term = shape->terms;
         term < shape->terms + NNBI_NOISE_TERMS && term->highest > term->lowest; term++)
        logarithm += nnbi_term_at(term, nnbi_noise_column(tile, (size_t)term->column, k, t));
    if (logarithm != 0) {
        noise *= exp(logarithm);
        curve *= exp(shape->locality * logarithm);
    }
    if (shape->growth != 0)
        variance *= pow(1 + variance, shape->growth);
    double of_noise = q->argument == NNB_OBSERVATION ? 1 : shape->misfit;
    double deviation =
        s->scale[k] * sqrt(curve * curve * variance + others + of_noise * noise * noise);
    return s->knee[k] > 0
               ? deviation *
                     nnbi_stretch(s, k, nnbi_from_network(s, k, unit_at(tile, q->net->depth, k, t)))
               : deviation;
}

/* Propagates a few rows by themselves, and puts into the tile only the units that the bars read. */
static void predict_by_rows(const nnbi_query *q, nnbi_tile *tile, nnbi_range rows) {
    const nnb_model *net = q->net;
    const nnbi_posterior *posterior = net->state.posterior;
    const size_t layers[] = {0, posterior->layer, net->depth},
                 units[] = {net->inputs, posterior->size - 1, net->outputs};
    tile->rows = rows.count;
    tile->lanes = nnbi_per_cache_line(net->element_size);
    nnbi_predict_rows(tile, q->x, true, q->outputs[0].view, rows);
    for (size_t i = 0; i < sizeof layers / sizeof *layers; i++)
        tile->kernels->rows_to_tile(nnbi_units(tile, tile->values, layers[i]),
                                    nnbi_row_group(tile, NNBI_ROW_VALUES, layers[i]), units[i],
                                    rows.count, nnbi_row_spacing(net));
}

static void answer_with_bars(const nnbi_query *q, nnb_workspace *workspace, nnbi_range rows) {
    const nnb_model *net = q->net;
    const nnbi_tile *tile = &workspace->tile;
    const nnbi_std_scratch *scratch = &workspace->std;
    const nnbi_posterior *posterior = net->state.posterior;
    bool dense = posterior->layer == net->depth;
    double variances[NNBI_STD_LANES], beyond[NNBI_STD_LANES];
    if (q->by_rows)
        predict_by_rows(q, &workspace->tile, rows);
    else
        nnbi_predict_tile(tile, dense, q->outputs[0].view, rows);
    find_distances(tile, beyond);
    find_spreads(tile, scratch->spreads);
    const double *values = dense ? widen(tile, tile->values, 0, scratch->values) : NULL;
    for (size_t k = 0; k < net->outputs; k++) {
        if (dense) {
            nnbi_backward_from(tile, k, NULL, false);
            nnbi_parameter_slopes(tile, values,
                                  widen(tile, tile->deltas, net->inputs + 1, scratch->deltas),
                                  scratch->slopes, tile->lanes);
        } else if (k == 0) {
            nnbi_layer_features(tile, scratch->slopes, tile->lanes);
        }
        if (dense || k == 0)
            find_variances(tile, scratch, variances);
        for (size_t t = 0; t < rows.count; t++) {
            double others = scratch->spreads[k * NNBI_STD_LANES + t] +
                            pow(posterior->shapes[k].reach * beyond[t], 2);
            nnbi_set(q->outputs[1].view, rows.first + t, k,
                     deviation_at(q, tile, k, t, variances[t], others));
        }
    }
}

int nnb_has_error_bars(const nnb_model *net) {
    return net && net->state.posterior;
}

nnb_status nnb_predict_std(const nnb_model *net, nnb_matrix x, nnb_matrix y, nnb_matrix std,
                           nnb_std_kind kind, nnb_workspace *workspace) {
    NNBI_REQUIRE(net);
    if (kind != NNB_CURVE && kind != NNB_OBSERVATION)
        return NNBI_FAIL(NNB_BAD_ARGUMENT, "kind must be NNB_CURVE or NNB_OBSERVATION");
    if (!net->state.posterior)
        return NNBI_FAIL(
            NNB_UNAVAILABLE,
            "the model has no error bars: they come from a fit to values that does not "
            "name its solver and epochs, or has error_bars = 1, and go when the weights change");
    return nnbi_run_query(
        &(nnbi_query){.net = net,
                      .x = &x,
                      .outputs = {{nnbi_optional(&y), "y", net->outputs, NNBI_WRITE_REAL},
                                  {&std, "std", net->outputs, NNBI_WRITE_REAL}},
                      .argument = kind,
                      .needs = NNBI_ERROR_BARS,
                      .passes = net->state.posterior->layer < net->depth
                                    ? 3
                                    : (double)(net->outputs * net->parameters),
                      .by_rows = x.rows <= 2 && net->members == 1 &&
                                 net->state.posterior->layer < net->depth,
                      .answer = answer_with_bars},
        workspace);
}
