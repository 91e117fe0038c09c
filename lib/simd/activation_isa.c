/* Activations and their derivatives. */
#include "simd/vector_math.h"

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

INLINE vec leaky_slope(vec a) {
    return threshold(a, (real)0.01);
}

INLINE vec leaky_relu(vec z) {
    return z * leaky_slope(z);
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

/* One of the two is given. */
typedef struct {
    vec (*alone)(vec);
    activated (*with_slope)(vec);
} function;

INLINE void apply_group(function g, real *values, real *slopes, bool with_slopes, int vectors) {
    activated results[GROUP];
    UNROLL for (int v = 0; v < vectors; v++) {
        vec z = load(values + v * LANES);
        results[v] = g.alone ? (activated){.value = g.alone(z)} : g.with_slope(z);
    }
    UNROLL for (int v = 0; v < vectors; v++) {
        store(values + v * LANES, results[v].value);
        if (with_slopes)
            store(slopes + v * LANES, results[v].slope);
    }
}

/* Inlined with its g, so that slopes cost nothing where they are not wanted. */
INLINE void apply(function g, real *values, real *slopes, size_t count) {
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
        apply((function){.alone = sigmoid}, values, NULL, count);
        break;
    case NNB_TANH:
        apply((function){.alone = hyperbolic_tangent}, values, NULL, count);
        break;
    case NNB_RELU:
        apply((function){.alone = relu}, values, NULL, count);
        break;
    case NNB_LEAKY_RELU:
        apply((function){.alone = leaky_relu}, values, NULL, count);
        break;
    case NNB_STEP:
        apply((function){.alone = step}, values, NULL, count);
        break;
    case NNB_SOFTPLUS:
        apply((function){.with_slope = softplus}, values, slopes, count);
        break;
    case NNB_SILU:
        apply((function){.with_slope = silu}, values, slopes, count);
        break;
    case NNB_GELU:
        apply((function){.with_slope = gelu}, values, slopes, count);
        break;
    default: /* linear */
        break;
    }
}

INLINE void multiply_by(vec slope(vec), real *deltas, const real *from, size_t count) {
    for (size_t i = 0; i < count; i += LANES)
        store(deltas + i, load(deltas + i) * slope(load(from + i)));
}

void VARIANT(chain)(nnb_activation g, void *deltas, const void *values, const void *slopes,
                    size_t count) {
    if (g == NNB_SIGMOID)
        multiply_by(sigmoid_slope, deltas, values, count);
    else if (g == NNB_TANH)
        multiply_by(tanh_slope, deltas, values, count);
    else if (g == NNB_RELU)
        multiply_by(step, deltas, values, count);
    else if (g == NNB_LEAKY_RELU)
        multiply_by(leaky_slope, deltas, values, count);
    else if (g != NNB_LINEAR)
        multiply_by(stored_slope, deltas, slopes, count);
}

void VARIANT(softmax)(void *tile, size_t units, size_t lanes) {
    real *z = tile;
    vec top;
    for (size_t t = 0; t < lanes; t += LANES)
        softmax_column(z + t, z + t, units, lanes, &top);
}

/* Sums in the order of softmax_column, for the same bits. */
void VARIANT(softmax_row)(void *row, size_t units) {
    real *z = row, total = 0;
    vec top = splat(-INFINITY);
    for (size_t u = 0; u < units; u += LANES)
        top = choose(first_lanes(units - u), greater(top, load(z + u)), top);
    top = greatest_lane(top);
    for (size_t u = 0; u < units; u += LANES)
        store(z + u, choose(first_lanes(units - u), exp_negative(load(z + u) - top), splat(0)));
    for (size_t u = 0; u < units; u++)
        total += z[u];
    for (size_t u = 0; u < units; u += LANES)
        store(z + u, load(z + u) * (1 / total));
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
