/* What a default fit tells of its trials, what it obeys, and what can be done with its result. */
#include "problems.h"

TEST(the_report_lists_each_trial_and_the_one_that_was_chosen) {
    nnb_trial trials[NNB_MOST_TRIALS];
    nnb_fit_options options = NNB_FIT_DEFAULTS;
    options.trials = trials;
    nnb_fit_report report;
    learnt(sample_of(wave, 30, 1, -1, 1, 0.1), &options, &report);
    assert_in_range(report.trials, 4, NNB_MOST_TRIALS);
    int chosen = 0;
    for (const nnb_trial *trial = trials; trial < trials + report.trials; trial++) {
        assert_true(trial->work > 0 && strstr(trial->recipe, "1-"));
        chosen += trial->chosen;
        if (trial->chosen)
            assert_true(trial->complete && trial->error == report.held_out_error);
    }
    assert_true(chosen == 1 && trials[0].error > 2 * report.held_out_error); /* the line's */
    assert_int_equal(report.limit, NNB_NO_LIMIT);
    NEAR(report.coverage, 0.97, 0.031);
    assert_true(report.worst_error > report.held_out_error);
}

TEST(threads_take_whole_trials_and_change_no_result) {
    sample s = sample_of(wave, 30, 2, -1, 1, 0.1);
    nnb_fit_options options = NNB_FIT_DEFAULTS;
    options.threads = 1;
    const nnb_model *by_one = learnt(s, &options, NULL);
    options.threads = 2;
    nnb_fit_report report;
    assert_true(identical(learnt(s, &options, &report), by_one));
    assert_int_equal(report.threads, 2);
}

TEST(a_line_inside_given_widths_can_be_trained_on) {
    sample s = sample_of(plane, 60, 2, -1, 1, 0.1), fresh = sample_of(plane, 200, 2, -1, 1, 0);
    nnb_trial trials[NNB_MOST_TRIALS];
    nnb_fit_options options = NNB_FIT_DEFAULTS;
    options.trials = trials;
    nnb_model *net = fitted("2-8-8-1", s, &options, NULL);
    assert_true(trials[0].chosen);
    options = (nnb_fit_options)NNB_FIT_DEFAULTS;
    options.solver = NNB_ADAM;
    options.epochs = 1;
    OK(nnb_fit(net, s.x, s.y, &options, NULL));
    NEAR(error_on(net, fresh), 0, 0.4); /* the targets' spread is 1.3 */
}

TEST(widths_with_a_named_run_are_one_run_of_one_network) {
    const size_t widths[] = {0, 7, 0};
    nnb_fit_options options = NNB_FIT_DEFAULTS;
    options.architecture = &(nnb_spec){.n_layers = 3, .widths = widths};
    options.solver = NNB_LM;
    options.epochs = 5;
    nnb_fit_report report;
    nnb_model *net = learnt(sample_of(wave, 60, 2, -1, 1, 0.3), &options, &report);
    assert_true(report.trials == 0 && report.held_out_rows == 0 && report.epochs <= 5);
    assert_int_equal(nnb_parameter_count(net), 3 * 7 + 8);
}

TEST(the_slopes_have_a_held_out_error) {
    enum { ROWS = 40 };
    sample s = sample_of(wave, ROWS, 1, -1, 1, 0.02);
    nnb_fit_options options = NNB_FIT_DEFAULTS;
    options.slopes = dense(ROWS, 1, 0, 0);
    for (size_t i = 0; i < ROWS; i++)
        put(options.slopes, i, 0, 3 * cos(3 * element(s.x, i, 0)) + 0.1 * normal());
    nnb_fit_report report;
    fitted("1-6-1", s, &options, &report);
    NEAR(report.slope_error, 0.11, 0.04);
    fitted("1-6-1", s, NULL, &report);
    assert_true(isnan(report.slope_error));
}

/* Each specimen has a property of its own, which its rows' inputs betray but do not explain. */
static sample specimens(size_t count, size_t rows_each, nnb_matrix *groups) {
    sample s = sample_of(plane, count * rows_each, 3, -0.15, 0.15, 0.01);
    *groups = dense(s.x.rows, 1, 0, 0);
    for (size_t specimen = 0; specimen < count; specimen++) {
        double property = normal(), centre[] = {normal(), normal(), normal()};
        for (size_t i = specimen; i < s.x.rows; i += count) {
            put(*groups, i, 0, 100.5 - (double)specimen);
            put(s.y, i, 0, property + 0.01 * normal());
            for (size_t j = 0; j < 3; j++)
                put(s.x, i, j, centre[j] + element(s.x, i, j));
        }
    }
    return s;
}

TEST(groups_are_held_out_together) {
    nnb_fit_options options = NNB_FIT_DEFAULTS;
    sample s = specimens(20, 10, &options.groups);
    nnb_fit_report report;
    fitted("3-8-1", s, &options, &report);
    NEAR(report.held_out_error, 1.1, 0.35);
}

TEST(a_single_run_validates_on_whole_groups) {
    nnb_fit_options options = NNB_FIT_DEFAULTS;
    options.solver = NNB_LBFGS;
    options.epochs = options.patience = 300;
    options.validation_fraction = 0.3;
    nnb_matrix groups;
    sample s = specimens(10, 20, &groups);
    nnb_fit_report by_rows, by_groups;
    fitted("3-16-1", s, &options, &by_rows);
    options.groups = groups;
    fitted("3-16-1", s, &options, &by_groups);
    assert_true(by_groups.validation_loss > 10 * by_rows.validation_loss);
}

TEST(bad_groups_are_refused) {
    nnb_fit_options options = NNB_FIT_DEFAULTS;
    sample s = specimens(4, 5, &options.groups);
    nnb_model *net;
    put(options.groups, 3, 0, NAN);
    REFUSED(nnb_learn(&net, s.x, s.y, &options, NULL), NNB_BAD_DATA, "groups");
    options.groups.rows--;
    REFUSED(nnb_learn(&net, s.x, s.y, &options, NULL), NNB_BAD_ARGUMENT, "groups");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_report_lists_each_trial_and_the_one_that_was_chosen),
        cmocka_unit_test(threads_take_whole_trials_and_change_no_result),
        cmocka_unit_test(a_line_inside_given_widths_can_be_trained_on),
        cmocka_unit_test(widths_with_a_named_run_are_one_run_of_one_network),
        cmocka_unit_test(the_slopes_have_a_held_out_error),
        cmocka_unit_test(groups_are_held_out_together),
        cmocka_unit_test(a_single_run_validates_on_whole_groups),
        cmocka_unit_test(bad_groups_are_refused),
    };
    return run_in_double(tests, COUNT(tests));
}
