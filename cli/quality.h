/* How well a model predicts rows whose targets are known. */
#ifndef QUALITY_H
#define QUALITY_H

#include "dataset/schema.h"

#include <jansson.h>
#include <nnblas.h>

enum { PLOTTED_POINTS = 2000, PLOTTED_TARGETS = 3 };

typedef struct {
    size_t rows, right; /* in which it was measured; and with the right yes or no */
    double squared_error, absolute_error;
    bool compressed;
    double mean, spread; /* of the actual values, by Welford's method */
} target_errors;

typedef struct {
    const schema *schema;
    size_t rows;
    size_t classes, right;
    size_t *confusion; /* actual × predicted; NULL past CLASS_LIMIT */
    target_errors *errors;
    double *relative_errors; /* of the same sample as `points`, a target after the other */
    double points[PLOTTED_POINTS][PLOTTED_TARGETS][2]; /* a random sample: actual and predicted */
    unsigned short random_state[3];
} quality;

quality *new_quality(const schema *s, const nnb_model *net);
/* Each row starts with the model's inputs, and then the targets. */
void assess(quality *q, const nnb_model *net, nnb_matrix rows);
/* The same from the outputs for each row, which are NaN where there are none. Returns the rows. */
size_t assess_predictions(quality *q, const nnb_model *net, nnb_matrix rows, nnb_matrix outputs);
/* Of a target that is yes or no. */
double accuracy_of(const quality *q, size_t target);
double median_relative_error(const quality *q, size_t target);
double rmse_of(const quality *q, size_t target);
void print_quality(const quality *q);
json_t *quality_json(const quality *q);

/* Rows at a time, so that a block of that width stays small. */
static inline size_t block_rows(size_t width) {
    return width > 1 << 13 ? 16 : (1 << 17) / width;
}

#endif
