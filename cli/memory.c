#include "memory.h"

#include "fail.h"

#include <stdlib.h>
#include <string.h>

typedef struct block {
    _Alignas(max_align_t) struct block *before;
    struct block *after;
} block;

static block ring = {&ring, &ring};

static block *unlinked(void *memory) {
    if (!memory)
        return NULL;
    block *b = (block *)memory - 1;
    b->before->after = b->after;
    b->after->before = b->before;
    return b;
}

void *resize(void *memory, size_t count, size_t size) {
    block *b = size && count > PTRDIFF_MAX / 2 / size
                   ? NULL
                   : realloc(unlinked(memory), sizeof *b + count * size);
    if (!b)
        FAIL("out of memory for %.1f MB", (double)count * (double)size / 1e6);
    *b = (block){&ring, ring.after};
    ring.after = b->after->before = b;
    return b + 1;
}

void *zeroed(size_t count, size_t size) {
    return memset(resize(NULL, count, size), 0, count * size);
}

void *reserve(void *memory, size_t *capacity, size_t count, size_t size) {
    if (memory && count <= *capacity)
        return memory;
    *capacity = 2 * count;
    return resize(memory, *capacity, size);
}

void release(void *memory) {
    free(unlinked(memory));
}

void release_all(void) {
    for (block *b = ring.after, *next; b != &ring; b = next) {
        next = b->after;
        free(b);
    }
    ring = (block){&ring, &ring};
}
