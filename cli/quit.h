/* The end of the process. */
#ifndef QUIT_H
#define QUIT_H

enum {
    EXIT_ERROR = 1,
    EXIT_USAGE = 2,
    EXIT_GOAL_MISSED = 3,
    EXIT_SIGNALLED = 128 /* plus its number */
};

[[noreturn]] void quit(int code);
[[noreturn]] void quit_with(int code, const char *message);

#endif
