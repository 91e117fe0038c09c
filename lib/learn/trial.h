/* A trial is a recipe, trained for each fold and judged on the rows that it did not see. Trials
 * share nothing. All that takes the scheduler or the problem is collective. */
#ifndef NNBI_TRIAL_H
#define NNBI_TRIAL_H

#include "learn/recipe.h"
#include "learn/scheduler.h"
#include "learn/score.h"

typedef struct {
    nnbi_pool pool;
    nnbi_recipe recipe;
    nnb_model **networks; /* folds × recipe.networks */
    double *predictions;  /* of the folds' rows */
    size_t folds;         /* that are done */
    bool dropped;         /* it diverged, was stopped, or was hopeless after its first folds */
    nnbi_verdict early, verdict; /* on the first folds, and on all */
    double sharpness;            /* the factor on its logits: see temperature.h */
    double error, work;
    /* With a goal, in the terms of goal.h: the verdict, and the greatest ratio on the folds' rows
     * and on all rows. */
    nnbi_verdict by_goal;
    double held_out_ratio, ratio;
    size_t ready;       /* of each fold's networks, those that need no run */
    double misfit;      /* the geometric mean of its latest runs': see network.h */
    bool out_of_budget; /* its family was still gaining when the work ran out */
} nnbi_trial;

static inline nnb_model **nnbi_fold_networks(const nnbi_trial *trial, size_t fold) {
    return trial->networks + fold * trial->recipe.networks;
}

/* The mean squared error of a scaled target, for that misfit. */
static inline double nnbi_training_variance(const nnbi_problem *problem, double misfit) {
    return 2 * misfit / (double)problem->outputs;
}

/* How many of each fold's networks `base`, which may be NULL, gives ready-made. */
size_t nnbi_ready_networks(const nnbi_recipe *recipe, const nnbi_trial *base);
/* With room to spare, for the rows to come. */
bool nnbi_meets_goal(const nnbi_problem *problem, const nnbi_trial *trial);

/* It starts with copies of the networks of `base`, unless that is NULL. */
nnb_status nnbi_start_trial(nnbi_trial *trial, const nnbi_problem *problem,
                            const nnbi_recipe *recipe, const nnbi_trial *base);
/* Takes the trials that are not dropped up to so many folds, and judges them there. */
nnb_status nnbi_advance_trials(nnbi_scheduler *scheduler, nnbi_trial *trials, size_t count,
                               size_t folds);
/* Frees its networks and predictions, and keeps its figures. */
void nnbi_release_trial(nnbi_trial *trial);

#endif
