/* Files whose rows are joined, though their headings put the columns in different orders. */
#ifndef JOINS_H
#define JOINS_H

#include "dataset/schema.h"

/* After a table's columns are matched. Fails if they are taken in the first file's order, but a
 * line of the heading has that file's words in another. */
void check_join(row_source *source);

#endif
