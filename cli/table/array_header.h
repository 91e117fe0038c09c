/* The header of a .npy file: a Python dict of the array's type, order and shape. */
#ifndef ARRAY_HEADER_H
#define ARRAY_HEADER_H

#include <stddef.h>

typedef struct {
    char kind;   /* f, i, u or b */
    size_t size; /* of an element, in bytes */
    bool big_endian, by_column;
    size_t rows, width;
} array_header;

/* Fails unless the text describes a table of numbers. `name` is the file's. */
array_header parse_array_header(const char *text, const char *name);

#endif
