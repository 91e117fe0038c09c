/* libnnblas, through nnb_fit, nnb_predict, nnb_jacobian and nnb_hessian. */
#include "contender.h"

#include <stdlib.h>
#include <string.h>

enum { EPOCHS = 5 };

typedef struct {
    problem p;
    nnb_fit_options options;
    nnb_matrix derivatives;
} job;

static void fit(void *context) {
    job *j = context;
    check(nnb_fit(j->p.net, j->p.x, j->p.y, &j->options, NULL));
}

static void jacobians(void *context) {
    job *j = context;
    check(nnb_jacobian(j->p.net, j->p.x, j->p.out, j->derivatives, NULL));
}

static void hessians(void *context) {
    job *j = context;
    check(nnb_hessian(j->p.net, j->p.x, NNB_NONE, NNB_NONE, j->derivatives, NULL));
}

/* The whole call counts, with its checks of the data and its setting up. Scaling is learnt once a
 * model, so each call gets a fresh one. */
static double time_step(const request *r, job *j, bool shuffled_and_scaled) {
    j->options = (nnb_fit_options)NNB_FIT_DEFAULTS;
    j->options.solver = NNB_ADAM;
    j->options.epochs = EPOCHS;
    j->options.batch_size = (int64_t)r->w.batch;
    j->options.learning_rate = 1e-3;
    j->options.shuffle = j->options.scale = shuffled_and_scaled;
    double best = 1e300, end = now() + TIMING_BUDGET;
    do {
        nnb_free(j->p.net);
        j->p.net = make_model(&r->w, r->type, 1);
        double seconds = best_time(fit, j, 0);
        best = seconds < best ? seconds : best;
    } while (now() < end);
    return best * (double)r->w.batch / (double)(EPOCHS * r->rows);
}

double time_request(const request *r) {
    /* The time that a task's arithmetic would take at the FMA peak. */
    if (strstr(r->task, "peak-step"))
        return training_flops(&r->w) * (double)r->w.batch / fma_peak(r->type);
    if (strstr(r->task, "peak-predict"))
        return forward_flops(&r->w) * (double)r->rows / fma_peak(r->type);
    job j = {.p = make_problem(&r->w, r->type, r->type, r->rows, false)};
    double seconds;
    bool second = strcmp(r->task, "hessian") == 0;
    if (strncmp(r->task, "step", 4) == 0) {
        seconds = time_step(r, &j, strcmp(r->task, "step-shuffled") == 0);
    } else if (second || strcmp(r->task, "jacobian") == 0) {
        size_t count = j.p.x.cols * j.p.out.cols * (second ? j.p.x.cols : 1);
        j.derivatives = random_matrix(r->type, r->rows, count, false);
        seconds = best_time(second ? hessians : jacobians, &j, TIMING_BUDGET);
        free(j.derivatives.data);
    } else {
        bool in_workspace = strcmp(r->task, "predict-workspace") == 0;
        seconds = best_time(in_workspace ? predict_in_workspace : predict_all, &j.p, TIMING_BUDGET);
    }
    free_problem(&j.p);
    return seconds;
}
