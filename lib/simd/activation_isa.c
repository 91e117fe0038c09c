/* Activations and their derivatives. */
#include "simd/activation_math.h"

[[maybe_unused]] INLINE bool is_sound(const void *array, const nnbi_units_tile *tile) {
    return is_whole(array, tile->lanes == 1 ? 0 : tile->lanes);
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
INLINE void apply(function g, const nnbi_units_tile *tile) {
    real *values = tile->values, *slopes = g.alone ? NULL : tile->slopes;
    size_t i = 0, count = tile->units * tile->lanes;
    NNBI_ASSERT(is_sound(values, tile) && values != slopes);
    for (; i + GROUP * LANES <= count && slopes; i += GROUP * LANES)
        apply_group(g, values + i, slopes + i, true, GROUP);
    for (; i + GROUP * LANES <= count; i += GROUP * LANES)
        apply_group(g, values + i, NULL, false, GROUP);
    for (; i < count; i += LANES)
        apply_group(g, values + i, slopes ? slopes + i : NULL, slopes != NULL, 1);
}

INLINE void multiply_by(vec slope(vec), real *deltas, const real *from,
                        const nnbi_units_tile *tile) {
    NNBI_ASSERT(is_sound(deltas, tile) && from && from != deltas);
    for (size_t i = 0, count = tile->units * tile->lanes; i < count; i += LANES)
        store(deltas + i, load(deltas + i) * slope(load(from + i)));
}

/* Defines apply_g and chain_g, from g and the slope as a function of its value. */
#define SLOPE_FROM_VALUE(g, slope)                                                                 \
    static void apply_##g(const nnbi_units_tile *tile) {                                           \
        apply((function){.alone = (g)}, tile);                                                     \
    }                                                                                              \
    static void chain_##g(const nnbi_units_tile *tile, void *deltas, bool backward) {              \
        (void)backward;                                                                            \
        multiply_by(slope, deltas, tile->values, tile);                                            \
    }

/* Defines apply_g, from a g that gives its slope too; chain_stored goes with it. */
#define SLOPE_STORED(g)                                                                            \
    static void apply_##g(const nnbi_units_tile *tile) {                                           \
        apply((function){.with_slope = (g)}, tile);                                                \
    }

SLOPE_FROM_VALUE(sigmoid, sigmoid_slope)
SLOPE_FROM_VALUE(hyperbolic_tangent, tanh_slope)
SLOPE_FROM_VALUE(relu, step)
SLOPE_FROM_VALUE(elu, elu_slope)
SLOPE_STORED(softplus)
SLOPE_STORED(silu)
SLOPE_STORED(gelu)
SLOPE_STORED(gelu_tanh)
SLOPE_STORED(sine)

static void chain_stored(const nnbi_units_tile *tile, void *deltas, bool backward) {
    (void)backward;
    multiply_by(stored_slope, deltas, tile->slopes, tile);
}

static void apply_step(const nnbi_units_tile *tile) {
    apply((function){.alone = step}, tile);
}

static void apply_linear(const nnbi_units_tile *tile) {
    (void)tile;
}

static void chain_linear(const nnbi_units_tile *tile, void *deltas, bool backward) {
    (void)tile, (void)deltas, (void)backward;
}

static void chain_leaky_relu(const nnbi_units_tile *tile, void *deltas, bool backward) {
    (void)backward;
    const real *a = tile->values, slope = (real)tile->leaky_slope;
    real *v = deltas;
    for (size_t i = 0, count = tile->units * tile->lanes; i < count; i += LANES)
        store(v + i, load(v + i) * threshold(load(a + i), slope));
}

/* g(z) = z g′(z) */
static void apply_leaky_relu(const nnbi_units_tile *tile) {
    chain_leaky_relu(tile, tile->values, false);
}

/* z -= its greatest element, for one sample; the padding becomes -∞. */
static void subtract_greatest(real *z, size_t units) {
    vec top = splat(-INFINITY);
    for (size_t u = 0; u < units; u += LANES)
        top = choose(first_lanes(units - u), greater(top, load(z + u)), top);
    top = greatest_lane(top);
    for (size_t u = 0; u < units; u += LANES)
        store(z + u, choose(first_lanes(units - u), load(z + u) - top, splat(-INFINITY)));
}

/* Σ exp z for one sample, in the order of a tile's sum, for the same bits. */
static real sum_exponentials(const real *z, size_t units, real *terms) {
    real total = 0;
    for (size_t u = 0; u < units; u += LANES) {
        vec e = exp_negative(load(z + u));
        if (terms)
            store(terms + u, e);
        for (size_t i = 0; i < nnbi_min(LANES, units - u); i++)
            total += e[i];
    }
    return total;
}

static void apply_softmax(const nnbi_units_tile *tile) {
    real *z = tile->values;
    size_t units = tile->units, lanes = tile->lanes;
    if (lanes == 1) {
        subtract_greatest(z, units);
        real inverse = 1 / sum_exponentials(z, units, z);
        for (size_t u = 0; u < units; u += LANES)
            store(z + u, load(z + u) * inverse);
        return;
    }
    vec top;
    for (size_t t = 0; t < lanes; t += LANES)
        softmax_column(z + t, z + t, units, lanes, &top);
}

/* v summed over the units that it holds: a tile's vector has one of each sample. */
INLINE vec over_units(vec v, const nnbi_units_tile *tile) {
    return tile->lanes == 1 ? sum_lanes(v) : v;
}

/* v without one sample's padding. */
INLINE vec units_only(vec v, size_t at, const nnbi_units_tile *tile) {
    return tile->lanes == 1 ? choose(first_lanes(tile->units - at), v, splat(0)) : v;
}

/* g′ = diag p - p pᵀ */
static void chain_softmax(const nnbi_units_tile *tile, void *deltas, bool backward) {
    (void)backward;
    real *v = deltas;
    const real *p = tile->values;
    size_t step = nnbi_max(tile->lanes, LANES), end = tile->units * tile->lanes;
    for (size_t t = 0; t < tile->lanes; t += LANES) {
        vec mean = {0};
        for (size_t i = t; i < end; i += step)
            mean += units_only(load(p + i) * load(v + i), i, tile);
        mean = over_units(mean, tile);
        for (size_t i = t; i < end; i += step)
            store(v + i, load(p + i) * (load(v + i) - mean));
    }
}

static void apply_log_softmax(const nnbi_units_tile *tile) {
    real *z = tile->values;
    size_t units = tile->units, lanes = tile->lanes, end = units * lanes;
    if (lanes == 1) {
        subtract_greatest(z, units);
        vec log_total = log_above_one(splat(sum_exponentials(z, units, NULL)));
        for (size_t u = 0; u < units; u += LANES)
            store(z + u, load(z + u) - log_total);
        return;
    }
    for (size_t t = 0; t < lanes; t += LANES) {
        vec top = load(z + t), total = {0};
        for (size_t i = t; i < end; i += lanes)
            top = greater(top, load(z + i));
        for (size_t i = t; i < end; i += lanes)
            total += exp_negative(load(z + i) - top);
        vec log_total = log_above_one(total);
        for (size_t i = t; i < end; i += lanes)
            store(z + i, load(z + i) - top - log_total);
    }
}

/* g′ = I - 1 pᵀ */
static void chain_log_softmax(const nnbi_units_tile *tile, void *deltas, bool backward) {
    real *v = deltas;
    const real *log_p = tile->values;
    size_t step = nnbi_max(tile->lanes, LANES), end = tile->units * tile->lanes;
    for (size_t t = 0; t < tile->lanes; t += LANES) {
        vec sum = {0};
        for (size_t i = t; i < end; i += step)
            sum += units_only(backward ? load(v + i) : load(v + i) * exp_negative(load(log_p + i)),
                              i, tile);
        sum = over_units(sum, tile);
        for (size_t i = t; i < end; i += step)
            store(v + i, load(v + i) - (backward ? sum * exp_negative(load(log_p + i)) : sum));
    }
}

const nnbi_activation_kernels VARIANT(activations)[] = {
    [NNB_LINEAR] = {apply_linear, chain_linear},
    [NNB_SIGMOID] = {apply_sigmoid, chain_sigmoid},
    [NNB_TANH] = {apply_hyperbolic_tangent, chain_hyperbolic_tangent},
    [NNB_RELU] = {apply_relu, chain_relu},
    [NNB_LEAKY_RELU] = {apply_leaky_relu, chain_leaky_relu},
    [NNB_SOFTPLUS] = {apply_softplus, chain_stored},
    [NNB_SILU] = {apply_silu, chain_stored},
    [NNB_GELU] = {apply_gelu, chain_stored},
    [NNB_STEP] = {apply_step, NULL},
    [NNB_SOFTMAX] = {apply_softmax, chain_softmax},
    [NNB_ELU] = {apply_elu, chain_elu},
    [NNB_SINE] = {apply_sine, chain_stored},
    [NNB_GELU_TANH] = {apply_gelu_tanh, chain_stored},
    [NNB_LOG_SOFTMAX] = {apply_log_softmax, chain_log_softmax},
};
static_assert(sizeof VARIANT(activations) / sizeof *VARIANT(activations) == NNBI_ACTIVATION_COUNT,
              "each activation needs its kernels");
