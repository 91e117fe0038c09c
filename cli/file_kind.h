/* Binary files that people give in place of a model or a table, known by their first bytes. */
#ifndef FILE_KIND_H
#define FILE_KIND_H

#include <stddef.h>

typedef struct {
    const char *name;                /* with its article */
    const char *as_model, *as_table; /* what to do instead */
} file_kind;

extern const file_kind SAFETENSORS, ONNX;

/* NULL if it is none that is known. */
const file_kind *kind_of_bytes(const char *bytes, size_t count);
const file_kind *kind_of_file(const char *path);

#endif
