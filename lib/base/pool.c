#define _DEFAULT_SOURCE // NOLINT: for madvise
#include "base/pool.h"

#include "base/error.h"
#include "base/sizes.h"

#include <stdbool.h>
#include <stdlib.h>
#include <sys/mman.h>

/* Large weights are walked across their lines, a page each; huge pages spare the TLB and most of
 * the page faults. It is only advice, and only on pages that lie wholly inside the block. */
static void prefer_huge_pages(void *block, size_t bytes) {
#ifdef MADV_HUGEPAGE
    const size_t page = 2 << 20, skipped = (page - (uintptr_t)block % page) % page;
    if (bytes >= skipped + page)
        madvise((char *)block + skipped, (bytes - skipped) / page * page, MADV_HUGEPAGE);
#else
    (void)block, (void)bytes;
#endif
}

/* A block starts with a pointer to the one before it. */
static void *take(nnbi_pool *pool, size_t count, size_t size, bool zeroed) {
    if (pool->status != NNB_OK)
        return NULL;
    size_t bytes = nnbi_plus(nnbi_times(count, size), 3 * (size_t)NNBI_LINE);
    if (bytes > PTRDIFF_MAX) {
        pool->status = NNBI_FAIL(NNB_TOO_LARGE, "the size of a buffer overflows");
        return NULL;
    }
    void **block = zeroed ? calloc(1, bytes) : malloc(bytes);
    if (!block) {
        pool->status = NNBI_FAIL(NNB_NO_MEMORY, "out of memory for %zu bytes", bytes);
        return NULL;
    }
    prefer_huge_pages(block, bytes);
    *block = pool->newest;
    pool->newest = block;
    char *start = (char *)(block + 1);
    return start + (NNBI_LINE - (uintptr_t)start % NNBI_LINE) % NNBI_LINE;
}

void *nnbi_take(nnbi_pool *pool, size_t count, size_t size) {
    return take(pool, count, size, true);
}

void *nnbi_take_scratch(nnbi_pool *pool, size_t count, size_t size) {
    return take(pool, count, size, false);
}

void nnbi_release(nnbi_pool *pool) {
    void **block = pool->newest;
    *pool = (nnbi_pool){0};
    while (block) {
        void **older = *block;
        free(block);
        block = older;
    }
}
