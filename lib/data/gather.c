#include "data/gather.h"

#include <unistd.h>

enum {
    FEWEST_COLUMNS = 4,
    SHARE_OF_MEMORY = 8, /* the machine's, over the most that a copy takes */
    BAND_ROWS = 256
};

/* The transposed view's rows become a tile's lanes, and so its columns a tile's units. */
static void gather(nnb_matrix *m, nnbi_pool *pool) {
    if (m->col_stride == 1 || m->row_stride == 0 || m->cols < FEWEST_COLUMNS || m->rows == 0)
        return;
    nnb_type type = m->type == NNB_F32 ? NNB_F32 : NNB_F64;
    size_t size = nnbi_type_size(type), stride = nnbi_pad(m->cols, size);
    size_t memory = nnbi_times((size_t)sysconf(_SC_PHYS_PAGES), (size_t)sysconf(_SC_PAGESIZE));
    if (nnbi_times(m->rows, stride * size) > memory / SHARE_OF_MEMORY)
        return;
    void *copy = nnbi_allocate_scratch(pool, m->rows * stride, size);
    pool->status = NNB_OK;
    for (size_t first = 0; copy && first < m->rows; first += BAND_ROWS) {
        nnb_matrix band =
            nnb_transposed(nnb_block(*m, first, 0, nnbi_min(BAND_ROWS, m->rows - first), m->cols));
        nnbi_kernels_for(type)->load_tile(nnbi_at(copy, first * stride, size), stride, &band,
                                          &(nnbi_rows){NULL, 0, m->cols}, (nnbi_affine){0});
    }
    if (copy)
        *m = nnb_view(copy, type, m->rows, m->cols, (ptrdiff_t)stride, 1, 0);
}

void nnbi_gather_rows(nnbi_samples *samples, nnbi_pool *pool) {
    nnb_matrix *views[] = {&samples->x, &samples->y, &samples->sigma, &samples->slopes};
    for (size_t i = 0; pool->status == NNB_OK && i < sizeof views / sizeof *views; i++)
        gather(views[i], pool);
}
