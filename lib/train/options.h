/* From the caller's options to settings that nothing is left open in. */
#ifndef NNBI_OPTIONS_H
#define NNBI_OPTIONS_H

#include "net/model.h"
#include "train/host.h"

static inline bool nnbi_is_set(double option) {
    return option != NNB_AUTOMATIC;
}

static inline bool nnbi_is_descent(double solver) {
    return solver == NNB_SGD || solver == NNB_ADAM;
}

static inline double nnbi_huber_delta(const nnb_fit_options *options) {
    return nnbi_is_set(options->huber_delta) ? options->huber_delta : 1;
}

/* A full copy of the caller's options, which may be NULL or from an older header. */
nnb_status nnbi_copy_options(nnb_fit_options *options, const nnb_fit_options *given);
/* Checks each value by itself, and settles the loss. */
nnb_status nnbi_check_options(nnb_fit_options *options, const nnb_model *net);
/* Refuses ranks whose models, options or trainers' `rows` differ, which would otherwise wait for
 * each other. */
nnb_status nnbi_check_ranks_alike(nnbi_host *host, const nnb_model *net,
                                  const nnb_fit_options *options, size_t rows);
/* Refuses `scale` = 1 where no side can be standardised. */
nnb_status nnbi_check_scalable(const nnb_model *net, const nnb_fit_options *options);

/* Settles the solver and all that it runs on, for `rows` rows over all ranks. λ stays automatic
 * where the data is to choose it. */
nnb_status nnbi_plan(nnbi_record *record, const nnb_model *net, const nnb_fit_options *options,
                     double rows);
bool nnbi_wants_error_bars(const nnbi_record *record, const nnb_model *net,
                           const nnb_fit_options *options);
/* The record of the model's unfinished training, if the options agree with it. */
nnb_status nnbi_plan_resumption(nnbi_record *record, const nnb_model *net,
                                const nnb_fit_options *options);
/* Makes the state that the record needs; to resume, a copy of the model's. */
nnb_status nnbi_start_training(nnbi_training **training, const nnb_model *net,
                               const nnbi_record *record, bool keeps_best, bool resume);

static inline uint64_t nnbi_seed_of(const nnbi_record *record) {
    return (uint64_t)record->seed_high << 32 | (uint64_t)record->seed_low;
}

#endif
