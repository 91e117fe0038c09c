#include "fit/evidence.h"

#include "base/error.h"

#include <math.h>

static const double LAMBDA_CEILING = 1e8, VARIANCE_FLOOR = 1e-30;

/* What the residuals say of the noise. */
typedef struct {
    const double *output_losses;
    double freedom;        /* of each output's residuals */
    double least_variance; /* that counts in an output's weight */
} residuals;

/* 1/β of output k, for a row of weight 1. */
static double noise_variance(const residuals *r, size_t k) {
    return fmax(2 * r->output_losses[k] / r->freedom, VARIANCE_FLOOR);
}

static residuals residuals_of(const nnbi_objective *objective, const double *output_losses,
                              double gamma) {
    const double least_freedom = 1e-6; /* of the rows */
    double m = objective->samples->total_weight, greatest = 0;
    residuals r = {output_losses,
                   fmax(m - gamma / (double)objective->net->outputs, least_freedom * m), 0};
    for (size_t k = 0; k < objective->net->outputs; k++)
        greatest = fmax(greatest, noise_variance(&r, k));
    r.least_variance = NNBI_NOISE_SPAN * greatest;
    return r;
}

double nnbi_update_evidence(const nnbi_objective *objective, nnbi_candidate *candidate,
                            const double *output_losses) {
    const double most_rise = 10, least_determined = 1e-3;
    const nnb_model *net = objective->net;
    double gamma = nnbi_invert_curvature(objective, candidate),
           squares = nnbi_squared_weights(net, candidate->weights);
    nnbi_follow_first_rank(objective->host, &squares, 1);
    if (isnan(gamma))
        return 0;
    double variance = 1, drift = 0; /* the geometric mean over the outputs */
    if (!objective->samples->has_sigma) {
        residuals r = residuals_of(objective, output_losses, gamma);
        for (size_t k = 0; k < net->outputs; k++)
            variance *=
                pow(fmax(noise_variance(&r, k), r.least_variance), 1 / (double)net->outputs);
        for (size_t k = 0; k < net->outputs; k++) {
            double wanted = variance / fmax(noise_variance(&r, k), r.least_variance);
            double change = sqrt(wanted / candidate->output_weights[k]);
            candidate->output_weights[k] *= change;
            drift = fmax(drift, fabs(log(change)));
        }
    }
    /* Each output's bias is determined, but not penalised; nor is a hidden bias, which counts for
     * little unless its unit's weights do. */
    double wanted = variance * fmax(gamma - (double)net->outputs, least_determined) / squares;
    wanted = fmin(fmax(wanted, candidate->lambda / most_rise / most_rise),
                  candidate->lambda * most_rise);
    wanted = fmin(fmax(wanted, NNBI_LAMBDA_FLOOR), LAMBDA_CEILING);
    drift = fmax(drift, fabs(log(wanted / candidate->lambda)));
    candidate->lambda = wanted;
    return drift;
}

/* The typical measurement error of output k, in scaled units: their root mean square. */
static double typical_sigma(const nnbi_objective *objective, size_t k) {
    const nnbi_samples *samples = objective->samples;
    double sum = 0, inverse = objective->net->state.scaling[NNB_OUTPUTS].inverse[k];
    for (size_t i = 0; i < samples->rows.count; i++) {
        size_t row = nnbi_row_at(&samples->rows, i);
        sum += nnbi_row_weight(samples, row) * pow(nnbi_get(&samples->sigma, row, k) * inverse, 2);
    }
    return sqrt(nnbi_total(objective->host, sum) / samples->total_weight);
}

/* Turns each output's loss into its noise. Returns the factor that makes (H + λ)⁻¹ a covariance. */
static double estimate_noise(const nnbi_objective *objective, const nnbi_candidate *candidate,
                             const double *held_out_noise, double gamma, double *noise) {
    const nnbi_samples *samples = objective->samples;
    size_t outputs = objective->net->outputs;
    residuals r = residuals_of(objective, noise, gamma);
    double mean = 0;
    for (size_t k = 0; k < outputs; k++) {
        double variance = noise_variance(&r, k);
        /* The residuals are too small, and the errors of folds, which had fewer rows, too large; so
         * the noise is their geometric mean. γ/m of a held-out error is the curve's own variance.
         */
        if (held_out_noise) {
            double of_noise = fmax(1 - gamma / (double)outputs / samples->total_weight, 0.1);
            variance = fmax(variance, sqrt(variance * held_out_noise[k] * of_noise));
        }
        noise[k] = samples->has_sigma ? typical_sigma(objective, k) : sqrt(variance);
        mean += fmax(variance, r.least_variance) * candidate->output_weights[k] / (double)outputs;
    }
    return samples->has_sigma ? 1 : mean;
}

nnb_status nnbi_make_posterior(const nnbi_objective *objective, const nnbi_candidate *candidate,
                               const double *held_out_noise, nnbi_posterior *posterior,
                               double *effective_parameters) {
    const nnbi_curvature *c = objective->curvature;
    nnbi_plain_loss(objective, objective->samples, candidate->weights, posterior->noise);
    nnbi_measure_curvature(objective, candidate);
    double gamma = *effective_parameters = nnbi_invert_curvature(objective, candidate);
    double deviation =
        sqrt(estimate_noise(objective, candidate, held_out_noise, gamma, posterior->noise));
    double sum = gamma; /* of everything, to see whether all is finite */
    for (size_t k = 0; k < objective->net->outputs; k++)
        sum += posterior->noise[k];
    for (size_t i = 0; i < c->n; i++)
        for (size_t j = 0; j <= i; j++)
            sum += posterior->root[i * posterior->stride + j] =
                deviation * c->factor[i * c->stride + j];
    if (!isfinite(nnbi_total(objective->host, sum)))
        return NNBI_FAIL(NNB_DIVERGED, "the error bars overflow");
    return NNB_OK;
}
