/* A training table in memory. */
#ifndef DATASET_H
#define DATASET_H

#include "table/schema.h"

#include <stdint.h>

typedef struct {
    schema schema;
    double *values; /* a row is the model's inputs, then the targets or the class */
    size_t rows, inputs, width;
    size_t incomplete; /* rows that were dropped */
} dataset;

/* Reads the source's files, the first of which is open. Categories come out sorted. */
dataset read_dataset(row_source *source, const column_choices *choices);
/* Takes the slopes out of the rows and the schema, and returns them; NULL if there are none. */
double *take_slopes(dataset *d);
/* Moves a random fraction of the rows, or of each class, to the end. Returns how many. */
size_t hold_out_rows(dataset *d, double fraction, uint64_t seed);

#endif
