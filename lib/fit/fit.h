/* A fit in progress, and its stages. docs/architecture.md gives their order. */
#ifndef NNBI_FIT_H
#define NNBI_FIT_H

#include "fit/call.h"
#include "objective/curvature.h"

typedef struct {
    nnbi_pool pool;
    nnbi_host host;
    nnb_fit_options options; /* as the caller gave them, with the loss settled */
    nnb_model *caller;       /* only read, until the commit */
    nnb_model *result;       /* a copy, whose state the caller gets */
    nnb_model *in_double;    /* a copy of a float result, for curvature; or NULL */
    nnbi_training *training; /* the result owns it, if it can be resumed */
    const nnbi_solver *solver;
    nnbi_samples samples, validation;
    nnbi_objective objective;
    double *held_out_noise; /* each output's mean squared error on held-out rows; or NULL */
} nnbi_fit;

/* One run of the solver, as the fit sees it. */
typedef struct {
    nnbi_run run;
    bool trial;       /* it only informs a choice, so it is not validated */
    bool by_evidence; /* λ moves to where the evidence is greatest */
} nnbi_stage;

static inline bool nnbi_cut_short(const nnbi_stage *stage) {
    return stage->run.stop == NNB_STOP_CALLBACK || stage->run.stop == NNB_STOP_DIVERGED;
}

/* All are collective. */

/* prepare.c: checks the call, plans, splits and scales, and allocates for the solver. */
nnb_status nnbi_prepare(nnbi_fit *fit, nnb_matrix x, nnb_matrix y);
/* Makes the fit's objective one in double, with a curvature. Not collective. */
nnb_status nnbi_objective_with_curvature(nnbi_fit *fit, nnbi_curvature_choice choice);

/* monitor.c: runs the solver on those samples. A trial starts from its first epoch, and any other
 * stage goes on from where it stands. */
nnb_status nnbi_solve(nnbi_fit *fit, const nnbi_samples *samples, nnbi_candidate *candidate,
                      nnbi_stage *stage);
/* The mean loss of the validation rows; NaN if there are none. */
double nnbi_validation_loss(const nnbi_fit *fit, const void *weights);

/* search.c: runs the solver, and around it the search for a start and for λ. */
nnb_status nnbi_search(nnbi_fit *fit, nnbi_candidate *candidate, nnbi_stage *stage);

/* folds.c: raises the candidate's λ for as long as held-out rows gain. Each fold begins at `start`,
 * which has seen none of them. If the search is stopped while the candidate is still untrained, it
 * gets a fold's weights. */
nnb_status nnbi_raise_lambda(nnbi_fit *fit, nnbi_candidate *candidate, nnbi_stage *stage,
                             const nnbi_candidate *start, double distinct_rows);

/* A trial of so many epochs of LM, or their worth of another solver's. */
static inline nnbi_stage nnbi_trial_of(const nnbi_fit *fit, const nnbi_stage *stage,
                                       int64_t lm_epochs) {
    enum { LBFGS_EPOCHS_TO_ONE_OF_LM = 8 };
    const double least_tolerance = 1e-4;
    nnbi_stage trial = {.run = stage->run, .trial = true};
    trial.run.stop = NNB_STOP_EPOCHS;
    trial.run.epochs = fit->solver->curvature ? lm_epochs : LBFGS_EPOCHS_TO_ONE_OF_LM * lm_epochs;
    if (trial.run.tolerance < least_tolerance)
        trial.run.tolerance = least_tolerance;
    return trial;
}

#endif
