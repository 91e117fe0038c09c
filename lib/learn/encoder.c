#include "learn/encoder.h"

#include "base/error.h"
#include "data/excerpt.h"

#include <stdlib.h>

enum {
    EDGES = NNBI_MOST_BINS + 1,
    ENOUGH_ROWS = 4096,     /* for the quantiles */
    MOST_UNITS = 1024,      /* since the layer is stored dense */
    MOST_FEATURES = 1 << 27 /* rows × units, which a run holds */
};

/* Of sorted values, so that one which most rows have, such as a count of 0, leaves bins for the
 * others. Returns how many are left. */
static size_t thin_ties(double *values, size_t count) {
    size_t kept = 0, run = 0, longest_run = count / NNBI_MOST_BINS + 1;
    for (size_t i = 0; i < count; i++) {
        run = kept > 0 && values[i] == values[kept - 1] ? run + 1 : 0;
        if (run < longest_run)
            values[kept++] = values[i];
    }
    return kept;
}

static void find_quantiles(double *edges, const nnbi_excerpt *excerpt, size_t j) {
    double *values = excerpt->scratch;
    for (size_t i = 0; i < excerpt->rows; i++)
        values[i] = excerpt->x[i * excerpt->inputs + j];
    qsort(values, excerpt->rows, sizeof *values, nnbi_compare_doubles);
    size_t count = thin_ties(values, excerpt->rows);
    for (size_t e = 0; e < EDGES; e++)
        edges[e] = values[e * (count - 1) / NNBI_MOST_BINS];
}

nnb_status nnbi_plan_encoder(nnbi_encoder *encoder, nnbi_pool *pool, const nnbi_samples *samples,
                             const nnbi_scaling *units, nnbi_host *host) {
    size_t inputs = samples->x.cols;
    double most_units = fmin(MOST_UNITS, MOST_FEATURES / samples->all_rows);
    *encoder = (nnbi_encoder){.inputs = inputs, .plain = units};
    if ((double)inputs > most_units)
        return NNB_OK;
    encoder->quantiles = nnbi_allocate(pool, inputs * EDGES, sizeof(double));
    nnbi_pool scratch = {.status = pool->status};
    nnbi_samples few = nnbi_thin(samples, ENOUGH_ROWS, &scratch, host);
    nnbi_excerpt excerpt;
    nnb_status status = nnbi_take_excerpt(&excerpt, &scratch, &few, host);
    if (status == NNB_OK)
        status = nnbi_gather_inputs(&excerpt, &scratch, host);
    for (size_t j = 0; j < inputs && status == NNB_OK; j++)
        find_quantiles(encoder->quantiles + j * EDGES, &excerpt, j);
    nnbi_free_pool(&scratch);
    NNBI_TRY(status);
    encoder->most_bins = NNBI_MOST_BINS;
    while ((double)nnbi_encoder_width(encoder, encoder->most_bins) > most_units)
        encoder->most_bins /= 2;
    return NNB_OK;
}

typedef struct {
    double middle, half_width;
} step;

/* Of a standard deviation: the narrowest step that float can still place. */
static const double NARROWEST = 1e-4;

static double edge_in(const nnbi_scaling *units, const nnbi_encoder *encoder, size_t j, size_t e) {
    return nnbi_to_network(units, j, encoder->quantiles[j * EDGES + e]);
}

static step step_in(const nnbi_scaling *units, const nnbi_encoder *encoder, size_t j, size_t bin,
                    size_t bins) {
    double low = edge_in(units, encoder, j, bin * NNBI_MOST_BINS / bins),
           high = edge_in(units, encoder, j, (bin + 1) * NNBI_MOST_BINS / bins);
    return (step){(low + high) / 2, fmax((high - low) / 2, NARROWEST)};
}

/* Not if the bin is empty, since many rows have one value. An input that has just two values needs
 * no step beside its wide unit. */
static bool has_step(const nnbi_encoder *encoder, size_t j, size_t bin, size_t bins) {
    double half_width = step_in(encoder->plain, encoder, j, bin, bins).half_width;
    return half_width > NARROWEST &&
           half_width < step_in(encoder->plain, encoder, j, 0, 1).half_width;
}

static step wide_unit(const nnbi_scaling *units, const nnbi_encoder *encoder, size_t j) {
    double spread = edge_in(units, encoder, j, 3 * NNBI_MOST_BINS / 4) -
                    edge_in(units, encoder, j, NNBI_MOST_BINS / 4);
    if (spread <= NARROWEST)
        spread = step_in(units, encoder, j, 0, 1).half_width;
    return (step){edge_in(units, encoder, j, NNBI_MOST_BINS / 2),
                  NNBI_CLIPPING * (spread <= NARROWEST ? 1 : spread)};
}

size_t nnbi_encoder_width(const nnbi_encoder *encoder, size_t bins) {
    size_t width = encoder->inputs;
    for (size_t j = 0; j < encoder->inputs; j++)
        for (size_t bin = 0; bin < bins; bin++)
            width += has_step(encoder, j, bin, bins);
    return width;
}

static void set_unit(nnbi_layer_views theta, size_t unit, size_t j, step s) {
    for (size_t v = 0; v < theta.weights.cols; v++)
        nnbi_set(&theta.weights, unit, v, v == j ? 1 / s.half_width : 0);
    nnbi_set(&theta.biases, unit, 0, -s.middle / s.half_width);
}

void nnbi_lay_out_encoder(const nnbi_encoder *encoder, size_t bins, nnb_model *net) {
    nnbi_layer_views theta = nnbi_view_layer(net->layers, net->state.weights, net->type);
    const nnbi_scaling *units = &net->state.scaling[NNB_INPUTS];
    size_t unit = encoder->inputs;
    for (size_t j = 0; j < encoder->inputs; j++) {
        set_unit(theta, j, j, wide_unit(units, encoder, j));
        for (size_t bin = 0; bin < bins; bin++)
            if (has_step(encoder, j, bin, bins))
                set_unit(theta, unit++, j, step_in(units, encoder, j, bin, bins));
    }
}

nnb_status nnbi_encode(const nnbi_encoder *encoder, size_t bins, const nnb_model *scaled,
                       const nnb_matrix *x, nnbi_pool *pool, nnb_matrix *features) {
    const size_t widths[] = {encoder->inputs, nnbi_encoder_width(encoder, bins)};
    float *values = nnbi_allocate_scratch(pool, x->rows * widths[1], sizeof *values);
    NNBI_TRY(pool->status);
    *features = nnb_rows(values, x->rows, widths[1]);
    nnb_model *layer = NULL;
    nnb_workspace *workspace = NULL; /* which keeps the prediction on this thread */
    NNBI_TRY(nnbi_create_blank(&layer, &(nnb_spec){NNB_F32, 2, widths, .output = NNB_TANH}));
    nnbi_copy_scaling(layer, scaled, NNB_INPUTS);
    nnbi_lay_out_encoder(encoder, bins, layer);
    nnb_status status = nnb_workspace_create(&workspace, layer);
    if (status == NNB_OK)
        status = nnb_predict(layer, *x, *features, workspace);
    nnb_workspace_free(workspace);
    nnb_free(layer);
    return status;
}
