/* A header of several levels, as pandas writes for a MultiIndex and spreadsheets for merged cells.
 */
#ifndef LEVELS_H
#define LEVELS_H

#include "table/sample.h"

/* The records from `first` to before `data` are words. If they name the columns only together, sets
 * the names and returns where the data starts; otherwise returns NOT_FOUND. */
size_t read_levels(table *t, const reading *r, size_t first, size_t data, const text_set *expected);

#endif
