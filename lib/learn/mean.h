/* A network that is fitted to a compressed target gives the mean of that. Expanded again, it falls
 * short of the target's own mean wherever there is noise (Jensen's inequality). */
#ifndef NNBI_MEAN_H
#define NNBI_MEAN_H

#include "learn/problem.h"

/* Multiplies each compressed output by what its predictions lack on the rows that it was trained
 * on, as in Duan's smearing. That changes the knee alone, so every export has it. Collective. */
nnb_status nnbi_restore_means(nnb_model *model, const nnbi_problem *problem,
                              const nnbi_samples *seen, nnbi_host *host);
/* Whether that would change anything. */
bool nnbi_needs_means_restored(const nnb_model *model, const nnbi_problem *problem);

#endif
