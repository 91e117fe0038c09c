/* The choice of instruction set. */
#include "base/error.h"
#include "simd/kernels.h"

#include <stdatomic.h>
#include <string.h>

typedef struct {
    const char *name;
    const nnbi_kernels *f32, *f64;
} instruction_set;

extern const nnbi_kernels nnbi_kernels_f32_baseline, nnbi_kernels_f64_baseline;
extern const nnbi_kernels nnbi_kernels_f32_avx2, nnbi_kernels_f64_avx2;
extern const nnbi_kernels nnbi_kernels_f32_avx512, nnbi_kernels_f64_avx512;

/* A processor that has one has those before it. */
static const instruction_set sets[] = {
    {"baseline", &nnbi_kernels_f32_baseline, &nnbi_kernels_f64_baseline},
#if defined(NNBI_AVX)
    {"avx2", &nnbi_kernels_f32_avx2, &nnbi_kernels_f64_avx2},
    {"avx512", &nnbi_kernels_f32_avx512, &nnbi_kernels_f64_avx512},
#endif
};

static _Atomic(const instruction_set *) chosen;

static const instruction_set *best(void) {
#if defined(NNBI_AVX)
    __builtin_cpu_init();
    if (__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq") &&
        __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512bw"))
        return &sets[2];
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"))
        return &sets[1];
#endif
    return &sets[0];
}

static const instruction_set *current(void) {
    const instruction_set *set = atomic_load_explicit(&chosen, memory_order_relaxed);
    if (!set) {
        set = best();
        atomic_store_explicit(&chosen, set, memory_order_relaxed);
    }
    return set;
}

const nnbi_kernels *nnbi_kernels_for(nnb_type type) {
    return type == NNB_F32 ? current()->f32 : current()->f64;
}

const char *nnbi_instruction_set(void) {
    return current()->name;
}

nnb_status nnb_set_instruction_set(const char *name) {
    const instruction_set *top = best();
    for (const instruction_set *set = sets; set <= top; set++)
        if (strcmp(set->name, name ? name : top->name) == 0) {
            atomic_store_explicit(&chosen, set, memory_order_relaxed);
            return NNB_OK;
        }
    return NNBI_FAIL(NNB_UNAVAILABLE, "no instruction set \"%s\" here; this processor's best is %s",
                     name, top->name);
}
