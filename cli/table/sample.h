/* A table's first records, split into cells, from which its layout is worked out. */
#ifndef SAMPLE_H
#define SAMPLE_H

#include "table/state.h"

/* The sample, split one way. */
typedef struct {
    char separator;
    row rows[SAMPLE_RECORDS];
    char *copies[SAMPLE_RECORDS];
    size_t width; /* the usual number of filled cells */
    size_t cells; /* the most that such a row has, with empty ones at its end */
    double agreement,
        numbers; /* the share of rows with that width, and of their cells that are numbers */
} reading;

static inline bool is_data(const table *t, const reading *r, size_t i) {
    return !is_comment(t->sample[i].text) && r->rows[i].count >= t->width &&
           r->rows[i].filled <= t->width;
}

#endif
