/* An activation applied to values and their derivatives together, and the gradient of that. With '
 * a derivative along one direction,
 *
 *     a = g(z),  a' = g₁ z',  a'' = g₁ z'' + g₂ z'². */
#include "simd/activation_math.h"

typedef struct {
    vec g, g1, g2, g3;
} derivatives;

INLINE derivatives of_sigmoid(vec s) {
    vec s1 = sigmoid_slope(s);
    return (derivatives){s, s1, s1 * (1 - 2 * s), s1 * (1 - 6 * s1)};
}

/* Of z σ(u), from the derivatives of u by z. */
INLINE derivatives of_gate(activated a, vec z, vec u, vec u1, vec u2, real u3) {
    derivatives s = of_sigmoid(sigmoid(u));
    vec s1 = s.g1 * u1, s2 = s.g2 * u1 * u1 + s.g1 * u2,
        s3 = s.g3 * u1 * u1 * u1 + 3 * s.g2 * u1 * u2 + s.g1 * u3;
    return (derivatives){a.value, a.slope, 2 * s1 + z * s2, 3 * s2 + z * s3};
}

/* With no default, so that an activation that is missing here does not build. */
INLINE derivatives derivatives_of(nnb_activation g, double leaky_slope, vec z) {
    const vec zero = {0}, near = lesser(splat(GATE_END), greater(splat(-GATE_END), z));
    switch (g) {
    case NNB_SIGMOID:
        return of_sigmoid(sigmoid(z));
    case NNB_TANH: {
        vec a = hyperbolic_tangent(z), g1 = tanh_slope(a);
        return (derivatives){a, g1, -2 * a * g1, g1 * (6 * a * a - 2)};
    }
    case NNB_RELU:
    case NNB_LEAKY_RELU: {
        vec g1 = threshold(z, g == NNB_RELU ? 0 : (real)leaky_slope);
        return (derivatives){z * g1, g1, zero, zero};
    }
    case NNB_SOFTPLUS: {
        activated a = softplus(z);
        derivatives s = of_sigmoid(a.slope);
        return (derivatives){a.value, a.slope, s.g1, s.g2};
    }
    case NNB_SILU:
        return of_gate(silu(z), z, z, splat(1), zero, 0);
    case NNB_GELU: {
        activated a = gelu(z);
        vec density = DENSITY_AT_ZERO * exp_negative((real)-0.5 * near * near);
        return (derivatives){a.value, a.slope, density * (2 - near * near),
                             density * near * (near * near - 4)};
    }
    case NNB_GELU_TANH:
        return of_gate(gelu_tanh(z), near, near * (GATE_LINEAR + GATE_CUBIC * near * near),
                       GATE_LINEAR + 3 * GATE_CUBIC * near * near, 6 * GATE_CUBIC * near,
                       6 * GATE_CUBIC);
    case NNB_ELU: {
        vec a = elu(z), bend = choose(z > 0, zero, a + 1);
        return (derivatives){a, elu_slope(a), bend, bend};
    }
    case NNB_SINE: {
        activated a = sine(z);
        return (derivatives){a.value, a.slope, -a.value, -a.slope};
    }
    case NNB_LINEAR:
    /* These have no derivatives unit by unit, and do not come here. */
    case NNB_DEFAULT_ACTIVATION:
    case NNB_STEP:
    case NNB_SOFTMAX:
    case NNB_LOG_SOFTMAX:
        break;
    }
    return (derivatives){z, splat(1), zero, zero};
}

void VARIANT(activate_with_bends)(const nnbi_units_tile *tile, nnb_activation g, void *bends) {
    real *a = tile->values, *slopes = tile->slopes;
    double leaky_slope = tile->leaky_slope;
    for (size_t at = 0, count = tile->units * tile->lanes; at < count; at += LANES) {
        derivatives d = derivatives_of(g, leaky_slope, load(a + at));
        store(a + at, d.g);
        store(slopes + at, d.g1);
        store((real *)bends + at, d.g2);
    }
}

#define EACH_VECTOR(jet, at)                                                                       \
    for (size_t unit = 0; unit < (jet)->units; unit++)                                             \
        for (size_t at = unit * nnbi_channels((jet)->shape) * (jet)->shape.lanes,                  \
                    end = (at) + (jet)->shape.lanes;                                               \
             (at) < end; (at) += LANES)

void VARIANT(activate_jet)(const nnbi_jet_tile *jet) {
    real *a = jet->values, *z = jet->kept;
    size_t lanes = jet->shape.lanes, to_second = jet->shape.directions * lanes;
    EACH_VECTOR(jet, at) {
        derivatives d = derivatives_of(jet->activation, jet->leaky_slope, load(a + at));
        store(z + at, load(a + at));
        store(a + at, d.g);
        for (size_t i = at + lanes; i <= at + to_second; i += lanes) {
            vec first = load(a + i);
            store(z + i, first);
            store(a + i, d.g1 * first);
            if (!jet->shape.second)
                continue;
            vec second = load(a + i + to_second);
            store(z + i + to_second, second);
            store(a + i + to_second, d.g1 * second + d.g2 * first * first);
        }
    }
}

void VARIANT(chain_jet)(const nnbi_jet_tile *jet, void *deltas) {
    const real *z = jet->kept;
    real *delta = deltas;
    size_t lanes = jet->shape.lanes, to_second = jet->shape.directions * lanes;
    EACH_VECTOR(jet, at) {
        derivatives d = derivatives_of(jet->activation, jet->leaky_slope, load(z + at));
        vec of_value = d.g1 * load(delta + at);
        for (size_t i = at + lanes; i <= at + to_second; i += lanes) {
            vec first = load(z + i), of_first = d.g1 * load(delta + i);
            of_value += d.g2 * first * load(delta + i);
            if (jet->shape.second) {
                vec of_second = load(delta + i + to_second);
                of_value += (d.g2 * load(z + i + to_second) + d.g3 * first * first) * of_second;
                of_first += 2 * d.g2 * first * of_second;
                store(delta + i + to_second, d.g1 * of_second);
            }
            store(delta + i, of_first);
        }
        store(delta + at, of_value);
    }
}

void VARIANT(multiply_channels)(void *to, size_t to_stride, const void *a, const void *b,
                                size_t units, nnbi_jet_shape shape) {
    size_t length = nnbi_channels(shape) * shape.lanes;
    for (size_t u = 0; u < units; u++)
        for (size_t t = 0; t < shape.lanes; t += LANES) {
            vec sum = {0};
            for (size_t i = t; i < length; i += shape.lanes)
                sum += load((const real *)a + u * length + i) * load((const real *)b + i);
            store((real *)to + u * to_stride + t, sum);
        }
}
