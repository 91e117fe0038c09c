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
    nnbi_rows rows[NNBI_MOST_FOLDS]; /* this rank's, one after the other in one index */
    size_t own_rows;                 /* their sum */
    double all_rows;                 /* and that of all ranks */
} nnbi_folds;

/* Collective. */
nnb_status nnbi_make_folds(nnbi_folds *folds, nnbi_pool *pool, const nnbi_samples *all,
                           const nnbi_summary *inputs, nnbi_host *host, uint64_t seed);
/* Whether so many different rows can tell noise from signal. A class tells less than a value. */
static inline bool nnbi_can_judge(const nnbi_samples *samples, double distinct_rows) {
    return distinct_rows > (samples->probabilities && samples->entropy == 0 ? 29.5 : 5.5);
}

#endif
