/* Hessians, slopes and the caller's residuals, against differences of what is tested elsewhere. */
#include "support.h"

static const nnb_activation SMOOTH[] = {NNB_LINEAR, NNB_SIGMOID, NNB_TANH, NNB_SOFTPLUS, NNB_SILU,
                                        NNB_GELU,   NNB_ELU,     NNB_SINE, NNB_GELU_TANH};

/* With scaling, and one compressed column on each side. */
static nnb_model *in_odd_units(nnb_activation g, size_t members) {
    nnb_model *net;
    OK(nnb_create(&net,
                  &(nnb_spec){type, 4, (size_t[]){3, 7, 5, 2}, g, g == NNB_TANH ? g : NNB_LINEAR,
                              draw_size(0, 99), .members = members}));
    OK(nnb_set_transforms(net, NNB_INPUTS,
                          (nnb_transform[]){{0, 0, 0.2, 0.7}, {0.1, 0.5, 0.3, 1.2}, {0, 0, 0, 2}}));
    OK(nnb_set_transforms(net, NNB_OUTPUTS,
                          (nnb_transform[]){{0.3, 0.8, 0.1, 0.9}, {0, 0, -1, 3}}));
    return kept(net);
}

TEST(hessians_are_the_differences_of_jacobians) {
    const double step = type == NNB_F32 ? 3e-3 : 1e-6, tolerance = type == NNB_F32 ? 3e-2 : 1e-7;
    for (size_t trial = 0; trial < COUNT(SMOOTH); trial++) {
        nnb_model *net = in_odd_units(SMOOTH[trial], 1 + trial % 2);
        size_t rows = trial % 3 ? 70 : 1;
        nnb_matrix x = dense(rows, 3, -1, 1), y = ragged(rows, 2), jacobian = dense(rows, 6, 0, 0),
                   hessian = dense(rows, 18, 0, 0),
                   sides[] = {dense(rows, 6, 0, 0), dense(rows, 6, 0, 0)};
        OK(nnb_hessian(net, x, y, jacobian, hessian, trial % 4 ? NULL : workspace_for(net)));
        OK(nnb_jacobian(net, x, NNB_NONE, sides[0], NULL));
        NEAR(rms_difference(y, predictions(net, x)), 0, 1e-5);
        NEAR(rms_difference(jacobian, sides[0]), 0, 200 * epsilon);
        for (size_t j = 0; j < 3; j++) {
            for (int side = 0; side < 3; side++) {
                for (size_t r = 0; r < rows; r++)
                    put(x, r, j, element(x, r, j) + (side == 1 ? 2 * step : -step));
                if (side < 2)
                    OK(nnb_jacobian(net, x, NNB_NONE, sides[side], NULL));
            }
            for (size_t at = 0; at < rows * 6; at++) {
                double found =
                    (element(sides[1], at / 6, at % 6) - element(sides[0], at / 6, at % 6)) /
                    (2 * step);
                if (SMOOTH[trial] != NNB_ELU || type == NNB_F64) /* whose g″ jumps within a step */
                    NEAR(element(hessian, at / 6, at % 6 * 3 + j), found,
                         tolerance * (1 + fabs(found)));
            }
        }
    }
}

/* Of one row, by every input. */
static nnb_matrix jacobians_differences(const nnb_model *net, nnb_matrix x, double step) {
    size_t n = x.cols, count = outputs_of(net) * n;
    nnb_matrix moved = dense(2 * n, n, 0, 0), jacobians = dense(2 * n, count, 0, 0),
               differences = dense(1, count * n, 0, 0);
    for (size_t t = 0; t < 2 * n; t++)
        for (size_t i = 0; i < n; i++)
            put(moved, t, i, element(x, 0, i) + (i == t / 2) * (t % 2 ? step : -step));
    OK(nnb_jacobian(net, moved, NNB_NONE, jacobians, NULL));
    for (size_t c = 0; c < count; c++)
        for (size_t j = 0; j < n; j++)
            put(differences, 0, c * n + j,
                (element(jacobians, 2 * j + 1, c) - element(jacobians, 2 * j, c)) / (2 * step));
    return differences;
}

/* Inputs and outputs go in blocks, where the lanes do not take them all. */
TEST(a_rows_hessian_is_symmetric_and_the_same_in_any_batch) {
    static const char *const shapes[] = {"5-2",      "2-9-6-2", "1-7-1",
                                         "11-9-6-2", "140-4-1", "2-5-70"};
    for (size_t s = 0; s < COUNT(shapes); s++) {
        nnb_model *net = network(shapes[s], NNB_SILU, NNB_SINE);
        size_t n = inputs_of(net), count = outputs_of(net) * n * n;
        nnb_matrix x = dense(70, n, -1, 1), all = dense(x.rows, count, 0, 0);
        OK(nnb_hessian(net, x, NNB_NONE, NNB_NONE, all, NULL));
        nnb_matrix expected = jacobians_differences(net, x, cbrt(epsilon));
        NEAR(rms_difference(rows_of(all, 0, 1), expected) /
                 rms_difference(expected, dense(1, count, 0, 0)),
             0, 100 * pow(epsilon, 2.0 / 3));
        for (size_t rows = 1; rows < 40; rows += rows / 2 + 1) {
            nnb_matrix few = dense(rows, count, NAN, NAN);
            OK(nnb_hessian(net, rows_of(x, 0, rows), NNB_NONE, NNB_NONE, few,
                           rows % 2 ? NULL : workspace_for(net)));
            for (size_t at = 0; at < rows * count; at++) {
                size_t row = at / count, k = at % count / (n * n), i = at / n % n, j = at % n;
                NEAR(element(few, row, at % count), element(all, row, (k * n + j) * n + i),
                     100 * epsilon);
            }
        }
    }
}

/* Two residuals that use everything, and not linearly. */
static void tangled(const nnb_residual_block *b, void *mistake) {
    for (size_t t = 0; t < b->rows; t++) {
        const double *y = b->y + 2 * t, *s = b->slopes + 6 * t, *c = b->curvatures + 6 * t;
        b->residuals[2 * t] = y[0] * s[1] + c[1] - b->x[3 * t];
        b->by_y[4 * t] = s[1];
        b->by_slopes[12 * t + 1] = y[0];
        b->by_curvatures[12 * t + 1] = 1;
        b->residuals[2 * t + 1] = sin(y[1]) + c[3] * s[5] + 0.01 * (double)b->index[t];
        b->by_y[4 * t + 3] = cos(y[1]);
        b->by_slopes[12 * t + 11] = c[3] + (mistake ? 0.1 : 0);
        b->by_curvatures[12 * t + 9] = s[5];
    }
}

/* What `tangled` adds to the cost, from nnb_hessian. */
static double tangled_cost(const nnb_model *net, nnb_matrix x) {
    nnb_matrix y = dense(x.rows, 2, 0, 0), s = dense(x.rows, 6, 0, 0), h = dense(x.rows, 18, 0, 0);
    OK(nnb_hessian(net, x, y, s, h, NULL));
    double sum = 0;
    for (size_t t = 0; t < x.rows; t++)
        sum +=
            pow(element(y, t, 0) * element(s, t, 1) + element(h, t, 4) - element(x, t, 0), 2) +
            pow(sin(element(y, t, 1)) + element(h, t, 9) * element(s, t, 5) + 0.01 * (double)t, 2);
    return sum / 2 / (double)x.rows;
}

TEST(hessians_by_columns_and_by_rows_agree_in_odd_units) {
    nnb_model *net = network("2-7-5-2", NNB_SILU, NNB_TANH);
    OK(nnb_set_transforms(net, NNB_INPUTS,
                          (nnb_transform[]){{0, 0, 0.2, 0.7}, {0.1, 0.5, 0.3, 1.2}}));
    OK(nnb_set_transforms(net, NNB_OUTPUTS,
                          (nnb_transform[]){{0.3, 0.8, 0.1, 0.9}, {0, 0, -1, 3}}));
    nnb_matrix x = dense(128, 2, -1, 1), all = dense(128, 14, 0, 0), each = dense(128, 14, 0, 0);
    for (size_t call = 0; call <= x.rows; call++) {
        nnb_matrix in = call ? rows_of(x, call - 1, 1) : x,
                   out = call ? rows_of(each, call - 1, 1) : all;
        OK(nnb_hessian(net, in, nnb_block(out, 0, 0, in.rows, 2), nnb_block(out, 0, 2, in.rows, 4),
                       nnb_block(out, 0, 6, in.rows, 8), NULL));
    }
    NEAR(rms_difference(all, each), 0, 100 * epsilon);
}

TEST(gradients_are_the_differences_of_costs) {
    for (size_t trial = 0; trial < COUNT(SMOOTH); trial++) {
        nnb_model *net = in_odd_units(SMOOTH[trial], 1);
        nnb_matrix x = dense(45, 3, -1, 1), y = predictions(in_odd_units(SMOOTH[trial], 1), x);
        nnb_fit_options options = NNB_FIT_DEFAULTS;
        options.residuals = (nnb_residuals){tangled, NULL, .count = 2, .order = 2};
        NEAR(cost_of(net, x, NNB_NONE, &options), tangled_cost(net, x), 1e-10);
        check_gradient(net, x, NNB_NONE, &options);
        options.slopes = dense(45, 6, -1, 1);
        options.weights = dense(45, 1, 1, 3);
        check_gradient(net, x, y, &options);
        options.residuals = (nnb_residuals){0};
        options.sigma = dense(45, 2, 1, 2);
        options.slope_sigma = dense(45, 6, 1, 2);
        check_gradient(net, x, y, &options);
    }
}

/* The jets take residuals that are the slopes' own by another way, so rounding is all that differs.
 */
static void minus_measured(const nnb_residual_block *b, void *user) {
    const nnb_matrix *measured = user;
    size_t count = measured->cols;
    for (size_t at = 0; at < b->rows * count; at++) {
        b->residuals[at] = b->slopes[at] - element(*measured, b->index[at / count], at % count);
        b->by_slopes[at * count + at % count] = 1;
    }
}

TEST(the_gradient_of_slopes_is_that_of_jets_in_every_layout) {
    static const char *const shapes[] = {"1-1", "3-40-35-2", "130-5-1", "2-70-3-3"};
    static const nnb_activation kinds[] = {NNB_TANH, NNB_RELU, NNB_SILU, NNB_LEAKY_RELU, NNB_GELU};
    static const size_t counts[] = {1, 2, 17, 150, 300};
    for (size_t trial = 0; trial < COUNT(shapes) * COUNT(counts); trial++) {
        nnb_model *net = network(shapes[trial % COUNT(shapes)], kinds[trial / 2 % COUNT(kinds)],
                                 trial % 3 ? NNB_LINEAR : NNB_SINE);
        size_t rows = counts[trial % COUNT(counts)], inputs = inputs_of(net),
               outputs = outputs_of(net), count = nnb_parameter_count(net);
        nnb_matrix x = dense(rows, inputs, -1, 1), y = dense(rows, outputs, -1, 1),
                   measured = dense(rows, outputs * inputs, -1, 1);
        nnb_fit_options swept = NNB_FIT_DEFAULTS;
        swept.sigma = dense(rows, outputs, 1, 2);
        nnb_fit_options by_jets = swept;
        swept.slopes = measured;
        swept.slope_sigma = dense(rows, measured.cols, 1, 1);
        by_jets.residuals =
            (nnb_residuals){minus_measured, &measured, .count = measured.cols, .order = 1};
        double *found = scratch(count, sizeof(double)), *wanted = scratch(count, sizeof(double)),
               costs[2];
        OK(nnb_cost(net, x, y, &swept, &costs[0], found));
        OK(nnb_cost(net, x, y, &by_jets, &costs[1], wanted));
        NEAR(costs[0], costs[1], 100 * epsilon * costs[1]);
        for (size_t i = 0; i < count; i++)
            NEAR(found[i], wanted[i], 100 * epsilon * (costs[1] + fabs(wanted[i])));
    }
}

TEST(the_cost_of_slopes_is_in_their_errors_and_skips_what_was_not_measured) {
    nnb_model *net = network("2-4-1", NNB_TANH, NNB_LINEAR);
    scale_randomly(net, NNB_INPUTS);
    scale_randomly(net, NNB_OUTPUTS);
    nnb_matrix x = dense(3, 2, -1, 1), y = dense(3, 1, NAN, NAN), jacobian = dense(3, 2, 0, 0);
    nnb_fit_options options = NNB_FIT_DEFAULTS;
    options.sigma = nnb_rows(((double[]){INFINITY, INFINITY, INFINITY}), 3, 1);
    options.slopes = nnb_rows(((double[]){NAN, 1, NAN, NAN, 2, NAN}), 3, 2);
    options.slope_sigma =
        nnb_rows(((double[]){INFINITY, 0.5, INFINITY, INFINITY, 4, INFINITY}), 3, 2);
    OK(nnb_jacobian(net, x, NNB_NONE, jacobian, NULL));
    NEAR(cost_of(net, x, y, &options),
         (pow((element(jacobian, 0, 1) - 1) / 0.5, 2) + pow((element(jacobian, 2, 0) - 2) / 4, 2)) /
             6,
         1e-12);
    put(options.slope_sigma, 0, 0, 1);
    REFUSED(nnb_fit(net, x, y, &options, NULL), NNB_BAD_DATA, "slopes has NaN at row 0, column 0");
}

TEST(targets_measured_on_different_rows_are_fitted_together) {
    nnb_matrix x = dense(120, 1, -1, 1), truth = smooth_targets(x, 2, 0),
               y = smooth_targets(x, 2, 0.01);
    nnb_fit_options options = NNB_FIT_DEFAULTS;
    options.sigma = dense(120, 2, 0.01, 0.01);
    for (size_t i = 0; i < 120; i++) {
        put(y, i, i % 2, NAN);
        put(options.sigma, i, i % 2, INFINITY);
    }
    nnb_model *net = network("1-7-2", NNB_TANH, NNB_LINEAR);
    nnb_fit_report report;
    OK(nnb_fit(net, x, y, &options, &report));
    NEAR(rms_difference(predictions(net, x), truth), 0, 0.01);
    assert_true(report.held_out_error < 0.03 && nnb_has_error_bars(net));
}

TEST(every_solver_learns_from_slopes_what_values_do_not_show) {
    enum { ROWS = 6 };
    nnb_matrix x = dense(ROWS, 1, 0, 0), y = dense(ROWS, 1, 0, 0), slopes = dense(ROWS, 1, 0, 0);
    for (size_t i = 0; i < ROWS; i++) { /* the zeros of a sine, on a gentle ramp */
        put(x, i, 0, (double)i * acos(-1));
        put(y, i, 0, 0.2 * element(x, i, 0));
        put(slopes, i, 0, 0.2 + cos(element(x, i, 0)));
    }
    for (nnb_solver solver = NNB_ADAM; solver <= NNB_SOAP; solver++) {
        nnb_model *net = network("1-20-20-1", NNB_TANH, NNB_LINEAR);
        nnb_fit_options options = NNB_FIT_DEFAULTS;
        options.solver = solver;
        options.slopes = slopes;
        options.lambda = 0;
        OK(nnb_fit(net, x, y, &options, NULL));
        nnb_matrix found = dense(ROWS, 1, 0, 0);
        OK(nnb_jacobian(net, x, NNB_NONE, found, NULL));
        NEAR(rms_difference(found, slopes) + rms_difference(predictions(net, x), y), 0,
             solver == NNB_LM ? 1e-5 : 0.1);
    }
}

/* y′ = -y, with y = 1 in row 0. */
static void decay(const nnb_residual_block *b, void *user) {
    (void)user;
    for (size_t t = 0; t < b->rows; t++) {
        b->residuals[t] = b->index[t] == 0 ? b->y[t] - 1 : b->slopes[t] + b->y[t];
        b->by_y[t] = 1;
        b->by_slopes[t] = b->index[t] != 0;
    }
}

TEST(every_solver_solves_a_differential_equation) {
    nnb_matrix x = dense(40, 1, 0, 1);
    for (size_t i = 0; i < x.rows; i++)
        put(x, i, 0, (double)i / 39);
    for (nnb_solver solver = NNB_AUTO; solver <= NNB_SOAP; solver++) {
        nnb_model *net = network("1-8-1", NNB_TANH, NNB_LINEAR);
        nnb_fit_options options = NNB_FIT_DEFAULTS;
        options.solver = solver;
        options.residuals = (nnb_residuals){decay, NULL, .count = 1, .order = 1};
        if (solver == NNB_SGD) {
            REFUSED(nnb_fit(net, x, NNB_NONE, &options, NULL), NNB_BAD_ARGUMENT, "learning_rate");
            options.learning_rate = 0.01;
        }
        OK(nnb_fit(net, x, NNB_NONE, &options, NULL));
        NEAR(element(predictions(net, dense(1, 1, 0.7, 0.7)), 0, 0), exp(-0.7),
             solver == NNB_LM ? 1e-6 : 0.02);
    }
}

TEST(slopes_beside_residuals_need_values_even_if_none_was_measured) {
    nnb_model *net = network("1-8-1", NNB_TANH, NNB_LINEAR);
    nnb_matrix x = dense(9, 1, 0, 1), unmeasured = dense(9, 1, 0, 0);
    nnb_fit_options options = NNB_FIT_DEFAULTS;
    options.residuals = (nnb_residuals){decay, NULL, .count = 1, .order = 1};
    options.slopes = dense(9, 1, 0, 0);
    options.slope_sigma = dense(9, 1, 1, 1);
    for (size_t i = 0; i < x.rows; i++) {
        put(x, i, 0, (double)i / 8);
        put(options.slopes, i, 0, -exp(-element(x, i, 0)));
        put(unmeasured, i, 0, INFINITY);
    }
    options.sigma = unmeasured;
    REFUSED(nnb_fit(net, x, NNB_NONE, &options, NULL), NNB_BAD_ARGUMENT, "slopes need y");
    OK(nnb_fit(net, x, unmeasured, &options, NULL));
    NEAR(element(predictions(net, dense(1, 1, 0.7, 0.7)), 0, 0), exp(-0.7), 1e-3);
    options.sigma = options.slope_sigma = NNB_NONE;
    REFUSED(nnb_fit(net, x, NNB_NONE, &options, NULL), NNB_BAD_ARGUMENT, "slopes need y");
}

TEST(a_wrong_partial_and_a_missing_derivative_are_named) {
    nnb_model *net = in_odd_units(NNB_SILU, 1), *kinked = in_odd_units(NNB_RELU, 1);
    nnb_matrix x = dense(20, 3, -1, 1);
    OK(nnb_check_residuals(net, x, &(nnb_residuals){tangled, NULL, .count = 2, .order = 2}));
    REFUSED(nnb_check_residuals(net, x, &(nnb_residuals){tangled, &x, .count = 2, .order = 2}),
            NNB_BAD_DATA, "for residual 1 of row 0 and column 5");
    REFUSED(nnb_check_residuals(kinked, x, &(nnb_residuals){tangled, NULL, .count = 2, .order = 2}),
            NNB_BAD_ARGUMENT, "relu activation, which has no second");
    REFUSED(nnb_hessian(kinked, x, NNB_NONE, NNB_NONE, dense(20, 18, 0, 0), NULL), NNB_BAD_ARGUMENT,
            "relu");
}

TEST(gaps_need_no_errors_and_leave_the_noise_and_the_compression_to_the_fit) {
    enum { ROWS = 400 };
    nnb_matrix x = dense(ROWS, 1, -1, 1), y = dense(ROWS, 2, -1, 1);
    nnb_fit_options options = NNB_FIT_DEFAULTS;
    options.sigma = dense(ROWS, 2, NNB_AUTOMATIC, NNB_AUTOMATIC);
    for (size_t i = 0; i < ROWS; i++) {
        put(y, i, 0, exp(12 * element(x, i, 0) + 0.01 * element(y, i, 0)));
        put(y, i, 1, 100 * element(x, i, 0) + 3 * element(y, i, 1));
        put(y, i, i % 5 > 0, NAN);
        put(options.sigma, i, i % 5 > 0, INFINITY);
    }
    nnb_model *net = network("1-2", NNB_TANH, NNB_LINEAR);
    OK(nnb_fit(net, x, y, &options, NULL));
    nnb_matrix at = dense(1, 1, -0.9, -0.9), value = dense(1, 2, 0, 0), noise = dense(1, 2, 0, 0),
               curve = dense(1, 2, 0, 0);
    OK(nnb_predict_std(net, at, value, noise, NNB_OBSERVATION, NULL));
    OK(nnb_predict_std(net, at, value, curve, NNB_CURVE, NULL));
    NEAR(element(value, 0, 0) / exp(-10.8), 1, 0.01);
    NEAR(element(noise, 0, 1), sqrt(3), 0.5);
    NEAR(element(curve, 0, 1), sqrt(3 * (1 + 3 * 0.81) / 80), 0.15);
    put(options.sigma, 0, 1, 0.1);
    REFUSED(nnb_fit(net, x, y, &options, NULL), NNB_BAD_DATA, "no errors beside it");
}

int main(void) {
    const struct CMUnitTest variants[] = {
        cmocka_unit_test(hessians_are_the_differences_of_jacobians),
        cmocka_unit_test(hessians_by_columns_and_by_rows_agree_in_odd_units),
        cmocka_unit_test(a_rows_hessian_is_symmetric_and_the_same_in_any_batch),
        cmocka_unit_test(the_gradient_of_slopes_is_that_of_jets_in_every_layout)};
    const struct CMUnitTest precisions[] = {
        cmocka_unit_test(every_solver_learns_from_slopes_what_values_do_not_show),
        cmocka_unit_test(every_solver_solves_a_differential_equation),
        cmocka_unit_test(slopes_beside_residuals_need_values_even_if_none_was_measured),
        cmocka_unit_test(a_wrong_partial_and_a_missing_derivative_are_named),
    };
    const struct CMUnitTest in_double[] = {
        cmocka_unit_test(gradients_are_the_differences_of_costs),
        cmocka_unit_test(the_cost_of_slopes_is_in_their_errors_and_skips_what_was_not_measured),
        cmocka_unit_test(targets_measured_on_different_rows_are_fitted_together),
        cmocka_unit_test(gaps_need_no_errors_and_leave_the_noise_and_the_compression_to_the_fit),
    };
    return run_variants(variants, COUNT(variants)) + run_precisions(precisions, COUNT(precisions)) +
           run_in_double(in_double, COUNT(in_double));
}
