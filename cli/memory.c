#include "memory.h"

#include "fail.h"

#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

typedef struct block {
    alignas(max_align_t) struct block *before;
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

/* Past a control group's limit, as a batch system sets, an allocation succeeds and the process is
 * then killed. */
static double memory_limit(void) {
    double limit = (double)sysconf(_SC_PHYS_PAGES) * (double)sysconf(_SC_PAGESIZE);
    char group[PATH_MAX] = "", path[2 * PATH_MAX], text[32];
    FILE *file = fopen("/proc/self/cgroup", "r");
    while (file && fgets(group, sizeof group, file) && strncmp(group, "0::", 3) != 0)
        continue;
    if (file)
        (void)fclose(file);
    for (char *end = strchr(group, '\n'); end && end >= group + 3; end = strrchr(group, '/')) {
        *end = '\0';
        (void)snprintf(path, sizeof path, "/sys/fs/cgroup%s/memory.max", group + 3);
        if (!(file = fopen(path, "r")))
            continue;
        if (fgets(text, sizeof text, file) && strtod(text, NULL) > 0)
            limit = fmin(limit, strtod(text, NULL));
        (void)fclose(file);
    }
    return limit;
}

void check_room(double bytes, const char *what) {
    if (bytes > 0x1p26 && bytes > memory_limit())
        FAIL("%s needs %.1f GB of memory, and there are %.1f GB", what, bytes / 1e9,
             memory_limit() / 1e9);
}

void *resize(void *memory, size_t count, size_t size) {
    check_room((double)count * (double)size, "the data");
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
