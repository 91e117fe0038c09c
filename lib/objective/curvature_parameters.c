/* The curvature as H itself. The threads first share a chunk of residuals, to fill Jᵀ, and then
 * share H's rows, to add Jᵀ's products. So there is one H, whatever the number of threads or of
 * rows. */
#include "base/team.h"
#include "data/bundles.h"
#include "objective/curvature_forms.h"
#include "objective/terms.h"

#include <math.h>
#include <string.h>

enum {
    TILE = NNBI_CURVATURE_TILE,
    CHUNK_COLUMNS = 256,
    STRIP_GRANULE = 8 /* rows of H */
};

typedef struct {
    double *slopes; /* Jᵀ for a chunk: n × `columns`, `stride` wide */
    size_t columns, stride;
    size_t *filled; /* by each thread, of its share of the columns */
} chunk;

typedef struct {
    nnbi_curvature *c;
    const nnbi_loss_function *function;
    nnbi_pass_input input;
    size_t residuals; /* of a row, but for the caller's own */
} task;

/* A job is one residual of one tile, and fills TILE columns of Jᵀ. `last` is the worker's last job.
 */
static void fill_columns(const task *t, nnbi_worker *w, size_t job, double *to, size_t *last) {
    const nnbi_curvature *c = t->c;
    const chunk *j = c->own;
    size_t first = job / t->residuals * TILE, residual = job % t->residuals;
    nnbi_rows rows = {t->input.rows.index, t->input.rows.first + first,
                      nnbi_min(TILE, t->input.rows.count - first)};
    if (*last / t->residuals != job / t->residuals)
        nnbi_worker_forward(w, &t->input, (nnbi_range){first, rows.count});
    if (residual >= c->net->outputs) {
        nnbi_differentiate_slope(w, &t->input, rows, residual - c->net->outputs, to, j->stride);
    } else {
        nnbi_residual_deltas(w, t->function, &t->input, residual);
        nnbi_parameter_slopes(&w->tile, w->tile.values, w->tile.deltas, to, j->stride);
    }
    *last = job;
    for (size_t p = 0; w->tile.lanes < TILE && p < c->n; p++) /* only the last tile is shorter */
        memset(to + p * j->stride + w->tile.lanes, 0, (TILE - w->tile.lanes) * sizeof(double));
}

/* Where strip `part` of `parts` starts, for strips of equal area in the triangle. */
static size_t strip_start(size_t n, size_t part, size_t parts) {
    if (part == parts)
        return n;
    return (size_t)((double)n * sqrt((double)part / (double)parts)) / STRIP_GRANULE * STRIP_GRANULE;
}

/* How many columns the caller's residuals give is known only as they come. So each thread fills its
 * share of the chunk from rows of its own, until none has any left. */
static void add_own_residuals(const task *t, size_t thread, size_t threads, nnbi_range strip) {
    nnbi_curvature *c = t->c;
    const chunk *j = c->own;
    nnbi_range own = nnbi_whole_bundles(t->input.samples, &t->input.rows,
                                        nnbi_share(t->input.rows.count, TILE, thread, threads));
    nnbi_column_source source = {
        .rows = nnbi_rows_between(&t->input.rows, own.first, own.first + own.count)};
    size_t room = j->columns / threads;
    for (;;) {
        j->filled[thread] = nnbi_fill_own_columns(c->workers[thread].own, &t->input, &source,
                                                  j->slopes + thread * room, j->stride, room);
        nnbi_team_wait(threads);
        size_t used = 0;
        for (size_t other = 0; other < threads; other++)
            if (j->filled[other] > 0)
                used = other * room + j->filled[other];
        if (used == 0)
            return;
        nnbi_add_gram_rows(c->matrix, c->stride, strip.first, strip.count, j->slopes, used,
                           j->stride);
        nnbi_team_wait(threads);
    }
}

static void accumulate(void *context, size_t thread, size_t threads) {
    const task *t = context;
    nnbi_curvature *c = t->c;
    const chunk *j = c->own;
    size_t jobs = nnbi_divide_up(t->input.rows.count, TILE) * t->residuals, last = SIZE_MAX;
    size_t first = strip_start(c->n, thread, threads), end = strip_start(c->n, thread + 1, threads);
    for (size_t i = first; i < end; i++)
        memset(c->matrix + i * c->stride, 0, (i + 1) * sizeof(double));
    for (size_t done = 0; done < jobs; done += j->columns / TILE) {
        size_t count = nnbi_min(j->columns / TILE, jobs - done);
        nnbi_range own = nnbi_share(count, 1, thread, threads);
        for (size_t s = own.first; s < own.first + own.count; s++)
            fill_columns(t, &c->workers[thread], done + s, j->slopes + s * TILE, &last);
        nnbi_team_wait(threads);
        nnbi_add_gram_rows(c->matrix, c->stride, first, end - first, j->slopes, count * TILE,
                           j->stride);
        nnbi_team_wait(threads);
    }
    if (t->function->own.function)
        add_own_residuals(t, thread, threads, (nnbi_range){first, end - first});
}

static void measure(const nnbi_objective *objective, const nnbi_candidate *candidate) {
    nnbi_curvature *c = objective->curvature;
    task t = {c, &objective->pass.function, nnbi_input_at(objective, candidate),
              nnbi_measured_a_row(objective)};
    const chunk *j = c->own;
    size_t unknowns = t.function->own.unknown_count; /* on which values and slopes do not depend */
    memset(j->slopes + (c->n - unknowns) * j->stride, 0, unknowns * j->stride * sizeof(double));
    nnbi_team_run(c->threads, objective->host->mode, accumulate, &t);
    nnbi_sum_ranks(objective->host, c->matrix, c->n * c->stride);
}

static void weigh(nnbi_curvature *c) {
    double trace = 0;
    for (size_t i = 0; i < c->n; i++)
        trace += c->matrix[i * c->stride + i] / c->multiples[i];
    c->mean = trace / (double)c->n + NNBI_LEAST_CURVATURE;
}

static bool factor(nnbi_curvature *c, const nnbi_candidate *candidate, double damping) {
    (void)candidate, (void)damping;
    for (size_t i = 0; i < c->n; i++) {
        memcpy(c->factor + i * c->stride, c->matrix + i * c->stride, (i + 1) * sizeof(double));
        c->factor[i * c->stride + i] += c->ridge[i];
    }
    return nnbi_cholesky(c->factor, c->n, c->stride);
}

static void solve(const nnbi_curvature *c, double *x) {
    nnbi_cholesky_solve(c->factor, x, c->n, c->stride);
}

/* Parameter j's part of the trace is 1 - ridge_j ((H + ridge)⁻¹)_jj. */
static double invert(nnbi_curvature *c) {
    const nnb_model *net = c->net;
    double *diagonal = ((const chunk *)c->own)->slopes, trace = 0;
    nnbi_invert_triangle(c->factor, c->n, c->stride);
    memset(diagonal, 0, c->n * sizeof *diagonal);
    for (size_t i = 0; i < c->n; i++)
        for (size_t j = 0; j <= i; j++)
            diagonal[j] += c->factor[i * c->stride + j] * c->factor[i * c->stride + j];
    for (const nnbi_layer *l = net->layers; l < net->layers + net->depth; l++)
        for (size_t i = 0; i < (l->inputs + 1) * l->outputs; i++) {
            double part = 1 - c->ridge[l->first_parameter + i] * diagonal[l->first_parameter + i];
            trace += part;
            if (i >= l->outputs)
                c->determined[nnbi_group_of(net, l, i / l->outputs - 1)] += part;
        }
    return trace;
}

void nnbi_hold_by_parameters(nnbi_curvature *c, nnbi_pool *pool, const nnbi_samples *samples,
                             int threads) {
    static const nnbi_curvature_form form = {measure, weigh, factor, solve, invert, 1e-13};
    size_t n = c->net->parameters;
    double work = (double)nnbi_min(samples->rows.count * c->net->outputs, CHUNK_COLUMNS) *
                  (double)(n * n) / 2;
    c->form = &form;
    c->n = n;
    c->stride = nnbi_pad(n, sizeof(double));
    c->threads = nnbi_min(nnbi_team_size(threads, work / 2), nnbi_blas()->most_callers);
    chunk *j = c->own = nnbi_allocate(pool, 1, sizeof *j);
    if (!j)
        return;
    j->columns = nnbi_divide_up(CHUNK_COLUMNS, c->threads * TILE) * c->threads * TILE;
    j->stride = nnbi_line_stride(j->columns, sizeof(double));
    j->filled = nnbi_allocate(pool, c->threads, sizeof *j->filled);
    j->slopes = nnbi_allocate_scratch(pool, n * j->stride, sizeof(double));
}
