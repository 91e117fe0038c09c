#include "fit/plan.h"

#include "base/error.h"
#include "base/random.h"
#include "objective/curvature.h"

#include <float.h>
#include <math.h>
#include <string.h>

/* Multiply-adds that keep an iteration to a fraction of a second on one core. */
static const double LM_WORK = 5e9, LBFGS_WORK = 3e7, POSTERIOR_WORK = 1e10;

static void settle(double *option, double automatic) {
    if (!nnbi_is_set(*option))
        *option = automatic;
}

static void settle_count(int64_t *option, double automatic) {
    if (*option == NNB_AUTOMATIC)
        *option = (int64_t)automatic;
}

static bool is_small_for_lm(const nnb_model *net, double rows) {
    enum { PASSES = 16 }; /* an iteration's, in forward passes */
    return nnbi_curvature_work(net, rows) + PASSES * rows * (double)net->parameters <= LM_WORK;
}

static bool has_cheap_posterior(const nnb_model *net, double rows) {
    double p = (double)net->parameters;
    return p * p * (rows * (double)net->outputs + p) <= POSTERIOR_WORK;
}

static nnb_solver choose_solver(const nnb_model *net, const nnb_fit_options *o, double rows) {
    const nnbi_loss *loss = nnbi_loss_of(o->loss);
    bool suits_lm = loss->least_squares || (loss->variance && net->depth == 1);
    /* LM's model of the cost fails at a kink, where it stalls. */
    bool smooth = nnbi_smoothness_of(net, net->depth - 1) > NNBI_KINKED;
    if (nnbi_option_asking(o, NNBI_MINIBATCHES))
        return NNB_ADAM;
    if (suits_lm && smooth && is_small_for_lm(net, rows))
        return NNB_LM;
    return rows * (double)net->parameters <= LBFGS_WORK ? NNB_LBFGS : NNB_ADAM;
}

bool nnbi_wants_error_bars(const nnbi_training *plan, const nnb_model *net,
                           const nnb_fit_options *options) {
    const nnbi_solver *solver = nnbi_solver_of(plan->settings.solver);
    if (nnbi_is_set(options->error_bars) || !nnbi_loss_of(options->loss)->least_squares)
        return options->error_bars == 1;
    if (solver->curvature && (double)net->parameters <=
                                 fmin(plan->progress.rows * (double)net->outputs, NNBI_DENSE_LIMIT))
        return true;
    return (solver->curvature || (!solver->minibatches && options->solver == NNB_AUTO)) &&
           has_cheap_posterior(net, plan->progress.rows);
}

static nnb_status check_solver(const nnb_model *net, const nnb_fit_options *o,
                               const nnbi_solver *solver, double rows) {
    const char *for_minibatches = nnbi_option_asking(o, NNBI_MINIBATCHES);
    if (!solver->minibatches && for_minibatches)
        return NNBI_FAIL(NNB_BAD_ARGUMENT, "%s is for solvers that take minibatches, not %s",
                         for_minibatches, solver->name);
    if (solver->curvature && !nnbi_loss_of(o->loss)->variance)
        return NNBI_FAIL(NNB_BAD_ARGUMENT, "NNB_LM has no %s loss; use NNB_LBFGS",
                         nnb_loss_name(o->loss));
    double p = (double)net->parameters, residuals = rows * (double)net->outputs;
    if (solver->curvature && fmin(p, residuals) > NNBI_DENSE_LIMIT)
        return NNBI_FAIL(NNB_TOO_LARGE,
                         "NNB_LM takes at most %d parameters or residuals, whichever are fewer, "
                         "not %.0f and %.0f; use NNB_SOAP",
                         NNBI_DENSE_LIMIT, p, residuals);
    if (o->error_bars == 1 && p > NNBI_DENSE_LIMIT)
        return NNBI_FAIL(NNB_TOO_LARGE,
                         "error bars for %zu parameters would need %.1f GB of memory, and the "
                         "limit is %d parameters",
                         net->parameters, 2 * p * p * sizeof(double) / 1e9, NNBI_DENSE_LIMIT);
    return NNB_OK;
}

static double clamp(double value, double least, double most) {
    return fmin(fmax(value, least), most);
}

static void plan_minibatches(nnb_fit_options *s, const nnb_model *net, double rows) {
    enum {
        MANY_ROWS = 10000,
        SMALL_BATCH = 32,
        LARGE_BATCH = 128,
        STEPS = 20000,
        FEWEST_EPOCHS = 20,
        MOST_EPOCHS = 5000,
        LEAST_PATIENCE = 10,
        ROWS_TO_SPARE = 2000,
        ROWS_TO_SPARE_IF_OUTNUMBERED = 500,
        MOST_VALIDATION_ROWS = 10000
    };
    const nnbi_solver *solver = nnbi_solver_of(s->solver);
    bool open_ended = s->epochs == NNB_AUTOMATIC;
    if (s->schedule == NNB_DEFAULT_SCHEDULE)
        s->schedule = nnbi_is_set(s->learning_rate) ? NNB_CONSTANT : NNB_COSINE;
    /* Rotations cost the same at any batch size, so SOAP spreads them over more rows. */
    settle_count(&s->batch_size,
                 (solver->rotated ? 2 : 1) * (rows < MANY_ROWS ? SMALL_BATCH : LARGE_BATCH));
    settle(&s->learning_rate,
           solver->relative_rate * clamp(0.03 / sqrt((double)net->widest), 1e-3, 1e-2));
    settle(&s->momentum, solver->momentum);
    settle(&s->weight_decay, 0);
    double steps_an_epoch = fmax(1, ceil(rows / (double)s->batch_size));
    settle_count(&s->epochs, clamp(ceil(STEPS / steps_an_epoch), FEWEST_EPOCHS, MOST_EPOCHS));
    settle(&s->tolerance, 0);
    /* A cosine schedule gains most near its end, so it is given longer. */
    settle_count(&s->patience,
                 fmax(LEAST_PATIENCE, s->schedule == NNB_COSINE ? ceil((double)s->epochs / 3) : 0));
    bool can_spare =
        rows >= (rows < (double)net->parameters ? ROWS_TO_SPARE_IF_OUTNUMBERED : ROWS_TO_SPARE);
    settle(&s->validation_fraction,
           open_ended && can_spare ? fmin(0.1, MOST_VALIDATION_ROWS / rows) : 0);
    if (s->shuffle == NNB_AUTOMATIC)
        s->shuffle = 1;
}

static void plan_full_batch(nnb_fit_options *s) {
    const nnbi_solver *solver = nnbi_solver_of(s->solver);
    settle_count(&s->epochs, (double)solver->epochs);
    settle_count(&s->patience, (double)solver->patience);
    settle(&s->tolerance, 1e-9);
    settle(&s->validation_fraction, 0);
}

static bool data_chooses_lambda(const nnb_model *net, const nnb_fit_options *o,
                                const nnbi_solver *solver, double rows) {
    double ample_rows = (net->depth == 1 ? 10 : 100) * (double)net->parameters;
    if (solver->curvature && nnbi_loss_of(o->loss)->least_squares)
        return true;
    return !solver->minibatches && o->solver == NNB_AUTO && rows < ample_rows;
}

nnb_status nnbi_plan(nnbi_training *plan, const nnb_model *net, const nnb_fit_options *options,
                     double rows) {
    *plan = (nnbi_training){.settings = *options, .progress = {.rows = rows, .best_loss = DBL_MAX}};
    nnb_fit_options *s = &plan->settings;
    if (s->solver == NNB_AUTO)
        s->solver = choose_solver(net, options, rows);
    const nnbi_solver *solver = nnbi_solver_of(s->solver);
    NNBI_TRY(check_solver(net, options, solver, rows));
    if (s->seed == NNB_AUTOMATIC)
        s->seed = (int64_t)(nnbi_stream(net->seed, net->state.fits + 1) >> 1);
    if (solver->minibatches)
        plan_minibatches(s, net, rows);
    else
        plan_full_batch(s);
    if (!data_chooses_lambda(net, options, solver, rows))
        settle(&s->lambda, rows > 0 ? fmax(net->state.lambda, 0) : 0);
    return NNB_OK;
}

nnb_status nnbi_plan_resumption(nnbi_training *plan, const nnb_model *net,
                                const nnb_fit_options *options) {
    const nnbi_training *resumed = net->state.unfinished;
    *plan = *resumed;
    plan->settings = *options;
    for (const nnbi_option *o = nnbi_options; o->field.name; o++) {
        const nnbi_field *f = &o->field;
        void *asked = nnbi_field_at(f, &plan->settings);
        const void *running = nnbi_field_at(f, &resumed->settings);
        if (o->traits & (NNBI_SAVED | NNBI_FIXED) && !nnbi_option_is_set(o, options))
            memcpy(asked, running, nnbi_field_size(f));
        if (o->traits & NNBI_FIXED && memcmp(asked, running, nnbi_field_size(f)) != 0)
            return NNBI_FAIL(NNB_BAD_ARGUMENT, "%s is %g, but the training to resume has %g",
                             f->name, nnbi_get_field(f, options),
                             nnbi_get_field(f, &resumed->settings));
    }
    return check_solver(net, options, nnbi_solver_of(plan->settings.solver), plan->progress.rows);
}
