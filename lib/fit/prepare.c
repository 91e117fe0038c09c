#include "fit/prepare.h"

#include "base/error.h"
#include "data/bundles.h"
#include "data/check.h"
#include "data/split.h"
#include "fit/plan.h"
#include "objective/residual_survey.h"

#include <math.h>

/* The caller's rows, before any are held out, and the ranges of each set. */
typedef struct {
    nnbi_samples all;
    nnbi_survey of_all, of_training, of_validation;
} given_data;

/* All that one rank can check by itself. */
static nnb_status check_call(nnbi_fit *fit, given_data *data, nnb_matrix x, nnb_matrix y) {
    nnb_fit_options *o = &fit->options;
    const nnb_model *net = fit->caller;
    NNBI_TRY(nnbi_check_training_call(o, net));
    nnbi_training plan; /* what the plan refuses whatever the data is refused before reading it */
    if (o->solver != NNB_AUTO)
        NNBI_TRY(nnbi_plan(&plan, net, o, 1, false));
    if (nnbi_given(&o->validation_x) && o->validation_fraction > 0)
        return NNBI_FAIL(NNB_BAD_ARGUMENT, "both validation_fraction and validation_x are set");
    nnbi_survey_init(&data->of_all, &fit->pool, net);
    nnbi_survey_init(&data->of_training, &fit->pool, net);
    nnbi_survey_init(&data->of_validation, &fit->pool, net);
    NNBI_TRY(fit->pool.status);
    data->all = nnbi_samples_of(x, y, o);
    fit->validation = nnbi_validation_of(x, o);
    NNBI_TRY(nnbi_check_samples(&data->all, &data->of_all, net, ""));
    NNBI_TRY(nnbi_check_samples(&fit->validation, &data->of_validation, net, "validation_"));
    NNBI_TRY(nnbi_drop_weightless(&data->all, &fit->pool));
    NNBI_TRY(nnbi_order_bundles(&data->all, &fit->pool));
    NNBI_TRY(nnbi_copy_model(&fit->result, net, net->type));
    fit->caller->fitting = true;
    return NNB_OK;
}

/* What a checkpoint of format version 1 knows of its data: the size, weight and a few rows. */
static double sampled_digest(nnbi_host *host, nnbi_samples s) {
    s.weight_factor = 1;
    nnbi_count_samples(&s, host);
    uint64_t hash = s.rows.count + s.sigma.rows + (uint64_t)fmod(1024 * s.total_weight, 0x1p60);
    for (size_t i = 0; i < s.rows.count; i += nnbi_max(s.rows.count / 16, 1))
        hash = nnbi_hash_row(&s, nnbi_row_at(&s.rows, i), hash);
    return nnbi_total(host, (double)(hash >> 32));
}

/* Only a callback can save or stop a fit, so without one nothing needs to recognise the data. */
static double digest(nnbi_fit *fit, const nnbi_samples *all) {
    enum { SPARE_BITS = 24 }; /* so that the sum over 8,192 ranks is exact */
    if (nnbi_total(&fit->host, fit->options.progress || fit->options.resume) == 0)
        return 0;
    uint64_t hash = nnbi_hash_samples(all, (uint64_t)fit->host.ranks.rank);
    return nnbi_total(&fit->host,
                      (double)(nnbi_hash_samples(&fit->validation, hash) >> SPARE_BITS));
}

static nnb_status plan_anew(nnbi_fit *fit, const nnbi_samples *all, nnbi_training *plan) {
    nnb_fit_options *settings = &plan->settings;
    NNBI_TRY(nnbi_plan(plan, fit->caller, &fit->options, all->all_rows,
                       fit->terms.chooses_lambda || fit->options.solver == NNB_AUTO));
    if (nnbi_solver_of(settings->solver)->minibatches)
        plan->progress.data_digest = digest(fit, all);
    if (!nnbi_is_set(fit->options.lambda) && settings->lambda > 0) /* the model's own */
        settings->lambda /= all->weight_factor;
    if (fit->validation.all_rows > 0)
        settings->validation_fraction = 0;
    return NNB_OK;
}

static nnb_status plan_resumption(nnbi_fit *fit, const nnbi_samples *all, nnbi_training *plan) {
    nnbi_progress *progress = &plan->progress;
    NNBI_TRY(nnbi_plan_resumption(plan, fit->caller, &fit->options));
    if (progress->for_trainer)
        return NNBI_FAIL(NNB_BAD_ARGUMENT, "the training to resume is a trainer's, not a fit's");
    double whole = digest(fit, all);
    double expected = progress->sampled_digest ? sampled_digest(&fit->host, *all) : whole;
    bool second_set = plan->settings.validation_fraction > 0 && fit->validation.all_rows > 0;
    if (progress->data_digest != expected || second_set)
        return NNBI_FAIL(NNB_BAD_DATA, "the training to resume began on other data: x, y, weights, "
                                       "sigma and validation rows must be the same");
    progress->data_digest = whole;
    progress->sampled_digest = false;
    return NNB_OK;
}

/* On a scaled copy, since a network that is not has slopes of 0 wherever the inputs are large. */
static nnb_status find_conditions(nnbi_fit *fit, given_data *data) {
    nnb_model *net = NULL;
    nnb_status status = nnbi_agree(&fit->host, nnbi_copy_model(&net, fit->caller, NNB_F64));
    if (status == NNB_OK) {
        nnbi_share_range(&data->of_all, net, NNB_INPUTS, &fit->host);
        nnbi_standardise(net, &data->of_all, &data->all, &fit->host);
        status = nnbi_find_conditions(&data->all, net, &fit->pool, &fit->host);
    }
    nnb_free(net);
    return status;
}

static nnb_status hold_out(nnbi_fit *fit, nnbi_samples *all, nnbi_training *plan) {
    enum { ENOUGH_HELD_OUT = 10 };
    const nnb_fit_options *settings = &plan->settings;
    if (settings->validation_fraction > 0 && !fit->options.resume) {
        nnbi_study_samples(all, fit->caller, &fit->host);
        plan->progress.split_by_content =
            all->row_copies > 1 &&
            all->all_rows / all->row_copies *
                    fmin(settings->validation_fraction, 1 - settings->validation_fraction) >=
                ENOUGH_HELD_OUT;
    }
    fit->samples = *all;
    if (settings->validation_fraction > 0) {
        nnbi_splitter splitter;
        NNBI_TRY(nnbi_splitter_init(&splitter, &fit->pool, all, fit->caller, &fit->host,
                                    (uint64_t)settings->seed, settings->validation_fraction));
        splitter.by_content = plan->progress.split_by_content;
        nnbi_split(&splitter, &fit->host, &fit->samples, &fit->validation);
    }
    if (fit->validation.all_rows > 0)
        return NNB_OK;
    if (fit->options.validation_fraction > 0)
        return NNBI_FAIL(NNB_BAD_ARGUMENT, "validation_fraction %g holds out none of the %.0f rows",
                         settings->validation_fraction, all->all_rows);
    if (fit->options.patience > 0 && !(fit->solver->minibatches && settings->tolerance > 0))
        return NNBI_FAIL(NNB_BAD_ARGUMENT,
                         "patience needs validation, or minibatches with a tolerance");
    return NNB_OK;
}

/* Scaling and the input range come from the training rows alone. */
static nnb_status scale(nnbi_fit *fit, given_data *data) {
    nnb_model *net = fit->result;
    bool subset = fit->samples.rows.index != NULL;
    nnbi_survey *survey = subset ? &data->of_training : &data->of_all;
    for (nnb_side side = NNB_INPUTS; subset && side <= NNB_OUTPUTS; side++)
        nnbi_survey_range(survey, &fit->samples, side);
    nnbi_share_range(survey, net, NNB_INPUTS, &fit->host);
    if (fit->options.scale != 0)
        nnbi_standardise(net, survey, &fit->samples, &fit->host);
    net->state.has_range &= fit->options.epochs == 0; /* the weights will fit this data alone */
    nnbi_remember_range(net, survey);
    nnbi_mark_changed(net);
    NNBI_TRY(nnbi_check_scaled(&data->all, &data->of_all, net, ""));
    if (nnbi_given(&fit->options.validation_x))
        return nnbi_check_scaled(&fit->validation, &data->of_validation, net, "validation_");
    return NNB_OK;
}

static nnb_status make_objective(nnbi_fit *fit, const nnb_fit_options *settings) {
    const nnbi_samples *samples = &fit->samples;
    nnb_type type = fit->solver->curvature ? NNB_F64 : fit->result->type;
    size_t unknowns = samples->own.unknown_count;
    if (type != fit->result->type || unknowns > 0)
        NNBI_TRY(nnbi_copy_with_constants(&fit->working, fit->result, type, unknowns));
    double share =
        fit->solver->minibatches ? fmin((double)settings->batch_size / samples->all_rows, 1) : 1;
    fit->objective =
        nnbi_new_objective(&fit->pool, fit->working ? fit->working : fit->result, settings,
                           &fit->host, (size_t)round(share * (double)samples->rows.count), true);
    fit->objective.samples = samples;
    fit->objective.stored_type = fit->result->type;
    if (fit->solver->curvature) {
        nnbi_add_curvature(&fit->objective, &fit->pool, settings->threads, NNBI_SMALLER_FORM);
        fit->squares = nnbi_allocate(&fit->pool, nnbi_group_count(fit->result), sizeof(double));
    }
    return fit->pool.status;
}

static nnb_status start_training(nnbi_fit *fit, const nnbi_training *plan) {
    const nnb_model *net = fit->objective.net;
    bool keeps_best = fit->validation.all_rows > 0;
    if (!fit->options.resume)
        return nnbi_new_training(&fit->training, net, plan, keeps_best);
    if (keeps_best != (plan->best != NULL))
        return NNBI_FAIL(NNB_BAD_ARGUMENT, "the training to resume had %s validation rows",
                         keeps_best ? "no" : "its own");
    return nnbi_copy_training(&fit->training, net, plan);
}

static nnb_status allocate_for_solver(nnbi_fit *fit, given_data *data, nnbi_training *plan) {
    nnb_status scaled = scale(fit, data);
    nnbi_balance_slopes(&fit->samples, fit->result, &fit->pool, &fit->host);
    fit->validation.slope_precisions = fit->samples.slope_precisions;
    NNBI_TRY(nnbi_agree(&fit->host, scaled));
    NNBI_TRY(nnbi_scale_unknowns(&fit->samples, fit->result, &fit->pool, &fit->host));
    fit->validation.equations.unknown_scales = fit->samples.equations.unknown_scales;
    NNBI_TRY(fit->pool.status);
    NNBI_TRY(make_objective(fit, &plan->settings));
    plan->progress.rows = fit->samples.all_rows;
    nnb_status status = start_training(fit, plan);
    if (fit->solver->minibatches)
        fit->result->state.unfinished = fit->training;
    return status;
}

nnb_status nnbi_prepare(nnbi_fit *fit, nnb_matrix x, nnb_matrix y) {
    nnbi_host *host = &fit->host;
    given_data data = {0};
    nnbi_training plan;
    NNBI_TRY(nnbi_agree(host, check_call(fit, &data, x, y)));
    NNBI_TRY(nnbi_check_ranks_alike(host, fit->caller, &fit->options, 0));
    NNBI_TRY(nnbi_count_training_rows(&data.all, host));
    nnbi_count_samples(&fit->validation, host);
    NNBI_TRY(nnbi_agree(
        host, (fit->options.resume ? plan_resumption : plan_anew)(fit, &data.all, &plan)));
    fit->solver = nnbi_solver_of(plan.settings.solver);
    if (fit->terms.equations)
        data.all.equations = *fit->terms.equations;
    else if (data.all.own.function)
        NNBI_TRY(find_conditions(fit, &data));
    NNBI_TRY(hold_out(fit, &data.all, &plan));
    if (fit->solver->curvature || plan.progress.describes || fit->options.error_bars == 1)
        nnbi_study_samples(&fit->samples, fit->caller, host);
    if (fit->terms.copies > 0)
        fit->samples.copies = fit->terms.copies;
    return nnbi_agree(host, allocate_for_solver(fit, &data, &plan));
}
