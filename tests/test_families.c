/* Each test bounds the error on fresh rows, and fails when its row is taken out of the table in
 * lib/learn/families.c. */
#include "problems.h"

static nnb_trial trials[NNB_MOST_TRIALS];
static const char *chosen;

static nnb_model *learnt_with_trials(sample s, const nnb_spec *architecture) {
    nnb_fit_options options = NNB_FIT_DEFAULTS;
    options.trials = trials;
    options.architecture = architecture;
    nnb_fit_report report;
    nnb_model *net = learnt(s, &options, &report);
    for (int t = 0; t < report.trials; t++)
        if (trials[t].chosen)
            chosen = trials[t].recipe;
    return net;
}

static void assert_error_below(double error, double bound) {
    print_message("%s: %.3g\n", chosen, error);
    NEAR(error, 0, bound);
}

/* Of a default fit to so many rows in [-1, 1), against the function itself. */
static double fresh_error(formula *f, size_t rows, size_t inputs, double noise) {
    nnb_model *net = learnt_with_trials(sample_of(f, rows, inputs, -1, 1, noise), NULL);
    return error_on(net, sample_of(f, 1000, inputs, -0.98, 0.98, 0));
}

TEST(a_line_is_right_for_a_noisy_plane) {
    assert_error_below(fresh_error(plane, 30, 6, 0.2), 0.085);
}

TEST(a_ridge_is_the_line_for_a_loss_that_lm_cannot_take) {
    sample s = sample_of(plane, 40, 4, -1, 1, 0.05);
    put(s.y, 7, 0, 5);
    nnb_fit_options options = NNB_FIT_DEFAULTS;
    options.loss = NNB_HUBER;
    options.huber_delta = 0.1;
    nnb_model *net = learnt(s, &options, NULL);
    chosen = "a ridge";
    assert_error_below(error_on(net, sample_of(plane, 200, 4, -1, 1, 0)), 0.05);
    assert_int_equal(nnb_get_spec(net).n_layers, 2);
}

static double decades_of_plane(const double *x) {
    return exp(6 * x[0] + 3 * x[1]);
}

TEST(a_line_is_tried_in_other_units) {
    nnb_model *net = learnt_with_trials(sample_of(decades_of_plane, 30, 2, -1, 1, 0),
                                        &(nnb_spec){.n_layers = 2});
    assert_error_below(error_on(net, sample_of(decades_of_plane, 200, 2, -0.3, 0.3, 0)), 0.05);
}

static double arch(const double *x) {
    return cos(5 * x[0]);
}

/* The input spans decades. */
static sample arch_of_logarithm(size_t rows, double noise) {
    sample s = sample_of(arch, rows, 1, -1, 1, noise);
    for (size_t i = 0; i < rows; i++)
        put(s.x, i, 0, exp(8 * element(s.x, i, 0)));
    return s;
}

TEST(a_network_is_tried_in_other_units_than_the_lines) {
    nnb_model *net = learnt_with_trials(arch_of_logarithm(80, 0.05), NULL);
    assert_error_below(error_on(net, arch_of_logarithm(300, 0)), 0.05);
}

static double bump(const double *x) {
    return 1 / (1 + 3 * (x[0] * x[0] + x[1] * x[1]));
}

TEST(larger_shapes_fit_an_exact_function_closely) {
    assert_error_below(fresh_error(bump, 150, 2, 0), 2e-4);
}

static double chirp(const double *x) {
    return cos(110 * pow((x[0] + 1) / 2, 2));
}

TEST(a_sharp_start_follows_a_chirp) {
    assert_error_below(fresh_error(chirp, 400, 1, 0), 1e-3);
}

static double bowl(const double *x) {
    double sum = 0;
    for (size_t j = 0; j < 20; j++)
        sum += x[j] * x[j];
    return sum;
}

TEST(an_additive_model_finds_a_shallow_bowl_in_many_inputs) {
    assert_error_below(fresh_error(bowl, 450, 20, 1), 0.6);
}

/* Two of its inputs have no effect on average. */
static double three_of_many(const double *x) {
    return sin(3 * x[17]) + 2 * x[5] * x[140];
}

TEST(a_network_finds_the_few_inputs_that_matter) {
    assert_error_below(fresh_error(three_of_many, 600, 200, 0.1), 0.04);
}

static double tariff(const double *x) {
    return floor(3 * x[0]) * (x[1] > 0.2) + ((int)(4 * x[2] + 4) % 2) + (x[3] > 0) * x[0];
}

TEST(steps_follow_the_thresholds_of_a_table) {
    assert_error_below(fresh_error(tariff, 1200, 5, 0.2), 0.46);
}

/* A wave whose height, damping and frequency are the inputs. */
static sample spectra(size_t rows, size_t bins) {
    nnb_matrix x = dense(rows, 3, -1, 1), y = dense(rows, bins, 0, 0);
    for (size_t i = 0; i < rows; i++)
        for (size_t k = 0; k < bins; k++) {
            double t = (double)k / (double)bins, height = 2 + element(x, i, 0);
            double damping = 2 + element(x, i, 1), frequency = 25 + 6 * element(x, i, 2);
            put(y, i, k, height * exp(-damping * t) * cos(frequency * t));
        }
    return (sample){x, y};
}

TEST(a_deep_network_on_components_emulates_spectra_with_bars_for_each_bin) {
    enum { BINS = 200, FRESH = 300 };
    nnb_model *net = learnt_with_trials(spectra(300, BINS), NULL);
    sample fresh = spectra(FRESH, BINS);
    assert_error_below(error_on(net, fresh), 1e-3);
    nnb_matrix y = dense(FRESH, BINS, 0, 0), bars = dense(FRESH, BINS, 0, 0);
    OK(nnb_predict_std(net, fresh.x, y, bars, NNB_OBSERVATION, NULL));
    for (size_t k = 0; k < BINS; k++) {
        double covered = 0, far_too_wide = 0;
        for (size_t i = 0; i < FRESH; i++) {
            double ratio = fabs(element(y, i, k) - element(fresh.y, i, k)) / element(bars, i, k);
            covered += ratio <= 1.96;
            far_too_wide += ratio < 0.05;
        }
        assert_true(covered > 0.8 * FRESH && far_too_wide < 0.5 * FRESH);
    }
}

static double egg_box(const double *x) {
    return sin(7 * x[0]) * sin(7 * x[1]);
}

TEST(relu_networks_are_wide_and_train_for_as_long_as_that_pays) {
    nnb_model *net =
        learnt_with_trials(sample_of(egg_box, 1500, 2, -1, 1, 0), &(nnb_spec){.hidden = NNB_RELU});
    assert_error_below(error_on(net, sample_of(egg_box, 1000, 2, -0.95, 0.95, 0)), 0.013);
}

static double vee(const double *x) {
    return fabs(x[0] - 0.2);
}

TEST(few_rows_get_a_small_network_even_where_lm_cannot_train_it) {
    nnb_model *net =
        learnt_with_trials(sample_of(vee, 60, 4, -1, 1, 0.1), &(nnb_spec){.hidden = NNB_RELU});
    assert_error_below(error_on(net, sample_of(vee, 500, 4, -1, 1, 0)), 0.1);
}

static double ridge_line(const double *x) {
    return sin(2 * x[0] + x[1]) + x[2] * x[3];
}

/* The geometric mean, over some small noisy tables. */
static double typical_error(formula *f, size_t rows, size_t inputs, double noise) {
    enum { TABLES = 8 };
    double logarithms = 0;
    for (int table = 0; table < TABLES; table++)
        logarithms += log(fresh_error(f, rows, inputs, noise));
    return exp(logarithms / TABLES);
}

TEST(caution_keeps_noise_out_of_small_tables) {
    assert_error_below(typical_error(wave, 40, 5, 0.35), 0.2);
}

TEST(an_ensemble_is_better_than_any_one_start) {
    enum { TABLES = 4 };
    nnb_spec deep = {.n_layers = 4, .widths = (size_t[]){0, 6, 6, 0}, .hidden = NNB_RELU};
    sample fresh = sample_of(ridge_line, 1000, 4, -1, 1, 0);
    double logarithms = 0;
    for (int table = 0; table < TABLES; table++) {
        sample s = sample_of(ridge_line, 200, 4, -1, 1, 0);
        deep.members = 1;
        double alone = error_on(learnt_with_trials(s, &deep), fresh);
        deep.members = 0;
        logarithms += log(error_on(learnt_with_trials(s, &deep), fresh) / alone);
    }
    assert_error_below(exp(logarithms / TABLES), 0.97);
}

TEST(given_widths_hold_the_mean_of_narrower_networks) {
    double logarithms = 0;
    for (int table = 0; table < 6; table++) {
        nnb_model *net = fitted("5-24-1", sample_of(ridge_line, 50, 5, -1, 1, 0.1), NULL, NULL);
        logarithms += log(error_on(net, sample_of(ridge_line, 500, 5, -1, 1, 0)));
    }
    chosen = "5-24-1";
    assert_error_below(exp(logarithms / 6), 0.2);
}

static double saddled_hill(const double *x) {
    return exp(-3 * (x[0] * x[0] + x[1] * x[1])) + sin(3 * x[0] * x[1]) / 2;
}

TEST(a_refit_goes_on_from_weights_that_know_more_than_its_rows) {
    nnb_fit_options options = NNB_FIT_DEFAULTS;
    options.solver = NNB_LM;
    options.epochs = 300;
    nnb_model *known = fitted("2-20-1", sample_of(saddled_hill, 500, 2, -1, 1, 0), &options, NULL);
    sample fresh = sample_of(saddled_hill, 500, 2, -0.9, 0.9, 0);
    double logarithms = 0;
    int not_held_out = 0; /* since those weights may have seen any row */
    for (int table = 0; table < 4; table++) {
        sample few = sample_of(saddled_hill, 60, 2, -1, 1, 0);
        nnb_model *net = clone_of(known);
        nnb_fit_report report;
        OK(nnb_fit(net, few.x, few.y, NULL, &report));
        logarithms +=
            log(error_on(net, fresh) / error_on(fitted("2-20-1", few, NULL, NULL), fresh));
        not_held_out += isnan(report.held_out_error) != 0;
    }
    chosen = "the given weights, over a fresh start";
    assert_error_below(exp(logarithms / 4), 0.6);
    assert_true(not_held_out >= 3);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_line_is_right_for_a_noisy_plane),
        cmocka_unit_test(a_ridge_is_the_line_for_a_loss_that_lm_cannot_take),
        cmocka_unit_test(a_line_is_tried_in_other_units),
        cmocka_unit_test(a_network_is_tried_in_other_units_than_the_lines),
        cmocka_unit_test(larger_shapes_fit_an_exact_function_closely),
        cmocka_unit_test(a_sharp_start_follows_a_chirp),
        cmocka_unit_test(an_additive_model_finds_a_shallow_bowl_in_many_inputs),
        cmocka_unit_test(a_network_finds_the_few_inputs_that_matter),
        cmocka_unit_test(steps_follow_the_thresholds_of_a_table),
        cmocka_unit_test(a_deep_network_on_components_emulates_spectra_with_bars_for_each_bin),
        cmocka_unit_test(relu_networks_are_wide_and_train_for_as_long_as_that_pays),
        cmocka_unit_test(few_rows_get_a_small_network_even_where_lm_cannot_train_it),
        cmocka_unit_test(caution_keeps_noise_out_of_small_tables),
        cmocka_unit_test(an_ensemble_is_better_than_any_one_start),
        cmocka_unit_test(given_widths_hold_the_mean_of_narrower_networks),
        cmocka_unit_test(a_refit_goes_on_from_weights_that_know_more_than_its_rows),
    };
    return run_in_double(tests, COUNT(tests));
}
