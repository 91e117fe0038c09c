/* nnb_fit and nnb_learn: one run where the call leaves nothing to choose, and else the planner. */
#include "base/error.h"
#include "fit/run.h"
#include "learn/architecture.h"
#include "learn/equations.h"
#include "learn/finish.h"
#include "learn/goal.h"

/* Whether the options name a run, and ask for nothing that needs held-out trials. */
static bool needs_no_trials(const nnb_fit_options *options) {
    return nnbi_describes_run(options) && options->compress != 1 &&
           !nnbi_given(&options->held_out_predictions);
}

/* Residuals get a search of their own, unless the call describes a run or goes on with a model. It
 * judges its attempts on any validation rows. */
static bool solves_equations(const nnb_fit_options *options, const nnb_model *net) {
    return options->residuals.function && !nnbi_has_run_settings(options) &&
           (!net || net->state.untrained);
}

/* For nnb_learn, where options.architecture has the widths of one network. */
static nnb_status run_once(const nnbi_problem *problem, nnb_matrix x, nnb_matrix y,
                           nnb_model **model, nnb_fit_report *report) {
    nnb_fit_options options = problem->options;
    options.architecture = NULL;
    if (!nnbi_loss_of(options.loss)->takes_delta)
        options.huber_delta = NNB_AUTOMATIC;
    NNBI_TRY(nnbi_agree(problem->host, nnb_create(model, &problem->wanted)));
    return nnbi_run_fit(problem->host, *model, x, y, &options, (nnbi_run_terms){0}, report);
}

/* *model stays NULL if the caller's own is to stay as it is. */
static nnb_status make_model(nnbi_problem *problem, nnb_matrix x, nnb_matrix y, nnb_model **model,
                             nnb_fit_report *report) {
    if (nnbi_total(problem->host, solves_equations(&problem->options, problem->caller)) > 0)
        return nnbi_solve_equations(problem, x, y, model, report);
    bool has_choices = !problem->wanted.widths || !needs_no_trials(&problem->options);
    bool needs_planner = has_choices || problem->caller || problem->wanted.members > 1;
    if (nnbi_total(problem->host, needs_planner) == 0)
        return run_once(problem, x, y, model, report);
    NNBI_TRY(nnbi_study_problem(problem, x, y));
    NNBI_TRY(nnbi_agree(problem->host, nnbi_check_goal(problem)));
    nnbi_planner *planner = nnbi_new(sizeof *planner);
    nnb_status status = nnbi_agree(problem->host, planner ? NNB_OK : NNB_NO_MEMORY);
    if (planner && status == NNB_OK) {
        nnbi_start_planner(planner, problem);
        status = has_choices ? nnbi_climb_ladders(planner) : NNB_OK;
    }
    if (planner && status == NNB_OK)
        status = nnbi_finish(planner, model, report);
    nnbi_free_planner(planner);
    return status;
}

/* Fits *net; or makes it, if it is NULL. */
static nnb_status fit_by_planner(nnbi_host *host, nnb_model **net, nnb_matrix x, nnb_matrix y,
                                 const nnb_fit_options *options, nnb_fit_report *report) {
    nnbi_problem *problem = nnbi_new(sizeof *problem);
    nnb_status status = nnbi_agree(host, problem ? NNB_OK : NNB_NO_MEMORY);
    if (!problem || status != NNB_OK) {
        nnbi_delete(problem);
        return status;
    }
    problem->host = host;
    problem->options = *options;
    status = nnbi_agree(host, *net ? nnbi_take_architecture(problem, *net)
                                   : nnbi_infer_architecture(problem, &x, &y));
    if (options->residuals.function && y.rows == 0 &&
        x.rows > 0) /* it has given the outputs' number */
        y = NNB_NONE;
    nnb_model *model = NULL;
    nnb_fit_report outcome;
    if (status == NNB_OK)
        status = make_model(problem, x, y, &model, &outcome);
    if (host->broken)
        status = nnbi_sum_failure();
    if (status == NNB_OK && report)
        *report = outcome;
    if (status == NNB_OK && model && *net) {
        nnbi_exchange_states(*net, model);
        (*net)->revision++;
    } else if (status == NNB_OK && model) {
        *net = model;
        model = NULL;
    }
    nnb_free(model);
    nnbi_release(problem->caller);
    nnbi_free_problem(problem);
    return status;
}

nnb_status nnb_fit(nnb_model *net, nnb_matrix x, nnb_matrix y, const nnb_fit_options *given,
                   nnb_fit_report *report) {
    nnbi_host host;
    nnb_fit_options options;
    NNBI_TRY(nnbi_enter_with_data(&host, &options, given, &x, &y));
    bool plans = !needs_no_trials(&options) || options.architecture || (net && net->members > 1);
    plans |= solves_equations(&options, net);
    /* Ranks that differ must take one path, to be refused on it. */
    plans = nnbi_total(&host, plans) > 0;
    nnb_status status;
    if (plans && net)
        status = fit_by_planner(&host, &net, x, y, &options, report);
    else
        status = nnbi_run_fit(&host, net, x, y, &options, (nnbi_run_terms){0}, report);
    return nnbi_leave_call(&host, status);
}

nnb_status nnb_learn(nnb_model **net, nnb_matrix x, nnb_matrix y, const nnb_fit_options *given,
                     nnb_fit_report *report) {
    nnbi_host host;
    nnb_fit_options options;
    NNBI_REQUIRE(net);
    *net = NULL;
    NNBI_TRY(nnbi_enter_with_data(&host, &options, given, &x, &y));
    return nnbi_leave_call(&host, fit_by_planner(&host, net, x, y, &options, report));
}
