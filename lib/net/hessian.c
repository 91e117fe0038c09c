/* Second derivatives of the outputs by the inputs: a tangent along each input, and for each output
 * the gradient of that. */
#include "base/error.h"
#include "net/jet.h"
#include "net/transform.h"
#include "net/workspace.h"

static nnbi_jet member_of(const nnbi_jet *first, size_t member) {
    return (nnbi_jet){nnbi_member_tile(&first->tile, member), first->shape};
}

static nnbi_jet along_input(const nnbi_query *q, const nnbi_tile *tile, nnbi_range rows, size_t j) {
    const nnb_model *net = q->net;
    nnbi_jet_shape shape = {nnbi_pad(rows.count, net->element_size), 1, false};
    nnbi_jet jet = {*tile, shape};
    for (size_t m = net->members; m-- > 0;) {
        jet = nnbi_load_jet(nnbi_member_tile(tile, m), shape, q->x,
                            &(nnbi_rows){NULL, rows.first, rows.count});
        tile->kernels->fill(nnbi_channel(&jet, jet.tile.values, 0, j, 1), 1, shape.lanes);
        nnbi_jet_forward(&jet);
    }
    nnbi_average_members(tile, nnbi_units(&jet.tile, tile->values, net->depth),
                         net->outputs * jet.tile.lanes);
    for (size_t m = 0; m < net->members; m++) {
        nnbi_jet member = member_of(&jet, m);
        nnbi_jet_finish(&member);
    }
    return jet;
}

/* The inputs' deltas become the derivatives of output k's tangent: by the inputs in the first
 * channel, and in the second by their tangents, which is the Jacobian's row. */
static void differentiate_tangent(const nnbi_jet *jet, size_t k) {
    const nnb_model *net = jet->tile.net;
    for (size_t m = 0; m < net->members; m++) {
        nnbi_jet member = member_of(jet, m);
        nnbi_jet_clear(&member);
        jet->tile.kernels->fill(nnbi_channel(&member, member.tile.deltas, net->depth, k, 1), 1,
                                jet->shape.lanes);
        nnbi_jet_backward(&member, true);
    }
    nnbi_average_members(&jet->tile, jet->tile.deltas, net->inputs * jet->tile.lanes);
}

static double read_channel(const nnbi_jet *jet, const void *array, size_t layer, size_t unit,
                           size_t channel, size_t t) {
    return nnbi_read(nnbi_channel(jet, array, layer, unit, channel), t, jet->tile.net->type);
}

/* Column j of output k's Hessian, for row t, through both changes of units. */
static void store_column(const nnbi_query *q, const nnbi_jet *jet, size_t row, size_t t, size_t k,
                         size_t j) {
    const nnb_model *net = q->net;
    const nnbi_scaling *in = &net->state.scaling[NNB_INPUTS];
    const void *deltas = jet->tile.deltas;
    nnbi_change y = nnbi_change_out(&net->state.scaling[NNB_OUTPUTS], k,
                                    read_channel(jet, jet->tile.values, net->depth, k, 0, t));
    nnbi_change by_j = nnbi_change_in(in, j, nnbi_get(q->x, row, j));
    double h_j = read_channel(jet, deltas, 0, j, 1, t);
    for (size_t i = 0; i < net->inputs; i++) {
        double by_i =
            in->knee[i] > 0 ? nnbi_change_in(in, i, nnbi_get(q->x, row, i)).first : in->inverse[i];
        double scaled = y.first * read_channel(jet, deltas, 0, i, 0, t) +
                        y.second * read_channel(jet, deltas, 0, i, 1, t) * h_j;
        nnbi_set(q->outputs[2].view, row, (k * net->inputs + i) * net->inputs + j,
                 scaled * by_i * by_j.first + (i == j ? y.first * h_j * by_j.second : 0));
    }
    if (q->outputs[1].view)
        nnbi_set(q->outputs[1].view, row, k * net->inputs + j, y.first * h_j * by_j.first);
    if (q->outputs[0].view && j == 0)
        nnbi_set(q->outputs[0].view, row, k, y.value);
}

static void hessian_by_jet(const nnbi_query *q, nnb_workspace *workspace, nnbi_range rows) {
    for (size_t j = 0; j < q->net->inputs; j++) {
        nnbi_jet jet = along_input(q, &workspace->tile, rows, j);
        for (size_t k = 0; k < q->net->outputs; k++) {
            differentiate_tangent(&jet, k);
            for (size_t t = 0; t < rows.count; t++)
                store_column(q, &jet, rows.first + t, t, k, j);
        }
    }
}

nnb_status nnb_hessian(const nnb_model *net, nnb_matrix x, nnb_matrix y, nnb_matrix jacobian,
                       nnb_matrix hessian, nnb_workspace *workspace) {
    NNBI_REQUIRE(net);
    NNBI_TRY(nnbi_check_jets(net, 2, "a Hessian"));
    size_t slopes = net->outputs * net->inputs;
    return nnbi_run_query(
        &(nnbi_query){
            .net = net,
            .x = &x,
            .outputs = {{nnbi_optional(&y), "y", net->outputs, NNBI_WRITE_REAL},
                        {nnbi_optional(&jacobian), "jacobian", slopes, NNBI_WRITE_REAL},
                        {&hessian, "hessian", nnbi_times(slopes, net->inputs), NNBI_WRITE_REAL}},
            .needs = NNBI_DERIVATIVES,
            .by_jet = true,
            .passes = 2 * (double)(net->inputs + slopes),
            .answer = hessian_by_jet},
        workspace);
}
