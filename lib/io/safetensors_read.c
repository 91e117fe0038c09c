#include "base/error.h"
#include "base/sizes.h"
#include "base/view.h"
#include "io/safetensors.h"
#include "shared/numbers.h"

#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <zlib.h>

enum { CHUNK_BYTES = 1 << 18 };

typedef struct {
    const char *next, *end;
    bool starved;
} json_feed;

/* When an allocation fails, jansson reports bad syntax or drops a character, and its next number
 * clears errno. So it gets one byte at a time, and errno is read between them. */
static size_t feed_byte(void *buffer, size_t capacity, void *context) {
    (void)capacity;
    json_feed *feed = context;
    feed->starved |= errno == ENOMEM;
    if (feed->starved || feed->next == feed->end)
        return 0;
    *(char *)buffer = *feed->next++;
    return 1;
}

/* An allocation that succeeds may also leave ENOMEM behind, when the heap cannot grow in place.
 * So that is believed only if there is no room for the most that the text could need. */
nnb_status nnbi_parse_json(const char *text, size_t length, json_t **value) {
    enum { MOST_BYTES_A_CHARACTER = 100 }; /* in a list of empty objects */
    json_feed feed = {text, text + length, false};
    json_error_t error;
    errno = 0;
    *value = json_load_callback(feed_byte, &feed, JSON_REJECT_DUPLICATES, &error);
    if (feed.starved || (!*value && errno == ENOMEM)) {
        json_decref(*value);
        *value = NULL;
        if (nnbi_check_room(length, MOST_BYTES_A_CHARACTER) != NNB_OK)
            return NNBI_FAIL(NNB_NO_MEMORY, "out of memory for its JSON");
        *value = json_loadb(text, length, JSON_REJECT_DUPLICATES, &error);
    }
    if (!*value)
        nnbi_set_message("%s", error.text);
    return NNB_OK;
}

static bool read_size(const json_t *number, size_t *size) {
    *size = (size_t)json_integer_value(number);
    return json_is_integer(number) && json_integer_value(number) >= 0;
}

static nnb_status describe_tensor(nnbi_tensor *tensor, const char *name, const json_t *entry) {
    const json_t *shape = json_object_get(entry, "shape");
    const json_t *offsets = json_object_get(entry, "data_offsets");
    *tensor = (nnbi_tensor){.name = name,
                            .dtype = json_string_value(json_object_get(entry, "dtype")),
                            .rank = json_array_size(shape),
                            .shape = {1, 1}};
    bool ok = tensor->dtype && json_is_array(shape) && json_array_size(offsets) == 2 &&
              read_size(json_array_get(offsets, 0), &tensor->begin) &&
              read_size(json_array_get(offsets, 1), &tensor->end) && tensor->begin <= tensor->end;
    for (size_t i = 0; ok && i < nnbi_min(tensor->rank, 2); i++)
        ok = read_size(json_array_get(shape, i), &tensor->shape[i]);
    return ok ? NNB_OK
              : NNBI_FAIL(NNB_BAD_FILE, "tensor \"%.100s\" lacks a valid dtype, shape or offsets",
                          name);
}

static int by_position(const void *left, const void *right) {
    const nnbi_tensor *a = left, *b = right;
    return a->begin != b->begin ? (a->begin > b->begin) - (a->begin < b->begin)
                                : (a->end > b->end) - (a->end < b->end);
}

static int by_name(const void *left, const void *right) {
    return strcmp(((const nnbi_tensor *)left)->name, ((const nnbi_tensor *)right)->name);
}

static nnb_status list_tensors(nnbi_tensor_file *file) {
    file->tensors =
        nnbi_allocate(&file->pool, json_object_size(file->header), sizeof *file->tensors);
    NNBI_TRY(file->pool.status);
    const char *name;
    json_t *entry;
    json_object_foreach (file->header, name, entry) {
        if (strcmp(name, "__metadata__") == 0)
            file->metadata = entry;
        else
            NNBI_TRY(describe_tensor(&file->tensors[file->count++], name, entry));
    }
    qsort(file->tensors, file->count, sizeof *file->tensors, by_position);
    size_t position = 0, data_size = file->source->size - file->data_start;
    for (size_t i = 0; i < file->count; position = file->tensors[i++].end)
        if (file->tensors[i].begin != position)
            return NNBI_FAIL(NNB_BAD_FILE, "tensor \"%.100s\" overlaps another or leaves a gap",
                             file->tensors[i].name);
    if (position != data_size)
        return NNBI_FAIL(NNB_BAD_FILE, "it holds %zu bytes of tensors where its header lists %zu",
                         data_size, position);
    qsort(file->tensors, file->count, sizeof *file->tensors, by_name);
    return NNB_OK;
}

nnb_status nnbi_tensors_open(nnbi_tensor_file *file, const nnbi_source *source) {
    *file = (nnbi_tensor_file){.source = source};
    uint64_t length;
    if (source->size < sizeof length)
        return NNBI_FAIL(NNB_BAD_FILE, "it has %zu bytes, too few for safetensors", source->size);
    NNBI_TRY(nnbi_read_source(source, 0, sizeof length, &length));
    if (length > source->size - sizeof length)
        return NNBI_FAIL(NNB_BAD_FILE,
                         "it is cut short or is not safetensors: it claims a header of %zu bytes "
                         "and has %zu in all",
                         (size_t)length, source->size);
    if (length > NNBI_HEADER_LIMIT)
        return NNBI_FAIL(NNB_BAD_FILE, "its header has %zu bytes; the limit is %d", (size_t)length,
                         NNBI_HEADER_LIMIT);
    char *text = nnbi_allocate_scratch(&file->pool, length, 1);
    NNBI_TRY(file->pool.status);
    NNBI_TRY(nnbi_read_source(source, sizeof length, length, text));
    NNBI_TRY(nnbi_parse_json(text, length, &file->header));
    if (!json_is_object(file->header))
        return NNBI_FAIL(NNB_BAD_FILE, "its header is not a JSON object: %s",
                         file->header ? "it is an array" : nnb_last_error());
    file->data_start = sizeof length + length;
    return list_tensors(file);
}

void nnbi_tensors_close(nnbi_tensor_file *file) {
    json_decref(file->header);
    nnbi_free_pool(&file->pool);
}

nnbi_tensor *nnbi_find_tensor(const nnbi_tensor_file *file, const char *name) {
    return bsearch(&(nnbi_tensor){.name = name}, file->tensors, file->count, sizeof *file->tensors,
                   by_name);
}

size_t nnbi_tensor_element_size(const nnbi_tensor *tensor) {
    const char *dtype = tensor->dtype;
    if (strcmp(dtype, "F64") == 0)
        return 8;
    if (strcmp(dtype, "F32") == 0)
        return 4;
    return strcmp(dtype, "F16") == 0 || strcmp(dtype, "BF16") == 0 ? 2 : 0;
}

nnb_status nnbi_check_tensor(const nnbi_tensor *tensor) {
    size_t size = nnbi_tensor_element_size(tensor);
    if (size == 0)
        return NNBI_FAIL(NNB_BAD_FILE, "tensor \"%.100s\" is %.20s, not F64, F32, F16 or BF16",
                         tensor->name, tensor->dtype);
    if (tensor->rank > 2)
        return NNBI_FAIL(NNB_BAD_FILE, "tensor \"%.100s\" has %zu dimensions, more than a matrix",
                         tensor->name, tensor->rank);
    size_t bytes = tensor->end - tensor->begin;
    if (bytes == 0 || nnbi_times(nnbi_times(tensor->shape[0], tensor->shape[1]), size) != bytes)
        return NNBI_FAIL(NNB_BAD_FILE, "tensor \"%.100s\" is %zu x %zu but has %zu bytes",
                         tensor->name, tensor->shape[0], tensor->shape[1], bytes);
    return NNB_OK;
}

/* Turns `count` 16-bit values at the start of a buffer into floats. */
static void expand_halves(void *buffer, size_t count, bool brain_float) {
    for (size_t i = count; i-- > 0;) {
        uint64_t bits = nnbi_bits_at((char *)buffer + 2 * i, 2, false);
        float value = brain_float ? nnbi_bfloat_of(bits) : (float)nnbi_half_of(bits);
        memcpy((char *)buffer + i * sizeof value, &value, sizeof value);
    }
}

static nnb_status read_rows(const nnbi_tensor_file *file, const nnbi_tensor *tensor,
                            const nnb_matrix *to, size_t step, void *buffer) {
    size_t size = nnbi_tensor_element_size(tensor), row_bytes = to->cols * size;
    for (size_t row = 0; row < to->rows; row += step) {
        size_t rows = nnbi_min(step, to->rows - row);
        NNBI_TRY(nnbi_read_source(file->source, file->data_start + tensor->begin + row * row_bytes,
                                  rows * row_bytes, buffer));
        if (size == 2)
            expand_halves(buffer, rows * to->cols, tensor->dtype[0] == 'B');
        nnb_matrix from = nnb_view(buffer, size == 8 ? NNB_F64 : NNB_F32, rows, to->cols,
                                   (ptrdiff_t)to->cols, 1, 0);
        if (nnbi_check_finite(&from, "", nnbi_largest(to->type)) != NNB_OK)
            return NNBI_FAIL(NNB_BAD_FILE, "tensor \"%.100s\" holds NaN or a value that overflows",
                             tensor->name);
        nnb_matrix part = nnb_block(*to, row, 0, rows, to->cols);
        nnbi_copy_view(&part, &from);
    }
    return NNB_OK;
}

nnb_status nnbi_read_tensor(const nnbi_tensor_file *file, nnbi_tensor *tensor, size_t rank,
                            const nnb_matrix *to) {
    NNBI_TRY(nnbi_check_tensor(tensor));
    if (tensor->rank != rank || tensor->shape[0] != to->rows || tensor->shape[1] != to->cols)
        return NNBI_FAIL(NNB_BAD_FILE,
                         "tensor \"%.100s\" is %zu x %zu of rank %zu, not %zu x %zu of rank %zu",
                         tensor->name, tensor->shape[0], tensor->shape[1], tensor->rank, to->rows,
                         to->cols, rank);
    tensor->used = true;
    nnbi_pool pool = {0};
    size_t step = nnbi_min(to->rows, nnbi_max(16, CHUNK_BYTES / sizeof(double) / to->cols));
    void *buffer = nnbi_allocate_scratch(&pool, step * to->cols, sizeof(double));
    nnb_status status = buffer ? read_rows(file, tensor, to, step, buffer) : pool.status;
    nnbi_free_pool(&pool);
    return status;
}

nnb_status nnbi_verify_checksum(const nnbi_tensor_file *file, const nnbi_range *parts,
                                size_t count) {
    const char *stated = json_string_value(json_object_get(file->metadata, "crc32"));
    if (!stated)
        return NNB_OK;
    nnbi_pool pool = {0};
    unsigned char *buffer = nnbi_allocate_scratch(&pool, CHUNK_BYTES, 1);
    nnb_status status = pool.status;
    unsigned long crc = 0;
    for (const nnbi_range *part = parts; part < parts + count; part++)
        for (size_t done = 0; status == NNB_OK && done < part->count; done += CHUNK_BYTES) {
            size_t bytes = nnbi_min(CHUNK_BYTES, part->count - done);
            status = nnbi_read_source(file->source, file->data_start + part->first + done, bytes,
                                      buffer);
            crc = status == NNB_OK ? crc32_z(crc, buffer, bytes) : 0;
        }
    nnbi_free_pool(&pool);
    NNBI_TRY(status);
    char actual[20];
    (void)snprintf(actual, sizeof actual, "%08lx", crc);
    if (strcmp(actual, stated) != 0)
        return NNBI_FAIL(NNB_BAD_FILE, "it is damaged: its checksum is %s, not %.8s", actual,
                         stated);
    return NNB_OK;
}
