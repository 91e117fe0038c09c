/* Allocations are counted, and made to fail, by wrapping the static library's calls at link time.
 */
#include "files.h"
#include "laws.h"

#include <errno.h>
#include <execinfo.h>
#include <jansson.h>
#include <limits.h>
#include <stdatomic.h>

// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the linker's names
void *__real_malloc(size_t size), *__real_calloc(size_t count, size_t size),
    __real_free(void *memory);
void *__wrap_malloc(size_t size), *__wrap_calloc(size_t count, size_t size),
    __wrap_free(void *memory);

static _Atomic long made, failing = -1, live;
static _Atomic size_t requested;
static bool sets_errno;

/* A search repeats its runs, and has too many allocations to fail them all. By default a few are
 * sampled. With EVERY_CALLER set, one fails for each different chain of callers. */
enum { DEPTH = 7, SLOTS = 1'000'003 };
static atomic_bool seeks_new_callers, have_failed[SLOTS];

static bool has_new_callers(void) {
    void *callers[DEPTH] = {};
    backtrace(callers, DEPTH);
    uint64_t slot = 0;
    for (size_t i = 0; i < DEPTH; i++)
        slot = (slot * 8191 + (uintptr_t)callers[i]) % SLOTS;
    if (have_failed[slot] || !atomic_exchange(&seeks_new_callers, false))
        return false;
    return have_failed[slot] = true;
}

static void *counted(size_t bytes, void *memory) {
    long number = made++;
    requested += bytes;
    if (seeks_new_callers && has_new_callers())
        failing = number;
    if (number == failing) {
        __real_free(memory);
        errno = ENOMEM;
        return NULL;
    }
    live++;
    if (sets_errno)
        errno = ENOMEM;
    return memory;
}

void *__wrap_malloc(size_t size) {
    return counted(size, __real_malloc(size));
}

void *__wrap_calloc(size_t count, size_t size) {
    return counted(count * size, __real_calloc(count, size));
}

void __wrap_free(void *memory) {
    live -= memory != NULL;
    __real_free(memory);
}

/* The largest blocks are mapped, and each is then given advice. */
int __wrap_madvise(void *memory, size_t size, int advice);
int __wrap_madvise(void *memory, size_t size, int advice) {
    (void)memory, (void)advice;
    requested += size;
    return 0;
}
// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)

static nnb_matrix x, y, out, jacobian;
static nnb_fit_options options;
static const char *path;

static nnb_status learn_to_goal(nnb_model *net) {
    nnb_fit_options loose = NNB_FIT_DEFAULTS;
    loose.goal = 5;
    loose.architecture = &(nnb_spec){.n_layers = 3};
    nnb_status status = nnb_learn(&net, x, y, &loose, NULL);
    nnb_free(net);
    return status;
}

static nnb_status fit(nnb_model *net) {
    return nnb_fit(net, x, y, &options, NULL);
}

/* Fails each allocation of a call in turn, on a copy of the model. */
static void fail_each(const nnb_model *start, nnb_status (*call)(nnb_model *)) {
    nnb_model *net = clone_of(start);
    bool repeats_runs = (call == fit && options.epochs < 0) || call == learn_to_goal;
    bool by_callers = repeats_runs && getenv("EVERY_CALLER");
    for (size_t slot = 0; by_callers && slot < SLOTS; slot++)
        have_failed[slot] = false;
    for (long n = 0;; n += repeats_runs && !by_callers ? 1 + n / 4 : 1) {
        long before = live;
        seeks_new_callers = by_callers;
        failing = by_callers ? LONG_MAX : made + n;
        nnb_status status = call(net);
        bool reached = made > failing;
        failing = -1;
        seeks_new_callers = false;
        if (!reached) {
            OK(status);
            assert_true(n > 0);
            return;
        }
        if (status == NNB_OK) { /* it did without that allocation */
            net = clone_of(start);
            continue;
        }
        REFUSED(status, NNB_NO_MEMORY, "out of memory");
        if (live != before)
            fail_msg("allocation %ld leaks when it fails: %s", n, nnb_last_error());
        assert_true(identical(net, start));
    }
}

static nnb_status make_and_free(nnb_model *net) {
    nnb_spec spec = nnb_get_spec(net);
    nnb_model *created = NULL, *copy = NULL;
    nnb_workspace *workspace = NULL;
    nnb_status status = nnb_create(&created, &spec);
    status = status ? status : nnb_clone(&copy, net);
    status = status ? status : nnb_workspace_create(&workspace, net);
    nnb_free(created);
    nnb_free(copy);
    nnb_workspace_free(workspace);
    return status;
}

static nnb_status ask(nnb_model *net) {
    double cost, gradient[100];
    nnb_status status = nnb_predict(net, x, out, NULL);
    status = status ? status : nnb_predict_invariant(net, x, out, NULL);
    status = status ? status : nnb_predict_classes(net, x, out, NULL);
    status = status ? status : nnb_layer_outputs(net, x, 1, NNB_NONE, out, NULL);
    status = status ? status : nnb_jacobian(net, x, out, jacobian, NULL);
    status = status ? status : nnb_vjp(net, x, y, out, jacobian, NULL);
    status = status ? status : nnb_predict_std(net, x, NNB_NONE, out, NNB_CURVE, NULL);
    return status ? status : nnb_cost(net, x, y, &options, &cost, gradient);
}

static void flatness(const nnb_residual_block *b, void *user) {
    (void)user;
    for (size_t t = 0; t < b->rows; t++) {
        b->residuals[t] = b->curvatures[2 * t];
        b->by_curvatures[2 * t] = 1;
    }
}

static nnb_status ask_for_curvatures(nnb_model *net) {
    double hessian[4];
    nnb_status status = nnb_check_residuals(net, x, &options.residuals);
    return status ? status
                  : nnb_hessian(net, rows_of(x, 0, 1), NNB_NONE, NNB_NONE, nnb_rows(hessian, 1, 4),
                                NULL);
}

static nnb_status save_and_load(nnb_model *net) {
    nnb_model *loaded = NULL;
    size_t size;
    nnb_status status = nnb_save_memory(net, NULL, 0, &size);
    status = status           ? status
             : options.resume ? nnb_save_checkpoint(net, path)
                              : nnb_save(net, path);
    status = status ? status : nnb_load(&loaded, path);
    nnb_free(loaded);
    return status;
}

static nnb_status import(nnb_model *net) {
    nnb_status status = nnb_import(&net, path, &(nnb_spec){.output = NNB_LINEAR});
    nnb_free(net);
    return status;
}

static nnb_status label(nnb_model *net) {
    return nnb_set_label(net, NNB_OUTPUT_NAME, 0, "y");
}

static nnb_status learn(nnb_model *net) {
    nnb_fit_options two = options;
    two.architecture =
        &(nnb_spec){.n_layers = 3, .widths = (size_t[]){0, 2, 0}, .hidden = NNB_TANH, .members = 2};
    nnb_status status = nnb_learn(&net, x, y, &two, NULL);
    nnb_free(net);
    return status;
}

static nnb_status make_trainer(nnb_model *net) {
    nnb_trainer *trainer;
    nnb_status status = nnb_trainer_create(&trainer, net, x, y, 0, NULL);
    nnb_trainer_free(trainer);
    return status;
}

static nnb_model *small_problem(size_t rows) {
    x = dense(rows, 2, -1, 1);
    y = smooth_targets(x, 1, 0.3);
    out = dense(rows, 1, 0, 0);
    jacobian = dense(rows, 2, 0, 0);
    options = (nnb_fit_options)NNB_FIT_DEFAULTS;
    path = temporary_path("model");
    return network("2-2-1", NNB_TANH, NNB_LINEAR);
}

TEST(each_failed_allocation_in_the_search_for_a_solution_is_clean) {
    decay_law *law = decay_with_integral(0, 1);
    x = law->x, y = NNB_NONE, options = law->options;
    nnb_model *fresh = network("1-3-1", NNB_TANH, NNB_LINEAR);
    fail_each(fresh, fit);
    options.solver = NNB_LM;
    options.epochs = 2;
    fail_each(fresh, fit);
}

TEST(each_failed_allocation_on_many_inputs_and_targets_is_clean) {
    small_problem(40);
    x = dense(40, 21, -1, 1), y = dense(40, 13, 0, 0);
    for (size_t at = 0; at < y.rows * y.cols; at++)
        put(y, at / y.cols, at % y.cols, element(x, at / y.cols, 0) * (double)(1 + at % y.cols));
    options.groups = random_classes(40, 20);
    options.goal = 5;
    fail_each(network("21-1-13", NNB_TANH, NNB_LINEAR), fit);
}

TEST(each_failed_allocation_is_clean) {
    nnb_model *fresh = small_problem(40), *trained = clone_of(fresh);
    OK(nnb_fit(trained, x, y, NULL, NULL));
    OK(nnb_set_label(trained, NNB_INPUT_NAME, 0, "x"));
    fail_each(fresh, fit);
    options.epochs = options.compress = 1; /* a short search, so that all of it is covered */
    x = rows_of(x, 0, 6), y = rows_of(y, 0, 6);
    fail_each(trained, fit);
    fail_each(trained, learn);
    fail_each(trained, learn_to_goal);
    small_problem(40);
    fail_each(trained, make_and_free);
    fail_each(trained, save_and_load);
    fail_each(trained, label);
    fail_each(trained, nnb_fold_scaling);
    fail_each(trained, make_trainer);
    options.lambda = 1;
    options.weights = filled(random_classes(40, 1), 0, 3);
    fail_each(trained, ask);
    options.epochs = 2;
    options.validation_fraction = 0.2;
    options.error_bars = 1;
    options.progress = stop_at_epoch;
    options.user = &(int64_t){1};
    for (options.solver = NNB_SOAP; options.solver >= NNB_SGD; options.solver--) {
        fail_each(fresh, fit);
        fail_each(trained, fit);
    }
    options.solver = NNB_LM;
    options.slopes = jacobian;
    fail_each(fresh, fit);
    options.slopes = NNB_NONE;
    options.residuals = (nnb_residuals){flatness, .count = 1, .order = 2};
    options.error_bars = NNB_AUTOMATIC;
    fail_each(fresh, fit);
    fail_each(fresh, ask_for_curvatures);
    options.residuals = (nnb_residuals){0};
    options.error_bars = 1;
    options.solver = NNB_SOAP;
    OK(fit(trained));
    options.resume = 1;
    fail_each(trained, fit);
    fail_each(trained, save_and_load);
    path = write_file(
        "state", forge("{'weight':{'dtype':'F32','shape':[1,1],'data_offsets':[0,4]}}", NULL, 4));
    fail_each(fresh, import);
}

TEST(steps_and_calls_with_a_workspace_allocate_nothing) {
    nnb_model *net = small_problem(300);
    OK(nnb_fit(net, x, y, NULL, NULL));
    nnb_workspace *workspace = workspace_for(net);
    nnb_matrix hessian = dense(300, 4, 0, 0);
    long before = made;
    OK(nnb_predict(net, x, out, workspace));
    OK(nnb_predict(net, rows_of(x, 0, 1), rows_of(out, 0, 1), workspace));
    OK(nnb_jacobian(net, x, out, jacobian, workspace));
    OK(nnb_vjp(net, x, y, out, jacobian, workspace));
    OK(nnb_predict_std(net, x, NNB_NONE, out, NNB_CURVE, workspace));
    OK(nnb_outside_range(net, x, out));
    OK(nnb_hessian(net, x, out, jacobian, hessian, workspace));
    assert_int_equal(made, before);

    for (int soap = 0; soap < 2; soap++) {
        nnb_trainer *trainer;
        options = plain_descent(soap ? NNB_SOAP : NNB_ADAM, NNB_AUTOMATIC, 300, 0.01);
        options.scale = NNB_AUTOMATIC;
        OK(nnb_trainer_create(&trainer, net, x, y, 0, &options));
        before = made;
        OK(nnb_trainer_step(trainer, x, y, NNB_NONE, NULL));
        assert_int_equal(made, before);
        nnb_trainer_free(trainer);
    }

    long allocations[2];
    for (int i = 0; i < 2; i++) {
        options = plain_descent(NNB_ADAM, 1 + 20 * i, 10, 0.01);
        before = made;
        OK(fit(net));
        allocations[i] = made - before;
    }
    assert_int_equal(allocations[0], allocations[1]);
}

/* As malloc does, when the heap cannot grow in place. */
TEST(errno_from_an_allocation_that_succeeded_is_not_a_failure) {
    nnb_model *net = small_problem(4);
    sets_errno = true;
    nnb_status status = save_and_load(net);
    sets_errno = false;
    OK(status);
}

TEST(memory_does_not_grow_with_the_rows) {
    for (nnb_solver solver = NNB_SGD; solver <= NNB_LM; solver++) {
        size_t bytes[2];
        for (int i = 0; i < 2; i++) {
            nnb_model *net =
                small_problem(i ? 200000 : 40000); /* past what is searched for copies */
            options.solver = solver;
            options.epochs = options.threads = 1;
            options.error_bars = 0; /* which look at up to 8,192 rows */
            options.batch_size = solver <= NNB_ADAM ? INT64_MAX : NNB_AUTOMATIC;
            requested = 0;
            OK(fit(net));
            OK(nnb_predict(net, x, out, NULL));
            bytes[i] = requested;
        }
        assert_true(bytes[1] < bytes[0] + 100000); /* more rows may take more threads' tiles */
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_failed_allocation_is_clean),
        cmocka_unit_test(each_failed_allocation_in_the_search_for_a_solution_is_clean),
        cmocka_unit_test(each_failed_allocation_on_many_inputs_and_targets_is_clean),
        cmocka_unit_test(steps_and_calls_with_a_workspace_allocate_nothing),
        cmocka_unit_test(errno_from_an_allocation_that_succeeded_is_not_a_failure),
        cmocka_unit_test(memory_does_not_grow_with_the_rows),
    };
    json_set_alloc_funcs(__wrap_malloc, __wrap_free);
    return run_precisions(tests, COUNT(tests));
}
