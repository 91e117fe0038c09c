#include "output.h"

#include "fail.h"
#include "shared/replace.h"

#include <errno.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

static char *bytes;
static size_t size;

FILE *begin_output(void) {
    FILE *content = open_memstream(&bytes, &size);
    if (!content)
        FAIL("out of memory for the output");
    return content;
}

void print_to(FILE *content, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    int written = vfprintf(content, format, arguments);
    va_end(arguments);
    if (written < 0)
        FAIL("out of memory for the output");
}

void check_writable(const char *path) {
    if (!nnbi_can_replace_file(path))
        FAIL("cannot write %s: %s", path, strerror(errno));
}

void finish_output(FILE *content, const char *path) {
    if (ferror(content) | fclose(content) || !bytes)
        FAIL("out of memory for %s", path);
    if (!nnbi_replace_file(path, bytes, size))
        FAIL("cannot write %s: %s", path, strerror(errno));
    free(bytes);
}
