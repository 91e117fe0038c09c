/* Predictions for rows that an index names, which are copied together a few at a time. */
#ifndef NNBI_INDEXED_H
#define NNBI_INDEXED_H

#include "net/model.h"

/* For some rows of x, dense arrays of rows × outputs: the predictions and, unless that is NULL,
 * the standard deviations of an observation. */
nnb_status nnbi_predict_indexed(const nnb_model *net, const nnb_matrix *x, nnbi_rows rows,
                                double *y, double *std);

#endif
