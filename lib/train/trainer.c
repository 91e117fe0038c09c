/* Descent steps on minibatches that the caller brings. */
#include "base/error.h"
#include "train/solver.h"

#include <math.h>

struct nnb_trainer {
    nnbi_pool pool;
    nnb_model *net;
    uint64_t revision; /* of the model whose unfinished training this drives */
    nnbi_host host;
    nnbi_pass pass;
    nnbi_survey survey;
};

/* The name of an option that needs the whole data, or epochs of it; NULL if none is set. */
static const char *whole_data_option(const nnb_fit_options *o) {
    return nnbi_given(&o->validation_x) || nnbi_given(&o->validation_y) ||
                   o->validation_fraction > 0
               ? "validation"
           : nnbi_given(&o->weights)                  ? "weights"
           : nnbi_given(&o->sigma)                    ? "sigma"
           : o->tolerance > 0                         ? "tolerance"
           : o->patience > 0                          ? "patience"
           : o->error_bars == 1                       ? "error_bars"
           : o->shuffle == 1                          ? "shuffle"
           : o->seed >= 0                             ? "seed"
           : o->progress                              ? "progress"
           : o->solver && !nnbi_is_descent(o->solver) ? "NNB_LBFGS or NNB_LM"
                                                      : NULL;
}

static nnb_status plan(nnbi_record *record, const nnb_model *net, nnb_fit_options o, size_t rows) {
    if (whole_data_option(&o))
        return NNBI_FAIL(NNB_BAD_ARGUMENT,
                         "a trainer sees one minibatch at a time, and cannot use %s",
                         whole_data_option(&o));
    if (o.resume) {
        NNBI_TRY(nnbi_plan_resumption(record, net, &o));
        if (record->rows > 0 || (rows > 0 && record->rows != -(double)rows))
            return NNBI_FAIL(NNB_BAD_ARGUMENT,
                             "the training to resume is a fit's, or has other rows");
        return NNB_OK;
    }
    if (o.lambda > 0 && rows == 0)
        return NNBI_FAIL(NNB_BAD_ARGUMENT, "lambda needs rows, the m of the penalty");
    bool has_end = rows > 0 && o.epochs > 0;
    if (o.schedule == NNB_COSINE && !has_end)
        return NNBI_FAIL(NNB_BAD_ARGUMENT, "a cosine schedule needs rows and epochs");
    o.solver = o.solver ? o.solver : NNB_ADAM;
    o.schedule = has_end ? o.schedule : NNB_CONSTANT;
    o.validation_fraction = 0;
    NNBI_TRY(nnbi_plan(record, net, &o, (double)rows));
    if (o.epochs >= 0 && record->schedule != NNB_COSINE)
        return NNBI_FAIL(NNB_BAD_ARGUMENT, "a trainer uses epochs only for a cosine schedule");
    record->rows = -(double)rows;
    return NNB_OK;
}

static nnb_status prepare(nnb_trainer *t, nnb_fit_options *o, nnbi_samples *sample, size_t rows,
                          nnbi_training **training) {
    enum { USUAL_BATCH = 256 };
    const nnb_model *net = t->net;
    NNBI_TRY(nnbi_check_changeable(net));
    NNBI_TRY(nnbi_check_options(o, net));
    NNBI_TRY(nnbi_check_differentiable(net, "training"));
    NNBI_TRY(nnbi_check_scalable(net, o));
    nnbi_record record;
    NNBI_TRY(plan(&record, net, *o, rows));
    if (!o->resume && o->batch_size < 1)
        record.batch_size = USUAL_BATCH;
    nnbi_survey_init(&t->survey, &t->pool, net);
    nnbi_pass_init(&t->pass, &t->pool, net, &t->host, &record, o->threads,
                   (size_t)record.batch_size / (size_t)(o->ranks.sum ? o->ranks.size : 1), true);
    NNBI_TRY(t->pool.status);
    NNBI_TRY(nnbi_check_samples(sample, &t->survey, net, o->loss, "sample_"));
    return nnbi_start_training(training, net, &record, false, o->resume);
}

static nnb_status start(nnb_trainer *t, nnb_fit_options *o, nnbi_samples *sample, size_t rows,
                        nnbi_training **training) {
    nnb_model *net = t->net;
    NNBI_TRY(nnbi_agree(&t->host, prepare(t, o, sample, rows, training)));
    NNBI_TRY(nnbi_check_ranks_alike(&t->host, net, o, rows));
    nnbi_count_samples(sample, &t->host);
    bool needs_sample = nnb_is_fresh(net) || o->scale == 1;
    if (!net->untrained || o->scale == 0 || (sample->all_rows == 0 && !needs_sample))
        return nnbi_agree(&t->host, NNB_OK);
    if (sample->all_rows < 2)
        return NNBI_FAIL(NNB_BAD_ARGUMENT,
                         "a fresh model needs a sample of 2 rows or more to take its "
                         "scaling from; or set its scaling, or scale = 0");
    nnbi_settle_scaling(net, &t->survey, sample, &t->host, true);
    nnb_status status = nnbi_agree(&t->host, nnbi_check_scaled(sample, &t->survey, net, "sample_"));
    if (status != NNB_OK)
        nnbi_undo_scaling(net);
    return status;
}

nnb_status nnb_trainer_create(nnb_trainer **trainer, nnb_model *net, nnb_matrix sample_x,
                              nnb_matrix sample_y, size_t rows, const nnb_fit_options *options) {
    NNBI_REQUIRE(trainer);
    *trainer = NULL;
    nnb_fit_options o;
    nnb_trainer made = {.net = net};
    NNBI_TRY(nnbi_copy_options(&o, options));
    NNBI_TRY(nnbi_host_enter(&made.host, o.ranks));
    nnb_trainer *home = nnbi_take(&made.pool, 1, sizeof made);
    nnbi_training *training = NULL;
    nnb_status status =
        start(&made, &o, &(nnbi_samples){.x = sample_x, .y = sample_y}, rows, &training);
    status = nnbi_host_leave(&made.host, status);
    if (status != NNB_OK) {
        nnbi_training_free(training);
        nnbi_release(&made.pool);
        return status;
    }
    nnbi_mark_changed(net);
    net->unfinished = training;
    if (training->record.lambda > 0)
        net->lambda = training->record.lambda;
    for (size_t k = 0; k < net->outputs; k++)
        net->output_weights[k] = 1;
    made.revision = net->revision;
    made.pass.host = &home->host;
    *home = made;
    *trainer = home;
    return NNB_OK;
}

static nnb_status check_step(nnb_trainer *t, nnbi_samples *batch) {
    NNBI_TRY(nnbi_check_changeable(t->net));
    if (t->revision != t->net->revision)
        return NNBI_FAIL(NNB_BAD_ARGUMENT,
                         "the model was changed from outside; make a new trainer");
    const nnbi_record *r = &t->net->unfinished->record;
    if (r->schedule == NNB_COSINE && r->rows_seen >= -r->rows * r->epochs)
        return NNBI_FAIL(NNB_BAD_ARGUMENT, "the cosine schedule has ended, after %.0f rows",
                         r->rows_seen);
    NNBI_TRY(nnbi_check_samples(batch, &t->survey, t->net, t->pass.loss, ""));
    return nnbi_check_scaled(batch, &t->survey, t->net, "");
}

/* Narrows the survey of the inputs to the rows that have a weight. */
static void survey_weighted_rows(const nnbi_summary *inputs, const nnbi_samples *batch) {
    for (size_t j = 0; j < batch->x.cols; j++) {
        inputs->lowest[j] = INFINITY;
        inputs->highest[j] = -INFINITY;
    }
    for (size_t i = 0; i < batch->x.rows; i++)
        for (size_t j = 0; j < batch->x.cols && nnbi_get(&batch->weights, i, 0) > 0; j++) {
            inputs->lowest[j] = fmin(inputs->lowest[j], nnbi_get(&batch->x, i, j));
            inputs->highest[j] = fmax(inputs->highest[j], nnbi_get(&batch->x, i, j));
        }
}

static nnb_status step(nnb_trainer *t, nnbi_samples *batch, double *loss) {
    NNBI_TRY(nnbi_agree(&t->host, check_step(t, batch)));
    nnbi_weigh_samples(batch, &t->host);
    if (!(batch->mass > 0))
        return NNBI_FAIL(NNB_BAD_DATA, "the minibatch has no rows, or none with a weight");
    nnbi_training *training = t->net->unfinished;
    if (nnbi_weightless_rows(batch) > 0)
        survey_weighted_rows(&t->survey.columns[NNB_INPUTS], batch);
    nnbi_settle_scaling(t->net, &t->survey, batch, &t->host, false);
    nnbi_pass_result result =
        nnbi_descent_step(&t->pass, training, batch, batch->rows,
                          t->host.ranks.rank == 0 ? batch->mass : 0, -training->record.rows);
    if (!isfinite(result.loss))
        return NNBI_FAIL(NNB_DIVERGED, "training diverged in step %.0f; the weights are finite",
                         training->record.steps + 1);
    nnbi_remember_range(t->net, &t->survey);
    training->record.rows_seen += batch->all_rows;
    if (loss)
        *loss = result.loss / result.mass;
    return NNB_OK;
}

nnb_status nnb_trainer_step(nnb_trainer *trainer, nnb_matrix x, nnb_matrix y, nnb_matrix weights,
                            double *loss) {
    NNBI_REQUIRE(trainer);
    NNBI_TRY(nnbi_host_enter(&trainer->host, trainer->host.ranks));
    nnb_status status = step(trainer, &(nnbi_samples){.x = x, .y = y, .weights = weights}, loss);
    return nnbi_host_leave(&trainer->host, status);
}

void nnb_trainer_free(nnb_trainer *trainer) {
    if (trainer)
        nnbi_release(&trainer->pool);
}
