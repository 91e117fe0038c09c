/* Choosing λ by cross-validation. */
#include "base/error.h"
#include "data/split.h"
#include "fit/evidence.h"
#include "fit/fit.h"

#include <math.h>
#include <string.h>

enum { FOLDS = 5 };

typedef struct {
    nnbi_splitter splitter;
    size_t count;
    nnbi_candidate candidates[FOLDS];
    double *errors; /* each output's mean squared error, at the last λ */
    double *output_losses;
} folds;

/* Trains each fold on at this λ, and gives their mean held-out loss. */
static nnb_status try_lambda(nnbi_fit *fit, folds *f, nnbi_stage *trial, double lambda,
                             double *held_out_loss) {
    size_t outputs = fit->result->outputs;
    double loss = 0, total_weight = 0;
    nnbi_samples kept, held_out;
    memset(f->errors, 0, outputs * sizeof(double));
    for (size_t i = 0; i < f->count && !nnbi_cut_short(trial); i++) {
        nnbi_split(&f->splitter, 1.0 / FOLDS, i, &fit->host, &kept, &held_out);
        f->candidates[i].lambda = lambda;
        NNBI_TRY(nnbi_solve(fit, &kept, &f->candidates[i], trial));
        loss +=
            nnbi_plain_loss(&fit->objective, &held_out, f->candidates[i].weights, f->output_losses);
        total_weight += held_out.total_weight;
        for (size_t k = 0; k < outputs; k++)
            f->errors[k] += 2 * f->output_losses[k];
    }
    double worst = 0;
    for (size_t k = 0; k < outputs; k++)
        worst = fmax(worst, f->errors[k] /= total_weight);
    bool own_noise = !fit->samples.has_sigma && fit->solver->curvature && worst > 0;
    *held_out_loss = own_noise ? 1 : loss / total_weight;
    /* Outputs with noise of their own count as their likelihood does, by a geometric mean. */
    for (size_t k = 0; own_noise && k < outputs; k++)
        *held_out_loss *= pow(fmax(f->errors[k], NNBI_NOISE_SPAN * worst), 1 / (double)outputs);
    return NNB_OK;
}

static size_t folds_to_train(double rows) {
    if (rows <= 2500)
        return FOLDS;
    return rows <= 10000 ? 2 : 1;
}

nnb_status nnbi_raise_lambda(nnbi_fit *fit, nnbi_candidate *candidate, nnbi_stage *stage,
                             const nnbi_candidate *start, double distinct_rows) {
    const nnb_model *net = fit->objective.net;
    bool untrained = fit->caller->state.untrained;
    double rows = fit->samples.all_rows;
    folds f = {.count = folds_to_train(rows)};
    for (size_t i = 0; i < f.count; i++)
        f.candidates[i] = nnbi_new_candidate(
            &fit->pool, net,
            &(nnbi_candidate){start->weights, .output_weights = candidate->output_weights});
    f.errors = nnbi_allocate(&fit->pool, net->outputs, sizeof(double));
    f.output_losses = nnbi_allocate(&fit->pool, net->outputs, sizeof(double));
    double *best_errors = nnbi_allocate(&fit->pool, net->outputs, sizeof(double));
    NNBI_TRY(nnbi_splitter_init(&f.splitter, &fit->pool, &fit->samples, net, &fit->host,
                                (uint64_t)fit->training->settings.seed));
    for (size_t i = 0; !untrained && i < f.count; i++) /* its weights may have seen held-out rows */
        nnbi_randomise(net, f.candidates[i].weights, net->seed);
    /* A row that is held out while its copy trains would reward memorising, so copies stay
     * together; unless they are so common that new rows will be copies too. */
    f.splitter.by_content = distinct_rows >= fmax(rows / 4, 50);
    nnbi_stage trial = nnbi_trial_of(fit, stage, 30);
    double lambda = candidate->lambda, best_lambda = lambda, lowest = INFINITY, loss;
    for (int worse = 0; worse < 2 && lambda < 100 * fit->samples.total_weight;) {
        NNBI_TRY(try_lambda(fit, &f, &trial, lambda, &loss));
        if (nnbi_cut_short(&trial) || isnan(loss))
            break;
        /* At a small λ the folds' errors on noisy data are wild, so a rise there is only believed
         * of data that is all but exact. */
        bool believed = lambda >= 1 || (lowest < 1e-3 && loss > 1.1 * lowest);
        worse = believed && loss >= lowest ? worse + 1 : 0;
        if (loss < lowest) {
            lowest = loss;
            best_lambda = lambda;
            fit->held_out_noise = memcpy(best_errors, f.errors, net->outputs * sizeof(double));
        }
        lambda *= lambda < 1e-4 ? 30 : 2.5;
        trial.run.epochs = nnbi_trial_of(fit, stage, 10).run.epochs;
    }
    if (trial.run.stop != NNB_STOP_CALLBACK) {
        candidate->lambda = best_lambda;
        return NNB_OK;
    }
    stage->run.stop = NNB_STOP_CALLBACK;
    if (untrained && !stage->by_evidence)
        nnbi_copy_block(net, candidate->weights, f.candidates[0].weights);
    return NNB_OK;
}
