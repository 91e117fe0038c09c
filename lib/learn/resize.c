/* A layer that grows gets random units that nothing reads yet. One that shrinks loses, one at a
 * time, the unit that the others can best stand in for, and they take over its outgoing weights.
 *
 * With G = Σ a aᵀ over some rows, for the layer's units and its bias unit, the least-squares
 * stand-in for unit j is -Σ_i a_i (G⁻¹)_ij / (G⁻¹)_jj. The squared error that it leaves in the next
 * layer's z is |w_j|² / (G⁻¹)_jj, for outgoing weights w_j. */
#include "learn/resize.h"

#include "base/error.h"
#include "blas/blas.h"

#include <string.h>

typedef struct {
    nnbi_pool pool;
    nnbi_host *host;
    nnb_model *net; /* a copy in double, whose weights change as units go */
    nnb_workspace *workspace;
    nnb_matrix x; /* some of this rank's rows */
    bool *gone;   /* for each unit of a tile */
} pruning;

static nnbi_layer_views theta_of(const nnb_model *net, size_t layer) {
    return nnbi_view_layer(&net->layers[layer], net->state.weights, net->type);
}

/* Of the inputs of a layer. */
static bool *gone_at(const pruning *p, size_t layer) {
    return p->gone + p->net->layers[layer].first_unit;
}

/* G⁻¹, whole, for the n inputs of a layer: its bias unit is the last. */
static nnb_status invert_gram(pruning *p, size_t layer, size_t n, double *inverse) {
    const double ridge = 1e-10; /* of the trace, since units may be all but the same */
    double *a = nnbi_allocate_scratch(&p->pool, p->x.rows * n, sizeof *a), trace = 0;
    nnb_status status = p->pool.status;
    if (status == NNB_OK && p->x.rows > 0)
        status = nnb_layer_outputs(p->net, p->x, layer - 1, NNB_NONE,
                                   nnb_block(nnb_rows(a, p->x.rows, n), 0, 0, p->x.rows, n - 1),
                                   p->workspace);
    NNBI_TRY(nnbi_agree(p->host, status));
    for (size_t i = 0; i < p->x.rows; i++)
        a[i * n + n - 1] = 1;
    if (p->x.rows > 0)
        nnbi_gram_of_columns(inverse, n, n, a, p->x.rows, n);
    nnbi_sum_ranks(p->host, inverse, n * n);
    for (size_t i = 0; i < n; i++)
        trace += inverse[i * n + i];
    for (size_t i = 0; i < n; i++)
        inverse[i * n + i] += ridge * trace;
    if (nnbi_total(p->host, !nnbi_cholesky(inverse, n, n)) != 0)
        return NNBI_FAIL(NNB_DIVERGED, "a network's hidden units overflowed");
    nnbi_cholesky_invert(inverse, n, n);
    for (size_t i = 0; i < n; i++)
        for (size_t j = 0; j < i; j++)
            inverse[j * n + i] = inverse[i * n + j];
    nnbi_follow_first_rank(p->host, inverse, n * n);
    return NNB_OK;
}

static size_t least_needed(const nnb_matrix *weights, const double *inverse, const bool *gone) {
    size_t n = weights->cols + 1, least = n;
    double least_error = INFINITY;
    for (size_t j = 0; j < weights->cols; j++) {
        double error = 0;
        for (size_t u = 0; !gone[j] && u < weights->rows; u++)
            error += pow(nnbi_get(weights, u, j), 2) / inverse[j * n + j];
        if (!gone[j] && (least == n || error < least_error)) {
            least = j;
            least_error = error;
        }
    }
    return least;
}

/* Column i of `theta` is the weights from unit i, and its last the biases. G⁻¹ loses unit j too. */
static void remove_unit(const nnb_matrix *theta, double *inverse, size_t j) {
    size_t n = theta->cols;
    const double *removed = inverse + j * n;
    for (size_t i = 0; i < n; i++) {
        double share = removed[i] / removed[j];
        for (size_t u = 0; i != j && u < theta->rows; u++)
            nnbi_set(theta, u, i, nnbi_get(theta, u, i) - share * nnbi_get(theta, u, j));
        for (size_t other = 0; i != j && other < n; other++)
            inverse[i * n + other] -= share * removed[other];
    }
    for (size_t u = 0; u < theta->rows; u++)
        nnbi_set(theta, u, j, 0);
}

/* Leaves a layer with so many inputs. */
static nnb_status narrow(pruning *p, size_t layer, size_t width) {
    nnb_matrix weights = theta_of(p->net, layer).weights, theta = weights;
    theta.cols++;
    double *inverse = nnbi_allocate(&p->pool, theta.cols * theta.cols, sizeof *inverse);
    NNBI_TRY(nnbi_agree(p->host, p->pool.status));
    NNBI_TRY(invert_gram(p, layer, theta.cols, inverse));
    for (size_t left = weights.cols; left > width; left--) {
        size_t j = least_needed(&weights, inverse, gone_at(p, layer));
        remove_unit(&theta, inverse, j);
        gone_at(p, layer)[j] = true;
    }
    return NNB_OK;
}

static void copy_remaining_units(const pruning *p, nnb_model *to, size_t layer) {
    nnbi_layer_views old = theta_of(p->net, layer), new = theta_of(to, layer);
    const bool *inputs_gone = gone_at(p, layer), *outputs_gone = inputs_gone + old.weights.cols + 1;
    for (size_t u = 0, unit = 0; u < old.weights.rows; u++) {
        if (outputs_gone[u])
            continue;
        size_t input = 0;
        for (size_t v = 0; v < old.weights.cols; v++)
            if (!inputs_gone[v])
                nnbi_set(&new.weights, unit, input++, nnbi_get(&old.weights, u, v));
        for (; input < new.weights.cols; input++)
            nnbi_set(&new.weights, unit, input, 0);
        nnbi_set(&new.biases, unit++, 0, nnbi_get(&old.biases, u, 0));
    }
}

static nnb_status start_pruning(pruning *p, const nnb_model *from, const nnbi_samples *seen) {
    enum { MOST_ROWS = 2000 };
    nnbi_samples few = nnbi_thin(seen, MOST_ROWS, &p->pool, p->host);
    size_t stride = nnbi_pad(from->inputs, sizeof(double));
    double *x = nnbi_allocate_scratch(&p->pool, few.rows.count * stride, sizeof *x);
    p->gone = nnbi_allocate(&p->pool, from->units, sizeof *p->gone);
    NNBI_TRY(p->pool.status);
    p->x = nnb_view(x, NNB_F64, few.rows.count, from->inputs, (ptrdiff_t)stride, 1, 0);
    nnbi_kernels_for(NNB_F64)->load_rows(x, stride, &seen->x, &few.rows, (nnbi_affine){0});
    NNBI_TRY(nnbi_copy_model(&p->net, from, NNB_F64));
    return nnb_workspace_create(&p->workspace, p->net);
}

nnb_status nnbi_resize_network(nnb_model *to, const nnb_model *from, const nnbi_samples *seen,
                               nnbi_host *host) {
    pruning p = {.host = host};
    nnb_status status = nnbi_agree(host, start_pruning(&p, from, seen));
    for (size_t l = 1; status == NNB_OK && l < to->depth; l++)
        if (to->widths[l] < from->widths[l])
            status = narrow(&p, l, to->widths[l]);
    for (size_t l = 0; status == NNB_OK && l < to->depth; l++)
        copy_remaining_units(&p, to, l);
    nnbi_copy_units(to, from);
    nnbi_mark_changed(to);
    nnbi_copy_penalties(to, from);
    nnb_workspace_free(p.workspace);
    nnb_free(p.net);
    nnbi_free_pool(&p.pool);
    return status;
}
