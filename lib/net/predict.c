/* Outputs, classes and the values inside. */
#include "base/error.h"
#include "net/layer_products.h"
#include "net/workspace.h"

#include <math.h>

/* Takes each row through the row kernel; returns the outputs, nnbi_row_spacing apart. The output
 * layer is left as z unless `finished`. */
static const void *forward_rows(const nnbi_query *q, const nnbi_tile *tile, nnbi_range rows,
                                bool finished) {
    const nnb_model *net = q->net;
    const nnbi_kernels *kernels = tile->kernels;
    size_t size = net->element_size, spacing = nnbi_row_spacing(net);
    void *a = tile->row_buffers[0], *z = tile->row_buffers[1];
    kernels->load_rows(a, spacing, q->x, &(nnbi_rows){NULL, rows.first, rows.count},
                       nnbi_into_network(net, NNB_INPUTS));
    for (size_t layer = 0; layer < net->depth; layer++) {
        const nnbi_layer *l = &net->layers[layer];
        nnbi_layer_forward_rows(tile, layer, rows.count, a, z);
        bool activated = l->activation != NNB_LINEAR && (finished || layer + 1 < net->depth);
        for (size_t r = 0; activated && r < rows.count; r++)
            kernels->activations[l->activation].apply(&(nnbi_units_tile){
                nnbi_at(z, r * spacing, size), NULL, l->outputs, 1, net->leaky_slope});
        void *spent = a;
        a = z;
        z = spent;
    }
    return a;
}

static void outputs_by_rows(const nnbi_query *q, nnb_workspace *workspace, nnbi_range rows) {
    const nnb_model *net = q->net;
    const void *h = forward_rows(q, &workspace->tile, rows, true);
    for (size_t r = 0; r < rows.count; r++)
        workspace->tile.kernels->store_row(q->outputs[0].view, rows.first + r,
                                           nnbi_at(h, r * nnbi_row_spacing(net), net->element_size),
                                           nnbi_out_of_network(net));
}

static void outputs_by_tile(const nnbi_query *q, nnb_workspace *workspace, nnbi_range rows) {
    nnbi_predict_tile(&workspace->tile, false, q->outputs[0].view, rows);
}

static bool few_rows(const nnb_model *net, const nnb_matrix *x) {
    return x->rows <= nnbi_per_cache_line(net->element_size) / 2;
}

static nnb_status predict(const nnb_model *net, const nnb_matrix *x, const nnb_matrix *y,
                          nnb_workspace *workspace, bool invariant) {
    bool by_rows = few_rows(net, x);
    return nnbi_run_query(&(nnbi_query){.net = net,
                                        .x = x,
                                        .outputs = {{y, "y", net->outputs, NNBI_WRITE_REAL}},
                                        .needs = by_rows ? NNBI_ROWS_ONLY : NNBI_VALUES,
                                        .invariant = invariant,
                                        .passes = 1,
                                        .answer = by_rows ? outputs_by_rows : outputs_by_tile},
                          workspace);
}

nnb_status nnb_predict(const nnb_model *net, nnb_matrix x, nnb_matrix y, nnb_workspace *workspace) {
    NNBI_REQUIRE(net);
    return predict(net, &x, &y, workspace, false);
}

nnb_status nnb_predict_invariant(const nnb_model *net, nnb_matrix x, nnb_matrix y,
                                 nnb_workspace *workspace) {
    NNBI_REQUIRE(net);
    return predict(net, &x, &y, workspace, true);
}

/* Sigmoids that saturate to 1 would tie, so probabilities are compared by their logits. */
static void store_classes(const nnbi_query *q, nnbi_range rows, nnb_matrix scores) {
    const nnbi_scaling *scaling = &q->net->state.scaling[NNB_OUTPUTS];
    double threshold = nnbi_classifies(q->net) ? 0 : 0.5;
    for (size_t r = 0; r < rows.count; r++) {
        double top = -INFINITY;
        size_t best = 0;
        bool unknown = false;
        for (size_t k = 0; k < scores.cols; k++) {
            double score = nnbi_get(&scores, r, k) * scaling->scale[k] + scaling->offset[k];
            unknown |= isnan(score);
            best = score > top ? k : best;
            top = score > top ? score : top;
        }
        double class = scores.cols == 1 ? top > threshold : (double)best;
        nnbi_set(q->outputs[0].view, rows.first + r, 0, unknown ? -1 : class);
    }
}

static void classes_by_rows(const nnbi_query *q, nnb_workspace *workspace, nnbi_range rows) {
    const nnb_model *net = q->net;
    const void *scores = forward_rows(q, &workspace->tile, rows, !nnbi_classifies(net));
    store_classes(q, rows,
                  nnb_view(scores, net->type, rows.count, net->outputs,
                           (ptrdiff_t)nnbi_row_spacing(net), 1, 0));
}

static void classes_by_tile(const nnbi_query *q, nnb_workspace *workspace, nnbi_range rows) {
    const nnb_model *net = q->net;
    const nnbi_tile *tile = &workspace->tile;
    nnbi_forward(tile, net->depth - 1, false);
    if (!nnbi_classifies(net))
        nnbi_activate(tile, net->depth - 1, false);
    store_classes(q, rows,
                  nnb_view(nnbi_units(tile, tile->values, net->depth), net->type, rows.count,
                           net->outputs, 1, (ptrdiff_t)tile->lanes, 0));
}

nnb_status nnb_predict_classes(const nnb_model *net, nnb_matrix x, nnb_matrix classes,
                               nnb_workspace *workspace) {
    NNBI_REQUIRE(net);
    bool by_rows = few_rows(net, &x);
    return nnbi_run_query(&(nnbi_query){.net = net,
                                        .x = &x,
                                        .outputs = {{&classes, "classes", 1, NNBI_WRITE_WHOLE}},
                                        .needs = by_rows ? NNBI_ROWS_ONLY : NNBI_VALUES,
                                        .passes = 1,
                                        .answer = by_rows ? classes_by_rows : classes_by_tile},
                          workspace);
}

static void layer_by_tile(const nnbi_query *q, nnb_workspace *workspace, nnbi_range rows) {
    const nnbi_tile *tile = &workspace->tile;
    const void *units = nnbi_units(tile, tile->values, q->argument + 1);
    nnbi_forward(tile, q->argument, false);
    if (q->outputs[0].view)
        tile->kernels->store_tile(q->outputs[0].view, rows, units, tile->lanes, (nnbi_affine){0});
    nnbi_activate(tile, q->argument, false);
    if (q->outputs[1].view)
        tile->kernels->store_tile(q->outputs[1].view, rows, units, tile->lanes, (nnbi_affine){0});
}

nnb_status nnb_layer_outputs(const nnb_model *net, nnb_matrix x, size_t layer, nnb_matrix z,
                             nnb_matrix a, nnb_workspace *workspace) {
    NNBI_TRY(nnbi_check_layer(net, layer));
    size_t width = net->layers[layer].outputs;
    return nnbi_run_query(
        &(nnbi_query){.net = net,
                      .x = &x,
                      .outputs = {{nnbi_optional(&z), "z", width, NNBI_WRITE_REAL},
                                  {nnbi_optional(&a), "a", width, NNBI_WRITE_REAL}},
                      .argument = layer,
                      .needs = NNBI_VALUES,
                      .passes = 1,
                      .answer = layer_by_tile},
        workspace);
}
