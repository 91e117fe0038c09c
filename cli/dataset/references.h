/* The columns that a flag refers to, by name, by number or as a range of numbers. */
#ifndef REFERENCES_H
#define REFERENCES_H

#include "table/table.h"

/* An item is a column, whose name may hold commas; or a range, as 7-20 is; or a list of those. The
 * result ends with NOT_FOUND. */
size_t *find_columns(const table *t, char *const *items, const char *flag);
/* Gives them a letter, in place of the i that each has. */
void mark_columns(char *marks, char mark, const table *t, char *const *items, const char *flag);
char *name_of(const table *t, size_t j);

#endif
