/* A layer's product over a tile, without BLAS: it takes no lock and no memory, and can add its
 * terms in the row kernel's order. A block of C stays in registers while k passes. */
#include "simd/vector.h"

enum {
    BLOCK_ROWS = 6,
    BLOCK_VECTORS = VECTOR_BYTES == 64 ? 4 : 2, /* with the rows, three quarters of the registers */
    MOST_VECTORS = 4,                           /* in a block of one or two rows */
    LEAST_VECTORS = VECTOR_BYTES == 64 ? 1 : 2, /* n is whole cache lines */
    TREE_LEVELS = 4                             /* log₂ of the most chains */
};

typedef vec block_sums[BLOCK_ROWS][MOST_VECTORS];

#define EACH_SUM UNROLL for (int i = 0; i < rows; i++) UNROLL for (int v = 0; v < vectors; v++)

/* sums += the terms first, first + chains ... */
INLINE void add_chain(block_sums sums, const nnbi_tile_product *p, const real *a, const real *b,
                      size_t first, int rows, int vectors) {
    const size_t chains = p->chains, row_stride = p->a_row_stride, end = p->k;
    const size_t a_step = chains * p->a_col_stride, b_step = chains * p->b_stride;
    size_t in_a = first * p->a_col_stride, in_b = first * p->b_stride;
    for (size_t k = first; k < end; k += chains, in_a += a_step, in_b += b_step) {
        EACH_SUM sums[i][v] = multiply_add(splat(a[in_a + (size_t)i * row_stride]),
                                           load(b + in_b + v * LANES), sums[i][v]);
    }
}

/* The chains are taken in bit-reversed order, so that each pair is added as soon as both exist. */
INLINE void multiply_block(const nnbi_tile_product *p, size_t row, size_t lane, int rows,
                           int vectors) {
    static const unsigned char reversed[] = {0, 8, 4, 12, 2, 10, 6, 14, 1, 9, 5, 13, 3, 11, 7, 15};
    const real *a = (const real *)p->a + row * p->a_row_stride, *b = (const real *)p->b + lane;
    real *c = (real *)p->c + row * p->c_stride + lane;
    const size_t c_stride = p->c_stride;
    block_sums sums, waiting[TREE_LEVELS];
    for (size_t done = 0;; done++) {
        EACH_SUM sums[i][v] = splat(0);
        add_chain(sums, p, a, b, reversed[done] * p->chains >> TREE_LEVELS, rows, vectors);
        int level = 0;
        for (; done >> level & 1; level++) {
            EACH_SUM sums[i][v] += waiting[level][i][v];
        }
        if (done + 1 == p->chains)
            break;
        EACH_SUM waiting[level][i][v] = sums[i][v];
    }
    if (p->accumulate) {
        EACH_SUM sums[i][v] += load(c + (size_t)i * c_stride + v * LANES);
    }
    EACH_SUM store(c + (size_t)i * c_stride + v * LANES, sums[i][v]);
}

/* Returns the first row that is left over. */
INLINE size_t multiply_rows(const nnbi_tile_product *p, size_t row, int rows) {
    const int widest = rows > 2 ? BLOCK_VECTORS : MOST_VECTORS;
    for (; row + (size_t)rows <= p->m; row += (size_t)rows) {
        size_t lane = 0;
        UNROLL for (int vectors = widest; vectors >= LEAST_VECTORS; vectors /= 2) {
            for (; lane + (size_t)vectors * LANES <= p->n; lane += (size_t)vectors * LANES)
                multiply_block(p, row, lane, rows, vectors);
        }
    }
    return row;
}

void VARIANT(multiply_tile)(const nnbi_tile_product *product) {
    NNBI_ASSERT(is_whole(product->c, product->n) && product->n <= product->b_stride);
    NNBI_ASSERT(product->chains <= 1 << TREE_LEVELS &&
                (product->chains & (product->chains - 1)) == 0);
    size_t row = multiply_rows(product, 0, BLOCK_ROWS);
    row = multiply_rows(product, row, 4);
    row = multiply_rows(product, row, 2);
    multiply_rows(product, row, 1);
}
