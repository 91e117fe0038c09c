/* A table's first records, split into cells, from which its layout is worked out. */
#ifndef SAMPLE_H
#define SAMPLE_H

#include "table/table.h"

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

/* ---- layout.c ---- */

/* Sets the separator, width, names and column types, and leaves next_sample at the first row of
 * data. */
void find_layout(table *t, const table_options *options, const text_set *expected);

/* ---- heading.c ---- */

static inline bool is_data(const table *t, const reading *r, size_t i) {
    return !is_comment(t->sample[i].text) && r->rows[i].count >= t->width &&
           r->rows[i].filled <= t->width;
}

size_t count_numbers(const row *cells);
const char *advice_on_heading(const table *t, size_t line);
/* Whether the record above `first` names all columns but one of row names. */
bool has_row_names(const table *t, const reading *r, size_t first, const table_options *options);
/* Sets the names, and returns where the data starts. `first` is the first record that spans the
 * table. */
size_t read_heading(table *t, const reading *r, size_t first, const table_options *options,
                    const text_set *expected);

#endif
