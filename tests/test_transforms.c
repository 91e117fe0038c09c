/* Compressed columns and ensembles, against plain networks that the test wraps by hand. */
#include "support.h"

static nnb_model *ensemble_like(const nnb_model *net, size_t members) {
    nnb_spec spec = nnb_get_spec(net);
    nnb_model *made;
    spec.members = members;
    OK(nnb_create(&made, &spec));
    return kept(made);
}

static nnb_transform *compress_some(nnb_model *net, nnb_side side) {
    size_t count = side == NNB_INPUTS ? inputs_of(net) : outputs_of(net);
    nnb_transform *t = scratch(count, sizeof *t);
    for (size_t j = 0; j < count; j++)
        t[j] = j % 3 == 1 ? (nnb_transform){0, 0, draw(-1, 1), draw(1, 2)}
                          : (nnb_transform){draw(-1, 1), draw(0.5, 2), draw(-1, 1), draw(1, 2)};
    OK(nnb_set_transforms(net, side, t));
    return t;
}

/* The Jacobian and the product against central differences of the predictions. */
static void check_derivatives(const nnb_model *net, nnb_matrix x) {
    const double step = type == NNB_F32 ? 1e-2 : 1e-5, tolerance = type == NNB_F32 ? 2e-2 : 1e-7;
    size_t inputs = x.cols, outputs = outputs_of(net);
    nnb_matrix jacobian = dense(x.rows, inputs * outputs, 0, 0),
               product = dense(x.rows, inputs, 0, 0), v = dense(x.rows, outputs, -1, 1);
    OK(nnb_jacobian(net, x, NNB_NONE, jacobian, NULL));
    OK(nnb_vjp(net, x, v, NNB_NONE, product, workspace_for(net)));
    for (size_t i = 0; i < inputs; i += 1 + inputs / 8) {
        size_t r = draw_size(0, x.rows - 1);
        double middle = element(x, r, i), sum = 0;
        nnb_matrix sides[2];
        for (int side = 0; side < 2; side++) {
            put(x, r, i, middle + (side ? step : -step));
            sides[side] = predictions(net, rows_of(x, r, 1));
        }
        put(x, r, i, middle);
        for (size_t k = 0; k < outputs; k++) {
            double slope = (element(sides[1], 0, k) - element(sides[0], 0, k)) / (2 * step);
            NEAR(element(jacobian, r, k * inputs + i), slope, tolerance * (1 + fabs(slope)));
            sum += element(v, r, k) * element(jacobian, r, k * inputs + i);
        }
        NEAR(element(product, r, i), sum, 1000 * epsilon * (1 + fabs(sum)));
    }
}

static nnb_model *reloaded(const nnb_model *net) {
    nnb_model *loaded;
    OK(nnb_save(net, temporary_path("model")));
    OK(nnb_load(&loaded, temporary_path("model")));
    return kept(loaded);
}

static const char *const SHAPES[] = {"3-9-4", "5-8-6-2", "100-5-3"};
static const size_t ROW_COUNTS[] = {1, 2, 7, 150};

TEST(compressed_columns_are_asinh_going_in_and_sinh_coming_out) {
    for (size_t trial = 0; trial < COUNT(SHAPES) * COUNT(ROW_COUNTS); trial++) {
        nnb_model *plain = network(SHAPES[trial % 3], NNB_TANH, NNB_LINEAR), *net = clone_of(plain);
        const nnb_transform *in = compress_some(net, NNB_INPUTS),
                            *out = compress_some(net, NNB_OUTPUTS);
        nnb_matrix x = dense(ROW_COUNTS[trial / 3], inputs_of(net), -9, 9),
                   t = dense(x.rows, x.cols, 0, 0);
        for (size_t i = 0; i < x.rows * x.cols; i++) {
            nnb_transform c = in[i % x.cols];
            double v = element(x, i / x.cols, i % x.cols);
            put(t, i / x.cols, i % x.cols,
                ((c.knee > 0 ? asinh((v - c.centre) / c.knee) : v) - c.offset) / c.scale);
        }
        nnb_matrix h = predictions(plain, t), y = predictions(reloaded(net), x);
        for (size_t i = 0; i < y.rows * y.cols; i++) {
            nnb_transform c = out[i % y.cols];
            double v = element(h, i / y.cols, i % y.cols) * c.scale + c.offset;
            v = c.knee > 0 ? c.centre + c.knee * sinh(v) : v;
            NEAR(element(y, i / y.cols, i % y.cols), v, 200 * epsilon * (1 + fabs(v)));
        }
        check_derivatives(net, x);
    }
}

TEST(compression_and_its_inverse_keep_their_digits_at_any_size) {
    nnb_model *net = network("1-1", NNB_TANH, NNB_LINEAR);
    OK(nnb_set_parameters(net, (double[]){0, 1}));
    for (nnb_side side = NNB_INPUTS; side <= NNB_OUTPUTS; side++)
        OK(nnb_set_transforms(net, side, &(nnb_transform){0, 1e-10, 0, 1}));
    for (int power = -30; power <= 250; power++) {
        double x = pow(-10, power), y;
        OK(nnb_predict(net, nnb_rows(&x, 1, 1), nnb_rows(&y, 1, 1), NULL));
        NEAR(y / x, 1, 2000 * epsilon);
    }
    double nan = NAN, y;
    OK(nnb_predict(net, nnb_rows(&nan, 1, 1), nnb_rows(&y, 1, 1), NULL));
    assert_true(isnan(y));
}

TEST(code_for_plain_scaling_is_refused) {
    nnb_model *net = network("2-3-1", NNB_TANH, NNB_LINEAR);
    double values[2];
    compress_some(net, NNB_INPUTS);
    REFUSED(nnb_get_scaling(net, NNB_INPUTS, values, values), NNB_UNAVAILABLE,
            "input 0 (from 0) is compressed");
    REFUSED(nnb_fold_scaling(net), NNB_BAD_ARGUMENT, "compressed");
    REFUSED(nnb_set_transforms(net, NNB_OUTPUTS, &(nnb_transform){0, -1, 0, 1}), NNB_BAD_DATA,
            "knee 0");
    OK(nnb_set_scaling(net, NNB_INPUTS, NULL, NULL));
    OK(nnb_get_scaling(net, NNB_INPUTS, values, NULL));
}

TEST(a_fit_standardises_the_knees_that_it_is_given) {
    nnb_matrix x = dense(50, 1, 0, 9), y = dense(50, 1, 0, 0);
    for (size_t i = 0; i < x.rows; i++)
        put(y, i, 0, exp(2 * element(x, i, 0)));
    nnb_model *net = network("1-1", NNB_TANH, NNB_LINEAR);
    OK(nnb_set_transforms(net, NNB_OUTPUTS, &(nnb_transform){.knee = 1e-6}));
    nnb_fit_options options = NNB_FIT_DEFAULTS;
    options.solver = NNB_LM;
    net = reloaded(net);
    OK(nnb_fit(net, x, y, &options, NULL));
    NEAR(element(predictions(net, dense(1, 1, 1, 1)), 0, 0), exp(2), 1e-4);
    nnb_transform t;
    OK(nnb_get_transforms(net, NNB_OUTPUTS, &t));
    assert_true(t.knee == 1e-6 && t.offset > 15 && t.scale > 3);
}

TEST(an_ensemble_averages_its_members_logits) {
    for (size_t trial = 0; trial < COUNT(SHAPES) * COUNT(ROW_COUNTS); trial++) {
        nnb_activation output = trial % 2 ? NNB_SOFTMAX : NNB_LINEAR;
        nnb_model *net = ensemble_like(network(SHAPES[trial % 3], NNB_SILU, output), 3),
                  *member = network(SHAPES[trial % 3], NNB_SILU, NNB_LINEAR);
        nnb_matrix x = dense(ROW_COUNTS[trial / 3], inputs_of(net), -1, 1), z[3];
        nnb_matrix y = predictions(reloaded(net), x), alone = dense(1, y.cols, 0, 0),
                   all = dense(y.rows, y.cols, 0, 0);
        for (size_t m = 0; m < 3; m++) {
            OK(nnb_set_parameters(member, parameters_of(net) + m * nnb_parameter_count(member)));
            z[m] = predictions(member, x);
        }
        assert_true(rms_difference(z[0], z[1]) > 1e-3);
        for (size_t i = 0; i < x.rows; i++) {
            double mean[2] = {0};
            for (size_t j = 0; j < 6; j++)
                mean[j % 2] += element(z[j / 2], i, j % 2) / 3;
            double gap = output == NNB_LINEAR ? element(y, i, 0) - element(y, i, 1)
                                              : log(element(y, i, 0) / element(y, i, 1));
            NEAR(gap, mean[0] - mean[1], 100 * epsilon);
        }
        OK(nnb_predict_invariant(net, x, all, NULL));
        OK(nnb_predict_invariant(net, rows_of(x, x.rows - 1, 1), alone, NULL));
        NEAR(rms_difference(alone, rows_of(all, x.rows - 1, 1)), 0, 0);
        compress_some(net, NNB_INPUTS);
        check_derivatives(clone_of(net), x);
    }
}

TEST(calls_for_one_network_refuse_an_ensemble) {
    nnb_model *single = network("2-3-1", NNB_TANH, NNB_LINEAR), *net = ensemble_like(single, 2);
    nnb_matrix x = dense(9, 2, 0, 1), y = dense(9, 1, 0, 1);
    nnb_trainer *trainer;
    REFUSED(nnb_get_weights(net, 0, NNB_NONE, NNB_NONE), NNB_BAD_ARGUMENT, "ensemble of 2");
    REFUSED(nnb_layer_outputs(net, x, 1, y, NNB_NONE, NULL), NNB_BAD_ARGUMENT, "ensemble of 2");
    REFUSED(nnb_cost(net, x, y, NULL, &(double){0}, NULL), NNB_BAD_ARGUMENT, "ensemble of 2");
    REFUSED(nnb_trainer_create(&trainer, net, x, y, 0, NULL), NNB_BAD_ARGUMENT, "ensemble of 2");
    REFUSED(nnb_predict(net, x, y, workspace_for(single)), NNB_BAD_ARGUMENT, "fewer members");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(compressed_columns_are_asinh_going_in_and_sinh_coming_out),
        cmocka_unit_test(compression_and_its_inverse_keep_their_digits_at_any_size),
        cmocka_unit_test(code_for_plain_scaling_is_refused),
        cmocka_unit_test(a_fit_standardises_the_knees_that_it_is_given),
        cmocka_unit_test(an_ensemble_averages_its_members_logits),
        cmocka_unit_test(calls_for_one_network_refuse_an_ensemble),
    };
    return run_variants(tests, COUNT(tests));
}
