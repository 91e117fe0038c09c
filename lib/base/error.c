#include "base/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static thread_local char message[NNBI_MESSAGE_SIZE];

const char *nnb_last_error(void) {
    return message;
}

void nnbi_set_message(const char *format, ...) {
    char text[NNBI_MESSAGE_SIZE]; /* an argument may be the old message */
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    memcpy(message, text, strlen(text) + 1);
}

void nnbi_set_system_message(const char *action, const char *path) {
    char reason[128] = "unknown error";
    (void)strerror_r(errno, reason, sizeof reason);
    nnbi_set_message("cannot %s %.300s: %s", action, path, reason);
}
