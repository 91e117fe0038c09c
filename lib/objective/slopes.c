#include "objective/slopes.h"

#include "base/assert.h"
#include "net/jet.h"
#include "net/slope_sweeps.h"

#include <string.h>

nnbi_slope_work *nnbi_new_slope_work(nnbi_pool *pool, const nnb_model *net, size_t capacity) {
    nnbi_slope_work *work = nnbi_allocate(pool, 1, sizeof *work);
    if (!work)
        return NULL;
    nnbi_tile_init(&work->room, pool, net, 2 * capacity, 1);
    work->residuals = nnbi_allocate(pool, net->inputs * capacity, sizeof(double));
    work->factors = nnbi_allocate(pool, net->inputs * capacity, sizeof(double));
    work->probed = nnbi_allocate(pool, net->inputs * capacity, sizeof(double));
    work->row_sums = nnbi_allocate(pool, 2 * capacity, sizeof(double));
    return work;
}

/* Sets the factors of output k's slopes by input i, and turns those that were measured, which are
 * in their residuals' place, into the network's units. */
static void scale_slopes(const nnbi_worker *worker, const nnbi_samples *samples, nnbi_rows rows,
                         size_t k, size_t i) {
    const nnb_model *net = worker->tile.net;
    const nnbi_scaling *s = net->state.scaling;
    double *values = worker->slopes->residuals + i * worker->tile.lanes,
           *factors = worker->slopes->factors + i * worker->tile.lanes;
    if (samples->has_sigma || s[NNB_INPUTS].knee[i] > 0 || s[NNB_OUTPUTS].knee[k] > 0) {
        for (size_t t = 0; t < rows.count; t++) {
            nnbi_scaled_slope slope = nnbi_slope_at(samples, net, nnbi_row_at(&rows, t), k, i);
            values[t] = slope.value;
            factors[t] = slope.precision;
        }
        return;
    }
    double unit = nnbi_slope_unit(net, k, i), precision = samples->slope_precisions[k];
    for (size_t t = 0; t < rows.count; t++) {
        values[t] *= unit;
        factors[t] = precision;
    }
}

/* Residuals and factors for output k's slopes, from a tile that has gone forward. */
static void find_residuals(const nnbi_worker *worker, const nnbi_tile *tile,
                           const nnbi_samples *samples, nnbi_rows rows, size_t k) {
    const nnbi_slope_work *work = worker->slopes;
    const void *slopes = nnbi_sweep_back(tile, (nnbi_range){k, 1}, rows.count);
    size_t inputs = tile->net->inputs;
    nnb_type type = tile->net->type;
    nnb_matrix measured = nnbi_columns(&samples->slopes, (nnbi_range){k * inputs, inputs});
    nnbi_kernels_for(NNB_F64)->load_tile(work->residuals, tile->lanes, &measured, &rows,
                                         (nnbi_affine){0});
    for (size_t i = 0; i < inputs; i++) {
        scale_slopes(worker, samples, rows, k, i);
        for (size_t at = i * tile->lanes, end = at + rows.count; at < end; at++)
            work->residuals[at] =
                work->factors[at] * (nnbi_read(slopes, at, type) - work->residuals[at]);
    }
}

static void find_residuals_at(const nnbi_worker *worker, const nnbi_samples *samples,
                              nnbi_rows rows, size_t k, const void *weights) {
    nnbi_tile tile = worker->tile;
    size_t last = tile.net->depth - 1;
    NNBI_ASSERT(tile.row_inputs == 0);
    tile.weights = weights;
    nnbi_forward(&tile, last, true);
    nnbi_activate(&tile, last, true);
    find_residuals(worker, &tile, samples, rows, k);
}

/* The residuals become their second difference between the probes. */
static void find_second_differences(const nnbi_worker *worker, const nnbi_pass_input *input,
                                    nnbi_rows rows, size_t k) {
    const nnbi_slope_work *work = worker->slopes;
    size_t count = worker->tile.net->inputs * worker->tile.lanes;
    memset(work->probed, 0, count * sizeof(double));
    for (size_t side = 0; side < 2; side++) {
        find_residuals_at(worker, input->samples, rows, k, input->probes[side]);
        for (size_t i = 0; i < count; i++)
            work->probed[i] += work->residuals[i];
    }
    find_residuals_at(worker, input->samples, rows, k, input->weights);
    for (size_t i = 0; i < count; i++)
        work->residuals[i] = work->probed[i] - 2 * work->residuals[i];
}

static double output_weight(const nnbi_pass_input *input, size_t k) {
    return input->output_weights ? input->output_weights[k] : 1;
}

/* Returns their loss. Its gradient by the slopes, times `factor`, becomes the inputs' tangents. */
static double weigh_residuals(const nnbi_worker *worker, const nnbi_samples *samples,
                              nnbi_rows rows, double factor) {
    const nnbi_slope_work *work = worker->slopes;
    const nnb_model *net = worker->tile.net;
    nnb_type type = net->type;
    double *weights = work->row_sums, *squares = weights + rows.count, loss = 0;
    for (size_t t = 0; t < rows.count; t++) {
        weights[t] = nnbi_row_weight(samples, nnbi_row_at(&rows, t));
        squares[t] = 0;
    }
    void *tangents = nnbi_sweep_units(&worker->tile, NNBI_TANGENTS, 0);
    if (rows.count < worker->tile.lanes)
        worker->tile.kernels->fill(tangents, 0, net->inputs * worker->tile.lanes);
    for (size_t i = 0; i < net->inputs; i++) {
        const double *residuals = work->residuals + i * worker->tile.lanes,
                     *factors = work->factors + i * worker->tile.lanes;
        void *direction = nnbi_unit_at(&worker->tile, tangents, 0, i);
        for (size_t t = 0; t < rows.count; t++)
            squares[t] += residuals[t] * residuals[t];
        for (size_t t = 0; t < rows.count; t++)
            nnbi_write(direction, t, type, factor * weights[t] * factors[t] * residuals[t]);
    }
    for (size_t t = 0; t < rows.count; t++)
        loss += weights[t] * squares[t] / 2;
    return loss;
}

void nnbi_add_slopes(nnbi_worker *worker, const nnbi_pass_input *input, nnbi_rows rows,
                     nnbi_tile_results wanted) {
    const nnbi_tile *tile = &worker->tile;
    for (size_t k = 0; k < tile->net->outputs; k++) {
        if (input->probes)
            find_second_differences(worker, input, rows, k);
        else
            find_residuals(worker, tile, input->samples, rows, k);
        double loss =
            weigh_residuals(worker, input->samples, rows, wanted.factor * output_weight(input, k));
        worker->loss += output_weight(input, k) * loss;
        worker->output_losses[k] += wanted.output_losses ? loss : 0;
        if (!wanted.deltas)
            continue;
        nnbi_sweep_tangent(tile, k > 0);
        nnbi_add_tangent_gradient(tile, worker->gradient, worker->scratch);
    }
    if (wanted.deltas)
        nnbi_backward_with_sources(tile);
}

/* One slope's derivatives are the gradient of a jet's tangent along its input. */
void nnbi_differentiate_slope(nnbi_worker *worker, const nnbi_pass_input *input, nnbi_rows rows,
                              size_t residual, double *j, size_t stride) {
    const nnbi_tile *tile = &worker->tile;
    size_t k = residual / tile->net->inputs, i = residual % tile->net->inputs;
    scale_slopes(worker, input->samples, rows, k, i);
    nnbi_tile room = worker->slopes->room;
    room.weights = input->weights;
    nnbi_tile jet =
        nnbi_load_jet(room, (nnbi_jet_shape){tile->lanes, 1, false}, &input->samples->x, &rows);
    double *direction = nnbi_channel(&jet, jet.values, 0, i, 1);
    for (size_t t = 0; t < rows.count; t++)
        direction[t] =
            worker->slopes->factors[i * tile->lanes + t] *
            sqrt(nnbi_row_weight(input->samples, nnbi_row_at(&rows, t)) * output_weight(input, k));
    nnbi_jet_forward(&jet);
    nnbi_jet_clear(&jet);
    tile->kernels->fill(nnbi_channel(&jet, jet.deltas, tile->net->depth, k, 1), 1, tile->lanes);
    nnbi_jet_backward(&jet);
    nnbi_parameter_slopes(&jet, jet.values, jet.deltas, j, stride);
}
