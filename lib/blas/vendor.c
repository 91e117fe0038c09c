/* Which BLAS is linked, and keeping its threads out of the way of ours. */
#include "blas/blas.h"
#include "blas/interface.h"
#include "simd/kernels.h"

#include <omp.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>

static nnbi_blas_traits traits = {"another CBLAS", "unknown", false, true};
static pthread_once_t identified = PTHREAD_ONCE_INIT;
static pthread_mutex_t calling = PTHREAD_MUTEX_INITIALIZER;

#ifdef NNBI_OPENBLAS

static int threading; /* OPENBLAS_SEQUENTIAL, OPENBLAS_THREAD or OPENBLAS_OPENMP */
static pthread_mutex_t counting = PTHREAD_MUTEX_INITIALIZER;
static int guests, host_threads;

static void identify(void) {
    static char name[64];
    static const char *const builds[] = {"serial", "pthread", "OpenMP"};
    const char *config = openblas_get_config(), *version = strchr(config, ' ');
    threading = openblas_get_parallel();
    (void)snprintf(name, sizeof name, "OpenBLAS%.*s (%s)",
                   version ? (int)strcspn(version + 1, " ") + 1 : 0, version ? version : "",
                   builds[threading % 3]);
    traits.name = name;
    traits.kernel = openblas_get_corename();
    traits.thread_safe = threading != OPENBLAS_SEQUENTIAL;
    traits.small_products = strcmp(traits.kernel, "SkylakeX") == 0 ||
                            strcmp(traits.kernel, "Cooperlake") == 0 ||
                            strcmp(traits.kernel, "SapphireRapids") == 0;
}

int nnbi_blas_enter(void) {
    nnbi_blas();
    int entered = 0;
    if (threading == OPENBLAS_OPENMP) { /* it follows a setting of the calling thread */
        entered = omp_get_max_threads();
        omp_set_num_threads(1);
    } else if (threading == OPENBLAS_THREAD) { /* it has one setting for the process */
        pthread_mutex_lock(&counting);
        if (guests++ == 0 && (host_threads = openblas_get_num_threads()) > 1)
            openblas_set_num_threads(1);
        pthread_mutex_unlock(&counting);
    }
    return entered;
}

void nnbi_blas_leave(int entered) {
    if (threading == OPENBLAS_OPENMP) {
        omp_set_num_threads(entered);
    } else if (threading == OPENBLAS_THREAD) {
        pthread_mutex_lock(&counting);
        if (--guests == 0 && host_threads > 1)
            openblas_set_num_threads(host_threads);
        pthread_mutex_unlock(&counting);
    }
}

#else

static void identify(void) {}

int nnbi_blas_enter(void) {
    return 0;
}

void nnbi_blas_leave(int entered) {
    (void)entered;
}

#endif

const nnbi_blas_traits *nnbi_blas(void) {
    pthread_once(&identified, identify);
    return &traits;
}

void nnbi_blas_lock(void) {
    if (!nnbi_blas()->thread_safe)
        pthread_mutex_lock(&calling);
}

void nnbi_blas_unlock(void) {
    if (!traits.thread_safe)
        pthread_mutex_unlock(&calling);
}

nnb_backend nnb_get_backend(void) {
    return (nnb_backend){NNB_VERSION, nnbi_blas()->name, nnbi_blas()->kernel,
                         nnbi_instruction_set()};
}
