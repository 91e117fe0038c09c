#include "data/folds.h"

#include "base/error.h"
#include "base/random.h"
#include "data/cases.h"
#include "data/design.h"

enum {
    ENOUGH_HELD_OUT = 300, /* rows, which give an error to 4% */
    ENOUGH_RUNS = 12,      /* held out, of groups or levels */
    MOST_HELD_OUT = 10000,
    USUAL_PARTS = 5,
    FAMILIAR_PARTS = 10,
    STARTS = 4
};

/* A unit is what is held out as a whole: a group, a point, or one repeat of a case. The units are
 * dealt into parts, and so are the levels of each setting. */
typedef struct {
    nnbi_pool pool;
    const nnbi_samples *all;
    nnbi_host *host;
    uint64_t seed;
    nnbi_next_row next_row;
    nnbi_design design;
    double *keys;     /* of the excerpt's units, in order, so that the parts are equal */
    double *key_rows; /* how many of the excerpt's rows have each */
    double rows_a_key;
    size_t key_count, parts;
    double units;
    size_t count; /* of folds */
    /* For each fold: the setting whose levels it leaves out, and which part of them. */
    const nnbi_setting *settings[NNBI_MOST_FOLDS];
    size_t level_parts[NNBI_MOST_FOLDS];
} dealer;

static uint64_t hash_unit(const void *context, size_t row) {
    const dealer *d = context;
    if (nnbi_given(&d->all->groups))
        return nnbi_hash_columns(&d->all->groups, row, d->seed);
    if (d->next_row != NNBI_NOISY_REPEATS)
        return nnbi_hash_point(&d->design, &d->all->x, row, d->seed);
    if (nnbi_has_hard_classes(d->all))
        return nnbi_stream(nnbi_stream(d->seed, (uint64_t)d->host->ranks.rank), row);
    return nnbi_hash_row(d->all, row, d->seed);
}

static size_t part_of(const dealer *d, double key) {
    size_t rank = nnbi_rank_among(d->keys, d->key_count, key);
    bool listed = rank < d->key_count && d->keys[rank] == key;
    return (listed ? rank : (size_t)key) % d->parts;
}

/* One point with very many copies would decide every comparison. */
static float say_of(const dealer *d, double key) {
    const double most_units = 3; /* of the usual size, that one unit counts for */
    size_t rank = nnbi_rank_among(d->keys, d->key_count, key);
    if (rank == d->key_count || d->keys[rank] != key)
        return 1;
    return (float)fmin(most_units * d->rows_a_key / d->key_rows[rank], 1);
}

static size_t parts_of_levels(const nnbi_setting *setting) {
    return nnbi_min(setting->count, USUAL_PARTS);
}

/* Neighbouring levels are in different parts. */
static bool is_in_fold(const dealer *d, size_t row, double key, size_t fold, nnbi_place *place) {
    const nnbi_setting *setting = d->settings[fold];
    *place = (nnbi_place){(uint8_t)((uint64_t)key >> 40), setting != NULL, say_of(d, key)};
    if (setting) {
        size_t j = setting->column;
        double value = nnbi_coordinate(&d->design, j, nnbi_get(&d->all->x, row, j));
        size_t level = nnbi_rank_among(setting->levels, setting->count, value);
        bool is_left_out = level < setting->count && setting->levels[level] == value &&
                           level % parts_of_levels(setting) == d->level_parts[fold];
        if (is_left_out) {
            place->cluster = (uint8_t)nnbi_stream(j, level);
            place->is_familiar = false;
            return true;
        }
    }
    return part_of(d, key) == fold;
}

/* Beside a row of one value: a class tells less, since mistakes are few, and a spectrum more. */
static double worth_of_row(const nnbi_samples *all) {
    const double of_class = 1.0 / 3, of_each_of_many = 0.25, most = 5;
    if (nnbi_has_hard_classes(all))
        return of_class;
    return fmin(fmax(of_each_of_many * (double)all->y.cols, 1), most);
}

/* Few units can spare only a few at a time, and many need to spare only a tenth or less. */
static void deal_units(dealer *d) {
    const double few_units = 50;
    d->parts = USUAL_PARTS;
    if (d->units <= few_units)
        d->parts = (size_t)fmin(d->units, NNBI_MOST_FOLDS);
    else if (d->units > MOST_HELD_OUT)
        d->parts = (size_t)fmax(2 * USUAL_PARTS, d->units / MOST_HELD_OUT);
    /* The rows of a group differ, so each tells more than the copies of a point do. */
    double rows = nnbi_given(&d->all->groups) ? d->all->all_rows : d->units;
    rows *= worth_of_row(d->all);
    double share = fmax(ENOUGH_HELD_OUT / rows, ENOUGH_RUNS / d->units);
    d->count = nnbi_min((size_t)ceil(fmin(share, 1) * (double)d->parts), NNBI_MOST_FOLDS);
}

/* The settings take turns, from the middle of their levels outwards. */
static void deal_levels(dealer *d) {
    size_t most_folds = d->units < 2 * ENOUGH_HELD_OUT ? 6 : 4; /* each takes from the budget */
    d->parts = FAMILIAR_PARTS;
    d->count = 0;
    for (size_t turn = 0; turn < USUAL_PARTS; turn++)
        for (size_t i = 0; i < d->design.setting_count && d->count < most_folds; i++) {
            const nnbi_setting *setting = &d->design.settings[i];
            size_t parts = parts_of_levels(setting);
            double held = (double)turn / (double)parts;
            bool has_enough =
                held * (double)setting->count >= ENOUGH_RUNS && held * d->units >= ENOUGH_HELD_OUT;
            if (turn >= parts || has_enough)
                continue;
            d->settings[d->count] = setting;
            d->level_parts[d->count++] =
                turn % 2 ? parts / 2 - (turn + 1) / 2 : parts / 2 + turn / 2;
        }
}

static nnb_status study_table(dealer *d, size_t outputs) {
    nnbi_excerpt excerpt;
    NNBI_TRY(nnbi_take_excerpt(&excerpt, &d->pool, d->all, d->host));
    if (!nnbi_given(&d->all->groups)) {
        NNBI_TRY(nnbi_gather_inputs(&excerpt, &d->pool, d->host));
        d->next_row = nnbi_foresee_next_row(&excerpt, outputs, d->host);
        /* Fewer clumps of rows than this are populations, such as the classes themselves. */
        double fewest_points = 6 + (nnbi_has_hard_classes(d->all) ? (double)outputs : 0);
        NNBI_TRY(
            nnbi_agree(d->host, nnbi_find_design(&d->design, &d->pool, &excerpt, fewest_points)));
    }
    d->keys = excerpt.scratch;
    nnbi_gather_keys(&excerpt, hash_unit, d, d->keys, d->host);
    d->key_rows = nnbi_allocate(&d->pool, excerpt.rows, sizeof *d->key_rows);
    NNBI_TRY(nnbi_agree(d->host, d->pool.status));
    d->key_count = nnbi_sort_distinct(d->keys, excerpt.rows, d->key_rows);
    d->rows_a_key = (double)excerpt.rows / (double)d->key_count;
    /* A unit that is larger than the excerpt's blocks is in it, wherever its rows are. */
    const double large_unit = 64;
    d->units = (double)d->key_count;
    if ((double)excerpt.rows < large_unit * d->units)
        d->units *= d->all->all_rows / (double)excerpt.rows;
    return NNB_OK;
}

static nnb_status fill_folds(nnbi_folds *folds, nnbi_pool *pool, const dealer *d) {
    const nnbi_rows *rows = &d->all->rows;
    size_t most = rows->count * (folds->held_out ? 1 + d->design.setting_count : d->count);
    folds->index = nnbi_allocate_scratch(pool, most, sizeof *folds->index);
    folds->places = nnbi_allocate(pool, most + 1, sizeof *folds->places);
    NNBI_TRY(nnbi_agree(d->host, pool->status));
    folds->count = d->count;
    folds->own_rows = 0;
    for (size_t f = 0; f < d->count; f++) {
        size_t first = folds->own_rows;
        for (size_t i = 0; i < rows->count; i++) {
            size_t row = nnbi_row_at(rows, i);
            folds->places[folds->own_rows].say = 1;
            if (!folds->held_out || is_in_fold(d, row, nnbi_key_of(hash_unit(d, row)), f,
                                               &folds->places[folds->own_rows]))
                folds->index[folds->own_rows++] = row;
        }
        folds->rows[f] = (nnbi_rows){folds->index, first, folds->own_rows - first};
    }
    folds->all_rows = nnbi_total(d->host, (double)folds->own_rows);
    return NNB_OK;
}

static nnb_status deal(nnbi_folds *folds, nnbi_pool *pool, dealer *d) {
    *folds = (nnbi_folds){.held_out = d->next_row != NNBI_BY_HEART && d->units >= 2,
                          .rows_a_point = d->all->row_copies};
    if (!nnbi_given(&d->all->groups))
        folds->rows_a_point = d->all->all_rows / d->units;
    if (!folds->held_out) {
        d->count = d->all->all_rows <= ENOUGH_HELD_OUT ? STARTS : 1;
        return fill_folds(folds, pool, d);
    }
    folds->repeats_are_new = d->next_row == NNBI_NOISY_REPEATS && nnbi_has_hard_classes(d->all);
    folds->has_familiar_rows = d->design.setting_count > 0;
    (folds->has_familiar_rows ? deal_levels : deal_units)(d);
    return fill_folds(folds, pool, d);
}

nnb_status nnbi_make_folds(nnbi_folds *folds, nnbi_pool *pool, const nnbi_samples *all,
                           size_t outputs, nnbi_host *host, uint64_t seed) {
    dealer d = {.all = all, .host = host, .seed = nnbi_stream(seed, UINT64_MAX)};
    nnb_status status = study_table(&d, outputs);
    if (status == NNB_OK)
        status = deal(folds, pool, &d);
    nnbi_free_pool(&d.pool);
    return status;
}
