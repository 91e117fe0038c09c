/* Measured slopes, in the network's units. */
#ifndef NNBI_SLOPES_H
#define NNBI_SLOPES_H

#include "data/samples.h"

typedef struct {
    double value, precision; /* 1/σ; both are 0 where nothing was measured */
} nnbi_scaled_slope;

/* What turns the slope of a plain output k by a plain input i into the network's. */
static inline double nnbi_slope_unit(const nnb_model *net, size_t k, size_t i) {
    return net->state.scaling[NNB_INPUTS].scale[i] * net->state.scaling[NNB_OUTPUTS].inverse[k];
}

/* Of output k by input i. A compressed output changes units at its measured value. */
static inline nnbi_scaled_slope nnbi_slope_at(const nnbi_samples *samples, const nnb_model *net,
                                              size_t row, size_t k, size_t i) {
    const nnbi_scaling *in = &net->state.scaling[NNB_INPUTS],
                       *out = &net->state.scaling[NNB_OUTPUTS];
    size_t column = k * net->inputs + i;
    double unit = nnbi_slope_unit(net, k, i);
    if (in->knee[i] > 0)
        unit *= nnbi_stretch(in, i, nnbi_get(&samples->x, row, i));
    if (out->knee[k] > 0)
        unit /= nnbi_stretch(out, k, nnbi_get(&samples->y, row, k));
    double value = unit * nnbi_get(&samples->slopes, row, column);
    if (!samples->has_sigma)
        return (nnbi_scaled_slope){value, samples->slope_precisions[k]};
    double sigma = nnbi_get(&samples->slope_sigma, row, column);
    return isinf(sigma) || (out->knee[k] > 0 && !nnbi_is_measured(samples, row, k))
               ? (nnbi_scaled_slope){0, 0}
               : (nnbi_scaled_slope){value, 1 / (unit * sigma)};
}

/* Without measurement errors, each output's slopes count as much as its values: their precision is
 * the inverse of their root mean square. Check the pool afterwards. Collective. */
void nnbi_balance_slopes(nnbi_samples *samples, const nnb_model *net, nnbi_pool *pool,
                         nnbi_host *host);

#endif
