/* Reading, writing and forging files, for the tests. */
#ifndef FILES_H
#define FILES_H

#include "support.h"

typedef struct {
    char *bytes;
    size_t size;
} blob;

blob file_contents(const char *path);
const char *write_file(const char *name, blob contents);
/* A safetensors file with this header, in which ' stands for ", and this data. */
blob forge(const char *header, const void *data, size_t data_size);

#endif
