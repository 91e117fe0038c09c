/* The library inside a host program. */
#define _GNU_SOURCE // NOLINT: for feenableexcept
#include "files.h"

#include <dlfcn.h>
#include <fenv.h>
#include <float.h>
#include <locale.h>
#include <omp.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

/* Every solver and every kind of prediction, on data that saturates the units, with threads. */
static nnb_model *exercise(const nnb_model *start, nnb_matrix x, nnb_matrix y) {
    nnb_model *net = clone_of(start);
    nnb_fit_options options = NNB_FIT_DEFAULTS;
    options.epochs = 2;
    options.threads = 2;
    options.lambda = 0.1;
    options.error_bars = 1;
    for (options.solver = NNB_SGD; options.solver <= NNB_SOAP; options.solver++)
        OK(nnb_fit(net, x, y, &options, NULL));
    nnb_matrix far = dense(x.rows, x.cols, -1e30, 1e30), out = dense(x.rows, y.cols, 0, 0);
    for (size_t rows = 1; rows <= x.rows; rows += x.rows - 1) {
        OK(nnb_predict(net, rows_of(far, 0, rows), rows_of(out, 0, rows), workspace_for(net)));
        OK(nnb_predict_std(net, rows_of(far, 0, rows), NNB_NONE, rows_of(out, 0, rows), NNB_CURVE,
                           NULL));
        OK(nnb_jacobian(net, rows_of(far, 0, rows), NNB_NONE, dense(rows, x.cols * y.cols, 0, 0),
                        NULL));
    }
    OK(nnb_fold_scaling(clone_of(net)));
    return net;
}

static int sees_traps(const nnb_progress *progress, void *expected) {
    (void)progress;
    assert_int_equal(fegetexcept(), *(int *)expected);
    return 0;
}

static bool flushes_to_zero(void) {
    volatile double least = DBL_MIN;
    return least / 2 == 0;
}

TEST(a_host_that_traps_gets_no_signal_and_keeps_its_modes) {
    nnb_matrix x = dense(1500, 3, -1, 1), y = smooth_targets(x, 2, 0.1);
    feenableexcept(FE_INVALID | FE_DIVBYZERO | FE_OVERFLOW);
    int traps = fegetexcept(); /* none, on a processor that cannot trap */
    EACH_ACTIVATION (g)
        if (is_for_hidden_layers(g))
            exercise(network("3-24-2", g, NNB_LINEAR), x, y);
    nnb_model *net = network("3-60-60-2", NNB_RELU, NNB_LINEAR);
    nnb_fit_options options = plain_descent(NNB_SGD, 500, 750, 100);
    options.progress = sees_traps;
    options.user = &traps;
    options.threads = 2;
    nnb_matrix huge = dense(3, 3, 1e38, 3e38), out = dense(3, 2, 0, 0);
    fesetround(FE_UPWARD);
    feclearexcept(FE_ALL_EXCEPT);
    REFUSED(nnb_fit(net, x, y, &options, NULL), NNB_DIVERGED, "");
    OK(nnb_predict(net, huge, out, NULL));
    assert_true(fetestexcept(FE_ALL_EXCEPT) == 0 && fegetround() == FE_UPWARD &&
                fegetexcept() == traps);
    fesetround(FE_TONEAREST);
    int flushing = 0;
#pragma omp parallel num_threads(2) reduction(+ : flushing)
    {
        flushing += flushes_to_zero();
        fedisableexcept(FE_ALL_EXCEPT);
    }
    assert_int_equal(flushing, 0);
}

static int blas_threads(void) {
    int (*get)(void);
    *(void **)&get = dlsym(RTLD_DEFAULT, "openblas_get_num_threads");
    return get ? get() : 0;
}

// NOLINTBEGIN: the host's stream of random numbers
TEST(random_numbers_and_thread_settings_are_untouched) {
    nnb_matrix x = dense(1500, 3, -1, 1);
    srand(7);
    int expected = rand(), blas = blas_threads(), openmp = omp_get_max_threads();
    srand(7);
    omp_set_num_threads(3);
    exercise(network("3-24-2", NNB_TANH, NNB_LINEAR), x, smooth_targets(x, 2, 0.1));
    assert_true(rand() == expected && blas_threads() == blas && omp_get_max_threads() == 3);
    omp_set_num_threads(openmp);
}
// NOLINTEND

TEST(a_decimal_comma_changes_no_file) {
    nnb_matrix x = dense(50, 3, -1, 1), y = smooth_targets(x, 2, 0.1);
    nnb_model *start = network("3-4-2", NNB_TANH, NNB_LINEAR), *loaded;
    OK(nnb_save(exercise(start, x, y), temporary_path("point")));
    if (!setlocale(LC_ALL, "de_DE.UTF-8"))
        skip();
    OK(nnb_save(exercise(start, x, y), temporary_path("comma")));
    OK(nnb_load(&loaded, temporary_path("point")));
    assert_true(identical(kept(loaded), exercise(start, x, y)));
    assert_string_equal(localeconv()->decimal_point, ",");
    assert_non_null(setlocale(LC_ALL, "C"));
    blob point = file_contents(temporary_path("point")),
         comma = file_contents(temporary_path("comma"));
    assert_int_equal(point.size, comma.size);
    assert_memory_equal(point.bytes, comma.bytes, point.size);
}

typedef struct {
    const nnb_model *net;
    nnb_matrix x, y, jacobian;
    nnb_status status;
} visit;

static void *predict_alone(void *context) {
    visit *v = context;
    nnb_workspace *workspace;
    v->status = nnb_workspace_create(&workspace, v->net);
    for (int i = 0; i < 10 && v->status == NNB_OK; i++)
        v->status = nnb_jacobian(v->net, v->x, NNB_NONE, v->jacobian, workspace) |
                    nnb_predict(v->net, v->x, v->y, workspace);
    nnb_workspace_free(workspace);
    return NULL;
}

static visit visit_of(const nnb_model *net, nnb_matrix x) {
    return (visit){net, x, dense(x.rows, 2, 0, 0), dense(x.rows, 2 * x.cols, 0, 0), NNB_OK};
}

static bool same_results(const visit *a, const visit *b) {
    return a->status == NNB_OK && rms_difference(a->y, b->y) == 0 &&
           rms_difference(a->jacobian, b->jacobian) == 0;
}

TEST(eight_threads_share_a_model) {
    nnb_model *net = network("20-150-90-2", NNB_GELU, NNB_LINEAR);
    visit serial[8], parallel[8];
    pthread_t threads[8];
    for (size_t i = 0; i < 8; i++) {
        serial[i] = visit_of(net, dense(1 + 5 * i * i, 20, -1, 1));
        parallel[i] = visit_of(net, serial[i].x);
        predict_alone(&serial[i]);
    }
    for (size_t i = 0; i < 8; i++)
        assert_int_equal(pthread_create(&threads[i], NULL, predict_alone, &parallel[i]), 0);
    for (size_t i = 0; i < 8; i++) {
        assert_int_equal(pthread_join(threads[i], NULL), 0);
        assert_true(same_results(&parallel[i], &serial[i]));
    }
}

TEST(a_forked_child_predicts) {
    nnb_model *net = network("20-150-90-2", NNB_TANH, NNB_LINEAR);
    visit parent = visit_of(net, dense(600, 20, -1, 1)), child = visit_of(net, parent.x);
    predictions(net, parent.x); /* starts the threads that the child will lack */
    predict_alone(&parent);
    pid_t process = fork();
    if (process == 0) {
        alarm(300);
        predict_alone(&child);
        _exit(!same_results(&child, &parent) ||
              rms_difference(predictions(net, child.x), child.y) > 1e-5);
    }
    int ending;
    assert_true(waitpid(process, &ending, 0) == process && ending == 0);
}

TEST(inside_a_parallel_region_a_fit_stays_on_its_thread) {
    nnb_matrix x = dense(600, 30, -1, 1), y = smooth_targets(x, 2, 0.1);
    nnb_model *alone = network("30-200-2", NNB_TANH, NNB_LINEAR),
              *nets[] = {clone_of(alone), clone_of(alone)};
    nnb_fit_options options = plain_descent(NNB_ADAM, 2, 300, 0.01);
    nnb_fit_report reports[2] = {0};
    options.threads = 1;
    OK(nnb_fit(alone, x, y, &options, NULL));
    options.threads = 2;
#pragma omp parallel for num_threads(2)
    for (int i = 0; i < 2; i++)
        nnb_fit(nets[i], x, y, &options, &reports[i]);
    for (int i = 0; i < 2; i++)
        assert_true(reports[i].threads == 1 && identical(nets[i], alone));
}

/* Pages that may be touched, each between two that may not. */
enum { FENCED_PAGES = 400 };

typedef struct {
    char *next;
    size_t page;
    bool by_column, at_end;
} fences;

/* Each line ends, or starts, at a fence. */
static nnb_matrix fenced(fences *f, size_t rows, size_t cols) {
    size_t size = type == NNB_F32 ? 4 : 8;
    size_t lines = f->by_column ? cols : rows, length = f->by_column ? rows : cols;
    nnb_matrix m = nnb_view(f->next + (f->at_end ? f->page - length * size : 0), type, lines,
                            length, (ptrdiff_t)(2 * f->page / size), 1, 0);
    f->next += 2 * lines * f->page;
    return filled(f->by_column ? nnb_transposed(m) : m, 0.5, 1);
}

TEST(padding_between_rows_is_never_touched) {
    size_t page = (size_t)sysconf(_SC_PAGESIZE), bytes = (2 * FENCED_PAGES + 1) * page;
    char *memory = mmap(NULL, bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    for (size_t i = 0; i < FENCED_PAGES; i++)
        assert_int_equal(mprotect(memory + (2 * i + 1) * page, page, PROT_READ | PROT_WRITE), 0);
    for (size_t trial = 0; trial < 160; trial++) { /* each width, then inputs that stay in rows */
        size_t rows = trial % 3 ? 21 : 3, width = 1 + trial / 8;
        size_t inputs = width < 20 ? width : 80, outputs = width < 20 ? 20 - width : 2;
        fences f = {memory + page, page, trial % 2, trial % 4 < 2};
        nnb_model *net = kept(make_model(&(workload){"", 2, {inputs, outputs}, 0, NNB_LINEAR, 0},
                                         trial % 8 < 4 ? NNB_F32 : NNB_F64, 1));
        nnb_matrix x = fenced(&f, rows, inputs), y = fenced(&f, rows, outputs);
        nnb_fit_options options = NNB_FIT_DEFAULTS;
        options.solver = NNB_SGD;
        options.epochs = 1;
        options.scale = options.shuffle = trial % 5 < 2;
        options.sigma = fenced(&f, rows, outputs);
        options.weights = fenced(&f, rows, 1);
        OK(nnb_fit(net, x, y, &options, NULL));
        OK(nnb_vjp(net, x, options.sigma, y, fenced(&f, rows, inputs), NULL));
        OK(nnb_predict(net, x, y, NULL));
        NEAR(rms_difference(y, predictions(net, x)), 0, 1e-5);
    }
    munmap(memory, bytes);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_host_that_traps_gets_no_signal_and_keeps_its_modes),
        cmocka_unit_test(random_numbers_and_thread_settings_are_untouched),
        cmocka_unit_test(a_decimal_comma_changes_no_file),
        cmocka_unit_test(eight_threads_share_a_model),
        cmocka_unit_test(a_forked_child_predicts),
        cmocka_unit_test(inside_a_parallel_region_a_fit_stays_on_its_thread),
        cmocka_unit_test(padding_between_rows_is_never_touched),
    };
    if (argc > 1) /* ThreadSanitizer runs the one test that has no OpenMP, which it cannot follow */
        cmocka_set_test_filter(argv[1]);
    return run_variants(tests, COUNT(tests));
}
