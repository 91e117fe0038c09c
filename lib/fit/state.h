/* What the stages of one run share. docs/architecture.md gives their order. */
#ifndef NNBI_STATE_H
#define NNBI_STATE_H

#include "fit/call.h"
#include "objective/curvature.h"

/* What a run can be told beyond the public options. Zeros give the run that nnb_fit makes. */
typedef struct {
    double copies; /* unless 0, the evidence counts so much of the rows' weight as one row */
    bool expects_noise;
    bool chooses_lambda; /* an automatic λ is the evidence's, whatever the loss and the rows */
    bool pools_noise;    /* the evidence takes all outputs to have the same noise */
    bool weights_only;   /* no importance or error bars */
    double *damping;     /* or NULL: LM's, carried from one run to the next */
    /* Or NULL: the conditions and factors of the caller's residuals, which are else found. */
    const nnbi_equations *equations;
} nnbi_run_terms;

typedef struct {
    nnbi_pool pool;
    nnbi_host host;
    nnbi_run_terms terms;
    nnb_fit_options options; /* as the caller gave them, with the loss settled */
    nnb_model *caller;       /* only read, until the commit */
    nnb_model *result;       /* a copy, whose state the caller gets */
    nnb_model *working;      /* or NULL: the result in double for a curvature, or with unknowns */
    nnbi_training *training; /* the result owns it, if it can be resumed */
    const nnbi_solver *solver;
    nnbi_samples samples, validation;
    nnbi_objective objective;
    double *squares; /* scratch for the evidence */
} nnbi_fit;

#endif
