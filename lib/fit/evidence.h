/* MacKay's evidence framework. With noise variance s² and a prior precision α_g for each group of
 * weights, λ_g = s² α_g. The evidence is greatest where α_g = γ_g / Σθ_g² and s² = Σr² / (m - γ),
 * γ being the number of parameters that the data determine. Outputs share γ equally. Measurement
 * errors and classes fix s = 1. */
#ifndef NNBI_EVIDENCE_H
#define NNBI_EVIDENCE_H

#include "objective/curvature.h"

/* An output is weighted as if its variance were at least this much of the noisiest's: an exact or
 * constant one would otherwise take all of the fit's attention, and all of H's digits. */
static constexpr double NNBI_NOISE_SPAN = 1e-6;
/* How far a group's penalty may lie above or below λ. */
static constexpr double NNBI_WIDEST_MULTIPLE = 1e6;
/* The least automatic λ. */
static constexpr double NNBI_LAMBDA_FLOOR = 1e-14;

/* λ where the rows are too few to tell noise from signal, and are fitted closely. */
static inline double nnbi_close_lambda(const nnbi_samples *samples) {
    return (nnbi_has_hard_classes(samples) ? 1e-4 : 1e-10) * samples->copies;
}

/* Updates the candidate's penalties and output weights, from the curvature and the outputs' losses
 * there. `squares` is scratch for each group. Returns their relative change. Collective. */
double nnbi_update_evidence(const nnbi_objective *objective, nnbi_candidate *candidate,
                            const double *output_losses, bool pools_noise, double *squares);

#endif
