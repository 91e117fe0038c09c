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

static uint64_t bits_of(double value) {
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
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
            uint64_t state = bits_of(nnbi_get(&m, i, j) + 0.0) + i * row_key + j * col_key + seed;
            sum += nnbi_random(&state);
        }
    return sum;
}

uint64_t nnbi_hash_samples(const nnbi_samples *samples, uint64_t seed) {
    const nnb_matrix views[] = {samples->x, samples->y, samples->weights, samples->sigma};
    for (size_t i = 0; i < sizeof views / sizeof *views; i++)
        seed = nnbi_stream(seed, hash_view(views[i], seed));
    return seed;
}

uint64_t nnbi_hash_row(const nnbi_samples *samples, size_t row, uint64_t seed) {
    const nnb_matrix *x = &samples->x, *y = &samples->y;
    for (size_t j = 0; j < x->cols + y->cols; j++) {
        double value = j < x->cols ? nnbi_get(x, row, j) : nnbi_get(y, row, j - x->cols);
        seed = nnbi_stream(seed, bits_of(value));
    }
    return seed;
}

/* From how many buckets the rows' hashes leave empty. */
double nnbi_distinct_rows(const nnbi_samples *samples, nnbi_host *host) {
    enum { BUCKETS = 2048 };
    double counts[BUCKETS] = {0}, empty = 0;
    for (size_t i = 0; i < samples->rows.count; i++)
        counts[nnbi_hash_row(samples, nnbi_row_at(&samples->rows, i), 0) % BUCKETS]++;
    nnbi_sum_ranks(host, counts, BUCKETS);
    for (size_t b = 0; b < BUCKETS; b++)
        empty += counts[b] == 0;
    return fmin(-BUCKETS * log(empty / BUCKETS), samples->all_rows);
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
