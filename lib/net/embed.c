#include "net/embed.h"

static nnbi_layer_views theta_of(const nnb_model *net, size_t member, size_t layer) {
    return nnbi_view_layer(&net->layers[layer], nnbi_member_weights(net, member), net->type);
}

static void clear_units(nnbi_layer_views theta, size_t units) {
    for (size_t u = 0; u < units; u++) {
        nnbi_set(&theta.biases, u, 0, 0);
        for (size_t v = 0; v < theta.weights.cols; v++)
            nnbi_set(&theta.weights, u, v, 0);
    }
}

static void add_scaled(const nnb_matrix *to, size_t row, size_t column, const nnb_matrix *from,
                       double factor) {
    for (size_t u = 0; u < from->rows; u++)
        for (size_t v = 0; v < from->cols; v++)
            nnbi_set(to, row + u, column + v,
                     nnbi_get(to, row + u, column + v) + factor * nnbi_get(from, u, v));
}

void nnbi_embed_parts(nnb_model *net, size_t member, nnb_model *const *parts, size_t count) {
    for (size_t l = 0; l < net->depth; l++) {
        bool last = l + 1 == net->depth;
        size_t inputs = l == 0 ? 0 : parts[0]->widths[l],
               outputs = last ? 0 : parts[0]->widths[l + 1];
        nnbi_layer_views to = theta_of(net, member, l);
        clear_units(to, last ? net->outputs : count * outputs);
        for (size_t p = 0; p < count; p++) {
            nnbi_layer_views from = theta_of(parts[p], 0, l);
            double share = last ? 1 / (double)count : 1;
            add_scaled(&to.weights, p * outputs, p * inputs, &from.weights, share);
            add_scaled(&to.biases, p * outputs, 0, &from.biases, share);
        }
    }
}

/* g at z - step, z and z + step. */
static void activate_around(const nnb_model *net, size_t layer, double step, double g[3]) {
    _Alignas(NNBI_CACHE_LINE) double values[NNBI_CACHE_LINE / sizeof(double)] = {0};
    nnb_activation kind = net->activations[layer];
    for (int i = 0; i < 3; i++)
        values[i] = nnbi_activation_of(kind)->straightest + (i - 1) * step;
    nnbi_kernels_for(NNB_F64)->activations[kind].apply(
        &(nnbi_units_tile){values, NULL, 3, 1, net->leaky_slope});
    for (int i = 0; i < 3; i++)
        g[i] = values[i];
}

/* Unit k of each layer holds base + gain · (the line's output k). The gain balances the
 * activation's bend against rounding. */
void nnbi_embed_line(nnb_model *net, size_t member, const nnb_model *line) {
    const double small = net->type == NNB_F32 ? 0x1p-7 : 0x1p-14;
    double base = 0, gain = 1;
    nnbi_layer_views from = theta_of(line, 0, 0);
    for (size_t l = 0; l < net->depth; l++) {
        bool last = l + 1 == net->depth;
        double size = last ? 1 : small, g[3];
        double middle = last ? 0 : nnbi_activation_of(net->activations[l])->straightest;
        nnbi_layer_views to = theta_of(net, member, l);
        clear_units(to, net->outputs);
        if (l == 0) {
            add_scaled(&to.weights, 0, 0, &from.weights, size);
            add_scaled(&to.biases, 0, 0, &from.biases, size);
        }
        for (size_t k = 0; k < net->outputs; k++) {
            if (l > 0)
                nnbi_set(&to.weights, k, k, size / gain);
            double weight = l > 0 ? nnbi_get(&to.weights, k, k) : 0;
            nnbi_set(&to.biases, k, 0, nnbi_get(&to.biases, k, 0) + middle - weight * base);
        }
        if (last)
            return;
        activate_around(net, l, small, g);
        base = g[1];
        gain = (g[2] - g[0]) / 2;
    }
}
