/* MacKay's evidence framework, for the squared loss. With noise precision β and prior precision α,
 * λ = α/β. The evidence is greatest where α = γ / Σθ² and 1/β = Σr² / (m - γ), γ being the number
 * of parameters that the data determine. Outputs share γ equally. Measurement errors fix β = 1. */
#include "base/error.h"
#include "train/solver.h"

#include <math.h>
#include <string.h>

static const double LAMBDA_CEILING = 1e8, VARIANCE_FLOOR = 1e-30;

static double effective_parameters(nnbi_fit *fit, const nnbi_run *run) {
    double gamma = nnbi_invert_curvature(&fit->curvature, fit->net, run->lambda);
    nnbi_follow_first_rank(&fit->host, &gamma, 1);
    return gamma;
}

/* 1/β of output k, for a row of weight 1, from the last pass. */
static double noise_variance(const nnbi_fit *fit, const nnbi_run *run, double gamma, size_t k) {
    double m = run->samples->mass;
    double freedom = fmax(m - gamma / (double)fit->net->outputs, 1e-6 * m);
    return fmax(2 * fit->pass.output_losses[k] / freedom, VARIANCE_FLOOR);
}

static double least_weighted_variance(const nnbi_fit *fit, const nnbi_run *run, double gamma) {
    double greatest = 0;
    for (size_t k = 0; k < fit->net->outputs; k++)
        greatest = fmax(greatest, noise_variance(fit, run, gamma, k));
    return NNBI_NOISE_SPAN * greatest;
}

double nnbi_update_evidence(nnbi_fit *fit, nnbi_run *run) {
    const nnb_model *net = fit->net;
    double gamma = effective_parameters(fit, run), squares = nnbi_squared_weights(net);
    nnbi_follow_first_rank(&fit->host, &squares, 1);
    if (isnan(gamma))
        return 0;
    double variance = 1, drift = 0; /* the geometric mean over the outputs */
    if (!fit->has_sigma) {
        double least = least_weighted_variance(fit, run, gamma);
        for (size_t k = 0; k < net->outputs; k++)
            variance *=
                pow(fmax(noise_variance(fit, run, gamma, k), least), 1 / (double)net->outputs);
        for (size_t k = 0; k < net->outputs; k++) {
            double wanted = variance / fmax(noise_variance(fit, run, gamma, k), least);
            double change = sqrt(wanted / fit->output_weights[k]);
            fit->output_weights[k] *= change;
            drift = fmax(drift, fabs(log(change)));
        }
    }
    /* Each output's bias is determined, but not penalised; nor is a hidden bias, which counts for
     * little unless its unit's weights do. */
    double determined = fmax(gamma - (double)net->outputs, 1e-3);
    double wanted = variance * determined / squares, leap = 10;
    wanted = fmin(fmax(wanted, run->lambda / leap / leap), run->lambda * leap);
    wanted = fmin(fmax(wanted, NNBI_LAMBDA_FLOOR), LAMBDA_CEILING);
    drift = fmax(drift, fabs(log(wanted / run->lambda)));
    run->lambda = wanted;
    return drift;
}

/* The typical measurement error of output k, in scaled units: their root mean square. */
static double typical_sigma(nnbi_fit *fit, const nnbi_samples *samples, size_t k) {
    double sum = 0, inverse = fit->net->scaling[NNB_OUTPUTS].inverse[k];
    for (size_t i = 0; i < samples->rows.count; i++) {
        size_t row = nnbi_row_at(&samples->rows, i);
        sum += nnbi_row_weight(samples, row) * pow(nnbi_get(&samples->sigma, row, k) * inverse, 2);
    }
    return sqrt(nnbi_total(&fit->host, sum) / samples->mass);
}

/* The factor that turns (H + λ)⁻¹ into a covariance, and each output's noise. */
static double estimate_noise(nnbi_fit *fit, const nnbi_run *run, double gamma, double *noise) {
    size_t outputs = fit->net->outputs;
    double mean = 0, m = run->samples->mass;
    double least = least_weighted_variance(fit, run, gamma);
    for (size_t k = 0; k < outputs; k++) {
        double variance = noise_variance(fit, run, gamma, k);
        /* The residuals flatter the fit, and the folds, with fewer rows, do it an injustice; so the
         * noise is their geometric mean. The curve's own variance is γ/m of a held-out error's. */
        if (fit->held_out_noise) {
            double of_noise = fmax(1 - gamma / (double)outputs / m, 0.1);
            variance = fmax(variance, sqrt(variance * fit->held_out_noise[k] * of_noise));
        }
        noise[k] = fit->has_sigma ? typical_sigma(fit, run->samples, k) : sqrt(variance);
        mean += fmax(variance, least) * fit->output_weights[k] / (double)outputs;
    }
    return fit->has_sigma ? 1 : mean;
}

nnb_status nnbi_make_posterior(nnbi_fit *fit, const nnbi_run *run, nnbi_posterior **posterior,
                               double *effective) {
    const nnbi_curvature *c = &fit->curvature;
    NNBI_TRY(nnbi_agree(&fit->host, nnbi_posterior_create(posterior, fit->net)));
    nnbi_pass_sum(&fit->pass, run->samples, NULL);
    nnbi_accumulate_curvature(&fit->curvature, &fit->pass, run->samples);
    *effective = effective_parameters(fit, run);
    double spread = sqrt(estimate_noise(fit, run, *effective, (*posterior)->noise)),
           check = *effective;
    for (size_t k = 0; k < fit->net->outputs; k++)
        check += (*posterior)->noise[k];
    for (size_t i = 0; i < c->n; i++)
        for (size_t j = 0; j <= i; j++)
            check += (*posterior)->root[i * (*posterior)->stride + j] =
                spread * c->factor[i * c->stride + j];
    if (!isfinite(nnbi_total(&fit->host, check)))
        return NNBI_FAIL(NNB_DIVERGED, "the error bars overflow");
    return NNB_OK;
}
