/* A file's bytes, unpacked if it is gzip. */
#ifndef BYTES_H
#define BYTES_H

#include <stddef.h>
#include <stdio.h>

typedef struct byte_reader byte_reader;

/* The file stays the caller's. */
byte_reader *open_bytes(FILE *file, const char *name);
/* Fewer than `count` only at the end. Damage is an error. */
size_t read_bytes(byte_reader *reader, void *to, size_t count);
/* Checks the rest of a gzip member that was read in part. Leaves the file open. */
void close_bytes(byte_reader *reader);

#endif
