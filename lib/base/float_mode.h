/* The floating-point mode that the library computes in: round to nearest, no traps, and results
 * flushed to zero, since denormal Adam moments are slow. The host gets its mode and flags back. */
#ifndef NNBI_FLOAT_MODE_H
#define NNBI_FLOAT_MODE_H

#include <fenv.h>

#if defined(__x86_64__)
#include <xmmintrin.h>

typedef unsigned nnbi_float_mode;

static inline nnbi_float_mode nnbi_get_float_mode(void) {
    return _mm_getcsr();
}

static inline void nnbi_set_float_mode(nnbi_float_mode mode) {
    __asm__ volatile("ldmxcsr %0" : : "m"(mode) : "memory");
}

/* Returns the host's mode, for nnbi_set_float_mode. */
static inline nnbi_float_mode nnbi_enter_float_mode(void) {
    nnbi_float_mode host = nnbi_get_float_mode();
    nnbi_set_float_mode((host & _MM_EXCEPT_MASK) | _MM_MASK_MASK | _MM_FLUSH_ZERO_ON);
    return host;
}

#else

typedef fenv_t nnbi_float_mode;

static inline nnbi_float_mode nnbi_get_float_mode(void) {
    fenv_t mode;
    fegetenv(&mode);
    return mode;
}

static inline void nnbi_set_float_mode(nnbi_float_mode mode) {
    fesetenv(&mode);
}

static inline nnbi_float_mode nnbi_enter_float_mode(void) {
    fenv_t host;
    feholdexcept(&host);
    fesetround(FE_TONEAREST);
#if defined(__aarch64__)
    unsigned long control;
    __asm__ volatile("mrs %0, fpcr" : "=r"(control));
    __asm__ volatile("msr fpcr, %0" : : "r"(control | 1UL << 24) : "memory"); /* FZ */
#endif
    return host;
}

#endif
#endif
