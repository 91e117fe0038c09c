/* Independent chains of fused multiply-adds in registers, compiled once an instruction set. */
#include "peak.h"

typedef float vector __attribute__((vector_size(VECTOR_BYTES)));

void FMA_CHAINS(void *flops) {
    enum { CHAINS = 12, STEPS = 10000 };
    static volatile float one = 1, sink;
    vector sums[CHAINS], factor = (vector){0} + one / 2;
    for (int c = 0; c < CHAINS; c++)
        sums[c] = (vector){0} + one * (float)c;
    for (int step = 0; step < STEPS; step++) {
#pragma GCC unroll 12
        for (int c = 0; c < CHAINS; c++)
            sums[c] = sums[c] * factor + factor;
    }
    for (int c = 1; c < CHAINS; c++)
        sums[0] += sums[c];
    for (size_t lane = 0; lane < VECTOR_BYTES / sizeof(float); lane++)
        sink = sink + sums[0][lane];
    *(double *)flops = 2.0 * CHAINS * STEPS * VECTOR_BYTES / sizeof(float);
}
