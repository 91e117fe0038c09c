/* A stratum's rows, in their order, are cut into as many equal runs as there are rows to hold out,
 * and one row of each run is picked at random. Any rank can tell which from a row's position. */
#include "data/split.h"

#include "base/error.h"
#include "base/random.h"
#include "data/excerpt.h"

#include <math.h>
#include <string.h>

/* A row's class: its number, or its greatest probability. */
static size_t stratum_of(const nnbi_splitter *splitter, size_t row) {
    const nnb_matrix *y = &splitter->all->y;
    if (splitter->strata == 1)
        return 0;
    if (y->cols == 1)
        return splitter->all->classes ? (size_t)nnbi_get(y, row, 0) : nnbi_get(y, row, 0) > 0.5;
    size_t best = 0;
    for (size_t k = 1; k < y->cols; k++)
        if (nnbi_get(y, row, k) > nnbi_get(y, row, best))
            best = k;
    return best;
}

static uint64_t hash_group(const void *context, size_t row) {
    const nnbi_splitter *splitter = context;
    return nnbi_hash_columns(&splitter->all->groups, row, splitter->seed);
}

/* At least one group is held out, and one is trained on. */
static nnb_status limit_groups(nnbi_splitter *splitter, nnbi_pool *pool, nnbi_host *host) {
    nnbi_excerpt excerpt;
    NNBI_TRY(nnbi_take_excerpt(&excerpt, pool, splitter->all, host));
    double *keys = excerpt.scratch;
    nnbi_gather_keys(&excerpt, hash_group, splitter, keys, host);
    size_t groups = nnbi_sort_distinct(keys, excerpt.rows, NULL);
    size_t held = nnbi_max((size_t)round(splitter->fraction * (double)groups), 1);
    splitter->group_limit = keys[nnbi_min(held, groups - 1)];
    return NNB_OK;
}

nnb_status nnbi_splitter_init(nnbi_splitter *splitter, nnbi_pool *pool, const nnbi_samples *all,
                              const nnb_model *net, nnbi_host *host, uint64_t seed,
                              double fraction) {
    size_t strata = nnbi_classifies(net) ? nnbi_max(net->outputs, 2) : 1;
    *splitter = (nnbi_splitter){
        .all = all, .strata = strata, .seed = nnbi_stream(seed, UINT64_MAX), .fraction = fraction};
    splitter->totals = nnbi_allocate(pool, strata, sizeof(double));
    splitter->before = nnbi_allocate(pool, strata, sizeof(double));
    splitter->seen = nnbi_allocate(pool, strata, sizeof(double));
    splitter->index = nnbi_allocate_scratch(pool, all->rows.count, sizeof(size_t));
    NNBI_TRY(nnbi_agree(host, pool->status));
    for (size_t i = 0; i < all->rows.count; i++)
        splitter->totals[stratum_of(splitter, nnbi_row_at(&all->rows, i))]++;
    nnbi_sum_lower_ranks(host, splitter->totals, splitter->before, strata);
    nnbi_sum_ranks(host, splitter->totals, strata);
    if (nnbi_given(&all->groups))
        NNBI_TRY(limit_groups(splitter, pool, host));
    return nnbi_agree(host, NNB_OK);
}

/* `wanted` of `total` positions are picked. */
static bool is_picked(size_t position, size_t total, size_t wanted, uint64_t seed) {
    if (wanted == 0)
        return false;
    size_t run = nnbi_rescale(position, wanted, total);
    if (nnbi_rescale(run + 1, total, wanted) <= position)
        run++;
    size_t start = nnbi_rescale(run, total, wanted);
    size_t length = nnbi_rescale(run + 1, total, wanted) - start;
    return nnbi_stream(seed, run) / 2 % length == position - start;
}

void nnbi_split(const nnbi_splitter *splitter, nnbi_host *host, nnbi_samples *kept,
                nnbi_samples *held_out) {
    const nnbi_samples *all = splitter->all;
    double fraction = splitter->fraction;
    size_t front = 0, back = all->rows.count;
    memcpy(splitter->seen, splitter->before, splitter->strata * sizeof(double));
    for (size_t i = 0; i < all->rows.count; i++) {
        size_t row = nnbi_row_at(&all->rows, i), s = stratum_of(splitter, row);
        double total = splitter->totals[s];
        double wanted = fmin(round(fraction * total), total - 1); /* a class always trains */
        bool picked;
        if (nnbi_given(&all->groups))
            picked = nnbi_key_of(hash_group(splitter, row)) < splitter->group_limit;
        else if (splitter->by_content && total > 1)
            picked = (double)nnbi_hash_row(all, row, splitter->seed) < fraction * 0x1p64;
        else
            picked = is_picked((size_t)splitter->seen[s]++, (size_t)total, (size_t)wanted,
                               splitter->seed + s);
        picked &= !nnbi_is_condition(all, row);
        splitter->index[picked ? --back : front++] = row;
    }
    *kept = *held_out = *all;
    kept->rows = (nnbi_rows){splitter->index, 0, front};
    held_out->rows = (nnbi_rows){splitter->index, back, all->rows.count - back};
    nnbi_count_samples(kept, host);
    nnbi_count_samples(held_out, host);
}
