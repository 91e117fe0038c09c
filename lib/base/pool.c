#include "base/pool.h"

#include "base/error.h"
#include "base/sizes.h"

#include <stdbool.h>
#include <stdlib.h>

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

nnb_status nnbi_check_room(size_t count, size_t size) {
    nnbi_pool trial = {0};
    nnbi_take_scratch(&trial, count, size);
    nnb_status status = trial.status;
    nnbi_release(&trial);
    return status;
}
