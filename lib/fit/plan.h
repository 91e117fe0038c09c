/* From options to settings. docs/solvers.md states the same rules. */
#ifndef NNBI_PLAN_H
#define NNBI_PLAN_H

#include "fit/training.h"

/* The numbers of a new training, on `rows` rows over all ranks. λ stays automatic where the data is
 * to choose it. */
nnb_status nnbi_plan(nnbi_training *plan, const nnb_model *net, const nnb_fit_options *options,
                     double rows);
/* Those of the model's unfinished training, if the options agree with it. */
nnb_status nnbi_plan_resumption(nnbi_training *plan, const nnb_model *net,
                                const nnb_fit_options *options);
bool nnbi_wants_error_bars(const nnbi_training *plan, const nnb_model *net,
                           const nnb_fit_options *options);

#endif
