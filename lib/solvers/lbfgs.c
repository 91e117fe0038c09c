/* L-BFGS by libLBFGS, whose Moré-Thuente line search meets the strong Wolfe conditions. */
#include "base/error.h"
#include "solvers/solver.h"

#include <lbfgs.h>
#include <limits.h>
#include <math.h>
#include <string.h>

enum {
    HISTORY = 20,
    STALL_EPOCHS = 10,  /* the tolerance applies to the mean fall over so many */
    VECTOR_GRANULE = 16 /* an SSE build of libLBFGS needs whole multiples */
};

typedef struct {
    const nnbi_objective *objective;
    nnbi_candidate *candidate;
    nnbi_run *run;
    nnbi_monitor *monitor;
    double *accepted; /* the last point that a line search ended on */
    double cost, earlier_cost;
    bool going;
} search;

static double evaluate(void *context, const double *p, double *gradient, int n, double step) {
    (void)step;
    search *s = context;
    double m = s->objective->samples->total_weight;
    size_t count = s->objective->net->parameters;
    double cost = nnbi_evaluate_moved(s->objective, s->candidate,
                                      (nnbi_wanted){.gradient = gradient, .parameters = p}) /
                  m,
           norm = 0;
    memset(gradient + count, 0, ((size_t)n - count) * sizeof *gradient);
    for (size_t i = 0; i < count; i++) {
        gradient[i] /= m;
        norm += gradient[i] * gradient[i];
    }
    if (isfinite(cost + norm))
        return cost;
    /* The line search cannot interpolate an overflow, but backs away from a high plateau. */
    memset(gradient, 0, count * sizeof *gradient);
    return 2 * s->cost + 1;
}

static int end_iteration(void *context, const double *p, const double *gradient, double cost,
                         double p_norm, double gradient_norm, double step, int n, int k,
                         int evaluations) {
    (void)gradient, (void)p_norm, (void)gradient_norm, (void)step, (void)n, (void)k,
        (void)evaluations;
    search *s = context;
    nnbi_run *run = s->run;
    memcpy(s->accepted, p, s->objective->net->parameters * sizeof *p);
    s->cost = cost;
    s->going = nnbi_end_epoch(run, s->monitor, s->candidate, cost);
    if (s->going && run->epochs_done % STALL_EPOCHS == 0) {
        if (s->earlier_cost - cost < STALL_EPOCHS * run->tolerance * cost) {
            run->stop = NNB_STOP_CONVERGED;
            s->going = false;
        }
        s->earlier_cost = cost;
    }
    return !s->going;
}

static nnb_status minimise(search *s, double *p, int n) {
    nnbi_run *run = s->run;
    const nnb_model *net = s->objective->net;
    lbfgs_parameter_t settings;
    lbfgs_parameter_init(&settings);
    settings.m = HISTORY;
    settings.epsilon = 0;
    nnbi_unroll(net, s->candidate->weights, net->type, s->accepted);
    s->candidate->cost = s->cost = s->earlier_cost =
        nnbi_evaluate(s->objective, s->candidate, (nnbi_wanted){0}) /
        s->objective->samples->total_weight;
    if (!isfinite(s->cost))
        run->stop = NNB_STOP_DIVERGED;
    /* A line search that fails forgets the history and starts again, for as long as that helps. */
    for (s->going = isfinite(s->cost) && run->epochs > 0; s->going;) {
        double before = s->cost;
        memcpy(p, s->accepted, net->parameters * sizeof *p);
        if (lbfgs(n, p, NULL, evaluate, end_iteration, s, &settings) == LBFGSERR_OUTOFMEMORY)
            return NNBI_FAIL(NNB_NO_MEMORY, "out of memory for the history of L-BFGS");
        if (s->going && !(before - s->cost > run->tolerance * s->cost)) {
            run->stop = NNB_STOP_CONVERGED;
            s->going = false;
        }
    }
    nnbi_roll(net, s->accepted, s->candidate->weights, net->type);
    return NNB_OK;
}

/* libLBFGS allocates for itself, and a rank that failed there would leave the others waiting. So
 * the ranks first agree that each can have that much. */
static nnb_status check_room(size_t n) {
    enum { WORKING_VECTORS = 6 };
    return nnbi_check_room(n, (2 * HISTORY + WORKING_VECTORS) * sizeof(double));
}

nnb_status nnbi_lbfgs(const nnbi_objective *objective, nnbi_candidate *candidate, nnbi_run *run,
                      nnbi_monitor *monitor) {
    size_t n = nnbi_divide_up(objective->net->parameters, VECTOR_GRANULE) * VECTOR_GRANULE;
    if (n > INT_MAX)
        return NNBI_FAIL(NNB_TOO_LARGE, "NNB_LBFGS takes at most %d parameters; use NNB_ADAM",
                         INT_MAX);
    nnbi_pool pool = {0};
    search s = {objective, candidate, run, monitor,
                .accepted = nnbi_allocate(&pool, n, sizeof(double))};
    double *p = nnbi_allocate(&pool, n, sizeof *p);
    nnb_status status = nnbi_agree(objective->host, p ? check_room(n) : pool.status);
    if (status == NNB_OK && p)
        status = minimise(&s, p, (int)n);
    nnbi_free_pool(&pool);
    return status;
}
