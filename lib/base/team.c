#include "base/team.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <omp.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* A forked child lacks its parent's threads, and libgomp would wait for them for ever. */
static bool may_thread;

/* Linux marks a process that was forked and has not run a program since. */
static bool was_forked(void) {
    enum { FIELDS_BEFORE_FLAGS = 7, PF_FORKNOEXEC = 0x40 }; /* after the name, in proc(5) */
    char text[256] = "";
    int descriptor = open("/proc/self/stat", O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return false;
    const char *field = read(descriptor, text, sizeof text - 1) > 0 ? strrchr(text, ')') : NULL;
    close(descriptor);
    for (int i = 0; field && i < FIELDS_BEFORE_FLAGS; i++)
        field = strchr(field + 1, ' ');
    return field && strtoul(field, NULL, 10) & PF_FORKNOEXEC;
}

static void stop_threading(void) {
    may_thread = false;
}

[[gnu::constructor]] static void watch_forks(void) {
    int host_errno = errno;
    may_thread = !was_forked() && pthread_atfork(NULL, NULL, stop_threading) == 0;
    errno = host_errno;
}

static bool may_start_threads(void) {
    return may_thread && !omp_in_parallel();
}

size_t nnbi_team_size(int most, double work) {
    const double work_per_thread = 1e6; /* some twenty microseconds, against one or two to meet */
    if (most == 1 || work < 2 * work_per_thread || !may_start_threads())
        return 1;
    int allowed = most > 0 ? most : omp_get_max_threads();
    return (size_t)fmin(fmin(allowed, omp_get_thread_limit()), work / work_per_thread);
}

/* Stores that go past the caches are not ordered with the others until this. */
static void finish_stores(void) {
#if defined(__x86_64__)
    _mm_sfence();
#endif
}

void nnbi_team_run(size_t threads, nnbi_float_mode host, nnbi_task *task, void *context) {
    if (threads == 1 || !may_start_threads()) {
        task(context, 0, 1);
        if (threads > 1)
            finish_stores();
        return;
    }
    /* A new thread inherits its creator's mode and later serves the host, so it must be born in
     * the host's mode. */
    nnbi_float_mode ours = nnbi_get_float_mode();
    nnbi_set_float_mode(host);
#pragma omp parallel num_threads(threads)
    {
        nnbi_float_mode before = nnbi_enter_float_mode();
        task(context, (size_t)omp_get_thread_num(), (size_t)omp_get_num_threads());
        finish_stores();
        nnbi_set_float_mode(before);
    }
    nnbi_set_float_mode(ours);
}

void nnbi_team_wait(size_t threads) {
    if (threads > 1) {
        finish_stores();
#pragma omp barrier
    }
}
