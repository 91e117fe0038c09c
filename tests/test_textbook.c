/* The networks of the textbooks, and their published values. */
#include "support.h"

static const double truth_table[] = {0, 0, 0, 1, 1, 0, 1, 1};

static void check_gate(const char *widths, const double *p, const double *expected) {
    for (int step = 0; step < 2; step++) {
        nnb_activation g = step ? NNB_STEP : NNB_SIGMOID;
        nnb_model *net = network(widths, g, g);
        OK(nnb_set_parameters(net, p));
        nnb_matrix y = predictions(net, columns(nnb_rows(truth_table, 4, 2), 0, inputs_of(net)));
        for (size_t i = 0; i < 4; i++)
            NEAR(element(y, i, 0), expected[i], step ? 0 : 1e-4);
    }
}

TEST(hand_weighted_gates) {
    check_gate("2-1", (double[]){-30, 20, 20}, (double[]){0, 0, 0, 1});  /* AND */
    check_gate("2-1", (double[]){-10, 20, 20}, (double[]){0, 1, 1, 1});  /* OR */
    check_gate("1-1", (double[]){10, -20}, (double[]){1, 1, 0, 0});      /* NOT */
    check_gate("2-1", (double[]){10, -20, -20}, (double[]){1, 0, 0, 0}); /* NOR */
    check_gate("2-2-1", (double[]){-30, 10, 20, -20, 20, -20, -10, 20, 20}, (double[]){1, 0, 0, 1});
}

static void check_default_fit(const char *widths, nnb_activation hidden, nnb_activation output,
                              nnb_matrix x, const double *y, double tolerance) {
    for (int seed = 0; seed < (x.rows == 4 ? 4 : 1); seed++) {
        nnb_model *net = network(widths, hidden, output);
        OK(nnb_fit(net, x, nnb_rows(y, x.rows, 1), NULL, NULL));
        NEAR(rms_difference(predictions(net, x), nnb_rows(y, x.rows, 1)), 0, tolerance);
    }
}

TEST(small_problems_fit_with_null_options) {
    nnb_matrix x = nnb_rows(truth_table, 4, 2);
    check_default_fit("2-2-1", NNB_SIGMOID, NNB_SIGMOID, x, (double[]){1, 0, 0, 1}, 0.02);
    for (nnb_activation g = NNB_SIGMOID; g <= NNB_RELU; g++) {
        check_default_fit("2-4-1", g, NNB_SIGMOID, x, (double[]){0, 1, 1, 0}, 0.02);
        check_default_fit("2-4-1", g, NNB_LINEAR, x, (double[]){0, 1, 1, 0}, 0.001);
        check_default_fit("2-4-1", g, NNB_LINEAR, x, (double[]){3, 4, 5, 6}, 0.001);
        check_default_fit(
            "1-10-1", g, NNB_LINEAR, nnb_rows(((double[]){0, 1, 2, 3, 4, 5, 6, 7, 8, 9}), 10, 1),
            (double[]){0, 1, 4, 9, 16, 25, 36, 49, 64, 81}, g == NNB_RELU ? 2.5 : 0.05);
    }
}

TEST(adam_learns_xnor_from_scratch) {
    const double xnor[] = {1, 0, 0, 1};
    nnb_model *net = network("2-8-1", NNB_TANH, NNB_SIGMOID);
    nnb_fit_options options = NNB_FIT_DEFAULTS;
    options.solver = NNB_ADAM;
    OK(nnb_fit(net, nnb_rows(truth_table, 4, 2), nnb_rows(xnor, 4, 1), &options, NULL));
    NEAR(rms_difference(predictions(net, nnb_rows(truth_table, 4, 2)), nnb_rows(xnor, 4, 1)), 0,
         0.02);
}

static double f(double z) {
    return 1 / (1 + exp(-z));
}

/* One step of the back-propagation algorithm as Zhou writes it, with thresholds added. */
TEST(zhous_network_takes_his_step) {
    double v[2][3] = {{0.1, -0.4, 0.7}, {0.5, 0.2, -0.3}}, theta[3] = {0.3, -0.2, 0.1};
    double w[3][2] = {{0.6, -0.1}, {-0.5, 0.4}, {0.2, 0.8}}, gamma[2] = {-0.3, 0.2};
    const double x[2] = {0.7, -1.2}, y[2] = {1, 0}, eta = 0.5;
    nnb_model *net = network("2-3-2", NNB_SIGMOID, NNB_SIGMOID);
    OK(nnb_set_weights(net, 0, nnb_transposed(nnb_rows(v[0], 2, 3)), nnb_rows(theta, 1, 3)));
    OK(nnb_set_weights(net, 1, nnb_transposed(nnb_rows(w[0], 3, 2)), nnb_rows(gamma, 2, 1)));
    nnb_fit_options options = plain_descent(NNB_SGD, 1, 1, eta);
    options.loss = NNB_SQUARED;
    OK(nnb_fit(net, nnb_rows(x, 1, 2), nnb_rows(y, 1, 2), &options, NULL));

    double b[3], g[2], new_v[2][3], new_theta[3], new_w[3][2], new_gamma[2];
    OK(nnb_get_weights(net, 0, nnb_transposed(nnb_rows(new_v[0], 2, 3)),
                       nnb_rows(new_theta, 1, 3)));
    OK(nnb_get_weights(net, 1, nnb_transposed(nnb_rows(new_w[0], 3, 2)),
                       nnb_rows(new_gamma, 1, 2)));
    for (int h = 0; h < 3; h++)
        b[h] = f(v[0][h] * x[0] + v[1][h] * x[1] + theta[h]);
    for (int j = 0; j < 2; j++) {
        double out = f(w[0][j] * b[0] + w[1][j] * b[1] + w[2][j] * b[2] + gamma[j]);
        g[j] = out * (1 - out) * (y[j] - out);
        NEAR(new_gamma[j], gamma[j] + eta * g[j], 4 * epsilon);
    }
    for (int h = 0; h < 3; h++) {
        double e = b[h] * (1 - b[h]) * (w[h][0] * g[0] + w[h][1] * g[1]);
        NEAR(new_theta[h], theta[h] + eta * e, 4 * epsilon);
        for (int i = 0; i < 2; i++) {
            NEAR(new_v[i][h], v[i][h] + eta * e * x[i], 4 * epsilon);
            NEAR(new_w[h][i], w[h][i] + eta * g[i] * b[h], 4 * epsilon);
        }
    }
}

/* With one 0/1 input, the optimum gives each group its own frequency. */
TEST(no_hidden_layer_is_logistic_regression) {
    const double x[] = {0, 0, 1, 1}, y[] = {0, 1, 0, 1}, counts[] = {30, 10, 8, 32};
    for (nnb_solver solver = NNB_LBFGS; solver <= NNB_LM; solver++) {
        nnb_model *net = network("1-1", NNB_LINEAR, NNB_SIGMOID);
        nnb_fit_options options = NNB_FIT_DEFAULTS;
        options.solver = solver;
        options.weights = nnb_rows(counts, 1, 4);
        OK(nnb_fit(net, nnb_rows(x, 4, 1), nnb_rows(y, 4, 1), &options, NULL));
        OK(nnb_fold_scaling(net));
        assert_parameters_near(net, (double[]){log(10.0 / 30), log(32.0 / 8) - log(10.0 / 30)},
                               10 * sqrt(epsilon) + 1e-6);
    }
}

TEST(the_courses_small_case) {
    const double published[] = {0.766138, 0.979897, -0.027540, -0.035844, -0.024929, -0.053862,
                                0.883417, 0.568762, 0.584668,  0.598139,  0.459314,  0.344618,
                                0.256313, 0.311885, 0.478337,  0.368920,  0.259771,  0.322331};
    const int classes[] = {3, 1, 2};
    double p[18], x[6], gradient[18], cost;
    for (int i = 0; i < 18; i++) {
        p[i] = (i + 1) / 10.0;
        x[i % 6] = cos(i % 6 + 1);
    }
    nnb_model *net = network("2-2-4", NNB_SIGMOID, NNB_SIGMOID);
    OK(nnb_set_parameters(net, p));
    nnb_fit_options options = NNB_FIT_DEFAULTS;
    for (int lambda = 0; lambda <= 3; lambda += 3) {
        options.lambda = lambda;
        OK(nnb_cost(net, nnb_rows(x, 3, 2), nnb_rows(classes, 3, 1), &options, &cost, gradient));
        NEAR(cost, lambda ? 16.45696985606575 : 7.40696985606575, 60 * epsilon);
        for (int i = 0; i < 18; i++)
            NEAR(gradient[i], published[i] + (lambda && i >= 2 && (i < 6 || i >= 10) ? p[i] : 0),
                 1e-6);
    }
}

static nnb_matrix published_table(const char *name) {
    nnb_matrix table = read_table(name);
    if (!table.data) {
        skip();
        abort(); /* not reached */
    }
    nnb_matrix copy = table;
    copy.data = memcpy(scratch(table.rows * table.cols, sizeof(double)), table.data,
                       table.rows * table.cols * sizeof(double));
    free(table.data);
    return copy;
}

TEST(the_digit_network) {
    nnb_matrix theta[] = {published_table("course/theta1.csv"),
                          published_table("course/theta2.csv")};
    nnb_matrix x = columns(published_table("course/digit.csv"), 0, 400);
    nnb_model *net = network("400-25-10", NNB_SIGMOID, NNB_SIGMOID);
    for (size_t l = 0; l < 2; l++)
        OK(nnb_set_weights(net, l, columns(theta[l], 1, theta[l].cols - 1),
                           columns(theta[l], 0, 1)));
    const double published[] = {1.12661530e-04, 1.74127856e-03, 2.52696959e-03,
                                4.01468105e-04, 6.48072305e-03, 9.95734012e-01};
    nnb_matrix y = predictions(net, x);
    for (size_t i = 0; i < 6; i++)
        NEAR(element(y, 0, i < 3 ? i : i + 4) / published[i], 1, 1e-7 + 40 * epsilon);
    nnb_fit_options options = NNB_FIT_DEFAULTS;
    options.lambda = 1;
    options.weights = nnb_rows(((double[]){5000}), 1, 1);
    nnb_matrix class = nnb_rows(((int[]){9}), 1, 1);
    NEAR(cost_of(net, x, class, &options) - cost_of(net, x, class, NULL), 0.0961406939296,
         1e-12 + epsilon);
}

TEST(the_admissions_optimum) {
    nnb_matrix table = published_table("course/ex2data1.txt"), x = columns(table, 0, 2),
               y = columns(table, 2, 1);
    nnb_model *net = network("2-1", NNB_LINEAR, NNB_SIGMOID);
    nnb_fit_report report;
    nnb_fit_options options = NNB_FIT_DEFAULTS;
    options.lambda = 0;
    OK(nnb_fit(net, x, y, &options, &report));
    NEAR(report.loss, 0.2034977016, 1e-10 + 4 * epsilon);
    assert_true(report.solver == NNB_LM && report.epochs <= 12 &&
                report.stop == NNB_STOP_CONVERGED);
    NEAR(accuracy_on(net, x, y), 0.89, 1e-9);
    OK(nnb_fold_scaling(net));
    assert_parameters_near(net, (double[]){-25.161, 0.206, 0.201}, 5e-4);
}

TEST(the_microchip_optimum) {
    nnb_matrix table = published_table("course/ex2data2.txt"), x = dense(table.rows, 27, 0, 0),
               y = columns(table, 2, 1);
    for (size_t row = 0; row < table.rows; row++)
        for (int degree = 1, col = 0; degree <= 6; degree++)
            for (int j = 0; j <= degree; j++)
                put(x, row, (size_t)col++,
                    pow(element(table, row, 0), degree - j) * pow(element(table, row, 1), j));
    nnb_model *net = network("27-1", NNB_LINEAR, NNB_SIGMOID);
    nnb_fit_options options = NNB_FIT_DEFAULTS;
    options.lambda = 1;
    options.scale = 0;
    nnb_fit_report report;
    OK(nnb_fit(net, x, y, &options, &report));
    NEAR(report.loss, 0.5290027, 2e-7);
    NEAR(accuracy_on(net, x, y), 0.831, 5e-4);
}

TEST(the_speech_data) {
    nnb_matrix training, test;
    if (!read_speech(&training, &test))
        skip();
    nnb_model *net = network("24-25-4", NNB_SIGMOID, NNB_SOFTMAX);
    OK(nnb_fit(net, columns(training, 1, 24), columns(training, 0, 1), NULL, NULL));
    assert_true(accuracy_on(net, columns(test, 1, 24), columns(test, 0, 1)) >= 0.90);
    free(training.data);
    free(test.data);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(hand_weighted_gates),
        cmocka_unit_test(adam_learns_xnor_from_scratch),
        cmocka_unit_test(zhous_network_takes_his_step),
        cmocka_unit_test(no_hidden_layer_is_logistic_regression),
        cmocka_unit_test(the_courses_small_case),
        cmocka_unit_test(the_digit_network),
        cmocka_unit_test(the_admissions_optimum),
        cmocka_unit_test(the_microchip_optimum),
    };
    const struct CMUnitTest searches[] = {cmocka_unit_test(small_problems_fit_with_null_options),
                                          cmocka_unit_test(the_speech_data)};
    return run_variants(tests, COUNT(tests)) + run_precisions(searches, COUNT(searches));
}
