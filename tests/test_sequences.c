/* One call after another: going on from a fit, a checkpoint, a file, or inside a callback. */
#include "support.h"

static nnb_model *reloaded(const nnb_model *net) {
    nnb_model *loaded;
    OK(nnb_save(net, temporary_path("model")));
    OK(nnb_load(&loaded, temporary_path("model")));
    return kept(loaded);
}

TEST(a_resumed_fit_refuses_any_changed_value) {
    nnb_fit_options options = plain_descent(NNB_ADAM, 4, 50, 0.01);
    nnb_matrix x = dense(200, 3, -1, 1), y = dense(200, 2, -1, 1);
    options.weights = dense(200, 1, 1, 2);
    options.sigma = dense(200, 2, 1, 2);
    options.validation_x = dense(30, 3, -1, 1);
    options.validation_y = dense(30, 2, -1, 1);
    options.progress = stop_at_epoch;
    options.user = &(int64_t){2};
    nnb_model *net = network("3-4-2", NNB_TANH, NNB_LINEAR);
    OK(nnb_fit(net, x, y, &options, NULL));
    options.resume = 1;
    const nnb_matrix data[] = {
        x, y, options.weights, options.sigma, options.validation_x, options.validation_y};
    for (size_t i = 0; i < COUNT(data); i++) { /* a swap keeps every sum */
        double first = element(data[i], 5, 0), second = element(data[i], 7, 0);
        put(data[i], 5, 0, second);
        put(data[i], 7, 0, first);
        REFUSED(nnb_fit(net, x, y, &options, NULL), NNB_BAD_DATA, "other data");
        put(data[i], 5, 0, first);
        put(data[i], 7, 0, second);
    }
    nnb_matrix by_column = nnb_transposed(dense(3, 200, 0, 0));
    for (size_t i = 0; i < 600; i++)
        put(by_column, i / 3, i % 3, element(x, i / 3, i % 3));
    OK(nnb_fit(net, by_column, y, &options, NULL));
}

static int save_each_epoch(const nnb_progress *progress, void *net) {
    (void)progress;
    OK(nnb_save_checkpoint(net, temporary_path("checkpoint")));
    return 0;
}

TEST(a_run_that_stopped_early_does_not_train_on) {
    nnb_matrix x = dense(40, 2, -1, 1), y = dense(40, 1, -1, 1);
    for (nnb_stop stop = NNB_STOP_CONVERGED; stop <= NNB_STOP_VALIDATION; stop++) {
        nnb_model *net = network("2-8-1", NNB_TANH, NNB_LINEAR), *last;
        nnb_fit_options options = plain_descent(NNB_ADAM, 1000, 8, 0.05), resume = NNB_FIT_DEFAULTS;
        *(stop == NNB_STOP_VALIDATION ? &options.validation_fraction : &options.tolerance) = 0.25;
        options.patience = 3;
        options.progress = save_each_epoch;
        options.user = net;
        nnb_fit_report whole, resumed;
        OK(nnb_fit(net, x, y, &options, &whole));
        OK(nnb_load(&last, temporary_path("checkpoint")));
        resume.resume = 1;
        OK(nnb_fit(kept(last), x, y, &resume, &resumed));
        assert_true(whole.stop == stop && resumed.stop == stop && resumed.epochs == whole.epochs);
        assert_true(identical(last, net));
    }
}

typedef struct {
    nnb_model *net;
    nnb_trainer *trainer;
    nnb_matrix x, y;
} meddler;

static int meddle(const nnb_progress *progress, void *user) {
    (void)progress;
    const meddler *m = user;
    nnb_trainer *another;
    const nnb_status tries[] = {nnb_trainer_step(m->trainer, m->x, m->y, NNB_NONE, NULL),
                                nnb_trainer_create(&another, m->net, m->x, m->y, 0, NULL),
                                nnb_fit(m->net, m->x, m->y, NULL, NULL),
                                nnb_fold_scaling(m->net),
                                nnb_set_scaling(m->net, NNB_INPUTS, NULL, NULL),
                                nnb_set_parameters(m->net, parameters_of(m->net)),
                                nnb_set_weights(m->net, 1, NNB_NONE, dense(1, 1, 0, 1))};
    for (size_t i = 0; i < COUNT(tries); i++)
        REFUSED(tries[i], NNB_BAD_ARGUMENT, "being fitted");
    OK(nnb_fold_scaling(clone_of(m->net)));
    return 0;
}

static int free_the_model(const nnb_progress *progress, void *net) {
    nnb_free(net);
    return progress->epoch == 2;
}

TEST(a_callback_cannot_change_the_model) {
    meddler m = {.x = dense(30, 2, 4, 6), .y = dense(30, 1, -1, 1)};
    nnb_fit_options options = NNB_FIT_DEFAULTS;
    options.epochs = 3;
    for (options.solver = NNB_SGD; options.solver <= NNB_SOAP; options.solver++) {
        m.net = network("2-3-1", NNB_TANH, NNB_LINEAR);
        OK(nnb_trainer_create(&m.trainer, m.net, m.x, m.y, 0, NULL));
        nnb_model *unwatched = clone_of(m.net), *doomed;
        options.progress = NULL;
        OK(nnb_fit(unwatched, m.x, m.y, &options, NULL));
        options.progress = meddle;
        options.user = &m;
        OK(nnb_fit(m.net, m.x, m.y, &options, NULL));
        assert_true(identical(m.net, unwatched));
        nnb_trainer_free(m.trainer);
        OK(nnb_clone(&doomed, m.net)); /* the sanitizers see that it is freed once, and late */
        options.progress = free_the_model;
        options.user = doomed;
        OK(nnb_fit(doomed, m.x, m.y, &options, NULL));
    }
}

TEST(a_fit_goes_on_from_the_models_lambda) {
    nnb_matrix x = dense(100, 1, -1, 1), y = smooth_targets(x, 2, 0);
    nnb_model *net = network("1-8-2", NNB_TANH, NNB_LINEAR);
    OK(nnb_fit(net, x, y, NULL, NULL));
    double error = rms_difference(predictions(net, x), y);
    nnb_fit_options options = NNB_FIT_DEFAULTS;
    options.epochs = 5;
    nnb_model *copies[] = {clone_of(net), reloaded(net)};
    for (size_t i = 0; i < COUNT(copies); i++) {
        OK(nnb_fit(copies[i], x, y, &options, NULL));
        NEAR(rms_difference(predictions(copies[i], x), y), 0, 1.5 * error + 10 * epsilon);
    }
    nnb_fit_report report;
    options.lambda = 0.25;
    OK(nnb_fit(net, x, y, &options, NULL));
    options.lambda = NNB_AUTOMATIC;
    options.epochs = 1; /* before LM's evidence can move it */
    for (options.solver = NNB_SGD; options.solver <= NNB_SOAP; options.solver++) {
        OK(nnb_fit(reloaded(net), x, y, &options, &report));
        NEAR(report.lambda, 0.25, 0);
    }
}

TEST(uniformly_small_weights_are_no_weights) {
    static const double sizes[] = {0x1p-50, 0x1p-400};
    nnb_matrix x = dense(60, 1, -1, 1), y = smooth_targets(x, 1, 0.05);
    nnb_model *start = network("1-5-1", NNB_TANH, NNB_LINEAR);
    for (size_t i = 0; i < 2 * COUNT(sizes); i++) {
        nnb_fit_options options = NNB_FIT_DEFAULTS;
        options.solver = i / 2 ? NNB_ADAM : NNB_AUTO;
        options.epochs = 100;
        nnb_model *plain = clone_of(start), *weighted = clone_of(start);
        nnb_fit_report reports[2];
        OK(nnb_fit(plain, x, y, &options, &reports[0]));
        options.weights = nnb_view(&sizes[i % 2], NNB_F64, 60, 1, 0, 0, 0);
        OK(nnb_fit(weighted, x, y, &options, &reports[1]));
        NEAR(rms_difference(predictions(weighted, x), predictions(plain, x)), 0, 1e-4);
        NEAR(reports[1].lambda / sizes[i % 2], reports[0].lambda, 0.01 * reports[0].lambda);
        options.lambda = reports[1].lambda;
        NEAR(cost_of(weighted, x, y, &options), reports[1].loss, 1e-4 * reports[1].loss);
    }
}

TEST(an_untrained_model_is_standardised_after_a_reload) {
    nnb_matrix x = dense(30, 1, 1e5, 1e5 + 10), y = dense(30, 1, 500, 501);
    nnb_fit_options options = NNB_FIT_DEFAULTS;
    options.epochs = 0;
    for (int trial = 0; trial < 6; trial++) { /* no side is set, or one; at once, or reloaded */
        int set_side = trial / 2 - 1;
        nnb_model *net = network("1-3-1", NNB_TANH, NNB_LINEAR);
        if (set_side >= 0)
            OK(nnb_set_scaling(net, (nnb_side)set_side, NULL, NULL));
        net = trial % 2 ? reloaded(net) : net;
        assert_int_equal(nnb_is_fresh(net), set_side < 0);
        OK(nnb_fit(net, x, y, &options, NULL));
        for (nnb_side side = NNB_INPUTS; side <= NNB_OUTPUTS; side++) {
            double offset, mean = side == NNB_INPUTS ? 1e5 + 5 : 500.5;
            OK(nnb_get_scaling(net, side, &offset, NULL));
            NEAR(offset, (int)side == set_side ? 0 : mean, 3);
        }
        assert_false(nnb_is_fresh(reloaded(net)));
    }
    nnb_model *set = network("1-3-1", NNB_TANH, NNB_LINEAR);
    OK(nnb_set_weights(set, 1, NNB_NONE, dense(1, 1, 1, 2)));
    assert_false(nnb_is_fresh(reloaded(set)));
}

TEST(scale_and_shuffle_are_not_ignored) {
    nnb_matrix x = dense(20, 1, 0, 1), y = smooth_targets(x, 1, 0);
    nnb_model *net = network("1-3-1", NNB_TANH, NNB_LINEAR);
    nnb_fit_options options = NNB_FIT_DEFAULTS;
    nnb_fit_report report;
    options.epochs = 1;
    options.shuffle = 1;
    OK(nnb_fit(net, x, y, &options, &report));
    assert_int_equal(report.solver, NNB_ADAM);
    options.solver = NNB_LM;
    REFUSED(nnb_fit(net, x, y, &options, NULL), NNB_BAD_ARGUMENT, "shuffle is for");
    options.shuffle = 0;
    options.scale = 1;
    REFUSED(nnb_fit(net, x, y, &options, NULL), NNB_BAD_ARGUMENT, "scale is 1");
}

TEST(folding_refuses_to_lose_digits) {
    static const double columns[][2] = {{1.7e9, 3e3}, {0, 1e-40}, {0, 1e40}};
    for (size_t i = 0; i < 2 * COUNT(columns); i++) {
        nnb_model *net = network("1-3-1", NNB_TANH, NNB_LINEAR);
        OK(nnb_set_scaling(net, (nnb_side)(i % 2), &columns[i / 2][0], &columns[i / 2][1]));
        nnb_model *before = clone_of(net);
        if (type == NNB_F64) {
            OK(nnb_fold_scaling(net));
            continue;
        }
        REFUSED(nnb_fold_scaling(net), NNB_BAD_ARGUMENT,
                i % 2 ? "digits of output 0" : "digits of input 0");
        assert_true(identical(net, before));
    }
}

TEST(extreme_settings_survive_a_clone_and_a_checkpoint) {
    nnb_model *net = network("1-2-1", NNB_TANH, NNB_LINEAR), *loaded;
    nnb_fit_options options = plain_descent(NNB_SGD, 3, 4, 0);
    options.lambda = options.weight_decay = 1e20;
    options.progress = stop_at_epoch;
    options.user = &(int64_t){1};
    OK(nnb_fit(net, dense(4, 1, 0, 1), dense(4, 1, 0, 1), &options, NULL));
    OK(nnb_save_checkpoint(clone_of(net), temporary_path("checkpoint")));
    OK(nnb_load(&loaded, temporary_path("checkpoint")));
    assert_true(identical(kept(loaded), net));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_resumed_fit_refuses_any_changed_value),
        cmocka_unit_test(a_run_that_stopped_early_does_not_train_on),
        cmocka_unit_test(a_callback_cannot_change_the_model),
        cmocka_unit_test(a_fit_goes_on_from_the_models_lambda),
        cmocka_unit_test(uniformly_small_weights_are_no_weights),
        cmocka_unit_test(an_untrained_model_is_standardised_after_a_reload),
        cmocka_unit_test(scale_and_shuffle_are_not_ignored),
        cmocka_unit_test(folding_refuses_to_lose_digits),
        cmocka_unit_test(extreme_settings_survive_a_clone_and_a_checkpoint),
    };
    return run_precisions(tests, COUNT(tests));
}
