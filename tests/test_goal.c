/* Fits to a goal: they meet it on fresh rows with a cheap model, or say truly why they did not. */
#include "problems.h"

static nnb_trial trials[NNB_MOST_TRIALS];
static nnb_fit_report report;

static nnb_fit_options with_goal(double goal, double relative_goal) {
    nnb_fit_options options = NNB_FIT_DEFAULTS;
    options.goal = goal;
    options.relative_goal = relative_goal;
    options.trials = trials;
    return options;
}

static double worst_ratio(const nnb_model *net, sample s, const nnb_fit_options *options) {
    nnb_matrix predicted = predictions(net, s.x);
    double worst = 0;
    for (size_t i = 0; i < s.y.rows; i++)
        for (size_t k = 0; k < s.y.cols; k++) {
            double y = element(s.y, i, k),
                   allowed = options->goal + options->relative_goal * fabs(y);
            worst = fmax(worst, fabs(element(predicted, i, k) - y) / allowed);
        }
    return worst;
}

static void assert_met(const nnb_model *net, sample fresh, const nnb_fit_options *options) {
    print_message("%zu parameters; ratio %.3g, and %.3g on fresh rows\n", nnb_parameter_count(net),
                  (double)report.goal_ratio, worst_ratio(net, fresh, options));
    assert_true(report.goal_ratio <= 1 && report.limit == NNB_NO_LIMIT);
    NEAR(worst_ratio(net, fresh, options), 0, 1);
}

static double hill(const double *x) {
    return exp(-x[0] * x[0] - 2 * x[1] * x[1]) + x[0];
}

TEST(a_looser_goal_gets_a_smaller_network_in_float) {
    sample s = sample_of(hill, 400, 2, -1, 1, 0), fresh = sample_of(hill, 1000, 2, -0.9, 0.9, 0);
    size_t parameters[2];
    for (size_t i = 0; i < 2; i++) {
        nnb_fit_options options = with_goal(i ? 0.1 : 0.01, 0);
        nnb_model *net = learnt(s, &options, &report);
        assert_met(net, fresh, &options);
        assert_true(nnb_get_spec(net).type == NNB_F32 && nnb_get_spec(net).members == 1);
        assert_true(report.worst_error <= 1.0001 * report.goal_ratio * options.goal);
        parameters[i] = nnb_parameter_count(net);
    }
    assert_in_range(parameters[1], 1, 33); /* the planner's first network has 41 */
    assert_true(parameters[1] < parameters[0]);
}

static double cusp(const double *x) {
    return sqrt(x[0] + 1.0003);
}

/* Least squares misses this goal at the steep end. */
TEST(the_worst_rows_are_weighted_up) {
    sample s = sample_of(cusp, 1500, 1, -1, 1, 0);
    nnb_fit_options options = with_goal(1e-3, 0);
    options.architecture = &(nnb_spec){.n_layers = 3, .widths = (size_t[]){0, 5, 0}};
    assert_met(learnt(s, &options, &report), s, &options);
}

/* The planner's widest layer has 30 units. */
TEST(a_tight_goal_gets_a_wider_network) {
    nnb_fit_options options = with_goal(3e-5, 0);
    options.architecture = &(nnb_spec){.n_layers = 3, .hidden = NNB_TANH};
    nnb_model *net = learnt(sample_of(hill, 1500, 2, -1.5, 1.5, 0), &options, &report);
    assert_met(net, sample_of(hill, 300, 2, -1, 1, 0), &options);
}

/* The second output spans decades, and is missing in some rows. */
TEST(a_relative_goal_holds_for_each_output) {
    sample tables[2];
    for (size_t t = 0; t < 2; t++) {
        tables[t] = (sample){dense(200, 1, t ? 0.05 : 0, t ? 0.95 : 1), dense(200, 2, 0, 0)};
        for (size_t i = 0; i < 200; i++) {
            double x = element(tables[t].x, i, 0);
            put(tables[t].y, i, 0, 1e6 * (1.1 + wave(&x)));
            put(tables[t].y, i, 1, 1e-9 * growth(&x));
        }
    }
    nnb_fit_options options = with_goal(0, 1e-3);
    options.sigma = dense(200, 2, NNB_AUTOMATIC, NNB_AUTOMATIC);
    for (size_t i = 0; i < 200; i += 7) {
        put(options.sigma, i, 1, INFINITY);
        put(tables[0].y, i, 1, NAN);
    }
    assert_met(learnt(tables[0], &options, &report), tables[1], &options);
}

TEST(a_line_that_meets_the_goal_ends_the_search_and_is_double_only_if_it_must_be) {
    sample s = sample_of(plane, 40, 2, -1, 1, 0), fresh = sample_of(plane, 100, 2, -1, 1, 0);
    const struct {
        double goal;
        nnb_type asked, given;
    } cases[] = {{1e-3, 0, NNB_F32}, {1e-3, NNB_F64, NNB_F64}, {1e-8, 0, NNB_F64}};
    for (size_t i = 0; i < COUNT(cases); i++) {
        nnb_fit_options options = with_goal(cases[i].goal, 0);
        options.architecture = &(nnb_spec){.type = cases[i].asked};
        nnb_model *net = learnt(s, &options, &report);
        assert_met(net, fresh, &options);
        assert_true(report.trials <= 2 && nnb_get_spec(net).n_layers == 2);
        assert_int_equal(nnb_get_spec(net).type, cases[i].given);
    }
}

TEST(a_model_of_the_callers_is_fitted_and_refitted_to_a_goal) {
    sample s = sample_of(wave, 100, 1, -1, 1, 0), fresh = sample_of(wave, 200, 1, -0.9, 0.9, 0);
    nnb_fit_options options = with_goal(1e-2, 0);
    options.weights = filled(random_classes(100, 1), 0, 50);
    nnb_model *net = fitted("1-6-1", s, &options, &report);
    assert_met(net, fresh, &options);
    options.goal = 1e-4;
    OK(nnb_fit(net, s.x, s.y, &options, &report));
    assert_met(net, fresh, &options);
}

TEST(a_missed_goal_says_by_how_much_and_whether_rows_would_help) {
    nnb_fit_options options = with_goal(0.01, 0);
    nnb_model *net = learnt(sample_of(plane, 150, 2, -1, 1, 0.1), &options, &report);
    NEAR(report.goal_ratio, 30, 10); /* three deviations of the noise */
    assert_int_equal(report.limit, NNB_LIMIT_NOISE);
    NEAR(error_on(net, sample_of(plane, 200, 2, -1, 1, 0)), 0, 0.03);
    options.goal = 1e-4;
    learnt(sample_of(hill, 20, 2, -1, 1, 0), &options, &report);
    assert_true(report.goal_ratio > 10);
    NEAR(report.goal_ratio * options.goal / report.worst_error, 1, 1e-6);
    assert_int_equal(report.limit, NNB_LIMIT_ROWS);
}

static double parity(const double *x) {
    return x[0] * x[1] * x[2] > 0;
}

/* No input shows an effect, and a network on all of them is beyond LM. */
TEST(exact_data_that_no_network_was_refined_on_is_not_called_noisy) {
    nnb_fit_options options = with_goal(0.01, 0);
    learnt(sample_of(parity, 1500, 150, -1, 1, 0), &options, &report);
    assert_true(report.goal_ratio > 1);
    assert_int_equal(report.limit, NNB_LIMIT_BUDGET);
}

TEST(a_goal_that_cannot_be_pursued_is_refused) {
    sample s = sample_of(wave, 20, 1, -1, 1, 0);
    nnb_model *net;
    nnb_trainer *trainer;
    nnb_fit_options options = with_goal(0.1, 0);
    REFUSED(nnb_learn(&net, s.x, random_classes(20, 2), &options, NULL), NNB_BAD_ARGUMENT,
            "a goal is for values");
    options.trials = NULL;
    REFUSED(
        nnb_trainer_create(&trainer, network("1-2-1", NNB_TANH, NNB_LINEAR), s.x, s.y, 0, &options),
        NNB_BAD_ARGUMENT, "goal");
    options.solver = NNB_ADAM;
    REFUSED(nnb_learn(&net, s.x, s.y, &options, NULL), NNB_BAD_ARGUMENT, "takes no solver");
    options = with_goal(NAN, 0);
    REFUSED(nnb_learn(&net, s.x, s.y, &options, NULL), NNB_BAD_ARGUMENT, "goal is");
    options = with_goal(0, 0.01);
    put(s.y, 5, 0, 0);
    REFUSED(nnb_learn(&net, s.x, s.y, &options, NULL), NNB_BAD_DATA, "y is 0 in row 5");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_looser_goal_gets_a_smaller_network_in_float),
        cmocka_unit_test(the_worst_rows_are_weighted_up),
        cmocka_unit_test(a_tight_goal_gets_a_wider_network),
        cmocka_unit_test(a_relative_goal_holds_for_each_output),
        cmocka_unit_test(
            a_line_that_meets_the_goal_ends_the_search_and_is_double_only_if_it_must_be),
        cmocka_unit_test(a_model_of_the_callers_is_fitted_and_refitted_to_a_goal),
        cmocka_unit_test(a_missed_goal_says_by_how_much_and_whether_rows_would_help),
        cmocka_unit_test(exact_data_that_no_network_was_refined_on_is_not_called_noisy),
        cmocka_unit_test(a_goal_that_cannot_be_pursued_is_refused),
    };
    return run_in_double(tests, COUNT(tests));
}
