/* A bundle is the rows that the loss cannot take apart: a group where residuals are summed, and
 * else a single row. A list of rows keeps each bundle together, and is cut only between two. */
#ifndef NNBI_BUNDLES_H
#define NNBI_BUNDLES_H

#include "data/samples.h"

/* The first place in the rows, from this one on, where a bundle starts or the rows end. */
static inline size_t nnbi_bundle_boundary(const nnbi_samples *samples, const nnbi_rows *rows,
                                          size_t place) {
    const nnb_matrix *groups = &samples->groups;
    while (samples->own.summed && place > 0 && place < rows->count &&
           nnbi_get(groups, nnbi_row_at(rows, place), 0) ==
               nnbi_get(groups, nnbi_row_at(rows, place - 1), 0))
        place++;
    return place;
}

/* The end of the bundle that starts there. */
static inline size_t nnbi_bundle_end(const nnbi_samples *samples, const nnbi_rows *rows,
                                     size_t place) {
    return nnbi_bundle_boundary(samples, rows, place + 1);
}

/* Some of the rows, by their places. */
static inline nnbi_rows nnbi_rows_between(const nnbi_rows *rows, size_t first, size_t end) {
    return (nnbi_rows){rows->index, rows->first + first, end - first};
}

/* The mean weight of some rows. */
double nnbi_bundle_weight(const nnbi_samples *samples, nnbi_rows bundle);
/* A share of the rows, with both its ends moved on to a boundary. */
nnbi_range nnbi_whole_bundles(const nnbi_samples *samples, const nnbi_rows *rows, nnbi_range share);
/* Brings the rows of each bundle together. */
nnb_status nnbi_order_bundles(nnbi_samples *samples, nnbi_pool *pool);
/* `order` receives the samples' rows, with the bundles in a random order. It has room for twice as
 * many where residuals are summed. */
void nnbi_shuffle_bundles(const nnbi_samples *samples, size_t *order, uint64_t state);

#endif
