/* One tile of training rows, from the caller's data to its loss and deltas. */
#include "train/pass.h"

void nnbi_worker_load(nnbi_worker *worker, const nnbi_samples *samples, const nnbi_rows *rows) {
    nnbi_tile *tile = &worker->tile;
    const nnb_model *net = tile->net;
    const nnbi_kernels *kernels = tile->kernels;
    nnbi_tile_load(tile, &samples->x, rows);
    if (nnbi_given(&samples->weights)) {
        kernels->load_tile(worker->row_weights, tile->lanes, &samples->weights, rows,
                           (nnbi_affine){0});
    } else {
        kernels->fill(worker->row_weights, 1, tile->lanes);
        for (size_t t = tile->rows; t < tile->lanes; t++)
            nnbi_write(worker->row_weights, t, net->type, 0);
    }
    if (nnbi_given(&samples->sigma))
        kernels->load_tile(worker->sigma, tile->lanes, &samples->sigma, rows,
                           nnbi_without_offset(nnbi_into_network(net, NNB_OUTPUTS)));
}

static void load_targets(const nnbi_worker *worker, const nnbi_samples *samples,
                         const nnbi_rows *rows) {
    const nnbi_tile *tile = &worker->tile;
    if (samples->classes) { /* which have no sigma, so its room is free */
        tile->kernels->load_tile(worker->sigma, tile->lanes, &samples->y, rows, (nnbi_affine){0});
        tile->kernels->one_hot(worker->targets, worker->sigma, tile->net->outputs, tile->lanes);
    } else {
        tile->kernels->load_tile(worker->targets, tile->lanes, &samples->y, rows,
                                 nnbi_into_network(tile->net, NNB_OUTPUTS));
    }
}

/* targets += sign · outputs; a probe is always in double. */
static void shift_targets(const nnbi_worker *worker, double sign) {
    const nnbi_tile *tile = &worker->tile;
    const double *h = nnbi_units(tile, tile->values, tile->net->depth);
    for (size_t i = 0; i < tile->net->outputs * tile->lanes; i++)
        ((double *)worker->targets)[i] += sign * h[i];
}

double nnbi_worker_propagate(nnbi_worker *worker, const nnbi_pass *pass,
                             const nnbi_samples *samples, const nnbi_rows *rows, bool backward,
                             double factor, bool by_output) {
    const nnb_model *net = pass->net;
    const nnbi_tile *tile = &worker->tile;
    size_t last = net->depth - 1;
    bool from_logits = pass->loss == NNB_CROSS_ENTROPY;
    nnbi_worker_load(worker, samples, rows);
    load_targets(worker, samples, rows);
    if (pass->probe) { /* h - (y - h_probe + h) = h_probe - y */
        nnbi_tile of_probe = *tile;
        of_probe.net = pass->probe;
        nnbi_forward(&of_probe, last, false);
        nnbi_activate(&of_probe, last, false);
        shift_targets(worker, -1);
    }
    nnbi_forward(tile, last, backward);
    if (!from_logits)
        nnbi_activate(tile, last, backward);
    if (pass->probe)
        shift_targets(worker, 1);
    double loss = tile->kernels->loss(
        &(nnbi_loss_tile){.loss = pass->loss,
                          .activation = nnbi_output_activation(net),
                          .huber_delta = pass->huber_delta,
                          .units = net->outputs,
                          .lanes = tile->lanes,
                          .outputs = nnbi_units(tile, tile->values, net->depth),
                          .targets = worker->targets,
                          .row_weights = worker->row_weights,
                          .sigma = nnbi_given(&samples->sigma) ? worker->sigma : NULL,
                          .output_weights = pass->output_weights,
                          .factor = factor,
                          .gradient = nnbi_units(tile, tile->deltas, net->depth),
                          .output_losses = by_output ? worker->output_losses : NULL});
    if (backward && !from_logits)
        nnbi_chain(tile, last);
    if (backward)
        nnbi_backward(tile, false);
    return loss;
}
