#include "data/samples.h"

#include "base/error.h"
#include "base/random.h"

#include <float.h>
#include <math.h>
#include <string.h>

void nnbi_count_samples(nnbi_samples *samples, nnbi_host *host) {
    bool weighted = nnbi_given(&samples->weights);
    double totals[2] = {(double)samples->rows.count, weighted ? 0 : (double)samples->rows.count};
    for (size_t i = 0; weighted && i < samples->rows.count; i++)
        totals[1] += nnbi_row_weight(samples, nnbi_row_at(&samples->rows, i));
    nnbi_sum_ranks(host, totals, 2);
    samples->all_rows = totals[0];
    samples->total_weight = totals[1];
}

void nnbi_weigh_samples(nnbi_samples *samples, nnbi_host *host) {
    nnbi_count_samples(samples, host);
    if (samples->total_weight > 0 && samples->total_weight < samples->all_rows) {
        samples->weight_factor = fmin(samples->all_rows / samples->total_weight, DBL_MAX);
        samples->total_weight = samples->all_rows;
    }
}

/* A sum over the elements, which can therefore be read in the order of memory. */
static uint64_t hash_view(nnb_matrix m, uint64_t seed) {
    uint64_t row_key = nnbi_stream(seed, 0), col_key = nnbi_stream(seed, 1), sum = 0;
    if (m.row_stride == 1) {
        m = nnb_transposed(m);
        uint64_t kept = row_key;
        row_key = col_key;
        col_key = kept;
    }
    for (size_t i = 0; i < m.rows; i++)
        for (size_t j = 0; j < m.cols; j++) {
            uint64_t state =
                nnbi_bits_of(nnbi_get(&m, i, j) + 0.0) + i * row_key + j * col_key + seed;
            sum += nnbi_random(&state);
        }
    return sum;
}

uint64_t nnbi_hash_samples(const nnbi_samples *samples, uint64_t seed) {
    const nnb_matrix views[] = {samples->x, samples->y, samples->weights, samples->sigma};
    for (size_t i = 0; i < sizeof views / sizeof *views; i++)
        seed = nnbi_stream(seed, hash_view(views[i], seed));
    if (nnbi_given(&samples->slopes))
        seed = nnbi_stream(seed, hash_view(samples->slopes, hash_view(samples->slope_sigma, seed)));
    if (nnbi_given(&samples->groups))
        seed = nnbi_stream(seed, hash_view(samples->groups, seed));
    return seed;
}

uint64_t nnbi_hash_columns(const nnb_matrix *m, size_t row, uint64_t seed) {
    for (size_t j = 0; j < m->cols; j++)
        seed = nnbi_stream(seed, nnbi_bits_of(nnbi_get(m, row, j)));
    return seed;
}

uint64_t nnbi_hash_row(const nnbi_samples *samples, size_t row, uint64_t seed) {
    return nnbi_hash_columns(&samples->y, row, nnbi_hash_columns(&samples->x, row, seed));
}

nnb_status nnbi_share_errors(nnbi_samples *samples, nnbi_host *host) {
    double with_sigma = nnbi_total(host, (double)samples->sigma.rows);
    samples->has_sigma = false;
    if (with_sigma == 0)
        return NNB_OK;
    if (with_sigma != nnbi_total(host, (double)samples->x.rows))
        return NNBI_FAIL(NNB_BAD_ARGUMENT, "sigma is given on some ranks only");
    samples->has_gaps = nnbi_total(host, samples->has_gaps) > 0;
    samples->lacks_errors = nnbi_total(host, samples->lacks_errors) > 0;
    samples->has_sigma = !samples->lacks_errors;
    bool needs_errors = nnbi_total(host, samples->knows_errors || nnbi_given(&samples->slopes)) > 0;
    if (samples->lacks_errors && needs_errors)
        return NNBI_FAIL(NNB_BAD_DATA, "sigma has -1, which is NNB_AUTOMATIC; then it can have no "
                                       "errors beside it, and there can be no slopes");
    return NNB_OK;
}

double nnbi_measured_share(const nnbi_samples *samples, size_t k, nnbi_host *host) {
    double measured = 0;
    if (!samples->has_gaps)
        return 1;
    for (size_t i = 0; i < samples->rows.count; i++) {
        size_t row = nnbi_row_at(&samples->rows, i);
        measured += nnbi_is_measured(samples, row, k) * nnbi_row_weight(samples, row);
    }
    return nnbi_total(host, measured) / samples->total_weight;
}

nnb_status nnbi_count_training_rows(nnbi_samples *samples, nnbi_host *host) {
    nnbi_weigh_samples(samples, host);
    NNBI_TRY(nnbi_share_errors(samples, host));
    if (!(samples->total_weight > 0))
        return NNBI_FAIL(NNB_BAD_DATA, "there are no training rows, or none with a weight");
    return NNB_OK;
}

/* From how many buckets the rows' hashes leave empty. */
static double distinct_rows(const nnbi_samples *samples, nnbi_host *host) {
    enum { BUCKETS = 2048 };
    double counts[BUCKETS] = {0}, empty = 0;
    for (size_t i = 0; i < samples->rows.count; i++)
        counts[nnbi_hash_row(samples, nnbi_row_at(&samples->rows, i), 0) % BUCKETS]++;
    nnbi_sum_ranks(host, counts, BUCKETS);
    for (size_t b = 0; b < BUCKETS; b++)
        empty += counts[b] == 0;
    return fmin(-BUCKETS * log(empty / BUCKETS), samples->all_rows);
}

static double entropy_of(double p) {
    return p > 0 ? -p * log(p) : 0;
}

void nnbi_study_samples(nnbi_samples *samples, const nnb_model *net, nnbi_host *host) {
    const double least_copies = 1.05; /* the estimate is no closer */
    bool exclusive = nnbi_output_activation(net)->couples_units;
    double entropy = 0, copies = samples->all_rows / distinct_rows(samples, host);
    for (size_t i = 0; samples->probabilities && !samples->classes && i < samples->rows.count; i++)
        for (size_t k = 0, row = nnbi_row_at(&samples->rows, i); k < net->outputs; k++) {
            double p = nnbi_get(&samples->y, row, k);
            entropy += nnbi_row_weight(samples, row) *
                       (entropy_of(p) + (exclusive ? 0 : entropy_of(1 - p)));
        }
    samples->entropy = nnbi_total(host, entropy);
    samples->row_copies = copies > least_copies ? copies : 1;
    nnbi_follow_first_rank(host, &samples->row_copies, 1);
    samples->copies = samples->row_copies * samples->total_weight / samples->all_rows;
}

size_t nnbi_first_position(const nnbi_samples *samples, nnbi_host *host) {
    double own = (double)samples->rows.count, before;
    nnbi_sum_lower_ranks(host, &own, &before, 1);
    return host->broken ? 0 : (size_t)before;
}

/* One row of each run, at a random place, so that no period in the table is picked out. */
nnbi_samples nnbi_thin(const nnbi_samples *samples, size_t most, nnbi_pool *pool, nnbi_host *host) {
    size_t run = nnbi_divide_up((size_t)samples->all_rows, most),
           first = nnbi_first_position(samples, host);
    size_t *index = nnbi_allocate_scratch(pool, samples->rows.count / run + 2, sizeof *index);
    nnbi_samples few = *samples;
    few.rows = (nnbi_rows){index, 0, 0};
    for (size_t i = 0; index && i < samples->rows.count; i++)
        if (nnbi_stream(0, (first + i) / run) % run == (first + i) % run)
            index[few.rows.count++] = nnbi_row_at(&samples->rows, i);
    nnbi_count_samples(&few, host);
    return few;
}

nnb_status nnbi_leave_out(nnbi_samples *samples, const nnbi_rows *rows, nnbi_pool *pool,
                          nnbi_host *host) {
    size_t *index = nnbi_allocate_scratch(pool, samples->rows.count, sizeof *index), kept = 0,
           dropped = 0;
    NNBI_TRY(nnbi_agree(host, pool->status));
    for (size_t i = 0; i < samples->rows.count; i++) {
        size_t row = nnbi_row_at(&samples->rows, i);
        if (dropped < rows->count && nnbi_row_at(rows, dropped) == row)
            dropped++;
        else
            index[kept++] = row;
    }
    samples->rows = (nnbi_rows){index, 0, kept};
    nnbi_count_samples(samples, host);
    return NNB_OK;
}

int nnbi_compare_doubles(const void *a, const void *b) {
    double x = *(const double *)a, y = *(const double *)b;
    return (x > y) - (x < y);
}

size_t nnbi_weightless_rows(const nnbi_samples *samples) {
    size_t weightless = 0;
    for (size_t i = 0; i < samples->weights.rows; i++)
        weightless += nnbi_get(&samples->weights, i, 0) == 0;
    return weightless;
}

nnb_status nnbi_drop_weightless(nnbi_samples *samples, nnbi_pool *pool) {
    size_t weightless = nnbi_weightless_rows(samples), kept = 0;
    if (weightless == 0)
        return NNB_OK;
    size_t *index = nnbi_allocate_scratch(pool, samples->x.rows - weightless, sizeof *index);
    NNBI_TRY(pool->status);
    for (size_t i = 0; i < samples->x.rows; i++)
        if (nnbi_get(&samples->weights, i, 0) != 0)
            index[kept++] = i;
    samples->rows = (nnbi_rows){index, 0, kept};
    return NNB_OK;
}
