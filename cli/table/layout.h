/* Works out a table's layout from its sample, and refuses to guess where that leaves a doubt. */
#ifndef LAYOUT_H
#define LAYOUT_H

#include "table/state.h"

/* Sets the separator, width, names and column types, and leaves next_sample at the first row of
 * data. */
void find_layout(table *t, const table_options *options, const text_set *expected);

#endif
