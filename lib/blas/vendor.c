/* Which BLAS is linked. */
#include "blas/blas.h"
#include "blas/interface.h"
#include "simd/kernels.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

static nnbi_blas_traits traits = {"another CBLAS", "unknown", .most_callers = SIZE_MAX};
static pthread_once_t identified = PTHREAD_ONCE_INIT;

#if defined(NNBI_OPENBLAS)

/* Its table has twice MAX_THREADS buffers, and at least 50. Half are left to its own threads and
 * to the host. */
static size_t most_callers(const char *config) {
    enum { FEWEST_BUFFERS = 50 };
    static const char key[] = "MAX_THREADS=";
    if (openblas_get_parallel() == OPENBLAS_SEQUENTIAL && !strstr(config, "USE_LOCKING"))
        return 1;
    const char *stated = strstr(config, key);
    return nnbi_max(stated ? strtoul(stated + strlen(key), NULL, 10) : 0, FEWEST_BUFFERS / 2);
}

static void identify(void) {
    static char name[64];
    static const char *const builds[] = {"serial", "pthread", "OpenMP"};
    const char *config = openblas_get_config(), *version = strchr(config, ' ');
    (void)snprintf(name, sizeof name, "OpenBLAS%.*s (%s)",
                   version ? (int)strcspn(version + 1, " ") + 1 : 0, version ? version : "",
                   builds[openblas_get_parallel() % 3]);
    traits.name = name;
    traits.kernel = openblas_get_corename(); /* in capitals, from a build for one processor */
    traits.most_callers = most_callers(config);
    traits.slow_on_odd_rows =
        strcasecmp(traits.kernel, "Haswell") == 0 || strcasecmp(traits.kernel, "Zen") == 0;
    traits.small_products = strcasecmp(traits.kernel, "SkylakeX") == 0 ||
                            strcasecmp(traits.kernel, "Cooperlake") == 0 ||
                            strcasecmp(traits.kernel, "SapphireRapids") == 0;
}

#elif defined(NNBI_MKL)

static void identify(void) {
    static char name[64];
    MKLVersion version;
    mkl_get_version(&version);
    (void)snprintf(name, sizeof name, "MKL %d.%d", version.MajorVersion, version.UpdateVersion);
    traits.name = name;
    traits.kernel = version.Processor;
}

#else

static void identify(void) {}

#endif

const nnbi_blas_traits *nnbi_blas(void) {
    pthread_once(&identified, identify);
    return &traits;
}

nnb_backend nnb_get_backend(void) {
    return (nnb_backend){NNB_VERSION, nnbi_blas()->name, nnbi_blas()->kernel,
                         nnbi_instruction_set()};
}
