/* Symmetric and triangular matrices. A row-major lower triangle is a column-major upper one, which
 * lets LAPACKE work in place. */
#include "blas/blas.h"
#include "blas/interface.h"

void nnbi_add_gram_rows(double *h, size_t stride, size_t first, size_t count, const double *j,
                        size_t k, size_t j_stride) {
    if (count == 0)
        return;
    const double *strip = j + first * j_stride;
    double *rows = h + first * stride;
    nnbi_blas_lock();
    if (first > 0)
        cblas_dgemm(CblasRowMajor, CblasNoTrans, CblasTrans, (int)count, (int)first, (int)k, 1,
                    strip, (int)j_stride, j, (int)j_stride, 1, rows, (int)stride);
    cblas_dsyrk(CblasRowMajor, CblasLower, CblasNoTrans, (int)count, (int)k, 1, strip,
                (int)j_stride, 1, rows + first, (int)stride);
    nnbi_blas_unlock();
}

void nnbi_symmetric_times(double *y, const double *h, const double *x, size_t n, size_t stride) {
    nnbi_blas_lock();
    cblas_dsymv(CblasRowMajor, CblasLower, (int)n, 1, h, (int)stride, x, 1, 0, y, 1);
    nnbi_blas_unlock();
}

bool nnbi_cholesky(double *h, size_t n, size_t stride) {
    nnbi_blas_lock();
    bool positive = LAPACKE_dpotrf_work(LAPACK_COL_MAJOR, 'U', (int)n, h, (int)stride) == 0;
    nnbi_blas_unlock();
    for (size_t i = 0; positive && i < n; i++) /* OpenBLAS lets a NaN through */
        positive = h[i * stride + i] > 0;
    return positive;
}

void nnbi_cholesky_solve(const double *l, double *x, size_t n, size_t stride) {
    nnbi_blas_lock();
    cblas_dtrsv(CblasRowMajor, CblasLower, CblasNoTrans, CblasNonUnit, (int)n, l, (int)stride, x,
                1);
    cblas_dtrsv(CblasRowMajor, CblasLower, CblasTrans, CblasNonUnit, (int)n, l, (int)stride, x, 1);
    nnbi_blas_unlock();
}

void nnbi_invert_triangle(double *l, size_t n, size_t stride) {
    nnbi_blas_lock();
    LAPACKE_dtrtri_work(LAPACK_COL_MAJOR, 'U', 'N', (int)n, l, (int)stride);
    nnbi_blas_unlock();
}
