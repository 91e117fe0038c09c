#ifndef PEAK_H
#define PEAK_H

#include <stddef.h>

/* Each does some floating-point operations and stores how many, as a double. */
void fma_chains_baseline(void *flops);
void fma_chains_avx2(void *flops);
void fma_chains_avx512(void *flops);

#endif
