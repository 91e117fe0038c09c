/* Symmetric, triangular and orthonormal matrices. A row-major lower triangle is a column-major
 * upper one, which lets LAPACKE work in place. */
#include "base/view.h"
#include "blas/blas.h"
#include "blas/gate.h"
#include "blas/interface.h"

void nnbi_add_gram_rows(double *h, size_t stride, size_t first, size_t count, const double *j,
                        size_t k, size_t j_stride) {
    if (count == 0)
        return;
    const double *strip = j + first * j_stride;
    double *rows = h + first * stride;
    int setting = nnbi_begin_call();
    if (first > 0)
        cblas_dgemm(CblasRowMajor, CblasNoTrans, CblasTrans, (int)count, (int)first, (int)k, 1,
                    strip, (int)j_stride, j, (int)j_stride, 1, rows, (int)stride);
    cblas_dsyrk(CblasRowMajor, CblasLower, CblasNoTrans, (int)count, (int)k, 1, strip,
                (int)j_stride, 1, rows + first, (int)stride);
    nnbi_end_call(setting);
}

bool nnbi_cholesky(double *h, size_t n, size_t stride) {
    int setting = nnbi_begin_call();
    bool positive = LAPACKE_dpotrf_work(LAPACK_COL_MAJOR, 'U', (int)n, h, (int)stride) == 0;
    nnbi_end_call(setting);
    for (size_t i = 0; positive && i < n; i++) /* OpenBLAS lets a NaN through */
        positive = h[i * stride + i] > 0;
    return positive;
}

void nnbi_cholesky_solve(const double *l, double *x, size_t n, size_t stride) {
    int setting = nnbi_begin_call();
    cblas_dtrsv(CblasRowMajor, CblasLower, CblasNoTrans, CblasNonUnit, (int)n, l, (int)stride, x,
                1);
    cblas_dtrsv(CblasRowMajor, CblasLower, CblasTrans, CblasNonUnit, (int)n, l, (int)stride, x, 1);
    nnbi_end_call(setting);
}

void nnbi_cholesky_invert(double *l, size_t n, size_t stride) {
    int setting = nnbi_begin_call();
    LAPACKE_dpotri_work(LAPACK_COL_MAJOR, 'U', (int)n, l, (int)stride);
    nnbi_end_call(setting);
}

void nnbi_invert_triangle(double *l, size_t n, size_t stride) {
    int setting = nnbi_begin_call();
    LAPACKE_dtrtri_work(LAPACK_COL_MAJOR, 'U', 'N', (int)n, l, (int)stride);
    nnbi_end_call(setting);
}

/* What ?syevd asks for, with a block of the reduction's own. */
static size_t real_work(size_t n) {
    enum { BLOCK = 64 };
    return 1 + (6 + BLOCK) * n + 2 * n * n;
}

static size_t integer_work(size_t n) {
    return 3 + 5 * n;
}

size_t nnbi_eigenvector_work(size_t n) {
    return n + real_work(n) + integer_work(n);
}

bool nnbi_eigenvectors(nnb_type type, void *a, size_t n, size_t stride, void *work) {
    size_t size = nnbi_type_size(type);
    void *reals = nnbi_at(work, n, size);
    lapack_int *integers = nnbi_at(reals, real_work(n), size);
    int setting = nnbi_begin_call();
    lapack_int info =
        type == NNB_F32
            ? LAPACKE_ssyevd_work(LAPACK_COL_MAJOR, 'V', 'U', (int)n, a, (int)stride, work, reals,
                                  (int)real_work(n), integers, (int)integer_work(n))
            : LAPACKE_dsyevd_work(LAPACK_COL_MAJOR, 'V', 'U', (int)n, a, (int)stride, work, reals,
                                  (int)real_work(n), integers, (int)integer_work(n));
    nnbi_end_call(setting);
    return info == 0;
}

void nnbi_orthonormalise(double *rows, size_t count, size_t length, double *work) {
    int m = (int)length, n = (int)count, room = (int)real_work(count);
    int setting = nnbi_begin_call();
    LAPACKE_dgeqrf_work(LAPACK_COL_MAJOR, m, n, rows, m, work, work + count, room);
    LAPACKE_dorgqr_work(LAPACK_COL_MAJOR, m, n, n, rows, m, work, work + count, room);
    nnbi_end_call(setting);
}

void nnbi_gram_of_columns(double *g, size_t stride, size_t n, const double *x, size_t k,
                          size_t x_stride) {
    int setting = nnbi_begin_call();
    cblas_dsyrk(CblasRowMajor, CblasLower, CblasTrans, (int)n, (int)k, 1, x, (int)x_stride, 0, g,
                (int)stride);
    nnbi_end_call(setting);
}
