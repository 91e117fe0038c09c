/* The threads first share a chunk's rows, to fill Jᵀ, and then share H's rows, to add Jᵀ's
 * products. So there is one H, whatever the number of threads or of rows. */
#include "train/curvature.h"

#include "base/team.h"
#include "blas/blas.h"

#include <float.h>
#include <math.h>
#include <string.h>

enum { TILE_ROWS = 32, CHUNK_COLUMNS = 256 };

void nnbi_curvature_init(nnbi_curvature *c, nnbi_pool *pool, const nnb_model *net, int threads,
                         size_t rows) {
    size_t n = net->parameters;
    double work = (double)nnbi_min(rows, CHUNK_COLUMNS) * (double)(n * n) / 2;
    *c = (nnbi_curvature){
        .n = n,
        .stride = nnbi_pad(n, sizeof(double)),
        .threads = nnbi_min(nnbi_team_size(threads, work / 2), nnbi_blas()->most_callers)};
    c->columns = nnbi_divide_up(CHUNK_COLUMNS, c->threads * TILE_ROWS) * c->threads * TILE_ROWS;
    c->h = nnbi_take(pool, n * c->stride, sizeof(double));
    c->factor = nnbi_take(pool, n * c->stride, sizeof(double));
    c->ridge = nnbi_take(pool, n, sizeof(double));
    c->slopes = nnbi_take_scratch(pool, n * (c->columns + 8), sizeof(double));
    c->workers = nnbi_take(pool, c->threads, sizeof *c->workers);
    for (size_t t = 0; c->workers && t < c->threads; t++) {
        nnbi_worker *w = &c->workers[t];
        nnbi_tile_init(&w->tile, pool, net, TILE_ROWS, true);
        w->sigma = nnbi_take_scratch(pool, net->outputs * TILE_ROWS, sizeof(double));
        w->row_weights = nnbi_take_scratch(pool, TILE_ROWS, sizeof(double));
    }
}

/* The factor that makes output k's derivatives a row of J. For a cross-entropy the Hessian by the
 * logits is Σ_k h_k′ h_k′ᵀ / variance_k, with variance p for softmax and p(1 - p) for a sigmoid. */
static double residual_scale(const nnbi_worker *w, const nnbi_pass *pass,
                             const nnbi_samples *samples, size_t k, size_t t) {
    const nnbi_tile *tile = &w->tile;
    size_t at = k * tile->lanes + t;
    double precision = ((const double *)w->row_weights)[t];
    if (pass->loss == NNB_CROSS_ENTROPY) {
        double p = ((const double *)nnbi_units(tile, tile->values, tile->net->depth))[at];
        double variance = nnbi_output_activation(tile->net) == NNB_SOFTMAX ? p : p * (1 - p);
        return variance > 1e-200 ? sqrt(precision / variance) : 0;
    }
    double root = sqrt(pass->output_weights ? precision * pass->output_weights[k] : precision);
    return nnbi_given(&samples->sigma) && root > 0 ? root / ((const double *)w->sigma)[at] : root;
}

static void fill_slopes(const nnbi_curvature *c, const nnbi_worker *w, const nnbi_pass *pass,
                        const nnbi_samples *samples, size_t k, size_t column) {
    const nnbi_tile *tile = &w->tile;
    const nnb_model *net = tile->net;
    double scales[TILE_ROWS];
    for (size_t t = 0; t < tile->lanes; t++)
        scales[t] = residual_scale(w, pass, samples, k, t);
    nnbi_backward_from(tile, k, false);
    for (size_t l = 0; l < net->depth; l++) {
        void *delta = nnbi_units(tile, tile->deltas, l + 1);
        tile->kernels->multiply(delta, tile->lanes, delta, scales, net->layers[l].outputs,
                                tile->lanes);
    }
    nnbi_parameter_slopes(tile, tile->values, tile->deltas, c->slopes + column, c->columns + 8);
}

typedef struct {
    nnbi_curvature *c;
    const nnbi_pass *pass;
    const nnbi_samples *samples;
} task;

/* Where strip `part` of `parts` starts, for strips of equal area in the triangle. */
static size_t strip_start(size_t n, size_t part, size_t parts) {
    return part == parts ? n : (size_t)((double)n * sqrt((double)part / (double)parts)) / 8 * 8;
}

/* A job is one output of one tile, and fills TILE_ROWS columns. Only the last tile is shorter, and
 * a chunk's jobs are side by side, so it is padded with zeros. */
static void accumulate(void *context, size_t thread, size_t threads) {
    const task *t = context;
    nnbi_curvature *c = t->c;
    const nnbi_rows *all = &t->samples->rows;
    nnbi_worker *w = &c->workers[thread];
    const nnb_model *net = t->pass->net;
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
                nnbi_worker_load(w, t->samples,
                                 &(nnbi_rows){all->index, all->first + row,
                                              nnbi_min(TILE_ROWS, all->count - row)},
                                 true);
                nnbi_forward(&w->tile, net->depth - 1, true);
                nnbi_activate(&w->tile, net->depth - 1, true);
                loaded = row;
            }
            fill_slopes(c, w, t->pass, t->samples, (done + j) % net->outputs, j * TILE_ROWS);
            for (size_t p = 0; w->tile.lanes < TILE_ROWS && p < c->n; p++)
                memset(c->slopes + p * (c->columns + 8) + j * TILE_ROWS + w->tile.lanes, 0,
                       (TILE_ROWS - w->tile.lanes) * sizeof(double));
        }
        nnbi_team_wait(threads);
        nnbi_add_gram_rows(c->h, c->stride, first, end - first, c->slopes, count * TILE_ROWS,
                           c->columns + 8);
        nnbi_team_wait(threads);
    }
}

void nnbi_accumulate_curvature(nnbi_curvature *c, const nnbi_pass *pass,
                               const nnbi_samples *samples) {
    nnbi_team_run(c->threads, pass->host->mode, accumulate, &(task){c, pass, samples});
    nnbi_sum_ranks(pass->host, c->h, c->n * c->stride);
}

double nnbi_mean_curvature(const nnbi_curvature *c) {
    double trace = 0;
    for (size_t i = 0; i < c->n; i++)
        trace += c->h[i * c->stride + i];
    return trace / (double)c->n + DBL_MIN / DBL_EPSILON / DBL_EPSILON;
}

bool nnbi_factor_curvature(nnbi_curvature *c, const nnb_model *net, double lambda, double damping) {
    for (size_t i = 0; i < c->n; i++)
        c->ridge[i] = damping;
    nnbi_add_to_weights(net, c->ridge, lambda, NULL);
    for (size_t i = 0; i < c->n; i++) {
        memcpy(c->factor + i * c->stride, c->h + i * c->stride, (i + 1) * sizeof(double));
        c->factor[i * c->stride + i] += c->ridge[i];
    }
    return nnbi_cholesky(c->factor, c->n, c->stride);
}

double nnbi_invert_curvature(nnbi_curvature *c, const nnb_model *net, double lambda) {
    double mean = nnbi_mean_curvature(c), damping = 1e-13 * mean;
    while (isfinite(damping) && !nnbi_factor_curvature(c, net, lambda, damping))
        damping = damping < mean ? 100 * damping : NAN;
    if (!isfinite(damping))
        return NAN;
    nnbi_invert_triangle(c->factor, c->n, c->stride);
    double held_by_ridge = 0; /* tr((H + ridge)⁻¹ ridge) */
    for (size_t i = 0; i < c->n; i++)
        for (size_t j = 0; j <= i; j++)
            held_by_ridge += pow(c->factor[i * c->stride + j], 2) * c->ridge[j];
    return (double)c->n - held_by_ridge;
}
