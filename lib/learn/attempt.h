/* One attempt at the caller's equations: a network from its start to a solution, which is judged on
 * points that it did not see. */
#ifndef NNBI_ATTEMPT_H
#define NNBI_ATTEMPT_H

#include "fit/plan.h"
#include "learn/domain.h"
#include "learn/recipe.h"
#include "learn/scheduler.h"

/* How it is made. */
typedef struct {
    nnbi_shape shape;  /* where the call does not fix it */
    bool sharp;        /* its start: see nnbi_sharpen */
    size_t stages;     /* in which a history grows from its start; 1 takes all of it at once */
    nnb_solver solver; /* NNB_LM, or NNB_AUTO for runs as nnb_fit makes them */
} nnbi_method;

typedef struct {
    nnbi_pool pool;
    const nnbi_domain *domain;
    nnbi_method method;
    size_t part;    /* that it does not see; or NNBI_NO_PART */
    int64_t epochs; /* of LM, in all */
    nnb_model *net;
    double *unknowns;
    double *unknown_std; /* or NULL */
    double balance;      /* beside targets: the factor on the equations, in units of their sizes */
    double lambda;       /* of its runs */
    double damping;      /* LM's */
    /* Results */
    nnb_fit_report report; /* of its last run */
    nnbi_residual_figures *held_out;
    double held_out_rows;
    double score; /* the residuals over their sizes, and the targets' scaled errors: their RMS */
    double work;
} nnbi_attempt;

/* The work of an iteration of LM on all rows. Unlike nnbi_lm_work it counts the passes by their
 * jets, and only the residuals that a row really has. */
double nnbi_iteration_work(const nnbi_domain *domain, nnbi_network_size size);
/* nnbi_jobs, on an array of attempts whose fields are set up to `net`. A run that diverges leaves
 * an infinite score. */
nnb_status nnbi_make_attempt(void *attempts, size_t index, nnbi_runner *runner);
/* Goes on with all rows, and with the caller's own weights on its residuals. */
nnb_status nnbi_finish_attempt(void *attempts, size_t index, nnbi_runner *runner);
void nnbi_free_attempt(nnbi_attempt *attempt);

#endif
