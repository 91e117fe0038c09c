#define _DEFAULT_SOURCE // NOLINT: for MAP_ANONYMOUS and madvise
#include "base/pool.h"

#include "base/error.h"
#include "base/sizes.h"

#include <stdlib.h>
#include <sys/mman.h>

/* The start of an allocation. */
typedef struct nnbi_pool_block {
    struct nnbi_pool_block *older;
    size_t bytes;
} block;

/* From this size a block is mapped, and asks for huge pages: the faults of small ones cost a short
 * fit of a large network a tenth of its time. The host's heap is no place for that request. */
enum { MAPPED_BYTES = 4 << 20 };

static block *obtain(size_t bytes, bool zeroed) {
    if (bytes < MAPPED_BYTES)
        return zeroed ? calloc(1, bytes) : malloc(bytes);
    void *pages = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (pages == MAP_FAILED)
        return NULL;
#ifdef MADV_HUGEPAGE
    madvise(pages, bytes, MADV_HUGEPAGE);
#endif
    return pages;
}

static void release(block *b) {
    if (b->bytes < MAPPED_BYTES)
        free(b);
    else
        munmap(b, b->bytes);
}

static void *allocate(nnbi_pool *pool, size_t count, size_t size, bool zeroed) {
    if (pool->status != NNB_OK)
        return NULL;
    size_t bytes = nnbi_plus(nnbi_times(count, size), 3 * (size_t)NNBI_CACHE_LINE);
    if (bytes > PTRDIFF_MAX) {
        pool->status = NNBI_FAIL(NNB_TOO_LARGE, "the size of a buffer overflows");
        return NULL;
    }
    block *b = obtain(bytes, zeroed);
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
        release(b);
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
