#include "trials.h"

#include "json.h"

#include <stdio.h>

void print_trials(const nnb_trial *trials, const nnb_fit_report *report) {
    if (report->trials == 0) {
        puts("no trials: the flags left nothing to choose");
        return;
    }
    bool has_goal = !isnan(report->goal_ratio);
    printf("trials (* chosen; - given up early):\n  held-out error%s     work  recipe\n",
           has_goal ? "  worst/goal" : "");
    for (const nnb_trial *trial = trials; trial < trials + report->trials; trial++) {
        char mark = trial->complete ? ' ' : '-';
        const char *error = isnan(trial->error) ? "none" : format_text("%.5g", trial->error);
        const char *ratio = has_goal ? format_text("%12.3g", trial->goal_ratio) : "";
        printf("%c %14s%s  %7.1e  %s\n", trial->chosen ? '*' : mark, error, ratio, trial->work,
               trial->recipe);
    }
}

double least_error(const nnb_trial *trials, const nnb_fit_report *report) {
    double least = NAN;
    for (const nnb_trial *trial = trials; trial < trials + report->trials; trial++)
        if (trial->complete && isfinite(trial->error))
            least = fmin(least, trial->error);
    return least;
}

json_t *fit_json(const nnb_trial *trials, const nnb_fit_report *report) {
    static const char *const limits[] = {NULL, "budget", "rows", "noise"};
    json_t *listed = json_array();
    for (const nnb_trial *trial = trials; trial < trials + report->trials; trial++)
        json_array_append_new(listed,
                              json_pack("{s:s, s:o, s:o, s:f, s:b, s:b}", "recipe", trial->recipe,
                                        "error", json_figure(trial->error), "goal_ratio",
                                        json_figure(trial->goal_ratio), "work", trial->work,
                                        "complete", trial->complete, "chosen", trial->chosen));
    return json_pack("{s:s, s:I, s:o, s:b, s:s?, s:o, s:o, s:o, s:o}", "solver",
                     nnb_solver_name(report->solver), "epochs", (json_int_t)report->epochs,
                     "lambda", json_figure(report->lambda), "interrupted",
                     report->stop == NNB_STOP_CALLBACK, "limit", limits[report->limit],
                     "goal_ratio", json_figure(report->goal_ratio), "cross_validation_error",
                     json_figure(report->held_out_error), "within_level_error",
                     json_figure(report->within_level_error), "trials", listed);
}
