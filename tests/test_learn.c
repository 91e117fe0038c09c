/* Each test stands for one part of the rule in docs/fitting.md, and fails without it. */
#include "problems.h"

static double knee_of(const nnb_model *net, nnb_side side) {
    nnb_transform t[8];
    OK(nnb_get_transforms(net, side, t));
    return t[0].knee;
}

TEST(a_few_nearly_linear_rows_get_a_line) {
    int lines = 0;
    for (int trial = 0; trial < 10; trial++) {
        sample s = sample_of(plane, 10, 2, 0, 2, 0.2), fresh = sample_of(plane, 100, 2, 0, 2, 0);
        nnb_model *net = trial % 2 ? learnt(s, NULL, NULL) : fitted("2-25-1", s, NULL, NULL);
        lines += nnb_get_spec(net).n_layers == 2;
        NEAR(error_on(net, fresh), 0, 0.45);
    }
    assert_in_range(lines, 3, 5);
}

TEST(copies_of_rows_change_neither_the_fit_nor_its_reported_error) {
    sample once = sample_of(wave, 30, 2, -1, 1, 0.3), thrice = sample_of(wave, 90, 2, 0, 0, 0),
           fresh = sample_of(wave, 500, 2, -1, 1, 0.3);
    for (size_t i = 0; i < 90; i++) {
        put(thrice.y, i, 0, element(once.y, i % 30, 0));
        for (size_t j = 0; j < 2; j++)
            put(thrice.x, i, j, element(once.x, i % 30, j));
    }
    nnb_fit_report report;
    double error = error_on(fitted("2-25-1", thrice, NULL, &report), fresh);
    NEAR(error / error_on(fitted("2-25-1", once, NULL, NULL), fresh), 1, 0.25);
    NEAR(report.held_out_error / error, 1, 0.35);
}

static double parity(const double *x) {
    return (int)(x[0] + x[1] + x[2]) % 2;
}

TEST(a_list_of_cases_is_learnt_by_heart) {
    sample s = sample_of(plane, 200, 3, 0, 0, 0);
    for (size_t i = 0; i < 200; i++) {
        for (size_t j = 0; j < 3; j++)
            put(s.x, i, j, (double)(i >> j & 1));
        put(s.y, i, 0, parity((double *)s.x.data + 3 * i));
    }
    nnb_fit_report report;
    NEAR(error_on(fitted("3-8-1", s, NULL, &report), s), 0, 1e-3);
    assert_true(report.held_out_rows == 0 && isnan(report.held_out_error));
}

TEST(the_reports_measures_are_the_commands) {
    nnb_matrix x = dense(60, 1, 0, 1), y = dense(60, 1, 0, 0), classes = random_classes(60, 3);
    nnb_fit_options options = NNB_FIT_DEFAULTS;
    options.compress = 0;
    for (size_t i = 1; i < y.rows; i++) /* and a zero, which spans nothing */
        put(y, i, 0, exp(9 * element(x, i, 0)));
    nnb_fit_report report;
    OK(nnb_fit(network("1-1", NNB_TANH, NNB_LINEAR), x, y, &options, &report));
    assert_true(report.relative_error > 0.1);
    nnb_matrix p = options.held_out_predictions = dense(60, 3, 0, 0);
    OK(nnb_fit(network("1-3", NNB_TANH, NNB_SIGMOID), x, classes, &options, &report));
    double loss = 0;
    for (size_t i = 0; i < p.rows; i++)
        loss -= log(element(p, i, (size_t)element(classes, i, 0)) /
                    (element(p, i, 0) + element(p, i, 1) + element(p, i, 2)));
    NEAR(report.log_loss, loss / 60, 1e-4);
}

TEST(a_target_that_spans_decades_is_fitted_in_relative_error) {
    sample s = sample_of(growth, 80, 1, -1, 1, 0), fresh = sample_of(growth, 100, 1, -0.9, 0.9, 0);
    nnb_fit_report report;
    nnb_model *net = fitted("1-12-1", s, NULL, &report);
    nnb_matrix y = predictions(net, fresh.x);
    for (size_t i = 0; i < y.rows; i++)
        NEAR(element(y, i, 0) / element(fresh.y, i, 0), 1, 1e-3);
    assert_true(knee_of(net, NNB_OUTPUTS) > 0 && report.relative_error < 1e-3);
    nnb_fit_options options = NNB_FIT_DEFAULTS;
    options.compress = 0;
    assert_true(knee_of(fitted("1-3-1", s, &options, &report), NNB_OUTPUTS) == 0);
    assert_true(report.relative_error > 0.01); /* which the RMSE would hide */
}

static double skewed(const double *x) {
    return exp(4 * x[0]);
}

TEST(a_skewed_target_with_even_noise_loses_nothing_to_a_logarithm) {
    sample s = sample_of(skewed, 300, 1, -1, 1, 0.3);
    NEAR(error_on(fitted("1-12-1", s, NULL, NULL), sample_of(skewed, 300, 1, -1, 0.95, 0)), 0,
         0.12);
}

TEST(one_wild_input_does_not_flatten_its_column) {
    sample s = sample_of(wave, 200, 1, 299, 301, 0.05);
    put(s.x, 17, 0, -9999);
    NEAR(error_on(fitted("1-12-1", s, NULL, NULL), sample_of(wave, 200, 1, 299, 301, 0)), 0, 0.05);
}

TEST(useless_inputs_cost_little_and_are_shown_to_be_useless) {
    nnb_fit_options options = NNB_FIT_DEFAULTS;
    options.solver = NNB_LM;
    nnb_model *net = fitted("8-6-1", sample_of(wave, 40, 8, -1, 1, 0), &options, NULL);
    NEAR(error_on(net, sample_of(wave, 200, 8, -0.9, 0.9, 0)), 0, 0.03);
    double importance[8];
    OK(nnb_get_importance(clone_of(net), importance));
    NEAR(importance[0], 1.7, 0.4); /* the slope's root mean square, times sd(x) / sd(y) */
    for (size_t i = 1; i < 8; i++)
        NEAR(importance[i], 0, 0.03);
}

static double ripples(const double *x) {
    return sin(40 * x[0]);
}

TEST(a_fine_signal_is_not_taken_for_noise) {
    sample s = sample_of(ripples, 250, 1, -1, 1, 0);
    NEAR(error_on(learnt(s, NULL, NULL), sample_of(ripples, 200, 1, -0.9, 0.9, 0)), 0, 0.02);
}

TEST(exact_fractions_are_not_penalised_like_classes) {
    nnb_matrix x = dense(150, 1, -1, 1), y = dense(150, 2, 0, 0);
    for (size_t i = 0; i < x.rows; i++) {
        put(y, i, 0, 1 / (1 + exp(3 * sin(2 * element(x, i, 0)))));
        put(y, i, 1, 1 - element(y, i, 0));
    }
    nnb_model *net = network("1-7-2", NNB_TANH, NNB_SOFTMAX);
    OK(nnb_fit(net, x, y, NULL, NULL));
    NEAR(rms_difference(predictions(net, x), y), 0, 1e-4);
}

TEST(a_refit_on_a_larger_domain_is_as_good_as_a_fresh_fit) {
    sample wide = sample_of(wave, 200, 1, 1, 5, 0.01), fresh = sample_of(wave, 200, 1, 1, 5, 0);
    nnb_model *net = fitted("1-12-1", sample_of(wave, 40, 1, 0, 0.1, 0.01), NULL, NULL);
    OK(nnb_fit(net, wide.x, wide.y, NULL, NULL));
    NEAR(error_on(net, fresh), 0, 1.5 * error_on(fitted("1-12-1", wide, NULL, NULL), fresh));
    double lowest;
    OK(nnb_get_input_range(net, &lowest, NULL));
    assert_true(lowest >= 1);
}

TEST(held_out_predictions_give_the_reported_error) {
    sample s = sample_of(wave, 1000, 1, -1, 1, 0.1);
    nnb_fit_options options = NNB_FIT_DEFAULTS;
    nnb_fit_report report;
    options.held_out_predictions = dense(1000, 1, 0, 0);
    nnb_model *net = learnt(s, &options, &report);
    double squares = 0;
    int64_t rows = 0;
    for (size_t i = 0; i < 1000; i++)
        if (!isnan(element(options.held_out_predictions, i, 0))) {
            squares += pow(element(options.held_out_predictions, i, 0) - element(s.y, i, 0), 2);
            rows++;
        }
    assert_true(rows == report.held_out_rows && rows >= 300 && rows < 1000);
    NEAR(report.held_out_error, sqrt(squares / (double)rows), 1e-9);
    NEAR(report.held_out_error, 0.1, 0.015);
    assert_true(nnb_parameter_count(net) < 40); /* the smallest network is as good as any */
}

TEST(whole_numbers_are_classes_and_the_architecture_is_obeyed) {
    nnb_matrix x = dense(120, 2, -1, 1);
    int *classes = scratch(120, sizeof *classes);
    for (size_t i = 0; i < 120; i++)
        classes[i] = (element(x, i, 0) * element(x, i, 1) > 0) + (element(x, i, 0) > 0.6);
    sample s = {x, nnb_rows(classes, 120, 1)};
    nnb_fit_options options = NNB_FIT_DEFAULTS;
    nnb_fit_report report;
    options.architecture = &(nnb_spec){NNB_F32, 3, (size_t[]){0, 9, 0}, NNB_GELU, .members = 3};
    nnb_model *net = learnt(s, &options, &report);
    nnb_spec spec = nnb_get_spec(net);
    assert_true(spec.type == NNB_F32 && spec.members == 3 && spec.widths[1] == 9 &&
                spec.widths[2] == 3 && spec.output == NNB_SOFTMAX &&
                spec.hidden_activations[0] == NNB_GELU);
    assert_true(accuracy_on(net, s.x, s.y) > 0.9 && report.held_out_error > 0 &&
                report.held_out_error < 0.25);
    REFUSED(nnb_fit(net, s.x, s.y, &options, NULL), NNB_BAD_ARGUMENT,
            "architecture is for nnb_learn");
    options.architecture = &(nnb_spec){.hidden = NNB_SOFTMAX};
    REFUSED(nnb_learn(&net, s.x, s.y, &options, NULL), NNB_BAD_ARGUMENT, "output layer only");
    assert_null(net);
    classes[3] = 1 << 30;
    REFUSED(nnb_learn(&net, s.x, s.y, NULL, NULL), NNB_TOO_LARGE, "NNB_SQUARED");
}

static int count_down(const nnb_progress *progress, void *calls) {
    (void)progress;
    return --*(int *)calls <= 0;
}

TEST(a_search_that_is_stopped_gives_its_best_so_far) {
    sample s = sample_of(wave, 60, 1, -1, 1, 0.05);
    nnb_fit_options options = NNB_FIT_DEFAULTS;
    options.progress = count_down;
    for (int limit = 1; limit < 1000; limit *= 3) {
        int calls = limit;
        nnb_fit_report report;
        options.user = &calls;
        double error = error_on(learnt(s, &options, &report), s);
        assert_true(calls == 0 && report.stop == NNB_STOP_CALLBACK &&
                    error < (limit > 500 ? 0.1 : 1));
    }
}

static double front(const double *x) {
    return tanh(6 * (x[0] - x[1] * x[2])) + x[1] * x[1];
}

TEST(members_that_no_trial_began_are_trained_as_long_as_the_others) {
    nnb_fit_options options = NNB_FIT_DEFAULTS;
    options.architecture = &(nnb_spec){
        .n_layers = 4, .widths = (size_t[]){0, 20, 20, 0}, .hidden = NNB_SILU, .members = 5};
    nnb_fit_report report;
    nnb_model *net = learnt(sample_of(front, 2000, 3, -1, 1, 0), &options, &report);
    NEAR(error_on(net, sample_of(front, 1000, 3, -1, 1, 0)) / report.held_out_error, 0, 1.3);
}

TEST(exact_values_are_not_drowned_by_a_close_fit_of_the_large_ones) {
    sample s = sample_of(wave, 86, 1, 0, 0, 0);
    for (size_t i = 0; i < 86; i++) {
        put(s.x, i, 0, 300 + 20 * (double)i);
        put(s.y, i, 0, (float)exp(-14000 / element(s.x, i, 0)));
    }
    nnb_model *net = learnt(s, NULL, NULL);
    NEAR(element(predictions(net, dense(1, 1, 410, 410)), 0, 0) / exp(-14000 / 410.0), 1, 0.01);
}

TEST(a_refit_that_is_stopped_keeps_the_model_until_it_is_beaten) {
    sample s = sample_of(wave, 100, 1, -1, 1, 0.005), other = sample_of(skewed, 100, 1, -1, 0, 0);
    const nnb_model *first = fitted("1-8-1", s, NULL, NULL);
    nnb_fit_options options = NNB_FIT_DEFAULTS;
    options.progress = count_down;
    for (int limit = 1; limit < 3000; limit *= 3) {
        nnb_model *net = clone_of(first);
        options.user = &(int){limit};
        OK(nnb_fit(net, s.x, s.y, &options, NULL));
        NEAR(error_on(net, s), 0, 1.1 * error_on(first, s));
        assert_true(limit > 30 || identical(net, first));
    }
    nnb_model *net = clone_of(first);
    options.user = &(int){300};
    OK(nnb_fit(net, other.x, other.y, &options, NULL));
    NEAR(error_on(net, other), 0, 0.2);
}

TEST(row_weights_act_as_repeats_whatever_their_size) {
    sample s = sample_of(wave, 40, 2, -1, 1, 0.3), fresh = sample_of(wave, 500, 2, -1, 1, 0);
    nnb_fit_options options = NNB_FIT_DEFAULTS;
    const nnb_model *start = network("2-8-1", NNB_TANH, NNB_LINEAR);
    for (int single_run = 0; single_run < 2; single_run++) {
        options.solver = single_run ? NNB_LM : NNB_AUTO;
        double errors[3], bars[3];
        for (size_t i = 0; i < 3; i++) {
            double weight = (double[]){1, 10, 5000}[i];
            options.weights = dense(40, 1, weight, weight);
            nnb_model *net = clone_of(start);
            OK(nnb_fit(net, s.x, s.y, &options, NULL));
            errors[i] = error_on(net, fresh);
            OK(nnb_predict_std(net, dense(1, 2, 0, 0), NNB_NONE, nnb_rows(bars + i, 1, 1),
                               NNB_CURVE, NULL));
            NEAR(errors[i] / errors[0], 1, 0.01);
            NEAR(bars[i] / bars[0], 1, 0.02);
        }
    }
}

TEST(whole_numbers_that_leave_most_classes_empty_are_not_taken_for_classes) {
    const double x[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9};
    int y[] = {0, 1, 4, 9, 16, 25, 36, 49, 64, 81};
    sample s = {nnb_rows(x, 10, 1), nnb_rows(y, 10, 1)};
    nnb_model *net;
    REFUSED(nnb_learn(&net, s.x, s.y, NULL, NULL), NNB_BAD_DATA, "only 10 of the 82");
    nnb_fit_options options = NNB_FIT_DEFAULTS;
    options.loss = NNB_SQUARED;
    NEAR(error_on(learnt(s, &options, NULL), s), 0, 0.1);
    options.loss = NNB_CROSS_ENTROPY;
    options.architecture = &(nnb_spec){.n_layers = 2};
    assert_int_equal(outputs_of(learnt(s, &options, NULL)), 82);
    y[0] = -1;
    REFUSED(nnb_learn(&net, s.x, s.y, NULL, NULL), NNB_BAD_DATA, "NNB_SQUARED");
}

TEST(a_compressed_input_keeps_zero_near_its_data) {
    sample s = sample_of(wave, 150, 1, -2, 2, 0);
    for (size_t i = 0; i < 150; i++) {
        double x = pow(10, element(s.x, i, 0));
        put(s.x, i, 0, x);
        put(s.y, i, 0, 1.5 + 20 * x / (1 + x) + log1p(x));
    }
    nnb_model *net = fitted("1-8-1", s, NULL, NULL);
    nnb_transform t;
    OK(nnb_get_transforms(net, NNB_INPUTS, &t));
    assert_true(t.knee > 0);
    NEAR(t.offset / t.scale, 0, 2.3); /* the data reaches 1.7 standard deviations */
    NEAR(element(predictions(net, dense(1, 1, 0, 0)), 0, 0), 1.5, 0.15);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_few_nearly_linear_rows_get_a_line),
        cmocka_unit_test(copies_of_rows_change_neither_the_fit_nor_its_reported_error),
        cmocka_unit_test(a_list_of_cases_is_learnt_by_heart),
        cmocka_unit_test(the_reports_measures_are_the_commands),
        cmocka_unit_test(a_target_that_spans_decades_is_fitted_in_relative_error),
        cmocka_unit_test(a_skewed_target_with_even_noise_loses_nothing_to_a_logarithm),
        cmocka_unit_test(one_wild_input_does_not_flatten_its_column),
        cmocka_unit_test(useless_inputs_cost_little_and_are_shown_to_be_useless),
        cmocka_unit_test(a_fine_signal_is_not_taken_for_noise),
        cmocka_unit_test(exact_fractions_are_not_penalised_like_classes),
        cmocka_unit_test(a_refit_on_a_larger_domain_is_as_good_as_a_fresh_fit),
        cmocka_unit_test(held_out_predictions_give_the_reported_error),
        cmocka_unit_test(whole_numbers_are_classes_and_the_architecture_is_obeyed),
        cmocka_unit_test(a_search_that_is_stopped_gives_its_best_so_far),
        cmocka_unit_test(members_that_no_trial_began_are_trained_as_long_as_the_others),
        cmocka_unit_test(exact_values_are_not_drowned_by_a_close_fit_of_the_large_ones),
        cmocka_unit_test(a_refit_that_is_stopped_keeps_the_model_until_it_is_beaten),
        cmocka_unit_test(row_weights_act_as_repeats_whatever_their_size),
        cmocka_unit_test(whole_numbers_that_leave_most_classes_empty_are_not_taken_for_classes),
        cmocka_unit_test(a_compressed_input_keeps_zero_near_its_data),
    };
    return run_in_double(tests, COUNT(tests));
}
