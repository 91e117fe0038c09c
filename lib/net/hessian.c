/* Second derivatives of the outputs by the inputs: a tangent along each input, and for each output
 * the gradient of that. A lane holds a pair of a row and an input, so one row fills a tile too. */
#include "base/error.h"
#include "net/jet.h"
#include "net/transform.h"
#include "net/workspace.h"

static nnbi_jet member_of(const nnbi_jet *first, size_t member) {
    return (nnbi_jet){nnbi_member_tile(&first->tile, member), first->shape};
}

enum { MOST_PAIRS = 128 };

typedef struct {
    size_t count, rows[MOST_PAIRS], inputs[MOST_PAIRS];
} pairs;

static nnbi_jet along_inputs(const nnbi_query *q, const nnbi_tile *tile, const pairs *p) {
    const nnb_model *net = q->net;
    nnbi_jet_shape shape = {nnbi_pad(p->count, net->element_size), 1, false};
    nnbi_jet jet = {*tile, shape};
    for (size_t m = net->members; m-- > 0;) {
        jet = nnbi_load_jet(nnbi_member_tile(tile, m), shape, q->x,
                            &(nnbi_rows){p->rows, 0, p->count});
        for (size_t t = 0; t < p->count; t++)
            nnbi_write(nnbi_channel(&jet, jet.tile.values, 0, p->inputs[t], 1), t, net->type, 1);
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

/* Row j of output k's Hessian, from lane t, through both changes of units. */
static void store_line(const nnbi_query *q, const nnbi_jet *jet, size_t row, size_t t, size_t k,
                       size_t j) {
    const nnb_model *net = q->net;
    const nnbi_scaling *in = &net->state.scaling[NNB_INPUTS];
    const void *deltas = jet->tile.deltas; /* the inputs' come first */
    const nnb_matrix hessian = *q->outputs[2].view;
    nnb_type type = net->type;
    size_t inputs = net->inputs, lanes = jet->tile.lanes, channel = jet->shape.lanes;
    nnbi_change y = nnbi_change_out(&net->state.scaling[NNB_OUTPUTS], k,
                                    read_channel(jet, jet->tile.values, net->depth, k, 0, t));
    nnbi_change by_j = nnbi_change_in(in, j, nnbi_get(q->x, row, j));
    double h_j = read_channel(jet, deltas, 0, j, 1, t);
    for (size_t i = 0, at = t; i < inputs; i++, at += lanes) {
        double by_i =
            in->knee[i] > 0 ? nnbi_change_in(in, i, nnbi_get(q->x, row, i)).first : in->inverse[i];
        double scaled = y.first * nnbi_read(deltas, at, type) +
                        y.second * nnbi_read(deltas, at + channel, type) * h_j;
        nnbi_set(&hessian, row, (k * inputs + j) * inputs + i,
                 scaled * by_i * by_j.first + (i == j ? y.first * h_j * by_j.second : 0));
    }
    if (q->outputs[1].view)
        nnbi_set(q->outputs[1].view, row, k * inputs + j, y.first * h_j * by_j.first);
    if (q->outputs[0].view && j == 0)
        nnbi_set(q->outputs[0].view, row, k, y.value);
}

static void hessian_by_jet(const nnbi_query *q, nnb_workspace *workspace, nnbi_range rows) {
    size_t most = nnbi_min(workspace->tile.capacity / 2, MOST_PAIRS), row = rows.first, j = 0;
    for (pairs p; row < rows.first + rows.count;) {
        for (p.count = 0; p.count < most && row < rows.first + rows.count; p.count++) {
            p.rows[p.count] = row;
            p.inputs[p.count] = j;
            j = j + 1 < q->net->inputs ? j + 1 : 0;
            row += j == 0;
        }
        nnbi_jet jet = along_inputs(q, &workspace->tile, &p);
        for (size_t k = 0; k < q->net->outputs; k++) {
            differentiate_tangent(&jet, k);
            for (size_t t = 0; t < p.count; t++)
                store_line(q, &jet, p.rows[t], t, k, p.inputs[t]);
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
