/* Statuses and the thread-local message. */
#ifndef NNBI_ERROR_H
#define NNBI_ERROR_H

#include <nnblas.h>

enum { NNBI_MESSAGE_SIZE = 512 };

[[gnu::format(printf, 1, 2), gnu::cold]] void nnbi_set_message(const char *format, ...);
/* Sets "cannot <action> <path>: <the text of errno>". */
[[gnu::cold]] void nnbi_set_system_message(const char *action, const char *path);

/* Sets the message and yields the status. */
#define NNBI_FAIL(status, ...) (nnbi_set_message(__VA_ARGS__), (status))

#define NNBI_TRY(call)                                                                             \
    do {                                                                                           \
        nnb_status tried = (call);                                                                 \
        if (tried != NNB_OK)                                                                       \
            return tried;                                                                          \
    } while (0)

#define NNBI_REQUIRE(pointer)                                                                      \
    NNBI_TRY((pointer) ? NNB_OK : NNBI_FAIL(NNB_BAD_ARGUMENT, "%s is NULL", #pointer))

#endif
