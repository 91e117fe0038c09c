/* Preloaded into the command, it fails the allocation whose number is in FAIL_ALLOCATION, counted
 * from the start of the program. At exit it says if that one was never reached. */
#include <errno.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp,readability-inconsistent-declaration-parameter-name)
void *__libc_malloc(size_t size);
void *__libc_calloc(size_t count, size_t size);
void *__libc_realloc(void *memory, size_t size);

static atomic_long left;

static bool fails(void) {
    if (left <= 0)
        return false;
    if (--left > 0)
        return false;
    errno = ENOMEM;
    return true;
}

void *malloc(size_t size) {
    return fails() ? NULL : __libc_malloc(size);
}

void *calloc(size_t count, size_t size) {
    return fails() ? NULL : __libc_calloc(count, size);
}

void *realloc(void *memory, size_t size) {
    return fails() ? NULL : __libc_realloc(memory, size);
}
// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp,readability-inconsistent-declaration-parameter-name)

/* Preloaded libraries are initialised after those of the program. */
[[gnu::constructor]] static void start(void) {
    const char *number = getenv("FAIL_ALLOCATION");
    left = number ? strtol(number, NULL, 10) : 0;
}

[[gnu::destructor]] static void finish(void) {
    static const char message[] = "not reached";
    if (left > 0 && write(STDERR_FILENO, message, sizeof message - 1) < 0)
        abort();
}
