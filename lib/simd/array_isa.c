/* Plain element-wise arithmetic. */
#include "simd/vector.h"

void VARIANT(multiply)(void *to, size_t to_stride, const void *a, const void *b, size_t units,
                       size_t lanes) {
    NNBI_ASSERT(is_whole(a, lanes) && is_whole(to, to_stride));
    for (size_t u = 0; u < units; u++) {
        real *product = (real *)to + u * to_stride;
        const real *left = (const real *)a + u * lanes, *right = b;
        for (size_t t = 0; t < lanes; t += LANES)
            store(product + t, load(left + t) * load(right + t));
    }
}

void VARIANT(scale_units)(void *to, const void *from, const void *factors, size_t stride,
                          size_t units, size_t lanes) {
    NNBI_ASSERT(is_whole(to, lanes) && is_whole(from, lanes));
    for (size_t t = 0; t < lanes; t += LANES)
        for (size_t u = 0, at = t; u < units; u++, at += lanes)
            store((real *)to + at,
                  load((const real *)from + at) * ((const real *)factors)[u * stride]);
}

void VARIANT(fill)(void *to, double value, size_t count) {
    NNBI_ASSERT(is_whole(to, count));
    for (size_t i = 0; i < count; i += LANES)
        store((real *)to + i, splat((real)value));
}

void VARIANT(spread)(void *to, size_t stride, size_t lines, size_t length, const void *values,
                     size_t values_stride, bool adding) {
    NNBI_ASSERT(is_whole(to, length) && is_whole(to, stride));
    for (size_t line = 0; line < lines; line++) {
        vec value = splat(((const real *)values)[line * values_stride]);
        real *at = (real *)to + line * stride, *end = at + length;
        for (; at < end; at += PER_LINE) {
            UNROLL for (size_t i = 0; i < PER_LINE; i += LANES) {
                store(at + i, adding ? value + load(at + i) : value);
            }
        }
    }
}

void VARIANT(leading_ones)(void *to, size_t ones, size_t count) {
    NNBI_ASSERT(is_whole(to, count));
    for (size_t i = 0; i < count; i += LANES)
        store((real *)to + i, choose(first_lanes(ones - nnbi_min(i, ones)), splat(1), splat(0)));
}

void VARIANT(add)(void *to, const void *from, size_t count) {
    NNBI_ASSERT(is_whole(to, count) && is_whole(from, count) && to != from);
    for (size_t i = 0; i < count; i += LANES)
        store((real *)to + i, load((real *)to + i) + load((const real *)from + i));
}

void VARIANT(average)(void *first, size_t count, size_t arrays, size_t spacing) {
    NNBI_ASSERT(is_whole(first, count) && is_whole(first, spacing));
    for (real *v = first; v < (real *)first + count; v += LANES) {
        vec sum = load(v);
        for (size_t i = 1; i < arrays; i++)
            sum += load(v + i * spacing);
        sum /= (real)arrays;
        for (size_t i = 0; i < arrays; i++)
            store(v + i * spacing, sum);
    }
}

void VARIANT(copy_lines)(void *to, size_t to_stride, const void *from, size_t from_stride,
                         size_t lines, size_t length, bool shared) {
    NNBI_ASSERT(is_whole(to, length) && is_whole(to, to_stride) && length <= to_stride);
    for (size_t line = 0; line < lines; line++)
        for (size_t i = 0; i < length; i += LANES)
            store_for(shared, (real *)to + line * to_stride + i,
                      load((const real *)from + line * from_stride + i));
}

/* In double, where the square of a float cannot overflow. */
double VARIANT(sum_squares)(const void *values, size_t count) {
    const real *x = values;
    doubles sums = {0};
    double total = 0;
    size_t i = 0;
    for (; i + LANES <= count; i += LANES) {
        doubles v = __builtin_convertvector(load(x + i), doubles);
        sums += v * v;
    }
    for (; i < count; i++)
        total += (double)x[i] * x[i];
    for (int lane = 0; lane < LANES; lane++)
        total += sums[lane];
    return total;
}
