/* What the *_isa.c files define. Each is compiled once a precision (NNBI_BITS) and instruction set
 * (NNBI_ISA), and VARIANT gives each copy of a function its own name. */
#ifndef NNBI_VARIANT_H
#define NNBI_VARIANT_H

#include "simd/kernels.h"

#define JOIN_NAME_(name, bits, isa) nnbi_##name##_f##bits##_##isa
#define JOIN_NAME(name, bits, isa) JOIN_NAME_(name, bits, isa)
#define VARIANT(name) JOIN_NAME(name, NNBI_BITS, NNBI_ISA)

#define DECLARE_KERNEL(name) typeof(*((nnbi_kernels *)0)->name) VARIANT(name);

/* clang-format off */
#define FOR_EACH_KERNEL(X)                                                                    \
    X(multiply) X(fill) X(spread) X(leading_ones) X(one_hot) X(rows_to_tile) X(tile_to_rows)  \
    X(load_tile) X(store_tile) X(load_rows) X(store_row) X(transpose) X(summarise)            \
    X(update) X(add) X(copy_lines) X(sum_squares) X(multiply_tile) X(average) X(asinh) X(sinh)  \
    X(activate_with_bends) X(activate_jet) X(chain_jet) X(multiply_channels) X(scale_units)   \
    X(combine_lines) X(dot_lines) X(outer_products) X(unit_vector) X(row_chains) X(is_within)
/* clang-format on */

FOR_EACH_KERNEL(DECLARE_KERNEL)
extern const nnbi_activation_kernels VARIANT(activations)[];
extern nnbi_loss_kernel *const VARIANT(losses)[];

#endif
