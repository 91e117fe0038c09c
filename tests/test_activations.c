#include "reference.h"

#include <float.h>

/* y = g(x), for each of `width` inputs. */
static nnb_model *bare(nnb_activation g, const char *widths) {
    nnb_model *net = network(widths, NNB_LINEAR, g);
    size_t width = inputs_of(net);
    nnb_matrix identity = dense(width, width, 0, 0);
    for (size_t i = 0; i < width; i++)
        put(identity, i, i, 1);
    OK(nnb_set_weights(net, 0, identity, dense(1, width, 0, 0)));
    return net;
}

static nnb_matrix arguments(void) {
    enum { POINTS = 40000 };
    double underflow = type == NNB_F32 ? 104 : 745, smallest = type == NNB_F32 ? -125 : -1021;
    nnb_matrix x = dense(POINTS, 1, -4, 4);
    for (size_t i = 0; i < POINTS; i += 4) {
        put(x, i, 0, draw(-20, 20));
        put(x, i + 1, 0, draw(-underflow, underflow));
        put(x, i + 2, 0, copysign(exp2(draw(i % 8 ? smallest : -30, 0)), draw(-1, 1)));
    }
    return x;
}

TEST(normal_results_are_within_four_ulp) {
    double least_normal = type == NNB_F32 ? FLT_MIN : DBL_MIN;
    nnb_matrix x = arguments();
    EACH_ACTIVATION (g) {
        if (couples_units(g))
            continue;
        nnb_matrix y = predictions(bare(g, "1-1"), x);
        for (size_t i = 0; i < x.rows; i++) {
            double z = element(x, i, 0);
            long double exact = reference_activation(g, z, 0.01), allowed = least_normal;
            if (((g == NNB_GELU || g == NNB_GELU_TANH) && z < 0) || (g == NNB_SINE && fabs(z) > 1))
                allowed = epsilon;
            else if (fabsl(exact) >= least_normal)
                allowed = 4 * ldexpl(epsilon, ilogbl(exact));
            if (!(fabsl(element(y, i, 0) - exact) <= allowed))
                fail_msg("%s(%.17g) = %.17g, not %.20Lg", nnb_activation_name(g), z,
                         element(y, i, 0), exact);
        }
    }
}

TEST(bounded_activations_stay_in_their_range) {
    nnb_matrix x = dense(40000, 1, -40, 40);
    nnb_matrix tanh_x = predictions(bare(NNB_TANH, "1-1"), x);
    nnb_matrix sigmoid_x = predictions(bare(NNB_SIGMOID, "1-1"), x);
    for (size_t i = 0; i < x.rows; i++) {
        assert_true(fabs(element(tanh_x, i, 0)) <= 1);
        assert_true(element(sigmoid_x, i, 0) >= 0 && element(sigmoid_x, i, 0) <= 1);
    }
}

TEST(softmax_is_within_four_epsilon) {
    nnb_model *net = bare(NNB_SOFTMAX, "19-19");
    reference *r = reference_of(net);
    for (int spread = 1; spread <= 1000; spread *= 10) {
        nnb_matrix x = dense(200, 19, -spread, spread), by_tile = predictions(net, x),
                   by_row = dense(200, 19, 0, 0);
        OK(nnb_predict_invariant(net, x, by_row, NULL));
        for (size_t i = 0; i < x.rows; i++) {
            reference_forward(r, x, i);
            for (size_t k = 0; k < 19; k++) {
                NEAR(element(by_tile, i, k), reference_output(r, k), 4 * epsilon);
                NEAR(element(by_row, i, k), reference_output(r, k), 4 * epsilon);
            }
        }
    }
}

TEST(large_arguments_stay_finite_and_nan_passes) {
    EACH_ACTIVATION (g)
        for (size_t rows = 3; rows <= 30; rows *= 10) { /* the row kernel, then a tile */
            nnb_model *net = bare(g, "2-2");
            nnb_matrix x = dense(rows, 2, -1000, -1000);
            put(x, 0, 0, 1000);
            put(x, 1, 0, NAN);
            put(x, 2, 1, 1e30);
            nnb_matrix y = predictions(net, x);
            for (size_t i = 0; i < rows; i++)
                for (size_t k = 0; k < 2; k++)
                    assert_true(i == 1 ? isnan(element(y, i, k)) : isfinite(element(y, i, k)));
        }
}

TEST(denormal_results_are_flushed) {
    double least = type == NNB_F32 ? FLT_MIN : DBL_MIN;
    NEAR(element(predictions(bare(NNB_LEAKY_RELU, "1-1"), dense(1, 1, -least, -least)), 0, 0), 0,
         0);
}

TEST(cross_entropies_of_saturated_outputs_are_exact) {
    const double x[] = {1000, -1000};
    const int wrong[] = {1};
    NEAR(cost_of(bare(NNB_SOFTMAX, "2-2"), nnb_rows(x, 1, 2), nnb_rows(wrong, 1, 1), NULL), 2000,
         0);
    NEAR(cost_of(bare(NNB_SIGMOID, "2-2"), nnb_rows(x, 1, 2), nnb_rows(wrong, 1, 1), NULL), 2000,
         0);
}

TEST(a_sine_of_any_size_is_within_epsilon) {
    nnb_matrix x = dense(2000, 1, 0, 0);
    for (size_t i = 0; i < x.rows; i++)
        put(x, i, 0, copysign(exp2(draw(0, i % 4 ? 24 : 120)), draw(-1, 1)));
    nnb_matrix y = predictions(bare(NNB_SINE, "1-1"), x);
    for (size_t i = 0; i < x.rows; i++)
        NEAR(element(y, i, 0), (double)sinl(element(x, i, 0)), epsilon);
}

TEST(a_log_softmax_fits_as_a_softmax_does) {
    nnb_matrix x = dense(90, 2, -1, 1), y = random_classes(90, 3), p[2];
    for (size_t i = 0; i < 2; i++) {
        nnb_model *net = kept(make_model(
            &(workload){"", 2, {2, 3}, 0, i ? NNB_LOG_SOFTMAX : NNB_SOFTMAX, 0}, type, 1));
        OK(nnb_fit(net, x, y, NULL, NULL));
        p[i] = predictions(net, x);
    }
    for (size_t i = 0; i < 3 * x.rows; i++)
        NEAR(exp(element(p[1], i / 3, i % 3)), element(p[0], i / 3, i % 3), 1e-6);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(normal_results_are_within_four_ulp),
        cmocka_unit_test(bounded_activations_stay_in_their_range),
        cmocka_unit_test(softmax_is_within_four_epsilon),
        cmocka_unit_test(large_arguments_stay_finite_and_nan_passes),
        cmocka_unit_test(denormal_results_are_flushed),
        cmocka_unit_test(cross_entropies_of_saturated_outputs_are_exact),
        cmocka_unit_test(a_sine_of_any_size_is_within_epsilon),
        cmocka_unit_test(a_log_softmax_fits_as_a_softmax_does),
    };
    return run_variants(tests, COUNT(tests));
}
