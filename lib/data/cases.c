#include "data/cases.h"

#include "base/error.h"

#include <stdlib.h>

static double value_at(const nnbi_excerpt *excerpt, size_t row, size_t column) {
    return excerpt->x[row * excerpt->inputs + column];
}

/* The greater of a column's values; NaN if it has more than two. */
static double raised_value(const nnbi_excerpt *excerpt, size_t column) {
    double first = value_at(excerpt, 0, column), second = first;
    for (size_t i = 1; i < excerpt->rows; i++) {
        double value = value_at(excerpt, i, column);
        if (second == first)
            second = value;
        else if (value != first && value != second)
            return NAN;
    }
    return fmax(first, second);
}

/* How many cases the flags can make, or NaN if an input is no flag. Neighbours of which no row
 * raises two are the categories of one column. */
static double possible_cases(const nnbi_excerpt *excerpt) {
    double *raised_in_set = excerpt->scratch, cases = 1, categories = 0;
    size_t rows_with_one = 0;
    for (size_t j = 0; j < excerpt->inputs; j++) {
        double raised = raised_value(excerpt, j);
        size_t count = 0;
        bool joins = categories > 0;
        for (size_t i = 0; i < excerpt->rows; i++)
            if (value_at(excerpt, i, j) == raised) {
                count++;
                joins = joins && raised_in_set[i] == 0;
            }
        if (isnan(raised))
            return NAN;
        if (count == excerpt->rows) /* a constant */
            continue;
        if (!joins) {
            cases *= categories + (rows_with_one < excerpt->rows);
            categories = 0;
            rows_with_one = 0;
        }
        for (size_t i = 0; i < excerpt->rows; i++)
            raised_in_set[i] =
                (joins && raised_in_set[i] != 0) || value_at(excerpt, i, j) == raised;
        categories++;
        rows_with_one += count;
    }
    return cases * (categories + (rows_with_one < excerpt->rows));
}

static uint64_t hash_inputs(const void *samples, size_t row) {
    return nnbi_hash_columns(&((const nnbi_samples *)samples)->x, row, 0);
}

static uint64_t hash_whole_row(const void *samples, size_t row) {
    return nnbi_hash_row(samples, row, 0);
}

static double count_distinct(const nnbi_excerpt *excerpt, nnbi_row_hash *hash, nnbi_host *host) {
    nnbi_gather_keys(excerpt, hash, &excerpt->own, excerpt->scratch, host);
    return (double)nnbi_sort_distinct(excerpt->scratch, excerpt->rows, NULL);
}

static uint64_t hash_targets(const void *samples, size_t row) {
    return nnbi_hash_columns(&((const nnbi_samples *)samples)->y, row, 0);
}

/* Whether all classes but one have a single row. */
static bool has_lone_classes(const nnbi_excerpt *excerpt, size_t classes, nnbi_host *host) {
    double *keys = excerpt->scratch;
    nnbi_gather_keys(excerpt, hash_targets, &excerpt->own, keys, host);
    qsort(keys, excerpt->rows, sizeof *keys, nnbi_compare_doubles);
    size_t longest_run = classes < excerpt->rows ? excerpt->rows - classes + 1 : 1;
    for (size_t first = 0; first + longest_run <= excerpt->rows; first++)
        if (keys[first] == keys[first + longest_run - 1])
            return true;
    return false;
}

/* Whether so many different rows could tell noise from signal. A held-out row says nothing if its
 * class has no other. */
static bool can_judge(const nnbi_excerpt *excerpt, size_t outputs, double different_rows,
                      nnbi_host *host) {
    const double fewest_values = 6, rows_a_class = 1.5;
    size_t classes = nnbi_max(outputs, 2);
    if (!nnbi_has_hard_classes(&excerpt->own))
        return different_rows >= fewest_values;
    return different_rows > rows_a_class * (double)classes &&
           !has_lone_classes(excerpt, classes, host);
}

nnbi_next_row nnbi_foresee_next_row(const nnbi_excerpt *excerpt, size_t outputs, nnbi_host *host) {
    const nnbi_samples *samples = &excerpt->own;
    double cases = count_distinct(excerpt, hash_inputs, host);
    bool shows_noise = count_distinct(excerpt, hash_whole_row, host) > cases;
    double possible = possible_cases(excerpt);
    bool are_flags = !isnan(possible), has_every_case = cases >= possible;
    bool recur = samples->total_weight >= 2 * cases;
    /* A weight stands for repeats that cannot be held out one by one. */
    bool counted = nnbi_has_hard_classes(samples) && samples->total_weight >= 2 * samples->all_rows;
    if (are_flags && shows_noise && recur && !counted &&
        can_judge(excerpt, outputs, samples->all_rows, host))
        return NNBI_NOISY_REPEATS;
    /* Values that come once each may be a factorial experiment, whose noise does not show. */
    if (has_every_case && (counted || !shows_noise) && (recur || nnbi_has_hard_classes(samples)))
        return NNBI_BY_HEART;
    return can_judge(excerpt, outputs, cases, host) ? NNBI_NEW_INPUTS : NNBI_BY_HEART;
}

nnb_status nnbi_is_learnt_by_heart(bool *by_heart, const nnbi_samples *samples, size_t outputs,
                                   nnbi_host *host) {
    nnbi_pool pool = {0};
    nnbi_excerpt excerpt;
    nnb_status status = nnbi_take_excerpt(&excerpt, &pool, samples, host);
    if (status == NNB_OK)
        status = nnbi_gather_inputs(&excerpt, &pool, host);
    if (status == NNB_OK)
        *by_heart = nnbi_foresee_next_row(&excerpt, outputs, host) == NNBI_BY_HEART;
    nnbi_free_pool(&pool);
    return status;
}
