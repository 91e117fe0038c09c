#include "quality.h"

#include "fail.h"
#include "json.h"
#include "median.h"
#include "memory.h"
#include "model.h"

#include <math.h>
#include <stdlib.h>

static const field *target_of(const quality *q, size_t k) {
    return &q->schema->fields[q->schema->inputs + k];
}

quality *new_quality(const schema *s, const nnb_model *net) {
    quality *q = zeroed(1, sizeof *q);
    q->schema = s;
    q->classes = target_of(q, 0)->categories.count;
    q->errors = zeroed(s->targets, sizeof *q->errors);
    q->relative_errors = zeroed(s->targets * PLOTTED_POINTS, sizeof(double));
    const nnb_transform *transforms = transforms_of(net, NNB_OUTPUTS);
    for (size_t k = 0; k < s->targets; k++)
        q->errors[k].compressed = transforms[k].knee > 0;
    if (q->classes <= CLASS_LIMIT)
        q->confusion = zeroed(q->classes * q->classes, sizeof *q->confusion);
    return q;
}

static void add_row(quality *q, const double *actual, const double *predicted) {
    q->rows++;
    if (q->classes) {
        if (*predicted < 0)
            FAIL("the model's outputs overflow in row %zu", q->rows);
        q->right += *actual == *predicted;
        if (q->confusion)
            q->confusion[(size_t)*actual * q->classes + (size_t)*predicted]++;
        return;
    }
    size_t slot = q->rows <= PLOTTED_POINTS ? q->rows - 1
                                            : (size_t)(erand48(q->random_state) * (double)q->rows);
    for (size_t k = 0; k < q->schema->targets; k++) {
        target_errors *e = &q->errors[k];
        double error = predicted[k] - actual[k], deviation = actual[k] - e->mean;
        if (!isnan(actual[k])) {
            e->squared_error += error * error;
            e->absolute_error += fabs(error);
            e->right += (predicted[k] > 0.5) == (actual[k] > 0.5);
            e->mean += deviation / (double)++e->rows;
            e->spread += deviation * (actual[k] - e->mean);
        }
        if (slot < PLOTTED_POINTS)
            q->relative_errors[k * PLOTTED_POINTS + slot] =
                error == 0 ? 0 : fabs(error / actual[k]);
        if (slot < PLOTTED_POINTS && k < PLOTTED_TARGETS) {
            q->points[slot][k][0] = actual[k];
            q->points[slot][k][1] = predicted[k];
        }
    }
}

static const double *targets_in(nnb_matrix rows, size_t i, size_t inputs) {
    return (const double *)rows.data + i * rows.row_stride + inputs;
}

void assess(quality *q, const nnb_model *net, nnb_matrix rows) {
    size_t inputs = width_of(net, NNB_INPUTS), targets = q->schema->targets,
           step = block_rows(rows.cols);
    double *predicted = resize(NULL, step * targets, sizeof *predicted);
    for (size_t first = 0; first < rows.rows; first += step) {
        size_t count = rows.rows - first < step ? rows.rows - first : step;
        nnb_matrix x = nnb_block(rows, first, 0, count, inputs);
        check((q->classes ? nnb_predict_classes
                          : nnb_predict)(net, x, nnb_rows(predicted, count, targets), NULL));
        for (size_t i = 0; i < count; i++)
            add_row(q, targets_in(rows, first + i, inputs), predicted + i * targets);
    }
    release(predicted);
}

size_t assess_predictions(quality *q, const nnb_model *net, nnb_matrix rows, nnb_matrix outputs) {
    size_t inputs = width_of(net, NNB_INPUTS);
    for (size_t i = 0; i < outputs.rows; i++) {
        const double *predicted = (const double *)outputs.data + i * outputs.cols;
        size_t best = outputs.cols == 1 && *predicted > 0.5;
        for (size_t c = 1; q->classes && c < outputs.cols; c++)
            best = predicted[c] > predicted[best] ? c : best;
        if (!isnan(*predicted))
            add_row(q, targets_in(rows, i, inputs),
                    q->classes ? &(double){(double)best} : predicted);
    }
    return q->rows;
}

double median_relative_error(const quality *q, size_t target) {
    return median_of(q->relative_errors + target * PLOTTED_POINTS,
                     q->rows < PLOTTED_POINTS ? q->rows : PLOTTED_POINTS, 1);
}

double accuracy_of(const quality *q, size_t target) {
    return (double)q->errors[target].right / (double)q->errors[target].rows;
}

double rmse_of(const quality *q, size_t target) {
    return sqrt(q->errors[target].squared_error / (double)q->errors[target].rows);
}

static double mae_of(const quality *q, size_t target) {
    return q->errors[target].absolute_error / (double)q->errors[target].rows;
}

/* NaN for a constant target. */
static double r2_of(const quality *q, size_t target) {
    const target_errors *e = &q->errors[target];
    return e->spread > 0 ? 1 - e->squared_error / e->spread : NAN;
}

static void print_right_aligned(const char *text, int width) {
    char *shown = printable(text);
    printf("%*s%s", 2 + (width > display_width(shown) ? width - display_width(shown) : 0), "",
           shown);
    release(shown);
}

static void print_confusion(const quality *q) {
    char *const *names = target_of(q, 0)->categories.texts;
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

void print_quality(const quality *q) {
    if (q->classes) {
        printf("accuracy %.4f (%zu of %zu)\n", (double)q->right / (double)q->rows, q->right,
               q->rows);
        if (q->classes <= 40)
            print_confusion(q);
        else if (q->confusion)
            puts("the confusion matrix is too wide to print; 'nnblas eval --json' has it");
        return;
    }
    for (size_t k = 0; k < q->schema->targets; k++) {
        printf("%s", printable(target_of(q, k)->name));
        if (q->errors[k].rows == 0) {
            puts(": in none of the rows");
            continue;
        }
        if (q->errors[k].rows < q->rows)
            printf(", in the %zu rows that have it", q->errors[k].rows);
        if (target_of(q, k)->yes_no) {
            printf(": accuracy %.4f\n", accuracy_of(q, k));
            continue;
        }
        printf(": RMSE %.5g, MAE %.5g", rmse_of(q, k), mae_of(q, k));
        if (q->errors[k].compressed)
            printf(", median relative error %.3g", median_relative_error(q, k));
        printf(isnan(r2_of(q, k)) ? "\n" : ", R² %.5f\n", r2_of(q, k));
    }
}

static json_t *classification_json(const quality *q) {
    json_t *confusion = q->confusion ? json_array() : json_null();
    for (size_t actual = 0; q->confusion && actual < q->classes; actual++) {
        json_t *counts = json_array();
        for (size_t c = 0; c < q->classes; c++)
            json_array_append_new(counts,
                                  json_integer((json_int_t)q->confusion[actual * q->classes + c]));
        json_array_append_new(confusion, counts);
    }
    return json_pack("{s:I, s:s, s:f, s:o, s:o}", "rows", (json_int_t)q->rows, "target",
                     target_of(q, 0)->name, "accuracy", (double)q->right / (double)q->rows,
                     "classes", json_texts(&target_of(q, 0)->categories), "confusion", confusion);
}

static json_t *answers_json(const quality *q) {
    json_t *each = json_array();
    double mean = 0;
    for (size_t k = 0; k < q->schema->targets; k++) {
        json_array_append_new(each, json_pack("{s:s, s:f}", "name", target_of(q, k)->name,
                                              "accuracy", accuracy_of(q, k)));
        mean += accuracy_of(q, k) / (double)q->schema->targets;
    }
    return json_pack("{s:I, s:f, s:o}", "rows", (json_int_t)q->rows, "accuracy", mean, "targets",
                     each);
}

/* The top level pools the targets' errors, and averages their R². */
static json_t *regression_json(const quality *q) {
    json_t *each = json_array();
    double squared = 0, absolute = 0, r2 = 0, count = 0;
    for (size_t k = 0; k < q->schema->targets; k++) {
        json_array_append_new(each,
                              json_pack("{s:s, s:o, s:o, s:o}", "name", target_of(q, k)->name,
                                        "rmse", json_figure(rmse_of(q, k)), "mae",
                                        json_figure(mae_of(q, k)), "r2", json_figure(r2_of(q, k))));
        if (q->errors[k].rows == 0)
            continue;
        squared += pow(rmse_of(q, k), 2);
        absolute += mae_of(q, k);
        r2 += r2_of(q, k);
        count++;
    }
    return json_pack("{s:I, s:o, s:o, s:o, s:o}", "rows", (json_int_t)q->rows, "rmse",
                     json_figure(sqrt(squared / count)), "mae", json_figure(absolute / count), "r2",
                     json_figure(r2 / count), "targets", each);
}

json_t *quality_json(const quality *q) {
    if (target_of(q, 0)->yes_no)
        return answers_json(q);
    return q->classes ? classification_json(q) : regression_json(q);
}
