/* Derivatives of the outputs by the inputs. */
#include "base/error.h"
#include "net/workspace.h"

/* Stores the deltas of one side of the network, times `factor` and each unit's own. The two are
 * multiplied in double, where neither can overflow a float model's range. */
static void store_derivatives(const nnbi_tile *tile, nnb_side side, double factor,
                              const nnb_matrix *to, nnbi_range rows, double *factors) {
    const nnb_model *net = tile->net;
    nnbi_affine change = {0};
    if (net->state.scaling[NNB_INPUTS].active || net->state.scaling[NNB_OUTPUTS].active) {
        const nnbi_scaling *s = &net->state.scaling[side];
        for (size_t u = 0; u < nnbi_pad(to->cols, sizeof(float)); u++)
            factors[u] = factor * (side == NNB_INPUTS ? s->inverse[u] : s->scale[u]);
        change.factor = factors;
    }
    tile->kernels->store_tile(to, rows,
                              nnbi_units(tile, tile->deltas, side == NNB_INPUTS ? 0 : net->depth),
                              tile->lanes, change);
}

/* Multiply-adds for the whole Jacobian of a row. A sweep's first product has only one unit. */
static size_t sweep_work(const nnb_model *net, nnb_side from) {
    const nnbi_layer *first = &net->layers[from == NNB_INPUTS ? 0 : net->depth - 1];
    size_t skipped = first->inputs * first->outputs;
    return nnbi_times(nnbi_side_width(net, from), net->parameters - skipped + net->units);
}

static void jacobian_by_tile(const nnbi_query *q, nnb_workspace *workspace, nnbi_range rows) {
    const nnb_model *net = q->net;
    const nnbi_tile *tile = &workspace->tile;
    const nnb_matrix *jacobian = q->outputs[1].view;
    double *factors = tile->row_buffers[0]; /* free between products */
    nnbi_predict_tile(tile, true, q->outputs[0].view, rows);
    if (q->argument == NNB_OUTPUTS) {
        for (size_t k = 0; k < net->outputs; k++) {
            nnb_matrix of_output =
                nnb_block(*jacobian, 0, k * net->inputs, jacobian->rows, net->inputs);
            nnbi_backward_from(tile, k, true);
            store_derivatives(tile, NNB_INPUTS, net->state.scaling[NNB_OUTPUTS].scale[k],
                              &of_output, rows, factors);
        }
        return;
    }
    for (size_t i = 0; i < net->inputs; i++) {
        nnb_matrix by_input = nnb_block(*jacobian, 0, i, jacobian->rows, 1);
        by_input.cols = net->outputs;
        by_input.col_stride *= (ptrdiff_t)net->inputs;
        nnbi_tangent_from(tile, i);
        store_derivatives(tile, NNB_OUTPUTS, net->state.scaling[NNB_INPUTS].inverse[i], &by_input,
                          rows, factors);
    }
}

nnb_status nnb_jacobian(const nnb_model *net, nnb_matrix x, nnb_matrix y, nnb_matrix jacobian,
                        nnb_workspace *workspace) {
    NNBI_REQUIRE(net);
    NNBI_TRY(nnbi_check_differentiable(net, "a Jacobian"));
    nnb_side from =
        sweep_work(net, NNB_INPUTS) < sweep_work(net, NNB_OUTPUTS) ? NNB_INPUTS : NNB_OUTPUTS;
    return nnbi_run_query(
        &(nnbi_query){
            .net = net,
            .x = &x,
            .outputs = {{nnbi_optional(&y), "y", net->outputs, NNBI_WRITE_REAL},
                        {&jacobian, "jacobian", net->outputs * net->inputs, NNBI_WRITE_REAL}},
            .argument = from,
            .needs = NNBI_DERIVATIVES,
            .passes = 1 + (double)nnbi_side_width(net, from),
            .answer = jacobian_by_tile},
        workspace);
}

static void vjp_by_tile(const nnbi_query *q, nnb_workspace *workspace, nnbi_range rows) {
    const nnb_model *net = q->net;
    const nnbi_tile *tile = &workspace->tile;
    nnbi_predict_tile(tile, true, q->outputs[0].view, rows);
    tile->kernels->load_tile(nnbi_units(tile, tile->deltas, net->depth), tile->lanes, q->v,
                             &(nnbi_rows){NULL, rows.first, rows.count},
                             nnbi_without_offset(nnbi_out_of_network(net)));
    nnbi_chain_back(tile, net->depth - 1);
    nnbi_backward(tile, true);
    tile->kernels->store_tile(q->outputs[1].view, rows, tile->deltas, tile->lanes,
                              nnbi_without_offset(nnbi_into_network(net, NNB_INPUTS)));
}

nnb_status nnb_vjp(const nnb_model *net, nnb_matrix x, nnb_matrix v, nnb_matrix y,
                   nnb_matrix product, nnb_workspace *workspace) {
    NNBI_REQUIRE(net);
    NNBI_TRY(nnbi_check_differentiable(net, "a vector-Jacobian product"));
    return nnbi_run_query(
        &(nnbi_query){.net = net,
                      .x = &x,
                      .outputs = {{nnbi_optional(&y), "y", net->outputs, NNBI_WRITE_REAL},
                                  {&product, "product", net->inputs, NNBI_WRITE_REAL}},
                      .v = &v,
                      .needs = NNBI_DERIVATIVES,
                      .passes = 2,
                      .answer = vjp_by_tile},
        workspace);
}
