/* Threads, and the library's demands on BLAS, seen by wrapping the static library's calls at link
 * time. What needs a process of its own runs this program again, with the scene's name. */
#define _GNU_SOURCE // NOLINT: for RTLD_DEFAULT
#include "support.h"

#include <dlfcn.h>
#include <float.h>
#include <omp.h>
#include <pthread.h>
#include <stdatomic.h>
#include <strings.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { CROWD = 300 };

static atomic_int inside, most_inside, calls_off_main_thread;
static atomic_long largest_product;
static bool lingering;
static pthread_t main_thread;
static const char *program, *pretended_config;

// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the linker's names
typedef void dgemm(int, int, int, int m, int n, int k, double, const double *, int, const double *,
                   int, double, double *, int);
dgemm __real_cblas_dgemm, __wrap_cblas_dgemm;

void __wrap_cblas_dgemm(int order, int ta, int tb, int m, int n, int k, double alpha,
                        const double *a, int lda, const double *b, int ldb, double beta, double *c,
                        int ldc) {
    int now_inside = ++inside;
    if (now_inside > most_inside)
        most_inside = now_inside;
    if ((long)m * n * k > largest_product)
        largest_product = (long)m * n * k;
    calls_off_main_thread += !pthread_equal(pthread_self(), main_thread);
    if (lingering) /* so that two cores can hold as many callers as a large node */
        nanosleep(&(struct timespec){0, 5000000}, NULL);
    __real_cblas_dgemm(order, ta, tb, m, n, k, alpha, a, lda, b, ldb, beta, c, ldc);
    inside--;
}

static void *openblas_function(const char *name) {
    return strstr(nnb_get_backend().blas, "OpenBLAS") ? dlsym(RTLD_DEFAULT, name) : NULL;
}

const char *__wrap_openblas_get_config(void);
int __wrap_openblas_get_parallel(void);

const char *__wrap_openblas_get_config(void) {
    const char *(*real)(void);
    *(void **)&real = dlsym(RTLD_DEFAULT, "openblas_get_config");
    return pretended_config ? pretended_config : real();
}

int __wrap_openblas_get_parallel(void) {
    int (*real)(void);
    *(void **)&real = dlsym(RTLD_DEFAULT, "openblas_get_parallel");
    return pretended_config ? 0 : real();
}
// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)

static bool has_small_path(void) {
    return strcasestr("SkylakeX Cooperlake SapphireRapids", nnb_get_backend().blas_kernel) != NULL;
}

/* The callers that this BLAS can take at once, if it packs. */
static int callers_allowed(void) {
    if (!openblas_function("openblas_get_config"))
        return CROWD;
    const char *config = __wrap_openblas_get_config(), *stated = strstr(config, "MAX_THREADS=");
    if (!stated)
        return strstr(config, "USE_LOCKING") ? 25 : 1;
    return (int)fmax(25, strtod(strchr(stated, '=') + 1, NULL));
}

static nnb_model *double_network(size_t inputs, size_t hidden) {
    return kept(make_model(&(workload){"", 3, {inputs, hidden, 2}, 0, NNB_LINEAR, 0}, NNB_F64, 1));
}

/* How the scene's process ended. */
static int play(const char *scene, const char *argument) {
    if (getenv("EMULATED"))
        skip();
    pid_t child = fork();
    if (child == 0) {
        alarm(60);
        execl(program, program, scene, argument, NULL);
        _exit(99);
    }
    int ending;
    assert_int_equal(waitpid(child, &ending, 0), child);
    return WIFEXITED(ending) ? WEXITSTATUS(ending) : -1;
}

TEST(a_workspace_never_makes_blas_pack_or_thread) {
    nnb_model *net = double_network(300, 20);
    nnb_matrix x = dense(300, 300, -1, 1), y = dense(300, 2, 0, 0);
    largest_product = 0;
    OK(nnb_predict(net, x, y, workspace_for(net)));
    OK(nnb_jacobian(net, x, y, dense(300, 600, 0, 0), workspace_for(net)));
    assert_in_range(largest_product, has_small_path(), has_small_path() ? 1000000 : 0);
    largest_product = 0;
    OK(nnb_predict(net, x, y, NULL));
    assert_true(largest_product > 0);
}

TEST(fits_and_predictions_use_the_hosts_threads) {
    if (callers_allowed() == 1)
        skip();
    nnb_matrix x = dense(2000, 20, -1, 1), y = smooth_targets(x, 2, 0.1);
    omp_set_num_threads(2);
    for (nnb_solver solver = NNB_SGD; solver <= NNB_SOAP; solver++) {
        nnb_fit_options options = NNB_FIT_DEFAULTS;
        nnb_fit_report report;
        options.solver = solver;
        options.epochs = 1;
        options.batch_size = solver == NNB_LBFGS || solver == NNB_LM ? NNB_AUTOMATIC : 1000;
        calls_off_main_thread = 0;
        OK(nnb_fit(double_network(20, 30), x, y, &options, &report));
        assert_true(report.threads == 2 && calls_off_main_thread > 0);
    }
    calls_off_main_thread = 0;
    lingering = true; /* or else the first thread could take all the rows */
    predictions(double_network(20, 30), x);
    lingering = false;
    assert_true(calls_off_main_thread > 0);
}

TEST(three_hundred_threads_stay_within_what_blas_can_take) {
    enum { ROWS = 32 };
    nnb_model *net = double_network(60, 100);
    nnb_matrix x = dense((size_t)CROWD * ROWS, 60, -1, 1), expected = predictions(net, x);
    for (int way = 0; way < 3; way++) { /* workspaces; none; the library's own threads */
        nnb_matrix y = dense(x.rows, 2, NAN, NAN);
        int failures = 0;
        most_inside = 0;
        lingering = true;
        omp_set_num_threads(CROWD);
        if (way == 2) {
            nnb_fit_options options = plain_descent(NNB_SGD, 1, (int64_t)x.rows, 0);
            OK(nnb_predict(net, x, y, NULL));
            OK(nnb_fit(net, x, y, &options, NULL));
        }
#pragma omp parallel for reduction(+ : failures)
        for (size_t first = 0; first < (way < 2 ? x.rows : 0); first += ROWS) {
            nnb_workspace *workspace = NULL;
            failures += (way == 0 && nnb_workspace_create(&workspace, net) != NNB_OK) ||
                        nnb_predict(net, rows_of(x, first, ROWS), rows_of(y, first, ROWS),
                                    workspace) != NNB_OK;
            nnb_workspace_free(workspace);
        }
        omp_set_num_threads(2);
        lingering = false;
        assert_int_equal(failures, 0);
        NEAR(rms_difference(y, expected), 0, 1e-12);
        assert_true(has_small_path() || most_inside <= callers_allowed());
    }
}

static int threads_of_an_lm_fit(void) {
    nnb_matrix x = dense(300, 4, -1, 1);
    nnb_fit_options options = NNB_FIT_DEFAULTS;
    nnb_fit_report report;
    options.epochs = 0;
    options.error_bars = 0;
    options.threads = 2;
    check(nnb_fit(double_network(4, 40), x, smooth_targets(x, 2, 0), &options, &report));
    return report.threads;
}

TEST(a_serial_openblas_takes_threads_only_if_it_locks) {
    if (!openblas_function("openblas_get_config"))
        skip();
    assert_int_equal(play("serial", "OpenBLAS 0.3.28 Haswell SINGLE_THREADED"), 1);
    assert_int_equal(play("serial", "OpenBLAS 0.3.28 USE_LOCKING Haswell SINGLE_THREADED"), 2);
}

/* The status of a default fit, and then of a prediction, with so much address space to spare. */
static int fit_with_room(const char *megabytes) {
    nnb_matrix x = dense(400, 4, -1, 1), y = smooth_targets(x, 2, 0.1);
    nnb_model *net = double_network(4, 40);
    char pages[64] = "";
    nanosleep(&(struct timespec){0, 50000000}, NULL); /* OpenBLAS's threads map their buffers */
    FILE *sizes = fopen("/proc/self/statm", "r");
    if (!sizes || !fgets(pages, sizeof pages, sizes) || fclose(sizes) != 0)
        return -1;
    rlim_t limit = strtoul(pages, NULL, 10) * (rlim_t)sysconf(_SC_PAGESIZE) +
                   (strtoul(megabytes, NULL, 10) << 20);
    setrlimit(RLIMIT_AS, &(struct rlimit){limit, limit});
    nnb_fit_options options = NNB_FIT_DEFAULTS;
    options.epochs = 3;
    nnb_status status = nnb_fit(net, x, y, &options, NULL),
               predicted = nnb_predict(net, x, y, NULL);
    return predicted == NNB_OK || predicted == status ? (int)status : -1;
}

TEST(a_limit_on_address_space_ends_in_a_status) {
    if (SANITIZED || !strstr(nnb_get_backend().blas, "(pthread)"))
        skip();
    assert_int_equal(play("room", "60"), NNB_NO_MEMORY);
    assert_int_equal(play("room", "250"), NNB_OK); /* for one of OpenBLAS's buffers, not two */
}

/* A fork stops OpenBLAS's threads, and the library's next call starts them again. */
TEST(after_a_fork_the_hosts_products_keep_their_subnormals) {
    enum { N = 300 };
    nnb_model *net = double_network(20, 30);
    nnb_matrix tiny = dense(N, N, DBL_MIN, DBL_MIN), small = dense(N, N, 0x1p-20, 0x1p-20),
               product = dense(N, N, 0, 0);
    pid_t child = fork();
    if (child == 0)
        _exit(0);
    assert_int_equal(waitpid(child, NULL, 0), child);
    predictions(net, dense(100, 20, -1, 1));
    enum { ROW_MAJOR = 101, AS_IT_IS = 111 };
    __real_cblas_dgemm(ROW_MAJOR, AS_IT_IS, AS_IT_IS, N, N, 16, 1, tiny.data, N, small.data, N, 0,
                       product.data, N);
    for (size_t i = 0; i < (size_t)N * N; i++)
        assert_true(element(product, i / N, i % N) > 0);
}

/* Whether a fit and a prediction end, and leave the host's setting of two threads. */
static bool works_beside_two_blas_threads(void) {
    void (*set)(int);
    int (*get)(void);
    *(void **)&set = openblas_function("openblas_set_num_threads");
    *(void **)&get = openblas_function("openblas_get_num_threads");
    set(2);
    int before = get();
    omp_set_num_threads(2);
    nnb_matrix x = dense(4000, 200, -1, 1), y = smooth_targets(x, 2, 0.1);
    nnb_model *net = double_network(200, 200);
    nnb_fit_options options = plain_descent(NNB_ADAM, 1, 2000, 0.01);
    return nnb_fit(net, x, y, &options, NULL) == NNB_OK && nnb_predict(net, x, y, NULL) == NNB_OK &&
           get() == before;
}

TEST(the_host_may_set_the_threads_of_openblas) {
    if (!openblas_function("openblas_set_num_threads"))
        skip();
    assert_int_equal(play("beside", ""), 0);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(after_a_fork_the_hosts_products_keep_their_subnormals),
        cmocka_unit_test(a_workspace_never_makes_blas_pack_or_thread),
        cmocka_unit_test(fits_and_predictions_use_the_hosts_threads),
        cmocka_unit_test(a_serial_openblas_takes_threads_only_if_it_locks),
        cmocka_unit_test(a_limit_on_address_space_ends_in_a_status),
        cmocka_unit_test(three_hundred_threads_stay_within_what_blas_can_take),
        cmocka_unit_test(the_host_may_set_the_threads_of_openblas),
    };
    program = argv[0];
    main_thread = pthread_self();
    if (argc == 3 && strcmp(argv[1], "room") == 0)
        _exit(fit_with_room(argv[2]));
    if (argc == 3 && strcmp(argv[1], "beside") == 0)
        _exit(!works_beside_two_blas_threads());
    if (argc == 3) {
        pretended_config = argv[2];
        _exit(threads_of_an_lm_fit());
    }
    return run_in_double(tests, COUNT(tests));
}
