/* The part of a network that a run trains, with the data as that part sees it. A recipe may put a
 * fixed encoder before it, or the targets' principal components after it; and may smooth its
 * labels, shrink its inputs or keep only some. Once trained, the core is joined with those into one
 * plain network. */
#ifndef NNBI_CORE_H
#define NNBI_CORE_H

#include "learn/recipe.h"

typedef struct {
    const nnbi_problem *problem;
    const nnbi_recipe *recipe;
    size_t number; /* among the recipe's networks */
    uint64_t seed;
    const size_t *kept; /* the inputs, in the order in which a recipe keeps them */
    nnb_model *net;     /* NULL where the whole network is trained as it is */
    nnb_matrix x, y;
    double input_gain;
    nnbi_components components;
} nnbi_core;

/* These need the first five fields. */

/* The whole network, with random weights and the recipe's units. */
nnb_status nnbi_create_network(const nnbi_core *core, nnbi_pool *pool, nnb_model **network);
/* Sets the rest, for the rows that it is to see. The core goes on from a network that is trained.
 * Free `net` afterwards. Collective. */
nnb_status nnbi_open_core(nnbi_core *core, nnbi_pool *pool, const nnb_model *network,
                          const nnbi_samples *seen, nnbi_host *host);
void nnbi_join_core(const nnbi_core *core, nnb_model *network);

#endif
