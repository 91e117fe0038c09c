#include "net/activation.h"

#include "simd/kernels.h"

#include <math.h>

static double sigmoid_variance(double p) {
    return p * (1 - p);
}

static double softmax_variance(double p) {
    return p;
}

static double log_softmax_variance(double log_p) {
    return exp(-log_p);
}

/* clang-format off */
static const nnbi_activation activations[] = {
    [NNB_LINEAR] = {"linear", -INFINITY, INFINITY, NNBI_SMOOTH, 1, NNBI_STANDARDISED,
                    .homogeneous = true},
    [NNB_SIGMOID] = {"sigmoid", 0, 1, NNBI_SMOOTH, 1, .variance = sigmoid_variance},
    [NNB_TANH] = {"tanh", -1, 1, NNBI_SMOOTH, .initial_variance = 1},
    [NNB_RELU] = {"relu", 0, INFINITY, NNBI_KINKED, 1, NNBI_ROOT_MEAN_SQUARE, .homogeneous = true},
    [NNB_LEAKY_RELU] = {"leaky_relu", -INFINITY, INFINITY, NNBI_KINKED, 1, .homogeneous = true},
    [NNB_SOFTPLUS] = {"softplus", 0, INFINITY, NNBI_SMOOTH, 1, .target_scaling = NNBI_ROOT_MEAN_SQUARE},
    [NNB_SILU] = {"silu", -0.27846456, INFINITY, NNBI_SMOOTH, .initial_variance = 1},
    [NNB_GELU] = {"gelu", -0.16997122, INFINITY, NNBI_SMOOTH, .initial_variance = 1},
    [NNB_STEP] = {"step", 0, 1, NNBI_DISCONTINUOUS, .initial_variance = 1},
    [NNB_SOFTMAX] = {"softmax", 0, 1, NNBI_SMOOTH, 1, .couples_units = true,
                     .variance = softmax_variance},
    [NNB_ELU] = {"elu", -1, INFINITY, NNBI_ONCE_SMOOTH, .initial_variance = 1},
    [NNB_SINE] = {"sine", -1, 1, NNBI_SMOOTH, .initial_variance = 2}, /* as Sitzmann et al. */
    [NNB_GELU_TANH] = {"gelu_tanh", -0.17004076, INFINITY, NNBI_SMOOTH, .initial_variance = 1},
    [NNB_LOG_SOFTMAX] = {"log_softmax", -INFINITY, 0, NNBI_SMOOTH, 1, .couples_units = true,
                         .variance = log_softmax_variance},
};
/* clang-format on */
static_assert(sizeof activations / sizeof *activations == NNBI_ACTIVATION_COUNT,
              "each activation needs its row, and has to be counted");

const nnbi_activation *nnbi_activation_of(nnb_activation g) {
    bool known = g != NNB_DEFAULT_ACTIVATION && (unsigned)g < NNBI_ACTIVATION_COUNT;
    return known ? &activations[g] : NULL;
}

const char *nnb_activation_name(nnb_activation activation) {
    const nnbi_activation *g = nnbi_activation_of(activation);
    return g ? g->name : NULL;
}
