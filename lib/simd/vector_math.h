/* The exp family on vectors. Each polynomial is a Chebyshev interpolant of the function named above
 * it, computed in 60 digits, with an error well under half an ulp of the result. */
#ifndef NNBI_VECTOR_MATH_H
#define NNBI_VECTOR_MATH_H

#include "simd/vector.h"

#define MANTISSA_BITS BY_PRECISION(23, 52)
#define EXPONENT_BIAS BY_PRECISION(127, 1023)
#define LN2 0.69314718055994530942
#define COUNT(array) ((int)(sizeof(array) / sizeof *(array)))

/* Σ c[i] xⁱ, as even and odd halves for two short chains of dependent operations. */
INLINE vec polynomial(vec x, const double *c, int count) {
    vec x2 = x * x, halves[2];
    UNROLL for (int i = count - 1; i >= 0; i--) {
        halves[i % 2] = i >= count - 2 ? splat((real)c[i]) : halves[i % 2] * x2 + (real)c[i];
    }
    return halves[1] * x + halves[0];
}

/* x · scale = n ln 2 + r, for a whole n and |r| ≤ ln 2 / 2. `power` is 2^(n + shift), which
 * becomes 0 at an exponent of -EXPONENT_BIAS and ∞ at EXPONENT_BIAS + 1. */
typedef struct {
    vec n, power;
} octave;

INLINE octave octave_of(vec x, double scale, int shift) {
    /* Adding this rounds to a whole n, and leaves the biased exponent in the low bits. */
    const real rounder = (real)(3 * (1ULL << (MANTISSA_BITS - 1)) + EXPONENT_BIAS) + (real)shift;
    vec rounded = x * (real)(scale / LN2) + rounder;
    return (octave){rounded - rounder, (vec)((bits)rounded << MANTISSA_BITS)};
}

/* ln 2 in two parts, so that n times the first is exact. */
#define LN2_HIGH BY_PRECISION(0x1.62e4p-1F, 0x1.62e42fee00000p-1)
#define LN2_LOW BY_PRECISION(0x1.7f7d1cp-20F, 0x1.a39ef35793c76p-33)

/* exp(x) · 2^shift = power · (1 + excess), for x ≤ 0. */
typedef struct {
    vec power, excess;
} exponential;

INLINE exponential exp_parts(vec x, int shift) {
    /* (exp(r) - 1 - r) / r² for |r| ≤ ln 2 / 2 */
#if NNBI_BITS == 32
    static const double c[] = {0.5, 0.1666657667, 0.04166655421, 0.008363232884, 0.001392625083};
#else
    static const double c[] = {0.5,
                               0.16666666666666671,
                               0.0416666666666666698,
                               0.00833333333332608312,
                               0.00138888888888837112,
                               0.000198412698750022788,
                               0.0000248015873256774619,
                               2.75572551700008874e-6,
                               2.75572734787185805e-7,
                               2.51053127296221018e-8,
                               2.09147553258932022e-9};
#endif
    x = greater(splat((real)(-(EXPONENT_BIAS + shift) * LN2)), x);
    octave o = octave_of(x, 1, shift);
    vec r = x - o.n * LN2_HIGH - o.n * LN2_LOW;
    return (exponential){o.power, r * r * polynomial(r, c, COUNT(c)) + r};
}

INLINE vec exp_shifted(vec x, int shift) {
    exponential e = exp_parts(x, shift);
    return e.power * (e.excess + 1);
}

/* exp(x) - 1, for x ≤ 0. */
INLINE vec expm1_negative(vec x) {
    exponential e = exp_parts(x, 0);
    return e.power * e.excess + (e.power - 1);
}

/* For x ≤ 0. */
INLINE vec exp_negative(vec x) {
    return exp_shifted(x, 0);
}

/* f = r coth(r / unit), for a unit of 1 or 2 and |r / unit| ≤ ln 2 / 4. Then exp(2r / unit) = (f +
 * r) / (f - r): half the terms of a polynomial, for functions that end in a division anyway. */
INLINE vec times_coth(vec r, int unit) {
    /* (r coth r - 1) / r² as a function of r² */
#if NNBI_BITS == 32
    static const double c[] = {0.3333330950, -0.02215877355};
#else
    static const double c[] = {0.33333333333333323, -0.0222222222220509752, 0.00211640207081031077,
                               -0.000211635961662691954, 0.0000212159546082239061};
#endif
    vec r2 = r * r, sum = {0};
    UNROLL for (int i = COUNT(c) - 1; i >= 0; i--) {
        real term = (real)(c[i] / (unit == 2 ? 2 << 2 * i : 1));
        sum = i == COUNT(c) - 1 ? splat(term) : sum * r2 + term;
    }
    return sum * r2 + (real)unit;
}

/* With exp(2|z|) = s (f + r) / (f - r), both parts of the quotient share (s - 1)(f + r) / 2. So
 * nothing cancels near 0, and r < f keeps the result within 1. */
INLINE vec hyperbolic_tangent(vec z) {
    vec x = lesser(splat(24), absolute(z));
    octave o = octave_of(x, 2, -1);
    vec r = x - o.n * (real)(LN2 / 2), f = times_coth(r, 1);
    vec half_excess = o.power - (real)0.5, rising = f + r;
    return with_sign((half_excess * rising + r) / (half_excess * rising + f), z);
}

/* 2^shift / (1 + exp(-z)), with exp(-z) = s (f - r) / (f + r). */
INLINE vec shifted_sigmoid(vec z, int shift) {
    z = lesser(splat(48), greater(splat((real)(-(EXPONENT_BIAS + 1 + shift) * LN2)), z));
    octave o = octave_of(z, -1, -shift);
    vec r = z + o.n * LN2_HIGH + o.n * LN2_LOW, f = times_coth(r, 2), rising = f + r;
    return rising / (o.power * (f - r) + rising * (1 / (real)(1 << shift)));
}

INLINE vec sigmoid(vec z) {
    return shifted_sigmoid(z, 0);
}

/* log(1 + x) for 0 ≤ x ≤ 1, as 2 atanh(s/2) with s = x / (1 + x/2). */
INLINE vec log1p_unit(vec x) {
    /* (2 atanh(s/2) / s - 1) / s² as a function of s² ≤ 4/9 */
#if NNBI_BITS == 32
    static const double c[] = {0.08333333415, 0.01249990823, 0.002233777968, 0.0004239565586,
                               0.000113400045};
#else
    static const double c[] = {
        0.0833333333333333336,   0.0124999999999998508,    0.00223214285715625776,
        0.000434027777309311925, 0.0000887784174705210663, 0.0000187799608946051627,
        4.06957355696083247e-6,  8.95254444984679982e-7,   2.06855361840820595e-7,
        3.57253255631960263e-8,  1.86331007491622572e-8};
#endif
    vec s = x / (1 + (real)0.5 * x), s2 = s * s;
    return s * (s2 * polynomial(s2, c, COUNT(c)) + 1);
}

/* x = 2^exponent · mantissa, with a mantissa from 1 to below 2. */
typedef struct {
    vec exponent, mantissa;
} binade;

/* Both are for finite x ≥ 1. */
INLINE binade binade_of(vec x) {
    const vec whole = splat((real)(1ULL << MANTISSA_BITS));
    return (binade){(vec)((bits)x >> MANTISSA_BITS | (bits)whole) - (whole + EXPONENT_BIAS),
                    (vec)(((bits)x & (((real_unsigned)1 << MANTISSA_BITS) - 1)) | (bits)splat(1))};
}

INLINE vec log_above_one(vec x) {
    binade b = binade_of(x);
    return b.exponent * (real)LN2 + log1p_unit(b.mantissa - 1);
}

/* The logistic function, given e = exp(-|z|). */
INLINE vec logistic(vec z, vec e) {
    return choose(z < 0, e, splat(1)) / (1 + e);
}

/* Beyond this the normal tail is below an ulp of 1. */
#define NORMAL_TAIL_END BY_PRECISION(6, 9)

/* Φ(-x) exp(x²/2), for 0 ≤ x ≤ NORMAL_TAIL_END. */
INLINE vec scaled_normal_tail(vec x) {
    /* (that - ½) / t as a function of t = x / (x + 4) */
#if NNBI_BITS == 32
    static const double c[] = {-1.595769107, 2.404227698,   -2.106428327,  0.8705141666,
                               0.1138587838, -0.2368133988, 0.01900597049, 0.03285052392};
#else
    static const double c[] = {
        -1.59576912160573066,   2.40423087839421738,     -2.10653777016156048,
        0.87192493220598503,    0.105159327715344998,    -0.209087635238088826,
        -0.0243833843256889769, 0.0539415031457157921,   0.0183486845696610133,
        -0.0125803924859624918, -0.00552179268590619788, -0.012244734998303484,
        0.0277146476746347255,  -0.0351733622101541539,  0.0399299936049766727,
        -0.0300579875947946777, 0.0120879576756762181,   -0.00198167730559205742};
#endif
    vec t = x / (x + 4);
    return t * polynomial(t, c, COUNT(c)) + (real)0.5;
}

typedef struct {
    vec sine, cosine;
} circle_point;

/* z = n π/2 + r, with π/2 in three parts so that n times the first two is exact; then Taylor's
 * series for |r| ≤ π/4. The C library takes the rare z that are too large for that. */
INLINE circle_point sine_and_cosine(vec z) {
    static const double parts[] = {BY_PRECISION(0x1.92p0, 0x1.921fb544p0),
                                   BY_PRECISION(0x1.fb4p-12, 0x1.0b4611a6p-34),
                                   BY_PRECISION(0x1.4442d2p-24, 0x1.3198a2e037073p-69)};
    static const double odd[] = {
        -1 / 6.,        1 / 120.,        -1 / 5040.,          1 / 362880.,
        -1 / 39916800., 1 / 6227020800., -1 / 1307674368000., 1 / 355687428096000.};
    static const double even[] = {
        -1 / 2.,       1 / 24.,        -1 / 720.,         1 / 40320.,
        -1 / 3628800., 1 / 479001600., -1 / 87178291200., 1 / 20922789888000.};
    const real rounder = (real)(3ULL << (MANTISSA_BITS - 1)), limit = BY_PRECISION(0x1p12F, 0x1p20);
    vec rounded = z * (real)0.63661977236758134308 + rounder, n = rounded - rounder;
    vec r = z - n * (real)parts[0] - n * (real)parts[1] - n * (real)parts[2], r2 = r * r;
    vec s = r * r2 * polynomial(r2, odd, BY_PRECISION(4, 8)) + r;
    vec c = r2 * polynomial(r2, even, BY_PRECISION(5, 8)) + 1;
    mask swapped = ((mask)rounded & 1) != 0;
    bits sign = (bits)rounded >> 1 << (NNBI_BITS - 1);
    circle_point p = {(vec)((bits)choose(swapped, c, s) ^ sign),
                      (vec)((bits)choose(swapped, -s, c) ^ sign)};
    if (__builtin_expect(!all_finite(choose(absolute(z) > limit, splat(INFINITY), splat(0))), 0))
        for (int i = 0; i < LANES; i++)
            if (fabs(z[i]) > limit) {
                p.sine[i] = (real)sin(z[i]);
                p.cosine[i] = (real)cos(z[i]);
            }
    return p;
}

/* p = softmax(z) down one column of vectors, `stride` apart. Returns Σ exp(z - top), and gives
 * top, the greatest z. p may be z. */
INLINE vec softmax_column(real *p, const real *z, size_t units, size_t stride, vec *top) {
    vec greatest = load(z), total = {0};
    for (size_t u = 1; u < units; u++)
        greatest = greater(greatest, load(z + u * stride));
    for (size_t u = 0; u < units; u++) {
        vec e = exp_negative(load(z + u * stride) - greatest);
        store(p + u * stride, e);
        total += e;
    }
    vec inverse = 1 / total;
    for (size_t u = 0; u < units; u++)
        store(p + u * stride, load(p + u * stride) * inverse);
    *top = greatest;
    return total;
}

#endif
