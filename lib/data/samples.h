/* The caller's training data, which is never copied. */
#ifndef NNBI_SAMPLES_H
#define NNBI_SAMPLES_H

#include "base/host.h"
#include "net/model.h"

typedef struct {
    nnb_matrix x, y;
    nnb_matrix weights, sigma; /* either may be absent; weights is a column */
    bool probabilities;        /* y holds those, or classes */
    bool classes;              /* y is one column of class numbers */
    nnbi_rows rows;            /* this rank's rows that count */
    /* Over all ranks: how many they are, their weights' sum m, and whether they have sigma. */
    double all_rows, total_weight;
    bool has_sigma;
    /* A row is at least one measurement, so weights that average less than 1, as normalised ones
     * do, are only relative. They are then multiplied by this, to average 1. */
    double weight_factor;
} nnbi_samples;

static inline double nnbi_row_weight(const nnbi_samples *samples, size_t row) {
    if (!nnbi_given(&samples->weights))
        return 1;
    return nnbi_get(&samples->weights, row, 0) * samples->weight_factor;
}

static inline const nnb_matrix *nnbi_side_view(const nnbi_samples *samples, nnb_side side) {
    return side == NNB_INPUTS ? &samples->x : &samples->y;
}

/* Sets all_rows and total_weight. Collective. */
void nnbi_count_samples(nnbi_samples *samples, nnbi_host *host);
/* nnbi_count_samples, and sets weight_factor. Collective. */
void nnbi_weigh_samples(nnbi_samples *samples, nnbi_host *host);
/* Of every value of this rank's, and its place. */
uint64_t nnbi_hash_samples(const nnbi_samples *samples, uint64_t seed);
/* Of a row's inputs and targets. */
uint64_t nnbi_hash_row(const nnbi_samples *samples, size_t row, uint64_t seed);
/* An estimate of the rows that are not copies of others, over all ranks. Collective. */
double nnbi_distinct_rows(const nnbi_samples *samples, nnbi_host *host);
size_t nnbi_weightless_rows(const nnbi_samples *samples);
/* Leaves out the rows of weight 0. */
nnb_status nnbi_drop_weightless(nnbi_samples *samples, nnbi_pool *pool);

#endif
