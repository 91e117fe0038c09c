/* Compressed columns: t = asinh((v - centre) / knee), which is linear within a knee of the centre
 * and a logarithm far from it. The kernels that load and store views know only the scaling that
 * follows, so the calls here then redo those columns. */
#ifndef NNBI_TRANSFORM_H
#define NNBI_TRANSFORM_H

#include "net/model.h"

#include <math.h>

/* dv/dt at a value; 1 in a plain column. */
static inline double nnbi_stretch(const nnbi_scaling *s, size_t column, double value) {
    return s->knee[column] > 0 ? hypot(s->knee[column], value - s->centre[column]) : 1;
}

/* t of one value. */
double nnbi_compressed(const nnbi_scaling *s, size_t column, double value);
/* The network's value for one of the caller's. */
static inline double nnbi_to_network(const nnbi_scaling *s, size_t column, double value) {
    return (nnbi_compressed(s, column, value) - s->offset[column]) * s->inverse[column];
}

/* The caller's value for one of the network's. */
double nnbi_from_network(const nnbi_scaling *s, size_t column, double h);

/* A change of units at one value, and its derivatives. */
typedef struct {
    double value, first, second, third;
} nnbi_change;

/* The first two derivatives of the network's input by the caller's. */
nnbi_change nnbi_change_in(const nnbi_scaling *s, size_t column, double value);
/* From the network's output to the caller's. */
nnbi_change nnbi_change_out(const nnbi_scaling *s, size_t column, double h);

/* Those compressed columns of some rows that lie in `columns` go to the same columns of `to`. */
void nnbi_compress_columns(const nnbi_scaling *s, const nnb_matrix *from, const nnbi_rows *rows,
                           nnbi_range columns, nnb_matrix to);
/* The compressed columns of the network's outputs go to the rows of `to` from `first` on. */
void nnbi_expand_columns(const nnbi_scaling *s, nnb_matrix from, const nnb_matrix *to,
                         size_t first);

#endif
