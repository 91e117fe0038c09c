/* Which columns are worth trying compressed, and how. Only held-out rows can say whether they are.
 */
#ifndef NNBI_KNEES_H
#define NNBI_KNEES_H

#include "data/survey.h"

typedef enum {
    NNBI_PLAIN_COLUMNS,
    NNBI_EVENED, /* those that are skewed over a decade or have a wild value, to look most normal */
    /* Inputs: the logarithm of all that span decades. Targets: only the largest values. */
    NNBI_OTHERWISE,
    NNBI_PROPOSALS
} nnbi_proposal;

/* Sets the centres and knees of one side of each model, whose place is its proposal. The survey has
 * the range of all ranks. Collective. */
nnb_status nnbi_propose_knees(nnb_model *const models[NNBI_PROPOSALS], nnb_side side,
                              const nnbi_samples *samples, const nnbi_survey *survey,
                              nnbi_host *host);

#endif
