/* One step of minibatch descent, for a fit or a trainer. */
#ifndef NNBI_DESCENT_H
#define NNBI_DESCENT_H

#include "solvers/solver.h"

typedef struct {
    nnbi_rows rows;      /* of the objective's samples, on this rank */
    double own_weight;   /* this rank's part of their total weight */
    double epoch_rows;   /* over all ranks, for the schedule */
    double epoch_weight; /* the m of the penalty */
} nnbi_minibatch;

/* As nnbi_pass_step. It counts the step; the caller counts its rows. */
nnbi_step_result nnbi_descent_step(const nnbi_objective *objective, nnbi_candidate *candidate,
                                   const nnb_fit_options *settings, nnbi_optimiser *optimiser,
                                   nnbi_minibatch batch);

#endif
