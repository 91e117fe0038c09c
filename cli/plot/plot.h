/* Pictures of a model's quality, as SVG. */
#ifndef PLOT_H
#define PLOT_H

#include "progress.h"
#include "quality/quality.h"

/* The learning curve, unless it is NULL, beside the confusion matrix, predicted against actual, or
 * the spectra of many targets. `rows` says which rows the quality is of. */
void write_plot(const char *path, const learning_curve *curve, const quality *q, const char *rows);

#endif
