#include "fail.h"

#include "text.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>

static bool is_limited(int resource) {
    struct rlimit limit;
    return getrlimit(resource, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY;
}

/* Under a limit on memory, OpenBLAS's idle threads may still be trying to map their buffers, and
 * its exit handler would wait for them for ever. */
void quit(int code) {
    if (is_limited(RLIMIT_AS) || is_limited(RLIMIT_DATA)) {
        (void)fflush(NULL);
        _Exit(code);
    }
    exit(code);
}

void fail_with(int code, const char *format, ...) {
    char message[2048];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    (void)fflush(stdout);
    (void)fprintf(stderr, "nnblas: %s\n", make_printable(message));
    if (code == EXIT_USAGE)
        (void)fputs("Try 'nnblas --help'.\n", stderr);
    quit(code);
}
