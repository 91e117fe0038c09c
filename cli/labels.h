/* A schema, kept in a model's labels. */
#ifndef LABELS_H
#define LABELS_H

#include "dataset/schema.h"

#include <nnblas.h>

void label_model(nnb_model *net, const schema *s);
/* A model without labels takes its inputs in order, then its targets. One whose outputs are those
 * of a sigmoid or softmax, unscaled, classifies, into classes numbered from 0. */
schema schema_of_model(const nnb_model *net);

#endif
