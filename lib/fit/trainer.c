/* Descent steps on minibatches that the caller brings. */
#include "base/error.h"
#include "data/check.h"
#include "fit/call.h"
#include "fit/plan.h"
#include "solvers/descent.h"

#include <math.h>

/* An object. */
struct nnb_trainer {
    nnbi_pool pool;
    nnb_model *net;
    uint64_t revision; /* of the model whose unfinished training this drives */
    bool rotated;      /* by SOAP, which needs BLAS for any number of rows */
    nnbi_host host;
    nnbi_objective objective;
    nnbi_survey survey;
    nnbi_ranges passed; /* of the values that earlier minibatches showed to be sound */
};

/* The name of an option that needs the whole data, or epochs of it; NULL if none is set. */
static const char *whole_data_option(const nnb_fit_options *o) {
    if (nnbi_given(&o->validation_x) || nnbi_given(&o->validation_y))
        return "validation";
    if (nnbi_given(&o->weights))
        return "weights";
    if (nnbi_given(&o->sigma) || nnbi_given(&o->groups))
        return "sigma or groups";
    if (nnbi_given(&o->held_out_predictions) || o->architecture)
        return "held_out_predictions or architecture";
    if (nnbi_given(&o->slopes) || o->residuals.function)
        return "slopes or residuals";
    if (o->progress || o->trials)
        return "progress or trials";
    if (o->solver && !nnbi_solver_of(o->solver)->minibatches)
        return "NNB_LBFGS or NNB_LM";
    return nnbi_option_asking(o, NNBI_WHOLE_DATA);
}

static nnb_status plan_anew(nnbi_training *plan, const nnb_model *net, nnb_fit_options o,
                            size_t rows) {
    enum { USUAL_BATCH = 256 };
    if (o.lambda > 0 && rows == 0)
        return NNBI_FAIL(NNB_BAD_ARGUMENT, "lambda needs rows, the m of the penalty");
    bool has_end = rows > 0 && o.epochs > 0, batch_given = o.batch_size != NNB_AUTOMATIC;
    if (o.schedule == NNB_COSINE && !has_end)
        return NNBI_FAIL(NNB_BAD_ARGUMENT, "a cosine schedule needs rows and epochs");
    o.solver = o.solver ? o.solver : NNB_ADAM;
    o.schedule = has_end ? o.schedule : NNB_CONSTANT;
    o.validation_fraction = 0;
    NNBI_TRY(nnbi_plan(plan, net, &o, (double)rows, false));
    if (o.epochs >= 0 && plan->settings.schedule != NNB_COSINE)
        return NNBI_FAIL(NNB_BAD_ARGUMENT, "a trainer uses epochs only for a cosine schedule");
    if (!batch_given)
        plan->settings.batch_size = USUAL_BATCH;
    plan->progress.for_trainer = true;
    return NNB_OK;
}

static nnb_status start_training(nnbi_training **training, const nnb_model *net,
                                 const nnb_fit_options *o, size_t rows) {
    nnbi_training plan;
    if (whole_data_option(o))
        return NNBI_FAIL(NNB_BAD_ARGUMENT,
                         "a trainer sees one minibatch at a time, and cannot use %s",
                         whole_data_option(o));
    if (!o->resume) {
        NNBI_TRY(plan_anew(&plan, net, *o, rows));
        return nnbi_new_training(training, net, &plan, false);
    }
    NNBI_TRY(nnbi_plan_resumption(&plan, net, o));
    if (!plan.progress.for_trainer || (rows > 0 && plan.progress.rows != (double)rows))
        return NNBI_FAIL(NNB_BAD_ARGUMENT, "the training to resume is a fit's, or has other rows");
    return nnbi_copy_training(training, net, &plan);
}

/* What a call of nnb_trainer_create builds, until it can no longer fail. */
typedef struct {
    nnbi_host host;
    nnb_fit_options options;
    nnbi_samples sample;
    nnb_trainer *trainer;
    nnb_model *result; /* a copy of the model, with its scaling and training */
} creation;

/* All that one rank can do by itself. */
static nnb_status prepare(creation *c, nnb_model *net, size_t rows) {
    nnb_fit_options *o = &c->options;
    NNBI_TRY(nnbi_check_training_call(o, net));
    NNBI_TRY(nnbi_check_single(net, "a trainer"));
    NNBI_TRY(nnbi_copy_model(&c->result, net, net->type));
    NNBI_TRY(start_training(&c->result->state.unfinished, net, o, rows));
    nnb_trainer *t = c->trainer = nnbi_new(sizeof *t);
    if (!t)
        return NNB_NO_MEMORY;
    size_t batch = (size_t)c->result->state.unfinished->settings.batch_size;
    t->net = net;
    t->rotated = c->result->state.unfinished->optimiser.soap != NULL;
    t->host.ranks = o->ranks;
    t->objective = nnbi_new_objective(&t->pool, net, o, &t->host,
                                      batch / (size_t)(o->ranks.sum ? o->ranks.size : 1), true);
    nnbi_survey_init(&t->survey, &t->pool, net);
    nnbi_ranges_init(&t->passed, &t->pool, net);
    NNBI_TRY(t->pool.status);
    c->sample = nnbi_samples_of(c->sample.x, c->sample.y, o);
    return nnbi_check_samples(&c->sample, &t->survey, net, "sample_");
}

static nnb_status scale(creation *c) {
    nnb_model *net = c->result;
    nnbi_survey *survey = &c->trainer->survey;
    nnbi_count_samples(&c->sample, &c->host);
    bool needs_sample = nnb_is_fresh(net) || c->options.scale == 1;
    if (!net->state.untrained || c->options.scale == 0 ||
        (c->sample.all_rows == 0 && !needs_sample))
        return NNB_OK;
    if (c->sample.all_rows < 2)
        return NNBI_FAIL(NNB_BAD_ARGUMENT,
                         "a fresh model needs a sample of 2 rows or more to take its "
                         "scaling from; or set its scaling, or scale = 0");
    nnbi_share_range(survey, net, NNB_INPUTS, &c->host);
    nnbi_standardise(net, survey, &c->sample, &c->host);
    return nnbi_check_scaled(&c->sample, survey, net, "sample_");
}

static nnb_status create(creation *c, nnb_model *net, size_t rows) {
    NNBI_TRY(nnbi_agree(&c->host, prepare(c, net, rows)));
    NNBI_TRY(nnbi_check_ranks_alike(&c->host, net, &c->options, rows));
    NNBI_TRY(nnbi_agree(&c->host, scale(c)));
    nnbi_state *state = &c->result->state;
    nnbi_training *training = state->unfinished;
    state->unfinished = NULL;
    nnbi_mark_changed(c->result);
    state->unfinished = training;
    if (training->settings.lambda > 0)
        state->lambda = training->settings.lambda;
    nnbi_exchange_states(net, c->result);
    c->trainer->revision = ++net->revision;
    return NNB_OK;
}

nnb_status nnb_trainer_create(nnb_trainer **trainer, nnb_model *net, nnb_matrix sample_x,
                              nnb_matrix sample_y, size_t rows, const nnb_fit_options *options) {
    NNBI_REQUIRE(trainer);
    *trainer = NULL;
    creation c = {.sample = {.x = sample_x, .y = sample_y}};
    NNBI_TRY(nnbi_copy_options(&c.options, options));
    NNBI_TRY(nnbi_enter_call(&c.host, c.options.ranks));
    nnb_status status = nnbi_leave_call(&c.host, create(&c, net, rows));
    nnb_free(c.result);
    if (status == NNB_OK)
        *trainer = c.trainer;
    else
        nnbi_delete(c.trainer);
    return status;
}

static nnb_status check_step(nnb_trainer *t, nnbi_samples *batch, bool *familiar) {
    NNBI_TRY(nnbi_check_changeable(t->net));
    if (t->revision != t->net->revision)
        return NNBI_FAIL(NNB_BAD_ARGUMENT,
                         "the model was changed from outside; make a new trainer");
    const nnbi_training *training = t->net->state.unfinished;
    double seen = training->optimiser.rows_seen;
    if (training->settings.schedule == NNB_COSINE &&
        seen >= training->progress.rows * (double)training->settings.epochs)
        return NNBI_FAIL(NNB_BAD_ARGUMENT, "the cosine schedule has ended, after %.0f rows", seen);
    batch->probabilities = nnbi_loss_of(training->settings.loss)->of_probabilities;
    if (nnbi_steps_by_rows(&t->objective.pass, batch->x.rows))
        *familiar = nnbi_is_within(batch, &t->passed, t->net);
    if (*familiar)
        return NNB_OK;
    NNBI_TRY(nnbi_check_samples(batch, &t->survey, t->net, ""));
    return nnbi_check_scaled(batch, &t->survey, t->net, "");
}

static nnb_status step(nnb_trainer *t, nnbi_samples *batch, double *loss) {
    bool familiar =
        false; /* so a few rows need no survey, which would cost as much as their step */
    NNBI_TRY(nnbi_agree(&t->host, check_step(t, batch, &familiar)));
    nnbi_weigh_samples(batch, &t->host);
    if (!(batch->total_weight > 0))
        return NNBI_FAIL(NNB_BAD_DATA, "the minibatch has no rows, or none with a weight");
    if (nnbi_weightless_rows(batch) > 0)
        nnbi_survey_weighted_inputs(&t->survey, batch);
    nnbi_share_range(&t->survey, t->net, NNB_INPUTS, &t->host);
    nnbi_training *training = t->net->state.unfinished;
    nnbi_objective objective = nnbi_on_samples(&t->objective, batch);
    nnbi_candidate candidate = {t->net->state.weights, .lambda = training->settings.lambda};
    double own_weight = t->host.ranks.rank == 0 ? batch->total_weight : 0,
           rows = training->progress.rows;
    nnbi_step_result result =
        nnbi_descent_step(&objective, &candidate, &training->settings, &training->optimiser,
                          (nnbi_minibatch){batch->rows, own_weight, rows, rows});
    if (!isfinite(result.loss))
        return NNBI_FAIL(NNB_DIVERGED, "training diverged in step %lld; the weights are finite",
                         (long long)training->optimiser.steps + 1);
    if (!familiar) {
        nnbi_remember_range(t->net, &t->survey);
        nnbi_widen_ranges(&t->passed, &t->survey, batch);
    }
    training->optimiser.rows_seen += batch->all_rows;
    if (loss)
        *loss = result.loss / result.total_weight;
    return NNB_OK;
}

nnb_status nnb_trainer_step(nnb_trainer *trainer, nnb_matrix x, nnb_matrix y, nnb_matrix weights,
                            double *loss) {
    NNBI_REQUIRE(trainer);
    nnbi_samples batch = {.x = x, .y = y, .weights = weights};
    if (nnbi_steps_by_rows(&trainer->objective.pass, x.rows) && !trainer->rotated) {
        nnbi_float_mode host = nnbi_enter_float_mode();
        nnb_status status = step(trainer, &batch, loss);
        nnbi_set_float_mode(host);
        return status;
    }
    NNBI_TRY(nnbi_enter_call(&trainer->host, trainer->host.ranks));
    return nnbi_leave_call(&trainer->host, step(trainer, &batch, loss));
}

void nnb_trainer_free(nnb_trainer *trainer) {
    nnbi_delete(trainer);
}
