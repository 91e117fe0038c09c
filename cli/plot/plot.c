#include "plot/plot.h"

#include "output.h"
#include "plot/panel.h"
#include "plot/spectra.h"
#include "quality/figures.h"

enum { DRAWN_CLASSES = 100 };

static void draw_curve(FILE *svg, const learning_curve *curve) {
    static const char *const names[] = {"training rows, with the penalty", "validation rows"};
    axis epochs = {0, 1}, losses = EMPTY_AXIS;
    for (size_t i = 0; i < 2 * curve->count; i++) {
        widen(&epochs, curve->points[i / 2].epoch);
        widen(&losses, log10(curve->points[i / 2].losses[i % 2]));
    }
    losses = with_margin(losses);
    begin_panel(svg, 0, "Learning curve", "epoch", "log10 of the loss");
    draw_grid(svg, epochs, 0, false);
    draw_grid(svg, losses, 0, true);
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
            draw_legend(svg, series, names[series]);
    }
    end_panel(svg);
}

static char *describe_accuracy(const figures *f) {
    return format_text("Accuracy %.1f%%", 100 * rounded_share(f->accuracy, 3));
}

/* A compressed target gets logarithmic axes, whose knee lies below all its values but 0. */
static double knee_for(const quality *q, size_t k, size_t count) {
    axis sizes = EMPTY_AXIS;
    for (size_t i = 0; q->targets[k].compressed && i < count; i++)
        widen_sizes(&sizes, q->points[i][k].actual);
    return knee_below(sizes);
}

static char *scatter_title(const quality *q, size_t k, const char *rows) {
    figures f = figures_of_target(q, k);
    char *count = format_text("%zu %s", q->targets[k].rows, rows);
    if (f.answers > 0)
        return format_text("%s on %s", describe_accuracy(&f), count);
    if (q->targets[k].compressed && f.wide_targets > 0)
        return format_text("Median error %.2g%% on %s", 100 * f.median_relative_error, count);
    return format_text("RMSE %.3g on %s", f.rmse, count);
}

static void draw_scatter(FILE *svg, size_t panel, const quality *q, size_t k, const char *rows) {
    const char *name = target_field(q->schema, k)->name;
    size_t count = sample_size(q->rows, PLOTTED_POINTS);
    double knee = knee_for(q, k, count);
    axis both = EMPTY_AXIS;
    for (size_t i = 0; i < count; i++) {
        widen(&both, on_axis(q->points[i][k].actual, knee));
        widen(&both, on_axis(q->points[i][k].predicted, knee));
    }
    both = with_margin(both);
    begin_panel(svg, panel, scatter_title(q, k, rows), format_text("actual %s", name),
                format_text("predicted %s", name));
    draw_grid(svg, both, knee, false);
    draw_grid(svg, both, knee, true);
    print_to(svg,
             "<path d=\"M%d %dl%d -%d\" stroke=\"#888\"/>\n<g fill=\"%s\" fill-opacity=\"0.45\">\n",
             LEFT, TOP + SIDE, SIDE, SIDE, COLOURS[0]);
    for (size_t i = 0; i < count; i++) {
        double x = x_of(both, on_axis(q->points[i][k].actual, knee)),
               y = y_of(both, on_axis(q->points[i][k].predicted, knee));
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
    figures all = figures_of_all(q);
    begin_panel(svg, panel, format_text("%s on %zu %s", describe_accuracy(&all), q->rows, rows),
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
                draw_text(svg, x + cell / 2, TOP + middle + 4,
                          format_text("\" fill=\"%s%s", share > 0.6 ? "white" : "black", CENTRED),
                          format_text("%zu", counts[c]), 20);
        }
        if (actual % ((classes + 23) / 24) != 0)
            continue;
        bool fits = display_width(names[actual]) * 7 < cell && display_width(names[actual]) <= 9;
        draw_text(svg, LEFT - 6, TOP + middle + 4, RIGHT, names[actual], 9);
        draw_text(svg, LEFT + middle, TOP + SIDE + 15, fits ? CENTRED : SLANTED, names[actual], 9);
    }
    end_panel(svg);
}

void write_plot(const char *path, const learning_curve *curve, const quality *q, const char *rows) {
    bool spectra = has_many_targets(q->schema) && !target_field(q->schema, 0)->yes_no;
    size_t first = curve != NULL;
    size_t results = spectra ? SPECTRA_PANELS : sample_size(q->schema->targets, PLOTTED_TARGETS);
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
    if (q->classes)
        draw_confusion(svg, first, q, rows);
    else if (spectra)
        draw_spectra(svg, first, q, rows);
    else
        for (size_t k = 0; k < results; k++)
            draw_scatter(svg, first + k, q, k, rows);
    print_to(svg, "</svg>\n");
    finish_output(svg, path);
}
