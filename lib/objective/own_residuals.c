/* The caller's own residuals. A jet along every input gives what the function sees, and its partial
 * derivatives seed the way back. The jet starts in the caller's units of x, so only the outputs'
 * units remain to be changed: with y = Y(h), y' = Y₁ h' and y'' = Y₁ h'' + Y₂ h'². */
#include "net/layer_gradient.h"
#include "objective/derivative_terms.h"

#include <string.h>

static double *writable(const double *array) {
    return (double *)array; /* it is constant only to the caller */
}

static double read_output(const nnbi_jet *jet, size_t k, size_t channel, size_t t) {
    const nnb_model *net = jet->tile.net;
    return nnbi_read(nnbi_channel(jet, jet->tile.values, net->depth, k, channel), t, net->type);
}

static void start_directions(nnbi_derivative_work *work, const nnbi_samples *samples,
                             nnbi_rows rows) {
    const nnbi_jet *jet = &work->jet;
    const nnb_model *net = jet->tile.net;
    for (size_t t = 0; t < rows.count; t++) {
        size_t row = ((size_t *)work->block.index)[t] = nnbi_row_at(&rows, t);
        for (size_t i = 0; i < net->inputs; i++) {
            double x = writable(work->block.x)[t * net->inputs + i] = nnbi_get(&samples->x, row, i);
            nnbi_change change = nnbi_change_in(net->state.scaling, i, x);
            for (int order = 1; order <= samples->own.order; order++)
                nnbi_write(nnbi_channel(jet, jet->tile.values, 0, i,
                                        1 + (size_t)(order - 1) * net->inputs + i),
                           t, net->type, order == 1 ? change.first : change.second);
        }
    }
}

static nnbi_change output_change(const nnbi_jet *jet, size_t k, size_t t) {
    return nnbi_change_out(&jet->tile.net->state.scaling[NNB_OUTPUTS], k,
                           read_output(jet, k, 0, t));
}

static void show_outputs(const nnbi_derivative_work *work) {
    const nnbi_jet *jet = &work->jet;
    const nnb_residual_block *b = &work->block;
    size_t outputs = jet->tile.net->outputs, inputs = jet->shape.directions;
    for (size_t at = 0; at < b->rows * outputs; at++) {
        size_t t = at / outputs, k = at % outputs;
        nnbi_change y = output_change(jet, k, t);
        writable(b->y)[at] = y.value;
        for (size_t i = 0; i < inputs; i++) {
            double first = read_output(jet, k, 1 + i, t);
            writable(b->slopes)[at * inputs + i] = y.first * first;
            if (jet->shape.second)
                writable(b->curvatures)[at * inputs + i] =
                    y.first * read_output(jet, k, 1 + inputs + i, t) + y.second * first * first;
        }
    }
}

void nnbi_evaluate_own_residuals(nnbi_derivative_work *work, const nnbi_samples *samples,
                                 const void *weights, nnbi_rows rows) {
    const nnb_model *net = work->room.net;
    const nnb_residuals *own = &samples->own;
    nnb_residual_block *b = &work->block;
    nnbi_jet_shape shape = {nnbi_pad(rows.count, net->element_size),
                            own->order > 0 ? net->inputs : 0, own->order > 1};
    work->room.weights = weights;
    work->jet = nnbi_load_jet(work->room, shape, &samples->x, &rows);
    b->rows = rows.count;
    start_directions(work, samples, rows);
    nnbi_jet_forward(&work->jet);
    nnbi_jet_finish(&work->jet);
    show_outputs(work);
    size_t residuals = rows.count * own->count, values = residuals * net->outputs;
    memset(b->residuals, 0, residuals * sizeof(double));
    memset(b->by_y, 0, values * sizeof(double));
    if (own->order > 0)
        memset(b->by_slopes, 0, values * net->inputs * sizeof(double));
    if (own->order > 1)
        memset(b->by_curvatures, 0, values * net->inputs * sizeof(double));
    own->function(b, own->user);
}

static void add_to_seed(const nnbi_jet *jet, size_t k, size_t channel, size_t t, double amount) {
    const nnb_model *net = jet->tile.net;
    void *seeds = nnbi_channel(jet, jet->tile.deltas, net->depth, k, channel);
    nnbi_write(seeds, t, net->type, nnbi_read(seeds, t, net->type) + amount);
}

/* Adds a multiple of the derivatives of one row's residual, which is number `at` in the block. */
static void seed(const nnbi_derivative_work *work, size_t t, size_t at, double factor) {
    const nnbi_jet *jet = &work->jet;
    const nnb_residual_block *b = &work->block;
    size_t outputs = jet->tile.net->outputs, inputs = jet->shape.directions;
    for (size_t k = 0; k < outputs; k++) {
        nnbi_change y = output_change(jet, k, t);
        double of_value = y.first * b->by_y[at * outputs + k];
        for (size_t i = 0, slope = (at * outputs + k) * inputs; i < inputs; i++, slope++) {
            double first = read_output(jet, k, 1 + i, t), of_first = y.first * b->by_slopes[slope];
            of_value += y.second * first * b->by_slopes[slope];
            if (jet->shape.second) {
                double partial = b->by_curvatures[slope],
                       second = read_output(jet, k, 1 + inputs + i, t);
                of_value += (y.second * second + y.third * first * first) * partial;
                of_first += 2 * y.second * first * partial;
                add_to_seed(jet, k, 1 + inputs + i, t, factor * y.first * partial);
            }
            add_to_seed(jet, k, 1 + i, t, factor * of_first);
        }
        add_to_seed(jet, k, 0, t, factor * of_value);
    }
}

void nnbi_add_own_residuals(nnbi_worker *worker, const nnbi_pass_input *input, nnbi_rows rows,
                            nnbi_tile_results wanted) {
    nnbi_derivative_work *work = worker->derivatives;
    size_t each = input->samples->own.count, count = rows.count * each;
    double *residuals = work->block.residuals;
    for (size_t side = 0; input->probes && side < 2; side++) {
        nnbi_evaluate_own_residuals(work, input->samples, input->probes[side], rows);
        for (size_t at = 0; at < count; at++)
            work->probed[at] = residuals[at] + (side ? work->probed[at] : 0);
    }
    nnbi_evaluate_own_residuals(work, input->samples, input->weights, rows);
    if (wanted.deltas)
        nnbi_jet_clear(&work->jet);
    for (size_t at = 0; at < count; at++) {
        double residual = input->probes ? work->probed[at] - 2 * residuals[at] : residuals[at];
        double weight =
            input->multiplicity * nnbi_row_weight(input->samples, nnbi_row_at(&rows, at / each));
        worker->loss += weight * residual * residual / 2;
        if (wanted.deltas)
            seed(work, at / each, at, wanted.factor * weight * residual);
    }
    if (!wanted.deltas)
        return;
    nnbi_jet_backward(&work->jet);
    for (size_t l = 0; l < worker->tile.net->depth; l++)
        nnbi_layer_gradient(&work->jet.tile, l, worker->gradient, true, work->transposed);
}

void nnbi_differentiate_own_residual(nnbi_worker *worker, const nnbi_pass_input *input,
                                     nnbi_rows rows, size_t residual, bool again, double *j,
                                     size_t stride) {
    nnbi_derivative_work *work = worker->derivatives;
    if (!again)
        nnbi_evaluate_own_residuals(work, input->samples, input->weights, rows);
    nnbi_jet_clear(&work->jet);
    for (size_t t = 0; t < rows.count; t++)
        seed(work, t, t * input->samples->own.count + residual,
             sqrt(nnbi_row_weight(input->samples, nnbi_row_at(&rows, t)) * input->multiplicity));
    nnbi_jet_backward(&work->jet);
    nnbi_jet_parameter_slopes(&work->jet, j, stride);
}
