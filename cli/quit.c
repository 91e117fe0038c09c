#include "quit.h"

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

void quit_with(int code, const char *message) {
    (void)fflush(stdout);
    (void)fprintf(stderr, "nnblas: %s\n", message);
    if (code == EXIT_USAGE)
        (void)fputs("Try 'nnblas --help'.\n", stderr);
    quit(code);
}
