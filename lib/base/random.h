/* Seeded random numbers (SplitMix64), apart from the host's rand(). */
#ifndef NNBI_RANDOM_H
#define NNBI_RANDOM_H

#include <stddef.h>
#include <stdint.h>
#include <string.h>

static inline uint64_t nnbi_random(uint64_t *state) {
    uint64_t z = *state += 0x9e3779b97f4a7c15U;
    z = (z ^ (z >> 30)) * 0xbf58476d1ce4e5b9U;
    z = (z ^ (z >> 27)) * 0x94d049bb133111ebU;
    return z ^ (z >> 31);
}

/* The state of an independent stream, one for each key. */
static inline uint64_t nnbi_stream(uint64_t seed, uint64_t key) {
    uint64_t state = nnbi_random(&seed) ^ key;
    return nnbi_random(&state);
}

/* A value as a key. */
static inline uint64_t nnbi_bits_of(double value) {
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

/* In [-1, 1). */
static inline double nnbi_random_signed(uint64_t *state) {
    return (double)(nnbi_random(state) >> 11) * 0x1p-52 - 1;
}

/* In [0, bound). */
static inline size_t nnbi_random_below(uint64_t *state, size_t bound) {
    return (size_t)(__extension__((unsigned __int128)nnbi_random(state) * bound >> 64));
}

#endif
