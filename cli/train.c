/* nnblas train. */
#include "commands.h"
#include "fail.h"
#include "labels.h"
#include "memory.h"
#include "model.h"
#include "plot.h"
#include "table/dataset.h"

#include <math.h>
#include <string.h>

/* The parts that the flags fix. */
static nnb_spec architecture(const arguments *a, size_t classes) {
    nnb_spec spec = {.type = a->type,
                     .output = classes ? NNB_SOFTMAX : NNB_LINEAR,
                     .leaky_slope = a->leaky_slope,
                     .members = a->members,
                     .seed = a->fit.seed < 0 ? 1 : (uint64_t)a->fit.seed};
    if (a->hidden) {
        size_t *widths = zeroed(strlen(a->hidden) + 3, sizeof *widths);
        spec.n_layers = 1;
        for (char **width = split_list(a->hidden); strcmp(a->hidden, "0") != 0 && *width; width++)
            widths[spec.n_layers++] = count_argument("hidden", *width, 1);
        widths[spec.n_layers++] = classes;
        spec.widths = widths;
    }
    if (a->output_activation)
        spec.output = a->output_activation;
    if (a->activation)
        set_hidden_activations(&spec, a->activation);
    return spec;
}

/* Labels past a file's limit fail now, and not after the training. */
static void check_labels(const dataset *d, size_t outputs) {
    nnb_model *net;
    size_t size;
    check(nnb_create(&net,
                     &(nnb_spec){NNB_F32, 3, (const size_t[]){d->inputs, 1, outputs}, .seed = 0}));
    label_model(net, &d->schema);
    check(nnb_save_memory(net, NULL, 0, &size));
    nnb_free(net);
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

/* Moves the rows that are never trained on to the end, and returns how many. Without a flag there
 * are none, unless the classes' probabilities for every row would take too much memory. */
static size_t set_aside(const arguments *a, dataset *d, size_t classes, uint64_t seed) {
    const double most_probabilities = 0x1p27, enough_rows = 20000;
    double rows = (double)d->rows;
    if (a->holdout_last > 0)
        return (size_t)fmin(round(a->holdout_last * rows), rows - 1);
    if (a->holdout < 0 && classes > d->width && rows * (double)classes > most_probabilities)
        return hold_out_rows(d, fmin(0.1, enough_rows / rows), seed);
    return hold_out_rows(d, fmax(a->holdout, 0), seed);
}

/* Prints the quality, and returns what it was measured on. */
static const char *report_quality(const arguments *a, const dataset *d, const nnb_model *net,
                                  size_t held, nnb_matrix predictions, quality *q) {
    size_t trained = d->rows - held;
    if (held) {
        assess(q, net, d->values + trained * d->width, held);
        printf("held-out quality, on %zu rows kept out of a fit to the other %zu (%s):\n", held,
               trained, a->holdout_last > 0 ? "the last rows" : "drawn at random");
    } else if (assess_predictions(q, net, d->values, predictions) > 0) {
        printf("held-out quality, cross-validated on %zu of %zu rows (drawn at random; for a "
               "series, see --holdout-last):\n",
               q->rows, d->rows);
    } else {
        assess(q, net, d->values, trained);
        printf("quality on the %zu training rows (none held out, so it flatters the model):\n",
               d->rows);
        return "training rows";
    }
    return "held-out rows";
}

int train_command(const arguments *a) {
    architecture(a, 0); /* mistakes in the flags come before the reading */
    if (a->holdout >= 0 && a->holdout_last > 0)
        MISUSE("give --holdout or --holdout-last, not both");
    row_source source = {.paths = a->files, .options = &a->table};
    text_set expected = names_in_choices(&a->columns);
    open_next_table(&source, &expected);
    dataset d = read_dataset(&source, &a->columns);
    if (a->table.drop_incomplete)
        (void)fprintf(stderr, "incomplete rows dropped: %zu\n", d.incomplete);
    size_t filled = settle_fills(&d, a->fills);
    if (filled > 0)
        (void)fprintf(stderr, "rows with a fill value dropped: %zu\n", filled);
    size_t classes = d.schema.fields[d.schema.inputs].categories.count;
    nnb_spec spec = architecture(a, classes);
    size_t held = set_aside(a, &d, classes, spec.seed), trained = d.rows - held;
    const double *slopes = take_slopes(&d);
    size_t outputs = classes ? classes : d.schema.targets;
    if (!a->quiet)
        describe_data(&d);
    check_labels(&d, outputs);

    nnb_matrix all = nnb_rows(d.values, d.rows, d.width);
    nnb_fit_options options = a->fit;
    options.architecture = &spec;
    if (classes && !options.loss && spec.output != NNB_SOFTMAX)
        options.loss = NNB_CROSS_ENTROPY;
    if (slopes)
        options.slopes = nnb_rows(slopes, trained, outputs * d.inputs);
    if (a->error_bars)
        options.error_bars = 1;
    if (!held)
        options.held_out =
            nnb_rows((double *)zeroed(trained * outputs, sizeof(double)), trained, outputs);
    learning_curve curve = {.spacing = 1};
    nnb_fit_report report;
    nnb_model *net = watched_learn(nnb_block(all, 0, 0, trained, d.inputs),
                                   nnb_block(all, 0, d.inputs, trained, d.schema.targets), options,
                                   (watcher){.quiet = a->quiet, .curve = &curve}, &report);
    label_model(net, &d.schema);
    check(nnb_save(net, a->output));

    quality *q = new_quality(&d.schema, net);
    const char *rows = report_quality(a, &d, net, held, options.held_out, q);
    print_quality(q);
    printf("saved %s: %s on %zu rows, %lld epochs, lambda %.3g%s\n", a->output,
           nnb_solver_name(report.solver), trained, (long long)report.epochs, report.lambda,
           was_interrupted() ? "; interrupted" : "");
    printf("layers: %s\n", describe_layers(net));
    nnb_free(net);
    if (a->plot)
        write_plot(a->plot, &curve, q, rows);
    return was_interrupted() ? EXIT_INTERRUPTED : 0;
}
