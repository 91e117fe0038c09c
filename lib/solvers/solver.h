/* A solver advances a candidate down an objective. It reports to a monitor, and knows nothing else
 * of the fit. */
#ifndef NNBI_SOLVER_H
#define NNBI_SOLVER_H

#include "objective/objective.h"

/* What minibatch descent carries from one step to the next. The blocks may be NULL. */
typedef struct {
    void *first_moment, *second_moment;
    int64_t steps;
    double rows_seen;
    nnbi_update_kind kind;
    struct nnbi_soap *soap; /* or NULL */
} nnbi_optimiser;

/* One minimisation. */
typedef struct {
    const nnb_fit_options *settings; /* none of them automatic */
    nnbi_optimiser *optimiser;
    int64_t epochs, epochs_done;
    double tolerance;
    double noisy_tolerance; /* LM's, if greater, while the residuals are far from exact */
    double damping;         /* LM's: that it starts from, unless 0; and that it ended with */
    nnb_stop stop;
} nnbi_run;

typedef struct nnbi_monitor nnbi_monitor;

struct nnbi_monitor {
    /* After each epoch, once it is counted and the candidate has its cost. Returns why to stop, or
     * NNB_STOP_EPOCHS to go on. */
    nnb_stop (*end_epoch)(nnbi_monitor *monitor, const nnbi_candidate *candidate);
    /* Or NULL. Before a step of LM, with the curvature at the candidate and its outputs' losses.
     * True if it changed the candidate's penalty or output weights. */
    bool (*retune)(nnbi_monitor *monitor, nnbi_candidate *candidate, const double *output_losses,
                   bool stalled);
    bool unsettled; /* it will change them again, so a stall is not yet convergence */
};

/* Sets run->stop if it ends before its epochs do. Collective. */
typedef nnb_status nnbi_minimiser(const nnbi_objective *objective, nnbi_candidate *candidate,
                                  nnbi_run *run, nnbi_monitor *monitor);

nnbi_minimiser nnbi_descend, nnbi_lbfgs, nnbi_levenberg_marquardt;

typedef struct {
    const char *name;
    nnbi_minimiser *minimise;
    bool minibatches; /* it descends by steps that a trainer or a checkpoint can take up */
    bool adaptive;    /* its steps are divided by the gradient's running size */
    bool rotated;     /* it takes them in the eigenbasis of the gradient's factors */
    bool curvature;   /* it needs that, and works in double */
    /* The automatic values of options. Minibatches have epochs and patience by their number. */
    int64_t epochs, patience;
    double momentum, relative_rate;
} nnbi_solver;

/* NULL for a value that is no solver, as NNB_AUTO is not. */
const nnbi_solver *nnbi_solver_of(nnb_solver solver);

/* Counts an epoch that ended at cost J, and tells the monitor. False if the run is over. */
static inline bool nnbi_end_epoch(nnbi_run *run, nnbi_monitor *monitor, nnbi_candidate *candidate,
                                  double cost) {
    candidate->cost = cost;
    run->epochs_done++;
    run->stop = monitor->end_epoch(monitor, candidate);
    return run->stop == NNB_STOP_EPOCHS && run->epochs_done < run->epochs;
}

#endif
