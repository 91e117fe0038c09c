/* From options to settings. docs/solvers.md states the same rules. */
#ifndef NNBI_PLAN_H
#define NNBI_PLAN_H

#include "fit/training.h"

/* What the work of training a network depends on. Its units do not count the inputs. */
typedef struct {
    double inputs, outputs, units, parameters;
    size_t depth;
} nnbi_network_size;

nnbi_network_size nnbi_size_of(const nnb_model *net);

/* The multiply-adds of an iteration of LM, or their worth in time. */
double nnbi_lm_work(nnbi_network_size size, double rows, bool has_slopes, size_t own_residuals);
/* The part of that which forms JᵀJ and factorises it. */
double nnbi_lm_matrix_work(nnbi_network_size size, double residuals, bool with_evidence);
double nnbi_usual_batch(nnb_solver solver, double rows);

/* The numbers of a new training, on `rows` rows over all ranks. λ stays automatic where the
 * evidence is to choose it, as it does for classes only if the library chose the solver. */
nnb_status nnbi_plan(nnbi_training *plan, const nnb_model *net, const nnb_fit_options *options,
                     double rows, bool own_choice);
/* Those of the model's unfinished training, if the options agree with it. */
nnb_status nnbi_plan_resumption(nnbi_training *plan, const nnb_model *net,
                                const nnb_fit_options *options);

#endif
