/* Keeps BLAS on the calling thread, and its callers within what it can take.
 *
 * A call that packs takes one of OpenBLAS's buffers. With more callers than its table has entries
 * it writes out of bounds, and if it cannot map a new buffer it tries for ever, or exits. So a
 * caller needs a turn, and there is one turn for each buffer that is known to exist. A buffer is
 * made when a caller would otherwise wait, and only if there is room for it. */
#define _DEFAULT_SOURCE // NOLINT: for MAP_ANONYMOUS
#include "blas/gate.h"

#include "base/assert.h"
#include "base/error.h"
#include "blas/blas.h"
#include "blas/interface.h"

#include <omp.h>
#include <pthread.h>
#include <sys/mman.h>

#ifdef NNBI_OPENBLAS

enum {
    BUFFER_MEGABYTES = 128,
    SPARE_MEGABYTES = 32 /* left over, for the stacks of a few threads */
};

/* Exported by OpenBLAS, though not declared in its headers. */
[[gnu::weak]] void *blas_memory_alloc(int position);
[[gnu::weak]] void blas_memory_free(void *buffer);
[[gnu::weak]] extern int blas_is_num_threads_set_explicitly;

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER; /* guards all that follows */
static pthread_cond_t turn_ended = PTHREAD_COND_INITIALIZER;
static size_t turns, callers;
static bool growing, out_of_room;
static int guests, host_threads;

/* A forked child has none of the threads that were inside. */
static void forget_other_threads(void) {
    mutex = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    turn_ended = (pthread_cond_t)PTHREAD_COND_INITIALIZER;
    callers = 0;
    growing = false;
}

[[gnu::constructor]] static void watch_forks(void) {
    pthread_atfork(NULL, NULL, forget_other_threads);
}

static bool has_room_for_buffer(void) {
    size_t bytes = (size_t)(BUFFER_MEGABYTES + SPARE_MEGABYTES) << 20;
    void *trial = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    return trial != MAP_FAILED && munmap(trial, bytes) == 0;
}

/* Holds so many buffers at once, which makes OpenBLAS map any that it lacks. It keeps them. */
static void map_buffers(size_t count) { // NOLINT(misc-no-recursion): at most most_callers deep
    if (count == 0 || !blas_memory_alloc || !blas_memory_free)
        return;
    void *buffer = blas_memory_alloc(0);
    map_buffers(count - 1);
    blas_memory_free(buffer);
}

/* The present callers must end first, or their buffers would be counted twice. */
static void add_turn(void) {
    growing = true;
    while (callers > 0)
        pthread_cond_wait(&turn_ended, &mutex);
    out_of_room = !has_room_for_buffer();
    if (!out_of_room)
        map_buffers(++turns);
    growing = false;
    pthread_cond_broadcast(&turn_ended);
}

nnb_status nnbi_blas_reserve(void) {
    pthread_mutex_lock(&mutex);
    if (turns == 0)
        add_turn();
    bool reserved = turns > 0;
    out_of_room = false;
    pthread_mutex_unlock(&mutex);
    if (!reserved)
        return NNBI_FAIL(NNB_NO_MEMORY,
                         "out of memory for OpenBLAS's buffer of %d MB; raise ulimit -v, or set "
                         "OPENBLAS_NUM_THREADS=1, since each of its threads takes one",
                         BUFFER_MEGABYTES);
    return NNB_OK;
}

/* The OpenMP build usually follows a setting of the calling thread. */
int nnbi_begin_call(void) {
    size_t most = nnbi_blas()->most_callers;
    pthread_mutex_lock(&mutex);
    NNBI_ASSERT(turns > 0); /* after nnbi_blas_reserve */
    while (growing || callers == turns) {
        if (!growing && !out_of_room && turns < most)
            add_turn();
        else
            pthread_cond_wait(&turn_ended, &mutex);
    }
    callers++;
    pthread_mutex_unlock(&mutex);
    if (openblas_get_parallel() != OPENBLAS_OPENMP)
        return 0;
    int setting = omp_get_max_threads();
    omp_set_num_threads(1);
    return setting;
}

void nnbi_end_call(int setting) {
    if (setting > 0)
        omp_set_num_threads(setting);
    pthread_mutex_lock(&mutex);
    callers--;
    if (!growing)
        pthread_cond_signal(&turn_ended);
    else if (callers == 0)
        pthread_cond_broadcast(&turn_ended);
    pthread_mutex_unlock(&mutex);
}

/* The pthread build has one thread count for the process. From 0.3.34 the OpenMP build has too,
 * once the host has called openblas_set_num_threads; until then we must not be the first to. */
static bool has_shared_thread_count(void) {
    if (openblas_get_parallel() == OPENBLAS_THREAD)
        return true;
    return &blas_is_num_threads_set_explicitly && blas_is_num_threads_set_explicitly;
}

void nnbi_blas_enter(void) {
    pthread_mutex_lock(&mutex);
    guests++;
    if (has_shared_thread_count() && openblas_get_num_threads() > 1) {
        host_threads = openblas_get_num_threads();
        openblas_set_num_threads(1);
    }
    pthread_mutex_unlock(&mutex);
}

void nnbi_blas_leave(void) {
    pthread_mutex_lock(&mutex);
    if (--guests == 0 && host_threads > 1) {
        openblas_set_num_threads(host_threads);
        host_threads = 0;
    }
    pthread_mutex_unlock(&mutex);
}

#else

nnb_status nnbi_blas_reserve(void) {
    return NNB_OK;
}

int nnbi_begin_call(void) {
#ifdef NNBI_MKL
    return mkl_set_num_threads_local(1);
#else
    return 0;
#endif
}

void nnbi_end_call(int setting) {
#ifdef NNBI_MKL
    mkl_set_num_threads_local(setting);
#endif
    (void)setting;
}

void nnbi_blas_enter(void) {}

void nnbi_blas_leave(void) {}

#endif
