/* The choices around a solver: the start, and λ where it is automatic. */
#include "base/error.h"
#include "base/random.h"
#include "train/solver.h"

#include <math.h>
#include <string.h>

enum {
    FOLDS = 5,
    STARTS = 8,         /* for a problem so small that they cost nothing */
    EVIDENCE_ROWS = 10, /* fewer cannot tell noise from signal */
    HELD_OUT_ROWS = 30  /* nor can fewer spare any */
};

static nnb_status solve(nnbi_fit *fit, nnbi_run *run) {
    static nnbi_solver *const solvers[] = {[NNB_SGD] = nnbi_descend,
                                           [NNB_ADAM] = nnbi_descend,
                                           [NNB_LBFGS] = nnbi_lbfgs,
                                           [NNB_LM] = nnbi_levenberg_marquardt};
    run->epochs_done = 0;
    run->stop = NNB_STOP_EPOCHS;
    return solvers[(size_t)fit->training->record.solver](fit, run);
}

static bool cut_short(const nnbi_run *run) {
    return run->stop == NNB_STOP_CALLBACK || run->stop == NNB_STOP_DIVERGED;
}

static void *copy_of_weights(nnbi_fit *fit) {
    void *copy = nnbi_take_scratch(&fit->pool, fit->net->storage, fit->net->element_size);
    return copy ? memcpy(copy, fit->net->weights, nnbi_weight_bytes(fit->net)) : NULL;
}

static void use_weights(nnbi_fit *fit, const void *weights) {
    memcpy(fit->net->weights, weights, nnbi_weight_bytes(fit->net));
}

static void keep_weights(const nnbi_fit *fit, void *weights) {
    memcpy(weights, fit->net->weights, nnbi_weight_bytes(fit->net));
}

static nnbi_run trial_of(const nnbi_fit *fit, const nnbi_run *run, double lm_epochs) {
    nnbi_run trial = *run;
    trial.trial = true;
    trial.by_evidence = false;
    trial.tolerance = fmax(run->tolerance, 1e-4);
    trial.epochs = (int64_t)(fit->training->record.solver == NNB_LM ? lm_epochs : 8 * lm_epochs);
    return trial;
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
        NNBI_TRY(solve(fit, &trial));
        if (trial.stop != NNB_STOP_DIVERGED && trial.cost < lowest) {
            lowest = trial.cost;
            keep_weights(fit, best_start);
            keep_weights(fit, best_end);
        }
        if (trial.stop == NNB_STOP_CALLBACK)
            run->stop = trial.stop;
    }
    use_weights(fit, run->stop == NNB_STOP_CALLBACK ? best_end : best_start);
    return NNB_OK;
}

typedef struct {
    nnbi_splitter splitter;
    size_t count;
    void *weights[FOLDS];
    double *errors; /* each output's mean squared error, at the last λ */
} folds;

/* Trains each fold on at this λ, and gives their mean held-out loss. */
static nnb_status try_lambda(nnbi_fit *fit, folds *f, nnbi_run *trial, double *held_out_loss) {
    size_t outputs = fit->net->outputs;
    double loss = 0, mass = 0;
    nnbi_samples kept, held_out;
    memset(f->errors, 0, outputs * sizeof(double));
    for (size_t i = 0; i < f->count && !cut_short(trial); i++) {
        nnbi_split(&f->splitter, 1.0 / FOLDS, i, &fit->host, &kept, &held_out);
        use_weights(fit, f->weights[i]);
        trial->samples = &kept;
        nnb_status status = solve(fit, trial);
        trial->samples = NULL;
        NNBI_TRY(status);
        keep_weights(fit, f->weights[i]);
        loss += nnbi_pass_sum(&fit->pass, &held_out, NULL);
        mass += held_out.mass;
        for (size_t k = 0; k < outputs; k++)
            f->errors[k] += 2 * fit->pass.output_losses[k];
    }
    for (size_t k = 0; k < outputs; k++)
        f->errors[k] /= mass;
    *held_out_loss = loss / mass;
    return NNB_OK;
}

/* Raises run->lambda for as long as held-out rows gain. Each fold begins at `start`, which has seen
 * none of them, and goes on from one λ to the next. The working weights are left as they were;
 * but if the search is stopped and they are still untrained, a fold's are the best there are. */
static nnb_status raise_lambda(nnbi_fit *fit, nnbi_run *run, const void *start) {
    size_t outputs = fit->net->outputs;
    double rows = run->samples->all_rows;
    folds f = {.count = rows <= 2500 ? FOLDS : rows <= 10000 ? 2 : 1};
    void *own_weights = copy_of_weights(fit);
    use_weights(fit, start);
    if (!fit->was_fresh) /* its weights may have seen the rows that will be held out */
        nnbi_randomise(fit->net, fit->net->seed);
    for (size_t i = 0; i < f.count; i++)
        f.weights[i] = copy_of_weights(fit);
    f.errors = nnbi_take(&fit->pool, outputs, sizeof(double));
    double *best_errors = nnbi_take(&fit->pool, outputs, sizeof(double));
    NNBI_TRY(nnbi_splitter_init(&f.splitter, &fit->pool, run->samples, fit->net, &fit->host,
                                nnbi_seed_of(&fit->training->record)));
    /* A row that is held out while its copy trains would reward memorising, so copies stay
     * together; unless they are so common that new rows will be copies too. */
    f.splitter.by_content = nnbi_distinct_rows(run->samples, &fit->host) >= fmax(rows / 4, 50);
    nnbi_run trial = trial_of(fit, run, 30);
    trial.stop = NNB_STOP_EPOCHS;
    double lowest = INFINITY, best_lambda = run->lambda, loss;
    for (int worse = 0; worse < 2 && trial.lambda < 100 * run->samples->mass;) {
        NNBI_TRY(try_lambda(fit, &f, &trial, &loss));
        if (cut_short(&trial) || isnan(loss))
            break;
        /* Far below its useful range λ changes little, and a small rise there is chance. */
        worse = loss < lowest * (trial.lambda < 1 ? 1.1 : 1) ? 0 : worse + 1;
        if (loss < lowest) {
            lowest = loss;
            best_lambda = trial.lambda;
            fit->held_out_noise = memcpy(best_errors, f.errors, outputs * sizeof(double));
        }
        trial.lambda *= trial.lambda < 1e-4 ? 30 : 2.5;
        trial.epochs = trial_of(fit, run, 10).epochs;
    }
    bool stopped = trial.stop == NNB_STOP_CALLBACK;
    if (stopped)
        run->stop = trial.stop;
    else
        run->lambda = best_lambda;
    use_weights(fit, stopped && fit->was_fresh && !run->by_evidence ? f.weights[0] : own_weights);
    return NNB_OK;
}

/* The evidence trusts its model of the noise, and overfits where that is wrong, as with repeated
 * rows. It needs no check where rows far outnumber parameters, or are too many to memorise and
 * are fitted all but exactly. */
static bool worth_checking(nnbi_fit *fit, const nnbi_run *run) {
    double rows = run->samples->all_rows, p = (double)fit->net->parameters;
    bool exact = run->by_evidence && run->cost < 1e-6 && fit->net->scaling[NNB_OUTPUTS].active &&
                 !fit->has_sigma;
    if (rows < HELD_OUT_ROWS || fit->validation.all_rows > 0)
        return false;
    return nnbi_distinct_rows(run->samples, &fit->host) < (exact              ? 2
                                                           : run->by_evidence ? 20
                                                                              : 100) *
                                                              p;
}

nnb_status nnbi_optimise(nnbi_fit *fit, nnbi_run *run) {
    const nnbi_record *record = &fit->training->record;
    double rows = run->samples->all_rows;
    bool automatic = !nnbi_is_set(run->lambda), squared = record->loss != NNB_CROSS_ENTROPY;
    if (automatic) {
        run->by_evidence = record->solver == NNB_LM && squared && rows >= EVIDENCE_ROWS;
        run->lambda = run->by_evidence        ? 1e-3
                      : rows >= HELD_OUT_ROWS ? 0.03
                      : squared               ? 1e-8
                                              : 1e-4;
    }
    /* While λ moves, or once it is a guess, the last digits of J are not worth their time. */
    bool rough = automatic && rows >= HELD_OUT_ROWS && !nnbi_is_set(fit->options.tolerance);
    run->noisy_tolerance = rough && run->by_evidence ? 1e-3 : 0;
    if (rough)
        run->tolerance = 1e-6;
    if (fit->options.solver == NNB_AUTO && !nnbi_is_descent(record->solver) && fit->was_fresh &&
        fit->options.epochs < 0 && fit->net->depth > 1 && fit->net->parameters <= 100 &&
        rows <= 300)
        NNBI_TRY(choose_start(fit, run));
    if (cut_short(run))
        return NNB_OK;
    if (!automatic || run->epochs == 0)
        return solve(fit, run);
    void *start = copy_of_weights(fit);
    NNBI_TRY(nnbi_agree(&fit->host, fit->pool.status));
    bool fitted = run->by_evidence;
    if (fitted)
        NNBI_TRY(solve(fit, run));
    double first_lambda = run->lambda;
    if (!cut_short(run) && worth_checking(fit, run))
        NNBI_TRY(raise_lambda(fit, run, start));
    if (cut_short(run) || (fitted && run->lambda == first_lambda))
        return NNB_OK;
    run->noisy_tolerance /= 100;
    run->by_evidence = false;
    return solve(fit, run);
}
