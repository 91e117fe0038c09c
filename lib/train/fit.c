/* nnb_fit: check, plan, train, and commit the result or put everything back. */
#include "base/error.h"
#include "train/solver.h"

#include <math.h>
#include <string.h>

/* What a fit may change in the caller's model before it can still fail. */
typedef struct {
    nnb_model fields;
    void *weights;
    double *lowest, *highest;
} backup;

static nnb_status back_up(nnbi_fit *fit, const nnb_model *net, backup *b) {
    void *weights = nnbi_take_scratch(&fit->pool, net->storage, net->element_size);
    double *range = nnbi_take_scratch(&fit->pool, 2 * net->inputs, sizeof *range);
    NNBI_TRY(fit->pool.status);
    *b = (backup){*net, memcpy(weights, net->weights, nnbi_weight_bytes(net)),
                  memcpy(range, net->lowest, net->inputs * sizeof *range),
                  memcpy(range + net->inputs, net->highest, net->inputs * sizeof *range)};
    return NNB_OK;
}

static void restore(nnb_model *net, const backup *b) {
    memcpy(net->weights, b->weights, nnbi_weight_bytes(net));
    memcpy(net->lowest, b->lowest, net->inputs * sizeof(double));
    memcpy(net->highest, b->highest, net->inputs * sizeof(double));
    net->has_range = b->fields.has_range;
    net->posterior = b->fields.posterior;
    net->unfinished = b->fields.unfinished;
    net->untrained = b->fields.untrained;
    nnbi_undo_scaling(net);
}

typedef struct {
    nnbi_survey training, subset, validation; /* of x and y, their rows that train, the own set */
    nnbi_samples all;
} surveyed;

/* All that one rank can check by itself. */
static nnb_status check_call(nnbi_fit *fit, surveyed *data, backup *b) {
    nnb_fit_options *o = &fit->options;
    nnb_model *net = fit->shown;
    NNBI_TRY(nnbi_check_changeable(net));
    net->fitting = fit->holds_model = true;
    NNBI_TRY(nnbi_check_options(o, net));
    NNBI_TRY(nnbi_check_differentiable(net, "training"));
    NNBI_TRY(nnbi_check_scalable(net, o));
    nnbi_record record; /* what the plan refuses whatever the data is refused before reading it */
    if (o->solver != NNB_AUTO)
        NNBI_TRY(nnbi_plan(&record, net, o, 1));
    if (nnbi_given(&o->validation_x) && o->validation_fraction > 0)
        return NNBI_FAIL(NNB_BAD_ARGUMENT, "both validation_fraction and validation_x are set");
    nnbi_survey_init(&data->training, &fit->pool, net);
    nnbi_survey_init(&data->subset, &fit->pool, net);
    nnbi_survey_init(&data->validation, &fit->pool, net);
    NNBI_TRY(back_up(fit, net, b));
    NNBI_TRY(nnbi_check_samples(&data->all, &data->training, net, o->loss, ""));
    NNBI_TRY(nnbi_check_samples(&fit->validation, &data->validation, net, o->loss, "validation_"));
    return nnbi_drop_weightless(&data->all, &fit->pool);
}

/* What a checkpoint of format version 1 knows of its data: the size, weight and a few rows. */
static double sampled_digest(nnbi_host *host, const nnbi_samples *s) {
    nnbi_samples given = *s;
    given.weight_factor = 1;
    nnbi_count_samples(&given, host);
    uint64_t hash = s->rows.count + s->sigma.rows + (uint64_t)fmod(1024 * given.mass, 0x1p60);
    for (size_t i = 0; i < s->rows.count; i += nnbi_max(s->rows.count / 16, 1))
        hash = nnbi_hash_row(s, nnbi_row_at(&s->rows, i), hash);
    return nnbi_total(host, (double)(hash >> 32));
}

/* Only a callback can save or stop a fit, so without one nothing needs to recognise the data. */
static double digest(nnbi_fit *fit, const nnbi_samples *all) {
    if (nnbi_total(&fit->host, fit->options.progress || fit->options.resume) == 0)
        return 0;
    uint64_t hash =
        nnbi_hash_samples(&fit->validation, nnbi_hash_samples(all, (uint64_t)fit->host.ranks.rank));
    return nnbi_total(&fit->host, (double)(hash >> 24)); /* exact for 8,192 ranks */
}

static nnb_status plan(nnbi_fit *fit, const nnbi_samples *all, nnbi_record *record) {
    const nnb_fit_options *o = &fit->options;
    if (!(all->mass > 0))
        return NNBI_FAIL(NNB_BAD_DATA, "there are no training rows, or none with a weight");
    if (!o->resume) {
        NNBI_TRY(nnbi_plan(record, fit->shown, o, all->all_rows));
        record->data_digest = nnbi_is_descent(record->solver) ? digest(fit, all) : 0;
        record->whole_digest = 1;
        if (!nnbi_is_set(o->lambda) && record->lambda > 0)
            record->lambda /= all->weight_factor;
        if (fit->validation.all_rows > 0)
            record->validation_fraction = 0;
        return NNB_OK;
    }
    NNBI_TRY(nnbi_plan_resumption(record, fit->shown, o));
    if (record->rows <= 0)
        return NNBI_FAIL(NNB_BAD_ARGUMENT, "the training to resume is a trainer's, not a fit's");
    bool second_set = record->validation_fraction > 0 && fit->validation.all_rows > 0;
    double whole = digest(fit, all);
    if (record->data_digest !=
            (record->whole_digest != 0 ? whole : sampled_digest(&fit->host, all)) ||
        second_set)
        return NNBI_FAIL(NNB_BAD_DATA, "the training to resume began on other data: x, y, weights, "
                                       "sigma and validation rows must be the same");
    record->data_digest = whole;
    record->whole_digest = 1;
    return NNB_OK;
}

static nnb_status hold_out(nnbi_fit *fit, const nnbi_samples *all, const nnbi_record *record) {
    fit->samples = *all;
    if (record->validation_fraction > 0) {
        nnbi_splitter splitter;
        NNBI_TRY(nnbi_splitter_init(&splitter, &fit->pool, all, fit->shown, &fit->host,
                                    nnbi_seed_of(record)));
        nnbi_split(&splitter, record->validation_fraction, 0, &fit->host, &fit->samples,
                   &fit->validation);
    }
    if (fit->validation.all_rows > 0)
        return NNB_OK;
    if (fit->options.validation_fraction > 0)
        return NNBI_FAIL(NNB_BAD_ARGUMENT, "validation_fraction %g holds out none of the %.0f rows",
                         record->validation_fraction, all->all_rows);
    if (fit->options.patience > 0 && !(nnbi_is_descent(record->solver) && record->tolerance > 0))
        return NNBI_FAIL(NNB_BAD_ARGUMENT,
                         "patience needs validation, or SGD or Adam with a tolerance");
    return NNB_OK;
}

/* Scaling and the input range come from the training rows alone. */
static nnb_status scale(nnbi_fit *fit, surveyed *data) {
    nnb_model *net = fit->shown;
    nnbi_survey *survey = fit->samples.rows.index ? &data->subset : &data->training;
    for (nnb_side side = NNB_INPUTS; fit->samples.rows.index && side <= NNB_OUTPUTS; side++)
        nnbi_survey_range(survey, &fit->samples, side);
    nnbi_settle_scaling(net, survey, &fit->samples, &fit->host, fit->options.scale != 0);
    nnbi_remember_range(net, survey);
    NNBI_TRY(nnbi_check_scaled(&data->all, &data->training, net, ""));
    if (nnbi_given(&fit->options.validation_x))
        return nnbi_check_scaled(&fit->validation, &data->validation, net, "validation_");
    return NNB_OK;
}

/* Makes a copy in double the working model, with a pass and a curvature for it. */
static nnb_status work_in_double(nnbi_fit *fit, const nnbi_record *record) {
    if (fit->shown->type != NNB_F64)
        NNBI_TRY(nnbi_convert(&fit->copy, fit->shown, NNB_F64));
    fit->net = fit->copy ? fit->copy : fit->shown;
    size_t rows = fit->samples.rows.count;
    nnbi_pass_init(&fit->pass, &fit->pool, fit->net, &fit->host, record, fit->options.threads, rows,
                   true);
    nnbi_curvature_init(&fit->curvature, &fit->pool, fit->net, fit->options.threads,
                        rows * fit->net->outputs);
    fit->pass.output_weights = fit->output_weights =
        nnbi_take(&fit->pool, fit->net->outputs, sizeof(double));
    for (size_t k = 0; fit->output_weights && k < fit->net->outputs; k++)
        fit->output_weights[k] = fit->own_lambda >= 0 && !nnbi_is_set(record->lambda)
                                     ? fit->shown->output_weights[k]
                                     : 1;
    return fit->pool.status;
}

static nnb_status equip(nnbi_fit *fit, nnbi_record *record) {
    const nnbi_samples *samples = &fit->samples;
    record->rows = samples->all_rows;
    fit->net = fit->shown;
    if (record->solver == NNB_LM) {
        NNBI_TRY(work_in_double(fit, record));
    } else {
        double share =
            nnbi_is_descent(record->solver) ? fmin(record->batch_size / samples->all_rows, 1) : 1;
        nnbi_pass_init(&fit->pass, &fit->pool, fit->net, &fit->host, record, fit->options.threads,
                       (size_t)round(share * (double)samples->rows.count), true);
        NNBI_TRY(fit->pool.status);
    }
    NNBI_TRY(nnbi_start_training(&fit->training, fit->net, record, fit->validation.all_rows > 0,
                                 fit->options.resume));
    if (fit->training->current)
        memcpy(fit->net->weights, fit->training->current, nnbi_weight_bytes(fit->net));
    return NNB_OK;
}

static nnb_status prepare(nnbi_fit *fit, surveyed *data, backup *b) {
    nnbi_host *host = &fit->host;
    NNBI_TRY(nnbi_agree(host, check_call(fit, data, b)));
    NNBI_TRY(nnbi_check_ranks_alike(host, fit->shown, &fit->options, 0));
    nnbi_weigh_samples(&data->all, host);
    nnbi_count_samples(&fit->validation, host);
    double with_sigma = nnbi_total(host, (double)data->all.sigma.rows);
    fit->has_sigma = with_sigma > 0;
    if (fit->has_sigma && with_sigma != nnbi_total(host, (double)data->all.x.rows))
        return NNBI_FAIL(NNB_BAD_ARGUMENT, "sigma is given on some ranks only");
    nnbi_record record;
    NNBI_TRY(nnbi_agree(host, plan(fit, &data->all, &record)));
    NNBI_TRY(hold_out(fit, &data->all, &record));
    nnb_status status = scale(fit, data);
    return nnbi_agree(host, status == NNB_OK ? equip(fit, &record) : status);
}

/* Leaves the best weights in the caller's model, and the optimiser's own with the training. */
static void settle_weights(nnbi_fit *fit, const nnbi_run *run) {
    const nnbi_training *training = fit->training;
    size_t bytes = nnbi_weight_bytes(fit->net);
    if (training->best && run->epochs_done > 0) {
        memcpy(training->current, fit->net->weights, bytes);
        memcpy(fit->net->weights, training->best, bytes);
    }
    nnbi_show_weights(fit);
    if (fit->copy) /* so that the report and the error bars are those of the rounded weights */
        nnbi_copy_weights(fit->copy, fit->shown);
}

static void measure(nnbi_fit *fit, const nnbi_run *run, nnb_fit_report *report) {
    double loss = nnbi_plain_loss(fit, &fit->samples);
    if (run->lambda > 0)
        loss += run->lambda / 2 * nnbi_squared_weights(fit->net);
    report->loss = loss / fit->samples.mass;
    report->validation_loss = nnbi_plain_loss(fit, &fit->validation) / fit->validation.mass;
}

static nnb_status train(nnbi_fit *fit, nnb_fit_report *report, bool measured,
                        nnbi_posterior **posterior) {
    const nnbi_record *record = &fit->training->record;
    nnbi_run run = {.samples = &fit->samples,
                    .lambda = record->lambda > 0
                                  ? fmin(record->lambda * fit->samples.weight_factor, 1e300)
                                  : record->lambda,
                    .epochs = (int64_t)record->epochs,
                    .tolerance = record->tolerance};
    if (!fit->was_fresh && !fit->options.resume &&
        fit->validation.all_rows > 0) /* they compete too */
        fit->training->record.best_loss =
            fmin(record->best_loss, nnbi_plain_loss(fit, &fit->validation) / fit->validation.mass);
    NNBI_TRY(nnbi_optimise(fit, &run));
    settle_weights(fit, &run);
    *report = (nnb_fit_report){.solver = (nnb_solver)record->solver,
                               .stop = run.stop,
                               .epochs = run.epochs_done,
                               .lambda = nnbi_is_set(record->lambda)
                                             ? record->lambda
                                             : run.lambda / fit->samples.weight_factor,
                               .effective_parameters = NAN,
                               .threads = (int)nnbi_max(fit->pass.threads, fit->curvature.threads)};
    bool by_lm = record->solver == NNB_LM;
    bool error_bars = nnbi_wants_error_bars(record, fit->shown, &fit->options);
    nnb_status status = NNB_OK;
    if (run.stop == NNB_STOP_DIVERGED) {
        status =
            NNBI_FAIL(NNB_DIVERGED,
                      "training diverged in epoch %lld, and the last finite weights were kept; %s",
                      (long long)run.epochs_done + 1,
                      nnbi_is_descent(record->solver) ? "lower learning_rate" : "scale the data");
    } else if (error_bars) {
        NNBI_TRY(nnbi_agree(&fit->host, by_lm ? NNB_OK : work_in_double(fit, record)));
        status = nnbi_make_posterior(fit, &run, posterior, &report->effective_parameters);
    }
    if (nnbi_total(&fit->host, measured) > 0)
        measure(fit, &run, report);
    return fit->host.broken ? NNB_IO_ERROR : status;
}

/* The model's old error bars and training are out of sight while it trains. */
static nnb_status train_and_commit(nnbi_fit *fit, backup *b, nnb_fit_report *report) {
    nnb_model *net = fit->shown;
    net->posterior = NULL;
    net->unfinished = NULL;
    net->untrained = false;
    nnb_fit_report result = {0};
    nnbi_posterior *posterior = NULL;
    nnb_status status = train(fit, &result, report != NULL, &posterior);
    if (status != NNB_OK) {
        nnbi_posterior_free(posterior);
        posterior = NULL;
    }
    if (status != NNB_OK && status != NNB_DIVERGED)
        return status;
    net->posterior = b->fields.posterior;
    net->unfinished = b->fields.unfinished;
    nnbi_mark_changed(net);
    net->posterior = posterior;
    if (result.lambda > 0 || fit->options.lambda == 0 || fit->own_lambda == 0)
        net->lambda = fmin(result.lambda * fit->samples.weight_factor, 1e300);
    for (size_t k = 0; k < net->outputs; k++)
        net->output_weights[k] = fit->output_weights ? fit->output_weights[k] : 1;
    if (result.stop == NNB_STOP_CALLBACK && nnbi_is_descent(result.solver)) {
        net->unfinished = fit->training;
        fit->training = NULL;
    }
    net->fits += !net->unfinished;
    if (report)
        *report = result;
    return status;
}

nnb_status nnb_fit(nnb_model *net, nnb_matrix x, nnb_matrix y, const nnb_fit_options *options,
                   nnb_fit_report *report) {
    nnbi_fit fit = {
        .shown = net, .was_fresh = net && net->untrained, .own_lambda = net ? net->lambda : 0};
    NNBI_TRY(nnbi_copy_options(&fit.options, options));
    NNBI_TRY(nnbi_host_enter(&fit.host, fit.options.ranks));
    fit.validation = (nnbi_samples){.x = fit.options.validation_x, .y = fit.options.validation_y};
    surveyed data = {
        .all = {.x = x, .y = y, .weights = fit.options.weights, .sigma = fit.options.sigma}};
    backup before = {0};
    nnb_status status = prepare(&fit, &data, &before);
    if (status == NNB_OK)
        status = train_and_commit(&fit, &before, report);
    if (status != NNB_OK && status != NNB_DIVERGED && before.weights)
        restore(net, &before);
    if (fit.holds_model)
        net->fitting = false;
    if (fit.holds_model && net->doomed)
        nnb_free(net);
    nnbi_training_free(fit.training);
    nnb_free(fit.copy);
    nnbi_release(&fit.pool);
    return nnbi_host_leave(&fit.host, status);
}
