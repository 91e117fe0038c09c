#include "fail.h"

#include "text.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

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
    exit(code);
}
