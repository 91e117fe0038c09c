#include "files.h"

// NOLINTBEGIN(clang-analyzer-unix.Stream): a failed assertion does not return
blob file_contents(const char *path) {
    FILE *file = fopen(path, "rb");
    assert_non_null(file);
    assert_int_equal(fseek(file, 0, SEEK_END), 0);
    blob b = {.size = (size_t)ftell(file)};
    b.bytes = scratch(b.size + 1, 1);
    assert_int_equal(fseek(file, 0, SEEK_SET), 0);
    assert_int_equal(fread(b.bytes, 1, b.size, file), b.size);
    assert_int_equal(fclose(file), 0);
    return b;
}

const char *write_file(const char *name, blob contents) {
    const char *path = temporary_path(name);
    FILE *file = fopen(path, "wb");
    assert_non_null(file);
    assert_int_equal(fwrite(contents.bytes, 1, contents.size, file), contents.size);
    assert_int_equal(fclose(file), 0);
    return path;
}

blob forge(const char *header, const void *data, size_t data_size) {
    uint64_t length = strlen(header);
    blob b = {scratch(8 + length + data_size, 1), 8 + length + data_size};
    memcpy(b.bytes, &length, 8);
    for (size_t i = 0; i < length; i++)
        b.bytes[8 + i] = (char)(header[i] == '\'' ? '"' : header[i]);
    if (data)
        memcpy(b.bytes + 8 + length, data, data_size);
    return b;
}
// NOLINTEND(clang-analyzer-unix.Stream)
