#include "peak.h"
#include "harness.h"

#include <string.h>

double fma_peak(nnb_type type) {
    void (*chains)(void *) = fma_chains_baseline;
#if defined(NNBI_AVX)
    const char *set = nnb_get_backend().instruction_set;
    if (strcmp(set, "baseline") != 0)
        chains = strcmp(set, "avx2") == 0 ? fma_chains_avx2 : fma_chains_avx512;
#endif
    double flops = 0, seconds = best_time(chains, &flops, 0.1);
    return flops / seconds / (type == NNB_F32 ? 1 : 2);
}
