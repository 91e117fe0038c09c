#include "reference.h"

reference *reference_of(const nnb_model *net) {
    reference *r = scratch(1, sizeof *r);
    r->spec = nnb_get_spec(net);
    r->count = nnb_parameter_count(net);
    r->p = parameters_of(net);
    for (nnb_side side = NNB_INPUTS; side <= NNB_OUTPUTS; side++)
        OK(nnb_get_scaling(net, side, r->offset[side], r->scale[side]));
    return r;
}

static long double logistic(long double z) {
    return 1 / (1 + expl(-z));
}

static long double normal_probability(long double z) {
    return erfcl(-z / sqrtl(2)) / 2;
}

typedef struct {
    long double value, slope;
} point;

static point activation(nnb_activation g, long double z, double leaky_slope) {
    const long double pi = 3.14159265358979323846264L;
    long double u = sqrtl(2 / pi) * (z + 0.044715L * z * z * z);
    switch (g) {
    case NNB_SIGMOID:
        return (point){logistic(z), logistic(z) * logistic(-z)};
    case NNB_TANH:
        return (point){tanhl(z), 1 / (coshl(z) * coshl(z))};
    case NNB_RELU:
        return z > 0 ? (point){z, 1} : (point){0, 0};
    case NNB_LEAKY_RELU:
        return z > 0 ? (point){z, 1} : (point){z * leaky_slope, leaky_slope};
    case NNB_SOFTPLUS:
        return (point){log1pl(expl(z)), logistic(z)};
    case NNB_SILU:
        return (point){z * logistic(z), logistic(z) * (1 + z * logistic(-z))};
    case NNB_GELU:
        return (point){z * normal_probability(z),
                       normal_probability(z) + z * expl(-z * z / 2) / sqrtl(2 * pi)};
    case NNB_STEP:
        return (point){z > 0, 0};
    case NNB_ELU:
        return z > 0 ? (point){z, 1} : (point){expm1l(z), expl(z)};
    case NNB_SINE:
        return (point){sinl(z), cosl(z)};
    case NNB_GELU_TANH:
        return (point){z * (1 + tanhl(u)) / 2,
                       (1 + tanhl(u)) / 2 +
                           z / (coshl(u) * coshl(u)) * (1 + 3 * 0.044715L * z * z) / sqrtl(2 * pi)};
    default:
        return (point){z, 1};
    }
}

long double reference_activation(nnb_activation g, long double z, double leaky_slope) {
    return activation(g, z, leaky_slope).value;
}

static nnb_activation activation_at(const reference *r, size_t layer) {
    return layer + 1 == r->spec.n_layers ? r->spec.output : r->spec.hidden_activations[layer - 1];
}

/* Where Θ(u, v) into `layer` is; v = 0 is the bias. */
static size_t position(const reference *r, size_t layer, size_t u, size_t v) {
    const size_t *widths = r->spec.widths;
    size_t at = v * widths[layer] + u;
    for (size_t l = 1; l < layer; l++)
        at += (widths[l - 1] + 1) * widths[l];
    return at;
}

void reference_forward(reference *r, nnb_matrix x, size_t row) {
    const size_t *widths = r->spec.widths;
    for (size_t i = 0; i < widths[0]; i++)
        r->a[0][i] =
            ((long double)element(x, row, i) - r->offset[NNB_INPUTS][i]) / r->scale[NNB_INPUTS][i];
    for (size_t l = 1; l < r->spec.n_layers; l++) {
        long double total = 0;
        for (size_t u = 0; u < widths[l]; u++) {
            const double *theta = r->p + position(r, l, u, 0);
            long double z = theta[0];
            for (size_t v = 0; v < widths[l - 1]; v++)
                z += theta[(v + 1) * widths[l]] * r->a[l - 1][v];
            r->z[l][u] = z;
            r->a[l][u] = reference_activation(activation_at(r, l), z, r->spec.leaky_slope);
            total += couples_units(activation_at(r, l)) ? expl(z) : 0;
        }
        for (size_t u = 0; total > 0 && u < widths[l]; u++)
            r->a[l][u] =
                r->spec.output == NNB_SOFTMAX ? expl(r->z[l][u]) / total : r->z[l][u] - logl(total);
    }
}

double reference_output(const reference *r, size_t k) {
    return (double)(r->a[r->spec.n_layers - 1][k] * r->scale[NNB_OUTPUTS][k] +
                    r->offset[NNB_OUTPUTS][k]);
}

/* `by_a` starts as a derivative by the outputs, and ends as the one by the scaled inputs. */
static void backward(const reference *r, long double by_a[WIDEST], long double *gradient) {
    const size_t *widths = r->spec.widths;
    for (size_t l = r->spec.n_layers - 1; l > 0; l--) {
        long double by_z[WIDEST] = {0};
        for (size_t u = 0; u < widths[l]; u++) {
            nnb_activation g = activation_at(r, l);
            if (!couples_units(g))
                by_z[u] = by_a[u] * activation(g, r->z[l][u], r->spec.leaky_slope).slope;
            for (size_t k = 0; g == NNB_SOFTMAX && k < widths[l]; k++)
                by_z[u] += by_a[k] * r->a[l][k] * ((k == u) - r->a[l][u]);
            for (size_t k = 0; g == NNB_LOG_SOFTMAX && k < widths[l]; k++)
                by_z[u] += by_a[k] * ((k == u) - expl(r->a[l][u]));
        }
        for (size_t v = 0; v <= widths[l - 1]; v++) {
            long double sum = 0;
            for (size_t u = 0, at = position(r, l, 0, v); u < widths[l]; u++, at++) {
                sum += r->p[at] * by_z[u];
                if (gradient)
                    gradient[at] += by_z[u] * (v ? r->a[l - 1][v - 1] : 1);
            }
            if (v > 0)
                by_a[v - 1] = sum;
        }
    }
}

void reference_input_slopes(const reference *r, size_t k, double *slopes) {
    long double by_a[WIDEST] = {0};
    by_a[k] = r->scale[NNB_OUTPUTS][k];
    backward(r, by_a, NULL);
    for (size_t i = 0; i < r->spec.widths[0]; i++)
        slopes[i] = (double)(by_a[i] / r->scale[NNB_INPUTS][i]);
}

/* The loss of output k in the last row, and its derivative by that output. */
static long double output_loss(const reference *r, nnb_matrix y, size_t row, size_t k,
                               const nnb_fit_options *o, long double *by_h) {
    size_t last = r->spec.n_layers - 1;
    long double h = r->a[last][k], scale = r->scale[NNB_OUTPUTS][k];
    long double target = y.cols == r->spec.widths[last]
                             ? (element(y, row, k) - r->offset[NNB_OUTPUTS][k]) / scale
                             : element(y, row, 0) == (double)k;
    bool entropy = o->loss == NNB_CROSS_ENTROPY || o->loss == NNB_DEFAULT_LOSS;
    if (entropy && r->spec.output == NNB_SOFTMAX) {
        *by_h = -target / h;
        return -target * logl(h);
    }
    if (entropy && r->spec.output == NNB_LOG_SOFTMAX) {
        *by_h = -target;
        return -target * h;
    }
    if (entropy && r->spec.output == NNB_SIGMOID) {
        *by_h = (1 - target) / (1 - h) - target / h;
        return -target * logl(h) - (1 - target) * logl(1 - h);
    }
    long double sigma = o->sigma.data ? element(o->sigma, row, k) / scale : 1,
                error = (h - target) / sigma;
    long double delta = o->huber_delta > 0 ? o->huber_delta : 1;
    bool linear = o->loss == NNB_HUBER && fabsl(error) > delta;
    *by_h = (linear ? copysignl(delta, error) : error) / sigma;
    return linear ? delta * (fabsl(error) - delta / 2) : error * error / 2;
}

double reference_cost(reference *r, nnb_matrix x, nnb_matrix y, const nnb_fit_options *options,
                      double *gradient) {
    const size_t *widths = r->spec.widths;
    long double cost = 0, m = 0, lambda = fmax(options->lambda, 0);
    long double *sums = allocate(r->count, sizeof *sums);
    for (size_t row = 0; row < x.rows; row++) {
        long double weight = options->weights.data ? element(options->weights, row, 0) : 1,
                    by_a[WIDEST] = {0};
        reference_forward(r, x, row);
        for (size_t k = 0; k < widths[r->spec.n_layers - 1]; k++) {
            cost += weight * output_loss(r, y, row, k, options, &by_a[k]);
            by_a[k] *= weight;
        }
        if (gradient)
            backward(r, by_a, sums);
        m += weight;
    }
    for (size_t l = 1; l < r->spec.n_layers; l++)
        for (size_t at = position(r, l, 0, 1); at < position(r, l, 0, widths[l - 1] + 1); at++) {
            cost += lambda / 2 * r->p[at] * r->p[at];
            sums[at] += lambda * r->p[at];
        }
    for (size_t i = 0; gradient && i < r->count; i++)
        gradient[i] = (double)(sums[i] / m);
    free(sums);
    return (double)(cost / m);
}
