#include "data/folds.h"

#include "base/error.h"
#include "base/random.h"

#include <math.h>
#include <stdlib.h>

enum {
    DEALT_ROWS = 4096, /* up to which folds are made equal, and not left to chance */
    ENOUGH_HELD_OUT = 300,
    MOST_HELD_OUT = 10000,
    STARTS = 4,
    /* With so many copies of each, rows of flags are a list of cases that new rows will repeat. */
    COPIES_IN_A_LIST = 20
};

typedef struct {
    const nnbi_samples *all;
    uint64_t seed;
    double *keys; /* the different ones of all ranks, in order; or NULL */
    size_t key_count, parts;
} dealer;

static double key_of(const dealer *d, size_t row) {
    return (double)(nnbi_hash_columns(&d->all->x, row, d->seed) >> 11);
}

static size_t part_of(const dealer *d, size_t row) {
    double key = key_of(d, row);
    const double *found =
        d->keys ? bsearch(&key, d->keys, d->key_count, sizeof key, nnbi_compare_doubles) : NULL;
    return (found ? (size_t)(found - d->keys) : (size_t)key) % d->parts;
}

static void list_keys(dealer *d, nnbi_host *host) {
    const nnbi_rows *rows = &d->all->rows;
    size_t first = nnbi_first_position(d->all, host), count = (size_t)d->all->all_rows;
    for (size_t i = 0; i < rows->count; i++)
        d->keys[first + i] = key_of(d, nnbi_row_at(rows, i));
    nnbi_sum_ranks(host, d->keys, count);
    qsort(d->keys, count, sizeof *d->keys, nnbi_compare_doubles);
    for (size_t i = 0; i < count; i++)
        if (i == 0 || d->keys[i] != d->keys[i - 1])
            d->keys[d->key_count++] = d->keys[i];
}

/* Few rows can spare only a few at a time, and many need to spare only a tenth or less. */
static size_t parts_for(double groups) {
    if (groups <= 50)
        return (size_t)fmin(groups, NNBI_MOST_FOLDS);
    return groups <= MOST_HELD_OUT ? 5 : (size_t)fmax(10, groups / MOST_HELD_OUT);
}

/* Whether every input takes just two values. */
static bool has_only_flags(const nnbi_samples *all, const nnbi_summary *inputs, nnbi_host *host) {
    double others = 0;
    for (size_t i = 0; i < all->rows.count && others == 0; i++)
        for (size_t j = 0; j < all->x.cols; j++) {
            double value = nnbi_get(&all->x, nnbi_row_at(&all->rows, i), j);
            others += value != inputs->lowest[j] && value != inputs->highest[j];
        }
    return nnbi_total(host, others) == 0;
}

nnb_status nnbi_make_folds(nnbi_folds *folds, nnbi_pool *pool, const nnbi_samples *all,
                           const nnbi_summary *inputs, nnbi_host *host, uint64_t seed) {
    dealer d = {.all = all, .seed = nnbi_stream(seed, UINT64_MAX)};
    if (all->all_rows <= DEALT_ROWS)
        d.keys = nnbi_allocate(pool, (size_t)all->all_rows, sizeof *d.keys);
    size_t *index = nnbi_allocate_scratch(
        pool, (all->all_rows <= ENOUGH_HELD_OUT ? STARTS : 1) * all->rows.count, sizeof *index);
    NNBI_TRY(nnbi_agree(host, pool->status));
    if (d.keys)
        list_keys(&d, host);
    double groups = d.keys ? (double)d.key_count : all->all_rows / all->row_copies;
    d.parts = parts_for(groups);
    *folds = (nnbi_folds){
        .count = nnbi_min(d.parts, (size_t)ceil(ENOUGH_HELD_OUT * (double)d.parts / groups))};
    folds->count = nnbi_min(folds->count, NNBI_MOST_FOLDS);
    folds->index = index;
    for (size_t f = 0; f < folds->count; f++) {
        folds->rows[f] = (nnbi_rows){index, folds->own_rows, 0};
        for (size_t i = 0; i < all->rows.count; i++)
            if (part_of(&d, nnbi_row_at(&all->rows, i)) == f)
                index[folds->own_rows + folds->rows[f].count++] = nnbi_row_at(&all->rows, i);
        folds->own_rows += folds->rows[f].count;
    }
    folds->all_rows = nnbi_total(host, (double)folds->own_rows);
    double first_fold = nnbi_total(host, (double)folds->rows[0].count);
    bool is_list = all->copies >= COPIES_IN_A_LIST && has_only_flags(all, inputs, host);
    folds->held_out =
        nnbi_can_judge(all, groups) && !is_list && first_fold > 0 && first_fold < all->all_rows;
    if (folds->held_out)
        return NNB_OK;
    folds->count = all->all_rows <= ENOUGH_HELD_OUT ? STARTS : 1;
    for (size_t f = 0; f < folds->count; f++) {
        folds->rows[f] = (nnbi_rows){index, f * all->rows.count, all->rows.count};
        for (size_t i = 0; i < all->rows.count; i++)
            index[f * all->rows.count + i] = nnbi_row_at(&all->rows, i);
    }
    folds->own_rows = folds->count * all->rows.count;
    folds->all_rows = (double)folds->count * all->all_rows;
    return NNB_OK;
}
