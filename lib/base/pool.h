/* Allocations that are checked once and freed together. */
#ifndef NNBI_POOL_H
#define NNBI_POOL_H

#include <nnblas.h>

/* Starts as zeros. After a failure `status` stays set, and every later request gives NULL. */
typedef struct {
    struct nnbi_pool_block *newest;
    nnb_status status;
} nnbi_pool;

/* Zeroed, aligned to a cache line, and with a spare one behind it for loads that overshoot. */
void *nnbi_allocate(nnbi_pool *pool, size_t count, size_t size);
/* The same, but not zeroed. */
void *nnbi_allocate_scratch(nnbi_pool *pool, size_t count, size_t size);
/* The pool itself may lie in its own memory. */
void nnbi_free_pool(nnbi_pool *pool);
/* Whether those bytes lie in one of the pool's allocations. */
bool nnbi_pool_owns(const nnbi_pool *pool, const void *memory, size_t bytes);
/* Whether that much could be allocated now, for a library that fails badly without it. */
nnb_status nnbi_check_room(size_t count, size_t size);

/* An object is a zeroed struct whose first member is the pool that holds it and all its arrays.
 * nnbi_new gives NULL, with the message set, if memory runs out. nnbi_delete takes NULL. */
void *nnbi_new(size_t size);
void nnbi_delete(void *object);

#endif
