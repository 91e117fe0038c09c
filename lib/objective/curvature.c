/* The threads first share a chunk's rows, to fill Jᵀ, and then share H's rows, to add Jᵀ's
 * products. So there is one H, whatever the number of threads or of rows. */
#include "objective/curvature.h"

#include "base/assert.h"
#include "base/team.h"
#include "blas/blas.h"

#include <float.h>
#include <math.h>
#include <string.h>

enum {
    TILE_ROWS = 32,
    CHUNK_COLUMNS = 256,
    STRIP_GRANULE = 8 /* rows of H */
};

/* Of Jᵀ, whose lines would otherwise fall in a few cache sets. */
static size_t slope_stride(const nnbi_curvature *c) {
    return c->columns + nnbi_per_cache_line(sizeof(double));
}

void nnbi_add_curvature(nnbi_objective *objective, nnbi_pool *pool, int threads, size_t rows) {
    const nnb_model *net = objective->net;
    NNBI_ASSERT(net->type == NNB_F64);
    nnbi_curvature *c = objective->curvature = nnbi_allocate(pool, 1, sizeof *c);
    if (!c)
        return;
    size_t n = net->parameters;
    double work = (double)nnbi_min(rows * net->outputs, CHUNK_COLUMNS) * (double)(n * n) / 2;
    c->n = n;
    c->stride = nnbi_pad(n, sizeof(double));
    c->threads = nnbi_min(nnbi_team_size(threads, work / 2), nnbi_blas()->most_callers);
    c->columns = nnbi_divide_up(CHUNK_COLUMNS, c->threads * TILE_ROWS) * c->threads * TILE_ROWS;
    c->h = nnbi_allocate(pool, n * c->stride, sizeof(double));
    c->factor = nnbi_allocate(pool, n * c->stride, sizeof(double));
    c->ridge = nnbi_allocate(pool, n, sizeof(double));
    c->slopes = nnbi_allocate_scratch(pool, n * slope_stride(c), sizeof(double));
    c->workers = nnbi_allocate(pool, c->threads, sizeof *c->workers);
    for (size_t t = 0; c->workers && t < c->threads; t++)
        nnbi_worker_init(&c->workers[t], pool, net, TILE_ROWS);
}

typedef struct {
    nnbi_curvature *c;
    const nnbi_loss *loss;
    nnbi_pass_input input;
} task;

/* The factor that makes output k's derivatives, in lane t, a row of J. */
static double residual_scale(const task *job, const nnbi_worker *w, size_t k, size_t t) {
    const double least_variance = 1e-200;
    const nnbi_tile *tile = &w->tile;
    size_t at = k * tile->lanes + t;
    double h = ((const double *)nnbi_units(tile, tile->values, tile->net->depth))[at];
    double variance = job->loss->variance(nnbi_output_activation(tile->net), h);
    double precision = ((const double *)w->row_weights)[t];
    if (job->input.output_weights)
        precision *= job->input.output_weights[k];
    if (!(variance > least_variance) || precision == 0)
        return 0;
    double root = sqrt(precision / variance);
    return nnbi_given(&job->input.samples->sigma) ? root / ((const double *)w->sigma)[at] : root;
}

static void fill_slopes(const task *job, const nnbi_worker *w, size_t k, size_t column) {
    const nnbi_curvature *c = job->c;
    const nnbi_tile *tile = &w->tile;
    const nnb_model *net = tile->net;
    double scales[TILE_ROWS];
    for (size_t t = 0; t < tile->lanes; t++)
        scales[t] = residual_scale(job, w, k, t);
    nnbi_backward_from(tile, k, false);
    for (size_t l = 0; l < net->depth; l++) {
        void *delta = nnbi_units(tile, tile->deltas, l + 1);
        tile->kernels->multiply(delta, tile->lanes, delta, scales, net->layers[l].outputs,
                                tile->lanes);
    }
    nnbi_parameter_slopes(tile, tile->values, tile->deltas, c->slopes + column, slope_stride(c));
}

/* Where strip `part` of `parts` starts, for strips of equal area in the triangle. */
static size_t strip_start(size_t n, size_t part, size_t parts) {
    if (part == parts)
        return n;
    return (size_t)((double)n * sqrt((double)part / (double)parts)) / STRIP_GRANULE * STRIP_GRANULE;
}

/* A job is one output of one tile, and fills TILE_ROWS columns. Only the last tile is shorter, and
 * a chunk's jobs are side by side, so it is padded with zeros. */
static void accumulate(void *context, size_t thread, size_t threads) {
    const task *t = context;
    nnbi_curvature *c = t->c;
    const nnbi_rows *all = &t->input.rows;
    nnbi_worker *w = &c->workers[thread];
    const nnb_model *net = w->tile.net;
    size_t jobs = nnbi_divide_up(all->count, TILE_ROWS) * net->outputs, loaded = SIZE_MAX;
    size_t first = strip_start(c->n, thread, threads), end = strip_start(c->n, thread + 1, threads);
    for (size_t i = first; i < end; i++)
        memset(c->h + i * c->stride, 0, (i + 1) * sizeof(double));
    for (size_t done = 0; done < jobs; done += c->columns / TILE_ROWS) {
        size_t count = nnbi_min(c->columns / TILE_ROWS, jobs - done);
        nnbi_range mine = nnbi_share(count, 1, thread, threads);
        for (size_t j = mine.first; j < mine.first + mine.count; j++) {
            size_t row = (done + j) / net->outputs * TILE_ROWS;
            if (row != loaded) {
                nnbi_worker_load(w, &t->input,
                                 (nnbi_range){row, nnbi_min(TILE_ROWS, all->count - row)}, true);
                nnbi_forward(&w->tile, net->depth - 1, true);
                nnbi_activate(&w->tile, net->depth - 1, true);
                loaded = row;
            }
            fill_slopes(t, w, (done + j) % net->outputs, j * TILE_ROWS);
            for (size_t p = 0; w->tile.lanes < TILE_ROWS && p < c->n; p++)
                memset(c->slopes + p * slope_stride(c) + j * TILE_ROWS + w->tile.lanes, 0,
                       (TILE_ROWS - w->tile.lanes) * sizeof(double));
        }
        nnbi_team_wait(threads);
        nnbi_add_gram_rows(c->h, c->stride, first, end - first, c->slopes, count * TILE_ROWS,
                           slope_stride(c));
        nnbi_team_wait(threads);
    }
}

void nnbi_measure_curvature(const nnbi_objective *objective, const nnbi_candidate *candidate) {
    nnbi_curvature *c = objective->curvature;
    task job = {c, nnbi_loss_of(objective->pass.function.loss),
                nnbi_input_at(objective, candidate)};
    nnbi_team_run(c->threads, objective->host->mode, accumulate, &job);
    nnbi_sum_ranks(objective->host, c->h, c->n * c->stride);
}

void nnbi_curvature_times(const nnbi_curvature *c, const double *x, double *y) {
    nnbi_symmetric_times(y, c->h, x, c->n, c->stride);
}

double nnbi_mean_curvature(const nnbi_curvature *c) {
    double trace = 0;
    for (size_t i = 0; i < c->n; i++)
        trace += c->h[i * c->stride + i];
    return trace / (double)c->n + DBL_MIN / DBL_EPSILON / DBL_EPSILON;
}

bool nnbi_factor_curvature(const nnbi_objective *objective, const nnbi_candidate *candidate,
                           double damping) {
    nnbi_curvature *c = objective->curvature;
    for (size_t i = 0; i < c->n; i++)
        c->ridge[i] = damping;
    nnbi_add_penalty(objective->net, candidate, NULL, c->ridge);
    for (size_t i = 0; i < c->n; i++) {
        memcpy(c->factor + i * c->stride, c->h + i * c->stride, (i + 1) * sizeof(double));
        c->factor[i * c->stride + i] += c->ridge[i];
    }
    return nnbi_cholesky(c->factor, c->n, c->stride);
}

void nnbi_solve_curvature(const nnbi_curvature *c, double *x) {
    nnbi_cholesky_solve(c->factor, x, c->n, c->stride);
}

static double invert(const nnbi_objective *objective, const nnbi_candidate *candidate) {
    const double least_damping = 1e-13, growth = 100;
    nnbi_curvature *c = objective->curvature;
    double mean = nnbi_mean_curvature(c), damping = least_damping * mean;
    while (isfinite(damping) && !nnbi_factor_curvature(objective, candidate, damping))
        damping = damping < mean ? growth * damping : NAN;
    if (!isfinite(damping))
        return NAN;
    nnbi_invert_triangle(c->factor, c->n, c->stride);
    double held_by_ridge = 0; /* tr((H + ridge)⁻¹ ridge) */
    for (size_t i = 0; i < c->n; i++)
        for (size_t j = 0; j <= i; j++)
            held_by_ridge += pow(c->factor[i * c->stride + j], 2) * c->ridge[j];
    return (double)c->n - held_by_ridge;
}

double nnbi_invert_curvature(const nnbi_objective *objective, const nnbi_candidate *candidate) {
    double effective_parameters = invert(objective, candidate);
    nnbi_follow_first_rank(objective->host, &effective_parameters, 1);
    return effective_parameters;
}
