/* What stands above the data: titles, comments, names and units. */
#ifndef HEADING_H
#define HEADING_H

#include "table/sample.h"

const char *advice_on_heading(const table *t, size_t line);
/* Whether the record above `first` names all columns but one of row names. */
bool has_row_names(const table *t, const reading *r, size_t first, const table_options *options);
/* Sets the names, and returns where the data starts. `first` is the first record that spans the
 * table. */
size_t read_heading(table *t, const reading *r, size_t first, const table_options *options,
                    const text_set *expected);

#endif
