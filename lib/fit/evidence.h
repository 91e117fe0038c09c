/* MacKay's evidence framework, for the squared loss. With noise precision β and prior precision α,
 * λ = α/β. The evidence is greatest where α = γ / Σθ² and 1/β = Σr² / (m - γ), γ being the number
 * of parameters that the data determine. Outputs share γ equally. Measurement errors fix β = 1. */
#ifndef NNBI_EVIDENCE_H
#define NNBI_EVIDENCE_H

#include "objective/curvature.h"

/* An output is weighted as if its variance were at least this much of the noisiest's: an exact or
 * constant one would otherwise take all of the fit's attention, and all of H's digits. */
#define NNBI_NOISE_SPAN 1e-3
/* The least automatic λ. */
#define NNBI_LAMBDA_FLOOR 1e-14

/* Updates the candidate's λ and output weights, from the curvature and the outputs' losses there.
 * Returns the largest relative change. Collective. */
double nnbi_update_evidence(const nnbi_objective *objective, nnbi_candidate *candidate,
                            const double *output_losses);
/* Fills a posterior with the Laplace approximation at the candidate. `held_out_noise` is each
 * output's mean squared error on held-out rows, or NULL. Collective. */
nnb_status nnbi_make_posterior(const nnbi_objective *objective, const nnbi_candidate *candidate,
                               const double *held_out_noise, nnbi_posterior *posterior,
                               double *effective_parameters);

#endif
