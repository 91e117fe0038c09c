/* The folds' networks gave the held-out errors, but their bars can differ from the final model's by
 * orders of magnitude. So it is the final model that is given bars from each fold's training rows,
 * and those are compared with the errors on the rows that the fold left out. */
#include "learn/bars.h"

#include "base/error.h"
#include "solvers/solver.h"
#include "uncertainty/calibrate.h"
#include "uncertainty/describe.h"

#include <string.h>

typedef struct {
    nnb_model *model;
    const nnb_model *weights; /* a copy from before it had bars */
    nnbi_description description;
    bool bars;
    double *effective_parameters;
    const nnbi_trial *tested;
    nnbi_bar_tests tests;
} describing;

/* The factors will go on the model's own noise and scales, so only R may come from the fold. */
static void take_noise(nnb_model *to, const nnb_model *from) {
    const nnbi_posterior *own = to->state.posterior, *given = from->state.posterior;
    if (!own)
        return;
    memcpy(own->noise, given->noise, to->outputs * sizeof *own->noise);
    memcpy(own->shapes, given->shapes, to->outputs * sizeof *own->shapes);
}

/* `options` receives the runner's, and must outlive the result. */
static nnbi_description description_on(const describing *d, nnbi_runner *runner,
                                       nnb_fit_options *options) {
    *options = nnbi_options_of(runner);
    nnbi_description description = d->description;
    description.host = runner->host;
    description.options = options;
    return description;
}

static nnb_status describe_model(void *jobs, size_t index, nnbi_runner *runner) {
    (void)index;
    const describing *d = jobs;
    nnb_fit_options options;
    nnbi_description description = description_on(d, runner, &options);
    return nnbi_describe(d->model, &description, d->bars, d->effective_parameters);
}

static nnb_status test_fold(void *jobs, size_t fold, nnbi_runner *runner) {
    const describing *d = jobs;
    const nnbi_problem *problem = runner->scheduler->problem;
    nnb_fit_options options;
    nnbi_description description = description_on(d, runner, &options);
    nnbi_pool pool = {0};
    nnbi_samples seen = problem->all, unseen = problem->all;
    unseen.rows = problem->folds.rows[fold];
    description.samples = &seen;
    nnb_model *copy = NULL;
    nnb_status status = nnbi_leave_out(&seen, &unseen.rows, &pool, description.host);
    if (status == NNB_OK)
        status = nnbi_agree(description.host, nnbi_copy_model(&copy, d->weights, d->weights->type));
    if (status == NNB_OK)
        status = nnbi_describe(copy, &description, true, &(double){0});
    if (status == NNB_OK)
        take_noise(copy, d->model);
    if (status == NNB_OK)
        status = nnbi_test_bars(&d->tests, unseen.rows.first, copy, &unseen,
                                d->tested->predictions + unseen.rows.first * problem->outputs,
                                description.host);
    nnb_free(copy);
    nnbi_free_pool(&pool);
    return status;
}

static bool wants_bars(const nnbi_problem *problem, bool tested) {
    const nnbi_samples *all = &problem->all;
    if (problem->options.error_bars != NNB_AUTOMATIC)
        return problem->options.error_bars == 1;
    return !all->probabilities && (tested || all->has_sigma || all->all_rows >= NNBI_ROWS_FOR_BARS);
}

nnb_status nnbi_describe_winner(nnbi_scheduler *scheduler, nnb_model *model,
                                const nnbi_recipe *recipe, double misfit, const nnbi_trial *tested,
                                nnb_fit_report *report) {
    const nnbi_problem *problem = scheduler->problem;
    const nnbi_solver *solver = nnbi_solver_of(report->solver);
    describing d = {model,
                    .description = {problem->host, &problem->options, &problem->all,
                                    nnbi_is_line(recipe), solver && solver->minibatches},
                    .bars = wants_bars(problem, tested),
                    .effective_parameters = &report->effective_parameters, .tested = tested};
    size_t folds = d.bars && tested ? problem->folds.count : 0;
    nnbi_pool pool = {0};
    nnb_model *weights = NULL;
    nnb_status status = NNB_OK;
    if (folds > 0) {
        nnbi_allocate_tests(&d.tests, &pool, model, problem->folds.own_rows);
        status =
            pool.status == NNB_OK ? nnbi_copy_model(&weights, model, model->type) : pool.status;
        d.weights = weights;
        d.tests.rows_a_point = fmax(problem->folds.rows_a_point / problem->all.row_copies, 1);
        d.tests.their_misfit = nnbi_training_variance(problem, tested->misfit);
        /* A closer fit of the components leaves the error of dropping the others as it is. */
        d.tests.own_misfit = recipe->components > 0 ? NAN : nnbi_training_variance(problem, misfit);
    }
    status = nnbi_agree(problem->host, status);
    if (status == NNB_OK)
        status = nnbi_run_jobs(scheduler, describe_model, &d, 1);
    if (status == NNB_OK && model->state.posterior)
        status = nnbi_run_jobs(scheduler, test_fold, &d, folds);
    if (status == NNB_OK)
        report->coverage =
            (float)nnbi_calibrate(model, &d.description, folds > 0 ? &d.tests : NULL);
    nnb_free(weights);
    nnbi_free_pool(&pool);
    return status;
}
