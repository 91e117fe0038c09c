/* The columns that a prediction does not need: slopes, measurement errors, weights and groups. */
#ifndef EXTRAS_H
#define EXTRAS_H

#include "dataset/schema.h"

void mark_extras(char *layout, const table *t, const column_choices *choices);
/* After the inputs and the targets. */
void add_extras(schema *s, const table *t, const column_choices *choices);
/* Once the categories are known. */
void check_slope_count(const schema *s);
/* For more training of a model, whose schema has none. `used` is from names_in_schema. */
void extend_schema(schema *s, const text_set *used, const table *t, const column_choices *choices);

#endif
