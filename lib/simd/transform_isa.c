/* The compression of wide-ranging columns, and its inverse. */
#include "simd/vector_math.h"

/* asinh x = log(1 + u), with u = x + x² / (1 + √(1 + x²)); for a huge x, log x + log 2. */
INLINE vec inverse_sinh(vec v) {
    const real huge = 0x1p30F;
    vec x = lesser(splat(BY_PRECISION(FLT_MAX, DBL_MAX)), absolute(v)),
        near = lesser(splat(huge), x);
    vec u = near + near * near / (1 + square_root(1 + near * near));
    vec far = log_above_one(choose(x > huge, x, 1 + u)) + choose(x > huge, splat((real)LN2), x * 0);
    return with_sign(choose(u < 1, log1p_unit(lesser(splat(1), u)), far), v);
}

/* With e = exp(-|t|), sinh |t| = (1 - e)(1 + e) / 2e. */
INLINE vec hyperbolic_sine(vec t) {
    vec e = exp_negative(minus_absolute(t));
    return with_sign(absolute(expm1_negative(minus_absolute(t))) * (1 + e) / (2 * e), t);
}

void VARIANT(asinh)(void *values, size_t count) {
    for (real *v = values; v < (real *)values + count; v += LANES)
        store(v, inverse_sinh(load(v)));
}

void VARIANT(sinh)(void *values, size_t count) {
    for (real *v = values; v < (real *)values + count; v += LANES)
        store(v, hyperbolic_sine(load(v)));
}
