#include "base/error.h"
#include "base/sizes.h"
#include "base/view.h"
#include "io/safetensors.h"

#include <stdio.h>
#include <string.h>
#include <zlib.h>

static size_t entry_bytes(const nnbi_tensor_entry *entry) {
    return entry->view.rows * entry->view.cols * nnbi_type_size(entry->view.type);
}

static json_t *describe(const nnbi_tensor_entry *entry, size_t begin) {
    const nnb_matrix *view = &entry->view;
    static const char *const shapes[] = {"[]", "[I]", "[II]"};
    json_t *shape = json_pack(shapes[entry->rank], (json_int_t)view->rows, (json_int_t)view->cols);
    json_t *description = json_pack(
        "{s:s, s:O, s:[II]}", "dtype", view->type == NNB_F32 ? "F32" : "F64", "shape", shape,
        "data_offsets", (json_int_t)begin, (json_int_t)begin + (json_int_t)entry_bytes(entry));
    json_decref(shape);
    return description;
}

/* Doubles go first, so that every tensor is aligned. Lists them in `header` unless it is NULL, and
 * copies them to `data` unless that is. False if memory ran out. */
static bool place(const nnbi_tensor_entry *entries, size_t count, json_t *header, char *data) {
    size_t begin = 0;
    for (nnb_type type = NNB_F64; type >= NNB_F32; type--)
        for (const nnbi_tensor_entry *entry = entries; entry < entries + count; entry++) {
            const nnb_matrix *from = &entry->view;
            if (from->type != type)
                continue;
            if (header && json_object_set_new(header, entry->name, describe(entry, begin)) != 0)
                return false;
            if (data)
                nnbi_copy_view(&(nnb_matrix){data + begin, type, from->rows, from->cols,
                                             (ptrdiff_t)from->cols, 1, 0},
                               from);
            begin += entry_bytes(entry);
        }
    return true;
}

static nnb_status assemble(nnbi_pool *pool, json_t *header, json_t *metadata,
                           const nnbi_tensor_entry *entries, size_t count, const void **bytes,
                           size_t *size) {
    char crc[20] = "00000000"; /* holds the checksum's place while the header is measured */
    size_t text_length = 0, data_size = 0;
    if (json_object_set_new(metadata, "crc32", json_string(crc)) == 0 &&
        json_object_set(header, "__metadata__", metadata) == 0 &&
        place(entries, count, header, NULL))
        text_length = json_dumpb(header, NULL, 0, JSON_COMPACT);
    if (text_length == 0)
        return NNB_NO_MEMORY;
    uint64_t length = nnbi_divide_up(text_length, 8) * 8;
    if (length > NNBI_HEADER_LIMIT)
        return NNBI_FAIL(NNB_TOO_LARGE,
                         "labels and layers need a header of %zu bytes; the limit is %d",
                         text_length, NNBI_HEADER_LIMIT);
    for (size_t i = 0; i < count; i++)
        data_size += entry_bytes(&entries[i]);
    *size = sizeof length + length + data_size;
    char *file = nnbi_allocate_scratch(pool, *size, 1);
    NNBI_TRY(pool->status);
    char *text = file + sizeof length, *data = text + length;
    place(entries, count, NULL, data);
    (void)snprintf(crc, sizeof crc, "%08lx", crc32_z(0, (unsigned char *)data, data_size));
    memcpy(file, &length, sizeof length);
    memset(text, ' ', length);
    *bytes = file;
    return json_object_set_new(metadata, "crc32", json_string(crc)) == 0 &&
                   json_dumpb(header, text, length, JSON_COMPACT) == text_length
               ? NNB_OK
               : NNB_NO_MEMORY;
}

nnb_status nnbi_write_tensors(nnbi_pool *pool, json_t *metadata, const nnbi_tensor_entry *entries,
                              size_t count, const void **bytes, size_t *size) {
    json_t *header = json_object();
    nnb_status status = assemble(pool, header, metadata, entries, count, bytes, size);
    json_decref(header);
    return status == NNB_NO_MEMORY ? NNBI_FAIL(status, "out of memory for the model's file")
                                   : status;
}
