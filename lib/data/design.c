#include "data/design.h"

#include "base/error.h"
#include "base/random.h"

#include <float.h>
#include <stdlib.h>
#include <string.h>

double nnbi_coordinate(const nnbi_design *design, size_t column, double value) {
    const double off_round_values = 0.381966; /* so that no cell's edge falls on one */
    double spans = (value / 2 - design->origins[column] / 2) / design->spans[column] * 2;
    if (design->cell == 0)
        return spans + 0.0;
    return floor(spans / design->cell + off_round_values) * design->cell + 0.0;
}

uint64_t nnbi_hash_point(const nnbi_design *design, const nnb_matrix *x, size_t row,
                         uint64_t seed) {
    if (design->cell == 0)
        return nnbi_hash_columns(x, row, seed);
    for (size_t j = 0; j < x->cols; j++)
        seed = nnbi_stream(seed, nnbi_bits_of(nnbi_coordinate(design, j, nnbi_get(x, row, j))));
    return seed;
}

typedef struct {
    nnbi_pool scratch, *pool;
    nnbi_design *design;
    nnbi_excerpt *excerpt;
    double *values, *counts; /* a value a row */
} study;

static void copy_column(const study *s, size_t column) {
    for (size_t i = 0; i < s->excerpt->rows; i++)
        s->values[i] = s->excerpt->x[i * s->excerpt->inputs + column];
}

/* From a few hundred rows, and without the outer twentieths, where a wild value would be. */
static void measure_span(const study *s, size_t column) {
    enum { ENOUGH = 256 };
    size_t rows = s->excerpt->rows, count = nnbi_min(rows, ENOUGH);
    for (size_t i = 0; i < count; i++)
        s->values[i] = s->excerpt->x[i * rows / count * s->excerpt->inputs + column];
    qsort(s->values, count, sizeof(double), nnbi_compare_doubles);
    double half = s->values[count - 1 - count / 20] / 2 - s->values[count / 20] / 2;
    if (half < DBL_MIN)
        half = s->values[count - 1] / 2 - s->values[0] / 2;
    s->design->origins[column] = s->values[count / 2];
    s->design->spans[column] = half < DBL_MIN ? 1 : fmin(2 * half, DBL_MAX);
}

static double key_of_point(const study *s, size_t row) {
    nnb_matrix x = nnb_rows(s->excerpt->x, s->excerpt->rows, s->excerpt->inputs);
    return nnbi_key_of(nnbi_hash_point(s->design, &x, row, 0));
}

/* Leaves their sorted keys in `values`, and their rows in `counts`. */
static size_t count_points(const study *s, double cell) {
    s->design->cell = cell;
    for (size_t i = 0; i < s->excerpt->rows; i++)
        s->values[i] = key_of_point(s, i);
    return nnbi_sort_distinct(s->values, s->excerpt->rows, s->counts);
}

/* Keeps one row of each point. */
static void merge_points(const study *s, double cell) {
    nnbi_excerpt *excerpt = s->excerpt;
    size_t points = count_points(s, cell), kept = 0, width = excerpt->inputs;
    for (size_t i = 0; points < excerpt->rows && i < excerpt->rows; i++) {
        double *unseen = &s->counts[nnbi_rank_among(s->values, points, key_of_point(s, i))];
        if (*unseen > 0)
            memmove(excerpt->x + kept++ * width, excerpt->x + i * width, width * sizeof(double));
        *unseen = 0;
    }
    excerpt->rows = points;
}

/* As the cells are halved, scattered rows fill ever more of them. Near copies fill the same few
 * over a range of sizes: from the gaps between them down to their own spread. */
static double find_cell(const study *s, double fewest_points) {
    enum { COARSEST = 2, FINEST = 30 };
    const double level = 1.45; /* growth over two halvings; scattered rows have at least 1.5 */
    const double most_points = 0.65, most_copies = 32; /* beyond which they are a population */
    double rows = (double)s->excerpt->rows, points[FINEST + 1], shared[FINEST + 1];
    for (int k = COARSEST; k <= FINEST; k++) {
        size_t count = count_points(s, ldexp(1, -k));
        points[k] = (double)count;
        shared[k] = 0;
        for (size_t i = 0; i < count; i++)
            shared[k] += s->counts[i] > 1;
        if (points[k] > most_points * rows)
            break;
        int coarse = k - 2;
        if (coarse >= COARSEST && points[k] <= level * points[coarse] &&
            2 * shared[coarse] >= points[coarse] &&
            points[coarse] >= fmax(fewest_points, rows / most_copies))
            return ldexp(1, -(k - 1));
    }
    return 0;
}

/* An input that may be a setting, and what leaving out its levels does to the distance from a row
 * to the nearest other. */
typedef struct {
    nnbi_setting setting;
    bool is_swept; /* its levels are so few that no network could be sure of what lies between */
    double probes, isolated, log_ratios; /* sums over the rows that were tried */
} suspect;

static bool has_level(const nnbi_setting *setting, double value) {
    size_t rank = nnbi_rank_among(setting->levels, setting->count, value);
    return rank < setting->count && setting->levels[rank] == value;
}

/* Consecutive whole numbers count or name things, and have nothing between them. */
static bool counts_things(const study *s, size_t column, size_t levels) {
    double span = s->design->spans[column];
    double first = s->values[0] * span + s->design->origins[column];
    double last = s->values[levels - 1] * span + s->design->origins[column];
    return fabs(first - round(first)) < 1e-6 && fabs(last - first - (double)(levels - 1)) < 1e-6;
}

/* A level can be left out if it lies between others, and has several rows but not most. */
static bool list_levels(study *s, size_t column, suspect *found) {
    enum { MOST_SWEPT_LEVELS = 12 };
    const double rows_a_level = 2.5, largest_level = 0.4, fewest_rows = 0.3; /* of all rows */
    double rows = (double)s->excerpt->rows, rows_in_levels = 0;
    copy_column(s, column);
    size_t levels = nnbi_sort_distinct(s->values, s->excerpt->rows, s->counts), count = 0;
    if (levels < 3 || rows < rows_a_level * (double)levels)
        return false;
    bool is_swept = levels <= MOST_SWEPT_LEVELS && !counts_things(s, column, levels);
    for (size_t l = 1; l + 1 < levels; l++)
        if (s->counts[l] > 1 && s->counts[l] <= largest_level * rows) {
            s->values[count++] = s->values[l];
            rows_in_levels += s->counts[l];
        }
    if (rows_in_levels < fewest_rows * rows)
        return false;
    double *kept = nnbi_allocate_scratch(&s->scratch, count, sizeof *kept);
    if (kept)
        *found = (suspect){{column, count, memcpy(kept, s->values, count * sizeof *kept)},
                           .is_swept = is_swept};
    return kept;
}

static void probe_row(const study *s, size_t row, suspect *suspects, size_t count) {
    const double isolating = 1.5; /* the ratio of distances from which a level matters */
    size_t rows = s->excerpt->rows, width = s->excerpt->inputs, nearest = row;
    const double *x = s->excerpt->x, *own = x + row * width;
    double *squares = s->values;
    for (size_t i = 0; i < rows; i++) {
        squares[i] = DBL_MIN;
        for (size_t j = 0; j < width; j++)
            squares[i] += (x[i * width + j] - own[j]) * (x[i * width + j] - own[j]);
        if (i != row && (nearest == row || squares[i] < squares[nearest]))
            nearest = i;
    }
    for (suspect *each = suspects; each < suspects + count; each++) {
        size_t j = each->setting.column;
        if (!has_level(&each->setting, own[j]))
            continue;
        double beyond_level = x[nearest * width + j] != own[j] ? squares[nearest] : DBL_MAX;
        for (size_t i = 0; beyond_level > squares[nearest] && i < rows; i++)
            if (x[i * width + j] != own[j] && squares[i] < beyond_level)
                beyond_level = squares[i];
        double ratio = sqrt(beyond_level / squares[nearest]);
        each->probes++;
        each->isolated += ratio >= isolating;
        each->log_ratios += ratio > 1 ? log(ratio) : 0;
    }
}

/* Whether two inputs change together, as the settings of a run do. */
static bool are_alike(const study *s, size_t a, size_t b) {
    size_t rows = s->excerpt->rows, width = s->excerpt->inputs, levels[2];
    for (size_t i = 0; i < 2; i++) {
        copy_column(s, i ? a : b);
        levels[i] = nnbi_sort_distinct(s->values, rows, NULL);
    }
    for (size_t i = 0; i < rows; i++) {
        const double *x = s->excerpt->x + i * width;
        s->values[i] = nnbi_key_of(nnbi_stream(nnbi_bits_of(x[a]), nnbi_bits_of(x[b])));
    }
    return levels[0] == levels[1] && nnbi_sort_distinct(s->values, rows, NULL) == levels[0];
}

static suspect *most_isolating(suspect *suspects, size_t count) {
    suspect *best = NULL;
    for (suspect *each = suspects; each < suspects + count; each++) {
        if (each->probes == 0 || (!each->is_swept && 2 * each->isolated < each->probes))
            continue;
        if (!best || each->log_ratios / each->probes > best->log_ratios / best->probes)
            best = each;
    }
    return best;
}

static nnb_status keep_setting(const study *s, nnbi_setting setting) {
    nnbi_design *design = s->design;
    for (size_t i = 0; i < design->setting_count; i++)
        if (are_alike(s, design->settings[i].column, setting.column))
            return NNB_OK;
    double *levels = nnbi_allocate_scratch(s->pool, setting.count, sizeof *levels);
    NNBI_TRY(s->pool->status);
    setting.levels = memcpy(levels, setting.levels, setting.count * sizeof *levels);
    design->settings[design->setting_count++] = setting;
    return NNB_OK;
}

static nnb_status find_settings(study *s) {
    enum { PROBES = 64 };
    nnbi_excerpt *excerpt = s->excerpt;
    suspect *suspects = nnbi_allocate(&s->scratch, excerpt->inputs, sizeof *suspects);
    size_t count = 0;
    for (size_t i = 0; i < excerpt->rows * excerpt->inputs; i++)
        excerpt->x[i] = nnbi_coordinate(s->design, i % excerpt->inputs, excerpt->x[i]);
    for (size_t j = 0; suspects && j < excerpt->inputs; j++)
        count += list_levels(s, j, &suspects[count]);
    NNBI_TRY(s->scratch.status);
    for (size_t i = 0; count > 0 && i < PROBES; i++)
        probe_row(s, nnbi_stream(0, i) % excerpt->rows, suspects, count);
    while (s->design->setting_count < NNBI_MOST_SETTINGS) {
        suspect *next = most_isolating(suspects, count);
        if (!next)
            break;
        next->probes = 0;
        NNBI_TRY(keep_setting(s, next->setting));
    }
    return NNB_OK;
}

nnb_status nnbi_find_design(nnbi_design *design, nnbi_pool *pool, nnbi_excerpt *excerpt,
                            double fewest_points) {
    *design = (nnbi_design){.inputs = excerpt->inputs};
    design->origins = nnbi_allocate(pool, excerpt->inputs, sizeof(double));
    design->spans = nnbi_allocate(pool, excerpt->inputs, sizeof(double));
    study s = {{.status = pool->status}, pool, design, excerpt, excerpt->scratch, NULL};
    s.counts = nnbi_allocate(&s.scratch, excerpt->rows, sizeof(double));
    nnb_status status = s.scratch.status;
    if (status == NNB_OK) {
        size_t all_rows = excerpt->rows;
        for (size_t j = 0; j < excerpt->inputs; j++)
            measure_span(&s, j);
        merge_points(&s, 0);
        merge_points(&s, find_cell(&s, fewest_points));
        status = find_settings(&s);
        excerpt->rows = all_rows;
    }
    excerpt->x = NULL;
    nnbi_free_pool(&s.scratch);
    return status;
}
