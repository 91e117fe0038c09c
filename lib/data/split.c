/* A stratum's rows, in their order, are cut into as many equal runs as there are rows to hold out,
 * and one row of each run is picked at random. Any rank can tell which from a row's position. */
#include "data/split.h"

#include "base/error.h"
#include "base/random.h"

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

nnb_status nnbi_splitter_init(nnbi_splitter *splitter, nnbi_pool *pool, const nnbi_samples *all,
                              const nnb_model *net, nnbi_host *host, uint64_t seed) {
    size_t strata = nnbi_classifies(net) ? nnbi_max(net->outputs, 2) : 1;
    *splitter =
        (nnbi_splitter){.all = all, .strata = strata, .seed = nnbi_stream(seed, UINT64_MAX)};
    splitter->totals = nnbi_allocate(pool, strata, sizeof(double));
    splitter->before = nnbi_allocate(pool, strata, sizeof(double));
    splitter->seen = nnbi_allocate(pool, strata, sizeof(double));
    splitter->index = nnbi_allocate_scratch(pool, all->rows.count, sizeof(size_t));
    NNBI_TRY(nnbi_agree(host, pool->status));
    for (size_t i = 0; i < all->rows.count; i++)
        splitter->totals[stratum_of(splitter, nnbi_row_at(&all->rows, i))]++;
    nnbi_sum_lower_ranks(host, splitter->totals, splitter->before, strata);
    nnbi_sum_ranks(host, splitter->totals, strata);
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

void nnbi_split(const nnbi_splitter *splitter, double fraction, nnbi_host *host, nnbi_samples *kept,
                nnbi_samples *held_out) {
    const nnbi_samples *all = splitter->all;
    size_t front = 0, back = all->rows.count;
    memcpy(splitter->seen, splitter->before, splitter->strata * sizeof(double));
    for (size_t i = 0; i < all->rows.count; i++) {
        size_t row = nnbi_row_at(&all->rows, i), s = stratum_of(splitter, row);
        double total = splitter->totals[s];
        double wanted = fmin(round(fraction * total), total - 1); /* a class always trains */
        bool picked;
        if (splitter->by_content && total > 1)
            picked = (double)nnbi_hash_row(all, row, splitter->seed) < fraction * 0x1p64;
        else
            picked = is_picked((size_t)splitter->seen[s]++, (size_t)total, (size_t)wanted,
                               splitter->seed + s);
        splitter->index[picked ? --back : front++] = row;
    }
    *kept = *held_out = *all;
    kept->rows = (nnbi_rows){splitter->index, 0, front};
    held_out->rows = (nnbi_rows){splitter->index, back, all->rows.count - back};
    nnbi_count_samples(kept, host);
    nnbi_count_samples(held_out, host);
}
