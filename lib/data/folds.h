/* The rows on which candidates are judged. A fold leaves a row about as far from the training rows
 * as a user's next one will be: it holds out whole groups, or points with all their copies, or the
 * levels of a setting. That is so on whatever ranks the rows are. */
#ifndef NNBI_FOLDS_H
#define NNBI_FOLDS_H

#include "data/samples.h"

enum { NNBI_MOST_FOLDS = 10, NNBI_CLUSTERS = 256 };

/* A row in one fold. */
typedef struct {
    uint8_t cluster; /* rows that were held out together, and so err together, have the same */
    /* Where levels are left out, a fold also holds out single rows from the levels that it trains
     * on. Those are familiar, and a row can be in the index once as each. */
    bool is_familiar;
    float say; /* a factor on its weight, in the choice among models */
} nnbi_place;

typedef struct {
    size_t count; /* that are used: enough to hold out a few hundred rows */
    /* If nothing can be held out, every fold trains on all rows and is judged on them, and the
     * folds are only different starts. */
    bool held_out;
    bool has_familiar_rows;
    bool repeats_are_new; /* rows that are the same were measured each by itself */
    double rows_a_point;  /* copies and near copies */
    size_t *index; /* this rank's rows, fold after fold; a row's place is its position here */
    nnbi_place *places;
    nnbi_rows rows[NNBI_MOST_FOLDS]; /* each fold's part of the index */
    size_t own_rows;                 /* their sum */
    double all_rows;                 /* and that of all ranks */
} nnbi_folds;

/* In the first `count` folds. */
static inline size_t nnbi_places_in(const nnbi_folds *folds, size_t count) {
    return folds->rows[count - 1].first + folds->rows[count - 1].count;
}

/* The samples are studied. Collective. */
nnb_status nnbi_make_folds(nnbi_folds *folds, nnbi_pool *pool, const nnbi_samples *all,
                           size_t outputs, nnbi_host *host, uint64_t seed);

#endif
