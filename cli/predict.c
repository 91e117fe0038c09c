/* nnblas predict. */
#include "commands.h"
#include "fail.h"
#include "memory.h"
#include "stream.h"

#include <csv.h>
#include <errno.h>
#include <math.h>
#include <string.h>

/* A cell of CSV. Text that a spreadsheet would run as a formula gets an apostrophe first. */
static char *csv_cell(const char *text) {
    if (*text && strchr("=+-@\t\r\n", *text) && !is_number(text))
        text = format_text("'%s", text);
    if (!strpbrk(text, ",;\"\t\r\n"))
        return copy_text(text);
    size_t size = csv_write(NULL, 0, text, strlen(text));
    char *quoted = zeroed(size + 1, 1);
    csv_write(quoted, size, text, strlen(text));
    return quoted;
}

static void print_name(size_t *columns, const char *name) {
    printf("%s%s", (*columns)++ ? "," : "", csv_cell(name));
}

/* Returns the number of columns. */
static size_t print_header(const stream *from, const arguments *a) {
    const schema *s = &from->schema;
    const field *targets = s->fields + s->inputs;
    size_t columns = 0, classes = targets->categories.count;
    for (size_t k = 0; k < s->targets; k++) {
        print_name(&columns, targets[k].name);
        if (a->error_bars)
            print_name(&columns, format_text("%s_std", targets[k].name));
    }
    for (size_t c = 0; c < classes; c++)
        print_name(&columns, format_text("p_%s", targets->categories.texts[c]));
    for (size_t k = 0; targets->yes_no && k < s->targets; k++)
        print_name(&columns, format_text("p_%s", targets[k].name));
    for (size_t k = 0; a->jacobian && k < from->outputs; k++) {
        const char *output =
            classes ? format_text("p_%s", targets->categories.texts[k + classes - from->outputs])
                    : format_text(targets->yes_no ? "p_%s" : "%s", targets[k].name);
        for (const field *f = s->fields; f < targets; f++)
            if (!f->categorical)
                print_name(&columns, format_text("d(%s)/d(%s)", output, f->name));
    }
    putchar('\n');
    return columns;
}

typedef struct {
    double *y, *std, *jacobian; /* the last two are NULL unless they are asked for */
    int *classes, *outside;
    char **class_cells; /* NULL for values */
    size_t columns, rows_outside;
} answers;

static void answer_block(const stream *s, answers *to) {
    nnb_matrix x = nnb_block(nnb_rows(s->block, s->rows, s->width), 0, 0, s->rows, s->inputs);
    nnb_matrix y = nnb_rows(to->y, s->rows, s->outputs);
    check(to->std ? nnb_predict_std(s->net, x, y, nnb_rows(to->std, s->rows, s->outputs),
                                    NNB_OBSERVATION, NULL)
                  : nnb_predict(s->net, x, y, NULL));
    if (to->jacobian)
        check(nnb_jacobian(s->net, x, NNB_NONE,
                           nnb_rows(to->jacobian, s->rows, s->outputs * s->inputs), NULL));
    if (to->class_cells)
        check(nnb_predict_classes(s->net, x, nnb_rows(to->classes, s->rows, 1), NULL));
    bool logarithms = to->class_cells && nnb_get_spec(s->net).output == NNB_LOG_SOFTMAX;
    for (size_t i = 0; logarithms && i < s->rows * s->outputs; i++) {
        to->y[i] = exp(to->y[i]);
        for (size_t j = 0; to->jacobian && j < s->inputs; j++)
            to->jacobian[i * s->inputs + j] *= to->y[i];
    }
    bool known = nnb_outside_range(s->net, x, nnb_rows(to->outside, s->rows, 1)) == NNB_OK;
    for (size_t i = 0; known && i < s->rows; i++)
        to->rows_outside += to->outside[i] && !s->incomplete[i];
}

static void print_empty_rows(size_t rows, size_t columns) {
    for (size_t i = 0; i < rows * columns; i++)
        printf((i + 1) % columns ? "NA," : "NA\n");
}

static void print_row(const stream *s, const answers *from, size_t i) {
    const double *y = from->y + i * s->outputs;
    const field *targets = s->schema.fields + s->schema.inputs;
    print_empty_rows(s->empty_rows[i] + s->incomplete[i], from->columns);
    if (s->incomplete[i])
        return;
    for (size_t k = 0; targets->yes_no && k < s->outputs; k++)
        printf("%s,", isnan(y[k]) ? "NA" : ANSWERS[targets[k].answers][y[k] > 0.5]);
    if (from->class_cells)
        printf("%s,", from->classes[i] < 0 ? "NA" : from->class_cells[from->classes[i]]);
    if (from->class_cells && s->outputs == 1)
        printf("%.17g,", 1 - *y);
    for (size_t k = 0; k < s->outputs; k++) {
        printf(k ? ",%.17g" : "%.17g", y[k]);
        if (from->std)
            printf(",%.17g", from->std[i * s->outputs + k]);
    }
    const double *slope = from->jacobian ? from->jacobian + i * s->outputs * s->inputs : NULL;
    for (size_t k = 0; slope && k < s->outputs; k++)
        for (const field *f = s->schema.fields; f < s->schema.fields + s->schema.inputs;
             slope += units_of(f++))
            if (!f->categorical)
                printf(",%.17g", *slope);
    putchar('\n');
}

int predict_command(const arguments *a) {
    stream *s = open_stream(a, false);
    const text_set *classes = &s->schema.fields[s->schema.inputs].categories;
    answers out = {.y = zeroed(s->capacity * s->outputs, sizeof(double)),
                   .std = a->error_bars ? zeroed(s->capacity * s->outputs, sizeof(double)) : NULL,
                   .jacobian = a->jacobian
                                   ? zeroed(s->capacity * s->outputs, s->inputs * sizeof(double))
                                   : NULL,
                   .classes = zeroed(s->capacity, sizeof(int)),
                   .outside = zeroed(s->capacity, sizeof(int)),
                   .class_cells = classes->count ? zeroed(classes->count, sizeof(char *)) : NULL};
    for (size_t c = 0; c < classes->count; c++)
        out.class_cells[c] = csv_cell(classes->texts[c]);
    if (a->error_bars && (classes->count || !nnb_has_error_bars(s->net)))
        FAIL("%s has no error bars; they are for values, not classes, and need 'nnblas train "
             "--error-bars'",
             a->files[0]);
    bool more = read_block(s);
    out.columns = print_header(s, a);
    for (; more; more = read_block(s)) {
        answer_block(s, &out);
        for (size_t i = 0; i < s->rows; i++)
            print_row(s, &out, i);
        if (fflush(stdout) != 0)
            FAIL("cannot write the output: %s", strerror(errno));
    }
    print_empty_rows(s->source.empty_rows, out.columns);
    if (a->table.drop_incomplete || s->source.incomplete)
        (void)fprintf(stderr, "incomplete rows, written as NA: %zu\n", s->source.incomplete);
    if (out.rows_outside && !a->quiet)
        (void)fprintf(stderr, "note: rows with an input outside its range in training: %zu\n",
                      out.rows_outside);
    nnb_free(s->net);
    return 0;
}
