/* Second derivatives of the outputs by the inputs. Only the activations bend, so with T = ∂z/∂x for
 * a layer's units and e = ∂y_k/∂a,
 *
 *     H_k = Σ Tᵀ diag(g″ e) T  over the layers.
 *
 * The lanes hold a copy of the rows for each output, so that one sweep back gives all g″ e. Then
 * each row's T goes forward in the same memory, with an input in each lane. A few inputs would
 * leave those lanes idle, so their H comes a column at a time, for all rows at once. */
#include "base/assert.h"
#include "base/error.h"
#include "net/layer_products.h"
#include "net/slope_sweeps.h"
#include "net/transform.h"
#include "net/workspace.h"

#include <string.h>

typedef struct {
    const nnbi_query *query;
    nnbi_tile tile;
    size_t input_lanes;             /* of T */
    size_t bent_layers, bent_units; /* without a linear output layer, unless it is alone */
    size_t row, output, lane;       /* the one at hand, and where the tile has it */
} hessian_task;

/* As many inputs as the lanes of T take. */
typedef struct {
    nnbi_range inputs;
    nnbi_sweep_array tangents;                                /* where T is kept */
    alignas(NNBI_CACHE_LINE) double first[NNBI_LONGEST_TILE]; /* see nnbi_change_in */
} input_block;

static nnbi_tile along_inputs(const hessian_task *h, nnbi_tile tile, const input_block *b) {
    tile.rows = b->inputs.count;
    tile.lanes = h->input_lanes;
    tile.lock_free = true; /* one row would not repay packing */
    return tile;
}

/* to = from, with each unit times the task's lane of `factors`. */
static void scale_units(const hessian_task *h, void *to, const void *from, const void *factors,
                        size_t units) {
    h->tile.kernels->scale_units(to, from, nnbi_at(factors, h->lane, h->tile.net->element_size),
                                 h->tile.lanes, units, h->input_lanes);
}

static void find_tangents(const hessian_task *h, input_block *b) {
    const nnb_model *net = h->tile.net;
    for (size_t i = 0, at = b->inputs.first; i < b->inputs.count; i++, at++)
        b->first[i] =
            nnbi_change_in(net->state.scaling, at, nnbi_get(h->query->x, h->row, at)).first;
    for (size_t m = 0; m < net->members; m++) {
        nnbi_tile member = nnbi_member_tile(&h->tile, m), along = along_inputs(h, member, b);
        nnbi_first_tangents(&along, b->inputs, nnbi_sweep_units(&along, b->tangents, 1));
        for (size_t layer = 1; layer < h->bent_layers; layer++) {
            size_t units = net->widths[layer];
            void *z = nnbi_sweep_units(&along, b->tangents, layer),
                 *a = nnbi_units(&along, along.deltas, layer);
            scale_units(h, a, z, nnbi_units(&member, member.slopes, layer), units);
            void *bias_unit =
                nnbi_unit_at(&along, nnbi_sweep_units(&along, b->tangents, 0), layer, units);
            along.kernels->fill(bias_unit, 0, along.lanes);
            nnbi_layer_tangent(&along, layer, (nnbi_range){0, units},
                               nnbi_sweep_units(&along, b->tangents, layer + 1));
        }
    }
    if (h->bent_layers == net->depth) { /* that activation takes the members' mean */
        nnbi_tile along = along_inputs(h, h->tile, b);
        nnbi_average_members(&along, nnbi_sweep_units(&along, b->tangents, net->depth),
                             net->outputs * along.lanes);
    }
}

/* Leaves that part of H in the inputs' deltas, summed over the members. The layers are one product,
 * since their bias units are 0 in both factors. */
static void multiply_tangents(const hessian_task *h, const input_block *lines,
                              const input_block *columns) {
    const nnb_model *net = h->tile.net;
    for (size_t m = 0; m < net->members; m++) {
        nnbi_tile member = nnbi_member_tile(&h->tile, m), along = along_inputs(h, member, lines);
        void *bent = nnbi_units(&along, along.deltas, 1);
        scale_units(h, bent, nnbi_sweep_units(&along, lines->tangents, 1),
                    nnbi_sweep_units(&member, NNBI_BENT, 1), h->bent_units);
        nnbi_gemm(&(nnbi_product){
            .type = net->type,
            .m = lines->inputs.count,
            .n = along.lanes,
            .k = h->bent_units,
            .a = {bent, along.lanes, true},
            .b = {nnbi_sweep_units(&along, columns->tangents, 1), along.lanes, false},
            .c = h->tile.deltas,
            .c_stride = along.lanes,
            .accumulate = m > 0,
            .lock_free = along.lock_free});
    }
}

/* Of the network's output by its input i. */
static double slope_by(const hessian_task *h, size_t i) {
    return nnbi_read(nnbi_sweep_units(&h->tile, NNBI_SWEPT, 0), i * h->tile.lanes + h->lane,
                     h->tile.net->type);
}

static nnbi_change output_change(const hessian_task *h) {
    const nnb_model *net = h->tile.net;
    const void *unit = nnbi_unit_at(&h->tile, h->tile.values, net->depth, h->output);
    return nnbi_change_out(&net->state.scaling[NNB_OUTPUTS], h->output,
                           nnbi_read(unit, h->lane, net->type));
}

/* Through both changes of units. With y = Y(h) and the network's inputs U(x), an element is
 * (Y₁ h_ij + Y₂ h_i h_j) U₁_i U₁_j, and Y₁ h_i U₂_i more where i is j. `mirrored` if the product
 * was taken with lines and columns exchanged. */
static void store_part(const hessian_task *h, const input_block *lines, const input_block *columns,
                       bool mirrored) {
    const nnbi_query *q = h->query;
    const nnb_model *net = q->net;
    const nnbi_scaling *in = &net->state.scaling[NNB_INPUTS];
    const nnbi_kernels *in_double = nnbi_kernels_for(NNB_F64);
    nnb_type type = net->type;
    size_t k = h->output, count = columns->inputs.count, lanes = h->input_lanes;
    nnbi_change y = output_change(h);
    alignas(NNBI_CACHE_LINE) double line[NNBI_LONGEST_TILE];
    in_double->fill(line, 0, lanes);
    for (size_t a = 0, i = lines->inputs.first; a < lines->inputs.count; a++, i++) {
        double factor = y.first * lines->first[a] / (double)net->members, h_i = slope_by(h, i);
        for (size_t b = 0; b < count; b++)
            line[b] =
                factor * nnbi_read(h->tile.deltas, mirrored ? b * lanes + a : a * lanes + b, type);
        for (size_t b = 0; y.second != 0 && b < count; b++)
            line[b] += y.second * h_i * lines->first[a] * slope_by(h, columns->inputs.first + b);
        if (lines == columns && in->knee[i] > 0 && lines->first[a] != 0)
            line[a] += y.first * h_i * nnbi_change_in(in, i, nnbi_get(q->x, h->row, i)).second /
                       lines->first[a];
        nnb_matrix to = nnbi_columns(
            q->outputs[2].view,
            (nnbi_range){(k * net->inputs + i) * net->inputs + columns->inputs.first, count});
        in_double->store_row(&to, h->row, line, (nnbi_affine){NULL, columns->first});
        if (lines == columns && q->outputs[1].view)
            nnbi_set(q->outputs[1].view, h->row, k * net->inputs + i,
                     y.first * h_i * lines->first[a]);
    }
    if (q->outputs[0].view)
        nnbi_set(q->outputs[0].view, h->row, k, y.value);
}

static nnbi_range inputs_from(const hessian_task *h, size_t first) {
    return (nnbi_range){first, nnbi_min(h->input_lanes, h->tile.net->inputs - first)};
}

/* The row is at the task's lane for the first of `outputs`, and `spacing` further for each next. */
static void answer_row(hessian_task h, input_block *blocks, nnbi_range outputs, size_t spacing) {
    size_t inputs = h.tile.net->inputs, lane = h.lane;
    for (size_t i = 0; i < inputs; i += h.input_lanes) {
        blocks[0].inputs = inputs_from(&h, i);
        find_tangents(&h, &blocks[0]);
        for (size_t j = i; j < inputs; j += h.input_lanes) {
            blocks[1].inputs = inputs_from(&h, j);
            if (j != i)
                find_tangents(&h, &blocks[1]);
            for (size_t copy = 0; copy < outputs.count; copy++) {
                h.output = outputs.first + copy;
                h.lane = lane + copy * spacing;
                multiply_tangents(&h, &blocks[0], &blocks[j != i]);
                store_part(&h, &blocks[0], &blocks[j != i], false);
                if (j != i)
                    store_part(&h, &blocks[1], &blocks[0], true);
            }
        }
    }
}

/* The inputs' deltas become column j of each lane's H: the gradient of its slope by input j. */
static void find_column(const nnbi_tile *tile, size_t j) {
    const nnb_model *net = tile->net;
    void *tangents = nnbi_sweep_units(tile, NNBI_TANGENTS, 0);
    tile->kernels->fill(tangents, 0, net->inputs * tile->lanes);
    tile->kernels->fill(nnbi_unit_at(tile, tangents, 0, j), 1, tile->lanes);
    nnbi_sweep_tangent(tile, false);
    tile->kernels->fill(nnbi_units(tile, tile->deltas, net->depth), 0, net->outputs * tile->lanes);
    nnbi_backward_with_sources(tile);
    nnbi_layer_backward(tile, 0, (nnbi_range){0, net->widths[1]});
}

/* The task's part of that column from the diagonal down, and its mirror image; as store_part. */
static void store_column(const hessian_task *h, size_t j) {
    const nnbi_query *q = h->query;
    const nnbi_scaling *in = &q->net->state.scaling[NNB_INPUTS];
    size_t n = q->net->inputs, k = h->output;
    nnbi_change y = output_change(h), of_j = nnbi_change_in(in, j, nnbi_get(q->x, h->row, j));
    double h_j = slope_by(h, j);
    for (size_t i = j; i < n; i++) {
        nnbi_change of_i = i == j ? of_j : nnbi_change_in(in, i, nnbi_get(q->x, h->row, i));
        double h_ij = nnbi_read(h->tile.deltas, i * h->tile.lanes + h->lane, q->net->type);
        double element =
            (y.first * h_ij + y.second * slope_by(h, i) * h_j) * of_i.first * of_j.first;
        if (i == j)
            element += y.first * h_j * of_j.second;
        nnbi_set(q->outputs[2].view, h->row, (k * n + i) * n + j, element);
        nnbi_set(q->outputs[2].view, h->row, (k * n + j) * n + i, element);
    }
    if (q->outputs[1].view)
        nnbi_set(q->outputs[1].view, h->row, k * n + j, y.first * h_j * of_j.first);
    if (q->outputs[0].view)
        nnbi_set(q->outputs[0].view, h->row, k, y.value);
}

static void answer_by_columns(hessian_task h, nnbi_range rows, nnbi_range outputs) {
    for (size_t j = 0; j < h.tile.net->inputs; j++) {
        find_column(&h.tile, j);
        h.lane = 0;
        for (h.output = outputs.first; h.output < outputs.first + outputs.count; h.output++)
            for (h.row = rows.first; h.row < rows.first + rows.count; h.row++, h.lane++)
                store_column(&h, j);
    }
}

/* A column takes two passes over the tile, and a row about one over the lanes of T. */
static bool prefers_columns(const hessian_task *h, size_t rows) {
    const nnb_model *net = h->tile.net;
    return net->members == 1 && 2 * net->inputs * h->tile.lanes <= rows * h->input_lanes;
}

static hessian_task task_for(const nnbi_query *q, const nnbi_tile *tile) {
    const nnb_model *net = q->net;
    size_t blocks = nnbi_divide_up(net->inputs, tile->capacity);
    hessian_task h = {
        q, *tile, .input_lanes = nnbi_pad(nnbi_divide_up(net->inputs, blocks), net->element_size)};
    h.tile.keeps_bends = true;
    h.bent_layers = net->depth - (net->depth > 1 && net->activations[net->depth - 1] == NNB_LINEAR);
    for (size_t layer = 1; layer <= h.bent_layers; layer++)
        h.bent_units += net->widths[layer] + (layer > 1);
    return h;
}

static void answer_hessians(const nnbi_query *q, nnb_workspace *workspace, nnbi_range rows) {
    const nnb_model *net = q->net;
    size_t capacity = workspace->tile.capacity, index[NNBI_LONGEST_TILE];
    size_t copies = nnbi_min(net->outputs, capacity / rows.count);
    hessian_task h = task_for(q, &workspace->tile);
    input_block blocks[2];
    for (size_t b = 0; b < 2; b++) {
        blocks[b].tangents = b ? NNBI_SOURCES : NNBI_TANGENTS;
        memset(blocks[b].first, 0, h.input_lanes * sizeof(double));
    }
    NNBI_ASSERT(copies > 0 && capacity <= NNBI_LONGEST_TILE);
    for (size_t t = 0; t < copies * rows.count; t++)
        index[t] = rows.first + t % rows.count;
    nnbi_load_members(&h.tile, q->x, &(nnbi_rows){index, 0, copies * rows.count}, true);
    nnbi_predict_tile(&h.tile, true, NULL, rows);
    for (size_t first = 0; first < net->outputs; first += copies) {
        nnbi_range outputs = {first, nnbi_min(copies, net->outputs - first)};
        for (size_t m = 0; m < net->members; m++) {
            nnbi_tile member = nnbi_member_tile(&h.tile, m);
            void *bent = nnbi_sweep_units(&member, NNBI_BENT, 1);
            h.tile.kernels->fill(bent, 0, h.bent_units * member.lanes); /* for the bias units */
            nnbi_sweep_back(&member, outputs, rows.count);
        }
        nnbi_average_members(&h.tile, nnbi_sweep_units(&h.tile, NNBI_SWEPT, 0),
                             net->inputs * h.tile.lanes);
        if (prefers_columns(&h, rows.count))
            answer_by_columns(h, rows, outputs);
        else
            for (h.lane = 0, h.row = rows.first; h.lane < rows.count; h.lane++, h.row++)
                answer_row(h, blocks, outputs, rows.count);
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
            .needs = NNBI_HESSIANS,
            .passes = (double)(net->inputs + slopes),
            .answer = answer_hessians},
        workspace);
}
