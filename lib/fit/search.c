/* The choices around a solver: the start, and λ where it is automatic. */
#include "base/error.h"
#include "base/random.h"
#include "fit/evidence.h"
#include "fit/fit.h"

#include <math.h>

enum {
    STARTS = 8,         /* for a problem so small that they cost nothing */
    FEWEST_VALUES = 10, /* fewer rows cannot tell noise from signal, */
    FEWEST_CLASSED = 30 /* and a class tells less than a value does */
};

/* Epochs that the caller set are for all stages together; automatic ones start again. */
static void renew_epochs(const nnbi_fit *fit, nnbi_run *run) {
    if (fit->options.epochs == NNB_AUTOMATIC)
        run->epochs = run->epochs_done + fit->training->settings.epochs;
}

static bool has_epochs_left(const nnbi_stage *stage) {
    return !nnbi_cut_short(stage) && stage->run.epochs_done < stage->run.epochs;
}

static double training_loss(const nnbi_fit *fit, const nnbi_candidate *candidate) {
    return nnbi_plain_loss(&fit->objective, &fit->samples, candidate->weights, NULL);
}

/* A tiny network has poor local minima. Moves the candidate to the start that led lowest, or to the
 * lowest point if the search was stopped. */
static nnb_status choose_start(nnbi_fit *fit, nnbi_candidate *candidate, nnbi_stage *stage) {
    const nnb_model *net = fit->objective.net;
    nnbi_candidate start = nnbi_new_candidate(&fit->pool, net, candidate),
                   end = nnbi_new_candidate(&fit->pool, net, candidate),
                   best_end = nnbi_new_candidate(&fit->pool, net, candidate);
    NNBI_TRY(nnbi_agree(&fit->host, fit->pool.status));
    best_end.cost = INFINITY;
    for (uint64_t i = 0; i < STARTS && stage->run.stop != NNB_STOP_CALLBACK; i++) {
        nnbi_stage trial = nnbi_trial_of(fit, stage, 60);
        if (i > 0)
            nnbi_randomise(net, start.weights, nnbi_stream(net->seed, ~i));
        nnbi_copy_candidate(net, &end, &start);
        NNBI_TRY(nnbi_solve(fit, &fit->samples, &end, &trial));
        if (trial.run.stop != NNB_STOP_DIVERGED && end.cost < best_end.cost) {
            nnbi_copy_candidate(net, candidate, &start);
            nnbi_copy_candidate(net, &best_end, &end);
        }
        if (trial.run.stop == NNB_STOP_CALLBACK)
            stage->run.stop = NNB_STOP_CALLBACK;
    }
    if (stage->run.stop == NNB_STOP_CALLBACK)
        nnbi_copy_candidate(net, candidate, &best_end);
    return NNB_OK;
}

/* The evidence can take a signal that is not fitted yet for noise, and raise λ until nothing is. So
 * a poor result is tried again, with a head start at a small λ; the better of the two stays. */
static nnb_status solve_by_evidence(nnbi_fit *fit, nnbi_candidate *candidate, nnbi_stage *stage,
                                    const nnbi_candidate *start) {
    const nnb_model *net = fit->objective.net;
    double untrained_loss = training_loss(fit, candidate);
    NNBI_TRY(nnbi_solve(fit, &fit->samples, candidate, stage));
    double first_loss = training_loss(fit, candidate);
    renew_epochs(fit, &stage->run);
    if (!(first_loss > 0.2 * untrained_loss) || !fit->caller->state.untrained || net->depth == 1 ||
        fit->validation.all_rows > 0 || !has_epochs_left(stage))
        return NNB_OK;
    nnbi_candidate second =
        nnbi_new_candidate(&fit->pool, net, &(nnbi_candidate){start->weights, .lambda = 1e-5});
    NNBI_TRY(nnbi_agree(&fit->host, fit->pool.status));
    nnbi_stage trial = nnbi_trial_of(fit, stage, 80);
    trial.run.noisy_tolerance = 0;
    NNBI_TRY(nnbi_solve(fit, &fit->samples, &second, &trial));
    trial.by_evidence = true;
    trial.run.noisy_tolerance = stage->run.noisy_tolerance;
    if (!nnbi_cut_short(&trial))
        NNBI_TRY(nnbi_solve(fit, &fit->samples, &second, &trial));
    if (!nnbi_cut_short(&trial) && training_loss(fit, &second) < first_loss / 2) {
        nnbi_copy_candidate(net, candidate, &second);
        return nnbi_solve(fit, &fit->samples, candidate, stage);
    }
    if (trial.run.stop == NNB_STOP_CALLBACK)
        stage->run.stop = NNB_STOP_CALLBACK;
    return NNB_OK;
}

static bool has_rows_to_spare(const nnbi_samples *samples) {
    return samples->all_rows >= (samples->probabilities ? FEWEST_CLASSED : FEWEST_VALUES);
}

/* The evidence trusts its model of the noise, and overfits where that is wrong, as with repeated
 * rows. It needs no check where rows far outnumber parameters, or are too many to memorise and are
 * fitted all but exactly. */
static nnb_status check_lambda(nnbi_fit *fit, nnbi_candidate *candidate, nnbi_stage *stage,
                               const nnbi_candidate *start) {
    if (!has_rows_to_spare(&fit->samples) || fit->validation.all_rows > 0)
        return NNB_OK;
    bool exact = candidate->cost < 1e-6 && !fit->samples.has_sigma &&
                 fit->result->state.scaling[NNB_OUTPUTS].active;
    double rows_a_parameter = 100;
    if (stage->by_evidence)
        rows_a_parameter = exact ? 2 : 20;
    double distinct = nnbi_distinct_rows(&fit->samples, &fit->host);
    if (distinct >= rows_a_parameter * (double)fit->result->parameters)
        return NNB_OK;
    return nnbi_raise_lambda(fit, candidate, stage, start, distinct);
}

/* Where an automatic λ starts; and where it stays, if nothing can be held out. */
static double first_lambda(const nnbi_fit *fit, bool by_evidence) {
    const nnbi_samples *samples = &fit->samples;
    if (fit->caller->state.lambda >= 0)
        return fmax(fit->caller->state.lambda, NNBI_LAMBDA_FLOOR);
    if (by_evidence)
        return 1e-3;
    if (has_rows_to_spare(samples))
        return samples->probabilities ? 0.03 : 1e-6;
    if (samples->probabilities)
        return samples->all_rows >= FEWEST_VALUES ? 0.01 : 1e-4;
    return 1e-8;
}

static void start_search(const nnbi_fit *fit, nnbi_candidate *candidate, nnbi_stage *stage) {
    bool spare = has_rows_to_spare(&fit->samples);
    stage->by_evidence = fit->solver->curvature && !fit->samples.probabilities && spare;
    candidate->lambda = first_lambda(fit, stage->by_evidence);
    for (size_t k = 0; fit->solver->curvature && k < fit->caller->outputs; k++)
        candidate->output_weights[k] = fit->caller->state.output_weights[k];
    /* While λ moves, or once it is a guess, the last digits of J are not worth their time. */
    if (spare && !nnbi_is_set(fit->options.tolerance)) {
        stage->run.tolerance = 1e-6;
        stage->run.noisy_tolerance = stage->by_evidence ? 1e-3 : 0;
    }
}

static bool needs_several_starts(const nnbi_fit *fit) {
    const nnb_model *net = fit->caller;
    return fit->options.solver == NNB_AUTO && !fit->solver->minibatches && net->state.untrained &&
           fit->options.epochs == NNB_AUTOMATIC && net->depth > 1 && net->parameters <= 100 &&
           fit->samples.all_rows <= 300;
}

nnb_status nnbi_search(nnbi_fit *fit, nnbi_candidate *candidate, nnbi_stage *stage) {
    bool automatic = !nnbi_is_set(candidate->lambda);
    if (automatic)
        start_search(fit, candidate, stage);
    if (needs_several_starts(fit))
        NNBI_TRY(choose_start(fit, candidate, stage));
    if (nnbi_cut_short(stage))
        return NNB_OK;
    if (!automatic || stage->run.epochs == 0)
        return nnbi_solve(fit, &fit->samples, candidate, stage);
    nnbi_candidate start = nnbi_new_candidate(&fit->pool, fit->objective.net, candidate);
    NNBI_TRY(nnbi_agree(&fit->host, fit->pool.status));
    bool fitted = stage->by_evidence;
    if (fitted)
        NNBI_TRY(solve_by_evidence(fit, candidate, stage, &start));
    renew_epochs(fit, &stage->run);
    if (!has_epochs_left(stage))
        return NNB_OK;
    double unchecked_lambda = candidate->lambda;
    NNBI_TRY(check_lambda(fit, candidate, stage, &start));
    if (nnbi_cut_short(stage) || (fitted && candidate->lambda == unchecked_lambda))
        return NNB_OK;
    stage->run.noisy_tolerance /= 100;
    stage->by_evidence = false;
    return nnbi_solve(fit, &fit->samples, candidate, stage);
}
