/* The interface between a fit and its solvers. */
#ifndef NNBI_SOLVER_H
#define NNBI_SOLVER_H

#include "train/curvature.h"
#include "train/options.h"

/* A fit in progress. */
typedef struct {
    nnbi_pool pool;
    nnbi_host host;
    nnb_fit_options options;
    nnb_model *shown;        /* the caller's model */
    nnb_model *copy;         /* of a float model, in double, for LM and error bars; or NULL */
    nnb_model *net;          /* the one of those two that trains */
    nnbi_training *training; /* the settings, and where SGD and Adam stand */
    nnbi_samples samples, validation;
    nnbi_pass pass;
    nnbi_curvature curvature; /* for LM and error bars */
    double *output_weights;   /* each output's relative precision, from the evidence */
    double *held_out_noise;   /* each output's mean squared error on held-out rows; or NULL */
    double own_lambda;        /* the model's, before this fit */
    bool holds_model, was_fresh, has_sigma;
} nnbi_fit;

/* One minimisation, from the weights of fit->net. */
typedef struct {
    const nnbi_samples *samples;
    double lambda;
    bool by_evidence; /* LM moves λ to where the evidence is greatest */
    int64_t epochs;
    double tolerance;
    double noisy_tolerance; /* LM's, if greater, while the residuals are far from exact */
    bool trial;             /* it only informs a choice: no validation */

    int64_t epochs_done;
    nnb_stop stop;
    double cost; /* J when it stopped */
} nnbi_run;

/* Leaves its result in fit->net. It calls nnbi_end_epoch after each epoch, and sets run->stop if
 * it ends for a reason of its own. Collective. */
typedef nnb_status nnbi_solver(nnbi_fit *fit, nnbi_run *run);

nnbi_solver nnbi_descend, nnbi_lbfgs, nnbi_levenberg_marquardt;

/* Σ weight · loss at the working weights, without the evidence's output weights, which move.
 * Collective. */
double nnbi_plain_loss(nnbi_fit *fit, const nnbi_samples *samples);
/* Why the patience has run out; NNB_STOP_EPOCHS if it has not. */
nnb_stop nnbi_early_stop(const nnbi_fit *fit);
/* Validates, keeps the best weights and calls back. False, with run->stop set, to end the run. */
bool nnbi_end_epoch(nnbi_fit *fit, nnbi_run *run, double cost);
/* Copies the working weights to the caller's model. */
void nnbi_show_weights(const nnbi_fit *fit);

/* Runs the plan's solver, around it the search for λ and for a start. Collective. */
nnb_status nnbi_optimise(nnbi_fit *fit, nnbi_run *run);

/* m·J at the unrolled parameters p, which become the working weights, and its gradient unless that
 * is NULL. Collective. */
double nnbi_evaluate(nnbi_fit *fit, const nnbi_run *run, const double *p, double *gradient);

/* One step of SGD or Adam, as nnbi_pass_step, which advances the record. */
nnbi_pass_result nnbi_descent_step(nnbi_pass *pass, nnbi_training *training,
                                   const nnbi_samples *samples, nnbi_rows rows, double mass,
                                   double total_mass);

/* An output is weighted as if its variance were at least this much of the noisiest's: an exact or
 * constant one would otherwise take all of the fit's attention, and all of H's digits. */
#define NNBI_NOISE_SPAN 1e-3

/* The least automatic λ. */
#define NNBI_LAMBDA_FLOOR 1e-14

/* MacKay's update of run->lambda and the output weights, from the curvature and the output losses
 * at the working weights. Returns the largest relative change. Collective. */
double nnbi_update_evidence(nnbi_fit *fit, nnbi_run *run);
/* The Laplace approximation at the working weights. Collective. */
nnb_status nnbi_make_posterior(nnbi_fit *fit, const nnbi_run *run, nnbi_posterior **posterior,
                               double *effective_parameters);

#endif
