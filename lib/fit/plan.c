#include "fit/plan.h"

#include "base/error.h"
#include "base/random.h"
#include "objective/subsample.h"

#include <float.h>
#include <math.h>
#include <string.h>

static void settle(double *option, double automatic) {
    if (!nnbi_is_set(*option))
        *option = automatic;
}

static void settle_count(int64_t *option, double automatic) {
    if (*option == NNB_AUTOMATIC)
        *option = (int64_t)automatic;
}

double nnbi_lm_matrix_work(nnbi_network_size size, double residuals, bool with_evidence) {
    double p = size.parameters,
           factoring = with_evidence ? p / 2 : p / 3; /* it needs the inverse */
    double sampled = residuals / (double)nnbi_subsample_run(p, residuals, size.depth > 1);
    return sampled * p * (p / 2 + 20) + p * p * (factoring + 80);
}

double nnbi_lm_work(nnbi_network_size size, double rows, bool has_slopes, size_t own_residuals) {
    bool has_derivatives = has_slopes || own_residuals > 0;
    double p = size.parameters;
    double n = rows * (size.outputs * (has_slopes ? 1 + size.inputs : 1) + (double)own_residuals);
    /* The gradient, the acceleration and the trial steps; a unit's activation takes many adds. */
    double passes = (has_derivatives ? n : rows) * (6 * p + 130 * size.units + 30 * size.inputs);
    double overhead = 2e5 + 1500 * p;
    if (n < p && !has_derivatives) {
        double grams = rows * rows * (size.inputs + size.units) + n * n * size.units / 2;
        return overhead + passes + grams + n * n * (n / 2 + 60 * (double)size.depth);
    }
    return overhead + passes + nnbi_lm_matrix_work(size, n, true);
}

nnbi_network_size nnbi_size_of(const nnb_model *net) {
    return (nnbi_network_size){(double)net->inputs, (double)net->outputs,
                               (double)(net->units - net->inputs - net->depth - 1),
                               (double)net->parameters, net->depth};
}

/* Only the evidence and validation regularise from the data, so L-BFGS needs λ given. */
static nnb_solver choose_solver(const nnb_model *net, const nnb_fit_options *o, double rows) {
    const double lm_work = 5e9, lbfgs_work = 3e7; /* of an iteration: a fraction of a second */
    const nnbi_loss *loss = nnbi_loss_of(o->loss);
    double parameters = (double)net->parameters;
    bool suits_lm =
        loss->least_squares || (loss->variance && (net->depth == 1 || !nnbi_is_set(o->lambda)));
    /* LM's model of the cost fails at a kink, where it stalls. */
    bool smooth = nnbi_smoothness_of(net, net->depth - 1) > NNBI_KINKED;
    if (nnbi_option_asking(o, NNBI_MINIBATCHES))
        return NNB_ADAM;
    if (suits_lm && smooth &&
        nnbi_lm_work(nnbi_size_of(net), rows, nnbi_given(&o->slopes), o->residuals.count) <=
            lm_work)
        return NNB_LM;
    return nnbi_is_set(o->lambda) && rows * parameters <= lbfgs_work ? NNB_LBFGS : NNB_SOAP;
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
    if (solver->minibatches && !solver->adaptive && o->residuals.function &&
        !nnbi_is_set(o->learning_rate))
        return NNBI_FAIL(NNB_BAD_ARGUMENT, "NNB_SGD needs a learning_rate for residuals of your "
                                           "own, whose size it cannot know; or use NNB_ADAM");
    double p = (double)net->parameters, residuals = rows * (double)net->outputs;
    if (solver->curvature && p > NNBI_DENSE_LIMIT &&
        (nnbi_given(&o->slopes) || o->residuals.function))
        return NNBI_FAIL(
            NNB_TOO_LARGE,
            "with derivatives NNB_LM takes at most %d parameters, not %.0f; use NNB_SOAP",
            NNBI_DENSE_LIMIT, p);
    if (solver->curvature && fmin(p, residuals) > NNBI_DENSE_LIMIT)
        return NNBI_FAIL(NNB_TOO_LARGE,
                         "NNB_LM takes at most %d parameters or residuals, whichever are fewer, "
                         "not %.0f and %.0f; use NNB_SOAP",
                         NNBI_DENSE_LIMIT, p, residuals);
    return NNB_OK;
}

static double clamp(double value, double least, double most) {
    return fmin(fmax(value, least), most);
}

/* Rotations cost the same at any batch size, so SOAP spreads them over more rows. */
double nnbi_usual_batch(nnb_solver solver, double rows) {
    enum { MANY_ROWS = 10000, SMALL_BATCH = 32, LARGE_BATCH = 128 };
    return (nnbi_solver_of(solver)->rotated ? 2 : 1) *
           (rows < MANY_ROWS ? SMALL_BATCH : LARGE_BATCH);
}

static void plan_minibatches(nnb_fit_options *s, const nnb_model *net, double rows) {
    enum {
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
    settle_count(&s->batch_size, nnbi_usual_batch(s->solver, rows));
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

nnb_status nnbi_plan(nnbi_training *plan, const nnb_model *net, const nnb_fit_options *options,
                     double rows, bool own_choice) {
    enum { FEWEST_TO_VALIDATE = 20 };
    *plan = (nnbi_training){.settings = *options, .progress = {.rows = rows, .best_loss = DBL_MAX}};
    nnb_fit_options *s = &plan->settings;
    if (s->solver == NNB_AUTO)
        s->solver = choose_solver(net, options, rows);
    const nnbi_solver *solver = nnbi_solver_of(s->solver);
    NNBI_TRY(check_solver(net, options, solver, rows));
    /* A run that is named with its epochs pays for nothing more; but LM's error bars cost only one
     * more iteration. */
    plan->progress.describes =
        options->solver == NNB_AUTO || options->epochs == NNB_AUTOMATIC || solver->curvature;
    if (s->seed == NNB_AUTOMATIC)
        s->seed = (int64_t)(nnbi_stream(net->seed, net->state.fits + 1) >> 1);
    if (options->residuals.function) { /* they are laws, which have no noise to overfit */
        settle(&s->lambda, 0);
        settle(&s->validation_fraction, 0);
    }
    if (options->solver == NNB_AUTO && solver->rotated && !nnbi_is_set(s->lambda) &&
        rows >= FEWEST_TO_VALIDATE) {
        const double decay_for_classes = 0.2; /* whose logits would otherwise grow without end */
        const double fewest_rows = 200, most_rows = 2000; /* for validation */
        settle(&s->validation_fraction,
               fmin(0.2, clamp(0.1 * rows, fewest_rows, most_rows) / rows));
        if (s->loss == NNB_CROSS_ENTROPY)
            settle(&s->weight_decay, decay_for_classes);
    }
    if (solver->minibatches)
        plan_minibatches(s, net, rows);
    else
        plan_full_batch(s);
    if (!solver->curvature || !(own_choice || nnbi_loss_of(s->loss)->least_squares))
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
