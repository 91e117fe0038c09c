#include "outcome.h"

#include "goal.h"
#include "json.h"
#include "model.h"
#include "progress.h"
#include "quality/formats.h"
#include "trials.h"

#include <math.h>
#include <stdio.h>

/* Rows that the library did not see may miss a goal that its own rows met. */
static void assess_rows_kept_out(outcome *o, const nnb_model *net, nnb_matrix rows) {
    nnb_fit_report *report = &o->report;
    assess(o->quality, net, rows);
    if (isnan(report->goal_ratio))
        return;
    double ratio = goal_ratio_on(net, rows, &o->arguments->fit);
    if (ratio > 1 && report->goal_ratio <= 1)
        report->limit = NNB_LIMIT_ROWS;
    report->goal_ratio = fmaxf(report->goal_ratio, (float)ratio);
}

void measure_quality(outcome *o, const nnb_model *net, nnb_matrix predictions) {
    const dataset *d = o->data;
    nnb_matrix all = nnb_rows(d->values, d->rows, d->width);
    o->quality = new_quality(&d->schema, net);
    if (o->trained < d->rows) {
        o->scored = ON_ROWS_KEPT_OUT;
        assess_rows_kept_out(o, net, nnb_block(all, o->trained, 0, d->rows - o->trained, d->width));
        return;
    }
    o->scored = BY_CROSS_VALIDATION;
    assess_predictions(o->quality, all, predictions, &o->report);
    if (o->quality->rows > 0)
        return;
    o->scored = ON_TRAINING_ROWS;
    assess(o->quality, net, all);
}

/* An earlier model may have been trained on any row. Only fresh starts are cross-validated. */
static bool is_held_out(const outcome *o) {
    return o->scored == BY_CROSS_VALIDATION ||
           (o->scored == ON_ROWS_KEPT_OUT && !o->arguments->from);
}

/* Whether the library found runs or a sweep, and left out their levels. */
static bool has_levels(const outcome *o) {
    return !isnan(o->report.within_level_error);
}

const char *name_scored_rows(const outcome *o) {
    if (o->scored == ON_TRAINING_ROWS)
        return "training rows";
    return is_held_out(o) ? "held-out rows" : "rows kept out";
}

/* How the scored rows were chosen. */
typedef struct {
    const char *key; /* in JSON */
    const char *words;
} selection;

static selection selection_of(const outcome *o) {
    const field *group = group_field(&o->data->schema);
    bool kept_out = o->scored == ON_ROWS_KEPT_OUT;
    bool last = kept_out && o->arguments->holdout_last > 0;
    if (o->scored == ON_TRAINING_ROWS && o->arguments->from)
        return (selection){"training_rows", "none held out, and the model may have seen them "
                                            "before, so it flatters the model"};
    if (o->scored == ON_TRAINING_ROWS)
        return (selection){"training_rows", "none held out, so it flatters the model"};
    if (group && last)
        return (selection){"last_groups",
                           format_text("the last whole groups of \"%s\"", printable(group->name))};
    if (group)
        return (selection){"groups", format_text("whole groups of \"%s\"", printable(group->name))};
    if (last)
        return (selection){"last_rows", "the last rows"};
    if (kept_out && has_levels(o))
        return (selection){"random_rows", "drawn at random, which flatters a table of runs or "
                                          "sweeps, as this one is"};
    if (kept_out)
        return (selection){"random_rows", "drawn at random"};
    if (has_levels(o))
        return (selection){"levels", "whole runs or levels of a setting, so it is the quality at "
                                     "new runs, or between the levels"};
    return (selection){"random_rows",
                       "drawn at random, with their copies; for a series, see --holdout-last"};
}

static void print_heading(const outcome *o) {
    size_t rows = o->quality->rows;
    printf("%squality", is_held_out(o) ? "held-out " : "");
    if (o->scored == ON_TRAINING_ROWS)
        printf(" on the %zu training rows", rows);
    else if (o->scored == BY_CROSS_VALIDATION)
        printf(", cross-validated on %zu of %zu rows", rows, o->trained);
    else
        printf(", on %zu rows kept out of a fit to the other %zu", rows, o->trained);
    printf(" (%s)", selection_of(o).words);
    if (o->scored == ON_ROWS_KEPT_OUT && !is_held_out(o))
        printf("; the earlier model may have seen them");
    puts(":");
}

/* An error of the library's report or trials. */
static char *describe_error(const outcome *o, double error) {
    const field *target = target_field(&o->data->schema, 0);
    if (target->categorical || target->yes_no)
        return format_text("%.3g%% wrong", 100 * error);
    return format_text("RMSE %.5g%s", error,
                       o->data->schema.targets > 1 ? " over all targets" : "");
}

/* NaN unless the figures are of a model that may have seen their rows. */
static double fresh_start_error(const outcome *o) {
    return o->arguments->from && !is_held_out(o) ? least_error(o->trials, &o->report) : NAN;
}

static void print_other_errors(const outcome *o) {
    if (has_levels(o) && o->scored == ON_ROWS_KEPT_OUT)
        printf("at new runs, or between the levels, cross-validation gives %s\n",
               describe_error(o, o->report.held_out_error));
    if (has_levels(o) && o->scored == BY_CROSS_VALIDATION)
        printf("new rows within the runs or levels that were trained on have %s\n",
               describe_error(o, o->report.within_level_error));
    if (!isnan(fresh_start_error(o)))
        printf("a fresh start has %s on held-out rows\n", describe_error(o, fresh_start_error(o)));
}

void print_outcome(const outcome *o, const nnb_model *net) {
    const nnb_fit_report *report = &o->report;
    const arguments *a = o->arguments;
    if (a->trials)
        print_trials(o->trials, report);
    print_heading(o);
    print_quality(o->quality);
    print_other_errors(o);
    if (!isnan(report->goal_ratio))
        print_goal(&a->fit, report->goal_ratio, report->limit);
    else if (report->limit == NNB_LIMIT_BUDGET)
        puts("the budget, and not the data, limited this result; to go on, give --from with "
             "--solver and --epochs");
    if (interrupting_signal())
        printf("saved %s: %s, on %zu rows; interrupted\n", a->output,
               report->trials > 0 ? "the best so far" : "the run so far", o->trained);
    else
        printf("saved %s: %s on %zu rows, %lld epochs, lambda %.3g\n", a->output,
               nnb_solver_name(report->solver), o->trained, (long long)report->epochs,
               report->lambda);
    printf("layers: %s\n", describe_layers(net));
}

void print_outcome_as_json(const outcome *o, const nnb_model *net) {
    json_t *all = fit_json(o->trials, &o->report);
    json_object_update_new(
        all, json_pack("{s:s, s:I, s:b, s:b, s:s, s:o, s:o}", "layers", describe_layers(net),
                       "training_rows", (json_int_t)o->trained, "held_out", is_held_out(o),
                       "cross_validated", o->scored == BY_CROSS_VALIDATION, "scored_on",
                       selection_of(o).key, "fresh_start_error", json_figure(fresh_start_error(o)),
                       "quality", quality_json(o->quality)));
    print_json(all);
}
