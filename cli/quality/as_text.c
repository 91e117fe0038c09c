/* A tally as text. */
#include "memory.h"
#include "quality/figures.h"
#include "quality/formats.h"

#include <math.h>
#include <stdio.h>

static void print_right_aligned(const char *text, int width) {
    char *shown = printable(text);
    printf("%*s%s", 2 + (width > display_width(shown) ? width - display_width(shown) : 0), "",
           shown);
    release(shown);
}

static void print_confusion(const quality *q) {
    char *const *names = target_field(q->schema, 0)->categories.texts;
    int width = snprintf(NULL, 0, "%zu", q->rows);
    for (size_t c = 0; c < q->classes; c++)
        width = display_width(names[c]) > width ? display_width(names[c]) : width;
    puts("confusion matrix (a row for each actual class, a column for each predicted one):");
    print_right_aligned("", width);
    for (size_t c = 0; c < q->classes; c++)
        print_right_aligned(names[c], width);
    for (size_t actual = 0; actual < q->classes; actual++) {
        putchar('\n');
        print_right_aligned(names[actual], width);
        for (size_t c = 0; c < q->classes; c++)
            printf("  %*zu", width, q->confusion[actual * q->classes + c]);
    }
    putchar('\n');
}

static char *name_of_target(const quality *q, size_t k) {
    return printable(target_field(q->schema, k)->name);
}

static char *describe_r2(double unexplained) {
    if (unexplained == 0)
        return "1";
    if (unexplained < 1e-4)
        return format_text("1 - %.1e", unexplained);
    return format_text(unexplained < 1e4 ? "%.5f" : "%.5g", 1 - unexplained);
}

static char *describe_rmse(double rmse) {
    return format_text("%.5g", rmse);
}

static char *describe_relative_error(double error) {
    return format_text(error >= 1 && error < 1e4 ? "%.0f%%" : "%.3g%%", 100 * error);
}

static char *describe_accuracy(double wrong_share) {
    return format_text("%.4f", rounded_share(1 - wrong_share, 4));
}

static void print_accuracy(const figures *f) {
    printf("accuracy %s (%zu of %zu), log loss %.4g\n", describe_accuracy(1 - f->accuracy),
           f->right, f->answers, f->log_loss);
}

static void print_relative_errors(const figures *f, size_t targets) {
    printf("  relative error");
    if (f->wide_targets < targets)
        printf(" of the %zu that %s decades", f->wide_targets,
               f->wide_targets == 1 ? "spans" : "span");
    printf(": median %s, worst %s", describe_relative_error(f->median_relative_error),
           describe_relative_error(f->worst_relative_error));
    if (f->zeros > 0)
        printf(" (without %zu zero%s)", f->zeros, f->zeros == 1 ? "" : "s");
    putchar('\n');
}

static void print_slopes_and_bars(const quality *q, const figures *f) {
    if (!isnan(f->slope_rmse))
        printf("  slopes: RMSE %s\n", describe_rmse(f->slope_rmse));
    if (!isnan(f->coverage))
        printf("  error bars: %.1f%% of the values lie within %g deviations (%s)\n",
               100 * rounded_share(f->coverage, 3), NNBI_BAR_DEVIATIONS,
               isnan(q->fit_coverage) ? "95% should" : "the bars were calibrated on these rows");
}

/* The figures are those of so many targets together. */
static void print_figures(const quality *q, const figures *f, size_t targets) {
    if (f->answers > 0) {
        print_accuracy(f);
        return;
    }
    if (isnan(f->rmse)) {
        puts("in none of the rows");
    } else {
        printf("RMSE %s, MAE %.5g", describe_rmse(f->rmse), f->mae);
        if (!isnan(f->unexplained))
            printf(", %sR² %s", targets > 1 ? "mean " : "", describe_r2(f->unexplained));
        printf(", worst error %.5g\n", f->worst_error);
    }
    if (f->wide_targets > 0)
        print_relative_errors(f, targets);
    print_slopes_and_bars(q, f);
}

static void print_each_target(const quality *q) {
    for (size_t k = 0; k < q->schema->targets; k++) {
        size_t rows = q->targets[k].rows;
        figures f = figures_of_target(q, k);
        printf("%s", name_of_target(q, k));
        if (rows > 0 && rows < q->rows)
            printf(", in the %zu rows that have it", rows);
        printf(": ");
        print_figures(q, &f, 1);
    }
    if (q->schema->targets > 1 && !(isnan(q->fit_slope_error) && isnan(q->fit_coverage))) {
        figures all = figures_of_all(q);
        puts("all targets together:");
        print_slopes_and_bars(q, &all);
    }
}

/* Names the few targets with the greatest `faults`, which it uses up. */
static void print_worst(const quality *q, const char *title, double *faults,
                        char *(*describe)(double)) {
    enum { NAMED = 3 };
    size_t named = 0;
    for (; named < NAMED; named++) {
        size_t worst = NOT_FOUND;
        for (size_t k = 0; k < q->schema->targets; k++)
            if (faults[k] > (worst == NOT_FOUND ? 0 : faults[worst]))
                worst = k;
        if (worst == NOT_FOUND)
            break;
        printf("%s%s (%s)", named == 0 ? title : ", ", name_of_target(q, worst),
               describe(faults[worst]));
        faults[worst] = NAN;
    }
    if (named > 0)
        putchar('\n');
}

static void print_summary(const quality *q) {
    size_t targets = q->schema->targets;
    figures all = figures_of_all(q);
    printf("%zu targets together: ", targets);
    print_figures(q, &all, targets);
    double *rmse = resize(NULL, 4 * targets, sizeof *rmse), *unexplained = rmse + targets;
    double *relative = unexplained + targets, *wrong = relative + targets;
    for (size_t k = 0; k < targets; k++) {
        figures f = figures_of_target(q, k);
        rmse[k] = f.rmse;
        unexplained[k] = f.unexplained;
        relative[k] = f.worst_relative_error;
        wrong[k] = 1 - f.accuracy;
    }
    print_worst(q, "  largest RMSE: ", rmse, describe_rmse);
    print_worst(q, "  lowest R²: ", unexplained, describe_r2);
    print_worst(q, "  worst relative error: ", relative, describe_relative_error);
    print_worst(q, "  lowest accuracy: ", wrong, describe_accuracy);
}

static void print_classes(const quality *q) {
    figures all = figures_of_all(q);
    print_accuracy(&all);
    if (q->classes <= 40)
        print_confusion(q);
    else if (q->confusion)
        puts("the confusion matrix is too wide to print; 'nnblas eval --json' has it");
}

void print_quality(const quality *q) {
    if (q->classes)
        print_classes(q);
    else if (has_many_targets(q->schema))
        print_summary(q);
    else
        print_each_target(q);
}
