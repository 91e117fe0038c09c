/* nnblas train. */
#include "commands.h"
#include "fail.h"
#include "labels.h"
#include "memory.h"
#include "plot.h"
#include "table/dataset.h"

#include <math.h>
#include <string.h>

/* A smaller table cannot spare rows for good: it is scored on a split, then fitted whole. */
enum { LARGE_TABLE = 5000, FEWEST_TO_SPLIT = 10, MOST_HELD_OUT = 20000 };

static nnb_spec architecture(const arguments *a, size_t inputs, size_t outputs, size_t rows,
                             bool classes) {
    const char *hidden = rows < LARGE_TABLE ? "25" : "64,64";
    if (a->hidden)
        hidden = a->hidden;
    size_t *widths = zeroed(strlen(hidden) + 3, sizeof *widths), count = 0;
    widths[count++] = inputs;
    for (char **width = split_list(hidden); strcmp(hidden, "0") != 0 && *width; width++)
        widths[count++] = count_argument("hidden", *width, 1);
    widths[count++] = outputs;
    nnb_spec spec = {.type = a->type ? a->type : NNB_F64,
                     .n_layers = count,
                     .widths = widths,
                     .output = classes ? NNB_SOFTMAX : NNB_LINEAR,
                     .leaky_slope = a->leaky_slope,
                     .seed = a->fit.seed < 0 ? 1 : (uint64_t)a->fit.seed};
    if (a->output_activation)
        spec.output = a->output_activation;
    if (a->activation)
        set_hidden_activations(&spec, a->activation);
    return spec;
}

typedef struct {
    nnb_matrix x, y;
} rows_view;

static rows_view view_rows(const dataset *d, size_t first, size_t count) {
    nnb_matrix all = nnb_rows(d->values, d->rows, d->width);
    return (rows_view){nnb_block(all, first, 0, count, d->inputs),
                       nnb_block(all, first, d->inputs, count, d->schema.targets)};
}

static nnb_model *fit_rows(const arguments *a, const dataset *d, const nnb_spec *spec, size_t rows,
                           watcher w, nnb_fit_report *report) {
    nnb_model *net;
    size_t size;
    check(nnb_create(&net, spec));
    label_model(net, &d->schema);
    check(nnb_save_memory(net, NULL, 0, &size)); /* labels past the limit fail now, not later */
    nnb_fit_options options = a->fit;
    if (a->error_bars)
        options.error_bars = 1;
    rows_view training = view_rows(d, 0, rows), held = view_rows(d, rows, d->rows - rows);
    w.quiet = a->quiet;
    w.held_x = held.x;
    w.held_y = held.y;
    *report = watched_fit(net, training.x, training.y, options, w);
    return net;
}

static void describe_data(const dataset *d) {
    const field *target = &d->schema.fields[d->schema.inputs];
    (void)fprintf(stderr, "%zu rows, %zu inputs; ", d->rows, d->inputs);
    if (target->categorical)
        (void)fprintf(stderr, "%zu classes of ", target->categories.count);
    else
        (void)fputs("predicting ", stderr);
    for (size_t k = 0; k < d->schema.targets; k++)
        (void)fprintf(stderr, "\"%s\"%s", make_printable(copy_text(target[k].name)),
                      k + 1 < d->schema.targets ? ", " : "\n");
}

static double automatic_holdout(size_t rows) {
    if (rows < FEWEST_TO_SPLIT)
        return 0;
    return rows < LARGE_TABLE ? 0.2 : fmin(0.1, MOST_HELD_OUT / (double)rows);
}

int train_command(const arguments *a) {
    architecture(a, 1, 1, 0, false); /* mistakes in the flags come before the reading */
    row_source source = {.paths = a->files, .options = &a->table};
    text_set expected = names_in_choices(&a->columns);
    open_next_table(&source, &expected);
    dataset d = read_dataset(&source, &a->columns);
    if (a->table.drop_incomplete)
        (void)fprintf(stderr, "incomplete rows dropped: %zu\n", d.incomplete);
    if (!a->quiet)
        describe_data(&d);
    size_t classes = d.schema.fields[d.schema.inputs].categories.count;
    nnb_spec spec =
        architecture(a, d.inputs, classes ? classes : d.schema.targets, d.rows, classes);

    bool refit = a->holdout < 0 && d.rows < LARGE_TABLE;
    double fraction = a->holdout >= 0 ? a->holdout : automatic_holdout(d.rows);
    size_t held = hold_out_rows(&d, fraction, spec.seed), trained = d.rows - held;
    learning_curve curve = {.spacing = 1};
    nnb_fit_report report;
    nnb_model *net =
        fit_rows(a, &d, &spec, trained,
                 (watcher){.stage = "epoch", .curve = a->plot ? &curve : NULL}, &report);
    quality *q = new_quality(&d.schema);
    assess(q, net, d.values + (held ? trained * d.width : 0), held ? held : trained);

    if (refit && held && !was_interrupted()) {
        nnb_fit_report second;
        nnb_model *whole =
            fit_rows(a, &d, &spec, d.rows, (watcher){.stage = "all rows, epoch"}, &second);
        bool finished = second.stop != NNB_STOP_CALLBACK; /* or else the first is the best so far */
        nnb_free(finished ? net : whole);
        if (finished) {
            net = whole;
            report = second;
            trained = d.rows;
        }
    }
    check(nnb_save(net, a->output));
    nnb_free(net);

    if (held)
        printf("held-out quality, on %zu rows kept out of a fit to the other %zu:\n", held,
               d.rows - held);
    else
        printf("quality on the %zu training rows (none held out, so it flatters the model):\n",
               d.rows);
    print_quality(q);
    printf("saved %s: %s on %zu rows, %lld epochs, lambda %.3g%s\n", a->output,
           nnb_solver_name(report.solver), trained, (long long)report.epochs, report.lambda,
           was_interrupted() ? "; interrupted" : "");
    if (a->plot)
        write_plot(a->plot, &curve, q, held ? "held-out rows" : "training rows");
    return was_interrupted() ? EXIT_INTERRUPTED : 0;
}
