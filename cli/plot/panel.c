#include "plot/panel.h"

#include "memory.h"
#include "output.h"
#include "text.h"

#include <float.h>
#include <math.h>
#include <string.h>

const char *const COLOURS[] = {"#1f6fb4", "#e07b1a", "#2e9447"};

void draw_text(FILE *svg, double x, double y, const char *attributes, const char *words, int most) {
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

void begin_panel(FILE *svg, size_t index, const char *title, const char *across, const char *up) {
    print_to(svg, "<g transform=\"translate(%zu 0)\">\n", index * PANEL_WIDTH);
    draw_text(svg, LEFT + SIDE / 2.0, TOP - 14, "\" font-weight=\"bold\" text-anchor=\"middle",
              title, 52);
    draw_text(svg, LEFT + SIDE / 2.0, PANEL_HEIGHT - 10, CENTRED, across, 48);
    draw_text(svg, 18, TOP + SIDE / 2.0, UPRIGHT, up, 48);
}

void end_panel(FILE *svg) {
    print_to(svg,
             "<rect x=\"%d\" y=\"%d\" width=\"%d\" height=\"%d\" fill=\"none\" "
             "stroke=\"#555\"/>\n</g>\n",
             LEFT, TOP, SIDE, SIDE);
}

void widen(axis *a, double value) {
    if (isfinite(value))
        *a = (axis){fmin(a->low, value), fmax(a->high, value)};
}

axis with_margin(axis a) {
    if (a.low > a.high)
        return (axis){0, 1};
    double margin = fmax(a.high / 25 - a.low / 25, fabs(a.low) * 1e-12);
    margin = a.high > a.low ? margin : fmax(fabs(a.low) / 10, 1);
    return (axis){a.low - margin, a.high + margin};
}

double x_of(axis a, double value) {
    return LEFT + SIDE * (value - a.low) / (a.high - a.low);
}

double y_of(axis a, double value) {
    return TOP + SIDE - (x_of(a, value) - LEFT);
}

static void tick(FILE *svg, axis a, double at, const char *label, bool upward) {
    double x = upward ? LEFT : x_of(a, at), y = upward ? y_of(a, at) : TOP;
    print_to(svg, "<path d=\"M%.1f %.1f%c%d\" stroke=\"#e4e4e4\"/>\n", x, y, upward ? 'h' : 'v',
             SIDE);
    draw_text(svg, upward ? x - 6 : x, upward ? y + 4 : y + SIDE + 16, upward ? RIGHT : CENTRED,
              label, 16);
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

double on_axis(double value, double knee) {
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

void draw_grid(FILE *svg, axis a, double knee, bool upward) {
    if (knee > 0)
        decade_ticks(svg, a, knee, upward);
    else
        ticks(svg, a, upward);
}

void widen_sizes(axis *sizes, double value) {
    if (value != 0)
        widen(sizes, fabs(value));
}

double knee_below(axis sizes) {
    if (sizes.high < 10 * sizes.low)
        return 0;
    return fmax(sizes.low / 10, fmax(sizes.high * 1e-300, DBL_MIN));
}

void draw_legend(FILE *svg, size_t series, const char *words) {
    draw_text(svg, LEFT + SIDE - 8, TOP + 18 + 16 * (double)series,
              format_text("\" fill=\"%s%s", COLOURS[series], RIGHT), words, 40);
}
