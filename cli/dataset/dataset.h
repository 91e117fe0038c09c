/* A training table in memory. */
#ifndef DATASET_H
#define DATASET_H

#include "dataset/schema.h"

#include <stdint.h>

typedef struct {
    schema schema;
    double *values; /* a row is the model's inputs, the targets or the class, and the extras */
    size_t rows, inputs, width;
    size_t incomplete; /* rows that were dropped */
} dataset;

/* Reads the source's files, the first of which is open. Categories that are learnt come out sorted.
 * A target that was not measured is NaN. */
dataset read_dataset(row_source *source, schema s);

/* These move about that fraction of the rows to the end, and return how many. Groups stay whole. */
/* At random, and without groups from each class. A class always keeps a row to train on. */
size_t hold_out_rows(dataset *d, double fraction, uint64_t seed);
/* The last rows, or the groups that end last. */
size_t hold_out_last(dataset *d, double fraction);

#endif
