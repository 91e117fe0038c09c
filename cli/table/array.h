/* A table in NumPy's .npy format. */
#ifndef ARRAY_H
#define ARRAY_H

#include "table/bytes.h"

#include <stddef.h>

#define ARRAY_MAGIC "\x93NUMPY"

typedef struct array_reader array_reader;

/* From just after the magic. */
array_reader *open_array(byte_reader *file, const char *name, size_t *width);
/* The next row, which lasts until the next call; NULL at the end. */
const double *next_numbers(array_reader *a);

#endif
