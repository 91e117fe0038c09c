#include "learn/finish.h"

#include "base/error.h"
#include "fit/call.h"
#include "learn/assemble.h"
#include "learn/bars.h"
#include "learn/goal.h"
#include "learn/mean.h"
#include "learn/network.h"
#include "learn/quality.h"
#include "learn/slope_error.h"
#include "learn/temperature.h"
#include "net/indexed.h"

typedef struct {
    const nnb_model *network;
    double cost; /* on all rows */
} stand_in;

typedef struct {
    nnbi_pool pool;
    nnbi_planner *planner;
    const nnbi_problem *problem;
    const nnbi_trial *winner; /* or NULL */
    nnbi_recipe recipe, from_the_start;
    nnb_model **networks;
    nnbi_network_job *runs;
    /* The winner's networks, the best first. LM goes on from them, and they take the place of runs
     * that are stopped. */
    stand_in *stand_ins;
    size_t stand_in_count;
    double misfit; /* of the first network, on all rows */
} finishing;

static nnb_status measure_cost(void *jobs, size_t index, nnbi_runner *runner) {
    const nnbi_problem *problem = runner->scheduler->problem;
    stand_in *job = (stand_in *)jobs + index;
    nnb_fit_options options = problem->options;
    options.lambda = 0;
    options.threads = 1;
    nnb_status status =
        nnb_cost(job->network, problem->all.x, problem->all.y, &options, &job->cost, NULL);
    if (status != NNB_DIVERGED)
        return status;
    job->cost = INFINITY;
    return NNB_OK;
}

static nnb_status list_stand_ins(finishing *f, const nnbi_trial *trial) {
    size_t most = f->problem->folds.count * trial->recipe.networks;
    f->stand_ins = nnbi_allocate(&f->pool, most, sizeof *f->stand_ins);
    NNBI_TRY(nnbi_agree(f->problem->host, f->pool.status));
    for (size_t i = 0; i < most; i++)
        if (trial->networks[i])
            f->stand_ins[f->stand_in_count++].network = trial->networks[i];
    if (trial->recipe.solver == NNB_SOAP || f->stand_in_count < 2)
        return NNB_OK;
    NNBI_TRY(nnbi_run_jobs(&f->planner->scheduler, measure_cost, f->stand_ins, f->stand_in_count));
    for (size_t i = 1; i < f->stand_in_count; i++) {
        stand_in moved = f->stand_ins[i];
        size_t at = i;
        for (; at > 0 && moved.cost < f->stand_ins[at - 1].cost; at--)
            f->stand_ins[at] = f->stand_ins[at - 1];
        f->stand_ins[at] = moved;
    }
    return NNB_OK;
}

/* The winner; or, in a fit that was stopped before there was one, any trial that has a network. */
static nnb_status choose_recipe(finishing *f) {
    const nnbi_planner *planner = f->planner;
    const nnbi_trial *trial = f->winner = planner->standings.best;
    f->recipe = nnbi_recipe_of_call(f->problem);
    if (trial)
        NNBI_TRY(list_stand_ins(f, trial));
    for (size_t t = 0; t < planner->trial_count && f->stand_in_count == 0; t++) {
        trial = &planner->trials[t];
        NNBI_TRY(list_stand_ins(f, trial));
    }
    if (trial) {
        f->recipe = trial->recipe;
        f->recipe.networks = nnbi_final_networks(f->problem, &trial->recipe);
        f->recipe.aim = 0;
    }
    /* Least squares on all rows might lose a goal that the trial met. */
    if (trial && nnbi_meets_goal(f->problem, f->winner) && f->recipe.encoding == NNBI_NOT_ENCODED &&
        f->recipe.networks == trial->recipe.networks)
        f->recipe.refinements++;
    return NNB_OK;
}

static nnb_status take_stand_in(finishing *f, size_t i) {
    const nnb_model *network = f->stand_ins[i % f->stand_in_count].network;
    nnb_free(f->networks[i]);
    f->networks[i] = NULL;
    return nnbi_agree(f->problem->host, nnbi_copy_model(&f->networks[i], network, network->type));
}

/* A mean of wide networks is always better than one. So where the budget had no room to try that,
 * the model gets as many as it has room to train. */
static void add_affordable_members(finishing *f) {
    const nnbi_problem *problem = f->problem;
    nnbi_recipe *recipe = &f->recipe, ensemble = *recipe;
    if (!f->winner || !f->winner->out_of_budget || recipe->solver != NNB_SOAP ||
        recipe->networks > 1 || nnbi_gains_with_time(recipe) || recipe->parts > 1)
        return;
    ensemble.networks = 2;
    double work = nnbi_run_work(problem, recipe, problem->all.all_rows, (double)recipe->epochs);
    double affordable = fmax(nnbi_final_allowance(f->planner, recipe) / work, 1);
    recipe->networks = (size_t)fmin(affordable, (double)nnbi_final_networks(problem, &ensemble));
}

static nnb_status plan_runs(finishing *f) {
    enum { FEWEST_LM_EPOCHS = 10, MOST_LM_EPOCHS = 1000 };
    nnbi_recipe *recipe = &f->recipe;
    add_affordable_members(f);
    f->networks = nnbi_allocate(&f->pool, recipe->networks, sizeof(nnb_model *));
    f->runs = nnbi_allocate(&f->pool, recipe->networks, sizeof *f->runs);
    NNBI_TRY(nnbi_agree(f->problem->host, f->pool.status));
    f->from_the_start = *recipe;
    double work = nnbi_final_allowance(f->planner, recipe) / (double)recipe->networks;
    double epochs = 0;
    if (recipe->solver != NNB_AUTO)
        epochs = nnbi_epochs_within(f->problem, recipe, f->problem->all.all_rows, work);
    if (recipe->solver == NNB_LM) {
        recipe->epochs = (int64_t)fmin(fmax(epochs, FEWEST_LM_EPOCHS), MOST_LM_EPOCHS);
        f->from_the_start.epochs += recipe->epochs; /* or it would spoil the mean of the others */
    }
    bool by_full_batches = recipe->solver == NNB_LM || recipe->solver == NNB_LBFGS;
    bool goes_on =
        (by_full_batches || nnbi_gains_with_time(recipe)) && recipe->encoding == NNBI_NOT_ENCODED;
    bool refines = recipe->refinements > 0;
    for (size_t i = 0; i < recipe->networks; i++) {
        nnbi_network_job *run = &f->runs[recipe->networks - 1 - i]; /* the longest first */
        *run = (nnbi_network_job){&f->from_the_start, i, NNBI_ALL_ROWS, &f->networks[i],
                                  .report = nnbi_blank_report(recipe->solver)};
        if (refines || (goes_on && i < f->stand_in_count)) {
            run->recipe = recipe;
            NNBI_TRY(take_stand_in(f, i));
        }
    }
    return NNB_OK;
}

/* A run that was stopped on its way from the start is worse than the folds' networks. */
static nnb_status replace_unfinished(finishing *f) {
    for (const nnbi_network_job *run = f->runs; run < f->runs + f->recipe.networks; run++) {
        if (nnbi_has_finished(run) || run->recipe == &f->recipe)
            continue;
        if (f->stand_in_count > 0)
            NNBI_TRY(take_stand_in(f, run->number));
    }
    for (size_t i = 0; i < f->recipe.networks; i++) { /* members that no run has begun */
        const nnb_model *begun = NULL;
        for (size_t other = 0; other < f->recipe.networks && !begun; other++)
            begun = f->networks[other];
        if (!f->networks[i] && begun)
            NNBI_TRY(
                nnbi_agree(f->problem->host, nnbi_copy_model(&f->networks[i], begun, begun->type)));
    }
    return NNB_OK;
}

/* The caller's weights may have been trained on any of the rows, so only a fresh start has errors
 * that are held out. Where those weights win, the best such trial stands in for them. */
static const nnbi_trial *held_out_trial(const finishing *f) {
    return f->winner && f->problem->folds.held_out ? f->planner->fresh : NULL;
}

static nnb_status train_on_all_rows(finishing *f, nnb_model **model, nnb_fit_report *report) {
    nnbi_scheduler *scheduler = &f->planner->scheduler;
    NNBI_TRY(plan_runs(f));
    NNBI_TRY(nnbi_run_jobs(scheduler, nnbi_train_network, f->runs, f->recipe.networks));
    const nnbi_network_job *first = &f->runs[f->recipe.networks - 1];
    *report = first->report;
    f->misfit = first->misfit;
    if (first->was_shown && f->networks[0]->state.unfinished) { /* the caller may resume it */
        f->winner = NULL;
        *model = f->networks[0];
        f->networks[0] = NULL;
        return NNB_OK;
    }
    NNBI_TRY(replace_unfinished(f));
    const nnbi_problem *problem = f->problem;
    NNBI_TRY(nnbi_agree(problem->host, nnbi_assemble(problem, &f->recipe, f->networks, model)));
    const nnbi_trial *tested = held_out_trial(f);
    if (tested && nnbi_takes_temperature(problem))
        nnbi_temper_model(problem, *model,
                          tested == f->winner ? tested->sharpness : fmin(f->winner->sharpness, 1));
    return nnbi_restore_means(*model, problem, &problem->all, problem->host);
}

static nnb_status judge_model(finishing *f, const nnb_model *model, nnbi_verdict *verdict) {
    const nnbi_problem *problem = f->problem;
    const nnbi_folds *folds = &problem->folds;
    double *predictions = nnbi_allocate(&f->pool, folds->own_rows * model->outputs, sizeof(double));
    nnb_status status = f->pool.status;
    if (status == NNB_OK)
        status =
            nnbi_predict_indexed(model, &problem->all.x,
                                 (nnbi_rows){folds->index, 0, folds->own_rows}, predictions, NULL);
    NNBI_TRY(nnbi_agree(problem->host, status));
    nnbi_judge(verdict, problem, predictions, folds->count);
    return NNB_OK;
}

/* A fit that was stopped may not have reached the caller's weights, which stand unless its model
 * beats them. Otherwise that is freed. */
static nnb_status challenge_caller(finishing *f, nnb_model **model) {
    nnbi_verdict theirs, ours;
    NNBI_TRY(judge_model(f, f->problem->caller, &theirs));
    NNBI_TRY(judge_model(f, *model, &ours));
    bool only_ours_is_finite = isinf(theirs.score) && isfinite(ours.score);
    if (!only_ours_is_finite && !(nnbi_advantage(f->problem, &ours, &theirs, 0) > 0)) {
        nnb_free(*model);
        *model = NULL;
    }
    return NNB_OK;
}

/* More work would help if the winner's ladder ended for want of it; or if its last run was still
 * gaining, and had yet to fit its own rows far more closely than new ones. */
static bool is_out_of_budget(const finishing *f, const nnb_fit_report *report) {
    const double gaining = 0.8, far_closer = 4;
    const nnbi_trial *winner = f->winner;
    if (!winner || !f->problem->folds.held_out)
        return false;
    bool was_gaining = report->stop == NNB_STOP_EPOCHS && f->misfit < gaining * winner->misfit;
    double training_error = sqrt(nnbi_training_variance(f->problem, winner->misfit));
    return winner->out_of_budget ||
           (was_gaining && far_closer * training_error > exp(winner->verdict.score));
}

/* Only a refinement that fails shows that the data is at fault. A line needs none. */
static bool has_pursued_goal(const nnbi_planner *planner) {
    for (size_t t = 0; t < planner->trial_count; t++)
        if (planner->trials[t].recipe.refinements > 0)
            return true;
    return planner->standings.problem->wanted.n_layers == 2;
}

/* The model's own rows count too: an error there is as real. */
static nnb_status report_goal(const finishing *f, const nnb_model *model, nnb_fit_report *report) {
    const double far_closer = 2;
    const nnbi_problem *problem = f->problem;
    const nnbi_trial *winner = f->winner;
    double own, held_out = winner ? winner->held_out_ratio : NAN;
    NNBI_TRY(nnbi_measure_ratios(problem, model, problem->all.rows, problem->host, NULL, &own));
    report->goal_ratio = (float)fmax(own, held_out);
    if (report->goal_ratio <= 1 || !winner)
        report->limit = NNB_NO_LIMIT;
    else if (own > 1 && (winner->out_of_budget || !has_pursued_goal(f->planner)))
        report->limit = NNB_LIMIT_BUDGET;
    else
        report->limit = own <= 1 || far_closer * own < held_out ? NNB_LIMIT_ROWS : NNB_LIMIT_NOISE;
    return NNB_OK;
}

static void report_trials(const finishing *f, nnb_fit_report *report) {
    const nnbi_planner *planner = f->planner;
    const nnbi_folds *folds = &f->problem->folds;
    nnb_trial *listed = f->problem->options.trials;
    report->trials = (int)planner->trial_count;
    for (size_t t = 0; listed && t < planner->trial_count; t++) {
        const nnbi_trial *trial = &planner->trials[t];
        bool is_held_out = folds->held_out && trial->recipe.start != NNBI_CALLERS_START;
        listed[t] = (nnb_trial){.error = is_held_out ? trial->error : NAN,
                                .work = trial->work,
                                .goal_ratio = trial->ratio,
                                .complete = trial->verdict.folds > 0,
                                .chosen = trial == f->winner};
        nnbi_describe_recipe(f->problem, &trial->recipe, listed[t].recipe, sizeof listed[t].recipe);
    }
}

static nnb_status complete_model(finishing *f, nnb_model *model, nnb_fit_report *report) {
    const nnbi_problem *problem = f->problem;
    nnbi_state *state = &model->state;
    state->has_range = false;
    nnbi_remember_range(model, &problem->survey);
    if (!state->unfinished)
        state->fits = problem->caller ? problem->caller->state.fits + 1 : 1;
    return nnbi_describe_winner(&f->planner->scheduler, model, &f->recipe, f->misfit,
                                held_out_trial(f), report);
}

static nnb_status finish(finishing *f, nnb_model **model, nnb_fit_report *report) {
    const nnbi_problem *problem = f->problem;
    nnbi_scheduler *scheduler = &f->planner->scheduler;
    NNBI_TRY(choose_recipe(f));
    NNBI_TRY(train_on_all_rows(f, model, report));
    if (scheduler->stopped && nnbi_has_trained_caller(problem) && f->planner->trial_count > 0)
        NNBI_TRY(challenge_caller(f, model));
    if (*model) {
        NNBI_TRY(complete_model(f, *model, report));
    } else {
        f->winner = NULL;
        *report = nnbi_blank_report(f->recipe.solver);
    }
    if (scheduler->stopped)
        report->stop = NNB_STOP_CALLBACK;
    report->threads = report->threads > scheduler->threads ? report->threads : scheduler->threads;
    report->limit = is_out_of_budget(f, report) ? NNB_LIMIT_BUDGET : NNB_NO_LIMIT;
    if (nnbi_has_goal(&problem->options))
        NNBI_TRY(report_goal(f, *model ? *model : problem->caller, report));
    report_trials(f, report);
    bool is_held_out = f->winner && f->winner == held_out_trial(f);
    if (is_held_out && nnbi_given(&problem->all.slopes))
        NNBI_TRY(nnbi_held_out_slope_error(problem, f->winner, &report->slope_error));
    nnbi_report_quality(problem, is_held_out ? f->winner->predictions : NULL,
                        *model ? *model : problem->caller, report);
    return NNB_OK;
}

nnb_status nnbi_finish(nnbi_planner *planner, nnb_model **model, nnb_fit_report *report) {
    finishing f = {.planner = planner, .problem = planner->standings.problem};
    nnb_status status = finish(&f, model, report);
    for (size_t i = 0; f.networks && i < f.recipe.networks; i++)
        nnb_free(f.networks[i]);
    nnbi_free_pool(&f.pool);
    return status;
}
