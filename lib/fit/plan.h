/* From options to settings. docs/solvers.md states the same rules. */
#ifndef NNBI_PLAN_H
#define NNBI_PLAN_H

#include "fit/training.h"

/* Multiply-adds that keep an iteration of LM to a fraction of a second on one core. */
#define NNBI_LM_WORK 5e9

/* Those of an iteration, or their worth in time. */
double nnbi_lm_work(const nnbi_loss_function *function, double parameters, double rows,
                    bool hidden);
double nnbi_usual_batch(nnb_solver solver, double rows);

/* The numbers of a new training, on `rows` rows over all ranks. λ stays automatic where the
 * evidence is to choose it, as it does for classes only if the library chose the solver. */
nnb_status nnbi_plan(nnbi_training *plan, const nnb_model *net, const nnb_fit_options *options,
                     double rows, bool own_choice);
/* Those of the model's unfinished training, if the options agree with it. */
nnb_status nnbi_plan_resumption(nnbi_training *plan, const nnb_model *net,
                                const nnb_fit_options *options);

#endif
