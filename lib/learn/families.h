/* The table of all that the planner may try. A family proposes a few recipes at each step of its
 * ladder; the planner judges them, and decides how far to climb. */
#ifndef NNBI_FAMILIES_H
#define NNBI_FAMILIES_H

#include "learn/trial.h"

/* What a family may know of the trials so far. Each is NULL until there is one. */
typedef struct {
    const nnbi_problem *problem;
    /* The best of each kind: without hidden layers, by full batches, and by minibatches. */
    const nnbi_trial *line, *small, *wide;
    const nnbi_trial *network; /* the better of the last two */
    const nnbi_trial *best;
    double allowance; /* of work, for one trial by LM */
    double left;      /* of the budget */
    double reserve;   /* beyond that, for a wide network that leads */
    double for_goal;  /* beyond that too, for refinements */
    size_t setbacks;  /* the steps of the present ladder that did not pay */
} nnbi_standings;

/* Wide networks take as long on few rows as on many, so the budget of a small table is not theirs.
 */
static inline double nnbi_work_left(const nnbi_standings *standings, const nnbi_recipe *recipe) {
    if (recipe->refinements > 0 || recipe->in_float)
        return standings->left + standings->for_goal;
    bool leads = standings->wide && standings->wide == standings->best;
    bool needs_reserve = recipe->solver == NNB_SOAP && !nnbi_gains_with_time(recipe);
    return standings->left + (leads && needs_reserve ? standings->reserve : 0);
}

enum { NNBI_RECIPES_A_STEP = 4 };

typedef struct {
    nnbi_recipe recipes[NNBI_RECIPES_A_STEP];
    size_t count;
    const nnbi_trial *base; /* whose networks they start with; or NULL */
    bool too_costly;        /* a recipe was left out for its work */
} nnbi_proposals;

typedef struct {
    size_t step; /* from 1; 0 ends a ladder */
    nnbi_shape shape;
    double amount; /* SOAP's steps, or L-BFGS's penalty */
} nnbi_rung;

typedef struct nnbi_family nnbi_family;

struct nnbi_family {
    const char *name;
    bool (*applies)(const nnbi_standings *standings);
    /* Adds the recipes of a step, from 1. False past the last. */
    bool (*propose)(const nnbi_family *family, const nnbi_standings *standings, size_t step,
                    nnbi_proposals *proposals);
    const nnbi_rung *ladder;
    nnb_solver solver;
    const nnbi_descent *descent;
    nnbi_start start;
    nnbi_encoding encoding;
    size_t retries;        /* the setbacks that it survives */
    bool continues;        /* the ladder of an earlier family */
    bool takes_every_step; /* and not only while each one pays */
};

/* In the order in which they are tried. Ends with one that has no name. */
extern const nnbi_family nnbi_families[];

/* The recipe of a call that leaves nothing to choose. */
nnbi_recipe nnbi_recipe_of_call(const nnbi_problem *problem);
/* How many networks the final model gets, where a trial had that recipe. */
size_t nnbi_final_networks(const nnbi_problem *problem, const nnbi_recipe *recipe);

#endif
