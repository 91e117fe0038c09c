/* Some rows of the table, with the same copy on every rank, to study how it was designed. They are
 * all rows of a small table, and blocks of neighbours from a large one. */
#ifndef NNBI_EXCERPT_H
#define NNBI_EXCERPT_H

#include "data/samples.h"

typedef struct {
    nnbi_samples own; /* this rank's share */
    size_t first;     /* its place among the rows */
    size_t rows, inputs;
    double *x;       /* rows × inputs; NULL until it is gathered */
    double *scratch; /* a value a row */
} nnbi_excerpt;

/* A whole number that a double holds, for a hash. */
static inline double nnbi_key_of(uint64_t hash) {
    return (double)(hash >> 11);
}

typedef uint64_t nnbi_row_hash(const void *context, size_t row);

/* All three are collective. */
nnb_status nnbi_take_excerpt(nnbi_excerpt *excerpt, nnbi_pool *pool, const nnbi_samples *all,
                             nnbi_host *host);
nnb_status nnbi_gather_inputs(nnbi_excerpt *excerpt, nnbi_pool *pool, nnbi_host *host);
/* The key of each of its rows, from a hash of this rank's. */
void nnbi_gather_keys(const nnbi_excerpt *excerpt, nnbi_row_hash *hash, const void *context,
                      double *keys, nnbi_host *host);

/* Sorts the values, moves the different ones to the front, and returns how many those are. Unless
 * it is NULL, `counts` receives how often each came. */
size_t nnbi_sort_distinct(double *values, size_t count, double *counts);
/* How many of the sorted values are less than this one. */
size_t nnbi_rank_among(const double *sorted, size_t count, double value);

#endif
