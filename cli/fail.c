#include "fail.h"

#include "characters.h"

#include <stdarg.h>
#include <stdio.h>

void fail_with(int code, const char *format, ...) {
    char message[2048];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    quit_with(code, make_printable(message));
}
