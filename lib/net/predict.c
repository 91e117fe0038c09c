/* Outputs, classes and the values inside. */
#include "base/error.h"
#include "net/rows.h"
#include "net/transform.h"
#include "net/workspace.h"

#include <math.h>

static void outputs_by_rows(const nnbi_query *q, nnb_workspace *workspace, nnbi_range rows) {
    nnbi_predict_rows(&workspace->tile, q->x, false, q->outputs[0].view, rows);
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
                                        .needs = NNBI_VALUES,
                                        .by_rows = by_rows,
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
            double score = nnbi_from_network(scaling, k, nnbi_get(&scores, r, k));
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
    void *scores = nnbi_rows_forward(&workspace->tile, q->x,
                                     &(nnbi_rows){NULL, rows.first, rows.count}, false);
    if (!nnbi_classifies(net))
        nnbi_rows_finish(&workspace->tile, scores, rows.count, false);
    store_classes(q, rows, nnbi_view_rows(&workspace->tile, scores, rows.count, net->outputs));
}

static void classes_by_tile(const nnbi_query *q, nnb_workspace *workspace, nnbi_range rows) {
    const nnb_model *net = q->net;
    const nnbi_tile *tile = &workspace->tile;
    nnbi_forward_members(tile, false);
    if (!nnbi_classifies(net))
        nnbi_activate(tile, net->depth - 1, false);
    store_classes(q, rows,
                  nnbi_view_units(tile, nnbi_units(tile, tile->values, net->depth), net->outputs));
}

nnb_status nnb_predict_classes(const nnb_model *net, nnb_matrix x, nnb_matrix classes,
                               nnb_workspace *workspace) {
    NNBI_REQUIRE(net);
    bool by_rows = few_rows(net, &x);
    return nnbi_run_query(&(nnbi_query){.net = net,
                                        .x = &x,
                                        .outputs = {{&classes, "classes", 1, NNBI_WRITE_WHOLE}},
                                        .needs = NNBI_VALUES,
                                        .by_rows = by_rows,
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
