/* nnb_fit: prepare, search, measure, and commit. */
#include "fit/fit.h"

#include "base/error.h"
#include "fit/evidence.h"
#include "fit/plan.h"

#include <math.h>
#include <string.h>

/* λ is for rows of weight 1 in a candidate and a model, and for the caller's weights elsewhere. */
static double lambda_of_settings(const nnbi_fit *fit) {
    double lambda = fit->training->settings.lambda;
    return lambda > 0 ? fmin(lambda * fit->samples.weight_factor, NNBI_HUGE) : lambda;
}

/* A λ of 0 that nobody chose is not worth going on from. */
static void remember_lambda(const nnbi_fit *fit, double lambda) {
    if (lambda > 0 || fit->options.lambda == 0 || fit->caller->state.lambda == 0)
        fit->result->state.lambda = lambda;
}

static nnb_status first_candidate(nnbi_fit *fit, nnbi_candidate *candidate) {
    const nnb_model *net = fit->objective.net;
    nnbi_training *training = fit->training;
    bool from_checkpoint = fit->options.resume && training->current;
    nnbi_candidate first = {from_checkpoint ? training->current : net->state.weights,
                            .lambda = lambda_of_settings(fit)};
    *candidate = nnbi_new_candidate(&fit->pool, net, &first);
    NNBI_TRY(nnbi_agree(&fit->host, fit->pool.status));
    remember_lambda(fit, candidate->lambda);
    if (!training->best || fit->options.resume)
        return NNB_OK;
    nnbi_copy_block(net, training->best, candidate->weights);
    /* Weights that were trained before stay, unless an epoch validates better than they do. */
    if (!fit->caller->state.untrained)
        training->progress.best_loss =
            fmin(training->progress.best_loss, nnbi_validation_loss(fit, candidate->weights));
    return NNB_OK;
}

/* Gives the result the best weights, and the candidate the same, rounded as they are there. The
 * optimiser's own stay with the training. */
static void keep_best(nnbi_fit *fit, nnbi_candidate *candidate, const nnbi_run *run) {
    const nnb_model *net = fit->objective.net;
    nnbi_state *state = &fit->result->state;
    if (fit->training->best && run->epochs_done > 0) {
        nnbi_copy_block(net, fit->training->current, candidate->weights);
        nnbi_copy_block(net, candidate->weights, fit->training->best);
    }
    nnbi_convert_block(fit->result, state->weights, net, candidate->weights);
    if (net != fit->result)
        nnbi_convert_block(net, candidate->weights, fit->result, state->weights);
    remember_lambda(fit, candidate->lambda);
    if (state->lambda >= 0)
        memcpy(state->output_weights, candidate->output_weights, net->outputs * sizeof(double));
}

/* The objective and the candidate are in double from here on. */
static nnb_status add_error_bars(nnbi_fit *fit, nnbi_candidate *candidate,
                                 double *effective_parameters) {
    nnb_status status = nnbi_add_posterior(fit->result);
    const nnbi_curvature *curvature = fit->objective.curvature;
    if (status == NNB_OK && !(curvature && curvature->n == fit->result->parameters))
        status = nnbi_objective_with_curvature(fit, NNBI_PARAMETER_FORM);
    if (!curvature)
        candidate->weights = fit->objective.net->state.weights;
    NNBI_TRY(nnbi_agree(&fit->host, status));
    nnbi_state *state = &fit->result->state;
    status = nnbi_make_posterior(&fit->objective, candidate, fit->held_out_noise, state->posterior,
                                 effective_parameters);
    if (status != NNB_OK) {
        nnbi_delete(state->posterior);
        state->posterior = NULL;
    }
    return status;
}

static nnb_fit_report report_of(const nnbi_fit *fit, const nnbi_candidate *candidate,
                                const nnbi_run *run) {
    const nnb_fit_options *settings = &fit->training->settings;
    const nnbi_curvature *curvature = fit->objective.curvature;
    return (nnb_fit_report){
        .solver = settings->solver,
        .stop = run->stop,
        .epochs = run->epochs_done,
        .lambda = nnbi_is_set(settings->lambda) ? settings->lambda
                                                : candidate->lambda / fit->samples.weight_factor,
        .effective_parameters = NAN,
        .threads = (int)nnbi_max(fit->objective.pass.threads, curvature ? curvature->threads : 1)};
}

/* Leaves the result ready to commit if it returns NNB_OK or NNB_DIVERGED. */
static nnb_status train(nnbi_fit *fit, nnb_fit_report *report, bool measured) {
    nnbi_training *training = fit->training;
    nnbi_candidate candidate;
    NNBI_TRY(first_candidate(fit, &candidate));
    nnbi_stage stage = {.run = {.settings = &training->settings,
                                .optimiser = &training->optimiser,
                                .epochs = training->settings.epochs,
                                .epochs_done = training->progress.epochs_done,
                                .tolerance = training->settings.tolerance}};
    NNBI_TRY(nnbi_search(fit, &candidate, &stage));
    keep_best(fit, &candidate, &stage.run);
    *report = report_of(fit, &candidate, &stage.run);
    nnb_status status = NNB_OK;
    if (report->stop == NNB_STOP_DIVERGED)
        status =
            NNBI_FAIL(NNB_DIVERGED,
                      "training diverged in epoch %lld, and the last finite weights were kept; %s",
                      (long long)report->epochs + 1,
                      fit->solver->minibatches ? "lower learning_rate" : "scale the data");
    else if (nnbi_wants_error_bars(training, fit->result, &fit->options))
        status = add_error_bars(fit, &candidate, &report->effective_parameters);
    if (nnbi_total(&fit->host, measured) > 0) {
        candidate.output_weights = NULL;
        report->loss = nnbi_evaluate(&fit->objective, &candidate, (nnbi_wanted){0}) /
                       fit->samples.total_weight;
        report->validation_loss = nnbi_validation_loss(fit, candidate.weights);
    }
    return fit->host.broken ? NNB_IO_ERROR : status;
}

/* Only training that a callback stopped is unfinished. */
static void commit(nnbi_fit *fit, nnb_stop stop) {
    nnbi_state *state = &fit->result->state;
    if (stop != NNB_STOP_CALLBACK)
        state->unfinished = NULL;
    if (state->unfinished)
        fit->training = NULL;
    else
        state->fits++;
    nnbi_exchange_states(fit->caller, fit->result);
    fit->caller->revision++;
}

static void finish(nnbi_fit *fit) {
    if (fit->result) {
        fit->caller->fitting = false;
        if (fit->caller->doomed)
            nnb_free(fit->caller);
    }
    if (fit->result && fit->result->state.unfinished != fit->training)
        nnbi_delete(fit->training);
    nnb_free(fit->result);
    nnb_free(fit->in_double);
    nnbi_free_pool(&fit->pool);
}

nnb_status nnb_fit(nnb_model *net, nnb_matrix x, nnb_matrix y, const nnb_fit_options *options,
                   nnb_fit_report *report) {
    nnbi_fit fit = {.caller = net};
    nnb_fit_report outcome = {0};
    NNBI_TRY(nnbi_copy_options(&fit.options, options));
    NNBI_TRY(nnbi_enter_call(&fit.host, fit.options.ranks));
    nnb_status status = nnbi_prepare(&fit, x, y);
    if (status == NNB_OK)
        status = train(&fit, &outcome, report != NULL);
    if (status == NNB_OK || status == NNB_DIVERGED) {
        commit(&fit, outcome.stop);
        if (report)
            *report = outcome;
    }
    finish(&fit);
    return nnbi_leave_call(&fit.host, status);
}
