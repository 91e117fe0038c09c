/* The compression of wide-ranging columns, and its inverse. */
#include "simd/vector_math.h"

/* asinh x = log(1 + u), with u = x + x² / (1 + √(1 + x²)); for a huge x, log x + log 2. */
INLINE vec inverse_sinh(vec v) {
    const real huge = 0x1p30F;
    vec x = lesser(splat(BY_PRECISION(FLT_MAX, DBL_MAX)), absolute(v)),
        near = lesser(splat(huge), x);
    vec u = near + near * near / (1 + square_root(1 + near * near));
    binade b = binade_of(choose(x > huge, x, 1 + u));
    vec octaves = choose(u < 1, splat(0), b.exponent) + choose(x > huge, splat(1), x * 0);
    return with_sign(octaves * (real)LN2 + log1p_unit(choose(u < 1, u, b.mantissa - 1)), v);
}

/* With e = exp(-|t|), sinh |t| = (1 - e)(1 + e) / 2e. */
INLINE vec hyperbolic_sine(vec t) {
    vec e = exp_negative(minus_absolute(t));
    return with_sign(absolute(expm1_negative(minus_absolute(t))) * (1 + e) / (2 * e), t);
}

INLINE void apply(vec function(vec), real *values, size_t count) {
    size_t i = 0;
    for (; i + GROUP * LANES <= count; i += GROUP * LANES) {
        vec results[GROUP];
        UNROLL for (size_t v = 0; v < GROUP; v++) results[v] =
            function(load(values + i + v * LANES));
        UNROLL for (size_t v = 0; v < GROUP; v++) store(values + i + v * LANES, results[v]);
    }
    for (; i < count; i += LANES)
        store(values + i, function(load(values + i)));
}

void VARIANT(asinh)(void *values, size_t count) {
    apply(inverse_sinh, values, count);
}

void VARIANT(sinh)(void *values, size_t count) {
    apply(hyperbolic_sine, values, count);
}
