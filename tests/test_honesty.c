/* What a default fit says of itself, beside what fresh rows show. */
#include "problems.h"

typedef struct {
    double error, covered, typical_bar;
} findings;

static int by_size(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

/* Of output k. */
static findings findings_on(const nnb_model *net, sample fresh, size_t k) {
    size_t rows = fresh.y.rows;
    nnb_matrix y = dense(rows, fresh.y.cols, 0, 0), bars = dense(rows, fresh.y.cols, 0, 0);
    OK(nnb_predict_std(net, fresh.x, y, bars, NNB_OBSERVATION, NULL));
    double *sizes = scratch(rows, sizeof *sizes);
    findings found = {0};
    for (size_t i = 0; i < rows; i++) {
        double error = element(y, i, k) - element(fresh.y, i, k);
        sizes[i] = element(bars, i, k);
        found.error += error * error / (double)rows;
        found.covered += (fabs(error) <= 1.96 * sizes[i]) / (double)rows;
    }
    qsort(sizes, rows, sizeof *sizes, by_size);
    return (findings){sqrt(found.error), found.covered, sizes[rows / 2]};
}

/* ---- Random problems ---- */

typedef enum { SCATTERED, SWEPT, IN_RUNS, NEAR_COPIES, WIDE, DESIGNS } design;

static double frequencies[3];

static double random_wave(const double *x) {
    return sin(frequencies[0] * x[0] + frequencies[2]) + frequencies[1] * x[1] * x[1] / 3;
}

static void arrange(nnb_matrix x, design kind) {
    enum { LEVELS = 6, RUNS = 10, POINTS = 20 };
    for (size_t i = 0; i < x.rows; i++) {
        if (kind == SWEPT)
            put(x, i, 0, -1 + 2 * (double)(i % LEVELS) / (LEVELS - 1));
        if (kind == IN_RUNS)
            put(x, i, 0, element(x, i % RUNS, 0));
        for (size_t j = 0; kind == NEAR_COPIES && j < x.cols; j++)
            put(x, i, j, element(x, i % POINTS, j) + 1e-4 * normal());
    }
}

static sample table_of(design kind, size_t inputs, double noise) {
    sample s = sample_of(random_wave, kind == WIDE ? 25 : 60, inputs, -1, 1, 0);
    arrange(s.x, kind);
    for (size_t i = 0; i < s.x.rows; i++)
        put(s.y, i, 0, random_wave((double *)s.x.data + i * inputs) + noise * normal());
    return s;
}

TEST(reports_and_bars_hold_on_random_designs) {
    enum { PROBLEMS = 3 * DESIGNS };
    int flattering = 0, narrow = 0, absurd = 0;
    double log_ratios = 0;
    for (int p = 0; p < PROBLEMS; p++) {
        design kind = (design)(p % DESIGNS);
        for (size_t i = 0; i < COUNT(frequencies); i++)
            frequencies[i] = draw(1, 4);
        size_t inputs = kind == WIDE ? 40 : 2;
        double noise = p < DESIGNS ? 0 : draw(0.02, 0.3);
        nnb_fit_report report;
        nnb_model *net = learnt(table_of(kind, inputs, noise), NULL, &report);
        findings found = findings_on(net, sample_of(random_wave, 400, inputs, -0.9, 0.9, noise), 0);
        flattering += found.error > 3 * report.held_out_error;
        narrow += found.covered < 0.8;
        absurd += found.typical_bar > 30 * fmax(found.error, report.held_out_error);
        log_ratios += noise > 0 ? log(found.typical_bar / found.error) : 0;
    }
    assert_true(flattering == 0 && narrow <= 1 && absurd == 0);
    NEAR(log_ratios / (PROBLEMS - DESIGNS), 0, log(1.5));
}

/* ---- Particular faults ---- */

static double hill(const double *x) {
    return sin(3 * x[0]) + x[1] * x[1];
}

TEST(a_sweep_is_judged_between_its_levels_and_within_them) {
    sample s = sample_of(hill, 90, 2, -1, 1, 0);
    arrange(s.x, SWEPT);
    for (size_t i = 0; i < s.x.rows; i++)
        put(s.y, i, 0, hill((double *)s.x.data + 2 * i));
    nnb_fit_report report;
    findings found =
        findings_on(fitted("2-10-1", s, NULL, &report), sample_of(hill, 400, 2, -1, 1, 0), 0);
    assert_true(report.held_out_error > found.error / 2 && found.covered > 0.9);
    assert_true(report.within_level_error < report.held_out_error / 3);
}

/* Often none, and otherwise of any size. */
static double rain(const double *x) {
    return draw(0, 1) < 0.1 + 0.5 * x[0] ? -exp(3 * x[1]) * log(1 - draw(0, 1)) : 0;
}

static double skewed_yield(const double *x) {
    return exp(8 * x[0] + normal());
}

static double total_of(nnb_matrix column) {
    double total = 0;
    for (size_t i = 0; i < column.rows; i++)
        total += element(column, i, 0);
    return total;
}

TEST(predictions_of_a_skewed_target_add_up_to_its_total) {
    formula *const targets[] = {rain, skewed_yield};
    for (size_t i = 0; i < COUNT(targets); i++) {
        nnb_model *net = fitted("2-6-1", sample_of(targets[i], 1500, 2, 0, 1, 0), NULL, NULL);
        sample fresh = sample_of(targets[i], 40000, 2, 0, 1, 0);
        NEAR(total_of(predictions(net, fresh.x)) / total_of(fresh.y), 1, 0.2);
    }
}

TEST(one_typo_among_exact_rows_gives_bars_of_its_own_size) {
    sample s = sample_of(plane, 10, 2, 0, 4, 0);
    put(s.y, 5, 0, element(s.y, 5, 0) + 1);
    findings found = findings_on(learnt(s, NULL, NULL), sample_of(plane, 100, 2, 0, 4, 0), 0);
    assert_true(found.typical_bar > 0.05 && found.typical_bar < 1);
}

TEST(a_target_that_few_rows_measure_has_wide_bars) {
    enum { ROWS = 51, FRESH = 100 };
    sample tables[] = {{dense(ROWS, 1, 0, 0), dense(ROWS, 2, 0, 0)},
                       {dense(FRESH, 1, 0, 0), dense(FRESH, 2, 0, 0)}};
    for (const sample *s = tables; s < tables + 2; s++)
        for (size_t i = 0; i < s->x.rows; i++) {
            double x = (double)i / (double)(s->x.rows - 1), fine = cos(8 * x) * (1 + x);
            put(s->x, i, 0, x);
            put(s->y, i, 0, fine / 2 - x);
            put(s->y, i, 1, fine);
        }
    nnb_fit_options options = NNB_FIT_DEFAULTS;
    options.sigma = dense(ROWS, 2, NNB_AUTOMATIC, NNB_AUTOMATIC);
    for (size_t i = 0; i < ROWS; i++)
        if (i % 16 != 1)
            put(options.sigma, i, 1, INFINITY);
    assert_true(findings_on(learnt(tables[0], &options, NULL), tables[1], 1).covered > 0.8);
}

/* The mean of the greater probability, where the classes are tosses of a coin. */
static double confidence_in_noise(size_t cases, size_t copies) {
    nnb_matrix x = dense(cases * copies, 3, -1, 1);
    int *classes = scratch(x.rows, sizeof *classes);
    for (size_t i = 0; i < x.rows; i++) {
        classes[i] = i < cases ? i < 2 ? (int)i : draw(0, 1) < 0.5 : classes[i % cases];
        for (size_t j = 0; j < x.cols; j++)
            put(x, i, j, element(x, i % cases, j));
    }
    nnb_model *net = learnt((sample){x, nnb_rows(classes, x.rows, 1)}, NULL, NULL);
    nnb_matrix p = predictions(net, dense(200, 3, -1, 1));
    double sum = 0;
    for (size_t i = 0; i < p.rows; i++)
        sum += fmax(element(p, i, 0), element(p, i, 1));
    return sum / (double)p.rows;
}

TEST(noise_in_a_few_classes_is_not_memorised_even_from_copies) {
    double confidence = 0;
    for (size_t cases = 12; cases <= 24; cases += 4)
        confidence += (confidence_in_noise(cases, 1) + confidence_in_noise(cases, 20)) / 8;
    NEAR(confidence, 0.5, 0.2);
}

/* With one fold, the typo is sometimes among the rows that only the final model sees. */
TEST(a_typo_that_shifts_the_whole_fit_widens_all_its_bars) {
    sample s = sample_of(plane, 1600, 2, -1, 1, 0), fresh = sample_of(plane, 200, 2, -1, 1, 0);
    for (size_t row = 0; row < 12; row++) {
        double right = element(s.y, row, 0);
        put(s.y, row, 0, right + 1);
        assert_true(findings_on(fitted("2-1", s, NULL, NULL), fresh, 0).covered > 0.8);
        put(s.y, row, 0, right);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(reports_and_bars_hold_on_random_designs),
        cmocka_unit_test(a_sweep_is_judged_between_its_levels_and_within_them),
        cmocka_unit_test(predictions_of_a_skewed_target_add_up_to_its_total),
        cmocka_unit_test(one_typo_among_exact_rows_gives_bars_of_its_own_size),
        cmocka_unit_test(a_target_that_few_rows_measure_has_wide_bars),
        cmocka_unit_test(noise_in_a_few_classes_is_not_memorised_even_from_copies),
        cmocka_unit_test(a_typo_that_shifts_the_whole_fit_widens_all_its_bars),
    };
    return run_in_double(tests, COUNT(tests));
}
