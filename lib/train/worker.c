/* One tile of training rows, from the caller's data to its loss and deltas; and a step. */
#include "train/pass_threads.h"

void nnbi_worker_load(nnbi_worker *worker, const nnbi_samples *samples, const nnbi_rows *rows,
                      bool all_as_units) {
    nnbi_tile *tile = &worker->tile;
    const nnb_model *net = tile->net;
    const nnbi_kernels *kernels = tile->kernels;
    nnbi_tile_load(tile, &samples->x, rows, all_as_units);
    if (nnbi_given(&samples->weights)) {
        kernels->load_tile(worker->row_weights, tile->lanes, &samples->weights, rows,
                           (nnbi_affine){NULL, &samples->weight_factor});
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

void nnbi_worker_propagate(nnbi_worker *worker, const nnbi_pass_task *task, const nnbi_rows *rows) {
    const nnbi_pass *pass = task->pass;
    const nnbi_samples *samples = task->samples;
    const nnb_model *net = pass->net;
    const nnbi_tile *tile = &worker->tile;
    size_t last = net->depth - 1;
    bool from_logits = pass->loss == NNB_CROSS_ENTROPY, backward = task->gradient;
    nnbi_worker_load(worker, samples, rows, pass->probe != NULL);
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
    worker->loss += tile->kernels->loss(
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
                          .factor = task->factor,
                          .gradient = nnbi_units(tile, tile->deltas, net->depth),
                          .output_losses = task->rule ? NULL : worker->output_losses});
    if (backward && !from_logits)
        nnbi_chain(tile, last);
    if (backward)
        nnbi_backward(tile, false);
}

void nnbi_worker_step(nnbi_worker *worker, const nnbi_pass_task *task, const nnbi_layer *layer,
                      nnbi_range lines, const void *gradient) {
    const nnb_model *net = task->pass->net;
    void *first = task->training->first_moment, *second = task->training->second_moment;
    size_t columns = nnbi_pad(layer->columns, net->element_size);
    size_t weight_lines = layer->by_output ? layer->lines : layer->inputs;
    nnbi_update_block block = {
        .weights = nnbi_line_of(net, net->weights, layer, lines.first),
        .first_moment = first ? nnbi_line_of(net, first, layer, lines.first) : NULL,
        .second_moment = second ? nnbi_line_of(net, second, layer, lines.first) : NULL,
        .gradient = gradient,
        .lines = lines.count,
        .columns = columns,
        .stride = layer->stride,
        .penalised_lines =
            nnbi_min(lines.count, weight_lines - nnbi_min(lines.first, weight_lines)),
        .penalised_columns = layer->by_output ? layer->inputs : columns,
        .shared = task->pass->threads > 1};
    if (!worker->tile.kernels->update(task->rule, &block))
        worker->overflowed = true;
}
