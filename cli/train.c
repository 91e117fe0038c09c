/* nnblas train. */
#include "commands.h"
#include "dataset/dataset.h"
#include "dataset/extras.h"
#include "dataset/selection.h"
#include "fail.h"
#include "labels.h"
#include "memory.h"
#include "model.h"
#include "outcome.h"
#include "plot/plot.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

/* The parts that the flags fix. */
static nnb_spec architecture(const arguments *a, size_t classes, bool yes_no) {
    nnb_spec spec = {.type = a->type,
                     .output = classes ? NNB_SOFTMAX : (yes_no ? NNB_SIGMOID : NNB_LINEAR),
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
    if (yes_no && spec.output != NNB_SIGMOID)
        MISUSE("several targets of yes or no need sigmoid outputs (see --output-activation)");
    if (classes && a->fit.loss && a->fit.loss != NNB_CROSS_ENTROPY)
        MISUSE("classes take no --loss but cross-entropy");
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
    (void)fprintf(stderr, "%zu rows, %zu input%s; ", d->rows, d->inputs, d->inputs == 1 ? "" : "s");
    if (has_many_targets(&d->schema)) {
        (void)fprintf(stderr, "predicting %zu targets, \"%s\" to \"%s\"\n", d->schema.targets,
                      printable(target->name), printable(target[d->schema.targets - 1].name));
        return;
    }
    if (target->categorical)
        (void)fprintf(stderr, "%zu classes of ", target->categories.count);
    else
        (void)fputs("predicting ", stderr);
    for (size_t k = 0; k < d->schema.targets; k++)
        (void)fprintf(stderr, "\"%s\"%s", printable(target[k].name),
                      k + 1 < d->schema.targets ? ", " : "\n");
}

/* Moves the rows that are never trained on to the end, and returns how many. Without a flag there
 * are none, unless the classes' probabilities for every row would take too much memory. */
static size_t set_aside(const arguments *a, dataset *d, size_t classes, uint64_t seed) {
    const double most_probabilities = 0x1p27, enough_rows = 20000;
    double rows = (double)d->rows;
    if (a->holdout_last > 0)
        return hold_out_last(d, a->holdout_last);
    if (a->holdout < 0 && classes > d->width && rows * (double)classes > most_probabilities)
        return hold_out_rows(d, fmin(0.1, enough_rows / rows), seed);
    return hold_out_rows(d, fmax(a->holdout, 0), seed);
}

/* Whether the flags fix the layers and describe the run. The library then tries no candidates,
 * unless it is asked for held-out predictions. */
static bool asks_for_one_run(const arguments *a) {
    const nnb_fit_options *fit = &a->fit;
    bool of_descent = fit->batch_size >= 0 || fit->learning_rate >= 0 || fit->momentum >= 0 ||
                      fit->weight_decay >= 0;
    bool of_run =
        fit->solver || fit->epochs >= 0 || fit->lambda >= 0 || fit->validation_fraction > 0;
    return (a->from || a->hidden) && (of_run || of_descent) && fit->compress != 1;
}

/* For a model that is given, the columns are its own. */
static dataset read_training_data(const arguments *a, const nnb_model *net) {
    row_source source = {.paths = a->files, .options = &a->table};
    schema s = net ? schema_of_model(net) : (schema){0};
    text_set expected = net ? names_in_schema(&s) : names_in_choices(&a->columns);
    open_next_table(&source, &expected);
    if (net)
        extend_schema(&s, &expected, source.table, &a->columns);
    else
        s = schema_of_table(source.table, &a->columns);
    dataset d = read_dataset(&source, s);
    if (a->table.drop_incomplete || d.incomplete)
        (void)fprintf(stderr, "incomplete rows dropped: %zu\n", d.incomplete);
    check_slope_count(&d.schema);
    return d;
}

/* Whether a target or a slope is missing in any of the first `rows`. Refuses a target that all
 * lack. */
static bool has_gaps(const dataset *d, size_t rows) {
    const schema *s = &d->schema;
    bool gaps = false;
    for (size_t k = 0; k < s->targets + s->slopes; k++) {
        size_t missing = 0;
        for (size_t i = 0; i < rows; i++)
            missing += isnan(d->values[i * d->width + d->inputs + k]) != 0;
        if (missing == rows && !s->slopes)
            FAIL("\"%s\" is missing in every row that is trained on",
                 s->fields[s->inputs + k].name);
        gaps |= missing > 0;
    }
    return gaps;
}

static void check_classes(const dataset *d, size_t rows) {
    const text_set *classes = &d->schema.fields[d->schema.inputs].categories;
    bool *seen = zeroed(classes->count, sizeof *seen);
    for (size_t i = 0; classes->count && i < rows; i++)
        seen[(size_t)d->values[i * d->width + d->inputs]] = true;
    for (size_t c = 0; c < classes->count; c++)
        if (!seen[c])
            FAIL("class \"%.60s\" is in none of the rows that are trained on (see --holdout-last)",
                 classes->texts[c]);
}

/* The errors of the targets and the slopes, ∞ where one is missing; NNB_NONE if all are there and
 * no errors were given. */
static nnb_matrix errors_of(const dataset *d, size_t rows) {
    const schema *s = &d->schema;
    if (!has_gaps(d, rows) && !s->sigmas)
        return NNB_NONE;
    size_t count = s->targets + s->slopes;
    double *errors = resize(NULL, rows * count, sizeof *errors);
    for (size_t i = 0; i < rows; i++)
        for (size_t k = 0; k < count; k++) {
            const double *value = d->values + i * d->width + d->inputs + k;
            double error = s->sigmas ? value[count] : NNB_AUTOMATIC;
            errors[i * count + k] = isnan(*value) ? INFINITY : error;
        }
    return nnb_rows(errors, rows, count);
}

/* With the columns beside the targets, for the first `rows`. */
static nnb_fit_options options_for(const arguments *a, const dataset *d, size_t rows) {
    const schema *s = &d->schema;
    nnb_matrix all = nnb_rows(d->values, rows, d->width), errors = errors_of(d, rows);
    nnb_fit_options options = a->fit;
    if (s->slopes)
        options.slopes = nnb_block(all, 0, d->inputs + s->targets, rows, s->slopes);
    if (errors.data)
        options.sigma = nnb_block(errors, 0, 0, rows, s->targets);
    if (errors.data && s->slopes)
        options.slope_sigma = nnb_block(errors, 0, s->targets, rows, s->slopes);
    if (s->weights)
        options.weights = nnb_block(all, 0, place_of_weight(s, d->width), rows, 1);
    if (s->groups)
        options.groups = nnb_block(all, 0, d->width - 1, rows, 1);
    if (a->error_bars)
        options.error_bars = 1;
    return options;
}

int train_command(const arguments *a) {
    architecture(a, 0, false); /* mistakes in the flags come before the reading */
    if (a->holdout >= 0 && a->holdout_last > 0)
        MISUSE("give --holdout or --holdout-last, not both");
    nnb_model *net = a->from ? load_model(a->from) : NULL;
    dataset d = read_training_data(a, net);
    const field *target = &d.schema.fields[d.schema.inputs];
    size_t classes = target->categories.count;
    size_t outputs = net ? width_of(net, NNB_OUTPUTS) : (classes ? classes : d.schema.targets);
    nnb_spec spec = architecture(a, classes, target->yes_no);
    size_t held = set_aside(a, &d, classes, spec.seed), trained = d.rows - held;
    if (!a->quiet)
        describe_data(&d);
    nnb_fit_options options = options_for(a, &d, trained);
    if (!net) {
        check_labels(&d, outputs);
        check_classes(&d, trained);
        options.architecture = &spec;
    }
    if (!net && (classes || target->yes_no) && !options.loss && spec.output != NNB_SOFTMAX)
        options.loss = NNB_CROSS_ENTROPY;
    if (!held && !asks_for_one_run(a))
        options.held_out_predictions =
            nnb_rows((double *)zeroed(trained * outputs, sizeof(double)), trained, outputs);
    learning_curve curve = {.spacing = 1};
    outcome o = {.arguments = a, .data = &d, .trained = trained};
    options.trials = o.trials;
    nnb_matrix all = nnb_rows(d.values, d.rows, d.width);
    watched_fit(&net, nnb_block(all, 0, 0, trained, d.inputs),
                nnb_block(all, 0, d.inputs, trained, d.schema.targets), options,
                (watcher){.quiet = a->quiet, .curve = &curve}, &o.report);
    if (!a->from)
        label_model(net, &d.schema);
    check(nnb_save(net, a->output));

    measure_quality(&o, net, options.held_out_predictions);
    if (a->json)
        print_outcome_as_json(&o, net);
    else
        print_outcome(&o, net);
    nnb_free(net);
    if (a->plot)
        write_plot(a->plot, &curve, o.quality, name_scored_rows(&o));
    if (interrupting_signal())
        return EXIT_SIGNALLED + interrupting_signal();
    return o.report.goal_ratio > 1 ? EXIT_GOAL_MISSED : 0;
}
