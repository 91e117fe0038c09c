/* Where format version 1 differs from the present one. */
#ifndef NNBI_VERSION_1_H
#define NNBI_VERSION_1_H

#include "fit/training.h"

/* The names of a training's scalars in version 1, in its order. */
void nnbi_version_1_scalars(nnbi_scalars *scalars);
/* Turns those, once they are read, into today's. */
void nnbi_upgrade_scalars(nnbi_scalars *scalars);
/* Once the model is read. */
nnb_status nnbi_upgrade_model(nnb_model *net);

#endif
