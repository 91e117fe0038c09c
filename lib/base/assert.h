/* What the code relies on. It is checked only in a build with NNBLAS_ASSERTIONS, since the library
 * otherwise never aborts. */
#ifndef NNBI_ASSERT_H
#define NNBI_ASSERT_H

#include "base/sizes.h"

#ifdef NNBI_ASSERTIONS
#undef NDEBUG
#include <assert.h>
#define NNBI_ASSERT(condition) assert(condition)
#else
#define NNBI_ASSERT(condition) ((void)sizeof(!(condition)))
#endif

static inline bool nnbi_is_aligned(const void *memory) {
    return (uintptr_t)memory % NNBI_CACHE_LINE == 0;
}

/* Whether `count` elements are whole cache lines. */
static inline bool nnbi_is_padded(size_t count, size_t element_size) {
    return nnbi_pad(count, element_size) == count;
}

#endif
