#include "plot.h"

#include "memory.h"
#include "output.h"

#include <float.h>
#include <math.h>
#include <string.h>

/* A panel, and the square inside it that holds the data. */
enum {
    PANEL_WIDTH = 440,
    PANEL_HEIGHT = 430,
    LEFT = 95,
    TOP = 40,
    SIDE = 320,
    DRAWN_CLASSES = 100
};
static const char *const COLOURS[] = {"#1f6fb4", "#e07b1a"};

/* At most `most` characters of it, escaped. */
static void text(FILE *svg, double x, double y, const char *attributes, const char *words,
                 int most) {
    print_to(svg, "<text transform=\"translate(%.1f %.1f)%s\">", x, y, attributes);
    char *shown = printable(words);
    for (const char *c = shown; *c; c++) {
        if ((*c & 0xc0) != 0x80 && most-- == 0) {
            print_to(svg, "…");
            break;
        }
        print_to(svg, strchr("<>&\"", *c) ? "&#%d;" : "%c", *c);
    }
    print_to(svg, "</text>\n");
    release(shown);
}

/* These close the transform's quote, and leave the last attribute's open. */
static const char CENTRED[] = "\" text-anchor=\"middle", RIGHT[] = "\" text-anchor=\"end";
static const char UPRIGHT[] = " rotate(-90)\" text-anchor=\"middle",
                  SLANTED[] = " rotate(-40)\" text-anchor=\"end";

static void begin_panel(FILE *svg, size_t index, const char *title, const char *across,
                        const char *up) {
    print_to(svg, "<g transform=\"translate(%zu 0)\">\n", index * PANEL_WIDTH);
    text(svg, LEFT + SIDE / 2.0, TOP - 14, "\" font-weight=\"bold\" text-anchor=\"middle", title,
         52);
    text(svg, LEFT + SIDE / 2.0, PANEL_HEIGHT - 10, CENTRED, across, 48);
    text(svg, 18, TOP + SIDE / 2.0, UPRIGHT, up, 48);
}

static void end_panel(FILE *svg) {
    print_to(svg,
             "<rect x=\"%d\" y=\"%d\" width=\"%d\" height=\"%d\" fill=\"none\" "
             "stroke=\"#555\"/>\n</g>\n",
             LEFT, TOP, SIDE, SIDE);
}

typedef struct {
    double low, high;
} axis;

static void include(axis *a, double value) {
    if (isfinite(value))
        *a = (axis){fmin(a->low, value), fmax(a->high, value)};
}

static axis with_margin(axis a) {
    if (a.low > a.high)
        return (axis){0, 1};
    double margin = fmax(a.high / 25 - a.low / 25, fabs(a.low) * 1e-12);
    margin = a.high > a.low ? margin : fmax(fabs(a.low) / 10, 1);
    return (axis){a.low - margin, a.high + margin};
}

static double x_of(axis a, double value) {
    return LEFT + SIDE * (value - a.low) / (a.high - a.low);
}

static double y_of(axis a, double value) {
    return TOP + SIDE - (x_of(a, value) - LEFT);
}

static void tick(FILE *svg, axis a, double at, const char *label, bool upward) {
    double x = upward ? LEFT : x_of(a, at), y = upward ? y_of(a, at) : TOP;
    print_to(svg, "<path d=\"M%.1f %.1f%c%d\" stroke=\"#e4e4e4\"/>\n", x, y, upward ? 'h' : 'v',
             SIDE);
    text(svg, upward ? x - 6 : x, upward ? y + 4 : y + SIDE + 16, upward ? RIGHT : CENTRED, label,
         16);
}

/* Grid lines at round numbers. */
static void ticks(FILE *svg, axis a, bool upward) {
    double rough = (a.high - a.low) / 5, unit = pow(10, floor(log10(rough)));
    double step = unit * (rough > 2 * unit ? 5 : 2);
    if (rough > 5 * unit)
        step = 10 * unit;
    int digits = (int)fmax(6, log10(fmax(fabs(a.low), fabs(a.high)) / unit) + 2);
    for (int i = 0; i < 12 && (ceil(a.low / step) + i) * step <= a.high; i++) {
        double value = (ceil(a.low / step) + i) * step + 0.0;
        tick(svg, a, value, format_text("%.*g", digits, value), upward);
    }
}

static void draw_curve(FILE *svg, const learning_curve *curve) {
    static const char *const names[] = {"training rows, with the penalty", "validation rows"};
    axis epochs = {0, 1}, losses = {INFINITY, -INFINITY};
    for (size_t i = 0; i < 2 * curve->count; i++) {
        include(&epochs, curve->points[i / 2].epoch);
        include(&losses, log10(curve->points[i / 2].losses[i % 2]));
    }
    losses = with_margin(losses);
    begin_panel(svg, 0, "Learning curve", "epoch", "log10 of the loss");
    ticks(svg, epochs, false);
    ticks(svg, losses, true);
    for (size_t series = 0; series < 2; series++) {
        size_t drawn = 0;
        print_to(svg, "<polyline fill=\"none\" stroke-width=\"2\" stroke=\"%s\" points=\"",
                 COLOURS[series]);
        for (size_t i = 0; i < curve->count; i++) {
            double loss = log10(curve->points[i].losses[series]);
            if (isfinite(loss))
                print_to(svg, "%s%.1f,%.1f", drawn++ ? " " : "",
                         x_of(epochs, curve->points[i].epoch), y_of(losses, loss));
        }
        print_to(svg, "\"/>\n");
        if (drawn)
            text(svg, LEFT + SIDE - 8, TOP + 18 + 16 * (double)series,
                 format_text("\" fill=\"%s%s", COLOURS[series], RIGHT), names[series], 40);
    }
    end_panel(svg);
}

/* log₁₀(|v| / knee), with v's sign, and turning straight inside the knee; v itself for a knee of 0.
 */
static double on_axis(double value, double knee) {
    return knee > 0 ? asinh(value / knee / 2) / M_LN10 : value;
}

static void decade_ticks(FILE *svg, axis a, double knee, bool upward) {
    int step = (int)ceil((a.high - a.low) / 7),
        last = (int)fmin(log10(knee) + fmax(a.high, -a.low), 307);
    if (a.low < 0 && a.high > 0)
        tick(svg, a, 0, "0", upward);
    for (int power = (int)ceil((log10(knee) + 0.5 * step * (a.low < 0)) / step) * step;
         power <= last; power += step)
        for (int sign = -1; sign <= 1; sign += 2) {
            double value = sign * pow(10, power), at = on_axis(value, knee);
            if (at >= a.low && at <= a.high)
                tick(svg, a, at, format_text("%g", value), upward);
        }
}

/* A compressed target gets logarithmic axes, whose knee lies below all its values but 0. */
static double knee_for(const quality *q, size_t k, size_t count) {
    double least = INFINITY, most = 0;
    for (size_t i = 0; q->errors[k].compressed && i < count; i++)
        if (fabs(q->points[i][k][0]) > 0) {
            least = fmin(least, fabs(q->points[i][k][0]));
            most = fmax(most, fabs(q->points[i][k][0]));
        }
    return most >= 10 * least ? fmax(least / 10, fmax(most * 1e-300, DBL_MIN)) : 0;
}

static char *scatter_title(const quality *q, size_t k, const char *rows) {
    char *count = format_text("%zu %s", q->errors[k].rows, rows);
    if (q->schema->fields[q->schema->inputs + k].yes_no)
        return format_text("Accuracy %.1f%% on %s", 100 * accuracy_of(q, k), count);
    if (q->errors[k].compressed)
        return format_text("Median error %.2g%% on %s", 100 * median_relative_error(q, k), count);
    return format_text("RMSE %.3g on %s", rmse_of(q, k), count);
}

static void draw_scatter(FILE *svg, size_t panel, const quality *q, size_t k, const char *rows) {
    const char *name = q->schema->fields[q->schema->inputs + k].name;
    size_t count = q->rows < PLOTTED_POINTS ? q->rows : PLOTTED_POINTS;
    double knee = knee_for(q, k, count);
    axis both = {INFINITY, -INFINITY};
    for (size_t i = 0; i < 2 * count; i++)
        include(&both, on_axis(q->points[i / 2][k][i % 2], knee));
    both = with_margin(both);
    begin_panel(svg, panel, scatter_title(q, k, rows), format_text("actual %s", name),
                format_text("predicted %s", name));
    for (int upward = 0; upward < 2; upward++)
        if (knee > 0)
            decade_ticks(svg, both, knee, upward);
        else
            ticks(svg, both, upward);
    print_to(svg,
             "<path d=\"M%d %dl%d -%d\" stroke=\"#888\"/>\n<g fill=\"%s\" fill-opacity=\"0.45\">\n",
             LEFT, TOP + SIDE, SIDE, SIDE, COLOURS[0]);
    for (size_t i = 0; i < count; i++) {
        double x = x_of(both, on_axis(q->points[i][k][0], knee)),
               y = y_of(both, on_axis(q->points[i][k][1], knee));
        if (isfinite(x) && isfinite(y))
            print_to(svg, "<circle cx=\"%.1f\" cy=\"%.1f\" r=\"2.5\"/>\n", x, y);
    }
    print_to(svg, "</g>\n");
    end_panel(svg);
}

/* A cell's shade is its share of the actual class. */
static void draw_confusion(FILE *svg, size_t panel, const quality *q, const char *rows) {
    char *const *names = q->schema->fields[q->schema->inputs].categories.texts;
    size_t classes = q->confusion ? (size_t)fmin((double)q->classes, DRAWN_CLASSES) : 0;
    double cell = SIDE / (double)(classes ? classes : 1);
    begin_panel(svg, panel,
                format_text("Accuracy %.1f%% on %zu %s", 100.0 * (double)q->right / (double)q->rows,
                            q->rows, rows),
                "predicted class",
                classes < q->classes ? format_text("actual class (the first %zu)", classes)
                                     : "actual class");
    for (size_t actual = 0; actual < classes; actual++) {
        const size_t *counts = q->confusion + actual * q->classes;
        double total = 0, middle = ((double)actual + 0.5) * cell;
        for (size_t c = 0; c < q->classes; c++)
            total += (double)counts[c];
        for (size_t c = 0; c < classes; c++) {
            double x = LEFT + (double)c * cell, share = counts[c] ? (double)counts[c] / total : 0;
            if (counts[c])
                print_to(svg,
                         "<rect x=\"%.1f\" y=\"%.1f\" width=\"%.1f\" height=\"%.1f\" fill=\"%s\" "
                         "fill-opacity=\"%.2f\"/>\n",
                         x, TOP + middle - cell / 2, cell, cell, COLOURS[0], 0.05 + 0.95 * share);
            if (classes <= 10)
                text(svg, x + cell / 2, TOP + middle + 4,
                     format_text("\" fill=\"%s%s", share > 0.6 ? "white" : "black", CENTRED),
                     format_text("%zu", counts[c]), 20);
        }
        if (actual % ((classes + 23) / 24) != 0)
            continue;
        bool fits = display_width(names[actual]) * 7 < cell && display_width(names[actual]) <= 9;
        text(svg, LEFT - 6, TOP + middle + 4, RIGHT, names[actual], 9);
        text(svg, LEFT + middle, TOP + SIDE + 15, fits ? CENTRED : SLANTED, names[actual], 9);
    }
    end_panel(svg);
}

void write_plot(const char *path, const learning_curve *curve, const quality *q, const char *rows) {
    size_t first = curve != NULL,
           results = q->schema->targets < PLOTTED_TARGETS ? q->schema->targets : PLOTTED_TARGETS;
    size_t width = (first + results) * PANEL_WIDTH;
    FILE *svg = begin_output();
    print_to(
        svg,
        "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%zu\" height=\"%d\" viewBox=\"0 0 %zu "
        "%d\" "
        "font-family=\"sans-serif\" font-size=\"12\">\n<rect width=\"100%%\" height=\"100%%\" "
        "fill=\"white\"/>\n",
        width, PANEL_HEIGHT, width, PANEL_HEIGHT);
    if (curve)
        draw_curve(svg, curve);
    for (size_t k = 0; k < results; k++)
        if (q->classes)
            draw_confusion(svg, first, q, rows);
        else
            draw_scatter(svg, first + k, q, k, rows);
    print_to(svg, "</svg>\n");
    finish_output(svg, path);
}
