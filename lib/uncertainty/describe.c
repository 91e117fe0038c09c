#include "uncertainty/describe.h"

#include "base/error.h"
#include "uncertainty/laplace.h"
#include "uncertainty/noise.h"

#include <string.h>

enum { ROWS_FOR_NOISE = 8192, ROWS_FOR_IMPORTANCE = 512, OUTPUTS_FOR_IMPORTANCE = 32 };

/* Each unit's sum over the tile's rows, of its values or their squares. */
static void add_units(const nnbi_inspection *in, size_t first, const void *units, bool squared,
                      double *sums) {
    for (size_t t = 0; t < in->tile.rows; t++) {
        double weight = nnbi_row_weight(&in->few, nnbi_row_at(&in->few.rows, first + t));
        for (size_t i = 0; i < in->net->inputs; i++) {
            double value = nnbi_read(units, i * in->tile.lanes + t, in->net->type);
            sums[i] += weight / in->few.total_weight * (squared ? value * value : value);
        }
    }
}

static nnb_status measure_importance(nnbi_inspection *in) {
    const nnbi_description *given = in->given;
    nnb_model *net = in->net;
    size_t inputs = net->inputs, outputs = nnbi_min(net->outputs, OUTPUTS_FOR_IMPORTANCE);
    in->few = nnbi_thin(given->samples, ROWS_FOR_IMPORTANCE, &in->pool, given->host);
    double *means = nnbi_allocate(&in->pool, 3 * inputs, sizeof(double));
    NNBI_TRY(nnbi_agree(given->host, in->pool.status));
    double *squares = means + inputs, *slopes = squares + inputs;
    for (size_t first = 0; first < in->few.rows.count; first += in->tile.capacity) {
        nnbi_inspect_rows(in, first, true);
        add_units(in, first, in->tile.values, false, means);
        add_units(in, first, in->tile.values, true, squares);
        for (size_t i = 0; i < outputs; i++) { /* evenly spread */
            size_t k = i * net->outputs / outputs;
            add_units(in, first, nnbi_sweep_members(&in->tile, NNB_OUTPUTS, k), true, slopes);
        }
    }
    nnbi_sum_ranks(given->host, means, 3 * inputs);
    net->state.has_importance = true;
    for (size_t i = 0; i < inputs; i++) {
        double variance = fmax(squares[i] - means[i] * means[i], 0);
        net->state.importance[i] = sqrt(variance * slopes[i] / (double)outputs);
        net->state.has_importance &= isfinite(net->state.importance[i]) != 0;
    }
    return NNB_OK;
}

static bool is_finite(const nnb_model *net) {
    const nnbi_posterior *p = net->state.posterior;
    const nnbi_kernels *kernels = nnbi_kernels_for(NNB_F64);
    return isfinite(
        kernels->sum_squares(p->root, p->size * p->stride) +
        kernels->sum_squares(p->noise, net->outputs) +
        kernels->sum_squares(p->shapes, net->outputs * sizeof *p->shapes / sizeof(double)));
}

static nnb_status add_error_bars(nnbi_inspection *in, double *effective_parameters) {
    const nnbi_description *given = in->given;
    in->few = nnbi_thin(given->samples, ROWS_FOR_NOISE, &in->pool, given->host);
    NNBI_TRY(nnbi_agree(given->host, in->pool.status));
    NNBI_TRY(nnbi_fit_laplace(in, effective_parameters));
    NNBI_TRY(nnbi_fit_noise(in, *effective_parameters));
    if (nnbi_total(given->host, !is_finite(in->net)) != 0)
        return NNBI_FAIL(NNB_DIVERGED, "the error bars overflow");
    return NNB_OK;
}

nnb_status nnbi_describe(nnb_model *net, const nnbi_description *description, bool error_bars,
                         double *effective_parameters) {
    nnbi_inspection in = {.net = net, .given = description};
    nnbi_tile_init(&in.tile, &in.pool, net, nnbi_tile_capacity(net, false), 1);
    nnb_status status = measure_importance(&in);
    if (status == NNB_OK && error_bars)
        status = add_error_bars(&in, effective_parameters);
    nnbi_free_pool(&in.pool);
    if (status == NNB_OK)
        return NNB_OK;
    nnbi_delete(net->state.posterior);
    net->state.posterior = NULL;
    *effective_parameters = NAN;
    return status == NNB_DIVERGED && description->options->error_bars != 1 ? NNB_OK : status;
}
