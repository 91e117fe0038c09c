#include "net/embed.h"

#include <math.h>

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

/* g(z) - g(-z), in that layer. */
static double odd_part(const nnb_model *net, size_t layer, double z) {
    alignas(NNBI_CACHE_LINE) double values[NNBI_CACHE_LINE / sizeof(double)] = {z, -z};
    nnbi_kernels_for(NNB_F64)->activations[net->activations[layer]].apply(
        &(nnbi_units_tile){values, NULL, 2, 1, net->leaky_slope});
    return values[0] - values[1];
}

/* Output k of a line, over its usual size, is some z. Pairs of a layer's units carry it as
 * g(gain · z) and g(-gain · z), whose difference is about slope · z. */
typedef struct {
    size_t pairs; /* for each output */
    double gain, slope;
} carriers;

/* A smaller gain would be straighter, but the next layer must multiply by its inverse, and so does
 * every step of a later descent. Half the layer is left free to learn what the line lacks. */
static carriers carriers_in(const nnb_model *net, size_t layer) {
    const double gain_where_bent = 0.125, usual_z = 1.5;
    size_t room = net->widths[layer + 1] / (NNBI_UNITS_A_LINE * net->outputs);
    bool straight = fabs(odd_part(net, layer, 2) - 2 * odd_part(net, layer, 1)) < 1e-9;
    double gain = straight ? 1 : gain_where_bent;
    return (carriers){nnbi_max(room / 2, 1), gain, odd_part(net, layer, gain * usual_z) / usual_z};
}

/* Of output k, for standardised inputs. */
static double usual_size(nnbi_layer_views line, size_t k) {
    double size = nnbi_get(&line.biases, k, 0);
    for (size_t v = 0; v < line.weights.cols; v++)
        size = hypot(size, nnbi_get(&line.weights, k, v));
    return size > 0 ? size : 1;
}

/* Makes a unit's z so many times output k of the line. */
static void feed_unit(nnb_model *net, size_t member, size_t layer, size_t unit,
                      nnbi_layer_views line, size_t k, double factor) {
    nnbi_layer_views to = theta_of(net, member, layer);
    if (layer == 0) {
        nnbi_set(&to.biases, unit, 0, factor * nnbi_get(&line.biases, k, 0));
        for (size_t v = 0; v < net->inputs; v++)
            nnbi_set(&to.weights, unit, v, factor * nnbi_get(&line.weights, k, v));
        return;
    }
    carriers before = carriers_in(net, layer - 1);
    double weight = factor * usual_size(line, k) / (before.slope * (double)before.pairs);
    for (size_t i = 0; i < 2 * before.pairs; i++)
        nnbi_set(&to.weights, unit, 2 * before.pairs * k + i, i % 2 ? -weight : weight);
}

void nnbi_embed_line(nnb_model *net, size_t member, const nnb_model *line) {
    nnbi_layer_views from = theta_of(line, 0, 0);
    size_t last = net->depth - 1;
    for (size_t l = 0; l < last; l++) {
        carriers c = carriers_in(net, l);
        size_t each = 2 * c.pairs;
        clear_units(theta_of(net, member, l), each * net->outputs);
        for (size_t unit = 0; unit < each * net->outputs; unit++) {
            double gain = unit % 2 ? -c.gain : c.gain;
            feed_unit(net, member, l, unit, from, unit / each,
                      gain / usual_size(from, unit / each));
        }
    }
    clear_units(theta_of(net, member, last), net->outputs);
    for (size_t k = 0; k < net->outputs; k++)
        feed_unit(net, member, last, k, from, k, 1);
}
