/* Compiled once a precision, with the library's optimisation and instruction sets. Each neuron's
 * weights are contiguous, and every inner loop runs along them. */
#include "loops.h"

#include <stdlib.h>
#include <string.h>
#include <tgmath.h>

#if BITS == 32
typedef float real;
#define LOOPS loops_f32
#else
typedef double real;
#define LOOPS loops_f64
#endif

#if defined(__x86_64__) && !defined(__clang__)
#define FOR_EACH_ISA __attribute__((target_clones("arch=x86-64-v4", "arch=x86-64-v3", "default")))
#else
#define FOR_EACH_ISA
#endif

/* Layer l is fed by theta[l]: a row for each of its neurons, the bias last. */
struct loops {
    const workload *w;
    const problem *p;
    real *theta[MAX_LAYERS], *gradient[MAX_LAYERS], *a[MAX_LAYERS], *delta[MAX_LAYERS];
};

static loops *create(const workload *w, const problem *p) {
    loops *net = allocate(1, sizeof *net);
    *net = (loops){.w = w, .p = p};
    for (size_t l = 0; l < w->n_layers; l++) {
        size_t width = w->widths[l], fan_in = l ? w->widths[l - 1] : 0;
        net->a[l] = allocate(width + 1, sizeof(real));
        net->a[l][width] = 1;
        net->delta[l] = allocate(width + 1, sizeof(real));
        net->theta[l] = allocate(width * (fan_in + 1), sizeof(real));
        net->gradient[l] = allocate(width * (fan_in + 1), sizeof(real));
        nnb_matrix theta = nnb_rows(net->theta[l], width, fan_in + 1);
        if (l > 0)
            check(nnb_get_weights(p->net, l - 1, nnb_block(theta, 0, 0, width, fan_in),
                                  nnb_block(theta, 0, fan_in, width, 1)));
    }
    return net;
}

static void release(loops *net) {
    for (size_t l = 0; l < net->w->n_layers; l++) {
        free(net->theta[l]);
        free(net->gradient[l]);
        free(net->a[l]);
        free(net->delta[l]);
    }
    free(net);
}

static real activate(nnb_activation g, real z) {
    return g == NNB_SIGMOID         ? 1 / (1 + exp(-z))
           : g == NNB_TANH          ? tanh(z)
           : g == NNB_RELU && z < 0 ? 0
                                    : z;
}

static real slope(nnb_activation g, real a) {
    return g == NNB_SIGMOID ? a * (1 - a) : g == NNB_TANH ? 1 - a * a : (real)(a > 0);
}

static void softmax(real *z, size_t count) {
    real top = z[0], sum = 0;
    for (size_t k = 1; k < count; k++)
        top = z[k] > top ? z[k] : top;
    for (size_t k = 0; k < count; k++)
        sum += z[k] = exp(z[k] - top);
    for (size_t k = 0; k < count; k++)
        z[k] /= sum;
}

FOR_EACH_ISA static void forward(loops *net, size_t row) {
    const workload *w = net->w;
    size_t last = w->n_layers - 1;
    memcpy(net->a[0], (real *)net->p->x.data + row * w->widths[0], w->widths[0] * sizeof(real));
    for (size_t l = 1; l <= last; l++)
        for (size_t u = 0, n = w->widths[l - 1] + 1; u < w->widths[l]; u++) {
            const real *weights = net->theta[l] + u * n, *a = net->a[l - 1];
            real z = 0;
            for (size_t v = 0; v < n; v++)
                z += weights[v] * a[v];
            net->a[l][u] = activate(l < last ? w->hidden : w->output, z);
        }
    if (w->output == NNB_SOFTMAX)
        softmax(net->a[last], w->widths[last]);
}

static void predict(loops *net, size_t rows) {
    size_t last = net->w->n_layers - 1, outputs = net->w->widths[last];
    for (size_t row = 0; row < rows; row++) {
        forward(net, row);
        memcpy((real *)net->p->out.data + row * outputs, net->a[last], outputs * sizeof(real));
    }
}

FOR_EACH_ISA static void add_times(real *restrict to, real factor, const real *from, size_t count) {
    for (size_t i = 0; i < count; i++)
        to[i] += factor * from[i];
}

static void backward(loops *net, size_t row) {
    const workload *w = net->w;
    size_t last = w->n_layers - 1;
    for (size_t k = 0; k < w->widths[last]; k++) {
        double y = w->output == NNB_SOFTMAX ? element(net->p->y, row, 0) == (double)k
                                            : element(net->p->y, row, k);
        net->delta[last][k] = net->a[last][k] - (real)y;
    }
    for (size_t l = last; l > 0; l--) {
        size_t n = w->widths[l - 1] + 1;
        memset(net->delta[l - 1], 0, n * sizeof(real));
        for (size_t u = 0; u < w->widths[l]; u++) {
            add_times(net->gradient[l] + u * n, net->delta[l][u], net->a[l - 1], n);
            if (l > 1)
                add_times(net->delta[l - 1], net->delta[l][u], net->theta[l] + u * n, n);
        }
        for (size_t v = 0; l > 1 && v + 1 < n; v++)
            net->delta[l - 1][v] *= slope(w->hidden, net->a[l - 1][v]);
    }
}

static void accumulate(loops *net, size_t rows) {
    for (size_t row = 0; row < rows; row++) {
        forward(net, row);
        backward(net, row);
    }
}

static void step(loops *net, double factor) {
    for (size_t l = 1; l < net->w->n_layers; l++) {
        size_t count = net->w->widths[l] * (net->w->widths[l - 1] + 1);
        add_times(net->theta[l], (real)-factor, net->gradient[l], count);
        memset(net->gradient[l], 0, count * sizeof(real));
    }
}

const loop_network LOOPS = {create, predict, accumulate, step, release};
