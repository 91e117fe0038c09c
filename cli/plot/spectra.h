/* Many targets, drawn as the bins of a spectrum. */
#ifndef SPECTRA_H
#define SPECTRA_H

#include "quality/quality.h"

#include <stdio.h>

enum { SPECTRA_PANELS = 2 };

/* A few rows, actual and predicted; and beside them the error of each bin. */
void draw_spectra(FILE *svg, size_t first_panel, const quality *q, const char *rows);

#endif
