/* A refinement lowers a network's greatest error, in the units of the goal, by Lawson's method:
 * rounds of least squares, after each of which a row's weight is multiplied by its error. */
#ifndef NNBI_REFINEMENT_H
#define NNBI_REFINEMENT_H

#include "learn/recipe.h"

typedef struct {
    const nnbi_problem *problem;
    const nnbi_recipe *recipe;
    const nnbi_samples *seen; /* counted */
    nnbi_host *host;
    nnb_matrix weights, sigma; /* for the next round's options */
    /* For each row that is seen: its ratio to the goal, and the product of those so far. */
    double *ratios, *products;
    nnb_model *best;   /* so far; the caller frees it */
    double best_ratio; /* its greatest */
    double mark;       /* the greatest ratio when the rounds last made progress */
    size_t stale_rounds;
} nnbi_refinement;

/* Needs the first four fields. Collective. */
nnb_status nnbi_start_refinement(nnbi_refinement *refinement, nnbi_pool *pool,
                                 const nnb_model *network);
/* Keeps the network if it is the best so far, and sets the weights from its errors. Collective. */
nnb_status nnbi_end_round(nnbi_refinement *refinement, const nnb_model *network);
/* Whether it has reached the recipe's aim, or has stalled. */
bool nnbi_is_refined(const nnbi_refinement *refinement);

#endif
