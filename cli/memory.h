/* Memory that lasts until it is released, or the command ends. Running out is an error. */
#ifndef MEMORY_H
#define MEMORY_H

#include <stddef.h>

void *resize(void *memory, size_t count, size_t size);
void *zeroed(size_t count, size_t size);
/* Makes room for `count` elements, doubling *capacity as needed. */
void *reserve(void *memory, size_t *capacity, size_t count, size_t size);
/* Fails if that is more than the machine has, or than the process's group may use. */
void check_room(double bytes, const char *what);
void release(void *memory);
void release_all(void);

#endif
