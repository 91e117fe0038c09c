#include "objective/own_residuals.h"

#include "data/bundles.h"
#include "net/layer_gradient.h"

#include <string.h>

nnbi_own_work *nnbi_new_own_work(nnbi_pool *pool, const nnb_model *net, const nnb_residuals *own,
                                 size_t most_rows) {
    nnbi_own_work *work = nnbi_allocate(pool, 1, sizeof *work);
    if (!work)
        return NULL;
    nnbi_block_init(&work->block, pool, net, own, most_rows);
    size_t rows = work->block.capacity;
    work->starts = nnbi_allocate(pool, rows + 1, sizeof *work->starts);
    work->sums = nnbi_allocate(pool, rows * own->count, sizeof(double));
    work->precisions = nnbi_allocate(pool, rows * own->count, sizeof(double));
    work->coefficients = nnbi_allocate(pool, rows * own->count, sizeof(double));
    work->transposed = nnbi_allocate_scratch(
        pool, nnbi_times(nnbi_row_spacing(net), work->block.room.capacity), net->element_size);
    return work;
}

static void add_bundle(nnbi_own_work *work, const nnbi_pass_input *input, nnbi_rows bundle) {
    const nnbi_samples *samples = input->samples;
    const double *factors = samples->equations.factors;
    size_t count = work->block.count;
    if (factors && nnbi_is_condition(samples, nnbi_row_at(&bundle, 0)))
        factors += count;
    double weight = input->multiplicity * nnbi_bundle_weight(samples, bundle);
    for (size_t c = 0, at = work->bundles * count; c < count; c++, at++) {
        work->precisions[at] = factors ? weight * factors[c] * factors[c] : weight;
        work->sums[at] = 0;
    }
    work->starts[work->bundles + 1] = work->starts[work->bundles] + bundle.count;
    work->bundles++;
}

size_t nnbi_open_span(nnbi_own_work *work, const nnbi_pass_input *input, const nnbi_rows *rows,
                      size_t first) {
    size_t end = first;
    work->bundles = 0;
    while (end < rows->count) {
        size_t next = nnbi_bundle_end(input->samples, rows, end);
        if (end > first && next - first > work->block.capacity)
            break;
        add_bundle(work, input, nnbi_rows_between(rows, end, next));
        end = next;
    }
    work->span = nnbi_rows_between(rows, first, end);
    return end;
}

static bool is_one_block(const nnbi_own_work *work) {
    return work->span.count <= work->block.capacity;
}

void nnbi_evaluate_part(nnbi_own_work *work, const nnbi_samples *samples, const void *weights,
                        size_t done) {
    size_t end = nnbi_min(done + work->block.capacity, work->span.count);
    nnbi_evaluate_block(&work->block, samples, weights, nnbi_rows_between(&work->span, done, end));
}

void nnbi_add_to_sums(const nnbi_own_work *work, double factor) {
    size_t count = work->block.count;
    for (size_t b = 0; b < work->bundles; b++) {
        nnbi_range rows = nnbi_rows_of_bundle(work, b);
        for (size_t t = rows.first; t < rows.first + rows.count; t++)
            for (size_t c = 0; c < count; c++)
                work->sums[b * count + c] += factor * work->block.shown.residuals[t * count + c];
    }
}

static void sum_span(nnbi_own_work *work, const nnbi_samples *samples, const void *weights,
                     double factor) {
    for (size_t done = 0; done < work->span.count; done += work->block.capacity) {
        nnbi_evaluate_part(work, samples, weights, done);
        nnbi_add_to_sums(work, factor);
    }
}

static void add_gradient_of_unknowns(const nnbi_worker *worker, const nnbi_samples *samples) {
    const nnbi_residual_block *block = &worker->own->block;
    const nnb_model *net = block->room.net;
    void *gradient = nnbi_constants_in(net, worker->gradient);
    for (size_t u = 0; gradient && u < samples->own.unknown_count; u++) {
        double sum = 0;
        for (size_t at = 0; at < block->shown.rows * block->count; at++)
            sum += worker->own->coefficients[at] *
                   block->shown.by_unknowns[at * samples->own.unknown_count + u];
        nnbi_write(gradient, u, net->type,
                   nnbi_read(gradient, u, net->type) + samples->equations.unknown_scales[u] * sum);
    }
}

/* Each row's residuals enter by their bundle's sums. */
static void add_gradient_of_block(const nnbi_worker *worker, const nnbi_samples *samples,
                                  double factor) {
    const nnbi_own_work *work = worker->own;
    size_t count = work->block.count;
    for (size_t b = 0; b < work->bundles; b++) {
        nnbi_range rows = nnbi_rows_of_bundle(work, b);
        for (size_t t = rows.first; t < rows.first + rows.count; t++)
            for (size_t c = 0; c < count; c++)
                work->coefficients[t * count + c] =
                    factor * work->precisions[b * count + c] * work->sums[b * count + c];
    }
    nnbi_reverse_block(&work->block, work->coefficients, (nnbi_range){0, count});
    for (size_t l = 0; l < worker->tile.net->depth; l++)
        nnbi_layer_gradient(&work->block.jet, l, worker->gradient, true, work->transposed);
    add_gradient_of_unknowns(worker, samples);
}

void nnbi_add_own_residuals(nnbi_worker *worker, const nnbi_pass_input *input, nnbi_rows rows,
                            nnbi_tile_results wanted) {
    nnbi_own_work *work = worker->own;
    for (size_t first = 0; first < rows.count;) {
        first = nnbi_open_span(work, input, &rows, first);
        for (size_t side = 0; input->probes && side < 2; side++)
            sum_span(work, input->samples, input->probes[side], 1);
        sum_span(work, input->samples, input->weights, input->probes ? -2 : 1);
        for (size_t at = 0; at < work->bundles * work->block.count; at++)
            worker->loss += work->precisions[at] * work->sums[at] * work->sums[at] / 2;
        for (size_t done = 0; wanted.deltas && done < work->span.count;
             done += work->block.capacity) {
            if (!is_one_block(work))
                nnbi_evaluate_part(work, input->samples, input->weights, done);
            add_gradient_of_block(worker, input->samples, wanted.factor);
        }
    }
}

static bool has_residual(const nnbi_own_work *work, size_t bundle, size_t c) {
    nnbi_range rows = nnbi_rows_of_bundle(work, bundle);
    for (size_t t = rows.first; t < rows.first + rows.count; t++)
        if (nnbi_is_active(&work->block, t, c))
            return true;
    return false;
}

/* Sets row_slopes for residual c. */
static void differentiate_block(const nnbi_own_work *work, const nnbi_samples *samples, size_t c) {
    const nnbi_residual_block *block = &work->block;
    size_t unknowns = samples->own.unknown_count, stride = block->capacity;
    double *by_constants = work->row_slopes + (block->room.net->parameters - unknowns) * stride;
    for (size_t b = 0; b < work->bundles; b++) {
        nnbi_range rows = nnbi_rows_of_bundle(work, b);
        double root = sqrt(work->precisions[b * block->count + c]);
        for (size_t t = rows.first; t < rows.first + rows.count; t++) {
            work->coefficients[t * block->count + c] = root;
            for (size_t u = 0; u < unknowns; u++)
                by_constants[u * stride + t] = root * samples->equations.unknown_scales[u] *
                                               nnbi_partials(block, NNBI_BY_UNKNOWNS, t, c)[u];
        }
    }
    nnbi_reverse_block(block, work->coefficients, (nnbi_range){c, 1});
    nnbi_parameter_slopes(&block->jet, block->jet.values, block->jet.deltas, work->row_slopes,
                          stride);
}

/* Adds a column for each of the block's bundles that has residual c, and returns how many. */
static size_t add_columns(const nnbi_own_work *work, const nnbi_samples *samples, size_t c,
                          double *j, size_t stride) {
    nnbi_range columns[NNBI_CURVATURE_TILE];
    size_t count = 0;
    for (size_t b = 0; b < work->bundles; b++)
        if (has_residual(work, b, c))
            columns[count++] = nnbi_rows_of_bundle(work, b);
    if (count == 0)
        return 0;
    differentiate_block(work, samples, c);
    for (size_t p = 0; p < work->block.room.net->parameters; p++) {
        const double *slopes = work->row_slopes + p * work->block.capacity;
        double *to = j + p * stride;
        if (count == work->block.shown.rows && is_one_block(work)) {
            memcpy(to, slopes, count * sizeof *to);
            continue;
        }
        for (size_t i = 0; i < count; i++) {
            double sum = to[i];
            for (size_t t = columns[i].first; t < columns[i].first + columns[i].count; t++)
                sum += slopes[t];
            to[i] = sum;
        }
    }
    return count;
}

size_t nnbi_fill_own_columns(nnbi_own_work *work, const nnbi_pass_input *input,
                             nnbi_column_source *source, double *j, size_t stride, size_t room) {
    size_t filled = 0, count = work->block.count;
    for (size_t p = 0; p < work->block.room.net->parameters; p++)
        memset(j + p * stride, 0, room * sizeof *j);
    while (source->residuals_left > 0 || source->end < source->rows.count) {
        if (source->residuals_left == 0) {
            source->end = nnbi_open_span(work, input, &source->rows, source->end);
            source->residuals_left = count;
        }
        if (filled + work->bundles > room)
            break;
        size_t c = count - source->residuals_left--, added = 0;
        for (size_t done = 0; done < work->span.count; done += work->block.capacity) {
            if (c == 0 || !is_one_block(work))
                nnbi_evaluate_part(work, input->samples, input->weights, done);
            added = nnbi_max(added, add_columns(work, input->samples, c, j + filled, stride));
        }
        filled += added;
    }
    return filled;
}
