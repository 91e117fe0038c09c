#include "data/bundles.h"

#include "base/error.h"
#include "base/random.h"

#include <stdlib.h>

double nnbi_bundle_weight(const nnbi_samples *samples, nnbi_rows bundle) {
    double sum = 0;
    for (size_t i = 0; i < bundle.count; i++)
        sum += nnbi_row_weight(samples, nnbi_row_at(&bundle, i));
    return sum / (double)bundle.count;
}

nnbi_range nnbi_whole_bundles(const nnbi_samples *samples, const nnbi_rows *rows,
                              nnbi_range share) {
    size_t first = nnbi_bundle_boundary(samples, rows, share.first);
    return (nnbi_range){first,
                        nnbi_bundle_boundary(samples, rows, share.first + share.count) - first};
}

typedef struct {
    double group;
    size_t row;
} member;

static int by_group_and_row(const void *a, const void *b) {
    const member *x = a, *y = b;
    int order = nnbi_compare_doubles(&x->group, &y->group);
    return order != 0 ? order : (x->row > y->row) - (x->row < y->row);
}

nnb_status nnbi_order_bundles(nnbi_samples *samples, nnbi_pool *pool) {
    size_t count = samples->rows.count;
    if (!samples->own.summed || count == 0)
        return NNB_OK;
    if (!nnbi_given(&samples->groups))
        return NNBI_FAIL(NNB_BAD_ARGUMENT, "residuals.summed needs the rows' groups");
    member *members = nnbi_allocate_scratch(pool, count, sizeof *members);
    size_t *index = nnbi_allocate_scratch(pool, count, sizeof *index);
    NNBI_TRY(pool->status);
    for (size_t i = 0; i < count; i++) {
        size_t row = nnbi_row_at(&samples->rows, i);
        members[i] = (member){nnbi_get(&samples->groups, row, 0), row};
    }
    qsort(members, count, sizeof *members, by_group_and_row);
    for (size_t i = 0; i < count; i++)
        index[i] = members[i].row;
    samples->rows = (nnbi_rows){index, 0, count};
    return NNB_OK;
}

/* The bundles' first places are shuffled, and then become their rows. */
void nnbi_shuffle_bundles(const nnbi_samples *samples, size_t *order, uint64_t state) {
    const nnbi_rows *rows = &samples->rows;
    size_t *starts = samples->own.summed ? order + rows->count : order, count = 0;
    for (size_t place = 0; place < rows->count; place = nnbi_bundle_end(samples, rows, place)) {
        size_t other = nnbi_random_below(&state, count + 1);
        starts[count] = other < count ? starts[other] : 0;
        starts[other] = place;
        count++;
    }
    for (size_t i = 0, done = 0; i < count; i++)
        for (size_t place = starts[i], end = nnbi_bundle_end(samples, rows, place); place < end;
             place++)
            order[done++] = nnbi_row_at(rows, place);
}
