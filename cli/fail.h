/* The command stops at its first error. */
#ifndef FAIL_H
#define FAIL_H

#include "quit.h"

#include <nnblas.h>

[[noreturn, gnu::format(printf, 2, 3)]] void fail_with(int code, const char *format, ...);

#define FAIL(...) fail_with(EXIT_ERROR, __VA_ARGS__)
#define MISUSE(...) fail_with(EXIT_USAGE, __VA_ARGS__)

static inline void check(nnb_status status) {
    if (status != NNB_OK)
        FAIL("%s", nnb_last_error());
}

#endif
