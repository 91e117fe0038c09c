/* Smaller networks inside a larger architecture, so that a model of a given shape can be their
 * average, or a straight line. All have the same inputs, outputs and scaling. */
#ifndef NNBI_EMBED_H
#define NNBI_EMBED_H

#include "net/model.h"

/* A member becomes the average of `count` networks of its depth, side by side. Units that are left
 * over keep their incoming weights, so that training can bring them to life. */
void nnbi_embed_parts(nnb_model *net, size_t member, nnb_model *const *parts, size_t count);

/* The fewest units of each hidden layer that carry one output of a line. */
enum { NNBI_UNITS_A_LINE = 2 };

/* A member becomes a network without hidden layers: exactly for ReLU and its smooth kin, and
 * otherwise to within about 1% inside the data. Its weights are of ordinary size, so that any
 * solver can go on from them. */
void nnbi_embed_line(nnb_model *net, size_t member, const nnb_model *line);

#endif
