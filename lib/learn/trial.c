#include "learn/trial.h"

#include "base/error.h"
#include "learn/assemble.h"
#include "learn/goal.h"
#include "learn/mean.h"
#include "learn/network.h"
#include "learn/quality.h"
#include "learn/temperature.h"
#include "net/indexed.h"

#include <string.h>

size_t nnbi_ready_networks(const nnbi_recipe *recipe, const nnbi_trial *base) {
    return base && base->recipe.refinements == recipe->refinements ? base->recipe.networks : 0;
}

bool nnbi_meets_goal(const nnbi_problem *problem, const nnbi_trial *trial) {
    return trial && trial->ratio <= 1 && trial->held_out_ratio <= nnbi_safe_ratio(problem);
}

static nnb_status copy_networks(nnbi_trial *trial, const nnbi_trial *base) {
    for (size_t f = 0; f < base->folds; f++)
        for (size_t i = 0; i < nnbi_min(base->recipe.networks, trial->recipe.networks); i++) {
            const nnb_model *network = nnbi_fold_networks(base, f)[i];
            NNBI_TRY(nnbi_copy_model(&nnbi_fold_networks(trial, f)[i], network, network->type));
        }
    return NNB_OK;
}

nnb_status nnbi_start_trial(nnbi_trial *trial, const nnbi_problem *problem,
                            const nnbi_recipe *recipe, const nnbi_trial *base) {
    const nnbi_folds *folds = &problem->folds;
    *trial = (nnbi_trial){.recipe = *recipe,
                          .error = NAN,
                          .held_out_ratio = NAN,
                          .ratio = NAN,
                          .ready = nnbi_ready_networks(recipe, base),
                          .misfit = base ? base->misfit : 0};
    trial->networks =
        nnbi_allocate(&trial->pool, NNBI_MOST_FOLDS * recipe->networks, sizeof(nnb_model *));
    trial->predictions =
        nnbi_allocate(&trial->pool, folds->own_rows * problem->outputs, sizeof(double));
    nnb_status status = trial->pool.status;
    if (status == NNB_OK && base)
        status = copy_networks(trial, base);
    return nnbi_agree(problem->host, status);
}

void nnbi_release_trial(nnbi_trial *trial) {
    for (size_t i = 0; trial->networks && i < NNBI_MOST_FOLDS * trial->recipe.networks; i++)
        nnb_free(trial->networks[i]);
    nnbi_free_pool(&trial->pool);
    trial->networks = NULL;
    trial->predictions = NULL;
}

/* One fold of a trial. */
typedef struct {
    nnbi_trial *trial;
    size_t fold;
    double ratio; /* with a goal: its model's greatest, on all rows */
} prediction_job;

static nnb_status restore_means(nnb_model *model, const nnbi_problem *problem, size_t fold,
                                nnbi_host *host) {
    nnbi_pool pool = {0};
    nnbi_samples seen = problem->all;
    nnb_status status = NNB_OK;
    if (problem->folds.held_out)
        status = nnbi_leave_out(&seen, &problem->folds.rows[fold], &pool, host);
    if (status == NNB_OK)
        status = nnbi_restore_means(model, problem, &seen, host);
    nnbi_free_pool(&pool);
    return status;
}

static nnb_status predict_fold(void *jobs, size_t index, nnbi_runner *runner) {
    prediction_job *job = (prediction_job *)jobs + index;
    const nnbi_problem *problem = runner->scheduler->problem;
    const nnbi_trial *trial = job->trial;
    nnbi_rows rows = problem->folds.rows[job->fold];
    double *predictions = trial->predictions + rows.first * problem->outputs;
    nnb_model *model = NULL;
    nnb_status status =
        nnbi_agree(runner->host, nnbi_assemble(problem, &trial->recipe,
                                               nnbi_fold_networks(trial, job->fold), &model));
    if (status == NNB_OK && nnbi_needs_means_restored(model, problem))
        status = restore_means(model, problem, job->fold, runner->host);
    if (status == NNB_OK)
        status = nnbi_agree(runner->host,
                            nnbi_predict_indexed(model, &problem->all.x, rows, predictions, NULL));
    if (status == NNB_OK && nnbi_has_goal(&problem->options))
        status =
            nnbi_measure_ratios(problem, model, problem->all.rows, runner->host, NULL, &job->ratio);
    nnb_free(model);
    return status;
}

/* The work of advancing some trials. */
typedef struct {
    nnbi_pool pool;
    nnbi_scheduler *scheduler;
    nnbi_trial *trials;
    size_t count, folds;
    nnbi_network_job *runs;
    size_t run_count;
} advance;

static double expected_work(const nnbi_problem *problem, const nnbi_recipe *recipe) {
    return nnbi_run_work(problem, recipe, nnbi_trial_rows(problem, recipe), (double)recipe->epochs);
}

/* Keeps the runs in order of their work, the longest first, so that threads end together. */
static void add_run(advance *a, nnbi_network_job run) {
    const nnbi_problem *problem = a->scheduler->problem;
    double work = expected_work(problem, run.recipe);
    size_t at = a->run_count++;
    for (; at > 0 && expected_work(problem, a->runs[at - 1].recipe) < work; at--)
        a->runs[at] = a->runs[at - 1];
    a->runs[at] = run;
}

static nnb_status train_networks(advance *a) {
    size_t most = 0;
    for (size_t t = 0; t < a->count; t++)
        most += a->folds * a->trials[t].recipe.networks;
    a->runs = nnbi_allocate(&a->pool, most, sizeof *a->runs);
    NNBI_TRY(nnbi_agree(a->scheduler->problem->host, a->pool.status));
    for (nnbi_trial *trial = a->trials; trial < a->trials + a->count; trial++)
        for (size_t f = trial->folds; f < a->folds && !trial->dropped; f++)
            for (size_t i = trial->ready; i < trial->recipe.networks; i++) {
                nnb_model **network = &nnbi_fold_networks(trial, f)[i];
                add_run(a, (nnbi_network_job){&trial->recipe, i, f, network, .work = 0});
            }
    return nnbi_run_jobs(a->scheduler, nnbi_train_network, a->runs, a->run_count);
}

static void take_in_runs(const advance *a, nnbi_trial *trial) {
    double log_misfits = 0, count = 0;
    for (const nnbi_network_job *run = a->runs; run < a->runs + a->run_count; run++) {
        if (run->recipe != &trial->recipe)
            continue;
        trial->work += run->work;
        log_misfits += log(run->misfit);
        trial->misfit = exp(log_misfits / ++count);
        trial->dropped |= !nnbi_has_finished(run);
    }
}

static nnb_status predict_folds(advance *a) {
    prediction_job *jobs = nnbi_allocate(&a->pool, a->count * a->folds, sizeof *jobs);
    NNBI_TRY(nnbi_agree(a->scheduler->problem->host, a->pool.status));
    size_t count = 0;
    for (nnbi_trial *trial = a->trials; trial < a->trials + a->count; trial++) {
        take_in_runs(a, trial);
        for (; trial->folds < a->folds && !trial->dropped; trial->folds++)
            jobs[count++] = (prediction_job){trial, trial->folds, NAN};
    }
    NNBI_TRY(nnbi_run_jobs(a->scheduler, predict_fold, jobs, count));
    for (const prediction_job *job = jobs; job < jobs + count; job++)
        job->trial->ratio = fmax(job->trial->ratio, job->ratio);
    return NNB_OK;
}

static nnb_status judge(nnbi_trial *trial, const nnbi_problem *problem) {
    bool complete = trial->folds == problem->folds.count;
    nnbi_verdict *verdict = complete ? &trial->verdict : &trial->early;
    size_t places = nnbi_places_in(&problem->folds, trial->folds);
    double *predictions = trial->predictions;
    if (nnbi_takes_temperature(problem) && !complete) { /* the rest will need these as they are */
        predictions =
            nnbi_allocate_scratch(&trial->pool, places * problem->outputs, sizeof(double));
        NNBI_TRY(nnbi_agree(problem->host, trial->pool.status));
        memcpy(predictions, trial->predictions, places * problem->outputs * sizeof(double));
    }
    if (nnbi_takes_temperature(problem))
        trial->sharpness = nnbi_temper_predictions(problem, predictions, places);
    nnbi_judge(verdict, problem, predictions, trial->folds);
    trial->error = nnbi_held_out_error(problem, predictions, trial->folds, false);
    if (nnbi_has_goal(&problem->options))
        trial->held_out_ratio =
            nnbi_judge_by_goal(&trial->by_goal, problem, predictions, trial->folds);
    trial->dropped = isinf(verdict->score);
    return NNB_OK;
}

nnb_status nnbi_advance_trials(nnbi_scheduler *scheduler, nnbi_trial *trials, size_t count,
                               size_t folds) {
    advance a = {.scheduler = scheduler, .trials = trials, .count = count, .folds = folds};
    nnb_status status = train_networks(&a);
    if (status == NNB_OK)
        status = predict_folds(&a);
    nnbi_free_pool(&a.pool);
    for (size_t t = 0; t < count && status == NNB_OK; t++)
        if (!trials[t].dropped)
            status = judge(&trials[t], scheduler->problem);
    return status;
}
