/* Trial runs: what the searches for a start and for λ share. */
#ifndef NNBI_TRIALS_H
#define NNBI_TRIALS_H

#include "train/solver.h"

#include <math.h>
#include <string.h>

/* Runs the plan's solver: a trial from its first epoch, any other run on from where it stands. */
nnb_status nnbi_solve(nnbi_fit *fit, nnbi_run *run);
/* Raises run->lambda for as long as held-out rows gain. Each fold begins at `start`, which has seen
 * none of them, and goes on from one λ to the next. The working weights are left as they were;
 * but if the search is stopped and they are still untrained, a fold's are the best there are. */
nnb_status nnbi_raise_lambda(nnbi_fit *fit, nnbi_run *run, const void *start, double distinct_rows);

static inline bool cut_short(const nnbi_run *run) {
    return run->stop == NNB_STOP_CALLBACK || run->stop == NNB_STOP_DIVERGED;
}

/* Check the pool before the copy is used. */
static inline void *copy_of_weights(nnbi_fit *fit) {
    void *copy = nnbi_take_scratch(&fit->pool, fit->net->storage, fit->net->element_size);
    return copy ? memcpy(copy, fit->net->weights, nnbi_weight_bytes(fit->net)) : fit->net->weights;
}

static inline void use_weights(nnbi_fit *fit, const void *weights) {
    memcpy(fit->net->weights, weights, nnbi_weight_bytes(fit->net));
}

static inline void keep_weights(const nnbi_fit *fit, void *weights) {
    memcpy(weights, fit->net->weights, nnbi_weight_bytes(fit->net));
}

static inline nnbi_run trial_of(const nnbi_fit *fit, const nnbi_run *run, double lm_epochs) {
    nnbi_run trial = *run;
    trial.trial = true;
    trial.by_evidence = false;
    trial.tolerance = fmax(run->tolerance, 1e-4);
    trial.epochs = (int64_t)(fit->training->record.solver == NNB_LM ? lm_epochs : 8 * lm_epochs);
    return trial;
}

#endif
