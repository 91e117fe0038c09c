/* The networks on which equations are solved. LM finds digits that minibatches never do, so a
 * network that is too large for it is solved as a narrower part of itself. */
#ifndef NNBI_SOLUTION_NETWORK_H
#define NNBI_SOLUTION_NETWORK_H

#include "learn/problem.h"
#include "learn/recipe.h"

/* A fresh network in the problem's units. `shape` fills in what the call leaves open, and
 * `most_parameters` may be infinite. Collective. */
nnb_status nnbi_create_solution_network(nnb_model **net, const nnbi_problem *problem,
                                        nnbi_shape shape, double most_parameters, uint64_t seed);

#endif
