/* NULL options on awkward problems. */
#include "support.h"

static double error_on_new_rows(const nnb_model *net, size_t output) {
    nnb_matrix x = dense(300, inputs_of(net), -0.9, 0.9);
    return rms_difference(columns(predictions(net, x), output, 1), smooth_targets(x, 1, 0));
}

static double observation_std(const nnb_model *net) {
    nnb_matrix std = dense(1, outputs_of(net), 0, 0);
    OK(nnb_predict_std(net, dense(1, inputs_of(net), 0, 0), NNB_NONE, std, NNB_OBSERVATION, NULL));
    return element(std, 0, 0);
}

TEST(an_exact_output_does_not_spoil_a_noisy_one) {
    for (int trial = 0; trial < 6; trial++) {
        nnb_matrix x = dense(trial < 3 ? 100 : 25, 1, -1, 1), y = smooth_targets(x, 2, 0.2);
        for (size_t i = 0; i < x.rows; i++)
            put(y, i, 1, trial % 3 ? 7 : 2 * element(x, i, 0));
        nnb_model *net = network("1-20-2", NNB_TANH, NNB_LINEAR);
        OK(nnb_fit(net, x, y, NULL, NULL));
        NEAR(error_on_new_rows(net, 0), 0, trial < 3 ? 0.12 : 0.25);
        NEAR(observation_std(net), 0.2, trial < 3 ? 0.1 : 0.3);
    }
}

TEST(a_fast_wave_is_not_taken_for_noise) {
    nnb_matrix x = dense(400, 1, -1, 1), y = dense(400, 1, 0, 0);
    for (size_t i = 0; i < x.rows; i++)
        put(y, i, 0, sin(20 * element(x, i, 0)));
    for (int trial = 0; trial < 4; trial++) {
        nnb_model *net = network("1-40-1", trial % 2 ? NNB_TANH : NNB_SIGMOID, NNB_LINEAR);
        OK(nnb_fit(net, x, y, NULL, NULL));
        NEAR(rms_difference(predictions(net, x), y), 0, 0.01);
    }
}

TEST(a_few_noisy_rows_are_not_interpolated) {
    nnb_fit_options huber = NNB_FIT_DEFAULTS;
    huber.loss = NNB_HUBER;
    for (int trial = 0; trial < 10; trial++) {
        nnb_matrix x = dense(25, 1, -1, 1);
        nnb_model *net = network("1-20-20-1", NNB_TANH, NNB_LINEAR);
        OK(nnb_fit(net, x, smooth_targets(x, 1, 0.2), &huber, NULL));
        NEAR(error_on_new_rows(net, 0), 0, 0.35); /* interpolation gives 0.4 to 15 */
    }
}

TEST(normalised_weights_are_relative) {
    nnb_matrix x = dense(100, 1, -1, 1), y = smooth_targets(x, 1, 0.1);
    nnb_fit_options options = NNB_FIT_DEFAULTS;
    options.weights = dense(100, 1, 0.01, 0.01);
    nnb_model *net = network("1-10-1", NNB_TANH, NNB_LINEAR);
    OK(nnb_fit(net, x, y, &options, NULL));
    NEAR(error_on_new_rows(net, 0), 0, 0.06);
    NEAR(observation_std(net), 0.1, 0.03);
}

static int count_epochs(const nnb_progress *progress, void *count) {
    *(int64_t *)count += !progress->trial;
    return 0;
}

TEST(epochs_bound_all_stages_together) {
    nnb_matrix x = dense(60, 5, -1, 1), y = smooth_targets(x, 1, 0.5);
    nnb_fit_options options = NNB_FIT_DEFAULTS;
    options.progress = count_epochs;
    for (options.epochs = 5; options.epochs <= 500; options.epochs *= 10) {
        int64_t count = 0;
        nnb_fit_report report;
        options.user = &count;
        OK(nnb_fit(network("5-10-1", NNB_TANH, NNB_LINEAR), x, y, &options, &report));
        assert_true(count == report.epochs && count <= options.epochs);
    }
}

TEST(a_warm_start_is_not_made_worse_and_an_explosion_is_divergence) {
    nnb_matrix x = dense(64, 1, -1, 1), y = smooth_targets(x, 1, 0.05);
    nnb_model *net = network("1-20-1", NNB_TANH, NNB_LINEAR);
    OK(nnb_fit(net, x, y, NULL, NULL));
    const double *fitted = parameters_of(net);
    nnb_fit_options options = plain_descent(NNB_ADAM, 3, 8, 5);
    options.validation_fraction = 0.25;
    OK(nnb_fit(net, x, y, &options, NULL));
    assert_parameters_near(net, fitted, 0);
    options = plain_descent(NNB_SGD, 20, 64, 100);
    REFUSED(nnb_fit(network("1-1", NNB_TANH, NNB_LINEAR), x, y, &options, NULL), NNB_DIVERGED,
            "diverged");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_exact_output_does_not_spoil_a_noisy_one),
        cmocka_unit_test(a_fast_wave_is_not_taken_for_noise),
        cmocka_unit_test(a_few_noisy_rows_are_not_interpolated),
        cmocka_unit_test(normalised_weights_are_relative),
        cmocka_unit_test(epochs_bound_all_stages_together),
        cmocka_unit_test(a_warm_start_is_not_made_worse_and_an_explosion_is_divergence),
    };
    return run_precisions(tests, COUNT(tests));
}
