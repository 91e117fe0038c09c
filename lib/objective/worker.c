#include "objective/worker.h"

#include "base/assert.h"
#include "net/layer_products.h"
#include "net/rows.h"
#include "net/transform.h"

#include <math.h>

void nnbi_worker_init(nnbi_worker *worker, nnbi_pool *pool, const nnb_model *net, size_t capacity,
                      bool sweeps) {
    size_t size = net->element_size;
    nnbi_tile_init(&worker->tile, pool, net, capacity, sweeps ? 2 : 1);
    worker->tile.keeps_bends = sweeps;
    worker->targets = nnbi_allocate_scratch(pool, net->outputs * capacity, size);
    worker->sigma = nnbi_allocate_scratch(pool, net->outputs * capacity, size);
    worker->row_weights = nnbi_allocate_scratch(pool, capacity, size);
    worker->output_losses = nnbi_allocate(pool, net->outputs, sizeof(double));
}

static nnbi_rows rows_in(const nnbi_pass_input *input, nnbi_range part) {
    NNBI_ASSERT(part.first + part.count <= input->rows.count);
    return (nnbi_rows){input->rows.index, input->rows.first + part.first, part.count};
}

static void load_weights_and_errors(const nnbi_worker *worker, const nnbi_samples *samples,
                                    nnbi_rows rows) {
    const nnbi_tile *tile = &worker->tile;
    const nnbi_kernels *kernels = tile->kernels;
    if (nnbi_given(&samples->weights))
        kernels->load_tile(worker->row_weights, tile->lanes, &samples->weights, &rows,
                           (nnbi_affine){NULL, &samples->weight_factor});
    else
        kernels->leading_ones(worker->row_weights, tile->rows, tile->lanes);
    if (!nnbi_given(&samples->sigma))
        return;
    kernels->load_tile(worker->sigma, tile->lanes, &samples->sigma, &rows,
                       nnbi_without_offset(nnbi_into_network(tile->net, NNB_OUTPUTS)));
    const nnbi_scaling *s = &tile->net->state.scaling[NNB_OUTPUTS];
    for (size_t k = 0; k < samples->y.cols; k++)
        for (size_t t = 0; (s->knee[k] > 0 || samples->lacks_errors) && t < rows.count; t++)
            nnbi_write(worker->sigma, k * tile->lanes + t, tile->net->type,
                       nnbi_scaled_sigma(samples, s, nnbi_row_at(&rows, t), k));
}

static void load_rows(nnbi_worker *worker, const nnbi_pass_input *input, nnbi_range part,
                      bool all_as_units) {
    nnbi_rows rows = rows_in(input, part);
    worker->tile.weights = input->weights;
    nnbi_load_inputs(&worker->tile, &input->samples->x, &rows, all_as_units);
    load_weights_and_errors(worker, input->samples, rows);
}

static void load_targets(const nnbi_worker *worker, const nnbi_samples *samples, nnbi_rows rows) {
    const nnbi_tile *tile = &worker->tile;
    if (samples->classes) { /* which have no sigma, so its room is free */
        NNBI_ASSERT(!nnbi_given(&samples->sigma));
        tile->kernels->load_tile(worker->sigma, tile->lanes, &samples->y, &rows, (nnbi_affine){0});
        tile->kernels->one_hot(worker->targets, worker->sigma, tile->net->outputs, tile->lanes);
    } else {
        tile->kernels->load_tile(worker->targets, tile->lanes, &samples->y, &rows,
                                 nnbi_into_network(tile->net, NNB_OUTPUTS));
        const nnbi_scaling *s = &tile->net->state.scaling[NNB_OUTPUTS];
        if (s->compressed_count > 0)
            nnbi_compress_columns(s, &samples->y, &rows, (nnbi_range){0, samples->y.cols},
                                  nnbi_view_units(tile, worker->targets, samples->y.cols));
    }
    for (size_t k = 0; samples->has_gaps && k < samples->y.cols; k++) /* where y may be NaN */
        for (size_t t = 0; t < rows.count; t++)
            if (!nnbi_is_measured(samples, nnbi_row_at(&rows, t), k))
                nnbi_write(worker->targets, k * tile->lanes + t, tile->net->type, 0);
}

/* targets += factor · outputs */
static void shift_targets(const nnbi_worker *worker, double factor) {
    const nnbi_tile *tile = &worker->tile;
    NNBI_ASSERT(tile->net->type == NNB_F64);
    const double *h = nnbi_units(tile, tile->values, tile->net->depth);
    for (size_t i = 0; i < tile->net->outputs * tile->lanes; i++)
        ((double *)worker->targets)[i] += factor * h[i];
}

/* The targets become -h₊ - h₋. Once 3h is added, the residual h - targets is h₊ - 2h + h₋. */
static void probe_both_sides(const nnbi_worker *worker, const void *const *probes) {
    nnbi_tile tile = worker->tile;
    size_t last = tile.net->depth - 1;
    tile.kernels->fill(worker->targets, 0, tile.net->outputs * tile.lanes);
    for (size_t side = 0; side < 2; side++) {
        tile.weights = probes[side];
        nnbi_forward(&tile, last, false);
        nnbi_activate(&tile, last, false);
        shift_targets(worker, -1);
    }
}

/* For the deltas, or for the slopes that are compared with measured ones. */
static bool goes_back(const nnbi_pass_input *input, nnbi_tile_results wanted) {
    return wanted.deltas || nnbi_given(&input->samples->slopes);
}

/* From z of the output layer to the loss, and to ∂/∂z if asked. */
static void take_loss(nnbi_worker *worker, const nnbi_loss_function *function,
                      const nnbi_pass_input *input, nnbi_tile_results wanted) {
    const nnbi_samples *samples = input->samples;
    const nnb_model *net = function->net;
    const nnbi_tile *tile = &worker->tile;
    bool from_logits = nnbi_loss_of(function->loss)->of_probabilities;
    if (!from_logits)
        nnbi_activate(tile, net->depth - 1, goes_back(input, wanted));
    if (input->probes)
        shift_targets(worker, 3);
    worker->loss += tile->kernels->losses[function->loss](
        &(nnbi_loss_tile){.exclusive = nnbi_output_activation(net)->couples_units,
                          .huber_delta = function->huber_delta,
                          .units = net->outputs,
                          .lanes = tile->lanes,
                          .outputs = nnbi_units(tile, tile->values, net->depth),
                          .targets = worker->targets,
                          .row_weights = worker->row_weights,
                          .sigma = nnbi_given(&samples->sigma) ? worker->sigma : NULL,
                          .output_weights = input->output_weights,
                          .factor = wanted.factor,
                          .gradient = nnbi_units(tile, tile->deltas, net->depth),
                          .output_losses = wanted.output_losses ? worker->output_losses : NULL});
    if (wanted.deltas && !from_logits)
        nnbi_chain_back(tile, net->depth - 1);
}

void nnbi_worker_propagate(nnbi_worker *worker, const nnbi_loss_function *function,
                           const nnbi_pass_input *input, nnbi_range part,
                           nnbi_tile_results wanted) {
    load_rows(worker, input, part, input->probes != NULL);
    if (input->probes)
        probe_both_sides(worker, input->probes);
    else
        load_targets(worker, input->samples, rows_in(input, part));
    nnbi_forward(&worker->tile, function->net->depth - 1, goes_back(input, wanted));
    take_loss(worker, function, input, wanted);
    if (wanted.deltas && !nnbi_given(&input->samples->slopes))
        nnbi_backward(&worker->tile, false);
}

/* Only the outputs pass through the tile, for the loss. */
void nnbi_worker_propagate_rows(nnbi_worker *worker, const nnbi_loss_function *function,
                                const nnbi_pass_input *input, nnbi_tile_results wanted) {
    nnbi_tile *tile = &worker->tile;
    const nnb_model *net = function->net;
    size_t spacing = nnbi_row_spacing(net);
    NNBI_ASSERT(!input->probes && input->rows.count <= NNBI_ROW_GROUP);
    tile->weights = input->weights;
    tile->rows = input->rows.count;
    tile->lanes = nnbi_per_cache_line(net->element_size);
    load_weights_and_errors(worker, input->samples, input->rows);
    load_targets(worker, input->samples, input->rows);
    const void *z = nnbi_rows_forward(tile, &input->samples->x, &input->rows, true);
    tile->kernels->rows_to_tile(nnbi_units(tile, tile->values, net->depth), z, net->outputs,
                                tile->rows, spacing);
    take_loss(worker, function, input, wanted);
    tile->kernels->tile_to_rows(nnbi_row_group(tile, NNBI_ROW_DELTAS, net->depth),
                                nnbi_units(tile, tile->deltas, net->depth), net->outputs,
                                tile->rows, spacing);
    nnbi_rows_backward(tile, (nnbi_sweeps){tile->rows, 0, 1}, false);
}

void nnbi_worker_forward(nnbi_worker *worker, const nnbi_pass_input *input, nnbi_range part) {
    size_t last = worker->tile.net->depth - 1;
    load_rows(worker, input, part, true);
    nnbi_forward(&worker->tile, last, true);
    nnbi_activate(&worker->tile, last, true);
}

/* The factor that makes output k's derivatives, in lane t, a row of J. */
static double residual_scale(const nnbi_worker *worker, const nnbi_loss *loss,
                             const nnbi_pass_input *input, size_t k, size_t t) {
    const double least_variance = 1e-200;
    const nnbi_tile *tile = &worker->tile;
    double h = ((const double *)nnbi_unit_at(tile, tile->values, tile->net->depth, k))[t];
    double variance = loss->variance(nnbi_output_activation(tile->net), h);
    double precision = ((const double *)worker->row_weights)[t];
    if (input->output_weights)
        precision *= input->output_weights[k];
    if (!(variance > least_variance) || precision == 0)
        return 0;
    double root = sqrt(precision / variance);
    return nnbi_given(&input->samples->sigma)
               ? root / ((const double *)worker->sigma)[k * tile->lanes + t]
               : root;
}

void nnbi_residual_deltas(const nnbi_worker *worker, const nnbi_loss_function *function,
                          const nnbi_pass_input *input, size_t k) {
    const nnbi_tile *tile = &worker->tile;
    NNBI_ASSERT(tile->net->type == NNB_F64);
    double *scales = worker->targets; /* which a curvature does not need */
    for (size_t t = 0; t < tile->lanes; t++)
        scales[t] = residual_scale(worker, nnbi_loss_of(function->loss), input, k, t);
    nnbi_backward_from(tile, k, scales, false);
}
