/* Smaller networks inside a larger architecture, so that a model of a given shape can be their
 * average, or a straight line. All have the same inputs, outputs and scaling. */
#ifndef NNBI_EMBED_H
#define NNBI_EMBED_H

#include "net/model.h"

/* A member becomes the average of `count` networks of its depth, side by side. Units that are left
 * over keep their incoming weights, so that training can bring them to life. */
void nnbi_embed_parts(nnb_model *net, size_t member, nnb_model *const *parts, size_t count);
/* A member becomes a network without hidden layers. Each hidden layer needs a unit for each
 * output, which is held to the straightest stretch of its activation. */
void nnbi_embed_line(nnb_model *net, size_t member, const nnb_model *line);

#endif
