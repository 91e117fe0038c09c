/* This variant's table of kernels. */
#include "simd/variant.h"

#define TABLE_ENTRY(name) .name = VARIANT(name),

const nnbi_kernels VARIANT(kernels) = {TABLE_ENTRY(activations) TABLE_ENTRY(losses)
                                           FOR_EACH_KERNEL(TABLE_ENTRY)};
