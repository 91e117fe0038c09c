/* A table in NumPy's .npy format. */
#ifndef ARRAY_H
#define ARRAY_H

#include <stdbool.h>
#include <stddef.h>
#include <zlib.h>

#define ARRAY_MAGIC "\x93NUMPY"

typedef struct array_reader array_reader;

/* From just after the magic. */
array_reader *open_array(gzFile file, const char *name, size_t *width);
/* The next row, which lasts until the next call; NULL at the end. */
const double *next_numbers(array_reader *a);

#endif
