/* Whole files, read in parts and replaced in one step. */
#ifndef NNBI_FILE_H
#define NNBI_FILE_H

#include <nnblas.h>

/* Bytes to read from: an open file, or the caller's buffer if `descriptor` is negative. */
typedef struct {
    int descriptor;
    const void *buffer;
    size_t size;
    const char *name; /* for messages */
} nnbi_source;

nnb_status nnbi_open_source(nnbi_source *source, const char *path);
void nnbi_close_source(const nnbi_source *source);
/* The range lies inside the source. */
nnb_status nnbi_read_source(const nnbi_source *source, size_t offset, size_t count, void *to);

/* A file that was there stays whole if this fails. */
nnb_status nnbi_write_file(const char *path, const void *bytes, size_t count);

#endif
