/* The choices around a solver: the start, and λ where it is automatic. */
#include "base/error.h"
#include "base/random.h"
#include "train/solver.h"

#include <math.h>
#include <string.h>

enum {
    FOLDS = 5,
    STARTS = 8,         /* for a problem so small that they cost nothing */
    FEWEST_VALUES = 10, /* fewer rows cannot tell noise from signal, */
    FEWEST_CLASSED = 30 /* and a class tells less than a value does */
};

static nnb_status solve(nnbi_fit *fit, nnbi_run *run) {
    static nnbi_solver *const solvers[] = {[NNB_SGD] = nnbi_descend,
                                           [NNB_ADAM] = nnbi_descend,
                                           [NNB_LBFGS] = nnbi_lbfgs,
                                           [NNB_LM] = nnbi_levenberg_marquardt};
    if (run->trial)
        run->epochs_done = 0;
    run->stop = NNB_STOP_EPOCHS;
    return solvers[(size_t)fit->training->record.solver](fit, run);
}

static bool cut_short(const nnbi_run *run) {
    return run->stop == NNB_STOP_CALLBACK || run->stop == NNB_STOP_DIVERGED;
}

/* Whether a run may be taken further. Epochs that the caller set are for all its stages together;
 * automatic ones are renewed. */
static bool can_go_on(const nnbi_fit *fit, nnbi_run *run) {
    if (fit->options.epochs < 0)
        run->epochs = run->epochs_done + (int64_t)fit->training->record.epochs;
    return !cut_short(run) && run->epochs_done < run->epochs;
}

/* λ competes with the rows' weights, so every guess at it is scaled as they are. */
static double lambda_unit(const nnbi_run *run) {
    return run->samples->mass / nnbi_observations(run->samples);
}

/* Check the pool before the copy is used. */
static void *copy_of_weights(nnbi_fit *fit) {
    void *copy = nnbi_take_scratch(&fit->pool, fit->net->storage, fit->net->element_size);
    return copy ? memcpy(copy, fit->net->weights, nnbi_weight_bytes(fit->net)) : fit->net->weights;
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
            memcpy(best_start, start, nnbi_weight_bytes(fit->net));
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
        loss += nnbi_plain_loss(fit, &held_out);
        mass += held_out.mass;
        for (size_t k = 0; k < outputs; k++)
            f->errors[k] += 2 * fit->pass.output_losses[k];
    }
    double worst = 0;
    for (size_t k = 0; k < outputs; k++)
        worst = fmax(worst, f->errors[k] /= mass);
    bool own_noise = !fit->has_sigma && fit->output_weights && worst > 0;
    *held_out_loss = own_noise ? 1 : loss / mass;
    /* Outputs with noise of their own count as their likelihood does, by a geometric mean. */
    for (size_t k = 0; own_noise && k < outputs; k++)
        *held_out_loss *= pow(fmax(f->errors[k], NNBI_NOISE_SPAN * worst), 1 / (double)outputs);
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
    double unit = lambda_unit(run), lowest = INFINITY, best_lambda = run->lambda, loss;
    for (int worse = 0; worse < 2 && trial.lambda < 100 * run->samples->mass;) {
        NNBI_TRY(try_lambda(fit, &f, &trial, &loss));
        if (cut_short(&trial) || isnan(loss))
            break;
        /* Far below its useful range λ changes little, and a small rise there is chance. */
        worse = loss < lowest * (trial.lambda < unit ? 1.1 : 1) ? 0 : worse + 1;
        if (loss < lowest) {
            lowest = loss;
            best_lambda = trial.lambda;
            fit->held_out_noise = memcpy(best_errors, f.errors, outputs * sizeof(double));
        }
        trial.lambda *= trial.lambda < 1e-4 * unit ? 30 : 2.5;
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

/* The evidence can take a signal that is not fitted yet for noise, and raise λ until nothing is. So
 * a poor result is tried again, with a head start at a small λ; the better of the two stays. */
static nnb_status solve_by_evidence(nnbi_fit *fit, nnbi_run *run, const void *start) {
    double untrained = nnbi_plain_loss(fit, run->samples);
    NNBI_TRY(solve(fit, run));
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
    trial.lambda = 1e-5 * lambda_unit(run);
    trial.noisy_tolerance = 0;
    NNBI_TRY(solve(fit, &trial));
    trial.by_evidence = true;
    trial.noisy_tolerance = run->noisy_tolerance;
    if (!cut_short(&trial))
        NNBI_TRY(solve(fit, &trial));
    if (!cut_short(&trial) && nnbi_plain_loss(fit, run->samples) < first_loss / 2) {
        run->lambda = trial.lambda;
        return solve(fit, run);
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
static bool worth_checking(nnbi_fit *fit, const nnbi_run *run) {
    if (!has_rows_to_spare(fit) || fit->validation.all_rows > 0)
        return false;
    bool exact = run->by_evidence && run->cost < 1e-6 && !fit->has_sigma &&
                 fit->net->scaling[NNB_OUTPUTS].active;
    double enough = (exact ? 2 : run->by_evidence ? 20 : 100) * (double)fit->net->parameters;
    return nnbi_distinct_rows(run->samples, &fit->host) < enough;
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
    run->lambda *= lambda_unit(run);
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
        return solve(fit, run);
    void *start = copy_of_weights(fit);
    NNBI_TRY(nnbi_agree(&fit->host, fit->pool.status));
    bool fitted = run->by_evidence;
    if (fitted)
        NNBI_TRY(solve_by_evidence(fit, run, start));
    if (!can_go_on(fit, run))
        return NNB_OK;
    double first_lambda = run->lambda;
    if (worth_checking(fit, run))
        NNBI_TRY(raise_lambda(fit, run, start));
    if (cut_short(run) || (fitted && run->lambda == first_lambda))
        return NNB_OK;
    run->noisy_tolerance /= 100;
    run->by_evidence = false;
    return solve(fit, run);
}
