/* Choosing a training table's columns. */
#ifndef SELECTION_H
#define SELECTION_H

#include "dataset/schema.h"

/* From the first training file. */
schema schema_of_table(const table *t, const column_choices *choices);
/* The folded names that would mark a header. */
text_set names_in_choices(const column_choices *choices);

#endif
