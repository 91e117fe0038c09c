#include "quality/quality.h"

#include "fail.h"
#include "memory.h"
#include "model.h"

#include <math.h>
#include <stdlib.h>

quality *new_quality(const schema *s, const nnb_model *net) {
    enum { SAMPLE_OF_ONE = 2000, SAMPLE_OF_ALL = 1 << 22 };
    quality *q = zeroed(1, sizeof *q);
    q->schema = s;
    q->inputs = width_of(net, NNB_INPUTS);
    q->outputs = width_of(net, NNB_OUTPUTS);
    q->logarithms = nnb_get_spec(net).output == NNB_LOG_SOFTMAX;
    q->classes = target_field(s, 0)->categories.count;
    if (q->classes <= CLASS_LIMIT)
        q->confusion = zeroed(q->classes * q->classes, sizeof *q->confusion);
    q->fit_slope_error = q->fit_coverage = NAN;
    q->spectra = zeroed(PLOTTED_SPECTRA * s->targets, sizeof *q->spectra);
    q->sample_room = sample_size(SAMPLE_OF_ALL / s->targets + 1, SAMPLE_OF_ONE);
    q->targets = resize(NULL, s->targets, sizeof *q->targets);
    double *samples = resize(NULL, s->targets * q->sample_room, sizeof *samples);
    const nnb_transform *transforms = transforms_of(net, NNB_OUTPUTS);
    for (size_t k = 0; k < s->targets; k++)
        q->targets[k] = (target_tally){.compressed = transforms[k].knee > 0,
                                       .relative_errors = samples + k * q->sample_room};
    return q;
}

/* Reservoir sampling: the place for the last of `seen`. It is `room` or more if there is none. */
static size_t sample_slot(quality *q, size_t seen, size_t room) {
    return seen <= room ? seen - 1 : (size_t)(erand48(q->random_state) * (double)seen);
}

static void add_class(quality *q, size_t actual, int predicted, const double *outputs) {
    q->rows++;
    if (predicted < 0)
        FAIL("the model's outputs overflow in row %zu", q->rows);
    q->right += actual == (size_t)predicted;
    q->log_loss +=
        nnbi_surprise(nnbi_class_probability(outputs, q->outputs, q->logarithms, actual));
    if (q->confusion)
        q->confusion[actual * q->classes + (size_t)predicted]++;
}

static void add_answer(target_tally *t, value_pair v) {
    bool yes = v.actual > 0.5;
    t->rows++;
    t->right += (v.predicted > 0.5) == yes;
    t->log_loss += nnbi_surprise(yes ? v.predicted : 1 - v.predicted);
}

static void add_relative_error(quality *q, target_tally *t, double actual, double error) {
    double size = fabs(actual);
    t->nonzero++;
    nnbi_extend(t->extents, actual);
    t->worst_relative_error = fmax(t->worst_relative_error, error / size);
    size_t slot = sample_slot(q, t->nonzero, q->sample_room);
    if (slot < q->sample_room)
        t->relative_errors[slot] = error / size;
}

static void add_value(quality *q, target_tally *t, value_pair v) {
    double error = isnan(v.predicted) ? INFINITY : fabs(v.predicted - v.actual);
    double deviation = v.actual - t->mean;
    t->rows++;
    t->squared_error += error * error;
    t->absolute_error += error;
    t->worst_error = fmax(t->worst_error, error);
    t->mean += deviation / (double)t->rows;
    t->spread += deviation * (v.actual - t->mean);
    if (v.actual != 0)
        add_relative_error(q, t, v.actual, error);
}

static void add_targets(quality *q, const double *actual, const double *predicted) {
    size_t targets = q->schema->targets;
    q->rows++;
    size_t point = sample_slot(q, q->rows, PLOTTED_POINTS);
    size_t spectrum = sample_slot(q, q->rows, PLOTTED_SPECTRA);
    for (size_t k = 0; k < targets; k++) {
        value_pair v = {actual[k], predicted[k]};
        if (point < PLOTTED_POINTS && k < PLOTTED_TARGETS)
            q->points[point][k] = v;
        if (spectrum < PLOTTED_SPECTRA)
            q->spectra[spectrum * targets + k] = v;
        if (target_field(q->schema, k)->yes_no)
            add_answer(&q->targets[k], v);
        else if (!isnan(v.actual))
            add_value(q, &q->targets[k], v);
    }
}

static void add_bars(quality *q, const double *actual, const double *predicted, const double *std) {
    for (size_t k = 0; k < q->schema->targets; k++) {
        q->targets[k].bars += !isnan(actual[k]);
        q->targets[k].covered += fabs(predicted[k] - actual[k]) <= NNBI_BAR_DEVIATIONS * std[k];
    }
}

static void add_slopes(quality *q, const double *actual, const double *predicted) {
    for (size_t j = 0; j < q->schema->slopes; j++) {
        if (isnan(actual[j]))
            continue;
        target_tally *t = &q->targets[j / q->inputs];
        t->slopes++;
        t->squared_slope_error += pow(predicted[j] - actual[j], 2);
    }
}

static const double *targets_in(const quality *q, nnb_matrix rows, size_t i) {
    return (const double *)rows.data + i * rows.row_stride + q->inputs;
}

static void assess_classes(quality *q, const nnb_model *net, nnb_matrix rows, double *outputs) {
    nnb_matrix x = nnb_block(rows, 0, 0, rows.rows, q->inputs);
    int *classes = resize(NULL, rows.rows, sizeof *classes);
    check(nnb_predict(net, x, nnb_rows(outputs, rows.rows, q->outputs), NULL));
    check(nnb_predict_classes(net, x, nnb_rows(classes, rows.rows, 1), NULL));
    for (size_t i = 0; i < rows.rows; i++)
        add_class(q, (size_t)*targets_in(q, rows, i), classes[i], outputs + i * q->outputs);
    release(classes);
}

static void assess_targets(quality *q, const nnb_model *net, nnb_matrix rows, double *outputs) {
    nnb_matrix x = nnb_block(rows, 0, 0, rows.rows, q->inputs);
    nnb_matrix y = nnb_rows(outputs, rows.rows, q->outputs);
    double *std = NULL;
    if (nnb_has_error_bars(net)) {
        std = resize(NULL, rows.rows * q->outputs, sizeof *std);
        check(nnb_predict_std(net, x, y, nnb_rows(std, rows.rows, q->outputs), NNB_OBSERVATION,
                              NULL));
    } else {
        check(nnb_predict(net, x, y, NULL));
    }
    for (size_t i = 0; i < rows.rows; i++) {
        add_targets(q, targets_in(q, rows, i), outputs + i * q->outputs);
        if (std)
            add_bars(q, targets_in(q, rows, i), outputs + i * q->outputs, std + i * q->outputs);
    }
    release(std);
}

static void assess_slopes(quality *q, const nnb_model *net, nnb_matrix rows) {
    size_t count = q->schema->slopes;
    double *slopes = resize(NULL, rows.rows * count, sizeof *slopes);
    check(nnb_jacobian(net, nnb_block(rows, 0, 0, rows.rows, q->inputs), NNB_NONE,
                       nnb_rows(slopes, rows.rows, count), NULL));
    for (size_t i = 0; i < rows.rows; i++)
        add_slopes(q, targets_in(q, rows, i) + q->schema->targets, slopes + i * count);
    release(slopes);
}

void assess(quality *q, const nnb_model *net, nnb_matrix rows) {
    size_t step = block_rows(q->inputs + q->outputs + q->schema->slopes);
    double *outputs = resize(NULL, step * q->outputs, sizeof *outputs);
    for (size_t first = 0; first < rows.rows; first += step) {
        size_t count = rows.rows - first < step ? rows.rows - first : step;
        nnb_matrix block = nnb_block(rows, first, 0, count, rows.cols);
        if (q->classes)
            assess_classes(q, net, block, outputs);
        else
            assess_targets(q, net, block, outputs);
        if (q->schema->slopes)
            assess_slopes(q, net, block);
    }
    release(outputs);
}

void assess_predictions(quality *q, nnb_matrix rows, nnb_matrix outputs,
                        const nnb_fit_report *report) {
    for (size_t i = 0; i < outputs.rows; i++) {
        const double *predicted = (const double *)outputs.data + i * outputs.cols;
        const double *actual = targets_in(q, rows, i);
        if (isnan(*predicted))
            continue;
        if (q->classes)
            add_class(q, (size_t)*actual, (int)nnbi_likeliest_class(predicted, q->outputs),
                      predicted);
        else
            add_targets(q, actual, predicted);
    }
    q->fit_slope_error = report->slope_error;
    q->fit_coverage = report->coverage;
}
