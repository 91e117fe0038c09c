/* Matrix products, cut into the calls that this BLAS runs best. */
#include "base/sizes.h"
#include "base/view.h"
#include "blas/blas.h"
#include "blas/interface.h"

/* OpenBLAS's limits. Its AVX-512 kernels take m·n·k ≤ SMALL_VOLUME without packing, nearer the FMA
 * peak than their packed path; A·Bᵀ only for m·n ≤ SMALL_DOT_AREA and k ≥ NNBI_LEAST_DOT. Any
 * other product may be threaded above SERIAL_VOLUME. */
enum {
    SMALL_VOLUME = 1000000,
    SMALL_DOT_AREA = 1200,
    SERIAL_VOLUME = 262144,
    KERNEL_ROWS = 6, /* the small kernel's register block is this by NNBI_PANEL_BYTES */
    PANEL_DEPTH = 1024,
    DOT_ROWS = 36, /* near the root of the area */
    DOT_DEPTH = 1024
};

typedef struct {
    size_t m, n, k;
} block;

static const void *corner(const nnbi_operand *x, size_t row, size_t col, size_t size) {
    return nnbi_at(x->data, x->transposed ? col * x->stride + row : row * x->stride + col, size);
}

static void call(const nnbi_product *p, block at, block extent) {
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

/* The length of equal pieces of at most `limit`, so that no sliver is left over. */
static size_t even_piece(size_t length, size_t limit) {
    return length <= limit ? length : nnbi_divide_up(length, nnbi_divide_up(length, limit));
}

static block fit_volume(const nnbi_product *p, size_t n, size_t k, size_t volume) {
    block b = {p->m, nnbi_min(p->n, n), even_piece(p->k, k)};
    if (b.m * b.n * b.k > volume)
        b.m = nnbi_max(volume / (b.n * b.k) / KERNEL_ROWS, 1) * KERNEL_ROWS;
    return b;
}

/* The kernel takes four rows of each operand at a time. */
static block fit_dot_products(const nnbi_product *p) {
    size_t m = p->m <= DOT_ROWS ? p->m : nnbi_divide_up(even_piece(p->m, DOT_ROWS), 4) * 4;
    size_t k = nnbi_pad(even_piece(p->k, DOT_DEPTH), sizeof(float));
    size_t area = nnbi_min(SMALL_DOT_AREA, SMALL_VOLUME / (k + NNBI_LEAST_DOT));
    return (block){m, area / m / 4 * 4, k};
}

void nnbi_gemm(const nnbi_product *p) {
    bool small = nnbi_blas()->small_products;
    block step = {p->m, p->n, p->k};
    if (small && !p->b.transposed) {
        step = fit_volume(p, NNBI_PANEL_BYTES / nnbi_type_size(p->type), PANEL_DEPTH, SMALL_VOLUME);
    } else if (small && p->k >= NNBI_LEAST_DOT) {
        step = fit_dot_products(p);
    } else {
        small = false;
        if (p->unguarded)
            step = fit_volume(p, 64, 64, SERIAL_VOLUME);
        nnbi_blas_lock();
    }
    /* A panel of B stays in cache while the rows of A pass over it. */
    for (block at = {0, 0, 0}; at.k < p->k; at.k += step.k) {
        /* The last piece takes along what would be too short for the small kernel. */
        size_t sliver = small && p->b.transposed ? NNBI_LEAST_DOT : 1;
        if (p->k - at.k < step.k + sliver)
            step.k = p->k - at.k;
        for (at.n = 0; at.n < p->n; at.n += step.n)
            for (at.m = 0; at.m < p->m; at.m += step.m)
                call(p, at,
                     (block){nnbi_min(step.m, p->m - at.m), nnbi_min(step.n, p->n - at.n), step.k});
    }
    if (!small)
        nnbi_blas_unlock();
}
