/* A network's probabilities of classes are too sure where it overfits, and too modest where its
 * labels were smoothed. One factor mends both (Guo et al. 2017): the logits move towards or away
 * from those of the classes' frequencies, by what makes the held-out classes most likely. */
#ifndef NNBI_TEMPERATURE_H
#define NNBI_TEMPERATURE_H

#include "learn/problem.h"

/* Whether the problem has such probabilities, and rows to judge them on. */
static inline bool nnbi_takes_temperature(const nnbi_problem *problem) {
    return problem->base_logits && problem->folds.held_out;
}

/* Finds the factor for the predictions of the first `places`, and applies it to them. Collective.
 */
double nnbi_temper_predictions(const nnbi_problem *problem, double *predictions, size_t places);
/* The factor goes into the last layer. */
void nnbi_temper_model(const nnbi_problem *problem, nnb_model *model, double factor);

#endif
