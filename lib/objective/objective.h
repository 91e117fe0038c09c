/* What a solver minimises: F = m·J = Σ_rows weight · loss + the penalty. */
#ifndef NNBI_OBJECTIVE_H
#define NNBI_OBJECTIVE_H

#include "objective/candidate.h"
#include "objective/pass.h"

/* Copies share the memory, and may have other samples. */
typedef struct {
    const nnb_model *net; /* gives the architecture and the scaling; its weights are not read */
    const nnbi_samples *samples;
    nnbi_host *host;
    nnbi_pass pass;
    struct nnbi_curvature *curvature; /* or NULL */
    nnb_type stored_type;             /* in which the weights must stay finite */
} nnbi_objective;

/* For evaluations of about `rows` rows on this rank. Check the pool afterwards. */
nnbi_objective nnbi_new_objective(nnbi_pool *pool, const nnb_model *net,
                                  const nnb_fit_options *settings, nnbi_host *host, size_t rows,
                                  bool gradients);

static inline nnbi_objective nnbi_on_samples(const nnbi_objective *objective,
                                             const nnbi_samples *samples) {
    nnbi_objective copy = *objective;
    copy.samples = samples;
    return copy;
}

static inline nnbi_pass_input nnbi_input_at(const nnbi_objective *objective,
                                            const nnbi_candidate *candidate) {
    return (nnbi_pass_input){objective->samples,
                             objective->samples->rows,
                             candidate->weights,
                             candidate->output_weights,
                             NULL,
                             candidate->multiplicity > 0 ? candidate->multiplicity : 1};
}

/* The residuals of a row, but for the caller's own: its values', and then its slopes'. */
static inline size_t nnbi_measured_a_row(const nnbi_objective *objective) {
    const nnbi_samples *samples = objective->samples;
    return samples->without_targets ? 0
                                    : objective->net->outputs * nnbi_measured_an_output(samples);
}

/* Each may be NULL. */
typedef struct {
    double *gradient;          /* of F, in unrolled order */
    const double *parameters;  /* the weights in that order, for the penalty's gradient */
    double *output_losses;     /* each output's Σ weight · loss, before its own weight */
    const void *const *probes; /* see nnbi_pass_input */
} nnbi_wanted;

/* F; not finite if anything overflowed. Collective, as are all that follow. */
double nnbi_evaluate(const nnbi_objective *objective, const nnbi_candidate *candidate,
                     nnbi_wanted wanted);
/* Moves the candidate to `wanted.parameters` first. NaN if the stored type cannot hold them. */
double nnbi_evaluate_moved(const nnbi_objective *objective, nnbi_candidate *candidate,
                           nnbi_wanted wanted);
/* Σ weight · loss alone, without the penalty or output weights, which differ between candidates. */
double nnbi_plain_loss(const nnbi_objective *objective, const nnbi_samples *samples,
                       const void *weights, double *output_losses);
/* The penalty, with the same bits on all ranks. */
double nnbi_agreed_penalty(const nnbi_objective *objective, const nnbi_candidate *candidate);

#endif
