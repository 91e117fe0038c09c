/* The choices around a solver: the start, and λ where it is automatic. */
#include "base/error.h"
#include "base/random.h"
#include "train/trials.h"

enum {
    STARTS = 8,         /* for a problem so small that they cost nothing */
    FEWEST_VALUES = 10, /* fewer rows cannot tell noise from signal, */
    FEWEST_CLASSED = 30 /* and a class tells less than a value does */
};

nnb_status nnbi_solve(nnbi_fit *fit, nnbi_run *run) {
    static nnbi_solver *const solvers[] = {[NNB_SGD] = nnbi_descend,
                                           [NNB_ADAM] = nnbi_descend,
                                           [NNB_LBFGS] = nnbi_lbfgs,
                                           [NNB_LM] = nnbi_levenberg_marquardt};
    if (run->trial)
        run->epochs_done = 0;
    run->stop = NNB_STOP_EPOCHS;
    return solvers[(size_t)fit->training->record.solver](fit, run);
}

/* Whether a run may be taken further. Epochs that the caller set are for all its stages together;
 * automatic ones are renewed. */
static bool can_go_on(const nnbi_fit *fit, nnbi_run *run) {
    if (fit->options.epochs < 0)
        run->epochs = run->epochs_done + (int64_t)fit->training->record.epochs;
    return !cut_short(run) && run->epochs_done < run->epochs;
}

/* A tiny network has poor local minima. Leaves the model at the start that led lowest, or at the
 * lowest point if the search was stopped. */
static nnb_status choose_start(nnbi_fit *fit, nnbi_run *run) {
    void *start = copy_of_weights(fit), *best_start = copy_of_weights(fit),
         *best_end = copy_of_weights(fit);
    NNBI_TRY(nnbi_agree(&fit->host, fit->pool.status));
    double lowest = INFINITY;
    for (uint64_t i = 0; i < STARTS && run->stop != NNB_STOP_CALLBACK; i++) {
        nnbi_run trial = trial_of(fit, run, 60);
        if (i > 0)
            nnbi_randomise(fit->net, nnbi_stream(fit->net->seed, ~i));
        keep_weights(fit, start);
        NNBI_TRY(nnbi_solve(fit, &trial));
        if (trial.stop != NNB_STOP_DIVERGED && trial.cost < lowest) {
            lowest = trial.cost;
            memcpy(best_start, start, nnbi_weight_bytes(fit->net));
            keep_weights(fit, best_end);
        }
        if (trial.stop == NNB_STOP_CALLBACK)
            run->stop = trial.stop;
    }
    use_weights(fit, run->stop == NNB_STOP_CALLBACK ? best_end : best_start);
    return NNB_OK;
}

/* The evidence can take a signal that is not fitted yet for noise, and raise λ until nothing is. So
 * a poor result is tried again, with a head start at a small λ; the better of the two stays. */
static nnb_status solve_by_evidence(nnbi_fit *fit, nnbi_run *run, const void *start) {
    double untrained = nnbi_plain_loss(fit, run->samples);
    NNBI_TRY(nnbi_solve(fit, run));
    double first_loss = nnbi_plain_loss(fit, run->samples);
    if (!(first_loss > 0.2 * untrained) || !fit->was_fresh || fit->net->depth == 1 ||
        fit->validation.all_rows > 0 || !can_go_on(fit, run))
        return NNB_OK;
    size_t outputs = fit->net->outputs;
    void *first = copy_of_weights(fit);
    double *first_weights = nnbi_take(&fit->pool, outputs, sizeof(double));
    NNBI_TRY(nnbi_agree(&fit->host, fit->pool.status));
    for (size_t k = 0; k < outputs; k++) {
        first_weights[k] = fit->output_weights[k];
        fit->output_weights[k] = 1;
    }
    use_weights(fit, start);
    nnbi_run trial = trial_of(fit, run, 80);
    trial.lambda = 1e-5;
    trial.noisy_tolerance = 0;
    NNBI_TRY(nnbi_solve(fit, &trial));
    trial.by_evidence = true;
    trial.noisy_tolerance = run->noisy_tolerance;
    if (!cut_short(&trial))
        NNBI_TRY(nnbi_solve(fit, &trial));
    if (!cut_short(&trial) && nnbi_plain_loss(fit, run->samples) < first_loss / 2) {
        run->lambda = trial.lambda;
        return nnbi_solve(fit, run);
    }
    use_weights(fit, first);
    memcpy(fit->output_weights, first_weights, outputs * sizeof(double));
    if (trial.stop == NNB_STOP_CALLBACK)
        run->stop = trial.stop;
    return NNB_OK;
}

static bool has_rows_to_spare(const nnbi_fit *fit) {
    bool classes = fit->training->record.loss == NNB_CROSS_ENTROPY;
    return fit->samples.all_rows >= (classes ? FEWEST_CLASSED : FEWEST_VALUES);
}

/* The evidence trusts its model of the noise, and overfits where that is wrong, as with repeated
 * rows. It needs no check where rows far outnumber parameters, or are too many to memorise and are
 * fitted all but exactly. */
static nnb_status check_lambda(nnbi_fit *fit, nnbi_run *run, const void *start) {
    if (!has_rows_to_spare(fit) || fit->validation.all_rows > 0)
        return NNB_OK;
    bool exact = run->by_evidence && run->cost < 1e-6 && !fit->has_sigma &&
                 fit->net->scaling[NNB_OUTPUTS].active;
    double enough = (exact ? 2 : run->by_evidence ? 20 : 100) * (double)fit->net->parameters;
    double distinct = nnbi_distinct_rows(run->samples, &fit->host);
    return distinct < enough ? nnbi_raise_lambda(fit, run, start, distinct) : NNB_OK;
}

/* Where an automatic λ starts; and where it stays, if nothing can be held out. */
static void guess_lambda(const nnbi_fit *fit, nnbi_run *run) {
    const nnbi_record *record = &fit->training->record;
    bool classes = record->loss == NNB_CROSS_ENTROPY, spare = has_rows_to_spare(fit);
    run->by_evidence = record->solver == NNB_LM && !classes && spare;
    if (classes)
        run->lambda = spare ? 0.03 : fit->samples.all_rows >= FEWEST_VALUES ? 0.01 : 1e-4;
    else
        run->lambda = run->by_evidence ? 1e-3 : spare ? 1e-6 : 1e-8;
    if (fit->own_lambda >= 0)
        run->lambda = fmax(fit->own_lambda, NNBI_LAMBDA_FLOOR);
    /* While λ moves, or once it is a guess, the last digits of J are not worth their time. */
    if (spare && !nnbi_is_set(fit->options.tolerance)) {
        run->tolerance = 1e-6;
        run->noisy_tolerance = run->by_evidence ? 1e-3 : 0;
    }
}

nnb_status nnbi_optimise(nnbi_fit *fit, nnbi_run *run) {
    bool automatic = !nnbi_is_set(run->lambda);
    if (automatic)
        guess_lambda(fit, run);
    if (fit->options.solver == NNB_AUTO && !nnbi_is_descent(fit->training->record.solver) &&
        fit->was_fresh && fit->options.epochs < 0 && fit->net->depth > 1 &&
        fit->net->parameters <= 100 && fit->samples.all_rows <= 300)
        NNBI_TRY(choose_start(fit, run));
    if (cut_short(run))
        return NNB_OK;
    if (!automatic || run->epochs == 0)
        return nnbi_solve(fit, run);
    void *start = copy_of_weights(fit);
    NNBI_TRY(nnbi_agree(&fit->host, fit->pool.status));
    bool fitted = run->by_evidence;
    if (fitted)
        NNBI_TRY(solve_by_evidence(fit, run, start));
    if (!can_go_on(fit, run))
        return NNB_OK;
    double first_lambda = run->lambda;
    NNBI_TRY(check_lambda(fit, run, start));
    if (cut_short(run) || (fitted && run->lambda == first_lambda))
        return NNB_OK;
    run->noisy_tolerance /= 100;
    run->by_evidence = false;
    return nnbi_solve(fit, run);
}
