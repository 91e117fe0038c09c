/* Arithmetic on sizes. */
#ifndef NNBI_SIZES_H
#define NNBI_SIZES_H

#include <stdckdint.h>
#include <stddef.h>
#include <stdint.h>

/* Bytes in a cache line and in the widest vector: the unit of all alignment and padding. */
enum { NNBI_CACHE_LINE = 64 };

/* A matrix of more than this is taken to come from beyond a core's own caches. */
enum { NNBI_CACHED_BYTES = 2 << 20 };

static inline size_t nnbi_min(size_t a, size_t b) {
    return a < b ? a : b;
}

static inline size_t nnbi_max(size_t a, size_t b) {
    return a > b ? a : b;
}

static inline size_t nnbi_divide_up(size_t a, size_t b) {
    return a / b + (a % b != 0);
}

/* Elements of 4 or 8 bytes in a cache line. */
static inline size_t nnbi_per_cache_line(size_t element_size) {
    return element_size == 4 ? NNBI_CACHE_LINE / 4 : NNBI_CACHE_LINE / 8;
}

/* count, rounded up to whole cache lines. */
static inline size_t nnbi_pad(size_t count, size_t element_size) {
    size_t mask = nnbi_per_cache_line(element_size) - 1;
    return (count + mask) & ~mask;
}

/* A stride for lines of `count`: padded, and not such that a column falls in a few cache sets. */
static inline size_t nnbi_line_stride(size_t count, size_t element_size) {
    size_t stride = nnbi_pad(count, element_size);
    return stride * element_size % 512 == 0 ? stride + nnbi_per_cache_line(element_size) : stride;
}

/* These saturate, so that an overflow ends as an allocation that is refused. */
static inline size_t nnbi_times(size_t a, size_t b) {
    size_t product;
    return ckd_mul(&product, a, b) ? SIZE_MAX : product;
}

static inline size_t nnbi_plus(size_t a, size_t b) {
    size_t sum;
    return ckd_add(&sum, a, b) ? SIZE_MAX : sum;
}

/* floor(a · b / c), whatever the size of the product. */
static inline size_t nnbi_rescale(size_t a, size_t b, size_t c) {
    size_t product;
    if (!ckd_mul(&product, a, b))
        return product / c;
    return (size_t)(__extension__((unsigned __int128)a * b / c));
}

typedef struct {
    size_t first, count;
} nnbi_range;

/* Share `part` of `parts` nearly equal ones of [0, count), cut at multiples of `granule`. */
static inline nnbi_range nnbi_share(size_t count, size_t granule, size_t part, size_t parts) {
    if (parts == 1)
        return (nnbi_range){0, count};
    size_t granules = nnbi_divide_up(count, granule);
    size_t first = nnbi_min(nnbi_divide_up(granules * part, parts) * granule, count);
    size_t end = nnbi_min(nnbi_divide_up(granules * (part + 1), parts) * granule, count);
    return (nnbi_range){first, end - first};
}

/* &base[index], for elements whose type is known only at run time. */
static inline void *nnbi_at(const void *base, size_t index, size_t element_size) {
    return (char *)base + index * element_size;
}

#endif
