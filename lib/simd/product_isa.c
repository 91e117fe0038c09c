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
                      size_t first, size_t chains, int rows, int vectors) {
    const size_t row_stride = p->a_row_stride, end = p->k;
    const size_t a_step = chains * p->a_col_stride, b_step = chains * p->b_stride;
    size_t in_a = first * p->a_col_stride, in_b = first * p->b_stride;
    _Pragma("GCC unroll 2") for (size_t k = first; k < end;
                                 k += chains, in_a += a_step, in_b += b_step) {
        EACH_SUM sums[i][v] = multiply_add(splat(a[in_a + (size_t)i * row_stride]),
                                           load(b + in_b + v * LANES), sums[i][v]);
    }
}

/* The chains are taken in bit-reversed order, so that each pair is added as soon as both exist. */
INLINE void sum_chains(block_sums sums, const nnbi_tile_product *p, const real *a, const real *b,
                       int rows, int vectors) {
    static const unsigned char reversed[] = {0, 8, 4, 12, 2, 10, 6, 14, 1, 9, 5, 13, 3, 11, 7, 15};
    block_sums waiting[TREE_LEVELS];
    for (size_t done = 0;; done++) {
        EACH_SUM sums[i][v] = splat(0);
        add_chain(sums, p, a, b, reversed[done] * p->chains >> TREE_LEVELS, p->chains, rows,
                  vectors);
        int level = 0;
        for (; done >> level & 1; level++) {
            EACH_SUM sums[i][v] += waiting[level][i][v];
        }
        if (done + 1 == p->chains)
            break;
        EACH_SUM waiting[level][i][v] = sums[i][v];
    }
}

INLINE void multiply_block(const nnbi_tile_product *p, size_t row, size_t lane, int rows,
                           int vectors, bool ordered) {
    const real *a = (const real *)p->a + row * p->a_row_stride, *b = (const real *)p->b + lane;
    real *c = (real *)p->c + row * p->c_stride + lane;
    block_sums sums;
    if (ordered) {
        sum_chains(sums, p, a, b, rows, vectors);
    } else {
        const real *biases = a + p->k * p->a_col_stride;
        if (p->biased) {
            EACH_SUM sums[i][v] = splat(biases[(size_t)i * p->a_row_stride]);
        } else {
            EACH_SUM sums[i][v] = splat(0);
        }
        add_chain(sums, p, a, b, 0, 1, rows, vectors);
    }
    if (p->accumulate) {
        EACH_SUM sums[i][v] += load(c + (size_t)i * p->c_stride + v * LANES);
    }
    EACH_SUM store(c + (size_t)i * p->c_stride + v * LANES, sums[i][v]);
}

/* Returns the first row that is left over before `end`. */
INLINE size_t multiply_rows(const nnbi_tile_product *p, size_t row, size_t end, int rows,
                            bool ordered) {
    const int widest = rows > 2 ? BLOCK_VECTORS : MOST_VECTORS;
    for (; row + (size_t)rows <= end; row += (size_t)rows) {
        size_t lane = 0;
        UNROLL for (int vectors = widest; vectors >= LEAST_VECTORS; vectors /= 2) {
            for (; lane + (size_t)vectors * LANES <= p->n; lane += (size_t)vectors * LANES)
                multiply_block(p, row, lane, rows, vectors, ordered);
        }
    }
    return row;
}

/* Blocks of one or two rows wait for their loads, so where it can it takes some of five rows in
 * their place. The product is a copy, because stores could alias its fields. */
INLINE void multiply_tile(nnbi_tile_product p, bool ordered) {
    size_t in_fives = 5 * (BLOCK_ROWS - p.m % BLOCK_ROWS);
    if (ordered || p.m % BLOCK_ROWS == 0 || in_fives > p.m)
        in_fives = 0;
    size_t row = multiply_rows(&p, 0, in_fives, 5, false);
    row = multiply_rows(&p, row, p.m, BLOCK_ROWS, ordered);
    row = multiply_rows(&p, row, p.m, 4, ordered);
    row = multiply_rows(&p, row, p.m, 2, ordered);
    multiply_rows(&p, row, p.m, 1, ordered);
}

void VARIANT(multiply_tile)(const nnbi_tile_product *product) {
    NNBI_ASSERT(is_whole(product->c, product->n) && product->n <= product->b_stride);
    NNBI_ASSERT(product->chains <= 1 << TREE_LEVELS &&
                (product->chains & (product->chains - 1)) == 0);
    /* Compiled apart for rows of A that are adjacent, which then need no register each. */
    if (product->chains > 0)
        multiply_tile(*product, true);
    else if (product->a_row_stride == 1)
        multiply_tile(*product, false); // NOLINT(bugprone-branch-clone)
    else
        multiply_tile(*product, false);
}
