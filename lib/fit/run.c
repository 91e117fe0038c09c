/* A run: prepare, solve, describe, and commit. */
#include "fit/run.h"

#include "base/error.h"
#include "data/cases.h"
#include "fit/evidence.h"
#include "fit/monitor.h"
#include "fit/prepare.h"
#include "fit/residual_report.h"
#include "uncertainty/calibrate.h"
#include "uncertainty/describe.h"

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
    if (!nnbi_is_set(first.lambda)) {
        first.output_weights = fit->caller->state.output_weights;
        first.penalties = fit->caller->state.penalties;
    }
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
    if (state->lambda < 0)
        return;
    memcpy(state->output_weights, candidate->output_weights, net->outputs * sizeof(double));
    memcpy(state->penalties, candidate->penalties, nnbi_group_count(net) * sizeof(double));
}

/* Where the evidence starts, for different rows of weight 1. It rises slowly from too low a λ, and
 * takes a signal for noise from too high a one; so it starts high only where there is noise. */
static double first_lambda(const nnbi_fit *fit) {
    const double for_noise = 0.1, otherwise = 1e-3;
    bool noisy = nnbi_has_hard_classes(&fit->samples) || fit->terms.expects_noise;
    return (noisy ? for_noise : otherwise) * fit->samples.copies;
}

/* Settles an automatic λ, for the evidence to move unless the rows are to be fitted closely. */
static void start_lambda(const nnbi_fit *fit, nnbi_candidate *candidate, nnbi_run *run,
                         bool by_evidence) {
    const nnbi_samples *samples = &fit->samples;
    if (fit->caller->state.lambda >= 0)
        candidate->lambda = fmax(fit->caller->state.lambda, NNBI_LAMBDA_FLOOR);
    else
        candidate->lambda = by_evidence ? first_lambda(fit) : nnbi_close_lambda(samples);
    /* While λ moves, the last digits of J are not worth their time. */
    if (by_evidence && !nnbi_is_set(fit->options.tolerance)) {
        run->tolerance = 1e-6;
        run->noisy_tolerance = 1e-3;
    }
}

static nnb_status describe(nnbi_fit *fit, double *effective_parameters) {
    const nnb_fit_options *o = &fit->options;
    bool named = !fit->training->progress.describes;
    bool enough = fit->samples.all_rows >= NNBI_ROWS_FOR_BARS || fit->samples.has_sigma;
    bool bars = nnbi_is_set(o->error_bars)
                    ? o->error_bars == 1
                    : !named && enough && !o->residuals.function && !fit->samples.probabilities;
    if (fit->terms.weights_only || (named && o->error_bars != 1))
        return NNB_OK;
    nnbi_description description = {&fit->host, o, &fit->samples,
                                    .by_minibatches = fit->solver->minibatches};
    NNBI_TRY(nnbi_describe(fit->result, &description, bars, effective_parameters));
    bool tested = bars && fit->validation.all_rows > 0;
    nnbi_bar_tests tests;
    if (tested) {
        nnbi_allocate_tests(&tests, &fit->pool, fit->result, fit->validation.rows.count);
        NNBI_TRY(nnbi_agree(&fit->host, fit->pool.status));
        NNBI_TRY(nnbi_test_bars(&tests, 0, fit->result, &fit->validation, NULL, &fit->host));
    }
    nnbi_calibrate(fit->result, &description, tested ? &tests : NULL);
    return NNB_OK;
}

static nnb_fit_report report_of(const nnbi_fit *fit, const nnbi_candidate *candidate,
                                const nnbi_run *run) {
    const nnb_fit_options *settings = &fit->training->settings;
    const nnbi_curvature *curvature = fit->objective.curvature;
    nnb_fit_report report = nnbi_blank_report(settings->solver);
    report.stop = run->stop;
    report.epochs = run->epochs_done;
    report.lambda = nnbi_is_set(settings->lambda) ? settings->lambda
                                                  : candidate->lambda / fit->samples.weight_factor;
    report.threads = (int)nnbi_max(fit->objective.pass.threads, curvature ? curvature->threads : 1);
    return report;
}

/* Leaves the result ready to commit if it returns NNB_OK or NNB_DIVERGED. */
static nnb_status train(nnbi_fit *fit, nnb_fit_report *report, bool measured) {
    nnbi_training *training = fit->training;
    nnbi_candidate candidate;
    NNBI_TRY(first_candidate(fit, &candidate));
    nnbi_run run = {.settings = &training->settings,
                    .optimiser = &training->optimiser,
                    .epochs = training->settings.epochs,
                    .epochs_done = training->progress.epochs_done,
                    .tolerance = training->settings.tolerance};
    bool automatic = !nnbi_is_set(candidate.lambda), by_heart = false;
    if (automatic && !fit->terms.chooses_lambda)
        NNBI_TRY(
            nnbi_is_learnt_by_heart(&by_heart, &fit->samples, fit->result->outputs, &fit->host));
    bool by_evidence = automatic && !by_heart;
    if (automatic)
        start_lambda(fit, &candidate, &run, by_evidence);
    if (fit->terms.damping)
        run.damping = *fit->terms.damping;
    NNBI_TRY(nnbi_solve(fit, &candidate, &run, by_evidence));
    if (fit->terms.damping)
        *fit->terms.damping = run.damping;
    keep_best(fit, &candidate, &run);
    *report = report_of(fit, &candidate, &run);
    nnb_status status = NNB_OK;
    if (report->stop == NNB_STOP_DIVERGED)
        status =
            NNBI_FAIL(NNB_DIVERGED,
                      "training diverged in epoch %lld, and the last finite weights were kept; %s",
                      (long long)report->epochs + 1,
                      fit->solver->minibatches ? "lower learning_rate" : "scale the data");
    else
        status = describe(fit, &report->effective_parameters);
    if (nnbi_total(&fit->host, measured) > 0) {
        candidate.output_weights = NULL;
        report->loss = nnbi_evaluate(&fit->objective, &candidate, (nnbi_wanted){0}) /
                       fit->samples.total_weight;
        report->validation_loss = nnbi_validation_loss(fit, candidate.weights);
    }
    if (fit->samples.own.function && (status == NNB_OK || status == NNB_DIVERGED))
        NNBI_TRY(nnbi_conclude_residuals(fit, &candidate, report));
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
    if (fit->result)
        nnbi_release(fit->caller);
    if (fit->result && fit->result->state.unfinished != fit->training)
        nnbi_delete(fit->training);
    nnb_free(fit->result);
    nnb_free(fit->working);
    nnbi_free_pool(&fit->pool);
}

nnb_status nnbi_run_fit(nnbi_host *host, nnb_model *net, nnb_matrix x, nnb_matrix y,
                        const nnb_fit_options *options, nnbi_run_terms terms,
                        nnb_fit_report *report) {
    nnbi_fit fit = {.host = *host, .terms = terms, .options = *options, .caller = net};
    nnb_fit_report outcome = {0};
    nnb_status status = nnbi_prepare(&fit, x, y);
    if (status == NNB_OK)
        status = train(&fit, &outcome, report != NULL);
    if (status == NNB_OK || status == NNB_DIVERGED) {
        commit(&fit, outcome.stop);
        if (report)
            *report = outcome;
    }
    finish(&fit);
    *host = fit.host;
    return status;
}
