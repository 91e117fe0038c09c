/* Losses and their gradients, one pass each. */
#include "simd/vector_math.h"

/* loss = Σ y (log Σ exp z - z), gradient = p Σ y - y. */
static vec softmax_cross_entropy(const nnbi_loss_tile *tile) {
    const real *z = tile->outputs, *y = tile->targets;
    real *gradient = tile->gradient;
    size_t lanes = tile->lanes, end = tile->units * lanes;
    vec total = {0};
    for (size_t t = 0; t < lanes; t += LANES) {
        vec weight = load((const real *)tile->row_weights + t), top, target_sum = {0}, loss = {0};
        vec sum = softmax_column(gradient + t, z + t, tile->units, lanes, &top);
        for (size_t i = t; i < end; i += lanes) {
            target_sum += load(y + i);
            loss += load(y + i) * (top - load(z + i));
        }
        total += weight * (loss + target_sum * log_above_one(sum));
        weight *= (real)tile->factor;
        for (size_t i = t; i < end; i += lanes)
            store(gradient + i, weight * (load(gradient + i) * target_sum - load(y + i)));
    }
    return total;
}

/* loss = softplus(z) - y z, gradient = σ(z) - y. */
static vec sigmoid_cross_entropy(const nnbi_loss_tile *tile) {
    vec total = {0};
    for (size_t t = 0; t < tile->lanes; t += LANES) {
        vec weight = load((const real *)tile->row_weights + t);
        vec factor = weight * (real)tile->factor;
        for (size_t i = t; i < tile->units * tile->lanes; i += tile->lanes) {
            vec z = load((const real *)tile->outputs + i);
            vec y = load((const real *)tile->targets + i), e = exp_negative(minus_absolute(z));
            total += weight * (greater(splat(0), z) - y * z + log1p_unit(e));
            store((real *)tile->gradient + i, factor * (logistic(z, e) - y));
        }
    }
    return total;
}

/* With r the residual and c the residual clipped to ±δ: loss = c (r - c/2), gradient = c.
 * Squared error is the case δ = ∞. */
static double clipped_squares(const nnbi_loss_tile *tile, double delta) {
    NNBI_ASSERT(is_whole(tile->outputs, tile->lanes) && tile->gradient != tile->outputs);
    vec limit = splat((real)delta);
    vec total = {0};
    for (size_t u = 0; u < tile->units; u++) {
        real output_weight = tile->output_weights ? (real)tile->output_weights[u] : 1;
        real factor = (real)tile->factor * output_weight;
        vec losses = {0};
        for (size_t t = 0, i = u * tile->lanes; t < tile->lanes; t += LANES, i += LANES) {
            vec weight = load((const real *)tile->row_weights + t), inverse_sigma = splat(1);
            if (tile->sigma) /* 0 in the padding */
                inverse_sigma = choose(weight > 0, 1 / load((const real *)tile->sigma + i), weight);
            vec r = load((const real *)tile->outputs + i) - load((const real *)tile->targets + i);
            r *= inverse_sigma;
            vec clipped = lesser(limit, greater(-limit, r)), weighted = weight * clipped;
            losses += weighted * (r - (real)0.5 * clipped);
            store((real *)tile->gradient + i, factor * weighted * inverse_sigma);
        }
        if (tile->output_losses)
            tile->output_losses[u] += sum_lanes(losses)[0];
        total += output_weight * losses;
    }
    return sum_lanes(total)[0];
}

static double squared(const nnbi_loss_tile *tile) {
    return clipped_squares(tile, INFINITY);
}

static double huber(const nnbi_loss_tile *tile) {
    return clipped_squares(tile, tile->huber_delta);
}

static double cross_entropy(const nnbi_loss_tile *tile) {
    NNBI_ASSERT(is_whole(tile->outputs, tile->lanes) && tile->gradient != tile->outputs);
    return sum_lanes(tile->exclusive ? softmax_cross_entropy(tile)
                                     : sigmoid_cross_entropy(tile))[0];
}

nnbi_loss_kernel *const VARIANT(losses)[] = {
    [NNB_CROSS_ENTROPY] = cross_entropy, [NNB_SQUARED] = squared, [NNB_HUBER] = huber};

void VARIANT(one_hot)(void *tile, const void *classes, size_t units, size_t lanes) {
    for (size_t u = 0; u < units; u++)
        for (size_t t = 0; t < lanes; t += LANES)
            store((real *)tile + u * lanes + t,
                  choose(load((const real *)classes + t) == (real)u, splat(1), splat(0)));
}
