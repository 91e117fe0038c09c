/* Measured slopes. One backward sweep gives an output's slopes by all inputs, and so their
 * residuals r. The gradient of ½|r|² is then that of a single tangent, along r: so a step costs the
 * same few passes for any number of inputs. */
#include "net/layer_products.h"
#include "objective/derivative_terms.h"

#include <string.h>

/* Sets the factors of output k's slopes by input i, and turns those that were measured, which are
 * in their residuals' place, into the network's units. */
static void scale_slopes(const nnbi_worker *worker, const nnbi_samples *samples, nnbi_rows rows,
                         size_t k, size_t i) {
    const nnb_model *net = worker->tile.net;
    const nnbi_scaling *s = net->state.scaling;
    double *values = worker->derivatives->residuals + i * worker->tile.lanes,
           *factors = worker->derivatives->factors + i * worker->tile.lanes;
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

/* Residuals and factors for output k's slopes, which are in the tile's deltas. */
static void compare(const nnbi_worker *worker, const nnbi_tile *tile, const nnbi_samples *samples,
                    nnbi_rows rows, size_t k) {
    const nnbi_derivative_work *work = worker->derivatives;
    size_t inputs = tile->net->inputs;
    nnb_type type = tile->net->type;
    nnb_matrix measured = nnbi_columns(&samples->slopes, (nnbi_range){k * inputs, inputs});
    nnbi_kernels_for(NNB_F64)->load_tile(work->residuals, tile->lanes, &measured, &rows,
                                         (nnbi_affine){0});
    for (size_t i = 0; i < inputs; i++) {
        scale_slopes(worker, samples, rows, k, i);
        for (size_t at = i * tile->lanes, end = at + rows.count; at < end; at++)
            work->residuals[at] =
                work->factors[at] * (nnbi_read(tile->deltas, at, type) - work->residuals[at]);
    }
}

static void find_residuals(const nnbi_worker *worker, const nnbi_pass_input *input, nnbi_rows rows,
                           size_t k, const void *other_weights) {
    nnbi_tile tile = worker->tile;
    size_t last = tile.net->depth - 1;
    if (other_weights) {
        tile.weights = other_weights;
        nnbi_load_inputs(&tile, &input->samples->x, &rows, false);
        nnbi_forward(&tile, last, true);
        nnbi_activate(&tile, last, true);
    }
    nnbi_backward_from(&tile, k, NULL, true);
    compare(worker, &tile, input->samples, rows, k);
}

/* The residuals become their second difference between the probes. */
static void find_second_differences(const nnbi_worker *worker, const nnbi_pass_input *input,
                                    nnbi_rows rows, size_t k) {
    const nnbi_derivative_work *work = worker->derivatives;
    size_t count = worker->tile.net->inputs * worker->tile.lanes;
    memset(work->probed, 0, count * sizeof(double));
    for (size_t side = 0; side < 2; side++) {
        find_residuals(worker, input, rows, k, input->probes[side]);
        for (size_t i = 0; i < count; i++)
            work->probed[i] += work->residuals[i];
    }
    find_residuals(worker, input, rows, k, input->weights);
    for (size_t i = 0; i < count; i++)
        work->residuals[i] = work->probed[i] - 2 * work->residuals[i];
}

static nnbi_jet tangent_jet(const nnbi_worker *worker, const nnbi_pass_input *input,
                            nnbi_rows rows) {
    nnbi_tile room = worker->derivatives->room;
    room.weights = input->weights;
    return nnbi_load_jet(room, (nnbi_jet_shape){worker->tile.lanes, 1, false}, &input->samples->x,
                         &rows);
}

/* Leaves the jet seeded for the gradient of output k's tangent. */
static void seed_tangent(const nnbi_jet *jet, size_t k) {
    nnbi_jet_forward(jet);
    nnbi_jet_finish(jet);
    nnbi_jet_clear(jet);
    jet->tile.kernels->fill(nnbi_channel(jet, jet->tile.deltas, jet->tile.net->depth, k, 1), 1,
                            jet->shape.lanes);
}

static double output_weight(const nnbi_pass_input *input, size_t k) {
    return input->output_weights ? input->output_weights[k] : 1;
}

/* Returns their loss. Its gradient by the slopes, times `factor`, becomes the direction of the jet,
 * unless that is NULL. */
static double weigh_residuals(const nnbi_worker *worker, const nnbi_samples *samples,
                              nnbi_rows rows, const nnbi_jet *jet, double factor) {
    const nnbi_derivative_work *work = worker->derivatives;
    const nnb_model *net = worker->tile.net;
    nnb_type type = net->type;
    double *weights = work->row_sums, *squares = weights + rows.count, loss = 0;
    for (size_t t = 0; t < rows.count; t++) {
        weights[t] = nnbi_row_weight(samples, nnbi_row_at(&rows, t));
        squares[t] = 0;
    }
    for (size_t i = 0; i < net->inputs; i++) {
        const double *residuals = work->residuals + i * worker->tile.lanes,
                     *factors = work->factors + i * worker->tile.lanes;
        void *direction = jet ? nnbi_channel(jet, jet->tile.values, 0, i, 1) : NULL;
        for (size_t t = 0; t < rows.count; t++)
            squares[t] += residuals[t] * residuals[t];
        for (size_t t = 0; direction && t < rows.count; t++)
            nnbi_write(direction, t, type, factor * weights[t] * factors[t] * residuals[t]);
    }
    for (size_t t = 0; t < rows.count; t++)
        loss += weights[t] * squares[t] / 2;
    return loss;
}

void nnbi_add_slopes(nnbi_worker *worker, const nnbi_pass_input *input, nnbi_rows rows,
                     nnbi_tile_results wanted) {
    const nnbi_derivative_work *work = worker->derivatives;
    for (size_t k = 0; k < worker->tile.net->outputs; k++) {
        if (input->probes)
            find_second_differences(worker, input, rows, k);
        else /* the tile has kept the activations' slopes only if it went back */
            find_residuals(worker, input, rows, k, wanted.deltas || k > 0 ? NULL : input->weights);
        nnbi_jet jet = wanted.deltas ? tangent_jet(worker, input, rows) : work->jet;
        double loss = weigh_residuals(worker, input->samples, rows, wanted.deltas ? &jet : NULL,
                                      wanted.factor * output_weight(input, k));
        worker->loss += output_weight(input, k) * loss;
        worker->output_losses[k] += wanted.output_losses ? loss : 0;
        if (wanted.deltas) {
            seed_tangent(&jet, k);
            nnbi_add_jet_gradient(worker, &jet);
        }
    }
}

void nnbi_differentiate_slope(nnbi_worker *worker, const nnbi_pass_input *input, nnbi_rows rows,
                              size_t residual, double *j, size_t stride) {
    const nnbi_tile *tile = &worker->tile;
    size_t k = residual / tile->net->inputs, i = residual % tile->net->inputs;
    scale_slopes(worker, input->samples, rows, k, i);
    nnbi_jet jet = tangent_jet(worker, input, rows);
    double *direction = nnbi_channel(&jet, jet.tile.values, 0, i, 1);
    for (size_t t = 0; t < rows.count; t++)
        direction[t] =
            worker->derivatives->factors[i * tile->lanes + t] *
            sqrt(nnbi_row_weight(input->samples, nnbi_row_at(&rows, t)) * output_weight(input, k));
    seed_tangent(&jet, k);
    nnbi_jet_backward(&jet, false);
    nnbi_jet_parameter_slopes(&jet, j, stride);
}
