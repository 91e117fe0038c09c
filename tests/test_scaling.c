#include "support.h"

/* What the network sees of one column, after a fit of no epochs. */
static nnb_matrix as_scaled(nnb_matrix x) {
    nnb_model *net = network("1-1", NNB_LINEAR, NNB_LINEAR);
    nnb_fit_options options = NNB_FIT_DEFAULTS;
    options.epochs = 0;
    OK(nnb_fit(net, x, dense(x.rows, 1, 0, 1), &options, NULL));
    OK(nnb_set_parameters(net, (double[]){0, 1}));
    nnb_matrix z = dense(x.rows, 1, NAN, NAN);
    OK(nnb_layer_outputs(net, x, 0, z, NNB_NONE, NULL));
    return z;
}

TEST(a_constant_column_becomes_zero) {
    NEAR(rms_difference(as_scaled(dense(1000, 1, 14.62, 14.62)), dense(1000, 1, 0, 0)), 0, 0);
    NEAR(element(as_scaled(nnb_rows(((double[]){0.1 + 0.2, 0.3}), 2, 1)), 0, 0), 0, 1e-15);
}

TEST(columns_of_any_magnitude_become_plus_and_minus_one) {
    static const double sizes[] = {1e-20, 1e-250, 1e250};
    for (size_t i = 0; i < COUNT(sizes); i++) {
        nnb_matrix z = as_scaled(nnb_rows(((double[]){sizes[i], 3 * sizes[i]}), 2, 1));
        NEAR(element(z, 0, 0), -1, 4 * epsilon);
        NEAR(element(z, 1, 0), 1, 4 * epsilon);
    }
}

TEST(skewed_columns_get_their_mean_and_deviation) {
    for (int trial = 0; trial < 20; trial++) {
        nnb_matrix x = ragged(draw_size(2, 70), draw_size(1, 20));
        double mean[20] = {0}, squares[20] = {0}, offset[20], scale[20], rows = (double)x.rows;
        for (size_t i = 0; i < x.rows; i++)
            for (size_t j = 0; j < x.cols; j++) {
                put(x, i, j, exp(draw(0, 4)));
                mean[j] += element(x, i, j) / rows;
                squares[j] += pow(element(x, i, j), 2) / rows;
            }
        nnb_model *net =
            kept(make_model(&(workload){"", 2, {x.cols, 1}, 0, NNB_LINEAR, 0}, type, 1));
        nnb_fit_options options = plain_descent(NNB_SGD, 0, 1, 0);
        options.scale = 1;
        OK(nnb_fit(net, x, dense(x.rows, 1, 0, 1), &options, NULL));
        OK(nnb_get_scaling(net, NNB_INPUTS, offset, scale));
        for (size_t j = 0; j < x.cols; j++) {
            NEAR(offset[j], mean[j], 1e-12);
            NEAR(scale[j], sqrt(squares[j] - mean[j] * mean[j]), 1e-9);
        }
    }
}

TEST(double_data_is_scaled_before_it_is_narrowed) {
    double table[100][4], *at = table[0];
    for (int i = 0; i < 400; i++)
        at[i] = i % 4 < 3 ? 1e9 + draw(-1, 1) : 5e8 + at[i - 3] - at[i - 1];
    nnb_matrix x = columns(nnb_rows(at, 100, 4), 0, 3), y = columns(nnb_rows(at, 100, 4), 3, 1);
    for (nnb_solver solver = NNB_ADAM; solver <= NNB_LM; solver += 2) {
        nnb_model *net = network("3-1", NNB_LINEAR, NNB_LINEAR);
        nnb_fit_options options = NNB_FIT_DEFAULTS;
        options.solver = solver;
        options.epochs = 300;
        OK(nnb_fit(net, x, y, &options, NULL));
        NEAR(rms_difference(predictions(net, x), y), 0, 1e-3);
    }
}

TEST(weights_are_repeat_counts) {
    const double a_b_c[] = {1, 5, 2, -3, 4, 7, 100, 200, 300},
                 a_a_b[] = {1, 5, 2, 1, 5, 2, -3, 4, 7};
    for (nnb_solver solver = NNB_SGD; solver <= NNB_SOAP; solver++) {
        nnb_model *weighted = network("2-3-1", NNB_TANH, NNB_LINEAR),
                  *repeated = clone_of(weighted);
        nnb_fit_options options = NNB_FIT_DEFAULTS;
        options.solver = solver;
        options.epochs = 3;
        options.lambda = 0.5;
        OK(nnb_fit(repeated, columns(nnb_rows(a_a_b, 3, 3), 0, 2),
                   columns(nnb_rows(a_a_b, 3, 3), 2, 1), &options, NULL));
        options.weights = nnb_rows(((int[]){2, 1, 0}), 3, 1);
        OK(nnb_fit(weighted, columns(nnb_rows(a_b_c, 3, 3), 0, 2),
                   columns(nnb_rows(a_b_c, 3, 3), 2, 1), &options, NULL));
        /* LM's linear solves, always in double, magnify the rounding of sums in another order. SOAP
         * does more so, since two rows leave most of its eigenvectors to chance. */
        double magnified = solver == NNB_SOAP ? 3e-3 : 1e-9;
        assert_parameters_near(weighted, parameters_of(repeated), 1000 * epsilon + magnified);
        NEAR(rms_difference(predictions(weighted, nnb_rows(a_b_c, 4, 2)),
                            predictions(repeated, nnb_rows(a_b_c, 4, 2))),
             0, 1e4 * epsilon + 100 * magnified);
    }
}

TEST(the_only_row_of_a_class_trains) {
    for (size_t rare = 0; rare < 20; rare += 3) {
        nnb_matrix x = dense(20, 1, 0, 1), y = random_classes(20, 1);
        put(x, rare, 0, 5);
        put(y, rare, 0, 1);
        nnb_model *net = network("1-4-2", NNB_TANH, NNB_SOFTMAX);
        nnb_fit_options options = plain_descent(NNB_ADAM, 200, 8, 0.05);
        options.validation_fraction = 0.5;
        OK(nnb_fit(net, x, y, rare % 2 ? &options : NULL, NULL));
        double highest;
        OK(nnb_get_input_range(net, NULL, &highest));
        NEAR(highest, 5, 0);
        if (rare % 2 == 0) /* with validation, only the common class picks the best epoch */
            NEAR(accuracy_on(net, x, y), 1, 0);
    }
}

TEST(targets_are_scaled_as_the_output_allows) {
    static const struct {
        nnb_activation g;
        double offset, scale;
    } cases[] = {{NNB_LINEAR, 0.4, 0.3},
                 {NNB_RELU, 0, 0.5},
                 {NNB_SOFTPLUS, 0, 0.5},
                 {NNB_TANH, 0, 1},
                 {NNB_SIGMOID, 0, 1}};
    for (size_t i = 0; i < COUNT(cases); i++) {
        nnb_model *net = network("1-1", NNB_LINEAR, cases[i].g);
        OK(nnb_fit(net, dense(2, 1, 0, 1), nnb_rows(((double[]){0.1, 0.7}), 2, 1), NULL, NULL));
        double offset, scale;
        OK(nnb_get_scaling(net, NNB_OUTPUTS, &offset, &scale));
        NEAR(offset, cases[i].offset, 1e-15);
        NEAR(scale, cases[i].scale, 1e-15);
    }
}

TEST(only_a_fresh_model_takes_its_scaling_from_the_data) {
    nnb_model *trained = network("1-2-1", NNB_TANH, NNB_LINEAR), *set = clone_of(trained);
    OK(nnb_set_parameters(set, parameters_of(set)));
    nnb_fit_options options = NNB_FIT_DEFAULTS;
    options.epochs = 1;
    nnb_matrix y = dense(2, 1, 0, 1);
    OK(nnb_fit(trained, nnb_rows(((double[]){2, 4}), 2, 1), y, &options, NULL));
    OK(nnb_fit(trained, nnb_rows(((double[]){-10, 3}), 2, 1), y, &options, NULL));
    OK(nnb_fit(set, nnb_rows(((double[]){2, 4}), 2, 1), y, &options, NULL));
    double offset, lowest, highest;
    OK(nnb_get_scaling(trained, NNB_INPUTS, &offset, NULL));
    NEAR(offset, 3, 0);
    OK(nnb_get_scaling(set, NNB_INPUTS, &offset, NULL));
    NEAR(offset, 0, 0);
    OK(nnb_get_input_range(trained, &lowest, &highest));
    assert_true(lowest == -10 && highest == 3);
    int outside[5];
    OK(nnb_outside_range(trained, nnb_rows(((double[]){-10, 3, 3.1, -11, NAN}), 5, 1),
                         nnb_rows(outside, 5, 1)));
    assert_memory_equal(outside, ((int[]){0, 0, 1, 1, 1}), sizeof outside);
}

TEST(folding_keeps_the_predictions) {
    for (int trial = 0; trial < 10; trial++) {
        nnb_model *net = random_network(3, 20, NNB_LINEAR);
        scale_randomly(net, NNB_INPUTS);
        scale_randomly(net, NNB_OUTPUTS);
        nnb_matrix x = dense(20, inputs_of(net), -2, 2), before = predictions(net, x);
        OK(nnb_fold_scaling(net));
        NEAR(rms_difference(predictions(net, x), before), 0, 50 * epsilon);
        double scale[20];
        OK(nnb_get_scaling(net, NNB_OUTPUTS, NULL, scale));
        NEAR(scale[0], 1, 0);
    }
    nnb_model *net = network("1-1", NNB_LINEAR, NNB_RELU);
    OK(nnb_set_scaling(net, NNB_OUTPUTS, (double[]){1}, (double[]){2}));
    REFUSED(nnb_fold_scaling(net), NNB_BAD_ARGUMENT, "through relu");
    OK(nnb_set_scaling(net, NNB_OUTPUTS, NULL, (double[]){2}));
    OK(nnb_fold_scaling(net));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_constant_column_becomes_zero),
        cmocka_unit_test(columns_of_any_magnitude_become_plus_and_minus_one),
        cmocka_unit_test(skewed_columns_get_their_mean_and_deviation),
        cmocka_unit_test(double_data_is_scaled_before_it_is_narrowed),
        cmocka_unit_test(weights_are_repeat_counts),
        cmocka_unit_test(the_only_row_of_a_class_trains),
        cmocka_unit_test(targets_are_scaled_as_the_output_allows),
        cmocka_unit_test(only_a_fresh_model_takes_its_scaling_from_the_data),
        cmocka_unit_test(folding_keeps_the_predictions),
    };
    return run_variants(tests, COUNT(tests));
}
