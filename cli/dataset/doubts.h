/* Columns that may not be what they seem, which only the whole table shows. */
#ifndef DOUBTS_H
#define DOUBTS_H

#include "dataset/schema.h"

typedef struct column_watch column_watch;

column_watch *watch_columns(const schema *s);
/* After each row that is read. */
void watch_row(column_watch *columns, const row_source *source, const double *values);
/* Asks about a column that counts the rows, and about fill values. Makes those NaN if the user has
 * said so, and returns whether there were any. */
bool settle_doubts(const column_watch *columns, const row_source *source, double *values,
                   size_t rows);

#endif
