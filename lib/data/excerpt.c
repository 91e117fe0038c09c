#include "data/excerpt.h"

#include "base/error.h"
#include "base/random.h"

#include <stdlib.h>
#include <string.h>

enum {
    MOST_ROWS = 16384,
    FEWEST_ROWS = 256,
    MOST_CELLS = 1 << 21,
    BLOCK = 64 /* neighbours, which keep the rows of a run or a replicate together */
};

nnb_status nnbi_take_excerpt(nnbi_excerpt *excerpt, nnbi_pool *pool, const nnbi_samples *all,
                             nnbi_host *host) {
    size_t most = nnbi_min(nnbi_max(MOST_CELLS / all->x.cols, FEWEST_ROWS), MOST_ROWS);
    size_t period = nnbi_divide_up((size_t)all->all_rows, most); /* in blocks */
    size_t position = nnbi_first_position(all, host), count = 0;
    size_t *index = nnbi_allocate_scratch(pool, most + BLOCK, sizeof *index);
    double *scratch = nnbi_allocate_scratch(pool, most + BLOCK, sizeof *scratch);
    NNBI_TRY(nnbi_agree(host, pool->status));
    for (size_t i = 0; i < all->rows.count; i++)
        if ((position + i) / BLOCK % period == 0)
            index[count++] = nnbi_row_at(&all->rows, i);
    *excerpt = (nnbi_excerpt){*all, .inputs = all->x.cols, .scratch = scratch};
    excerpt->own.rows = (nnbi_rows){index, 0, count};
    nnbi_count_samples(&excerpt->own, host);
    excerpt->first = nnbi_first_position(&excerpt->own, host);
    NNBI_TRY(nnbi_agree(host, NNB_OK));
    excerpt->rows = (size_t)excerpt->own.all_rows;
    return NNB_OK;
}

nnb_status nnbi_gather_inputs(nnbi_excerpt *excerpt, nnbi_pool *pool, nnbi_host *host) {
    const nnbi_samples *own = &excerpt->own;
    excerpt->x = nnbi_allocate(pool, excerpt->rows * excerpt->inputs, sizeof(double));
    NNBI_TRY(nnbi_agree(host, pool->status));
    for (size_t i = 0; i < own->rows.count; i++)
        for (size_t j = 0; j < excerpt->inputs; j++)
            excerpt->x[(excerpt->first + i) * excerpt->inputs + j] =
                nnbi_get(&own->x, nnbi_row_at(&own->rows, i), j);
    nnbi_sum_ranks(host, excerpt->x, excerpt->rows * excerpt->inputs);
    return nnbi_agree(host, NNB_OK);
}

void nnbi_gather_keys(const nnbi_excerpt *excerpt, nnbi_row_hash *hash, const void *context,
                      double *keys, nnbi_host *host) {
    const nnbi_rows *rows = &excerpt->own.rows;
    memset(keys, 0, excerpt->rows * sizeof *keys);
    for (size_t i = 0; i < rows->count; i++)
        keys[excerpt->first + i] = nnbi_key_of(hash(context, nnbi_row_at(rows, i)));
    nnbi_sum_ranks(host, keys, excerpt->rows);
}

size_t nnbi_sort_distinct(double *values, size_t count, double *counts) {
    size_t distinct = 0;
    qsort(values, count, sizeof *values, nnbi_compare_doubles);
    for (size_t i = 0; i < count; i++) {
        bool is_new = i == 0 || values[i] != values[distinct - 1];
        if (is_new)
            values[distinct++] = values[i];
        if (counts)
            counts[distinct - 1] = is_new ? 1 : counts[distinct - 1] + 1;
    }
    return distinct;
}

size_t nnbi_rank_among(const double *sorted, size_t count, double value) {
    size_t low = 0, high = count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (sorted[middle] < value)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}
