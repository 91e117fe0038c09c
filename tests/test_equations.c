/* Sums over rows, unknown constants and mixed derivatives; and the search for a solution. */
#include "histories.h"
#include "laws.h"

static double value_at(const nnb_model *net, double at) {
    return element(predictions(net, dense(1, inputs_of(net), at, at)), 0, 0);
}

static nnb_fit_options with_solver(nnb_fit_options options, nnb_solver solver) {
    options.solver = solver;
    if (solver == NNB_SGD)
        options.learning_rate = 0.05;
    if (solver == NNB_SGD || solver == NNB_ADAM || solver == NNB_SOAP)
        options.epochs = solver == NNB_SGD ? 10000 : 3000;
    return options;
}

static void y_less_x(const nnb_residual_block *b, void *) {
    for (size_t t = 0; t < b->rows; t++) {
        b->residuals[t] = b->y[t] - b->x[t];
        b->by_y[t] = 1;
    }
}

TEST(the_cost_is_of_each_groups_sum_wherever_its_rows_lie) {
    enum { GROUPS = 12 };
    nnb_model *net = network("1-5-1", NNB_TANH, NNB_LINEAR);
    nnb_matrix x = dense(3000, 1, -1, 1), y = predictions(net, x);
    nnb_fit_options options = NNB_FIT_DEFAULTS;
    options.residuals = (nnb_residuals){y_less_x, .count = 1, .summed = 1};
    options.groups = dense(x.rows, 1, 0, 0);
    double sums[GROUPS] = {0}, expected = 0;
    for (size_t i = 0; i < x.rows; i++) {
        size_t group = (size_t)log2((double)draw_size(1, 1 << (GROUPS - 1))); /* 1 to 1,500 rows */
        put(options.groups, i, 0, (double)group);
        sums[group] += element(y, i, 0) - element(x, i, 0);
    }
    for (size_t g = 0; g < GROUPS; g++)
        expected += sums[g] * sums[g] / 2 / (double)x.rows;
    for (options.threads = 1; options.threads <= 3; options.threads++)
        NEAR(cost_of(net, x, NNB_NONE, &options) / expected, 1, 1e-10);
    options.threads = NNB_AUTOMATIC;
    check_gradient(net, x, NNB_NONE, &options);
    options.groups = NNB_NONE;
    REFUSED(nnb_fit(net, x, NNB_NONE, &options, NULL), NNB_BAD_ARGUMENT, "groups");
}

TEST(every_solver_finds_a_tiny_constant_from_an_integral) {
    for (nnb_solver solver = NNB_AUTO; solver <= NNB_SOAP; solver++) {
        decay_law *law = decay_with_integral(0, 1);
        nnb_model *net = network("1-8-1", NNB_TANH, NNB_LINEAR);
        nnb_fit_options options = with_solver(law->options, solver);
        OK(nnb_fit(net, law->x, NNB_NONE, &options, NULL));
        double tolerance = solver == NNB_AUTO || solver == NNB_LM ? 1e-4 : 0.02;
        NEAR(law->rate / 2e-6, 1, tolerance);
        NEAR(value_at(net, 0.7), exp(-0.7), tolerance);
        assert_true(law->residual_error > 0 && law->residual_error < tolerance);
    }
}

TEST(mixed_curvatures_are_the_hessians) {
    nnb_model *net = network("2-6-5-1", NNB_SILU, NNB_LINEAR);
    scale_randomly(net, NNB_INPUTS);
    nnb_matrix x = dense(70, 2, 0.1, 1), hessians = dense(x.rows, 4, 0, 0);
    nnb_fit_options options = NNB_FIT_DEFAULTS;
    options.residuals = twist_residuals();
    OK(nnb_hessian(net, x, NNB_NONE, NNB_NONE, hessians, NULL));
    double expected = 0;
    for (size_t i = 0; i < x.rows; i++)
        expected += pow(element(hessians, i, 1) - 1, 2) / 2 / (double)x.rows;
    NEAR(cost_of(net, x, NNB_NONE, &options), expected, 1e-10 * expected);
    check_gradient(net, x, NNB_NONE, &options);
}

TEST(every_solver_solves_for_a_mixed_derivative) {
    for (nnb_solver solver = NNB_AUTO; solver <= NNB_SOAP; solver++) {
        nnb_model *net = network("2-10-1", NNB_TANH, NNB_LINEAR);
        nnb_fit_options options = NNB_FIT_DEFAULTS;
        options.residuals = twist_residuals();
        options = with_solver(options, solver);
        if (solver == NNB_SGD)
            options.learning_rate = 0.003;
        OK(nnb_fit(net, twist_points(), NNB_NONE, &options, NULL));
        NEAR(value_at(net, 0.7), 0.49, solver == NNB_AUTO ? 1e-4 : solver == NNB_SGD ? 0.15 : 0.03);
    }
}

static void twist_with_mistake(const nnb_residual_block *b, void *) {
    twist_residuals().function(b, NULL);
    b->by_curvatures[1] *= 2;
}

TEST(wrong_partials_by_unknowns_and_mixed_curvatures_are_named) {
    decay_law *law = decay_with_integral(0, 1);
    nnb_model *net = network("1-8-1", NNB_TANH, NNB_LINEAR);
    OK(nnb_check_residuals(net, law->x, &law->options.residuals));
    law->mistake = 1.1;
    REFUSED(nnb_check_residuals(net, law->x, &law->options.residuals), NNB_BAD_DATA, "by_unknowns");
    nnb_residuals twist = twist_residuals();
    net = network("2-8-1", NNB_TANH, NNB_LINEAR);
    OK(nnb_check_residuals(net, dense(9, 2, 0.1, 1), &twist));
    twist.function = twist_with_mistake;
    REFUSED(nnb_check_residuals(net, dense(9, 2, 0.1, 1), &twist), NNB_BAD_DATA, "by_curvatures");
}

static nnb_fit_options options_for(const history *h) {
    nnb_fit_options options = NNB_FIT_DEFAULTS;
    options.residuals = history_residuals(h);
    return options;
}

static nnb_matrix times_of(const history *h, size_t points) {
    nnb_matrix times = dense(points, 1, 0, 0);
    for (size_t i = 0; i < points; i++)
        put(times, i, 0, h->end * (double)i / (double)(points - 1));
    return times;
}

TEST(long_histories_are_solved_and_the_report_says_so) {
    const history *histories[] = {&PREDATORS_AND_PREY, &SPRING, &FORCED_OSCILLATOR};
    for (size_t i = 0; i < COUNT(histories); i++) {
        nnb_model *net = network("1-32-2", NNB_TANH, NNB_LINEAR);
        nnb_fit_options options = options_for(histories[i]);
        nnb_fit_report report;
        OK(nnb_fit(net, times_of(histories[i], 200), NNB_NONE, &options, &report));
        NEAR(history_error(histories[i], net), 0, histories[i] == &SPRING ? 1e-2 : 1e-3);
        assert_true(report.held_out_rows > 30 && report.trials >= 2);
        assert_true(histories[i] == &SPRING || report.relative_error < 1e-2);
    }
}

TEST(a_wrong_solution_is_plain_from_the_report) {
    history too_long = PREDATORS_AND_PREY;
    too_long.end = 60;
    nnb_model *net = network("1-8-2", NNB_TANH, NNB_LINEAR);
    nnb_fit_options options = options_for(&too_long);
    double errors[4];
    options.residuals.residual_rms = errors;
    nnb_fit_report report;
    OK(nnb_fit(net, times_of(&too_long, 200), NNB_NONE, &options, &report));
    assert_true(history_error(&too_long, net) > 0.5 && report.relative_error > 0.1);
    assert_true(fmax(errors[0], errors[1]) >= report.held_out_error);
}

TEST(nnb_learn_and_validation_rows_work_with_residuals) {
    nnb_fit_options options = NNB_FIT_DEFAULTS;
    options.residuals = twist_residuals();
    options.validation_x = dense(25, 2, 0.1, 1);
    nnb_trial trials[NNB_MOST_TRIALS];
    options.trials = trials;
    options.architecture = &(nnb_spec){.n_layers = 3};
    nnb_fit_report report;
    nnb_model *net;
    REFUSED(nnb_learn(&net, twist_points(), NNB_NONE, &options, NULL), NNB_BAD_ARGUMENT, "outputs");
    OK(nnb_learn(&net, twist_points(), nnb_rows((double *)NULL, 0, 1), &options, &report));
    NEAR(value_at(kept(net), 0.7), 0.49, 1e-4);
    assert_true(report.held_out_rows == 25 && report.held_out_error < 1e-3);
    assert_true(report.trials == 2 && trials[0].chosen != trials[1].chosen);
}

TEST(a_network_too_large_for_lm_is_solved_as_a_part_of_itself) {
    decay_law *law = decay_with_integral(0, 1);
    nnb_model *net = network("1-100-100-1", NNB_TANH, NNB_LINEAR);
    law->options.progress = stop_at_epoch;
    law->options.user = &(int64_t){15};
    nnb_fit_report report;
    OK(nnb_fit(net, law->x, NNB_NONE, &law->options, &report));
    assert_true(report.solver == NNB_LM && report.stop == NNB_STOP_CALLBACK);
    assert_int_equal(nnb_get_spec(net).widths[2], 100);
    NEAR(value_at(net, 0.7), exp(-0.7), 0.01);
}

static void not_a_number(const nnb_residual_block *b, void *) {
    for (size_t t = 0; t < b->rows; t++)
        b->residuals[t] = b->by_y[t] = NAN;
}

TEST(a_search_that_fails_leaves_the_model_and_the_constants) {
    decay_law *law = decay_with_integral(0, 1);
    nnb_model *net = network("1-8-1", NNB_TANH, NNB_LINEAR), *before = clone_of(net);
    law->options.residuals.function = not_a_number;
    REFUSED(nnb_fit(net, law->x, NNB_NONE, &law->options, NULL), NNB_DIVERGED, "NaN");
    assert_true(identical(net, before) && law->rate == 1e-6);
}

int main(void) {
    const struct CMUnitTest precisions[] = {
        cmocka_unit_test(every_solver_finds_a_tiny_constant_from_an_integral),
        cmocka_unit_test(wrong_partials_by_unknowns_and_mixed_curvatures_are_named),
    };
    const struct CMUnitTest in_double[] = {
        cmocka_unit_test(the_cost_is_of_each_groups_sum_wherever_its_rows_lie),
        cmocka_unit_test(mixed_curvatures_are_the_hessians),
        cmocka_unit_test(every_solver_solves_for_a_mixed_derivative),
        cmocka_unit_test(long_histories_are_solved_and_the_report_says_so),
        cmocka_unit_test(a_wrong_solution_is_plain_from_the_report),
        cmocka_unit_test(nnb_learn_and_validation_rows_work_with_residuals),
        cmocka_unit_test(a_network_too_large_for_lm_is_solved_as_a_part_of_itself),
        cmocka_unit_test(a_search_that_fails_leaves_the_model_and_the_constants),
    };
    return run_precisions(precisions, COUNT(precisions)) +
           run_in_double(in_double, COUNT(in_double));
}
