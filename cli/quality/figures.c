#include "quality/figures.h"

#include "median.h"
#include "memory.h"

#include <math.h>
#include <string.h>

static const figures NO_FIGURES = {.rmse = NAN,
                                   .mae = NAN,
                                   .worst_error = NAN,
                                   .unexplained = NAN,
                                   .median_relative_error = NAN,
                                   .worst_relative_error = NAN,
                                   .slope_rmse = NAN,
                                   .coverage = NAN,
                                   .accuracy = NAN,
                                   .log_loss = NAN};

static double mean_of(double sum, size_t count) {
    return count > 0 ? sum / (double)count : NAN;
}

static void set_errors(figures *f, const target_tally *first, const target_tally *end) {
    double squared = 0, absolute = 0, unexplained = 0;
    size_t measured = 0;
    for (const target_tally *t = first; t < end; t++) {
        if (t->rows == 0)
            continue;
        measured++;
        squared += mean_of(t->squared_error, t->rows);
        absolute += mean_of(t->absolute_error, t->rows);
        unexplained += t->spread > 0 ? t->squared_error / t->spread : NAN;
        f->worst_error = fmax(f->worst_error, t->worst_error);
    }
    f->rmse = sqrt(mean_of(squared, measured));
    f->mae = mean_of(absolute, measured);
    f->unexplained = mean_of(unexplained, measured);
}

static void set_relative_errors(figures *f, const target_tally *first, const target_tally *end,
                                size_t sample_room) {
    double *sample = resize(NULL, (size_t)(end - first) * sample_room, sizeof *sample);
    size_t size = 0;
    for (const target_tally *t = first; t < end; t++) {
        if (!nnbi_spans_decades(t->extents, t->compressed))
            continue;
        size_t kept = sample_size(t->nonzero, sample_room);
        memcpy(sample + size, t->relative_errors, kept * sizeof *sample);
        size += kept;
        f->wide_targets++;
        f->zeros += t->rows - t->nonzero;
        f->worst_relative_error = fmax(f->worst_relative_error, t->worst_relative_error);
    }
    f->median_relative_error = median_of(sample, size, 1);
    release(sample);
}

static void set_slopes_and_bars(figures *f, const target_tally *first, const target_tally *end) {
    double squared = 0;
    size_t with_slopes = 0, bars = 0, covered = 0;
    for (const target_tally *t = first; t < end; t++) {
        if (t->slopes > 0) {
            squared += mean_of(t->squared_slope_error, t->slopes);
            with_slopes++;
        }
        bars += t->bars;
        covered += t->covered;
    }
    f->slope_rmse = sqrt(mean_of(squared, with_slopes));
    f->coverage = mean_of((double)covered, bars);
}

static figures figures_of_answers(size_t answers, size_t right, double log_loss) {
    figures f = NO_FIGURES;
    f.answers = answers;
    f.right = right;
    f.accuracy = mean_of((double)right, answers);
    f.log_loss = mean_of(log_loss, answers);
    return f;
}

static figures figures_of_yes_or_no(const target_tally *first, const target_tally *end) {
    size_t answers = 0, right = 0;
    double log_loss = 0;
    for (const target_tally *t = first; t < end; t++) {
        answers += t->rows;
        right += t->right;
        log_loss += t->log_loss;
    }
    return figures_of_answers(answers, right, log_loss);
}

static figures figures_of(const quality *q, size_t first_target, size_t count) {
    const target_tally *first = q->targets + first_target, *end = first + count;
    if (q->classes)
        return figures_of_answers(q->rows, q->right, q->log_loss);
    if (target_field(q->schema, 0)->yes_no)
        return figures_of_yes_or_no(first, end);
    figures f = NO_FIGURES;
    set_errors(&f, first, end);
    set_relative_errors(&f, first, end, q->sample_room);
    set_slopes_and_bars(&f, first, end);
    if (count == q->schema->targets && isnan(f.slope_rmse))
        f.slope_rmse = q->fit_slope_error;
    if (count == q->schema->targets && isnan(f.coverage))
        f.coverage = q->fit_coverage;
    return f;
}

figures figures_of_target(const quality *q, size_t target) {
    return figures_of(q, target, 1);
}

figures figures_of_all(const quality *q) {
    return figures_of(q, 0, q->schema->targets);
}

double rounded_share(double share, int decimals) {
    return share < 1 ? fmin(share, 1 - pow(10, -decimals)) : share;
}
