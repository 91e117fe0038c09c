#include "objective/worker.h"

#include "base/assert.h"
#include "net/layer_products.h"

void nnbi_worker_init(nnbi_worker *worker, nnbi_pool *pool, const nnb_model *net, size_t capacity) {
    size_t size = net->element_size;
    nnbi_tile_init(&worker->tile, pool, net, capacity, true);
    worker->targets = nnbi_allocate_scratch(pool, net->outputs * capacity, size);
    worker->sigma = nnbi_allocate_scratch(pool, net->outputs * capacity, size);
    worker->row_weights = nnbi_allocate_scratch(pool, capacity, size);
    worker->output_losses = nnbi_allocate(pool, net->outputs, sizeof(double));
}

static nnbi_rows rows_in(const nnbi_pass_input *input, nnbi_range part) {
    NNBI_ASSERT(part.first + part.count <= input->rows.count);
    return (nnbi_rows){input->rows.index, input->rows.first + part.first, part.count};
}

void nnbi_worker_load(nnbi_worker *worker, const nnbi_pass_input *input, nnbi_range part,
                      bool all_as_units) {
    nnbi_tile *tile = &worker->tile;
    const nnb_model *net = tile->net;
    const nnbi_kernels *kernels = tile->kernels;
    const nnbi_samples *samples = input->samples;
    nnbi_rows rows = rows_in(input, part);
    tile->weights = input->weights;
    nnbi_load_inputs(tile, &samples->x, &rows, all_as_units);
    if (nnbi_given(&samples->weights)) {
        kernels->load_tile(worker->row_weights, tile->lanes, &samples->weights, &rows,
                           (nnbi_affine){NULL, &samples->weight_factor});
    } else {
        kernels->fill(worker->row_weights, 1, tile->lanes);
        for (size_t t = tile->rows; t < tile->lanes; t++)
            nnbi_write(worker->row_weights, t, net->type, 0);
    }
    if (nnbi_given(&samples->sigma))
        kernels->load_tile(worker->sigma, tile->lanes, &samples->sigma, &rows,
                           nnbi_without_offset(nnbi_into_network(net, NNB_OUTPUTS)));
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
    }
}

/* targets += sign · outputs */
static void shift_targets(const nnbi_worker *worker, double sign) {
    const nnbi_tile *tile = &worker->tile;
    NNBI_ASSERT(tile->net->type == NNB_F64);
    const double *h = nnbi_units(tile, tile->values, tile->net->depth);
    for (size_t i = 0; i < tile->net->outputs * tile->lanes; i++)
        ((double *)worker->targets)[i] += sign * h[i];
}

void nnbi_worker_propagate(nnbi_worker *worker, const nnbi_loss_function *function,
                           const nnbi_pass_input *input, nnbi_range part,
                           nnbi_tile_results wanted) {
    const nnbi_samples *samples = input->samples;
    const nnb_model *net = function->net;
    const nnbi_tile *tile = &worker->tile;
    size_t last = net->depth - 1;
    bool from_logits = nnbi_loss_of(function->loss)->of_probabilities;
    nnbi_worker_load(worker, input, part, input->probe != NULL);
    load_targets(worker, samples, rows_in(input, part));
    if (input->probe) { /* h - (y - h_probe + h) = h_probe - y */
        nnbi_tile at_probe = *tile;
        at_probe.weights = input->probe;
        nnbi_forward(&at_probe, last, false);
        nnbi_activate(&at_probe, last, false);
        shift_targets(worker, -1);
    }
    nnbi_forward(tile, last, wanted.deltas);
    if (!from_logits)
        nnbi_activate(tile, last, wanted.deltas);
    if (input->probe)
        shift_targets(worker, 1);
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
    if (!wanted.deltas)
        return;
    if (!from_logits)
        nnbi_chain_back(tile, last);
    nnbi_backward(tile, false);
}
