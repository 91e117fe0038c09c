/* What the figures of a fit mean, in the library's report and in the command's. The library sums
 * them over weighted rows on many ranks, and the command over a stream. */
#ifndef NNBI_MEASURES_H
#define NNBI_MEASURES_H

#include <float.h>
#include <math.h>
#include <stddef.h>

/* An interval of so many standard deviations either way holds 95%. */
static constexpr double NNBI_BAR_DEVIATIONS = 1.96;

/* The log loss of what had this probability. A certainty that is wrong costs much, but does not
 * hide all other rows. */
static inline double nnbi_surprise(double probability) {
    return probability >= 1 ? 0 : -log(fmax(probability, DBL_EPSILON));
}

/* One output is the probability of class 1. Sigmoids, one for each class, need not add up to 1. */
static inline double nnbi_class_probability(const double *outputs, size_t count,
                                            bool are_logarithms, size_t class) {
    if (count == 1)
        return class == 1 ? *outputs : 1 - *outputs;
    if (are_logarithms)
        return exp(outputs[class]);
    double total = 0;
    for (size_t c = 0; c < count; c++)
        total += outputs[c];
    return outputs[class] / total;
}

static inline size_t nnbi_likeliest_class(const double *outputs, size_t count) {
    if (count == 1)
        return *outputs > 0.5;
    size_t best = 0;
    for (size_t c = 1; c < count; c++)
        if (outputs[c] > outputs[best])
            best = c;
    return best;
}

/* Of a target's values that are not 0: the greatest above 0, the greatest size of those below, and
 * the inverse of the least size. They start at 0, and two sets join by the greater of each. */
enum { NNBI_MOST_POSITIVE, NNBI_MOST_NEGATIVE, NNBI_INVERSE_OF_LEAST, NNBI_EXTENTS };

static inline void nnbi_extend(double extents[NNBI_EXTENTS], double value) {
    extents[NNBI_MOST_POSITIVE] = fmax(extents[NNBI_MOST_POSITIVE], value);
    extents[NNBI_MOST_NEGATIVE] = fmax(extents[NNBI_MOST_NEGATIVE], -value);
    if (value != 0)
        extents[NNBI_INVERSE_OF_LEAST] = fmax(extents[NNBI_INVERSE_OF_LEAST], 1 / fabs(value));
}

/* Whether it gets a relative error: it is compressed, or keeps its sign over two decades. */
static inline bool nnbi_spans_decades(const double extents[NNBI_EXTENTS], bool is_compressed) {
    const double two_decades = 100;
    double positive = extents[NNBI_MOST_POSITIVE], negative = extents[NNBI_MOST_NEGATIVE];
    double span = fmax(positive, negative) * extents[NNBI_INVERSE_OF_LEAST];
    bool keeps_sign = positive == 0 || negative == 0;
    return span > 0 && (is_compressed || (keeps_sign && span >= two_decades));
}

#endif
