/* One timed fit, for the benchmarks in peers/ that judge its quality.
 *
 * usage: nnblas-fit NAME=VALUE... <DATA >RESULTS
 *
 * DATA is doubles: x and y of the training rows (and with sigma=1 their errors), then x of the test
 * rows, then with slopes=1 the training rows' slopes. RESULTS is a line of JSON, then doubles: the
 * test rows' predictions and, if the model has error bars, the standard deviations of the curve and
 * of an observation; or with slopes=1, the test rows' slopes alone. Without `widths` the fit is
 * nnb_learn's. With `timed_rows` the JSON has the time of predicting so many, in float. */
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
    options.goal = number("goal");
    options.relative_goal = number("relative_goal");
    if (options.learning_rate > 0)
        options.schedule = NNB_COSINE;
    return options;
}

static nnb_model *fitted(nnb_matrix x, nnb_matrix y, nnb_fit_options options,
                         nnb_fit_report *report) {
    workload w = {.hidden = activation_named(text("hidden", "tanh")),
                  .output = activation_named(text("output", "linear"))};
    uint64_t seed = (uint64_t)fmax(number("seed"), 1);
    nnb_model *net;
    if (!text("widths", NULL)) {
        options.architecture = &(nnb_spec){.output = w.output, .seed = seed};
        check(nnb_learn(&net, x, y, &options, report));
        return net;
    }
    parse_widths(&w, text("widths", ""));
    net = make_model(&w, x.type, seed);
    check(nnb_fit(net, x, y, &options, report));
    return net;
}

static double prediction_seconds(nnb_model *net, nnb_matrix test, size_t rows) {
    const double budget = 0.3;
    nnb_spec spec = nnb_get_spec(net);
    problem p = {net, .x = random_matrix(NNB_F32, rows, test.cols, false),
                 .out = random_matrix(NNB_F32, rows, spec.widths[spec.n_layers - 1], false)};
    for (size_t i = 0; i < rows * test.cols; i++)
        ((float *)p.x.data)[i] = (float)element(test, i / test.cols % test.rows, i % test.cols);
    check(nnb_workspace_create(&p.workspace, net));
    double seconds = best_time(predict_in_workspace, &p, budget);
    p.net = NULL;
    free_problem(&p);
    return seconds;
}

static void print_report(nnb_model *net, const nnb_fit_report *report, double seconds,
                         nnb_matrix test) {
    nnb_spec spec = nnb_get_spec(net);
    printf("{\"seconds\": %g, \"solver\": \"%s\", \"epochs\": %lld, \"error\": %g, \"outputs\": "
           "%zu, \"parameters\": %zu, ",
           seconds, nnb_solver_name(report->solver), (long long)report->epochs,
           isnan(report->held_out_error) ? -1 : report->held_out_error,
           spec.widths[spec.n_layers - 1], nnb_parameter_count(net));
    if (number("timed_rows") > 0)
        printf("\"prediction_seconds\": %g, ",
               prediction_seconds(net, test, (size_t)number("timed_rows")));
    printf("\"model\": \"%zu x ", spec.members);
    for (size_t l = 0; l < spec.n_layers; l++)
        printf("%zu%s", spec.widths[l], l + 1 < spec.n_layers ? "-" : " ");
    printf("%s\"}\n", nnb_activation_name(spec.hidden_activations[0]));
}

static void write_predictions(const nnb_model *net, nnb_matrix test) {
    nnb_spec spec = nnb_get_spec(net);
    nnb_matrix results = random_matrix(NNB_F64, test.rows, spec.widths[spec.n_layers - 1], false);
    check(nnb_predict(net, test, results, NULL));
    write_matrix(results);
    for (nnb_std_kind kind = NNB_CURVE; nnb_has_error_bars(net) && kind <= NNB_OBSERVATION;
         kind++) {
        check(nnb_predict_std(net, test, NNB_NONE, results, kind, NULL));
        write_matrix(results);
    }
}

static void write_slopes(const nnb_model *net, nnb_matrix test) {
    nnb_spec spec = nnb_get_spec(net);
    nnb_matrix slopes =
        random_matrix(NNB_F64, test.rows, spec.widths[spec.n_layers - 1] * test.cols, false);
    check(nnb_jacobian(net, test, NNB_NONE, slopes, NULL));
    write_matrix(slopes);
}

int main(int argc, char **argv) {
    arguments = argv + (argc > 0);
    size_t rows = (size_t)number("rows"), test_rows = (size_t)number("test_rows");
    nnb_type type = strcmp(text("type", "double"), "float") == 0 ? NNB_F32 : NNB_F64;
    nnb_matrix x = read_matrix(rows, (size_t)number("inputs"), type),
               y = read_matrix(rows, (size_t)number("targets"), type);
    nnb_fit_options options = options_given();
    if (number("sigma") > 0)
        options.sigma = read_matrix(rows, y.cols, NNB_F64);
    nnb_matrix test = read_matrix(test_rows, x.cols, NNB_F64);
    bool slopes = number("slopes") > 0;
    if (slopes)
        options.slopes = read_matrix(rows, y.cols * x.cols, type);
    nnb_fit_report report;

    double start = now();
    nnb_model *net = fitted(x, y, options, &report);
    print_report(net, &report, now() - start, test);
    (slopes ? write_slopes : write_predictions)(net, test);
    nnb_free(net);
    return 0;
}
