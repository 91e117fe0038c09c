/* Each activation, and its slope, on a vector. */
#ifndef NNBI_ACTIVATION_MATH_H
#define NNBI_ACTIVATION_MATH_H

#include "simd/vector_math.h"

#define DENSITY_AT_ZERO ((real)0.39894228040143267794)
/* Of the cubic in GELU's tanh form; and where its sigmoid has become 0 or 1. */
#define GATE_LINEAR ((real)1.5957691216057307118)
#define GATE_CUBIC ((real)(1.5957691216057307118 * 0.044715))
#define GATE_END 30

/* 1 above zero and `below` otherwise; NaN for NaN. */
INLINE vec threshold(vec z, real below) {
    return choose(z > 0, splat(1), choose(z <= 0, splat(below), z));
}

/* Where g′ follows from a = g(z), no slopes are stored. */

INLINE vec sigmoid_slope(vec a) {
    return a - a * a;
}

INLINE vec tanh_slope(vec a) {
    return 1 - a * a;
}

INLINE vec relu(vec z) {
    return greater(splat(0), z);
}

INLINE vec step(vec z) { /* and ReLU's slope */
    return threshold(z, 0);
}

INLINE vec elu(vec z) {
    return choose(z > 0, z, expm1_negative(minus_absolute(z)));
}

INLINE vec elu_slope(vec a) {
    return lesser(splat(1), a + 1);
}

INLINE vec stored_slope(vec slope) {
    return slope;
}

/* The others give g and g′ together. */
typedef struct {
    vec value, slope;
} activated;

INLINE activated softplus(vec z) {
    vec e = exp_negative(minus_absolute(z));
    return (activated){greater(splat(0), z) + log1p_unit(e), logistic(z, e)};
}

/* z σ(z) is still normal where σ(z) is denormal, so σ is carried times 2¹⁶. Where that makes a huge
 * z overflow, the value is z itself. */
INLINE activated silu(vec z) {
    const real drop = 0x1p-16F;
    vec lifted = shifted_sigmoid(z, 16), s = lifted * drop;
    vec a = lesser(z * lifted * drop, relu(z));
    return (activated){a, s + a * (1 - s)};
}

INLINE activated gelu(vec z) {
    vec bell = exp_negative((real)-0.5 * z * z);
    vec tail = bell * scaled_normal_tail(lesser(splat(NORMAL_TAIL_END), absolute(z)));
    vec probability = choose(z < 0, tail, 1 - tail);
    return (activated){z * probability, z * bell * DENSITY_AT_ZERO + probability};
}

/* z (1 + tanh u) / 2 = z σ(2u). z is clipped, or z³ could overflow. */
INLINE activated gelu_tanh(vec z) {
    vec x = lesser(splat(GATE_END), greater(splat(-GATE_END), z)),
        s = sigmoid(x * (GATE_LINEAR + GATE_CUBIC * x * x));
    return (activated){z * s, s + x * sigmoid_slope(s) * (GATE_LINEAR + 3 * GATE_CUBIC * x * x)};
}

INLINE activated sine(vec z) {
    circle_point p = sine_and_cosine(z);
    return (activated){p.sine, p.cosine};
}

#endif
