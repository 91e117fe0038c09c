/* Levenberg-Marquardt with geodesic acceleration (Transtrum and Sethna); for a cross-entropy,
 * damped Gauss-Newton. It minimises F = m·J. */
#include "base/error.h"
#include "blas/blas.h"
#include "train/solver.h"

#include <math.h>
#include <string.h>

enum { EVIDENCE_START = 6, EVIDENCE_PERIOD = 3, STALL_EPOCHS = 3 };

typedef struct {
    nnbi_fit *fit;
    nnbi_run *run;
    size_t n;
    double *p, *gradient;
    double *velocity, *bend, *trial, *scratch;
    nnb_model *probe; /* NULL without acceleration */
    double cost, damping;
} state;

static double dot(const double *a, const double *b, size_t n) {
    double sum = 0;
    for (size_t i = 0; i < n; i++)
        sum += a[i] * b[i];
    return sum;
}

/* x = -(H + ridge)⁻¹ x */
static void solve(const state *s, double *x) {
    const nnbi_curvature *c = &s->fit->curvature;
    nnbi_cholesky_solve(c->factor, x, c->n, c->stride);
    for (size_t i = 0; i < s->n; i++)
        x[i] = -x[i];
    nnbi_follow_first_rank(&s->fit->host, x, s->n);
}

/* The acceleration a = -(H + ridge)⁻¹ Jᵀ r″, with the residuals' second derivative along v from a
 * step of h: r″ = (2/h) ((r(p + h v) - r(p)) / h - J v). */
static void find_bend(const state *s) {
    const double h = 0.1;
    nnbi_fit *fit = s->fit;
    for (size_t i = 0; i < s->n; i++)
        s->trial[i] = s->p[i] + h * s->velocity[i];
    nnbi_roll(s->probe, s->trial, s->probe->weights, NNB_F64);
    fit->pass.probe = s->probe;
    nnbi_evaluate(fit, s->run, s->p, s->bend);
    fit->pass.probe = NULL;
    nnbi_symmetric_times(s->scratch, fit->curvature.h, s->velocity, s->n, fit->curvature.stride);
    for (size_t i = 0; i < s->n; i++)
        s->bend[i] = 2 / h * ((s->bend[i] - s->gradient[i]) / h - s->scratch[i]);
    solve(s, s->bend);
}

/* Tries the present damping. Returns the fall in F over the fall that was predicted. */
static double try_step(state *s) {
    nnbi_fit *fit = s->fit;
    bool factored = nnbi_factor_curvature(&fit->curvature, fit->net, s->run->lambda, s->damping);
    if (nnbi_total(&fit->host, !factored) != 0)
        return 0;
    memcpy(s->velocity, s->gradient, s->n * sizeof(double));
    solve(s, s->velocity);
    double speed = dot(s->velocity, s->velocity, s->n);
    if (s->probe) {
        find_bend(s);
        if (!(dot(s->bend, s->bend, s->n) <= 0.5 * speed))
            memset(s->bend, 0, s->n * sizeof(double));
    }
    for (size_t i = 0; i < s->n; i++)
        s->trial[i] = s->p[i] + s->velocity[i] + s->bend[i] / 2;
    double cost = nnbi_evaluate(fit, s->run, s->trial, NULL);
    bool fits_model = nnbi_squared_weights(fit->net) < pow(nnbi_largest(fit->shown->type), 2);
    if (!(cost < s->cost) || !fits_model)
        return 0;
    double predicted = (s->damping * speed - dot(s->gradient, s->velocity, s->n)) / 2;
    double gain = (s->cost - cost) / predicted;
    memcpy(s->p, s->trial, s->n * sizeof(double));
    s->cost = cost;
    return gain > 0 ? gain : 1;
}

/* Raises the damping until a step lowers F. False if none does. */
static bool take_step(state *s) {
    double scale = nnbi_mean_curvature(&s->fit->curvature), growth = 2;
    s->damping = s->damping > 0 ? fmax(s->damping, 1e-16 * scale) : 1e-2 * scale;
    while (s->damping < 1e10 * (scale + s->run->lambda + 1)) {
        double gain = try_step(s);
        if (gain > 0) {
            double fastest =
                s->fit->net->depth == 1 ? 0.01 : 0.2; /* without hidden layers J is convex */
            s->damping *= fmax(fastest, 1 - pow(2 * gain - 1, 3));
            return true;
        }
        s->damping *= growth;
        growth *= 2;
    }
    return false;
}

static void minimise(state *s) {
    nnbi_fit *fit = s->fit;
    nnbi_run *run = s->run;
    double drift = run->by_evidence; /* of λ, at its last update */
    int stalled = 0;
    nnbi_unroll(fit->net, fit->net->weights, NNB_F64, s->p);
    for (bool going = run->epochs_done < run->epochs; going;) {
        s->cost = nnbi_evaluate(fit, run, s->p, s->gradient);
        nnbi_accumulate_curvature(&fit->curvature, &fit->pass, run->samples);
        if (!isfinite(s->cost + nnbi_mean_curvature(&fit->curvature))) {
            run->stop = NNB_STOP_DIVERGED;
            break;
        }
        if (run->by_evidence && (stalled || (run->epochs_done >= EVIDENCE_START &&
                                             run->epochs_done % EVIDENCE_PERIOD == 0))) {
            drift = nnbi_update_evidence(fit, run);
            s->cost = nnbi_evaluate(fit, run, s->p, s->gradient);
        }
        double before = s->cost;
        bool moved = take_step(s);
        if (!moved) {
            nnbi_roll(fit->net, s->p, fit->net->weights, NNB_F64);
            s->damping = 0;
        }
        bool noisy = s->cost > 1e-6 * run->samples->mass;
        double tolerance = fmax(run->tolerance, noisy ? run->noisy_tolerance : 0);
        stalled = !moved || before - s->cost < tolerance * before ? stalled + 1 : 0;
        going = nnbi_end_epoch(fit, run, s->cost / run->samples->mass);
        if (going && (!moved || stalled >= STALL_EPOCHS) && (drift < 0.05 || stalled > 30)) {
            run->stop = NNB_STOP_CONVERGED;
            going = false;
        }
    }
}

nnb_status nnbi_levenberg_marquardt(nnbi_fit *fit, nnbi_run *run) {
    size_t n = fit->net->parameters;
    nnbi_pool pool = {0};
    double *vectors = nnbi_take(&pool, 6 * n, sizeof *vectors);
    state s = {.fit = fit, .run = run, .n = n};
    nnb_status status = pool.status;
    if (status == NNB_OK && fit->pass.loss == NNB_SQUARED && fit->net->depth > 1)
        status = nnbi_convert(&s.probe, fit->net, NNB_F64);
    status = nnbi_agree(&fit->host, status);
    if (status == NNB_OK) {
        s.p = vectors;
        s.gradient = vectors + n;
        s.velocity = vectors + 2 * n;
        s.bend = vectors + 3 * n;
        s.trial = vectors + 4 * n;
        s.scratch = vectors + 5 * n;
        minimise(&s);
    }
    nnb_free(s.probe);
    nnbi_release(&pool);
    return status;
}
