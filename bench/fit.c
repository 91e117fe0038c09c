/* One timed fit, for the benchmarks in peers/ that judge its quality.
 *
 * usage: nnblas-fit NAME=VALUE... <DATA >RESULTS
 *
 * DATA is doubles: x and y of the training rows, then x of the test rows. RESULTS is a line of
 * JSON, then doubles: the test rows' predictions. */
#include "harness.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static char **arguments;

static const char *text(const char *name, const char *otherwise) {
    size_t length = strlen(name);
    for (char **a = arguments; *a; a++)
        if (strncmp(*a, name, length) == 0 && (*a)[length] == '=')
            return *a + length + 1;
    return otherwise;
}

static double number(const char *name) {
    return strtod(text(name, "-1"), NULL);
}

static nnb_matrix read_matrix(size_t rows, size_t cols, nnb_type type) {
    double *values = allocate(rows * cols, sizeof *values);
    if (fread(values, sizeof *values, rows * cols, stdin) != rows * cols)
        exit(1);
    for (size_t i = 0; type == NNB_F32 && i < rows * cols; i++)
        memcpy((char *)values + i * sizeof(float), &(float){(float)values[i]}, sizeof(float));
    return (nnb_matrix){values, type, rows, cols, (ptrdiff_t)cols, 1, 0};
}

static void write_matrix(nnb_matrix m) {
    if (fwrite(m.data, sizeof(double), m.rows * m.cols, stdout) != m.rows * m.cols)
        exit(1);
}

static nnb_fit_options options_given(void) {
    nnb_fit_options options = NNB_FIT_DEFAULTS;
    while (strcmp(nnb_solver_name(options.solver), text("solver", "auto")) != 0)
        options.solver++;
    options.epochs = (int64_t)number("epochs");
    options.batch_size = (int64_t)number("batch_size");
    options.learning_rate = number("learning_rate");
    options.lambda = number("lambda");
    options.weight_decay = number("weight_decay");
    options.momentum = number("momentum");
    if (options.learning_rate > 0)
        options.schedule = NNB_COSINE;
    return options;
}

int main(int argc, char **argv) {
    arguments = argv + (argc > 0);
    size_t rows = (size_t)number("rows"), test_rows = (size_t)number("test_rows");
    nnb_type type = strcmp(text("type", "double"), "float") == 0 ? NNB_F32 : NNB_F64;
    workload w = {.hidden = activation_named(text("hidden", "tanh")),
                  .output = activation_named(text("output", "linear"))};
    parse_widths(&w, text("widths", ""));
    nnb_matrix x = read_matrix(rows, w.widths[0], type),
               y = read_matrix(rows, (size_t)number("targets"), type);
    nnb_matrix test = read_matrix(test_rows, x.cols, NNB_F64);
    nnb_matrix predictions = random_matrix(NNB_F64, test_rows, w.widths[w.n_layers - 1], false);
    nnb_fit_options options = options_given();
    nnb_fit_report report;

    double start = now();
    nnb_model *net = make_model(&w, type, (uint64_t)fmax(number("seed"), 1));
    check(nnb_fit(net, x, y, &options, &report));
    printf("{\"seconds\": %g, \"solver\": \"%s\", \"epochs\": %lld}\n", now() - start,
           nnb_solver_name(report.solver), (long long)report.epochs);
    check(nnb_predict(net, test, predictions, NULL));
    write_matrix(predictions);
    nnb_free(net);
    return 0;
}
