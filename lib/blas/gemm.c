/* Matrix products, cut into the calls that this BLAS runs best. */
#include "base/assert.h"
#include "base/view.h"
#include "blas/blas.h"
#include "blas/gate.h"
#include "blas/interface.h"
#include "simd/kernels.h"

#include <string.h>

/* OpenBLAS's limits. Its AVX-512 kernels take m·n·k ≤ SMALL_VOLUME without packing, nearer the FMA
 * peak than their packed path; A·Bᵀ only for m·n ≤ SMALL_DOT_AREA and k ≥ NNBI_LEAST_DOT. */
enum {
    SMALL_VOLUME = 1000000,
    SMALL_DOT_AREA = 1200,
    PANEL_DEPTH = 1024,
    DOT_BYTES = 1 << 15,
    FEWEST_DOT_ROWS = 8
};

/* Terms at a time in our own kernel, so that B stays in the nearest caches. */
enum { OWN_DEPTH = 256 };

typedef struct {
    size_t m, n, k;
} block;

static const void *corner(const nnbi_operand *x, size_t row, size_t col, size_t size) {
    return nnbi_at(x->data, x->transposed ? col * x->stride + row : row * x->stride + col, size);
}

static inline void call_blas(const nnbi_product *p, block at, block extent) {
    size_t size = nnbi_type_size(p->type);
    enum CBLAS_TRANSPOSE ta = p->a.transposed ? CblasTrans : CblasNoTrans;
    enum CBLAS_TRANSPOSE tb = p->b.transposed ? CblasTrans : CblasNoTrans;
    const void *a = corner(&p->a, at.m, at.k, size), *b = corner(&p->b, at.k, at.n, size);
    void *c = nnbi_at(p->c, at.m * p->c_stride + at.n, size);
    int m = (int)extent.m, n = (int)extent.n, k = (int)extent.k;
    int lda = (int)p->a.stride, ldb = (int)p->b.stride, ldc = (int)p->c_stride;
    bool add = p->accumulate || at.k > 0;
    if (p->type == NNB_F32)
        cblas_sgemm(CblasRowMajor, ta, tb, m, n, k, 1, a, lda, b, ldb, add ? 1 : 0, c, ldc);
    else
        cblas_dgemm(CblasRowMajor, ta, tb, m, n, k, 1, a, lda, b, ldb, add ? 1 : 0, c, ldc);
}

static void call_own_kernel(const nnbi_product *p, block at, block extent) {
    NNBI_ASSERT(!p->b.transposed);
    size_t size = nnbi_type_size(p->type);
    bool biased = p->biased && p->chains == 0 && at.k + extent.k == p->k;
    nnbi_kernels_for(p->type)->multiply_tile(
        &(nnbi_tile_product){.m = extent.m,
                             .n = extent.n,
                             .k = extent.k - biased,
                             .a = corner(&p->a, at.m, at.k, size),
                             .b = corner(&p->b, at.k, at.n, size),
                             .c = nnbi_at(p->c, at.m * p->c_stride + at.n, size),
                             .a_row_stride = p->a.transposed ? 1 : p->a.stride,
                             .a_col_stride = p->a.transposed ? p->a.stride : 1,
                             .b_stride = p->b.stride,
                             .c_stride = p->c_stride,
                             .chains = p->chains,
                             .biased = biased,
                             .accumulate = p->accumulate || at.k > 0});
}

/* The length of equal pieces of at most `limit`, so that no sliver is left over. */
static size_t even_piece(size_t length, size_t limit) {
    return length <= limit ? length : nnbi_divide_up(length, nnbi_divide_up(length, limit));
}

static block fit_panel(const nnbi_product *p) {
    block b = {p->m, nnbi_min(p->n, NNBI_PANEL_BYTES / nnbi_type_size(p->type)),
               even_piece(p->k, PANEL_DEPTH)};
    if (b.m * b.n * b.k > SMALL_VOLUME)
        b.m = nnbi_max(SMALL_VOLUME / (b.n * b.k) / NNBI_KERNEL_ROWS, 1) * NNBI_KERNEL_ROWS;
    return b;
}

/* The kernel takes four rows of each operand at a time. B's stay in the nearest cache, while as
 * many of A's as possible pass over them. */
static block fit_dot_products(const nnbi_product *p) {
    size_t size = nnbi_type_size(p->type);
    size_t k = nnbi_pad(even_piece(p->k, DOT_BYTES / FEWEST_DOT_ROWS / size), sizeof(float));
    size_t area = nnbi_min(SMALL_DOT_AREA, SMALL_VOLUME / (k + NNBI_LEAST_DOT));
    size_t m = nnbi_divide_up(even_piece(p->m, area / FEWEST_DOT_ROWS / 4 * 4), 4) * 4;
    return (block){m, nnbi_min(area / m, DOT_BYTES / (k * size)) / 4 * 4, k};
}

/* Spares the smallest products the divisions above. */
static bool is_one_block(const nnbi_product *p) {
    if (p->b.transposed)
        return p->k >= NNBI_LEAST_DOT && p->m * p->n <= SMALL_DOT_AREA &&
               p->k * p->n * sizeof(double) <= DOT_BYTES && p->m * p->n * p->k <= SMALL_VOLUME;
    return p->n * nnbi_type_size(p->type) <= 2 * NNBI_PANEL_BYTES && p->m * p->k <= SMALL_DOT_AREA;
}

/* A panel of B stays in cache while the rows of A pass over it. */
static inline void call_in_blocks(void call(const nnbi_product *, block, block),
                                  const nnbi_product *p, block step) {
    /* The last piece takes along what would be too short for the small kernel. */
    size_t sliver = p->b.transposed ? NNBI_LEAST_DOT : 1;
    for (block at = {0, 0, 0}; at.k < p->k; at.k += step.k) {
        if (p->k - at.k < step.k + sliver)
            step.k = p->k - at.k;
        for (at.n = 0; at.n < p->n; at.n += step.n)
            for (at.m = 0; at.m < p->m; at.m += step.m)
                call(p, at,
                     (block){nnbi_min(step.m, p->m - at.m), nnbi_min(step.n, p->n - at.n), step.k});
    }
}

/* Adds to one row of C. */
static void call_blas_for_row(const nnbi_product *p, size_t row) {
    size_t size = nnbi_type_size(p->type);
    const void *a = corner(&p->a, row, 0, size);
    void *c = nnbi_at(p->c, row * p->c_stride, size);
    enum CBLAS_TRANSPOSE tb = p->b.transposed ? CblasNoTrans : CblasTrans;
    int rows = (int)(p->b.transposed ? p->n : p->k), cols = (int)(p->b.transposed ? p->k : p->n);
    int ldb = (int)p->b.stride, step = p->a.transposed ? (int)p->a.stride : 1;
    if (p->type == NNB_F32)
        cblas_sgemv(CblasRowMajor, tb, rows, cols, 1, p->b.data, ldb, a, step, 1, c, 1);
    else
        cblas_dgemv(CblasRowMajor, tb, rows, cols, 1, p->b.data, ldb, a, step, 1, c, 1);
}

/* OpenBLAS's kernels take the rows of C four at a time. Any that are left over cost them three
 * times as much as a product with a vector does, and so do the first four if B is packed for them
 * alone. */
static size_t rows_by_themselves(const nnbi_product *p) {
    enum { KERNEL_ROWS = 4, CACHED_BYTES = 1 << 19 };
    if (!nnbi_blas()->slow_on_odd_rows || p->k * p->n * nnbi_type_size(p->type) > CACHED_BYTES)
        return 0;
    return p->m == KERNEL_ROWS ? p->m : p->m % KERNEL_ROWS;
}

/* OpenBLAS clears C in a slow pass of its own, unless it is to add. So C is started here; and from
 * its biases, which then need no term in the product. */
static void start_result(const nnbi_product *p) {
    size_t size = nnbi_type_size(p->type);
    if (p->biased)
        nnbi_kernels_for(p->type)->spread(p->c, p->c_stride, p->m, p->n,
                                          corner(&p->a, 0, p->k - 1, size),
                                          p->a.transposed ? 1 : p->a.stride, p->accumulate);
    else if (!p->accumulate && p->n == p->c_stride)
        memset(p->c, 0, p->m * p->n * size);
    else if (!p->accumulate)
        for (size_t row = 0; row < p->m; row++)
            memset(nnbi_at(p->c, row * p->c_stride, size), 0, p->n * size);
}

static void call_packing_blas(nnbi_product p) {
    start_result(&p);
    p.accumulate = true;
    p.k -= p.biased;
    if (p.k == 0)
        return;
    size_t odd_rows = rows_by_themselves(&p);
    int setting = nnbi_begin_call();
    if (p.m > odd_rows)
        call_blas(&p, (block){0, 0, 0}, (block){p.m - odd_rows, p.n, p.k});
    for (size_t row = p.m - odd_rows; row < p.m; row++)
        call_blas_for_row(&p, row);
    nnbi_end_call(setting);
}

void nnbi_gemm(const nnbi_product *p) {
    const block origin = {0, 0, 0}, whole = {p->m, p->n, p->k};
    bool small = nnbi_blas()->small_products;
    NNBI_ASSERT(p->m > 0 && p->n > 0 && p->k > 0 && p->n <= p->c_stride);
    NNBI_ASSERT(p->c != p->a.data && p->c != p->b.data);
    if (p->chains > 0) {
        call_own_kernel(p, origin, whole);
    } else if (small && is_one_block(p)) {
        call_blas(p, origin, whole);
    } else if (small && !p->b.transposed) {
        call_in_blocks(call_blas, p, fit_panel(p));
    } else if (small && p->k >= NNBI_LEAST_DOT) {
        call_in_blocks(call_blas, p, fit_dot_products(p));
    } else if (p->lock_free) {
        call_in_blocks(call_own_kernel, p, (block){p->m, p->n, even_piece(p->k, OWN_DEPTH)});
    } else {
        call_packing_blas(*p);
    }
}
