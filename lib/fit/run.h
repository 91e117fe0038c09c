/* One run of one solver on one network, and its stages. docs/architecture.md gives their order. */
#ifndef NNBI_RUN_H
#define NNBI_RUN_H

#include "fit/call.h"
#include "objective/curvature.h"

/* A search gives each run a caution of 1 or more: the evidence counts so many rows as one, and so
 * penalises more. It describes only its final model. A caller's own run has none. */
#define NNBI_FOR_CALLER 0.0

typedef struct {
    nnbi_pool pool;
    nnbi_host host;
    double caution;
    nnb_fit_options options; /* as the caller gave them, with the loss settled */
    nnb_model *caller;       /* only read, until the commit */
    nnb_model *result;       /* a copy, whose state the caller gets */
    nnb_model *in_double;    /* a copy of a float result, for curvature; or NULL */
    nnbi_training *training; /* the result owns it, if it can be resumed */
    const nnbi_solver *solver;
    nnbi_samples samples, validation;
    nnbi_objective objective;
    double *squares; /* scratch for the evidence */
} nnbi_fit;

/* All are collective. */

/* run.c: as nnb_fit, for options that are a full copy. */
nnb_status nnbi_run_fit(nnb_model *net, nnb_matrix x, nnb_matrix y, const nnb_fit_options *options,
                        double caution, nnb_fit_report *report);

/* prepare.c: checks the call, plans, splits and scales, and allocates for the solver. */
nnb_status nnbi_prepare(nnbi_fit *fit, nnb_matrix x, nnb_matrix y);

/* monitor.c: runs the solver. With `by_evidence`, the penalties move to where that is greatest. */
nnb_status nnbi_solve(nnbi_fit *fit, nnbi_candidate *candidate, nnbi_run *run, bool by_evidence);
/* The mean loss of the validation rows; NaN if there are none. */
double nnbi_validation_loss(const nnbi_fit *fit, const void *weights);

#endif
