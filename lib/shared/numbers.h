/* Numbers as files store them: in safetensors, ONNX and .npy. */
#ifndef NNBI_SHARED_NUMBERS_H
#define NNBI_SHARED_NUMBERS_H

#include <math.h>
#include <stddef.h>
#include <stdint.h>

static inline uint64_t nnbi_bits_at(const void *start, size_t size, bool big_endian) {
    const unsigned char *bytes = start;
    uint64_t bits = 0;
    for (size_t b = 0; b < size; b++)
        bits = bits << 8 | bytes[big_endian ? b : size - 1 - b];
    return bits;
}

/* IEEE's binary16, by hand since not every processor has _Float16. */
static inline double nnbi_half_of(uint64_t bits) {
    int exponent = (int)(bits >> 10 & 31);
    double fraction = (double)(bits & 1023);
    double size = exponent ? ldexp(1024 + fraction, exponent - 25) : ldexp(fraction, -24);
    if (exponent == 31)
        size = fraction > 0 ? NAN : INFINITY;
    return bits & 0x8000 ? -size : size;
}

static inline float nnbi_float_of(uint64_t bits) {
    union {
        uint32_t bits;
        float number;
    } both = {(uint32_t)bits};
    return both.number;
}

/* A bfloat16 is the upper half of a float. */
static inline float nnbi_bfloat_of(uint64_t bits) {
    return nnbi_float_of(bits << 16);
}

static inline double nnbi_double_of(uint64_t bits) {
    union {
        uint64_t bits;
        double number;
    } both = {bits};
    return both.number;
}

#endif
