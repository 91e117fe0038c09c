#include "onnx/reader.h"

#include "fail.h"
#include "memory.h"
#include "text.h"

#include <errno.h>
#include <libgen.h>
#include <limits.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

/* The cap is the first, and the second times the files' size: half precision becomes double, and
 * is copied twice. */
enum { LEAST_CAP = 64 << 20, CAP_A_BYTE = 16, ALLOCATION_OVERHEAD = 32 };

static struct {
    const char *path;
    double bytes_left;
    text_set data_files; /* those that have raised the cap */
} reader;

void refuse(const Onnx__Node *node, const char *format, ...) {
    char problem[1024];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(problem, sizeof problem, format, arguments);
    va_end(arguments);
    if (!node)
        FAIL("%s: %s", reader.path, problem);
    FAIL("%s: node \"%.200s\" (%.60s) %s", reader.path,
         *node->name || node->n_output == 0 ? node->name : node->output[0], node->op_type, problem);
}

void afford(size_t count, size_t size) {
    reader.bytes_left -= (double)count * (double)size + ALLOCATION_OVERHEAD;
    if (reader.bytes_left < 0)
        refuse(NULL, "it needs more memory than the cap of %d MB and %d times its own size",
               LEAST_CAP >> 20, CAP_A_BYTE);
}

void *afforded(size_t count, size_t size) {
    afford(count, size);
    return zeroed(count, size);
}

static void *allocate_message(void *context, size_t size) {
    (void)context;
    afford(size, 1);
    return resize(NULL, size, 1);
}

static void release_message(void *context, void *memory) {
    (void)context;
    release(memory);
}

const Onnx__Model *unpack_model(FILE *file, const char *path) {
    long size = fseek(file, 0, SEEK_END) == 0 ? ftell(file) : -1;
    if (size < 0 || fseek(file, 0, SEEK_SET) != 0)
        FAIL("cannot read %s: %s", path, strerror(errno));
    reader.path = path;
    reader.bytes_left = LEAST_CAP + CAP_A_BYTE * (double)size;
    reader.data_files = (text_set){0};
    if (size > FILE_LIMIT)
        refuse(NULL, "it is past ONNX's limit of 2 GB");
    uint8_t *bytes = allocate_message(NULL, (size_t)size);
    if (fread(bytes, 1, (size_t)size, file) != (size_t)size)
        FAIL("cannot read %s: %s", path, ferror(file) ? strerror(errno) : "it shrank");
    const Onnx__Model *model = onnx__model__unpack(
        &(ProtobufCAllocator){allocate_message, release_message, NULL}, (size_t)size, bytes);
    release(bytes);
    if (!model || !model->graph)
        refuse(NULL, "it is damaged, or is neither ONNX nor safetensors");
    return model;
}

static const char *external_entry(const Onnx__Tensor *tensor, const char *key) {
    for (size_t i = 0; i < tensor->n_external_data; i++)
        if (strcmp(tensor->external_data[i]->key, key) == 0)
            return tensor->external_data[i]->value;
    return NULL;
}

/* `otherwise` if the tensor does not say; SIZE_MAX for what is no size. */
static size_t external_size(const Onnx__Tensor *tensor, const char *key, size_t otherwise) {
    const char *text = external_entry(tensor, key);
    if (!text)
        return otherwise;
    return *text && !text[strspn(text, "0123456789")] ? strtoull(text, NULL, 10) : SIZE_MAX;
}

/* With links followed, the file must lie in the model's folder, or below it. */
static char *path_in_folder(const char *location) {
    char folder[PATH_MAX], resolved[PATH_MAX];
    if (!realpath(dirname(copy_text(reader.path)), folder))
        refuse(NULL, "cannot find its folder: %s", strerror(errno));
    const char *prefix = format_text("%s/", strcmp(folder, "/") == 0 ? "" : folder);
    bool inside = *location != '/' && !strstr(format_text("/%s/", location), "/../");
    if (inside && !realpath(format_text("%s%s", prefix, location), resolved))
        refuse(NULL, "its weights are in \"%.200s\", which must lie beside it: %s", location,
               strerror(errno));
    if (!inside || strncmp(resolved, prefix, strlen(prefix)) != 0)
        refuse(NULL, "its weights are in \"%.200s\", which is outside its folder", location);
    return copy_text(resolved);
}

const uint8_t *external_bytes(const Onnx__Tensor *tensor, size_t length) {
    const char *location = external_entry(tensor, "location");
    if (!location)
        refuse(NULL, "tensor \"%.200s\" names no file for its data", tensor->name);
    afford(4, PATH_MAX);
    char *path = path_in_folder(location);
    struct stat about;
    if (stat(path, &about) != 0 || !S_ISREG(about.st_mode))
        refuse(NULL, "its weights are in \"%.200s\", which is not a regular file", location);
    size_t size = (size_t)about.st_size, offset = external_size(tensor, "offset", 0);
    if (offset > size || length > size - offset ||
        external_size(tensor, "length", length) != length)
        refuse(NULL, "\"%.200s\" does not hold the %zu bytes of tensor \"%.200s\"", location,
               length, tensor->name);
    /* A file's holes, and its other names, do not raise the cap. */
    size_t known = reader.data_files.count;
    if (add_text(&reader.data_files, format_text("%ju", (uintmax_t)about.st_ino)) == known)
        reader.bytes_left += CAP_A_BYTE * 512.0 * (double)about.st_blocks;
    uint8_t *bytes = allocate_message(NULL, length);
    FILE *file = fopen(path, "rb");
    if (!file || fseeko(file, (off_t)offset, SEEK_SET) != 0 ||
        fread(bytes, 1, length, file) != length)
        FAIL("cannot read %s: %s", path, strerror(errno));
    (void)fclose(file);
    return bytes;
}

const Onnx__Attribute *attribute_of(const Onnx__Node *node, const char *name) {
    for (size_t i = 0; i < node->n_attribute; i++)
        if (strcmp(node->attribute[i]->name, name) == 0)
            return node->attribute[i];
    return NULL;
}

double real_attribute(const Onnx__Node *node, const char *name, double otherwise) {
    const Onnx__Attribute *a = attribute_of(node, name);
    return a ? a->f : otherwise;
}

int64_t whole_attribute(const Onnx__Node *node, const char *name, int64_t otherwise) {
    const Onnx__Attribute *a = attribute_of(node, name);
    return a ? a->i : otherwise;
}

char **texts_from(const ProtobufCBinaryData *strings, size_t count) {
    char **texts = afforded(count, sizeof *texts);
    for (size_t i = 0; i < count; i++) {
        texts[i] = afforded(strings[i].len + 1, 1);
        if (strings[i].len > 0)
            memcpy(texts[i], strings[i].data, strings[i].len);
    }
    return texts;
}
