#include "base/pool.h"

#include "base/error.h"
#include "base/sizes.h"

#include <stdlib.h>

/* The start of an allocation. */
typedef struct nnbi_pool_block {
    struct nnbi_pool_block *older;
    size_t bytes;
} block;

static void *allocate(nnbi_pool *pool, size_t count, size_t size, bool zeroed) {
    if (pool->status != NNB_OK)
        return NULL;
    size_t bytes = nnbi_plus(nnbi_times(count, size), 3 * (size_t)NNBI_CACHE_LINE);
    if (bytes > PTRDIFF_MAX) {
        pool->status = NNBI_FAIL(NNB_TOO_LARGE, "the size of a buffer overflows");
        return NULL;
    }
    block *b = zeroed ? calloc(1, bytes) : malloc(bytes);
    if (!b) {
        pool->status = NNBI_FAIL(NNB_NO_MEMORY, "out of memory for %zu bytes", bytes);
        return NULL;
    }
    *b = (block){pool->newest, bytes};
    pool->newest = b;
    char *start = (char *)(b + 1);
    return start + (NNBI_CACHE_LINE - (uintptr_t)start % NNBI_CACHE_LINE) % NNBI_CACHE_LINE;
}

void *nnbi_allocate(nnbi_pool *pool, size_t count, size_t size) {
    return allocate(pool, count, size, true);
}

void *nnbi_allocate_scratch(nnbi_pool *pool, size_t count, size_t size) {
    return allocate(pool, count, size, false);
}

void nnbi_free_pool(nnbi_pool *pool) {
    block *b = pool->newest;
    *pool = (nnbi_pool){0};
    while (b) {
        block *older = b->older;
        free(b);
        b = older;
    }
}

bool nnbi_pool_owns(const nnbi_pool *pool, const void *memory, size_t bytes) {
    for (const block *b = pool->newest; b; b = b->older)
        if ((uintptr_t)memory > (uintptr_t)b &&
            (uintptr_t)memory + bytes <= (uintptr_t)b + b->bytes)
            return true;
    return false;
}

nnb_status nnbi_check_room(size_t count, size_t size) {
    nnbi_pool trial = {0};
    nnbi_allocate_scratch(&trial, count, size);
    nnb_status status = trial.status;
    nnbi_free_pool(&trial);
    return status;
}

void *nnbi_new(size_t size) {
    nnbi_pool pool = {0}, *object = nnbi_allocate(&pool, 1, size);
    if (object)
        *object = pool;
    return object;
}

void nnbi_delete(void *object) {
    if (object)
        nnbi_free_pool(object);
}
