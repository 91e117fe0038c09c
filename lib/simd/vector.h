/* One vector vocabulary for every precision and instruction set. */
#ifndef NNBI_VECTOR_H
#define NNBI_VECTOR_H

#include "base/assert.h"
#include "simd/variant.h"

#include <float.h>
#include <math.h>
#include <string.h>

#if defined(__AVX512F__)
#define VECTOR_BYTES 64
#elif defined(__AVX2__)
#define VECTOR_BYTES 32
#else
#define VECTOR_BYTES 16
#endif

#define LANES (VECTOR_BYTES * 8 / NNBI_BITS)

#if NNBI_BITS == 32
typedef float real;
typedef int32_t real_bits;
typedef uint32_t real_unsigned;
#define REAL_TYPE NNB_F32
#define BY_PRECISION(single, twice) single
#else
typedef double real;
typedef int64_t real_bits;
typedef uint64_t real_unsigned;
#define REAL_TYPE NNB_F64
#define BY_PRECISION(single, twice) twice
#endif

typedef real vec __attribute__((vector_size(VECTOR_BYTES)));
/* The result of a comparison: all ones where it holds. */
typedef real_bits mask __attribute__((vector_size(VECTOR_BYTES)));
typedef real_unsigned bits __attribute__((vector_size(VECTOR_BYTES)));
/* LANES floats and LANES doubles, whatever `real` is. */
typedef float floats __attribute__((vector_size(LANES * 4)));
typedef double doubles __attribute__((vector_size(LANES * 8)));

enum { PER_LINE = NNBI_CACHE_LINE / sizeof(real) };

/* One vector's operations wait for each other, so the compiler is given several to interleave. */
enum { GROUP = VECTOR_BYTES >= 32 ? 4 : 2 };

#define INLINE static inline __attribute__((always_inline))
#define UNROLL _Pragma("GCC unroll 20")

#if defined(__x86_64__)
#include <immintrin.h>
#if VECTOR_BYTES == 64
#define X86(op) BY_PRECISION(_mm512_##op##_ps, _mm512_##op##_pd)
#elif VECTOR_BYTES == 32
#define X86(op) BY_PRECISION(_mm256_##op##_ps, _mm256_##op##_pd)
#else
#define X86(op) BY_PRECISION(_mm_##op##_ps, _mm_##op##_pd)
#endif
#endif

/* f(0, s), f(1, s) ... for each lane. */
/* clang-format off */
#if LANES == 2
#define EACH_LANE(f, s) f(0, s), f(1, s)
#elif LANES == 4
#define EACH_LANE(f, s) f(0, s), f(1, s), f(2, s), f(3, s)
#elif LANES == 8
#define EACH_LANE(f, s) f(0, s), f(1, s), f(2, s), f(3, s), f(4, s), f(5, s), f(6, s), f(7, s)
#else
#define EACH_LANE(f, s) f(0, s), f(1, s), f(2, s), f(3, s), f(4, s), f(5, s), f(6, s), f(7, s), \
    f(8, s), f(9, s), f(10, s), f(11, s), f(12, s), f(13, s), f(14, s), f(15, s)
#endif
/* clang-format on */

/* Lane i of the result is lane f(i, s) of a and b joined. */
#if defined(__clang__)
#define SHUFFLE(a, b, f, s) __builtin_shufflevector(a, b, EACH_LANE(f, s))
#else
#define SHUFFLE(a, b, f, s) __builtin_shuffle(a, b, (mask){EACH_LANE(f, s)})
#endif

#define SAME_VALUE(i, s) (s)
#define LANE_NUMBER(i, s) (i)
#define PARTNER(i, s) (((i) ^ (s)) % LANES)
/* Processors shuffle fastest within blocks of 16 bytes, or by whole blocks. INTERLEAVE takes half
 * `s` of each block of two vectors, by turns; ALTERNATE takes their even or their odd blocks. */
#define BLOCK (128 / NNBI_BITS)
#define INTERLEAVE(i, s) ((i) % 2 * LANES + (i) / BLOCK * BLOCK + (s) * BLOCK / 2 + (i) % BLOCK / 2)
#define ALTERNATE(i, s) (((i) / BLOCK * 2 + (s)) * BLOCK + (i) % BLOCK)

INLINE vec splat(real value) {
    return (vec){EACH_LANE(SAME_VALUE, value)};
}

INLINE vec load(const real *from) {
    vec v;
    memcpy(&v, from, sizeof v);
    return v;
}

INLINE void store(real *to, vec v) {
    memcpy(to, &v, sizeof v);
}

/* An aligned store. If `shared`, other threads read it after nnbi_team_wait or the task's end, and
 * it goes past the caches: an ordinary store must first take the cache line back from the cores
 * that read it last time, which costs up to ten times as much. */
INLINE void store_for(bool shared, real *to, vec v) {
#ifdef X86
    if (shared) {
        X86(stream)(to, v);
        return;
    }
#endif
    (void)shared;
    store(to, v);
}

/* For assertions: whether `count` elements at `memory` are whole, aligned cache lines. */
INLINE bool is_whole(const void *memory, size_t count) {
    return nnbi_is_aligned(memory) && nnbi_is_padded(count, sizeof(real));
}

/* a · b + c, rounded in the same way wherever it is inlined. */
INLINE vec multiply_add(vec a, vec b, vec c) {
#if defined(X86) && defined(__FMA__)
    return X86(fmadd)(a, b, c);
#else
    return a * b + c;
#endif
}

INLINE mask first_lanes(size_t count) {
    return (mask){EACH_LANE(LANE_NUMBER, 0)} < (real_bits)count;
}

INLINE vec choose(mask where, vec yes, vec no) {
    return (vec)((where & (mask)yes) | (~where & (mask)no));
}

#ifdef X86
/* GCC makes a minimum or maximum with a constant into a comparison and a blend, which is slower. */
INLINE vec unknown(vec v) {
    __asm__("" : "+v"(v));
    return v;
}
#endif

INLINE vec absolute(vec v) {
    return (vec)((bits)v & ~(bits)splat(-(real)0));
}

/* v with the sign of `from`. */
INLINE vec with_sign(vec v, vec from) {
    return (vec)((bits)v ^ (((bits)v ^ (bits)from) & (bits)splat(-(real)0)));
}

INLINE vec minus_absolute(vec v) {
    return (vec)((bits)v | (bits)splat(-(real)0));
}

/* Both give b where either is NaN. */
INLINE vec greater(vec a, vec b) {
#ifdef X86
    return X86(max)(unknown(a), unknown(b));
#else
    return choose(a > b, a, b);
#endif
}

INLINE vec lesser(vec a, vec b) {
#ifdef X86
    return X86(min)(unknown(a), unknown(b));
#else
    return choose(a < b, a, b);
#endif
}

INLINE bool all_finite(vec v) {
#if VECTOR_BYTES == 64
    return !BY_PRECISION(_mm512_fpclass_ps_mask, _mm512_fpclass_pd_mask)(v, 0x99); /* NaN, ±∞ */
#elif defined(X86)
    return !X86(movemask)((vec)(v * 0 != 0));
#else
    for (int i = 0; i < LANES; i++)
        if (!isfinite(v[i]))
            return false;
    return true;
#endif
}

/* For v ≥ 0, within 2 ulp. AVX-512 refines an estimate, which leaves the divider free. */
INLINE vec square_root(vec v) {
#if VECTOR_BYTES == 64
    vec inverse = X86(rsqrt14)(greater(splat(BY_PRECISION(FLT_MIN, DBL_MIN)), v));
    vec root = v * inverse, half = (real)0.5 * inverse;
#if NNBI_BITS == 64
    vec error = 0.5 - root * half;
    root += root * error;
    half += half * error;
#endif
    return root + half * (v - root * root);
#elif defined(X86)
    return X86(sqrt)(v);
#else
    for (int i = 0; i < LANES; i++)
        v[i] = BY_PRECISION(sqrtf, sqrt)(v[i]);
    return v;
#endif
}

/* v with neighbouring blocks of `size` lanes swapped. */
INLINE vec swap_blocks(vec v, int size) {
    switch (size) {
    case 1:
        return SHUFFLE(v, v, PARTNER, 1);
    case 2:
        return SHUFFLE(v, v, PARTNER, 2);
    case 4:
        return SHUFFLE(v, v, PARTNER, 4);
    default:
        return SHUFFLE(v, v, PARTNER, 8);
    }
}

/* Every lane gets the sum, or the greatest, of all lanes. */
INLINE vec sum_lanes(vec v) {
    UNROLL for (int size = LANES / 2; size > 0; size /= 2) v += swap_blocks(v, size);
    return v;
}

INLINE vec greatest_lane(vec v) {
    UNROLL for (int size = LANES / 2; size > 0; size /= 2) v = greater(v, swap_blocks(v, size));
    return v;
}

/* Transposes the blocks of vectors that are a block's length apart. */
INLINE void transpose_blocks(vec square[LANES]) {
    UNROLL for (int done = 1; done < LANES / BLOCK; done *= 2) {
        vec next[LANES];
        UNROLL for (int i = 0; i < LANES / 2; i++) {
            int from = i + i / BLOCK * BLOCK;
            next[i] = SHUFFLE(square[from], square[from + BLOCK], ALTERNATE, 0);
            next[i + LANES / 2] = SHUFFLE(square[from], square[from + BLOCK], ALTERNATE, 1);
        }
        UNROLL for (int i = 0; i < LANES; i++) square[i] = next[i];
    }
}

/* Transposes within the blocks of neighbouring vectors. */
INLINE void transpose_in_blocks(vec square[LANES]) {
    UNROLL for (int done = 1; done < BLOCK; done *= 2) {
        vec next[LANES];
        UNROLL for (int i = 0; i < LANES; i += 2) {
            int from = i / BLOCK * BLOCK + i % BLOCK / 2;
            next[i] = SHUFFLE(square[from], square[from + BLOCK / 2], INTERLEAVE, 0);
            next[i + 1] = SHUFFLE(square[from], square[from + BLOCK / 2], INTERLEAVE, 1);
        }
        UNROLL for (int i = 0; i < LANES; i++) square[i] = next[i];
    }
}

/* The two steps commute. These orders let the compiler drop the most work where only the leading
 * columns are wanted, or only the leading rows are given. */
INLINE void transpose_to_leading(vec square[LANES]) {
    transpose_blocks(square);
    transpose_in_blocks(square);
}

INLINE void transpose_from_leading(vec square[LANES]) {
    transpose_in_blocks(square);
    transpose_blocks(square);
}

/* Copies `bytes`, a multiple of 4, into or out of `size` bytes of registers, and touches no memory
 * past them. A load leaves zeros in the rest. */
INLINE void load_part(void *registers, size_t size, const void *from, size_t bytes) {
    if (bytes == size) {
        memcpy(registers, from, size);
        return;
    }
#if VECTOR_BYTES == 64
    if (bytes <= 32) { /* less often across two cache lines */
        __m512 v =
            _mm512_zextps256_ps512(_mm256_maskz_loadu_ps((__mmask8)((1U << bytes / 4) - 1), from));
        memset(registers, 0, size);
        memcpy(registers, &v, nnbi_min(size, VECTOR_BYTES));
        return;
    }
#endif
#if VECTOR_BYTES > 16
    UNROLL for (size_t done = 0; done < size; done += VECTOR_BYTES) {
        const float *piece = (const float *)((const char *)from + done);
#if VECTOR_BYTES == 64
        __m512 v = _mm512_maskz_loadu_ps((__mmask16)(((1ULL << bytes / 4) - 1) >> done / 4), piece);
#else
        __m256i wanted = _mm256_cmpgt_epi32(_mm256_set1_epi32((int)bytes - (int)done),
                                            _mm256_setr_epi32(0, 4, 8, 12, 16, 20, 24, 28));
        __m256 v = _mm256_maskload_ps(piece, wanted);
#endif
        memcpy((char *)registers + done, &v, nnbi_min(size, VECTOR_BYTES));
    }
#else
    memset(registers, 0, size);
    memcpy(registers, from, bytes);
#endif
}

INLINE void store_part(void *to, size_t bytes, const void *registers, size_t size) {
    if (bytes == size) {
        memcpy(to, registers, size);
        return;
    }
#if VECTOR_BYTES == 64
    /* The empty statements keep GCC from a masked extraction, which faults on masked lanes too. */
    if (bytes <= 16) {
        __m128 v = _mm_loadu_ps(registers);
        __asm__("" : "+v"(v));
        _mm_mask_storeu_ps(to, (__mmask8)((1U << bytes / 4) - 1), v);
        return;
    }
    if (bytes <= 32) {
        __m256 v = _mm256_loadu_ps(registers);
        __asm__("" : "+v"(v));
        _mm256_mask_storeu_ps(to, (__mmask8)((1U << bytes / 4) - 1), v);
        return;
    }
    UNROLL for (size_t done = 0; done < size; done += VECTOR_BYTES) {
        __m512 v = {0};
        memcpy(&v, (const char *)registers + done, nnbi_min(size, VECTOR_BYTES));
        _mm512_mask_storeu_ps((char *)to + done, (__mmask16)(((1ULL << bytes / 4) - 1) >> done / 4),
                              v);
    }
#else
    for (size_t done = 0; done < bytes; done += 4) /* masked stores are slow on some AVX2 cores */
        memcpy((char *)to + done, (const char *)registers + done, 4);
#endif
}

#endif
