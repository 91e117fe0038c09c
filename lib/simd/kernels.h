/* The vector kernels of one precision and instruction set.
 *
 * A tile holds a few dozen samples, unit by unit: element (unit, sample) is at
 * unit · lanes + sample, where `lanes` is the number of samples padded to whole cache lines.
 * Vectors therefore run across samples, and no layer's width needs padding or a horizontal sum.
 * `void *` buffers hold the kernels' own precision and are aligned to a cache line. */
#ifndef NNBI_KERNELS_H
#define NNBI_KERNELS_H

#include "base/sizes.h"

#include <nnblas.h>

/* A change of units for each column: (x - offset) · factor going in, x · factor + offset coming
 * out, in double. No factor means no change, and no offset 0. Both are padded to whole cache lines.
 */
typedef struct {
    const double *offset, *factor;
} nnbi_affine;

static inline nnbi_affine nnbi_from_column(nnbi_affine change, size_t first) {
    return (nnbi_affine){change.offset ? change.offset + first : NULL,
                         change.factor ? change.factor + first : NULL};
}

/* Rows first .. first + count of a view, or the rows that those entries of `index` name. */
typedef struct {
    const size_t *index;
    size_t first, count;
} nnbi_rows;

static inline size_t nnbi_row_at(const nnbi_rows *rows, size_t i) {
    return rows->index ? rows->index[rows->first + i] : rows->first + i;
}

/* Running figures of each column of a table, an array each, padded to whole cache lines. */
typedef struct {
    double *lowest, *highest, *sum, *squares;
} nnbi_summary;

/* A layer's units in a tile. With one lane they are a single sample's, padded to whole cache lines.
 */
typedef struct {
    void *values;
    void *slopes; /* whatever `chain` needs beside the values; or NULL */
    size_t units, lanes;
    double leaky_slope;
} nnbi_units_tile;

/* The length of each table by nnb_activation. */
enum { NNBI_ACTIVATION_COUNT = NNB_LOG_SOFTMAX + 1 };

typedef struct {
    /* values = g(values) */
    void (*apply)(const nnbi_units_tile *tile);
    /* deltas = g′ deltas, or g′ᵀ deltas if `backward`; the two differ only if g couples units. */
    void (*chain)(const nnbi_units_tile *tile, void *deltas, bool backward);
} nnbi_activation_kernels;

/* A unit of a jet has `lanes` values, as many derivatives for each direction, and then as many
 * second derivatives if `second`. */
typedef struct {
    size_t lanes, directions;
    bool second;
} nnbi_jet_shape;

static inline size_t nnbi_channels(nnbi_jet_shape shape) {
    return 1 + shape.directions * (1 + shape.second);
}

typedef struct {
    void *values, *kept; /* z becomes a, and is kept */
    size_t units;
    nnbi_jet_shape shape;
    nnb_activation activation; /* one that does not couple units */
    double leaky_slope;
} nnbi_jet_tile;

/* A loss over one tile of `units` outputs. */
typedef struct {
    bool exclusive; /* the classes of a cross-entropy: softmax, not sigmoids */
    double huber_delta;
    size_t units, lanes;
    const void *outputs;          /* h; for a cross-entropy, the logits z */
    const void *targets;          /* y */
    const void *row_weights;      /* one a lane, 0 in the padding */
    const void *sigma;            /* divides the residuals; or NULL */
    const double *output_weights; /* multiply each output's loss; or NULL */
    double factor;                /* multiplies the gradient */
    void *gradient;               /* receives factor · ∂loss/∂outputs */
    double *output_losses;        /* each output's loss, before its weight, is added; or NULL */
} nnbi_loss_tile;

/* Returns the weighted sum. */
typedef double nnbi_loss_kernel(const nnbi_loss_tile *tile);

typedef enum { NNBI_PLAIN, NNBI_MOMENTUM, NNBI_ADAPTIVE } nnbi_update_kind;

typedef struct {
    nnbi_update_kind kind;
    double rate; /* with Adam's bias corrections folded in, as they are in epsilon */
    double momentum, beta2, epsilon;
    double penalty; /* λ/m */
    double decay;   /* rate · weight_decay */
} nnbi_update_rule;

/* What one optimiser step changes: lines × columns, `stride` apart in all four arrays. */
typedef struct {
    void *weights, *first_moment, *second_moment; /* moments that a rule lacks are NULL */
    const void *gradient;
    size_t lines, columns, stride;
    size_t penalised_lines, penalised_columns; /* the leading ones; the rest are biases */
    bool shared;                               /* other threads read the weights next */
} nnbi_update_block;

/* A matrix of `lines` × `length`, `stride` apart, against a few vectors. */
typedef struct {
    const void *matrix;
    size_t lines, length, stride;
    bool biased;  /* one more line (combine_lines) or element of each line (dot_lines) is added */
    size_t count; /* of vectors, `spacing` apart in both input and output */
    size_t spacing;
} nnbi_row_product;

/* Vectors of `length` elements, and then a 1 if `biased`. */
typedef struct {
    const void *vectors;
    size_t length;
    bool biased;
} nnbi_row_factor;

/* Some lines, `stride` apart, of Σ x ⊗ y over `count` pairs of vectors that are `spacing` apart. */
typedef struct {
    nnbi_row_factor x, y;
    nnbi_range lines;
    size_t count, spacing, stride;
} nnbi_outer_product;

/* C (m × n) = A (m × k) · B (k × n), or += if `accumulate`; n is whole cache lines. Term i of an
 * element goes to partial sum i mod `chains`, a power of two up to 16. Then the upper half of those
 * sums is added to the lower, until one is left. */
typedef struct {
    size_t m, n, k;
    const void *a, *b;
    void *c;
    size_t a_row_stride, a_col_stride, b_stride, c_stride;
    size_t chains; /* or 0, for any order */
    bool accumulate;
    bool biased; /* without chains: each row of C gains the element of A that follows its k */
} nnbi_tile_product;

typedef struct {
    const nnbi_activation_kernels *activations; /* by nnb_activation */
    nnbi_loss_kernel *const *losses;            /* by nnb_loss */

    /* to(u, t) = a(u, t) · b(t), with the units of `to` `to_stride` apart. */
    void (*multiply)(void *to, size_t to_stride, const void *a, const void *b, size_t units,
                     size_t lanes);
    /* The same for the units of jets, summed over the channels. */
    void (*multiply_channels)(void *to, size_t to_stride, const void *a, const void *b,
                              size_t units, nnbi_jet_shape shape);
    /* to(u, t) = from(u, t) · factors[u · stride] */
    void (*scale_units)(void *to, const void *from, const void *factors, size_t stride,
                        size_t units, size_t lanes);
    /* values = g, slopes = g′ and bends = g″, for a g that does not couple units. */
    void (*activate_with_bends)(const nnbi_units_tile *tile, nnb_activation g, void *bends);
    void (*activate_jet)(const nnbi_jet_tile *jet);
    void (*chain_jet)(const nnbi_jet_tile *jet, void *deltas); /* ∂/∂a becomes ∂/∂z */
    void (*fill)(void *to, double value, size_t count);
    /* Each line of `to` becomes one value, or gains it if `adding`. */
    void (*spread)(void *to, size_t stride, size_t lines, size_t length, const void *values,
                   size_t values_stride, bool adding);
    void (*leading_ones)(void *to, size_t ones, size_t count); /* and then zeros */
    void (*one_hot)(void *tile, const void *classes, size_t units, size_t lanes);

    /* Views to tiles and back. Lanes past the rows are loaded as 0. */
    void (*load_tile)(void *tile, size_t lanes, const nnb_matrix *from, const nnbi_rows *rows,
                      nnbi_affine change);
    void (*store_tile)(const nnb_matrix *to, nnbi_range rows, const void *tile, size_t lanes,
                       nnbi_affine change);
    /* A sample a row, `stride` apart; the rest of a row's last vector is overwritten. */
    void (*load_rows)(void *to, size_t stride, const nnb_matrix *from, const nnbi_rows *rows,
                      nnbi_affine change);
    void (*store_row)(const nnb_matrix *to, size_t index, const void *row, nnbi_affine change);
    /* to(t, u) = tile(u, t), with each row of `to` padded with zeros to whole cache lines. */
    void (*transpose)(void *to, size_t stride, const void *tile, size_t units, size_t lanes);
    /* Adds rows of a view: their range, and if `change` has a factor their weighted moments.
     * Without it, `sum` only turns NaN where a value is not finite. weights may be NULL. */
    void (*summarise)(const nnbi_summary *summary, const nnb_matrix *from, const nnbi_rows *rows,
                      const nnb_matrix *weights, nnbi_affine change);
    /* Whether each value is within its column's bounds, which are padded to whole cache lines. */
    bool (*is_within)(const nnb_matrix *m, const void *lowest, const void *highest);

    /* False if a value would have overflowed; it then keeps its old one. */
    bool (*update)(const nnbi_update_rule *rule, const nnbi_update_block *block);
    /* Each of `arrays`, which are `spacing` elements apart, becomes their mean. */
    void (*average)(void *first, size_t count, size_t arrays, size_t spacing);
    void (*asinh)(void *values, size_t count);
    void (*sinh)(void *values, size_t count);
    void (*add)(void *to, const void *from, size_t count);
    /* `length` is whole cache lines, and `from` may be unaligned. `shared` if other threads read
     * the copy next. */
    void (*copy_lines)(void *to, size_t to_stride, const void *from, size_t from_stride,
                       size_t lines, size_t length, bool shared);
    double (*sum_squares)(const void *values, size_t count); /* any count */

    /* The row kernel: out = Σ_i in_i · line_i, and out_i = line_i · in. A vector's bits do not
     * depend on the others. `length` and `lines` of the output are padded to whole cache lines. */
    void (*combine_lines)(const nnbi_row_product *product, const void *in, void *out);
    void (*dot_lines)(const nnbi_row_product *product, const void *in, void *out);
    /* Its padding is zero. */
    void (*outer_products)(const nnbi_outer_product *product, void *to);
    /* Between `count` vectors that are `spacing` apart and a tile of one cache line of lanes. */
    void (*rows_to_tile)(void *tile, const void *rows, size_t units, size_t count, size_t spacing);
    void (*tile_to_rows)(void *rows, const void *tile, size_t units, size_t count, size_t spacing);
    /* 1 at `index`, and 0 in the rest of `length` and its padding. */
    void (*unit_vector)(void *to, size_t index, size_t length);
    /* The `chains` with which multiply_tile gives the bits of dot_lines, or of combine_lines for
     * lines of that length. */
    size_t (*row_chains)(bool dots, size_t length);
    void (*multiply_tile)(const nnbi_tile_product *product);
} nnbi_kernels;

/* For NNB_F32 or NNB_F64, on the instruction set in use. */
const nnbi_kernels *nnbi_kernels_for(nnb_type type);
const char *nnbi_instruction_set(void);

#endif
