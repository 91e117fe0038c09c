/* All that the library asks of CBLAS and LAPACKE. Matrices are row-major. Sizes fit an int,
 * because a model's widths and a solver's parameters are limited. */
#ifndef NNBI_BLAS_H
#define NNBI_BLAS_H

#include <nnblas.h>

#include <stdbool.h>

/* Which BLAS this is, and what it is good at. */
typedef struct {
    const char *name, *kernel;
    bool small_products; /* it multiplies small matrices at full speed, with no packing or lock */
    bool thread_safe;
} nnbi_blas_traits;

const nnbi_blas_traits *nnbi_blas(void);

/* The small kernel runs best on products of this width, and takes A·Bᵀ only from this k on. */
enum { NNBI_PANEL_BYTES = 256, NNBI_LEAST_DOT = 32 };

/* Between these two, BLAS stays on the thread that calls it. They nest, across threads too. */
int nnbi_blas_enter(void);
void nnbi_blas_leave(int entered);
/* Around each call that a BLAS without thread safety could not share. */
void nnbi_blas_lock(void);
void nnbi_blas_unlock(void);

typedef struct {
    const void *data;
    size_t stride;
    bool transposed;
} nnbi_operand;

/* C (m × n) = A (m × k) · B (k × n), or += if `accumulate`. */
typedef struct {
    nnb_type type;
    size_t m, n, k;
    nnbi_operand a, b;
    void *c;
    size_t c_stride;
    bool accumulate;
    bool unguarded; /* outside nnbi_blas_enter: keep each call too small for BLAS to thread */
} nnbi_product;

void nnbi_gemm(const nnbi_product *product);

/* The rest is double, on the lower triangle of n × n matrices that are `stride` wide. */

/* Rows first .. first + count of H += J Jᵀ, for J of n × k, `j_stride` wide. */
void nnbi_add_gram_rows(double *h, size_t stride, size_t first, size_t count, const double *j,
                        size_t k, size_t j_stride);
/* y = H x. */
void nnbi_symmetric_times(double *y, const double *h, const double *x, size_t n, size_t stride);
/* H = L Lᵀ in place. False if H is not positive definite. */
bool nnbi_cholesky(double *h, size_t n, size_t stride);
/* x = (L Lᵀ)⁻¹ x. */
void nnbi_cholesky_solve(const double *l, double *x, size_t n, size_t stride);
/* L = L⁻¹ in place. */
void nnbi_invert_triangle(double *l, size_t n, size_t stride);

#endif
