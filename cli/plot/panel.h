/* The parts of a plot's panel: its frame, axes and text. */
#ifndef PANEL_H
#define PANEL_H

#include <math.h>
#include <stdio.h>

/* A panel, and the square inside it that holds the data. */
enum { PANEL_WIDTH = 440, PANEL_HEIGHT = 430, LEFT = 95, TOP = 40, SIDE = 320 };

extern const char *const COLOURS[3];

/* Attributes of a text. They close its transform's quote, and leave the last attribute's open. */
#define CENTRED "\" text-anchor=\"middle"
#define RIGHT "\" text-anchor=\"end"
#define UPRIGHT " rotate(-90)" CENTRED
#define SLANTED " rotate(-40)" RIGHT

/* At most `most` characters of it, escaped. */
void draw_text(FILE *svg, double x, double y, const char *attributes, const char *words, int most);
void draw_legend(FILE *svg, size_t series, const char *words);
void begin_panel(FILE *svg, size_t index, const char *title, const char *across, const char *up);
void end_panel(FILE *svg);

typedef struct {
    double low, high;
} axis;

#define EMPTY_AXIS ((axis){INFINITY, -INFINITY})

/* So that it holds the value, if that is finite. */
void widen(axis *a, double value);
axis with_margin(axis a);
double x_of(axis a, double value);
double y_of(axis a, double value);

/* Likewise for its magnitude, unless that is 0. */
void widen_sizes(axis *sizes, double value);
/* For a logarithmic axis that shows those magnitudes; 0 if they span less than a decade. */
double knee_below(axis sizes);
/* log₁₀(|v| / knee), with v's sign, and turning straight inside the knee; v for a knee of 0. */
double on_axis(double value, double knee);
/* Lines and labels, for an axis of what on_axis gives. */
void draw_grid(FILE *svg, axis a, double knee, bool upward);

#endif
