/* Activations and their derivatives. */
#include "simd/vector_math.h"

typedef struct {
    vec value, slope;
} activated;

INLINE activated sigmoid(vec z) {
    vec a = logistic(z, exp_negative(minus_absolute(z)));
    return (activated){a, a - a * a};
}

INLINE activated hyperbolic_tangent(vec z) {
    vec half = minus_absolute(z), m = expm1_negative(half + half);
    vec a = with_sign(m / (2 + m), z);
    return (activated){a, 1 - a * a};
}

/* 1 above zero and `below` otherwise; NaN for NaN. */
INLINE vec threshold(vec z, real below) {
    return choose(z > 0, splat(1), choose(z <= 0, splat(below), z));
}

INLINE activated relu(vec z) {
    return (activated){greater(splat(0), z), threshold(z, 0)};
}

INLINE activated leaky_relu(vec z) {
    vec slope = threshold(z, (real)0.01);
    return (activated){z * slope, slope};
}

INLINE activated softplus(vec z) {
    vec e = exp_negative(minus_absolute(z));
    return (activated){greater(splat(0), z) + log1p_unit(e), logistic(z, e)};
}

/* z σ(z) is still normal where σ(z) is denormal, so σ is carried times 2¹⁶. */
INLINE activated silu(vec z) {
    const real lift = 0x1p16F, drop = 0x1p-16F;
    vec lifted = exp_shifted(minus_absolute(z), 16);
    vec s_lifted = choose(z < 0, lifted, splat(lift)) / (lifted * drop + 1), s = s_lifted * drop;
    vec a = choose(z < 0, z * s_lifted * drop, z * s);
    return (activated){a, s + a * (1 - s)};
}

INLINE activated gelu(vec z) {
    const real density_at_zero = (real)0.39894228040143267794;
    vec bell = exp_negative((real)-0.5 * z * z);
    vec tail = bell * scaled_normal_tail(lesser(splat(NORMAL_TAIL_END), absolute(z)));
    vec probability = choose(z < 0, tail, 1 - tail);
    return (activated){z * probability, z * bell * density_at_zero + probability};
}

INLINE activated step(vec z) {
    return (activated){threshold(z, 0), splat(0)};
}

/* One vector's operations wait for each other, so the compiler is given several to interleave. */
enum { GROUP = VECTOR_BYTES == 64 ? 4 : 2 };

INLINE void apply_group(activated g(vec), real *values, real *slopes, bool with_slopes,
                        int vectors) {
    activated results[GROUP];
    UNROLL for (int v = 0; v < vectors; v++) results[v] = g(load(values + v * LANES));
    UNROLL for (int v = 0; v < vectors; v++) {
        store(values + v * LANES, results[v].value);
        if (with_slopes)
            store(slopes + v * LANES, results[v].slope);
    }
}

/* Inlined with its g, so that slopes cost nothing where they are not wanted. */
INLINE void apply(activated g(vec), real *values, real *slopes, size_t count) {
    size_t i = 0;
    for (; i + GROUP * LANES <= count && slopes; i += GROUP * LANES)
        apply_group(g, values + i, slopes + i, true, GROUP);
    for (; i + GROUP * LANES <= count; i += GROUP * LANES)
        apply_group(g, values + i, NULL, false, GROUP);
    for (; i < count; i += LANES)
        apply_group(g, values + i, slopes ? slopes + i : NULL, slopes != NULL, 1);
}

void VARIANT(activate)(nnb_activation g, void *values, void *slopes, size_t count) {
    switch (g) {
    case NNB_SIGMOID:
        apply(sigmoid, values, slopes, count);
        break;
    case NNB_TANH:
        apply(hyperbolic_tangent, values, slopes, count);
        break;
    case NNB_RELU:
        apply(relu, values, slopes, count);
        break;
    case NNB_LEAKY_RELU:
        apply(leaky_relu, values, slopes, count);
        break;
    case NNB_SOFTPLUS:
        apply(softplus, values, slopes, count);
        break;
    case NNB_SILU:
        apply(silu, values, slopes, count);
        break;
    case NNB_GELU:
        apply(gelu, values, slopes, count);
        break;
    case NNB_STEP:
        apply(step, values, slopes, count);
        break;
    default: /* linear: nothing to do, and nobody reads its slopes */
        break;
    }
}

void VARIANT(softmax)(void *tile, size_t units, size_t lanes) {
    real *z = tile;
    vec top;
    for (size_t t = 0; t < lanes; t += LANES)
        softmax_column(z + t, z + t, units, lanes, &top);
}

void VARIANT(softmax_row)(void *row, size_t units) {
    real *z = row;
    vec top = splat(-INFINITY), total = {0};
    for (size_t u = 0; u < units; u += LANES)
        top = choose(first_lanes(units - u), greater(top, load(z + u)), top);
    top = greatest_lane(top);
    for (size_t u = 0; u < units; u += LANES) {
        vec e = choose(first_lanes(units - u), exp_negative(load(z + u) - top), splat(0));
        store(z + u, e);
        total += e;
    }
    total = sum_lanes(total);
    for (size_t u = 0; u < units; u += LANES)
        store(z + u, load(z + u) / total);
}

void VARIANT(softmax_chain)(void *tile, const void *p, size_t units, size_t lanes) {
    real *v = tile;
    const real *probability = p;
    for (size_t t = 0; t < lanes; t += LANES) {
        vec mean = {0};
        for (size_t i = t; i < units * lanes; i += lanes)
            mean += load(probability + i) * load(v + i);
        for (size_t i = t; i < units * lanes; i += lanes)
            store(v + i, load(probability + i) * (load(v + i) - mean));
    }
}
