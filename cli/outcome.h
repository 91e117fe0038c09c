/* What a fit has given: its quality, and on which rows that was measured. */
#ifndef OUTCOME_H
#define OUTCOME_H

#include "arguments.h"
#include "dataset/dataset.h"
#include "quality/quality.h"

typedef enum { ON_TRAINING_ROWS, BY_CROSS_VALIDATION, ON_ROWS_KEPT_OUT } scoring;

typedef struct {
    const arguments *arguments;
    const dataset *data;
    size_t trained; /* the first so many rows */
    nnb_fit_report report;
    nnb_trial trials[NNB_MOST_TRIALS];
    /* From measure_quality */
    quality *quality;
    scoring scored;
} outcome;

/* `predictions` are the fit's held-out ones, or NNB_NONE. */
void measure_quality(outcome *o, const nnb_model *net, nnb_matrix predictions);
/* Such as "held-out rows". */
const char *name_scored_rows(const outcome *o);
void print_outcome(const outcome *o, const nnb_model *net);
void print_outcome_as_json(const outcome *o, const nnb_model *net);

#endif
