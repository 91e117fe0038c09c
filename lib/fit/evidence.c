#include "fit/evidence.h"

#include <math.h>

static const double LAMBDA_CEILING = 1e8, VARIANCE_FLOOR = 1e-30, LEAST_DETERMINED = 1e-3;

/* What the residuals say of the noise. */
typedef struct {
    const nnbi_objective *objective;
    const double *output_losses;
    double freedom;        /* of each output's residuals */
    double least_variance; /* that counts in an output's weight */
} residuals;

/* s² of output k, for a row of weight 1. Collective. */
static double noise_variance(const residuals *r, size_t k) {
    double share = nnbi_measured_share(r->objective->samples, k, r->objective->host);
    return fmax(share > 0 ? 2 * r->output_losses[k] / (share * r->freedom) : 0, VARIANCE_FLOOR);
}

/* A row and its copies tell as much as one, so each parameter uses them all up. */
static residuals residuals_of(const nnbi_objective *objective, const double *output_losses,
                              double gamma) {
    const double least_freedom = 1e-6; /* of the rows */
    double m = objective->samples->total_weight *
               (double)nnbi_measured_an_output(objective->samples),
           greatest = 0;
    double used = objective->samples->copies * gamma / (double)objective->net->outputs;
    residuals r = {objective, output_losses, fmax(m - used, least_freedom * m), 0};
    for (size_t k = 0; k < objective->net->outputs; k++)
        greatest = fmax(greatest, noise_variance(&r, k));
    r.least_variance = NNBI_NOISE_SPAN * greatest;
    return r;
}

/* Returns the geometric mean of the outputs' variances, and weighs each output by its own. */
static double weigh_outputs(const nnbi_objective *objective, nnbi_candidate *candidate,
                            const double *output_losses, double gamma, double *drift) {
    size_t outputs = objective->net->outputs;
    residuals r = residuals_of(objective, output_losses, gamma);
    double variance = 1;
    for (size_t k = 0; k < outputs; k++)
        variance *= pow(fmax(noise_variance(&r, k), r.least_variance), 1 / (double)outputs);
    for (size_t k = 0; k < outputs; k++) {
        double wanted = variance / fmax(noise_variance(&r, k), r.least_variance);
        double change = sqrt(wanted / candidate->output_weights[k]);
        candidate->output_weights[k] *= change;
        *drift = fmax(*drift, fabs(log(change)));
    }
    return variance;
}

static double pooled_variance(const nnbi_objective *objective, const double *output_losses,
                              double gamma) {
    residuals r = residuals_of(objective, output_losses, gamma);
    double sum = 0;
    for (size_t k = 0; k < objective->net->outputs; k++)
        sum += noise_variance(&r, k);
    return sum / (double)objective->net->outputs;
}

/* Classes scatter as their probabilities say. Fractions show how far they do, by their deviance. */
static double dispersion(const nnbi_objective *objective, const nnbi_candidate *candidate,
                         double gamma) {
    const nnbi_samples *samples = objective->samples;
    if (samples->entropy == 0)
        return 1;
    double free =
        (double)objective->net->outputs - nnbi_output_activation(objective->net)->couples_units;
    double deviance =
        2 * (nnbi_plain_loss(objective, samples, candidate->weights, NULL) - samples->entropy);
    return fmin(fmax(deviance, 0) / fmax(samples->total_weight * free - gamma, 1), 1);
}

typedef struct {
    double gamma, squares;
} totals;

static totals totals_of(const double *determined, const double *squares, size_t count) {
    totals t = {LEAST_DETERMINED, 0};
    for (size_t g = 0; g < count; g++) {
        t.gamma += fmax(determined[g], 0);
        t.squares += squares[g];
    }
    return t;
}

/* All layers share one α, since one that had its own would shrink while the next grew, and escape
 * the penalty. Each input has a multiple of it, which leans a little towards 1: without that, noise
 * makes some useless input look useful. */
static double move_penalties(const nnbi_objective *objective, nnbi_candidate *candidate,
                             double variance, const double *squares) {
    const double most_rise = 10, most_fall = 100, leaning = 0.02;
    const nnb_model *net = objective->net;
    const double *determined = objective->curvature->determined;
    size_t groups = nnbi_group_count(net);
    totals all = totals_of(determined, squares, groups),
           first = totals_of(determined, squares, net->inputs);
    double log_mean = 0, drift = 0, gamma = 0;
    for (size_t g = 0; g < groups; g++) {
        double own = fmax(determined[g], LEAST_DETERMINED),
               old = candidate->lambda * candidate->penalties[g];
        double wanted = variance * all.gamma / all.squares;
        if (g < net->inputs && first.squares > 0)
            wanted *= (own + leaning) / (squares[g] * first.gamma / first.squares + leaning);
        wanted = fmin(fmax(wanted, old / most_fall), old * most_rise);
        wanted = fmin(fmax(wanted, NNBI_LAMBDA_FLOOR), LAMBDA_CEILING * objective->samples->copies);
        candidate->penalties[g] = wanted;
        log_mean += own * log(wanted);
        drift += own * fabs(log(wanted / old));
        gamma += own;
    }
    candidate->lambda = exp(log_mean / gamma);
    candidate->is_uniform = false;
    for (size_t g = 0; g < groups; g++)
        candidate->penalties[g] =
            fmin(fmax(candidate->penalties[g] / candidate->lambda, 1 / NNBI_WIDEST_MULTIPLE),
                 NNBI_WIDEST_MULTIPLE);
    return drift / gamma;
}

double nnbi_update_evidence(const nnbi_objective *objective, nnbi_candidate *candidate,
                            const double *output_losses, bool pools_noise, double *squares) {
    const nnb_model *net = objective->net;
    const nnbi_samples *samples = objective->samples;
    double gamma = nnbi_invert_curvature(objective, candidate), variance = 1, drift = 0;
    if (isnan(gamma))
        return 0;
    if (samples->probabilities)
        variance = dispersion(objective, candidate, gamma);
    else if (pools_noise)
        variance = pooled_variance(objective, output_losses, gamma);
    else if (!samples->has_sigma)
        variance = weigh_outputs(objective, candidate, output_losses, gamma, &drift);
    nnbi_group_squares(net, candidate->weights, squares);
    drift = fmax(drift, move_penalties(objective, candidate, samples->copies * variance, squares));
    nnbi_follow_first_rank(objective->host, candidate->penalties, nnbi_group_count(net));
    nnbi_follow_first_rank(objective->host, &candidate->lambda, 1);
    nnbi_follow_first_rank(objective->host, &drift, 1);
    return drift;
}
