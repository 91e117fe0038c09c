/* The row kernel: a layer's product for one sample at a time. Its sums are ordered as
 * nnbi_tile_product describes, with the bias as the last term. */
#include "simd/vector.h"

enum {
    ACCUMULATORS = 8,   /* independent sums that keep the FMA units busy */
    SHORT_LINE = 256,   /* bytes, up to which a whole line is summed in registers */
    BAND_BYTES = 16384, /* of the matrix at a time, so that all vectors find it in L1 */
    BAND_MIN = 8,
    BAND_MAX = BAND_BYTES / SHORT_LINE
};

size_t VARIANT(row_chains)(bool dots, size_t length) {
    size_t padded = nnbi_pad(length, sizeof(real));
    if (dots)
        return LANES;
    if (padded * sizeof(real) > SHORT_LINE)
        return 1;
    return padded <= 2 * LANES ? 4 : 2;
}

INLINE void add_line(vec *sums, real in, const real *line, int vectors) {
    UNROLL for (int v = 0; v < vectors; v++) {
        sums[v] = multiply_add(splat(in), load(line + v * LANES), sums[v]);
    }
}

/* out[0 .. vectors) = Σ_i in[i] · line_i, with the lines dealt to `chains` sums. */
INLINE void combine_short(real *out, const nnbi_row_product *p, const real *in, const real *line,
                          int vectors, int chains) {
    const size_t lines = p->lines, stride = p->stride;
    vec sums[ACCUMULATORS];
    UNROLL for (int s = 0; s < chains * vectors; s++) sums[s] = splat(0);
    size_t i = 0;
    for (; i + (size_t)chains <= lines; i += (size_t)chains) {
        UNROLL for (int c = 0; c < chains; c++, line += stride) {
            add_line(sums + c * vectors, in[i + (size_t)c], line, vectors);
        }
    }
    UNROLL for (int c = 0; c < chains; c++, i++, line += stride) {
        if (i < lines + p->biased)
            add_line(sums + c * vectors, i < lines ? in[i] : 1, line, vectors);
    }
    UNROLL for (int v = 0; v < vectors; v++) {
        UNROLL for (int half = chains / 2; half > 0; half /= 2) {
            UNROLL for (int c = 0; c < half; c++) {
                sums[c * vectors + v] += sums[(c + half) * vectors + v];
            }
        }
        store(out + v * LANES, sums[v]);
    }
}

static void combine_short_lines(const nnbi_row_product *p, size_t length, const real *in,
                                real *out) {
    const real *first = p->matrix;
    if (length == LANES) {
        combine_short(out, p, in, first, 1, 4);
    } else if (length == 2 * LANES) {
        combine_short(out, p, in, first, 2, 4);
    } else if (length == 3 * LANES) {
        combine_short(out, p, in, first, 3, 2);
    } else {
        size_t j = 0;
        for (; j + 4 * LANES <= length; j += 4 * LANES)
            combine_short(out + j, p, in, first + j, 4, 2);
        if (j < length)
            combine_short(out + j, p, in, first + j, 2, 2);
    }
}

/* The lines of a band whose input is not zero. After a ReLU that halves the memory read. */
typedef struct {
    const real *lines[BAND_MAX];
    real inputs[BAND_MAX];
    size_t count;
} active_lines;

INLINE void add_active(real *out, const active_lines *active, size_t j, int vectors) {
    vec sums[ACCUMULATORS];
    UNROLL for (int v = 0; v < vectors; v++) sums[v] = load(out + j + v * LANES);
    for (size_t i = 0; i < active->count; i++)
        add_line(sums, active->inputs[i], active->lines[i] + j, vectors);
    UNROLL for (int v = 0; v < vectors; v++) store(out + j + v * LANES, sums[v]);
}

static void add_band(const nnbi_row_product *p, size_t length, nnbi_range band, const real *in,
                     real *out) {
    active_lines active;
    size_t count = 0, j = 0;
    for (size_t i = band.first; i < band.first + band.count; i++) {
        active.lines[count] = (const real *)p->matrix + i * p->stride;
        active.inputs[count] = i < p->lines ? in[i] : 1;
        count += active.inputs[count] != 0;
    }
    active.count = count;
    UNROLL for (int vectors = ACCUMULATORS; vectors > 0; vectors /= 2) {
        for (; j + (size_t)vectors * LANES <= length; j += (size_t)vectors * LANES)
            add_active(out, &active, j, vectors);
    }
}

void VARIANT(combine_lines)(const nnbi_row_product *p, const void *in, void *out) {
    size_t length = nnbi_pad(p->length, sizeof(real)), bytes = length * sizeof(real);
    size_t end = p->count * p->spacing;
    NNBI_ASSERT(is_whole(out, p->spacing) && length <= p->stride && length <= p->spacing);
    if (bytes <= SHORT_LINE) {
        for (size_t r = 0; r < end; r += p->spacing)
            combine_short_lines(p, length, (const real *)in + r, (real *)out + r);
        return;
    }
    for (size_t r = 0; r < end; r += p->spacing)
        memset((real *)out + r, 0, bytes);
    /* Each output is one sum in the order of the lines, so the bands do not change its bits. */
    size_t height = nnbi_max(BAND_MIN, BAND_BYTES / bytes), terms = p->lines + p->biased;
    for (size_t first = 0; first < terms; first += height) {
        nnbi_range band = {first, nnbi_min(height, terms - first)};
        for (size_t r = 0; r < end; r += p->spacing)
            add_band(p, length, band, (const real *)in + r, (real *)out + r);
    }
}

/* Returns `result` with the dot products of `count` lines, from `first`, in their lanes. */
INLINE vec dot_group(const nnbi_row_product *p, size_t first, int count, const real *in,
                     vec result) {
    const real *line = (const real *)p->matrix + first * p->stride;
    vec sums[4] = {0};
    size_t j = 0;
    for (; j + LANES <= p->length; j += LANES) {
        UNROLL for (int c = 0; c < count; c++) {
            sums[c] = multiply_add(load(in + j), load(line + (size_t)c * p->stride + j), sums[c]);
        }
    }
    size_t rest = p->length - j;
    if (rest || p->biased) { /* the bias meets a 1 */
        vec tail = choose(first_lanes(rest + p->biased), splat(1), splat(0));
        tail = choose(first_lanes(rest), load(in + j), tail);
        UNROLL for (int c = 0; c < count; c++) {
            sums[c] = multiply_add(tail, load(line + (size_t)c * p->stride + j), sums[c]);
        }
    }
    UNROLL for (int c = 0; c < count; c++) {
        result = choose(first_lanes((first + (size_t)c) % LANES), result, sum_lanes(sums[c]));
    }
    return result;
}

void VARIANT(dot_lines)(const nnbi_row_product *p, const void *in, void *out) {
    enum { TOGETHER = LANES < 4 ? LANES : 4 };
    NNBI_ASSERT(nnbi_is_aligned(out) && nnbi_is_padded(p->stride, sizeof(real)));
    for (size_t first = 0; first < nnbi_pad(p->lines, sizeof(real)); first += LANES)
        for (size_t r = 0; r < p->count * p->spacing; r += p->spacing) {
            size_t i = first, end = nnbi_min(first + LANES, p->lines);
            vec result = {0};
            for (; i + TOGETHER <= end; i += TOGETHER)
                result = dot_group(p, i, TOGETHER, (const real *)in + r, result);
            for (; i < end; i++)
                result = dot_group(p, i, 1, (const real *)in + r, result);
            store((real *)out + r + first, result);
        }
}

/* Elements j ... of a factor's vector; past its end, the bias's 1 and then zeros. */
INLINE vec factor_at(nnbi_row_factor f, size_t offset, size_t j) {
    if (j + LANES <= f.length)
        return load((const real *)f.vectors + offset + j);
    if (j > f.length)
        return splat(0);
    vec tail = choose(first_lanes(f.length - j + f.biased), splat(1), splat(0));
    return choose(first_lanes(f.length - j), load((const real *)f.vectors + offset + j), tail);
}

/* `vectors` of each line, from element j on. */
INLINE void outer_strip(const nnbi_outer_product *p, real *to, size_t j, int vectors) {
    const size_t first = p->lines.first, end = first + p->lines.count, stride = p->stride,
                 length = p->x.length;
    for (size_t offset = 0; offset < p->count * p->spacing; offset += p->spacing) {
        const real *x = (const real *)p->x.vectors + offset;
        vec y[ACCUMULATORS];
        UNROLL for (int v = 0; v < vectors; v++) y[v] =
            factor_at(p->y, offset, j + (size_t)v * LANES);
        real *line = to + j;
        for (size_t i = first; i < end; i++, line += stride) {
            vec factor = splat(i < length ? x[i] : 1);
            UNROLL for (int v = 0; v < vectors; v++) {
                store(line + v * LANES,
                      offset ? factor * y[v] + load(line + v * LANES) : factor * y[v]);
            }
        }
    }
}

void VARIANT(outer_products)(const nnbi_outer_product *product, void *to) {
    size_t length = nnbi_pad(product->y.length + product->y.biased, sizeof(real)), j = 0;
    NNBI_ASSERT(is_whole(to, product->stride) && length <= product->stride);
    UNROLL for (int vectors = ACCUMULATORS; vectors > 0; vectors /= 2) {
        for (; j + (size_t)vectors * LANES <= length; j += (size_t)vectors * LANES)
            outer_strip(product, to, j, vectors);
    }
}

void VARIANT(unit_vector)(void *to, size_t index, size_t length) {
    for (size_t j = 0; j < nnbi_pad(length, sizeof(real)); j += LANES) {
        mask here = (mask){EACH_LANE(LANE_NUMBER, 0)} == (real_bits)(index - j);
        store((real *)to + j, choose(here, splat(1), splat(0)));
    }
}

/* `count` elements that are `step` apart, then zeros. Built in a register, since a vector load
 * would wait for scalar stores. */
INLINE vec gather(const real *from, size_t step, size_t count) {
    vec v = {0};
    for (size_t i = 0; i < nnbi_min(count, LANES); i++)
        v = choose((mask){EACH_LANE(LANE_NUMBER, 0)} == (real_bits)i, splat(from[i * step]), v);
    return v;
}

void VARIANT(rows_to_tile)(void *tile, const void *rows, size_t units, size_t count,
                           size_t spacing) {
    for (size_t u = 0; u < units; u++)
        for (size_t t = 0; t < PER_LINE; t += LANES)
            store((real *)tile + u * PER_LINE + t,
                  t < count ? gather((const real *)rows + t * spacing + u, spacing, count - t)
                            : splat(0));
}

void VARIANT(tile_to_rows)(void *rows, const void *tile, size_t units, size_t count,
                           size_t spacing) {
    for (size_t t = 0; t < count; t++)
        for (size_t u = 0; u < units; u += LANES)
            store((real *)rows + t * spacing + u,
                  gather((const real *)tile + u * PER_LINE + t, PER_LINE, units - u));
}
