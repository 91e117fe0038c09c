/* The safetensors container: eight bytes of header length, a JSON header, then the tensors' bytes,
 * little-endian and row-major, with no gap between them. */
#ifndef NNBI_SAFETENSORS_H
#define NNBI_SAFETENSORS_H

#include "base/pool.h"
#include "base/sizes.h"
#include "io/file.h"

#include <jansson.h>

static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "tensors are copied as they lie");

enum { NNBI_HEADER_LIMIT = 8 << 20, NNBI_NAME_SIZE = 80 };

typedef struct {
    const char *name, *dtype;
    size_t rank, shape[2]; /* the first two extents; 1 where there is none */
    size_t begin, end;     /* in the data */
    bool used;
} nnbi_tensor;

typedef struct {
    nnbi_pool pool;
    const nnbi_source *source;
    json_t *header;
    const json_t *metadata; /* strings by name; or NULL */
    nnbi_tensor *tensors;   /* sorted by name */
    size_t count;
    size_t data_start;
} nnbi_tensor_file;

/* Parses JSON that the caller then owns. *value is NULL, with the reason in the message, if the
 * text is not JSON; the status is a failure only if memory ran out. */
nnb_status nnbi_parse_json(const char *text, size_t length, json_t **value);

/* Reads and checks the header. Close the file whatever this returns. */
nnb_status nnbi_tensors_open(nnbi_tensor_file *file, const nnbi_source *source);
void nnbi_tensors_close(nnbi_tensor_file *file);
nnbi_tensor *nnbi_find_tensor(const nnbi_tensor_file *file, const char *name);
/* Bytes in an element of a floating-point tensor; 0 for any other kind. */
size_t nnbi_tensor_element_size(const nnbi_tensor *tensor);
/* Refuses a tensor that is not floating point, or whose bytes do not match its shape. */
nnb_status nnbi_check_tensor(const nnbi_tensor *tensor);
/* Copies a tensor of that rank, and of the view's shape, whose values must be finite. */
nnb_status nnbi_read_tensor(const nnbi_tensor_file *file, nnbi_tensor *tensor, size_t rank,
                            const nnb_matrix *to);
/* Compares these parts of the data, joined, with the CRC-32 in the metadata, if there is one. */
nnb_status nnbi_verify_checksum(const nnbi_tensor_file *file, const nnbi_range *parts,
                                size_t count);

/* A tensor to write: a float or double view, of rank 0, 1 (a column) or 2. */
typedef struct {
    char name[NNBI_NAME_SIZE];
    size_t rank;
    nnb_matrix view;
} nnbi_tensor_entry;

/* Makes a file's bytes in the pool. The metadata gains the checksum. */
nnb_status nnbi_write_tensors(nnbi_pool *pool, json_t *metadata, const nnbi_tensor_entry *entries,
                              size_t count, const void **bytes, size_t *size);

#endif
