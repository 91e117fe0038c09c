/* LM, L-BFGS, the evidence and error bars. */
#include "support.h"

static nnb_fit_options with_solver(nnb_solver solver, double lambda) {
    nnb_fit_options options = NNB_FIT_DEFAULTS;
    options.solver = solver;
    options.lambda = lambda;
    return options;
}

static nnb_matrix std_of(const nnb_model *net, nnb_matrix x, nnb_std_kind kind) {
    nnb_matrix std = dense(x.rows, outputs_of(net), NAN, NAN);
    OK(nnb_predict_std(net, x, NNB_NONE, std, kind, NULL));
    return std;
}

TEST(every_loss_ends_at_a_stationary_point) {
    static const struct {
        nnb_activation output;
        nnb_loss loss;
    } cases[] = {{NNB_LINEAR, NNB_SQUARED},        {NNB_SOFTMAX, NNB_SQUARED},
                 {NNB_TANH, NNB_SQUARED},          {NNB_SOFTMAX, NNB_CROSS_ENTROPY},
                 {NNB_SIGMOID, NNB_CROSS_ENTROPY}, {NNB_LINEAR, NNB_HUBER}};
    nnb_matrix x = dense(75, 2, -1, 1), y = dense(75, 3, 0, 1);
    for (size_t i = 0; i < y.rows; i++) {
        double share = 0.5 + element(x, i, 0) * element(x, i, 1) / 2, rest = draw(0, 1);
        put(y, i, 0, share);
        put(y, i, 1, (1 - share) * rest);
        put(y, i, 2, (1 - share) * (1 - rest));
    }
    for (size_t i = 0; i < COUNT(cases); i++)
        for (nnb_solver solver = NNB_LBFGS;
             solver <= (cases[i].loss == NNB_HUBER ? NNB_LBFGS : NNB_LM); solver++) {
            nnb_model *net = network("2-3-3", NNB_TANH, cases[i].output);
            nnb_fit_options options = with_solver(solver, 0.1);
            options.loss = cases[i].loss;
            options.weights = dense(75, 1, 0.5, 2);
            if (cases[i].loss != NNB_CROSS_ENTROPY)
                options.sigma = dense(75, 3, 0.5, 1);
            nnb_fit_report report;
            OK(nnb_fit(net, x, y, &options, &report));
            double cost, gradient[21];
            OK(nnb_cost(net, x, y, &options, &cost, gradient));
            NEAR(report.loss, cost, 100 * epsilon);
            for (size_t p = 0; p < COUNT(gradient); p++)
                NEAR(gradient[p], 0, type == NNB_F32 && solver == NNB_LBFGS ? 1e-3 : 3e-5);
        }
}

TEST(gauss_newton_needs_a_handful_of_iterations) {
    nnb_matrix x = dense(400, 3, -1, 1), y = random_classes(400, 3);
    for (size_t i = 0; i < 400; i += 2)
        put(y, i, 0, (element(x, i, 0) > 0) + (element(x, i, 1) > 0));
    for (nnb_activation g = NNB_SIGMOID; g <= NNB_SOFTMAX; g += NNB_SOFTMAX - NNB_SIGMOID) {
        nnb_fit_report report;
        OK(nnb_fit(network("3-3", NNB_LINEAR, g), x, y, NULL, &report));
        assert_true(report.solver == NNB_LM && report.stop == NNB_STOP_CONVERGED &&
                    report.epochs <= 9);
    }
}

TEST(exact_data_is_fitted_to_many_digits) {
    nnb_matrix x = dense(200, 1, -1, 1), test = dense(50, 1, -0.9, 0.9);
    nnb_model *net = network("1-8-2", NNB_TANH, NNB_LINEAR);
    OK(nnb_fit(net, x, smooth_targets(x, 2, 0), NULL, NULL));
    NEAR(rms_difference(predictions(net, test), smooth_targets(test, 2, 0)), 0, 2e-5);
}

/* For a line, var(x) = s² (1/S + (x - mean)² / Sxx), by weighted least squares. Weights and
 * repeats tell no more than the different rows do. */
TEST(error_bars_of_a_line_are_the_textbook_ones) {
    enum { ROWS = 40 };
    nnb_matrix x = dense(ROWS, 1, 10, 20), y = smooth_targets(x, 1, 0.3), at = dense(37, 1, 0, 30);
    for (int trial = 0; trial < 3; trial++) {
        nnb_model *net = network("1-1", NNB_LINEAR, NNB_LINEAR);
        nnb_fit_options options = with_solver(trial == 2 ? NNB_LBFGS : NNB_LM, 0);
        options.error_bars = 1;
        nnb_matrix spread = dense(ROWS, 1, 1, 3);
        *(trial == 1 ? &options.sigma : &options.weights) = spread;
        nnb_fit_report report;
        OK(nnb_fit(net, x, y, &options, &report));
        NEAR(report.effective_parameters, 2, 1e-9);
        double s = 0, sx = 0, sxx = 0, squares = 0, mean_sigma2 = 0;
        nnb_matrix h = predictions(net, x);
        for (size_t i = 0; i < ROWS; i++) {
            double w = pow(element(spread, i, 0), trial == 1 ? -2 : 1);
            s += w;
            sx += w * element(x, i, 0);
            sxx += w * pow(element(x, i, 0), 2);
            squares += w * pow(element(h, i, 0) - element(y, i, 0), 2);
            mean_sigma2 += 1 / w / ROWS;
        }
        double unit = trial == 1 ? 1 : squares / (ROWS - 2);
        double noise = trial == 1 ? mean_sigma2 : unit * ROWS / s;
        nnb_matrix curve = std_of(net, at, NNB_CURVE),
                   observation = std_of(net, at, NNB_OBSERVATION);
        for (size_t i = 0; i < at.rows; i++) {
            double variance =
                unit * (1 / s + pow(element(at, i, 0) - sx / s, 2) / (sxx - sx * sx / s));
            NEAR(element(curve, i, 0), sqrt(variance), 1e-5);
            NEAR(element(observation, i, 0), sqrt(variance + noise), 1e-5);
        }
    }
}

/* Over the training rows, Σ var(curve) = γ · noise², since both are tr((H + λ)⁻¹ H). */
TEST(error_bars_of_a_network_add_up_to_its_effective_parameters) {
    nnb_matrix x = dense(150, 3, -1, 1), y = smooth_targets(x, 2, 0.1), h = dense(150, 2, 0, 0),
               std = dense(150, 2, 0, 0);
    nnb_model *net = network("3-17-5-2", NNB_TANH, NNB_LINEAR);
    nnb_fit_options options = with_solver(NNB_LM, 0.01);
    options.scale = 0;
    options.epochs = 20;
    options.sigma = dense(150, 2, 0.1, 0.1);
    nnb_fit_report report;
    OK(nnb_fit(net, x, y, &options, &report));
    nnb_workspace *workspace = workspace_for(net);
    OK(nnb_predict_std(net, x, h, std, NNB_CURVE, workspace));
    NEAR(rms_difference(h, predictions(net, x)), 0, 100 * epsilon);
    NEAR(300 * pow(rms_difference(std, dense(150, 2, 0, 0)) / 0.1, 2), report.effective_parameters,
         0.01);
    for (size_t count = 1; count < 5; count++)
        NEAR(rms_difference(std_of(net, rows_of(x, 9, count), NNB_CURVE), rows_of(std, 9, count)),
             0, 1e-4);
}

/* Many inputs to few units are multiplied as rows, unless they lie by column. */
TEST(lm_and_error_bars_are_the_same_in_both_layouts) {
    nnb_matrix layouts[] = {dense(100, 66, -1, 1), nnb_transposed(dense(66, 100, 0, 0))}, std[2];
    for (size_t i = 0; i < 100; i++)
        for (size_t j = 0; j < 66; j++)
            put(layouts[1], i, j, element(layouts[0], i, j));
    nnb_matrix y = smooth_targets(layouts[0], 1, 0.1);
    nnb_model *by_row = network("66-2-1", NNB_TANH, NNB_LINEAR),
              *nets[] = {by_row, clone_of(by_row)};
    nnb_fit_options options = with_solver(NNB_LM, 1);
    options.epochs = 6;
    for (size_t i = 0; i < 2; i++) {
        OK(nnb_fit(nets[i], layouts[i], y, &options, NULL));
        std[i] = std_of(nets[i], layouts[i], NNB_CURVE);
    }
    assert_parameters_near(by_row, parameters_of(nets[1]), 1e-6);
    NEAR(rms_difference(std[0], std[1]), 0, 1e-5);
}

TEST(the_evidence_finds_each_outputs_noise) {
    nnb_matrix x = dense(400, 1, -1, 1), y = smooth_targets(x, 2, 0.01),
               noisy = smooth_targets(x, 2, 0.2);
    for (size_t i = 0; i < y.rows; i++)
        put(y, i, 1, element(noisy, i, 1));
    nnb_model *net = network("1-12-2", NNB_TANH, NNB_LINEAR);
    nnb_fit_report report;
    OK(nnb_fit(net, x, y, NULL, &report));
    nnb_matrix std = std_of(net, dense(1, 1, 0, 0), NNB_OBSERVATION), errors = predictions(net, x),
               truth = smooth_targets(x, 2, 0);
    NEAR(element(std, 0, 0), 0.01, 0.0015);
    NEAR(element(std, 0, 1), 0.2, 0.03);
    NEAR(rms_difference(columns(errors, 0, 1), columns(truth, 0, 1)), 0, 0.004);
    assert_true(report.solver == NNB_LM && report.lambda > 0 && report.effective_parameters > 4 &&
                report.effective_parameters < 25);
}

TEST(repeated_noisy_rows_are_not_overfitted) {
    nnb_matrix x = dense(120, 5, -1, 1), y = smooth_targets(x, 1, 0.5), test = dense(300, 5, -1, 1);
    for (size_t i = 0; i < 30; i++) {
        put(y, 90 + i, 0, element(y, i, 0));
        for (size_t j = 0; j < 5; j++)
            put(x, 90 + i, j, element(x, i, j));
    }
    nnb_model *net = network("5-25-1", NNB_TANH, NNB_LINEAR);
    OK(nnb_fit(net, x, y, NULL, NULL));
    NEAR(rms_difference(predictions(net, test), smooth_targets(test, 1, 0)), 0, 0.4);
}

TEST(error_bars_go_when_the_weights_change) {
    nnb_matrix x = dense(20, 1, -1, 1), y = smooth_targets(x, 1, 0.1);
    nnb_model *fitted = network("1-3-1", NNB_TANH, NNB_LINEAR);
    REFUSED(nnb_predict_std(fitted, x, NNB_NONE, y, NNB_CURVE, NULL), NNB_UNAVAILABLE,
            "no error bars");
    OK(nnb_fit(fitted, x, y, NULL, NULL));
    nnb_fit_options descent = plain_descent(NNB_ADAM, NNB_AUTOMATIC, 20, 0.01), named = descent;
    named.epochs = 5;
    for (int change = 0; change < 6; change++) {
        nnb_model *net = clone_of(fitted);
        NEAR(rms_difference(std_of(net, x, NNB_OBSERVATION), std_of(fitted, x, NNB_OBSERVATION)), 0,
             0);
        nnb_trainer *trainer = NULL;
        OK(change == 0   ? nnb_set_parameters(net, parameters_of(net))
           : change == 1 ? nnb_set_weights(net, 1, NNB_NONE, dense(1, 1, 0, 1))
           : change == 2 ? nnb_set_scaling(net, NNB_INPUTS, NULL, NULL)
           : change == 3 ? nnb_fold_scaling(net)
           : change == 4 ? nnb_fit(net, x, y, &named, NULL)
                         : nnb_trainer_create(&trainer, net, x, y, 0, &descent));
        nnb_trainer_free(trainer);
        REFUSED(nnb_predict_std(net, x, NNB_NONE, y, NNB_CURVE, NULL), NNB_UNAVAILABLE,
                "no error bars");
    }
}

TEST(degenerate_problems_end_in_a_good_fit) {
    for (int trial = 0; trial < 15; trial++) {
        int kind = trial / 3;
        size_t rows = kind == 0 ? 1 : kind == 1 ? 7 : 60;
        nnb_matrix x = dense(rows, 1, -1, 1),
                   y = kind == 2 ? dense(rows, 1, 7, 7) : smooth_targets(x, 1, 0);
        x.cols = 3; /* the same column three times, which makes H singular */
        x.col_stride = 0;
        if (kind == 3)
            y = columns(x, 0, 1);
        nnb_model *net = network(kind == 3 ? "3-1" : "3-10-1", NNB_TANH, NNB_LINEAR);
        nnb_fit_options options =
            with_solver(trial % 3 == 2 ? NNB_LBFGS : NNB_LM, trial % 3 ? 0 : NNB_AUTOMATIC);
        options.error_bars = 1;
        OK(nnb_fit(net, x, y, &options, NULL));
        NEAR(rms_difference(predictions(net, x), y), 0, trial % 3 == 2 ? 3e-3 : 1e-4);
        assert_true(isfinite(rms_difference(std_of(net, x, NNB_OBSERVATION), y)));
    }
}

static nnb_solver chosen(const char *widths, nnb_activation output, size_t rows,
                         nnb_fit_options options) {
    nnb_model *net = network(widths, NNB_TANH, output);
    nnb_fit_report report;
    options.epochs = 0;
    options.error_bars = 0;
    OK(nnb_fit(net, dense(rows, 2, 0, 1), dense(rows, 1, 0, 1), &options, &report));
    return report.solver;
}

TEST(auto_goes_by_size_loss_and_options) {
    nnb_fit_options options = NNB_FIT_DEFAULTS;
    assert_int_equal(chosen("2-20-1", NNB_LINEAR, 1000, options), NNB_LM);
    assert_int_equal(chosen("2-20-1", NNB_SIGMOID, 1000, options), NNB_LM);
    assert_int_equal(chosen("2-100-100-1", NNB_LINEAR, 10, options), NNB_LM);
    assert_int_equal(chosen("2-100-100-1", NNB_LINEAR, 10000, options), NNB_SOAP);
    nnb_model *kinked = network("1-5-1", NNB_RELU, NNB_LINEAR);
    nnb_fit_report report;
    nnb_fit_options penalised = NNB_FIT_DEFAULTS;
    penalised.lambda = 0.1;
    OK(nnb_fit(kinked, dense(19, 1, 0, 1), dense(19, 1, 0, 1), &penalised, &report));
    assert_true(report.solver == NNB_LBFGS && report.effective_parameters > 0);
    options.learning_rate = 0.1;
    assert_int_equal(chosen("2-20-1", NNB_LINEAR, 1000, options), NNB_ADAM);
}

TEST(threads_do_not_change_an_lm_fit) {
    nnb_matrix x = dense(333, 4, -1, 1), y = smooth_targets(x, 2, 0.1);
    nnb_model *nets[] = {network("4-35-2", NNB_TANH, NNB_LINEAR), NULL};
    nets[1] = clone_of(nets[0]);
    nnb_fit_options options = with_solver(NNB_LM, 0.1);
    options.epochs = 3;
    for (int i = 0; i < 2; i++) {
        options.threads = 1 + 2 * i;
        OK(nnb_fit(nets[i], x, y, &options, NULL));
    }
    assert_parameters_near(nets[1], parameters_of(nets[0]), 1e-9 + epsilon);
}

/* Four copies of each row, or a weight of four: the same cost, held in the two forms. */
TEST(lm_takes_the_same_steps_with_fewer_residuals_than_parameters) {
    for (int trial = 0; trial < 4; trial++) {
        nnb_model *net = network("3-6-5-2", NNB_TANH, trial % 2 ? NNB_SIGMOID : NNB_LINEAR),
                  *padded = clone_of(net);
        nnb_matrix x = dense(12, 3, -1, 1), y = dense(12, 2, 0, 1);
        nnb_matrix many_x = dense(48, 3, 0, 0), many_y = dense(48, 2, 0, 0);
        for (size_t i = 0; i < 48 * 3; i++) {
            put(many_x, i / 3, i % 3, element(x, i / 3 % 12, i % 3));
            put(many_y, i / 3, i % 3 % 2, element(y, i / 3 % 12, i % 3 % 2));
        }
        nnb_fit_options options = with_solver(NNB_LM, trial < 2 ? 0.1 : 1e-3);
        nnb_fit_report few, many;
        options.epochs = 4;
        options.error_bars = 0;
        OK(nnb_fit(padded, many_x, many_y, &options, &many));
        options.weights = dense(12, 1, 4, 4);
        OK(nnb_fit(net, x, y, &options, &few));
        assert_parameters_near(net, parameters_of(padded), 1e-6 + 100 * epsilon);
    }
}

TEST(lm_on_many_rows_finds_many_digits_from_a_sample_of_them) {
    nnb_matrix x = dense(20000, 1, -1, 1), y = smooth_targets(x, 1, 0);
    nnb_model *net = network("1-10-1", NNB_TANH, NNB_LINEAR);
    nnb_fit_options options = with_solver(NNB_LM, 0);
    options.epochs = 40;
    OK(nnb_fit(net, x, y, &options, NULL));
    NEAR(rms_difference(predictions(net, x), y), 0, 1e-5);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_loss_ends_at_a_stationary_point),
        cmocka_unit_test(gauss_newton_needs_a_handful_of_iterations),
        cmocka_unit_test(exact_data_is_fitted_to_many_digits),
        cmocka_unit_test(error_bars_of_a_line_are_the_textbook_ones),
        cmocka_unit_test(error_bars_of_a_network_add_up_to_its_effective_parameters),
        cmocka_unit_test(lm_and_error_bars_are_the_same_in_both_layouts),
        cmocka_unit_test(the_evidence_finds_each_outputs_noise),
        cmocka_unit_test(repeated_noisy_rows_are_not_overfitted),
        cmocka_unit_test(error_bars_go_when_the_weights_change),
        cmocka_unit_test(degenerate_problems_end_in_a_good_fit),
        cmocka_unit_test(auto_goes_by_size_loss_and_options),
        cmocka_unit_test(threads_do_not_change_an_lm_fit),
        cmocka_unit_test(lm_takes_the_same_steps_with_fewer_residuals_than_parameters),
        cmocka_unit_test(lm_on_many_rows_finds_many_digits_from_a_sample_of_them),
    };
    return run_variants(tests, COUNT(tests));
}
