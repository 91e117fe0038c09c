/* Error bars against fresh rows. */
#include "problems.h"

static nnb_matrix deviations(const nnb_model *net, nnb_matrix x, nnb_std_kind kind) {
    nnb_matrix std = dense(x.rows, 1, 0, 0);
    OK(nnb_predict_std(net, x, NNB_NONE, std, kind, NULL));
    return std;
}

static double coverage(const nnb_model *net, sample s, nnb_std_kind kind) {
    nnb_matrix y = predictions(net, s.x), std = deviations(net, s.x, kind);
    double inside = 0;
    for (size_t i = 0; i < y.rows; i++)
        inside += fabs(element(y, i, 0) - element(s.y, i, 0)) <= 1.96 * element(std, i, 0);
    return inside / (double)y.rows;
}

static nnb_model *reloaded(const nnb_model *net, size_t *size) {
    nnb_model *loaded;
    OK(nnb_save_memory(net, NULL, 0, size));
    void *bytes = scratch(*size, 1);
    OK(nnb_save_memory(net, bytes, *size, size));
    OK(nnb_load_memory(&loaded, bytes, *size));
    return kept(loaded);
}

static double fanning(const double *x) {
    return wave(x) + (0.03 + 0.3 * x[0]) * normal();
}

TEST(bars_follow_noise_that_varies) {
    size_t size;
    nnb_model *net =
        reloaded(fitted("1-12-1", sample_of(fanning, 800, 1, 0, 1, 0), NULL, NULL), &size);
    for (int fifth = 0; fifth < 5; fifth++)
        NEAR(coverage(net, sample_of(fanning, 2000, 1, fifth / 5.0, (fifth + 1) / 5.0, 0),
                      NNB_OBSERVATION),
             0.935, 0.055);
}

TEST(bars_follow_the_errors_that_were_given) {
    sample s = sample_of(growth, 200, 1, -0.5, 0.5, 0),
           fresh = sample_of(growth, 50, 1, -0.45, 0.45, 0);
    nnb_fit_options options = NNB_FIT_DEFAULTS;
    options.sigma = dense(200, 1, 0, 0);
    for (size_t i = 0; i < 200; i++) {
        put(options.sigma, i, 0, 0.01 * element(s.y, i, 0));
        put(s.y, i, 0, element(s.y, i, 0) * (1 + 0.01 * normal()));
    }
    for (options.compress = 0; options.compress <= 1; options.compress++) {
        nnb_matrix std = deviations(fitted("1-12-1", s, &options, NULL), fresh.x, NNB_OBSERVATION);
        for (size_t i = 0; i < std.rows; i++)
            NEAR(log(element(std, i, 0) / element(fresh.y, i, 0) / 0.01), 0,
                 options.compress ? 0.3 : 1.5);
    }
}

TEST(a_large_network_gets_bars_that_cost_little_room) {
    sample s = sample_of(wave, 4000, 5, -1, 1, 0.1);
    nnb_fit_options options = NNB_FIT_DEFAULTS;
    options.solver = NNB_ADAM;
    options.patience = 3;
    size_t size;
    nnb_model *net = reloaded(fitted("5-100-100-1", s, &options, NULL), &size);
    assert_true(nnb_has_error_bars(net) && size < 2 * sizeof(double) * nnb_parameter_count(net));
    NEAR(coverage(net, sample_of(wave, 2000, 5, -1, 1, 0.1), NNB_OBSERVATION), 0.95, 0.03);
    NEAR(element(deviations(net, rows_of(s.x, 5, 2), NNB_CURVE), 1, 0),
         element(deviations(net, s.x, NNB_CURVE), 6, 0), 1e-9);
    options.patience = NNB_AUTOMATIC;
    options.epochs = 1;
    assert_false(nnb_has_error_bars(fitted("5-100-100-1", s, &options, NULL)));
    options.error_bars = 1;
    assert_true(nnb_has_error_bars(fitted("5-100-100-1", s, &options, NULL)));
}

TEST(a_few_noisy_rows_get_honest_bars_or_none) {
    double covered = 0;
    for (int trial = 0; trial < 10; trial++)
        covered += coverage(fitted("2-10-1", sample_of(plane, 8, 2, 0, 1, 0.2), NULL, NULL),
                            sample_of(plane, 200, 2, 0, 1, 0.2), NNB_OBSERVATION) /
                   10;
    assert_true(covered >= 0.85);
    assert_false(
        nnb_has_error_bars(fitted("2-10-1", sample_of(plane, 5, 2, 0, 1, 0.2), NULL, NULL)));
}

TEST(the_curve_of_exact_data_is_covered_and_bars_grow_without_end) {
    nnb_model *net = fitted("1-6-1", sample_of(wave, 300, 1, -1, 1, 0), NULL, NULL);
    assert_true(coverage(net, sample_of(wave, 300, 1, -1, 1, 0), NNB_CURVE) >= 0.9);
    assert_true(coverage(net, sample_of(wave, 100, 1, 1, 1.4, 0), NNB_CURVE) >= 0.8);
    nnb_matrix far = deviations(net, nnb_rows(((double[]){1e4, 1e6}), 2, 1), NNB_CURVE);
    assert_true(element(far, 1, 0) > 10 * element(far, 0, 0));
}

TEST(bars_do_not_move_with_the_last_bit_of_a_float_input) {
    enum { ROWS = 300 };
    nnb_matrix x = dense(ROWS, 2, 0, 1), at = dense(ROWS, 2, 0, 1);
    nnb_model *net;
    OK(nnb_create(
        &net, &(nnb_spec){NNB_F32, 4, (size_t[]){2, 12, 12, 1}, NNB_TANH, NNB_LINEAR, .seed = 1}));
    kept(net);
    nnb_fit_options options = NNB_FIT_DEFAULTS;
    options.solver = NNB_LM;
    OK(nnb_fit(net, x, smooth_targets(x, 1, 0), &options, NULL));
    double bars[2][ROWS];
    for (size_t pass = 0; pass < 2; pass++) {
        OK(nnb_predict_std(net, at, NNB_NONE, nnb_rows(bars[pass], ROWS, 1), NNB_CURVE, NULL));
        for (size_t i = 0; i < ROWS; i++)
            put(at, i, 0, nextafterf((float)element(at, i, 0), 2));
    }
    for (size_t i = 0; i < ROWS; i++)
        NEAR(bars[1][i] / bars[0][i], 1, 0.004);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(bars_follow_noise_that_varies),
        cmocka_unit_test(bars_follow_the_errors_that_were_given),
        cmocka_unit_test(a_large_network_gets_bars_that_cost_little_room),
        cmocka_unit_test(a_few_noisy_rows_get_honest_bars_or_none),
        cmocka_unit_test(the_curve_of_exact_data_is_covered_and_bars_grow_without_end),
        cmocka_unit_test(bars_do_not_move_with_the_last_bit_of_a_float_input),
    };
    return run_in_double(tests, COUNT(tests));
}
