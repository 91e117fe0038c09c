/* Derivatives of the outputs by the inputs. */
#include "base/error.h"
#include "net/rows.h"
#include "net/transform.h"
#include "net/workspace.h"

/* The change of units for the derivatives that one sweep gives, from that unit of that side. The
 * two sides' factors are multiplied in double, where neither can overflow a float model's range. */
static nnbi_affine change_for(const nnbi_tile *tile, nnb_side from, size_t unit) {
    const nnb_model *net = tile->net;
    const nnbi_scaling *in = &net->state.scaling[NNB_INPUTS],
                       *out = &net->state.scaling[NNB_OUTPUTS];
    if (!in->active && !out->active)
        return (nnbi_affine){0};
    double *factors = tile->row_buffers[0]; /* free between products */
    const double *others = from == NNB_INPUTS ? out->scale : in->inverse;
    double own = from == NNB_INPUTS ? in->inverse[unit] : out->scale[unit];
    for (size_t u = 0; u < nnbi_pad(from == NNB_INPUTS ? net->outputs : net->inputs, sizeof(float));
         u++)
        factors[u] = own * others[u];
    return (nnbi_affine){NULL, factors};
}

/* The columns of the Jacobian that such a sweep fills. */
static nnb_matrix columns_for(const nnbi_query *q, nnb_side from, size_t unit) {
    const nnb_model *net = q->net;
    if (from == NNB_OUTPUTS)
        return nnbi_columns(q->outputs[1].view, (nnbi_range){unit * net->inputs, net->inputs});
    nnb_matrix by_input = nnbi_columns(q->outputs[1].view, (nnbi_range){unit, net->outputs});
    by_input.col_stride *= (ptrdiff_t)net->inputs;
    return by_input;
}

/* A tile's products cost as much for one row as for a vector of them. */
static bool few_rows(const nnb_model *net, const nnb_matrix *x) {
    return x->rows <= 2 && net->members == 1;
}

static void multiply_elements(const nnb_matrix *m, size_t row, size_t first, size_t count,
                              size_t step, double factor) {
    for (size_t j = first; j < first + count * step; j += step)
        nnbi_set(m, row, j, nnbi_get(m, row, j) * factor);
}

/* Derivatives by a compressed input's t become those by the input, in `blocks` of `inputs`
 * columns. */
static void chain_inputs(const nnbi_query *q, nnbi_range rows, size_t blocks) {
    const nnbi_scaling *s = &q->net->state.scaling[NNB_INPUTS];
    for (const size_t *i = s->compressed; i < s->compressed + s->compressed_count; i++)
        for (size_t r = rows.first; r < rows.first + rows.count; r++)
            multiply_elements(q->outputs[1].view, r, *i, blocks, q->net->inputs,
                              1 / nnbi_stretch(s, *i, nnbi_get(q->x, r, *i)));
}

/* Multiplies the `width` columns that each compressed output has in `to` by its dy/dt, at the
 * network's outputs h. */
static void chain_outputs(const nnb_model *net, nnb_matrix h, const nnb_matrix *to,
                          size_t first_row, size_t width) {
    const nnbi_scaling *s = &net->state.scaling[NNB_OUTPUTS];
    for (const size_t *k = s->compressed; k < s->compressed + s->compressed_count; k++)
        for (size_t r = 0; r < h.rows; r++)
            multiply_elements(to, first_row + r, *k * width, width, 1,
                              s->knee[*k] *
                                  cosh(nnbi_get(&h, r, *k) * s->scale[*k] + s->offset[*k]));
}

static nnb_matrix outputs_in_tile(const nnbi_tile *tile, void *array) {
    return nnbi_view_units(tile, nnbi_units(tile, array, tile->net->depth), tile->net->outputs);
}

static nnb_matrix outputs_in_rows(const nnbi_tile *tile, nnbi_row_array array, size_t rows) {
    return nnbi_view_rows(tile, nnbi_row_group(tile, array, tile->net->depth), rows,
                          tile->net->outputs);
}

/* Multiply-adds for the whole Jacobian of a row. A sweep's first product has only one unit. */
static size_t sweep_work(const nnb_model *net, nnb_side from) {
    const nnbi_layer *first = &net->layers[from == NNB_INPUTS ? 0 : net->depth - 1];
    size_t skipped = first->inputs * first->outputs;
    return nnbi_times(nnbi_side_width(net, from), net->parameters - skipped + net->units);
}

static void jacobian_by_tile(const nnbi_query *q, nnb_workspace *workspace, nnbi_range rows) {
    const nnbi_tile *tile = &workspace->tile;
    nnb_side from = (nnb_side)q->argument;
    nnbi_predict_tile(tile, true, q->outputs[0].view, rows);
    for (size_t unit = 0; unit < nnbi_side_width(q->net, from); unit++) {
        nnb_matrix columns = columns_for(q, from, unit);
        tile->kernels->store_tile(&columns, rows, nnbi_sweep_members(tile, from, unit), tile->lanes,
                                  change_for(tile, from, unit));
    }
    chain_inputs(q, rows, q->net->outputs);
    chain_outputs(q->net, outputs_in_tile(tile, tile->values), q->outputs[1].view, rows.first,
                  q->net->inputs);
}

static void jacobian_by_rows(const nnbi_query *q, nnb_workspace *workspace, nnbi_range rows) {
    const nnb_model *net = q->net;
    const nnbi_tile *tile = &workspace->tile;
    nnb_side from = (nnb_side)q->argument;
    size_t units = nnbi_side_width(net, from);
    nnbi_predict_rows(tile, q->x, true, q->outputs[0].view, rows);
    for (size_t r = 0; r < rows.count; r++)
        for (size_t first = 0; first < units; first += NNBI_ROW_GROUP) {
            nnbi_sweeps sweeps = {nnbi_min(NNBI_ROW_GROUP, units - first), r, 0};
            const void *group = nnbi_rows_derivatives(tile, from, first, sweeps);
            for (size_t i = 0; i < sweeps.count; i++) {
                nnb_matrix columns = columns_for(q, from, first + i);
                tile->kernels->store_row(
                    &columns, rows.first + r,
                    nnbi_at(group, i * nnbi_row_spacing(net), net->element_size),
                    change_for(tile, from, first + i));
            }
        }
    chain_inputs(q, rows, net->outputs);
    chain_outputs(net, outputs_in_rows(tile, NNBI_ROW_VALUES, rows.count), q->outputs[1].view,
                  rows.first, net->inputs);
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
            .by_rows = few_rows(net, &x),
            .answer = few_rows(net, &x) ? jacobian_by_rows : jacobian_by_tile},
        workspace);
}

static void vjp_by_tile(const nnbi_query *q, nnb_workspace *workspace, nnbi_range rows) {
    const nnb_model *net = q->net;
    const nnbi_tile *tile = &workspace->tile;
    nnbi_predict_tile(tile, true, q->outputs[0].view, rows);
    for (size_t m = 0; m < net->members; m++) {
        nnbi_tile member = nnbi_member_tile(tile, m);
        nnb_matrix seeds = outputs_in_tile(&member, member.deltas);
        tile->kernels->load_tile(seeds.data, tile->lanes, q->v,
                                 &(nnbi_rows){NULL, rows.first, rows.count},
                                 nnbi_without_offset(nnbi_out_of_network(net)));
        chain_outputs(net, outputs_in_tile(tile, tile->values), &seeds, 0, 1);
        nnbi_chain_back(&member, net->depth - 1);
        nnbi_backward(&member, true);
    }
    nnbi_average_members(tile, tile->deltas, net->inputs * tile->lanes);
    tile->kernels->store_tile(q->outputs[1].view, rows, tile->deltas, tile->lanes,
                              nnbi_without_offset(nnbi_into_network(net, NNB_INPUTS)));
    chain_inputs(q, rows, 1);
}

static void vjp_by_rows(const nnbi_query *q, nnb_workspace *workspace, nnbi_range rows) {
    const nnb_model *net = q->net;
    const nnbi_tile *tile = &workspace->tile;
    nnbi_sweeps sweeps = {rows.count, 0, 1};
    size_t spacing = nnbi_row_spacing(net);
    nnbi_predict_rows(tile, q->x, true, q->outputs[0].view, rows);
    tile->kernels->load_rows(nnbi_row_group(tile, NNBI_ROW_DELTAS, net->depth), spacing, q->v,
                             &(nnbi_rows){NULL, rows.first, rows.count},
                             nnbi_without_offset(nnbi_out_of_network(net)));
    nnb_matrix seeds = outputs_in_rows(tile, NNBI_ROW_DELTAS, rows.count);
    chain_outputs(net, outputs_in_rows(tile, NNBI_ROW_VALUES, rows.count), &seeds, 0, 1);
    nnbi_rows_chain_back(tile, net->depth - 1, sweeps);
    nnbi_rows_backward(tile, sweeps, true);
    for (size_t r = 0; r < rows.count; r++)
        tile->kernels->store_row(
            q->outputs[1].view, rows.first + r,
            nnbi_at(nnbi_row_group(tile, NNBI_ROW_DELTAS, 0), r * spacing, net->element_size),
            nnbi_without_offset(nnbi_into_network(net, NNB_INPUTS)));
    chain_inputs(q, rows, 1);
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
                      .by_rows = few_rows(net, &x),
                      .answer = few_rows(net, &x) ? vjp_by_rows : vjp_by_tile},
        workspace);
}
