#include "net/tile.h"

#include "base/assert.h"
#include "base/team.h"

size_t nnbi_tile_capacity(const nnb_model *net, bool lock_free) {
    enum { FEW_UNITS = 32, NARROW_LAYER = 128, NARROW_TILE_BYTES = 1024, FEW_WEIGHTS_A_UNIT = 16 };
    size_t panel = NNBI_PANEL_BYTES / net->element_size;
    /* A tile of few units stays in cache even if it is longer, and calls cost less a sample. */
    if (lock_free || nnbi_blas()->small_products)
        return net->units <= FEW_UNITS ? 2 * panel : panel;
    /* Any other BLAS packs the weights for each product, which takes more samples to repay;
     * but not where a wide layer has few weights, and its units are what must stay in cache. */
    if (net->widest <= NARROW_LAYER)
        return NARROW_TILE_BYTES / net->element_size;
    return net->parameters < FEW_WEIGHTS_A_UNIT * net->units ? panel : NNBI_LONGEST_TILE;
}

size_t nnbi_tile_threads(const nnb_model *net, int most, double passes) {
    const double unit_work = 16; /* an activation and a copy, in multiply-adds */
    size_t threads =
        nnbi_team_size(most, passes * (double)net->members *
                                 ((double)net->parameters + unit_work * (double)net->units));
    /* More would only queue for BLAS. */
    return nnbi_blas()->small_products ? threads : nnbi_min(threads, nnbi_blas()->most_callers);
}

void nnbi_tile_init(nnbi_tile *tile, nnbi_pool *pool, const nnb_model *net, size_t capacity,
                    int order) {
    size_t array = nnbi_times(net->units, capacity),
           buffer = NNBI_ROW_GROUP * nnbi_row_spacing(net);
    size_t size = net->element_size, groups = order > 0 ? NNBI_ROW_ARRAYS * (net->depth + 1) : 0;
    static const size_t arrays[] = {1, 3, 3 + NNBI_SWEEP_ARRAYS};
    size_t each = nnbi_plus(nnbi_times(array, arrays[order]), nnbi_times(2 + groups, buffer));
    char *memory = nnbi_allocate_scratch(pool, nnbi_times(each, net->members), size);
    *tile = (nnbi_tile){.net = net,
                        .weights = net->state.weights,
                        .kernels = nnbi_kernels_for(net->type),
                        .capacity = capacity,
                        .member_spacing = each};
    NNBI_ASSERT(nnbi_is_padded(capacity, size));
    if (!memory)
        return;
    tile->row_buffers[0] = memory;
    tile->row_buffers[1] = memory + buffer * size;
    tile->values = memory + 2 * buffer * size;
    if (order > 0) {
        tile->slopes = nnbi_at(tile->values, array, size);
        tile->deltas = nnbi_at(tile->slopes, array, size);
        tile->row_groups = nnbi_at(tile->deltas, array, size);
    }
    if (order > 1)
        tile->sweeps = nnbi_at(tile->row_groups, groups * buffer, size);
}

nnbi_tile nnbi_member_tile(const nnbi_tile *tile, size_t member) {
    if (member == 0)
        return *tile;
    nnbi_tile own = *tile;
    size_t size = tile->net->element_size;
    void **arrays[] = {&own.values,         &own.slopes,         &own.deltas,    &own.sweeps,
                       &own.row_buffers[0], &own.row_buffers[1], &own.row_groups};
    for (size_t i = 0; i < sizeof arrays / sizeof *arrays; i++)
        if (*arrays[i])
            *arrays[i] = nnbi_at(*arrays[i], member * tile->member_spacing, size);
    own.weights = nnbi_at(tile->weights, member * tile->net->storage, size);
    return own;
}
