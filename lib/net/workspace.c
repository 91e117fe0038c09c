#include "net/workspace.h"

#include "base/assert.h"
#include "base/error.h"
#include "base/team.h"
#include "net/layer_products.h"
#include "net/transform.h"

#include <stdatomic.h>
#include <string.h>

static void allocate_std(nnbi_std_scratch *std, nnbi_pool *pool, const nnb_model *net) {
    bool dense = net->parameters <= NNBI_DENSE_LIMIT;
    size_t features = dense ? net->parameters : NNBI_MOST_FEATURES, units = dense ? net->units : 0;
    std->values = nnbi_allocate_scratch(pool, units * NNBI_STD_LANES, sizeof(double));
    std->deltas = nnbi_allocate_scratch(pool, units * NNBI_STD_LANES, sizeof(double));
    std->slopes = nnbi_allocate_scratch(pool, features * NNBI_STD_LANES, sizeof(double));
    std->column = nnbi_allocate_scratch(pool, features, sizeof(double));
    std->spreads = nnbi_allocate_scratch(pool, net->outputs * NNBI_STD_LANES, sizeof(double));
    std->band = nnbi_allocate_scratch(pool, (size_t)NNBI_STD_BAND * NNBI_STD_LANES, sizeof(double));
}

nnb_status nnb_workspace_create(nnb_workspace **workspace, const nnb_model *net) {
    NNBI_REQUIRE(workspace);
    *workspace = NULL;
    NNBI_REQUIRE(net);
    nnb_workspace *made = nnbi_new(sizeof *made);
    if (!made)
        return NNB_NO_MEMORY;
    size_t *widths = nnbi_allocate(&made->pool, net->depth + 1, sizeof *widths);
    nnbi_tile_init(&made->tile, &made->pool, net, nnbi_tile_capacity(net, true), 2);
    allocate_std(&made->std, &made->pool, net);
    nnb_status status = made->pool.status;
    if (status != NNB_OK) {
        nnbi_delete(made);
        return status;
    }
    made->type = net->type;
    made->depth = net->depth;
    made->members = net->members;
    made->widths = memcpy(widths, net->widths, (net->depth + 1) * sizeof *widths);
    made->tile.lock_free = true;
    *workspace = made;
    return NNB_OK;
}

void nnb_workspace_free(nnb_workspace *workspace) {
    nnbi_delete(workspace);
}

static nnb_status adopt(nnb_workspace *workspace, const nnb_model *net) {
    bool fits = workspace->type == net->type && workspace->depth == net->depth &&
                workspace->members >= net->members;
    for (size_t i = 0; fits && i <= net->depth; i++)
        fits = workspace->widths[i] == net->widths[i];
    if (!fits)
        return NNBI_FAIL(
            NNB_BAD_ARGUMENT,
            "the workspace is for a model of another type or widths, or fewer members");
    workspace->tile.net = net;
    workspace->tile.weights = net->state.weights;
    workspace->tile.kernels = nnbi_kernels_for(net->type);
    return NNB_OK;
}

static nnb_status check_views(const nnbi_query *q) {
    size_t rows = q->x->rows;
    NNBI_TRY(nnbi_check_view(q->x, "x", rows, q->net->inputs, NNBI_READ));
    if (q->v)
        NNBI_TRY(nnbi_check_view(q->v, "v", rows, q->net->outputs, NNBI_READ));
    for (size_t i = 0; i < 3; i++) {
        const nnb_matrix *view = q->outputs[i].view;
        const char *name = q->outputs[i].name;
        if (!view)
            continue;
        NNBI_TRY(nnbi_check_view(view, name, rows, q->outputs[i].cols, q->outputs[i].access));
        NNBI_TRY(nnbi_check_apart(q->x, "x", view, name));
        if (q->v)
            NNBI_TRY(nnbi_check_apart(q->v, "v", view, name));
        for (size_t other = 0; other < i; other++)
            if (q->outputs[other].view)
                NNBI_TRY(
                    nnbi_check_apart(q->outputs[other].view, q->outputs[other].name, view, name));
    }
    return NNB_OK;
}

static size_t tile_rows(const nnbi_query *q, size_t capacity) {
    if (q->by_rows)
        return NNBI_ROW_GROUP;
    if (q->needs == NNBI_HESSIANS)
        return nnbi_max(capacity / q->net->outputs, 1);
    return q->needs == NNBI_ERROR_BARS ? nnbi_min(capacity, NNBI_STD_LANES) : capacity;
}

void nnbi_load_members(nnbi_tile *tile, const nnb_matrix *x, const nnbi_rows *rows,
                       bool all_as_units) {
    nnbi_load_inputs(tile, x, rows, all_as_units);
    for (size_t m = 1; m < tile->net->members; m++) {
        nnbi_tile member = nnbi_member_tile(tile, m);
        nnbi_load_inputs(&member, x, rows, all_as_units);
    }
}

static void answer_rows(const nnbi_query *q, nnb_workspace *workspace, nnbi_range all) {
    size_t step = tile_rows(q, workspace->tile.capacity), end = all.first + all.count;
    workspace->tile.invariant = q->invariant;
    for (size_t first = all.first; first < end; first += step) {
        nnbi_rows rows = {NULL, first, nnbi_min(step, end - first)};
        if (!q->by_rows && q->needs != NNBI_HESSIANS)
            nnbi_load_members(&workspace->tile, q->x, &rows, q->needs == NNBI_ERROR_BARS);
        q->answer(q, workspace, (nnbi_range){rows.first, rows.count});
    }
}

typedef struct {
    const nnbi_query *query;
    nnb_workspace *workspaces;
    size_t portion;
    atomic_size_t next_row;
} shared_query;

/* Threads help themselves to whole tiles, so a slow core holds nobody up and no bit changes. */
static void answer_portions(void *context, size_t thread, size_t threads) {
    (void)threads;
    shared_query *shared = context;
    nnb_workspace workspace = shared->workspaces[thread];
    size_t rows = shared->query->x->rows, first;
    while ((first = atomic_fetch_add(&shared->next_row, shared->portion)) < rows)
        answer_rows(shared->query, &workspace,
                    (nnbi_range){first, nnbi_min(shared->portion, rows - first)});
}

static nnb_status answer_with_own_memory(const nnbi_query *q, nnbi_float_mode host) {
    enum { PORTIONS_A_THREAD = 16 };
    static const int orders[] = {
        [NNBI_DERIVATIVES] = 1, [NNBI_HESSIANS] = 2, [NNBI_ERROR_BARS] = 1};
    const nnb_model *net = q->net;
    size_t rows = q->x->rows;
    size_t most = nnbi_tile_capacity(net, q->invariant);
    size_t samples = nnbi_min(rows, most);
    if (q->needs == NNBI_HESSIANS)
        samples = nnbi_max(samples * net->outputs, net->inputs);
    size_t capacity = nnbi_min(most, nnbi_pad(samples, net->element_size));
    size_t step = tile_rows(q, capacity), tiles = nnbi_divide_up(rows, step);
    size_t threads = nnbi_min(nnbi_tile_threads(net, 0, (double)rows * q->passes), tiles);

    nnbi_pool pool = {0};
    nnb_workspace only;
    shared_query shared = {
        q, threads == 1 ? &only : nnbi_allocate(&pool, threads, sizeof only),
        threads == 1 ? rows : step * nnbi_divide_up(tiles, PORTIONS_A_THREAD * threads), 0};
    for (size_t t = 0; t < threads && pool.status == NNB_OK; t++) {
        nnbi_tile_init(&shared.workspaces[t].tile, &pool, net,
                       q->by_rows && q->needs != NNBI_ERROR_BARS ? 0 : capacity, orders[q->needs]);
        if (q->needs == NNBI_ERROR_BARS)
            allocate_std(&shared.workspaces[t].std, &pool, net);
    }
    nnb_status status = pool.status;
    if (status == NNB_OK)
        nnbi_team_run(threads, host, answer_portions, &shared);
    nnbi_free_pool(&pool);
    return status;
}

nnb_status nnbi_run_query(const nnbi_query *query, nnb_workspace *workspace) {
    NNBI_TRY(check_views(query));
    if (workspace)
        NNBI_TRY(adopt(workspace, query->net));
    if (query->x->rows == 0)
        return NNB_OK;
    bool packs = !workspace && !query->by_rows && !query->invariant && !nnbi_blas()->small_products;
    if (packs) {
        NNBI_TRY(nnbi_blas_reserve());
        nnbi_blas_enter();
    }
    nnb_status status = NNB_OK;
    nnbi_float_mode host = nnbi_enter_float_mode();
    if (workspace) {
        NNBI_ASSERT(!atomic_exchange(&workspace->in_use, true)); /* by another thread */
        answer_rows(query, workspace, (nnbi_range){0, query->x->rows});
        NNBI_ASSERT(atomic_exchange(&workspace->in_use, false));
    } else {
        status = answer_with_own_memory(query, host);
    }
    nnbi_set_float_mode(host);
    if (packs)
        nnbi_blas_leave();
    return status;
}

void nnbi_predict_tile(const nnbi_tile *tile, bool slopes, const nnb_matrix *y, nnbi_range rows) {
    const nnb_model *net = tile->net;
    const nnbi_scaling *scaling = &net->state.scaling[NNB_OUTPUTS];
    void *h = nnbi_units(tile, tile->values, net->depth);
    nnbi_forward_members(tile, slopes);
    nnbi_activate(tile, net->depth - 1, slopes);
    for (size_t m = 1; slopes && m < net->members; m++) {
        nnbi_tile member = nnbi_member_tile(tile, m);
        nnbi_activate(&member, net->depth - 1, true);
    }
    if (y)
        tile->kernels->store_tile(y, rows, h, tile->lanes, nnbi_out_of_network(net));
    if (y && scaling->compressed_count > 0)
        nnbi_expand_columns(scaling, nnbi_view_units(tile, h, net->outputs), y, rows.first);
}
