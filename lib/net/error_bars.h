/* What fitting error bars shares with giving them. */
#ifndef NNBI_ERROR_BARS_H
#define NNBI_ERROR_BARS_H

#include "net/tile.h"

/* A noise term's column for output k, in lane t of a tile that has its inputs and outputs. */
double nnbi_noise_column(const nnbi_tile *tile, size_t column, size_t k, size_t t);
/* j(i, t) for a posterior of one layer, `stride` wide. */
void nnbi_layer_features(const nnbi_tile *tile, double *j, size_t stride);

#endif
