/* Allocations that are checked once and released together. */
#ifndef NNBI_POOL_H
#define NNBI_POOL_H

#include <nnblas.h>

/* Starts as zeros. After a failure `status` stays set, and every later request gives NULL. */
typedef struct {
    void *newest;
    nnb_status status;
} nnbi_pool;

/* Zeroed, aligned to a line, with a spare line behind it for vector loads that overshoot. */
void *nnbi_take(nnbi_pool *pool, size_t count, size_t size);
/* The same, but not zeroed. */
void *nnbi_take_scratch(nnbi_pool *pool, size_t count, size_t size);
/* Whether that much could be allocated now, for a library that fails badly without it. */
nnb_status nnbi_check_room(size_t count, size_t size);
/* The pool itself may lie in its own memory. */
void nnbi_release(nnbi_pool *pool);

#endif
