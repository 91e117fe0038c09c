/* What each call that takes options does first and last. */
#ifndef NNBI_CALL_H
#define NNBI_CALL_H

#include "fit/training.h"

/* Between these two the thread is in the library's floating-point mode, and BLAS stays on it. */
nnb_status nnbi_enter_call(nnbi_host *host, nnb_ranks ranks);
/* Returns the call's status, which a failed sum overrides. */
nnb_status nnbi_leave_call(nnbi_host *host, nnb_status status);
/* Runs the progress callback in the host's own settings. True if it says stop. */
bool nnbi_call_back(nnbi_host *host, const nnb_fit_options *options, const nnb_progress *progress);

/* Begins a call that takes data: copies the options, and enters. A rank that passes NNB_NONE where
 * others have rows gets a view of their width with no rows, so that all take the same branches. */
nnb_status nnbi_enter_with_data(nnbi_host *host, nnb_fit_options *options,
                                const nnb_fit_options *given, nnb_matrix *x, nnb_matrix *y);

/* nnbi_check_options and nnbi_check_trainable, for a model that may be changed. */
nnb_status nnbi_check_training_call(nnb_fit_options *options, const nnb_model *net);
/* Refuses ranks whose models, options or trainers' `rows` differ, which would otherwise wait for
 * each other or drift apart. Collective. */
nnb_status nnbi_check_ranks_alike(nnbi_host *host, const nnb_model *net,
                                  const nnb_fit_options *options, size_t rows);

static inline nnb_fit_report nnbi_blank_report(nnb_solver solver) {
    return (nnb_fit_report){.solver = solver,
                            .loss = NAN,
                            .validation_loss = NAN,
                            .lambda = NAN,
                            .effective_parameters = NAN,
                            .threads = 1,
                            .held_out_error = NAN,
                            .relative_error = NAN,
                            .worst_error = NAN,
                            .within_level_error = NAN,
                            .slope_error = NAN,
                            .log_loss = NAN,
                            .coverage = NAN,
                            .goal_ratio = NAN};
}

/* The samples that a call's views and checked options stand for, yet to be checked themselves. */
static inline nnbi_samples nnbi_samples_of(nnb_matrix x, nnb_matrix y,
                                           const nnb_fit_options *options) {
    return (nnbi_samples){x,
                          y,
                          options->weights,
                          options->sigma,
                          options->slopes,
                          options->slope_sigma,
                          .groups = options->groups,
                          .own = options->residuals,
                          .without_targets = options->residuals.function && !nnbi_given(&y),
                          .probabilities = nnbi_loss_of(options->loss)->of_probabilities};
}

/* Likewise the caller's own validation rows, which its residuals know by the numbers after x's. */
static inline nnbi_samples nnbi_validation_of(nnb_matrix x, const nnb_fit_options *options) {
    return (nnbi_samples){options->validation_x,
                          options->validation_y,
                          .own = options->residuals,
                          .first_index = x.rows,
                          .without_targets =
                              options->residuals.function && !nnbi_given(&options->validation_y),
                          .probabilities = nnbi_loss_of(options->loss)->of_probabilities};
}

#endif
