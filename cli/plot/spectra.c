#include "plot/spectra.h"

#include "memory.h"
#include "output.h"
#include "plot/panel.h"
#include "quality/figures.h"

/* Curves that share a panel, each with a value for every bin. */
typedef struct {
    size_t count, bins;
    double *values; /* a curve after the other */
    double knee;
    axis across, up;
} curves;

static curves new_curves(size_t count, size_t bins) {
    return (curves){count, bins, .values = resize(NULL, count * bins, sizeof(double))};
}

/* A logarithmic axis for the magnitudes in the first `count` curves. */
static double knee_of(const curves *c, size_t count) {
    axis sizes = EMPTY_AXIS;
    for (size_t i = 0; i < count * c->bins; i++)
        widen_sizes(&sizes, c->values[i]);
    return knee_below(sizes);
}

static void begin_curves(FILE *svg, size_t panel, curves *c, const schema *s, const char *title,
                         const char *up) {
    c->across = (axis){1, (double)c->bins};
    c->up = EMPTY_AXIS;
    for (size_t i = 0; i < c->count * c->bins; i++)
        widen(&c->up, on_axis(c->values[i], c->knee));
    c->up = with_margin(c->up);
    c->up.high += (c->up.high - c->up.low) / 8; /* room for the legend */
    begin_panel(svg, panel, title,
                format_text("target, from %s to %s", target_field(s, 0)->name,
                            target_field(s, c->bins - 1)->name),
                up);
    draw_grid(svg, c->across, 0, false);
    draw_grid(svg, c->up, c->knee, true);
}

/* A missing value breaks the line, and a value between two gaps is a dot. */
static void draw_line(FILE *svg, const curves *c, size_t curve, const char *colour,
                      const char *style) {
    print_to(svg,
             "<path fill=\"none\" stroke-linecap=\"round\" stroke-linejoin=\"round\" "
             "stroke=\"%s\" %s d=\"",
             colour, style);
    bool joined = false;
    for (size_t k = 0; k < c->bins; k++) {
        double y = y_of(c->up, on_axis(c->values[curve * c->bins + k], c->knee));
        if (isfinite(y))
            print_to(svg, joined ? "L%.2f %.1f" : "M%.2f %.1fh0", x_of(c->across, (double)k + 1),
                     y);
        joined = isfinite(y);
    }
    print_to(svg, "\"/>\n");
}

static void draw_rows(FILE *svg, size_t panel, const quality *q, bool relative, const char *rows) {
    size_t count = sample_size(q->rows, PLOTTED_SPECTRA), bins = q->schema->targets;
    curves c = new_curves(2 * count, bins);
    for (size_t i = 0; i < count * bins; i++) {
        c.values[i] = q->spectra[i].actual;
        c.values[count * bins + i] = q->spectra[i].predicted;
    }
    c.knee = relative ? knee_of(&c, count) : 0;
    begin_curves(svg, panel, &c, q->schema, format_text("%zu of %zu %s", count, q->rows, rows),
                 "value");
    for (size_t i = 0; i < count; i++) {
        draw_line(svg, &c, i, COLOURS[i], "stroke-width=\"5\" stroke-opacity=\"0.3\"");
        draw_line(svg, &c, count + i, COLOURS[i], "stroke-width=\"1.2\"");
    }
    draw_text(svg, LEFT + SIDE - 8, TOP + 18, RIGHT, "broad: actual; thin: predicted", 40);
    end_panel(svg);
}

static void draw_errors(FILE *svg, size_t panel, const quality *q, bool relative,
                        const char *rows) {
    size_t bins = q->schema->targets;
    curves c = new_curves(2, bins);
    for (size_t k = 0; k < bins; k++) {
        figures f = figures_of_target(q, k);
        c.values[k] = relative ? f.median_relative_error : f.rmse;
        c.values[bins + k] = relative ? f.worst_relative_error : f.worst_error;
    }
    c.knee = knee_of(&c, c.count);
    begin_curves(svg, panel, &c, q->schema,
                 format_text("Error by target, on %zu %s", q->rows, rows),
                 relative ? "relative error" : "error");
    for (size_t curve = 0; curve < c.count; curve++)
        draw_line(svg, &c, curve, COLOURS[curve], "stroke-width=\"1.5\"");
    draw_legend(svg, 0, relative ? "median" : "RMSE");
    draw_legend(svg, 1, "worst");
    end_panel(svg);
}

void draw_spectra(FILE *svg, size_t first_panel, const quality *q, const char *rows) {
    bool relative = figures_of_all(q).wide_targets == q->schema->targets;
    draw_rows(svg, first_panel, q, relative, rows);
    draw_errors(svg, first_panel + 1, q, relative, rows);
}
