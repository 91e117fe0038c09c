#include "objective/residual_survey.h"

#include "base/error.h"
#include "base/random.h"
#include "data/bundles.h"
#include "objective/own_residuals.h"

#include <float.h>
#include <string.h>

enum { ROWS = 64 }; /* at a time */

/* A walk over the samples' spans. */
typedef struct {
    nnbi_pool pool;
    const nnbi_samples *samples;
    const nnb_model *net;
    size_t output; /* for the sizes */
    nnbi_own_work *work;
    size_t end; /* of the span, in the rows */
    /* For each of the span's bundles: a bit for each partial derivative that is not 0; and for each
     * residual whether any is, and its squared size. */
    uint64_t patterns[ROWS];
    bool *active;
    double *sizes;
    double *by_unknowns; /* for each: Σ partial², and Σ size², over the residuals that it enters */
} walk;

static nnb_status start_walk(walk *w, nnbi_host *host) {
    const nnb_residuals *own = &w->samples->own;
    w->work = nnbi_new_own_work(&w->pool, w->net, own, ROWS);
    w->active = nnbi_allocate(&w->pool, ROWS * own->count, sizeof *w->active);
    w->sizes = nnbi_allocate(&w->pool, ROWS * own->count, sizeof *w->sizes);
    w->by_unknowns = nnbi_allocate(&w->pool, 2 * own->unknown_count, sizeof *w->by_unknowns);
    return nnbi_agree(host, w->pool.status == NNB_OK ? nnbi_blas_reserve() : w->pool.status);
}

static double squared_size(const walk *w, size_t t, size_t c) {
    const nnbi_residual_block *block = &w->work->block;
    const nnb_model *net = w->net;
    const double *steps = block->steps + t * net->inputs;
    double sum = 0;
    for (nnbi_argument a = NNBI_BY_Y; a < NNBI_BY_UNKNOWNS; a++)
        for (size_t at = 0, each = block->widths[a] / net->outputs; at < block->widths[a]; at++) {
            size_t k = at / each, i = at % net->inputs,
                   j = block->mixed ? at % each / net->inputs : i;
            double size =
                nnbi_partials(block, a, t, c)[at] * net->state.scaling[NNB_OUTPUTS].scale[k];
            if (a >= NNBI_BY_SLOPES)
                size /= steps[i];
            if (a == NNBI_BY_CURVATURES)
                size /= steps[j];
            if (w->output == NNBI_ALL_OUTPUTS || w->output == k)
                sum += size * size;
        }
    return sum;
}

static void take_in_row(walk *w, size_t bundle, size_t t) {
    const nnbi_residual_block *block = &w->work->block;
    for (size_t c = 0, bit = 0; c < block->count; c++) {
        double size = squared_size(w, t, c);
        w->sizes[bundle * block->count + c] += size;
        w->active[bundle * block->count + c] |= nnbi_is_active(block, t, c);
        for (nnbi_argument a = NNBI_BY_Y; a < NNBI_BY_UNKNOWNS; a++)
            for (size_t i = 0; i < block->widths[a]; i++, bit++)
                w->patterns[bundle] |= (uint64_t)(nnbi_partials(block, a, t, c)[i] != 0)
                                       << bit % 64;
        for (size_t u = 0; u < block->widths[NNBI_BY_UNKNOWNS]; u++) {
            double partial = nnbi_partials(block, NNBI_BY_UNKNOWNS, t, c)[u];
            w->by_unknowns[2 * u] += partial * partial;
            w->by_unknowns[2 * u + 1] += partial != 0 ? size : 0;
        }
    }
}

/* False past the last. */
static bool next_span(walk *w) {
    nnbi_own_work *work = w->work;
    const nnbi_samples *samples = w->samples;
    if (w->end == samples->rows.count)
        return false;
    w->end = nnbi_open_span(work, &(nnbi_pass_input){samples, .multiplicity = 1}, &samples->rows,
                            w->end);
    memset(w->patterns, 0, sizeof w->patterns);
    memset(w->active, 0, work->bundles * samples->own.count * sizeof *w->active);
    memset(w->sizes, 0, work->bundles * samples->own.count * sizeof *w->sizes);
    for (size_t done = 0; done < work->span.count; done += work->block.capacity) {
        nnbi_evaluate_part(work, samples, w->net->state.weights, done);
        nnbi_add_to_sums(work, 1);
        for (size_t b = 0; b < work->bundles; b++) {
            nnbi_range rows = nnbi_rows_of_bundle(work, b);
            for (size_t t = rows.first; t < rows.first + rows.count; t++)
                take_in_row(w, b, t);
        }
    }
    return true;
}

/* Patterns are counted by a hash, whose 0 is for rows that have no residual. */
enum { KINDS = 256 };

static double sort_rows(walk *w, uint8_t *kinds, double counts[KINDS]) {
    const nnbi_own_work *work = w->work;
    double residuals = 0;
    while (next_span(w)) {
        for (size_t b = 0; b < work->bundles; b++) {
            uint8_t kind =
                w->patterns[b] ? (uint8_t)(1 + nnbi_stream(0, w->patterns[b]) % (KINDS - 1)) : 0;
            counts[kind]++;
            for (size_t i = work->starts[b]; i < work->starts[b + 1]; i++)
                kinds[nnbi_row_at(&work->span, i)] = kind;
        }
        for (size_t at = 0; at < work->bundles * work->block.count; at++)
            residuals += w->active[at];
    }
    return residuals;
}

nnb_status nnbi_find_conditions(nnbi_samples *samples, const nnb_model *net, nnbi_pool *pool,
                                nnbi_host *host) {
    const double least_share = 0.25; /* of the commonest pattern, or no row is special */
    walk w = {.samples = samples, .net = net, .output = NNBI_ALL_OUTPUTS};
    bool *conditions = nnbi_allocate(pool, samples->x.rows, sizeof *conditions);
    uint8_t *kinds = nnbi_allocate(&w.pool, samples->x.rows, sizeof *kinds);
    nnb_status status = nnbi_agree(host, pool->status);
    if (status == NNB_OK)
        status = start_walk(&w, host);
    if (status == NNB_OK) {
        double counts[KINDS] = {0}, total = 0;
        samples->equations.a_row =
            nnbi_total(host, sort_rows(&w, kinds, counts)) / samples->all_rows;
        nnbi_sum_ranks(host, counts, KINDS);
        size_t commonest = 1;
        for (size_t kind = 1; kind < KINDS; kind++) {
            total += counts[kind];
            commonest = counts[kind] > counts[commonest] ? kind : commonest;
        }
        for (size_t row = 0; row < samples->x.rows; row++)
            conditions[row] = kinds[row] != 0 && kinds[row] != commonest;
        bool has_some = counts[commonest] < total && counts[commonest] >= least_share * total;
        samples->equations.conditions = has_some ? conditions : NULL;
    }
    nnbi_free_pool(&w.pool);
    return status;
}

nnb_status nnbi_scale_unknowns(nnbi_samples *samples, const nnb_model *net, nnbi_pool *pool,
                               nnbi_host *host) {
    size_t count = samples->own.unknown_count;
    if (count == 0)
        return NNB_OK;
    walk w = {.samples = samples, .net = net, .output = NNBI_ALL_OUTPUTS};
    double *scales = nnbi_allocate(pool, count, sizeof *scales);
    NNBI_TRY(nnbi_agree(host, pool->status));
    nnb_status status = start_walk(&w, host);
    if (status == NNB_OK) {
        while (next_span(&w))
            continue;
        nnbi_sum_ranks(host, w.by_unknowns, 2 * count);
        for (size_t u = 0; u < count; u++) {
            double guess = fabs(samples->own.unknowns[u]);
            scales[u] = sqrt(w.by_unknowns[2 * u + 1] / w.by_unknowns[2 * u]);
            if (!isnormal(scales[u]))
                scales[u] = guess > 0 ? guess : 1;
        }
        samples->equations.unknown_scales = scales;
    }
    nnbi_free_pool(&w.pool);
    return status;
}

static void add_span(const walk *w, nnbi_residual_figures *figures) {
    const nnbi_own_work *work = w->work;
    size_t count = work->block.count;
    for (size_t b = 0; b < work->bundles; b++) {
        bool is_condition =
            nnbi_is_condition(w->samples, nnbi_row_at(&work->span, work->starts[b]));
        for (size_t c = 0, at = b * count; c < count; c++, at++) {
            nnbi_residual_figures *f = &figures[is_condition * count + c];
            double residual = isnan(work->sums[at]) ? INFINITY : fabs(work->sums[at]);
            f->bundles += w->active[at] || residual != 0;
            f->squares += residual * residual;
            f->squared_sizes += w->sizes[at];
            f->worst = fmax(f->worst, residual);
        }
    }
}

nnb_status nnbi_measure_residuals(nnbi_residual_figures *figures, const nnbi_samples *samples,
                                  const nnb_model *net, size_t output, nnbi_host *host) {
    walk w = {.samples = samples, .net = net, .output = output};
    size_t count = 2 * samples->own.count;
    nnb_status status = start_walk(&w, host);
    memset(figures, 0, count * sizeof *figures);
    while (status == NNB_OK && next_span(&w))
        add_span(&w, figures);
    for (nnbi_residual_figures *f = figures; status == NNB_OK && f < figures + count; f++) {
        double sums[] = {f->bundles, f->squares, f->squared_sizes};
        nnbi_sum_ranks(host, sums, 3);
        nnbi_extreme_of_ranks(host, &f->worst, 1, 1);
        *f = (nnbi_residual_figures){sums[0], sums[1], sums[2], f->worst};
    }
    nnbi_free_pool(&w.pool);
    return status;
}
