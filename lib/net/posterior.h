/* What a model needs for error bars. In the network's units, output k has
 *
 *     noise(x) = noise_k · exp(Σ terms)
 *     curve(x)² = (curve_k · local)² v (1 + v)^growth + spread² + (reach_k · beyond)²
 *                 + misfit_k · noise(x)²
 *
 * where v = |R j|², local = (noise(x) / noise_k)^locality, `spread` is that of an ensemble's
 * members, and `beyond` grows with the distance from the training range. An observation has all of
 * the noise in place of the last term. */
#ifndef NNBI_POSTERIOR_H
#define NNBI_POSTERIOR_H

#include "base/pool.h"

#include <math.h>

enum {
    NNBI_DENSE_LIMIT = 8192, /* the most parameters for which a matrix of parameters² is made */
    NNBI_MOST_FEATURES = 256,
    NNBI_OUTPUT_COLUMNS = 2,
    NNBI_NOISE_TERMS = 3,
    NNBI_NOISE_KNOTS = 6
};

/* A broken line in one column, level beyond its ends. The columns are the scaled inputs, and then
 * the output itself: scaled, and as the logarithm of its size. */
typedef struct {
    double column, lowest, highest; /* equal ends mean no term */
    double knots[NNBI_NOISE_KNOTS];
} nnbi_noise_term;

/* Only doubles, so that a file holds it as a row. */
typedef struct {
    double curve, growth, locality, reach, misfit;
    nnbi_noise_term terms[NNBI_NOISE_TERMS];
} nnbi_bar_shape;

/* A Laplace approximation, with covariance Rᵀ R. Either j is an output's derivative by all of the
 * first member's parameters; or only one layer counts as uncertain, and j is a 1 and the leading
 * inputs of that layer. An object. */
typedef struct {
    nnbi_pool pool;
    size_t layer; /* the model's depth, for all parameters */
    size_t size, stride;
    double *root; /* R, lower triangular */
    double *noise;
    nnbi_bar_shape *shapes;
    bool has_shapes; /* format version 1 has none */
} nnbi_posterior;

/* Where a value lies among the knots, from 0. */
static inline double nnbi_knot_position(const nnbi_noise_term *term, double value) {
    double share = (value - term->lowest) / (term->highest - term->lowest);
    return (share > 0 ? share < 1 ? share : 1 : 0) * (NNBI_NOISE_KNOTS - 1 - 0x1p-40);
}

static inline double nnbi_term_at(const nnbi_noise_term *term, double value) {
    double position = nnbi_knot_position(term, value);
    const double *knot = term->knots + (int)position;
    return knot[0] + (position - (int)position) * (knot[1] - knot[0]);
}

#endif
