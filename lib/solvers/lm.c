/* Levenberg-Marquardt with geodesic acceleration (Transtrum and Sethna); for a cross-entropy,
 * damped Gauss-Newton. Each epoch measures H, then raises the damping μ until the velocity
 * v = -(H + ridge)⁻¹ ∇F, bent by half the acceleration, lowers F. How much of the predicted fall
 * came true sets the next μ (Nielsen). */
#include "base/error.h"
#include "objective/curvature.h"
#include "objective/subsample.h"
#include "solvers/solver.h"

#include <math.h>
#include <string.h>

enum {
    STALL_EPOCHS = 3,           /* without progress, that are convergence; */
    UNSETTLED_STALL_EPOCHS = 30 /* or while the monitor still changes the objective */
};

/* The damping, in units of H's mean diagonal. */
static const double FIRST_DAMPING = 1e-2, LEAST_DAMPING = 1e-16, MOST_DAMPING = 1e10;
/* The cost J below which the residuals count as nearly exact. */
static const double EXACT_COST = 1e-6;

typedef struct {
    const nnbi_objective *objective;
    nnbi_candidate *candidate;
    size_t n;
    double *p, *gradient, *output_losses;
    double *velocity, *acceleration, *trial;
    void *probes[2]; /* blocks; NULL without acceleration */
    double cost, damping;
    nnbi_subsample sample; /* of H and of the acceleration */
} state;

static double dot(const double *a, const double *b, size_t n) {
    double sum = 0;
    for (size_t i = 0; i < n; i++)
        sum += a[i] * b[i];
    return sum;
}

/* x = -(H + ridge)⁻¹ x */
static void solve(const state *s, double *x) {
    nnbi_solve_curvature(s->objective->curvature, x);
    for (size_t i = 0; i < s->n; i++)
        x[i] = -x[i];
    nnbi_follow_first_rank(s->objective->host, x, s->n);
}

/* a = -(H + ridge)⁻¹ Jᵀ r″, with the residuals' second derivative along v from steps of ±h. It
 * must come from the rows that gave H: most of r″ lies in J's range, and has to cancel there. */
static void find_acceleration(const state *s) {
    const double h = 0.1;
    for (size_t side = 0; side < 2; side++) {
        for (size_t i = 0; i < s->n; i++)
            s->trial[i] = s->p[i] + (side ? h : -h) * s->velocity[i];
        nnbi_roll(s->objective->net, s->trial, s->probes[side], NNB_F64);
    }
    nnbi_evaluate(&s->sample.objective, &s->sample.candidate,
                  (nnbi_wanted){s->acceleration, .probes = (const void *const *)s->probes});
    for (size_t i = 0; i < s->n; i++)
        s->acceleration[i] /= h * h;
    solve(s, s->acceleration);
}

/* Tries the present damping. Returns the fall in F over the fall that was predicted. */
static double try_step(state *s) {
    const double most_acceleration = 0.5; /* |a|² / |v|², beyond which it is not trusted */
    bool factored = nnbi_factor_curvature(s->objective->curvature, s->candidate, s->damping);
    if (nnbi_total(s->objective->host, !factored) != 0)
        return 0;
    memcpy(s->velocity, s->gradient, s->n * sizeof(double));
    solve(s, s->velocity);
    double squared_speed = dot(s->velocity, s->velocity, s->n);
    if (s->probes[0]) {
        find_acceleration(s);
        if (!(dot(s->acceleration, s->acceleration, s->n) <= most_acceleration * squared_speed))
            memset(s->acceleration, 0, s->n * sizeof(double));
    }
    for (size_t i = 0; i < s->n; i++)
        s->trial[i] = s->p[i] + s->velocity[i] + s->acceleration[i] / 2;
    double cost =
        nnbi_evaluate_moved(s->objective, s->candidate, (nnbi_wanted){.parameters = s->trial});
    if (!(cost < s->cost)) {
        nnbi_roll(s->objective->net, s->p, s->candidate->weights, NNB_F64);
        return 0;
    }
    double predicted = -dot(s->gradient, s->velocity, s->n) / 2;
    for (size_t i = 0; i < s->n; i++)
        predicted +=
            s->damping * s->objective->curvature->multiples[i] * pow(s->velocity[i], 2) / 2;
    double gain = (s->cost - cost) / predicted;
    memcpy(s->p, s->trial, s->n * sizeof(double));
    s->cost = cost;
    return gain > 0 ? gain : 1;
}

/* Raises the damping until a step lowers F. False, with the candidate where it was, if none does.
 */
static bool make_step(state *s) {
    const nnb_model *net = s->objective->net;
    double least_factor = net->depth == 1 ? 0.01 : 0.2; /* without hidden layers F is convex */
    double scale = s->objective->curvature->mean, growth = 2;
    s->damping = s->damping > 0 ? fmax(s->damping, LEAST_DAMPING * scale) : FIRST_DAMPING * scale;
    while (s->damping < MOST_DAMPING * (scale + s->candidate->lambda + 1)) {
        double gain = try_step(s);
        if (gain > 0) {
            s->damping *= fmax(least_factor, 1 - pow(2 * gain - 1, 3));
            return true;
        }
        s->damping *= growth;
        growth *= 2;
    }
    s->damping = 0;
    return false;
}

static void evaluate(state *s) {
    s->cost = nnbi_evaluate(s->objective, s->candidate,
                            (nnbi_wanted){s->gradient, s->p, s->output_losses, NULL});
}

static void minimise(state *s, nnbi_run *run, nnbi_monitor *monitor) {
    const nnbi_objective *objective = s->objective;
    double m = objective->samples->total_weight;
    int stalled = 0;
    nnbi_unroll(objective->net, s->candidate->weights, NNB_F64, s->p);
    for (bool going = run->epochs_done < run->epochs; going;) {
        evaluate(s);
        nnbi_draw_subsample(&s->sample, objective, s->candidate, (uint64_t)run->epochs_done);
        nnbi_measure_curvature(&s->sample.objective, &s->sample.candidate);
        if (!isfinite(s->cost + objective->curvature->mean)) {
            run->stop = NNB_STOP_DIVERGED;
            return;
        }
        if (monitor->retune &&
            monitor->retune(monitor, s->candidate, s->output_losses, stalled > 0)) {
            nnbi_weigh_curvature(objective, s->candidate);
            evaluate(s);
        }
        double before = s->cost, excess = before - objective->samples->entropy;
        bool moved = make_step(s);
        double tolerance = fmax(run->tolerance, excess > EXACT_COST * m ? run->noisy_tolerance : 0);
        stalled = !moved || before - s->cost < tolerance * excess ? stalled + 1 : 0;
        going = nnbi_end_epoch(run, monitor, s->candidate, s->cost / m);
        bool converged = monitor->unsettled ? stalled > UNSETTLED_STALL_EPOCHS
                                            : !moved || stalled >= STALL_EPOCHS;
        if (going && converged) {
            run->stop = NNB_STOP_CONVERGED;
            return;
        }
    }
}

nnb_status nnbi_levenberg_marquardt(const nnbi_objective *objective, nnbi_candidate *candidate,
                                    nnbi_run *run, nnbi_monitor *monitor) {
    const nnb_model *net = objective->net;
    nnbi_pool pool = {0};
    state s = {.objective = objective,
               .candidate = candidate,
               .n = net->parameters,
               .damping = run->damping};
    double **vectors[] = {&s.p, &s.gradient, &s.velocity, &s.acceleration, &s.trial};
    for (size_t i = 0; i < sizeof vectors / sizeof *vectors; i++)
        *vectors[i] = nnbi_allocate(&pool, s.n, sizeof(double));
    s.output_losses = nnbi_allocate(&pool, net->outputs, sizeof(double));
    nnbi_subsample_init(&s.sample, &pool, objective);
    bool accelerated = nnbi_loss_of(objective->pass.function.loss)->least_squares && net->depth > 1;
    for (size_t side = 0; accelerated && side < 2; side++)
        s.probes[side] = nnbi_allocate_block(&pool, net);
    nnb_status status = nnbi_agree(objective->host, pool.status);
    if (status == NNB_OK)
        minimise(&s, run, monitor);
    run->damping = s.damping;
    nnbi_free_pool(&pool);
    return status;
}
