#include "output.h"

#include "fail.h"
#include "text.h"

#include <errno.h>
#include <libgen.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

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

[[noreturn]] static void cannot_write(const char *path, int cause) {
    FAIL("cannot write %s: %s", path, strerror(cause));
}

/* The file itself, where the path is a link. */
static char *target_of(const char *path) {
    char *resolved = realpath(path, NULL), *target = copy_text(resolved ? resolved : path);
    free(resolved);
    return target;
}

static int create_beside(const char *path, char **temporary) {
    *temporary = format_text("%s/.nnblas-XXXXXX", dirname(target_of(path)));
    int descriptor = mkstemp(*temporary);
    if (descriptor < 0)
        cannot_write(path, errno);
    return descriptor;
}

void check_writable(const char *path) {
    struct stat about;
    bool exists = stat(path, &about) == 0;
    if (!exists && (errno != ENOENT || !*path || path[strlen(path) - 1] == '/'))
        cannot_write(path, errno);
    if (exists && (S_ISDIR(about.st_mode) || access(path, W_OK) != 0))
        cannot_write(path, S_ISDIR(about.st_mode) ? EISDIR : errno);
    if (exists && !S_ISREG(about.st_mode))
        return;
    char *probe;
    close(create_beside(path, &probe));
    unlink(probe);
}

static bool write_and_close(FILE *file, bool to_disk) {
    bool written = file && fwrite(bytes, 1, size, file) == size && fflush(file) == 0 &&
                   (!to_disk || fsync(fileno(file)) == 0);
    return file && fclose(file) == 0 && written;
}

void finish_output(FILE *content, const char *path) {
    if (ferror(content) | fclose(content) || !bytes)
        FAIL("out of memory for %s", path);
    struct stat old;
    bool exists = stat(path, &old) == 0;
    if (exists && !S_ISREG(old.st_mode)) { /* a device or a pipe is written, never replaced */
        if (!write_and_close(fopen(path, "wb"), false))
            cannot_write(path, errno);
    } else {
        char *target = target_of(path), *temporary;
        int descriptor = create_beside(path, &temporary);
        mode_t mask = umask(0);
        umask(mask);
        fchmod(descriptor, exists ? old.st_mode & 0777 : 0666 & ~mask);
        if (!write_and_close(fdopen(descriptor, "wb"), true) || rename(temporary, target) != 0) {
            int cause = errno;
            unlink(temporary);
            cannot_write(path, cause);
        }
    }
    free(bytes);
}
