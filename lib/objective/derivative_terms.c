#include "objective/derivative_terms.h"

static void allocate_block(nnb_residual_block *block, nnbi_pool *pool,
                           const nnbi_loss_function *function, size_t rows) {
    const nnb_model *net = function->net;
    size_t count = function->own.count, values = rows * net->outputs,
           slopes = nnbi_times(values, net->inputs);
    block->index = nnbi_allocate(pool, rows, sizeof(size_t));
    block->x = nnbi_allocate(pool, rows * net->inputs, sizeof(double));
    block->y = nnbi_allocate(pool, values, sizeof(double));
    block->residuals = nnbi_allocate(pool, nnbi_times(rows, count), sizeof(double));
    block->by_y = nnbi_allocate(pool, nnbi_times(values, count), sizeof(double));
    if (function->own.order >= 1) {
        block->slopes = nnbi_allocate(pool, slopes, sizeof(double));
        block->by_slopes = nnbi_allocate(pool, nnbi_times(slopes, count), sizeof(double));
    }
    if (function->own.order >= 2) {
        block->curvatures = nnbi_allocate(pool, slopes, sizeof(double));
        block->by_curvatures = nnbi_allocate(pool, nnbi_times(slopes, count), sizeof(double));
    }
}

nnbi_derivative_work *nnbi_new_derivative_work(nnbi_pool *pool, const nnbi_loss_function *function,
                                               size_t capacity) {
    const nnb_model *net = function->net;
    nnbi_derivative_work *work = nnbi_allocate(pool, 1, sizeof *work);
    if (!work)
        return NULL;
    size_t channels = nnbi_max(2, 1 + (size_t)function->own.order * net->inputs),
           lanes = channels * capacity;
    nnbi_tile_init(&work->room, pool, net, lanes, 1);
    work->residuals = nnbi_allocate(pool, net->inputs * capacity, sizeof(double));
    work->factors = nnbi_allocate(pool, net->inputs * capacity, sizeof(double));
    work->row_sums = nnbi_allocate(pool, 2 * capacity, sizeof(double));
    work->probed = nnbi_allocate(
        pool, nnbi_times(nnbi_max(net->inputs, function->own.count), capacity), sizeof(double));
    if (function->own.function) {
        work->transposed = nnbi_allocate_scratch(pool, nnbi_times(nnbi_row_spacing(net), lanes),
                                                 net->element_size);
        allocate_block(&work->block, pool, function, capacity);
    }
    return work;
}
