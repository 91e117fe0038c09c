/* A tally of how well a model predicts rows whose targets are known. It does not grow with them. */
#ifndef QUALITY_H
#define QUALITY_H

#include "dataset/schema.h"
#include "shared/measures.h"

#include <nnblas.h>

enum { PLOTTED_POINTS = 2000, PLOTTED_TARGETS = 3, PLOTTED_SPECTRA = 3 };

typedef struct {
    double actual, predicted;
} value_pair;

typedef struct {
    size_t rows; /* in which it was measured */
    double squared_error, absolute_error, worst_error;
    double mean, spread; /* of the actual values, by Welford's method */
    bool compressed;
    /* Of the values that are not zero */
    size_t nonzero;
    double extents[NNBI_EXTENTS], worst_relative_error;
    double *relative_errors; /* a random sample */
    /* Where they apply */
    size_t bars, covered; /* values that had an error bar, and that lay within it */
    size_t slopes;
    double squared_slope_error;
    size_t right; /* answers of yes or no */
    double log_loss;
} target_tally;

typedef struct {
    const schema *schema;
    size_t rows, inputs, outputs;
    bool logarithms; /* the outputs are those of probabilities */
    size_t classes, right;
    size_t *confusion; /* actual × predicted; NULL past CLASS_LIMIT */
    double log_loss;   /* of classes; a sum over the rows, as in a target's tally */
    target_tally *targets;
    size_t sample_room; /* for each target's relative errors */
    /* As the library found them by cross-validation, for all targets together; or NaN. */
    double fit_slope_error, fit_coverage;
    /* Random samples of the rows: their first targets, and all the targets of a few. */
    value_pair points[PLOTTED_POINTS][PLOTTED_TARGETS];
    value_pair *spectra;
    unsigned short random_state[3];
} quality;

quality *new_quality(const schema *s, const nnb_model *net);
/* Each row starts with the model's inputs, the targets, and any slopes that the schema has. */
void assess(quality *q, const nnb_model *net, nnb_matrix rows);
/* The same from a fit's held-out predictions, which are NaN for the rows that have none. */
void assess_predictions(quality *q, nnb_matrix rows, nnb_matrix outputs,
                        const nnb_fit_report *report);

/* How many of `seen` a sample holds. */
static inline size_t sample_size(size_t seen, size_t room) {
    return seen < room ? seen : room;
}

#endif
