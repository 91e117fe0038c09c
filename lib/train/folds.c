/* Choosing λ by cross-validation. */
#include "base/error.h"
#include "train/trials.h"

enum { FOLDS = 5 };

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
        nnb_status status = nnbi_solve(fit, trial);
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

nnb_status nnbi_raise_lambda(nnbi_fit *fit, nnbi_run *run, const void *start,
                             double distinct_rows) {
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
    f.splitter.by_content = distinct_rows >= fmax(rows / 4, 50);
    nnbi_run trial = trial_of(fit, run, 30);
    trial.stop = NNB_STOP_EPOCHS;
    double lowest = INFINITY, best_lambda = run->lambda, loss;
    for (int worse = 0; worse < 2 && trial.lambda < 100 * run->samples->mass;) {
        NNBI_TRY(try_lambda(fit, &f, &trial, &loss));
        if (cut_short(&trial) || isnan(loss))
            break;
        /* At a small λ the folds' errors on noisy data are wild, so a rise there is only believed
         * of data that is all but exact. */
        bool believed = trial.lambda >= 1 || (lowest < 1e-3 && loss > 1.1 * lowest);
        worse = believed && loss >= lowest ? worse + 1 : 0;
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
