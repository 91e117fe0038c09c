/* The rows on which candidates are judged. Rows with the same inputs are in one fold, on whatever
 * rank they are. */
#ifndef NNBI_FOLDS_H
#define NNBI_FOLDS_H

#include "data/samples.h"

enum { NNBI_MOST_FOLDS = 10 };

typedef struct {
    size_t count; /* that are used: enough to hold out a few hundred rows */
    /* If nothing can be held out, every fold trains on all rows and is judged on them, and the
     * folds are only different starts. */
    bool held_out;
    const size_t *index; /* this rank's rows, fold after fold; a row's place is its position here */
    nnbi_rows rows[NNBI_MOST_FOLDS]; /* each fold's part of that */
    size_t own_rows;                 /* their sum */
    double all_rows;                 /* and that of all ranks */
} nnbi_folds;

/* In the first `count` folds. */
static inline size_t nnbi_places_in(const nnbi_folds *folds, size_t count) {
    return folds->rows[count - 1].first + folds->rows[count - 1].count;
}

/* Collective. */
nnb_status nnbi_make_folds(nnbi_folds *folds, nnbi_pool *pool, const nnbi_samples *all,
                           const nnbi_summary *inputs, nnbi_host *host, uint64_t seed);
/* Whether so many different rows can tell noise from signal. A class tells less than a value. */
static inline bool nnbi_can_judge(const nnbi_samples *samples, double distinct_rows) {
    return distinct_rows > (nnbi_has_hard_classes(samples) ? 29.5 : 5.5);
}

#endif
