/* Threads, through OpenMP. */
#ifndef NNBI_TEAM_H
#define NNBI_TEAM_H

#include "base/float_mode.h"
#include "base/sizes.h"

#include <stddef.h>

typedef void nnbi_task(void *context, size_t thread, size_t threads);

/* How many threads `work` multiply-adds repay, up to `most` or, unless that is positive, the host's
 * OpenMP setting. Always 1 inside the host's parallel region. */
size_t nnbi_team_size(int most, double work);
/* Runs the task on at most `threads` threads, each in the library's floating-point mode. The caller
 * is in that mode already. */
void nnbi_team_run(size_t threads, nnbi_float_mode host, nnbi_task *task, void *context);
/* Waits for the other threads of a task, if there are any. */
void nnbi_team_wait(size_t threads);

/* Asks at once for memory that other threads wrote, where a product would wait line by line. */
static inline void nnbi_fetch(const void *memory, size_t bytes) {
    for (size_t i = 0; i < bytes; i += NNBI_CACHE_LINE)
        __builtin_prefetch((const char *)memory + i, 0, 2);
}

#endif
