/* What the planner is asked to fit: the checked data, its folds, and the units that it may try.
 * Nothing here changes once it is set up, so the threads of the trials only read it. */
#ifndef NNBI_PROBLEM_H
#define NNBI_PROBLEM_H

#include "data/folds.h"
#include "data/knees.h"
#include "data/screening.h"
#include "learn/components.h"
#include "learn/encoder.h"

/* In place of a fold: no rows are left out. */
enum { NNBI_ALL_ROWS = NNBI_MOST_FOLDS };

/* An object. */
typedef struct {
    nnbi_pool pool;
    nnbi_host *host; /* of the caller's thread */
    nnb_fit_options options;
    nnb_model *caller;       /* nnb_fit's model; NULL for nnb_learn */
    nnb_spec wanted;         /* zeros where the planner may choose */
    bool has_free_precision; /* `wanted` has that of x, but the call did not ask for it */
    size_t inputs, outputs;
    nnbi_samples all;
    nnbi_survey survey;
    nnbi_folds folds;
    double *base_logits; /* of the classes' frequencies; NULL unless the targets are classes */
    /* For each proposed compression: a tiny network that holds that scaling, and how many principal
     * components the targets then have. Those are 0 where targets are fitted as they are. */
    nnb_model *units[NNBI_PROPOSALS];
    nnbi_target_rank ranks[NNBI_PROPOSALS];
    nnbi_encoder encoder; /* has no quantiles where the call leaves no room for one */
    /* By fold, each without that fold's rows; and by NNBI_ALL_ROWS. Zeros for a few inputs. */
    nnbi_screening screenings[NNBI_ALL_ROWS + 1];
} nnbi_problem;

/* Sets the sizes, and makes the plain units. Not collective. */
nnb_status nnbi_size_problem(nnbi_problem *problem, size_t inputs, size_t outputs);
/* Checks the data, and proposes folds and units. Collective. */
nnb_status nnbi_study_problem(nnbi_problem *problem, nnb_matrix x, nnb_matrix y);
void nnbi_free_problem(nnbi_problem *problem);

static inline const nnbi_scaling *nnbi_units_of(const nnbi_problem *problem, nnb_side side,
                                                nnbi_proposal proposal) {
    return &problem->units[proposal]->state.scaling[side];
}

static inline const nnbi_activation *nnbi_wanted_output(const nnbi_problem *problem) {
    return nnbi_output_activation(problem->units[NNBI_PLAIN_COLUMNS]);
}

static inline bool nnbi_has_trained_caller(const nnbi_problem *problem) {
    return problem->caller && !problem->caller->state.untrained;
}

#endif
