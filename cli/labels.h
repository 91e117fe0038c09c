/* A schema, kept in a model's labels. */
#ifndef LABELS_H
#define LABELS_H

#include "table/schema.h"

#include <nnblas.h>

void label_model(nnb_model *net, const schema *s);
/* A model without labels takes its inputs in order, then its targets. One with a sigmoid or softmax
 * output classifies, into classes numbered from 0. */
schema schema_of_model(const nnb_model *net);

nnb_transform *transforms_of(const nnb_model *net, nnb_side side);

#endif
