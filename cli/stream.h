/* Rows on their way to a model, a block at a time. */
#ifndef STREAM_H
#define STREAM_H

#include "arguments.h"

typedef struct {
    nnb_model *net;
    schema schema;
    row_source source;
    size_t inputs, outputs, width; /* a row of the block is the inputs, targets and slopes */
    size_t capacity, rows;
    double *block, *values;
    bool *incomplete;   /* for each row of the block */
    size_t *empty_rows; /* before each; the source has those before the end */
    bool ended;
} stream;

stream *open_stream(const arguments *a, bool with_targets);
/* False at the end. A prediction keeps an incomplete row's place; an evaluation drops it. */
bool read_block(stream *s);

#endif
