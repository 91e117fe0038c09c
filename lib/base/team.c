#include "base/team.h"

#include <math.h>
#include <omp.h>
#include <unistd.h>

static pid_t loading_process;

__attribute__((constructor)) static void remember_process(void) {
    loading_process = getpid();
}

size_t nnbi_team_size(int most, double work) {
    const double work_per_thread = 1e6; /* some twenty microseconds, against one or two to meet */
    if (most == 1 || work < 2 * work_per_thread || omp_in_parallel())
        return 1;
    /* A forked child lacks its parent's threads, and libgomp would wait for them for ever. */
    if (getpid() != loading_process)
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
    if (threads == 1 || omp_in_parallel()) {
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
