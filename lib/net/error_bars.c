/* Error bars from the posterior: var = |R j|², with j an output's derivative by the parameters. */
#include "base/error.h"
#include "blas/blas.h"
#include "net/workspace.h"

#include <math.h>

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
    return (nnbi_range){first, nnbi_min(NNBI_STD_BAND, net->parameters - first)};
}

static void variances_by_gemm(const nnbi_tile *tile, const nnbi_std_scratch *scratch,
                              double *variances) {
    const nnbi_posterior *posterior = tile->net->state.posterior;
    for (size_t first = 0; first < tile->net->parameters; first += NNBI_STD_BAND) {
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
    for (size_t p = 0; p < tile->net->parameters; p++)
        scratch->column[p] = scratch->slopes[p * tile->lanes + t];
    for (size_t first = 0; first < tile->net->parameters; first += NNBI_STD_BAND) {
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

static void std_by_tile(const nnbi_query *q, nnb_workspace *workspace, nnbi_range rows) {
    const nnb_model *net = q->net;
    const nnbi_tile *tile = &workspace->tile;
    const nnbi_std_scratch *scratch = &workspace->std;
    nnbi_predict_tile(tile, true, q->outputs[0].view, rows);
    const double *values = widen(tile, tile->values, 0, scratch->values);
    for (size_t k = 0; k < net->outputs; k++) {
        nnbi_backward_from(tile, k, NULL, false);
        nnbi_parameter_slopes(tile, values,
                              widen(tile, tile->deltas, net->inputs + 1, scratch->deltas),
                              scratch->slopes, tile->lanes);
        double variances[NNBI_STD_LANES] = {0};
        if (rows.count > 2)
            variances_by_gemm(tile, scratch, variances);
        double noise = q->argument == NNB_OBSERVATION ? net->state.posterior->noise[k] : 0;
        for (size_t t = 0; t < rows.count; t++) {
            double variance =
                rows.count > 2 ? variances[t] : variance_by_row_kernel(tile, scratch, t);
            nnbi_set(q->outputs[1].view, rows.first + t, k,
                     net->state.scaling[NNB_OUTPUTS].scale[k] * sqrt(variance + noise * noise));
        }
    }
}

nnb_status nnb_predict_std(const nnb_model *net, nnb_matrix x, nnb_matrix y, nnb_matrix std,
                           nnb_std_kind kind, nnb_workspace *workspace) {
    NNBI_REQUIRE(net);
    if (kind != NNB_CURVE && kind != NNB_OBSERVATION)
        return NNBI_FAIL(NNB_BAD_ARGUMENT, "kind must be NNB_CURVE or NNB_OBSERVATION");
    if (!net->state.posterior)
        return NNBI_FAIL(NNB_UNAVAILABLE,
                         "the model has no error bars: they come from a squared-loss fit by NNB_LM "
                         "or with error_bars = 1, and go when the weights change");
    return nnbi_run_query(
        &(nnbi_query){.net = net,
                      .x = &x,
                      .outputs = {{nnbi_optional(&y), "y", net->outputs, NNBI_WRITE_REAL},
                                  {&std, "std", net->outputs, NNBI_WRITE_REAL}},
                      .argument = kind,
                      .needs = NNBI_ERROR_BARS,
                      .passes = (double)(net->outputs * net->parameters),
                      .answer = std_by_tile},
        workspace);
}
