/* All that the library asks of CBLAS and LAPACKE. Matrices are row-major. Sizes fit an int,
 * because a model's widths and a solver's parameters are limited. */
#ifndef NNBI_BLAS_H
#define NNBI_BLAS_H

#include <nnblas.h>

/* Which BLAS this is, and what it is good at. */
typedef struct {
    const char *name, *kernel;
    bool small_products;   /* it multiplies small matrices at full speed, with no packing or lock */
    bool slow_on_odd_rows; /* of C, beyond a multiple of four */
    size_t most_callers;   /* that may be inside it at once, off that path */
} nnbi_blas_traits;

const nnbi_blas_traits *nnbi_blas(void);

/* The small kernel's register block, in rows and bytes. It takes A·Bᵀ only from this k on. */
enum { NNBI_KERNEL_ROWS = 6, NNBI_PANEL_BYTES = 256, NNBI_LEAST_DOT = 32 };

/* Every call below, but a `lock_free` product, lies between these two, which keep BLAS on the
 * thread that calls it. They nest, across threads too. They may start BLAS's own threads, which
 * inherit the floating-point mode, so they run in the host's. */
void nnbi_blas_enter(void);
void nnbi_blas_leave(void);
/* Comes before the first call that may pack: fails if BLAS would find no memory for that. */
nnb_status nnbi_blas_reserve(void);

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
    bool biased;    /* B's last row is all ones, so A's last column is a bias for each row of C */
    bool lock_free; /* it must not lock, allocate or thread; then n is whole cache lines, and B is
                       not transposed unless the BLAS has small_products */
    size_t chains;  /* unless 0, the order of the sums, as in nnbi_tile_product; such a product is
                       lock-free */
} nnbi_product;

void nnbi_gemm(const nnbi_product *product);

/* Elements of work for nnbi_eigenvectors. */
size_t nnbi_eigenvector_work(size_t n);
/* Replaces a symmetric n × n matrix, `stride` wide and given by its lower triangle, by its
 * eigenvectors: one a row, in the order of their eigenvalues. False if they were not found. */
bool nnbi_eigenvectors(nnb_type type, void *a, size_t n, size_t stride, void *work);

/* Makes the rows of a dense count × length matrix of doubles orthonormal, each in the span of those
 * up to it. count <= length, and `work` is as for count eigenvectors. */
void nnbi_orthonormalise(double *rows, size_t count, size_t length, double *work);

/* The rest is double, on the lower triangle of n × n matrices that are `stride` wide. */

/* Rows first .. first + count of H += J Jᵀ, for J of n × k, `j_stride` wide. */
void nnbi_add_gram_rows(double *h, size_t stride, size_t first, size_t count, const double *j,
                        size_t k, size_t j_stride);
/* G = Xᵀ X, for X of k × n, `x_stride` wide. */
void nnbi_gram_of_columns(double *g, size_t stride, size_t n, const double *x, size_t k,
                          size_t x_stride);
/* H = L Lᵀ in place. False if H is not positive definite. */
bool nnbi_cholesky(double *h, size_t n, size_t stride);
/* x = (L Lᵀ)⁻¹ x. */
void nnbi_cholesky_solve(const double *l, double *x, size_t n, size_t stride);
/* L becomes (L Lᵀ)⁻¹. */
void nnbi_cholesky_invert(double *l, size_t n, size_t stride);
/* L = L⁻¹ in place. */
void nnbi_invert_triangle(double *l, size_t n, size_t stride);

#endif
