#include "learn/problem.h"

#include "base/error.h"
#include "data/check.h"
#include "fit/call.h"

/* Up to so many targets are usually different quantities, and each gets its own noise. More are
 * usually the bins of a spectrum or a profile, which a few principal components describe. */
enum { MOST_SEPARATE_TARGETS = 12 };

nnb_status nnbi_size_problem(nnbi_problem *problem, size_t inputs, size_t outputs) {
    const nnb_spec *wanted = &problem->wanted;
    const size_t widths[] = {inputs, 1, outputs};
    problem->inputs = inputs;
    problem->outputs = outputs;
    return nnb_create(
        &problem->units[NNBI_PLAIN_COLUMNS],
        &(nnb_spec){wanted->type, 3, widths, NNB_LINEAR, wanted->output, .seed = wanted->seed});
}

static nnb_status check_held_out_view(const nnbi_problem *problem) {
    static const char name[] = "held_out_predictions";
    const nnb_matrix *view = &problem->options.held_out_predictions;
    if (!nnbi_given(view))
        return NNB_OK;
    NNBI_TRY(nnbi_check_view(view, name, problem->all.x.rows, problem->outputs, NNBI_WRITE_REAL));
    NNBI_TRY(nnbi_check_apart(&problem->all.x, "x", view, name));
    return nnbi_check_apart(&problem->all.y, "y", view, name);
}

/* All that one rank can check by itself. */
static nnb_status check_call(nnbi_problem *problem, nnb_matrix x, nnb_matrix y) {
    const nnb_model *plain = problem->units[NNBI_PLAIN_COLUMNS];
    if (problem->options.residuals.function)
        return NNBI_FAIL(NNB_BAD_ARGUMENT,
                         "a run that the options describe, or that goes on with a model, takes "
                         "residuals only on one network of given widths");
    nnbi_survey_init(&problem->survey, &problem->pool, plain);
    NNBI_TRY(problem->pool.status);
    problem->all = nnbi_samples_of(x, y, &problem->options);
    NNBI_TRY(nnbi_check_samples(&problem->all, &problem->survey, plain, ""));
    NNBI_TRY(check_held_out_view(problem));
    NNBI_TRY(nnbi_drop_weightless(&problem->all, &problem->pool));
    for (nnb_side side = NNB_INPUTS; problem->all.rows.index && side <= NNB_OUTPUTS; side++)
        nnbi_survey_range(&problem->survey, &problem->all, side);
    for (nnbi_proposal p = NNBI_EVENED; p < NNBI_PROPOSALS; p++)
        NNBI_TRY(nnbi_copy_model(&problem->units[p], plain, plain->type));
    return nnbi_blas_reserve();
}

static bool may_compress(const nnbi_problem *problem, nnb_side side) {
    const nnb_model *plain = problem->units[NNBI_PLAIN_COLUMNS];
    if (problem->options.compress == 0 || problem->options.scale == 0 || !problem->folds.held_out)
        return false;
    if (!nnbi_awaits_scaling(plain, side) || plain->state.scaling[side].compressed_count > 0)
        return false;
    return side == NNB_INPUTS || nnbi_wanted_output(problem)->target_scaling == NNBI_STANDARDISED;
}

static nnb_status propose_units(nnbi_problem *problem) {
    for (nnb_side side = NNB_INPUTS; side <= NNB_OUTPUTS; side++)
        if (may_compress(problem, side))
            NNBI_TRY(nnbi_propose_knees(problem->units, side, &problem->all, &problem->survey,
                                        problem->host));
    for (size_t p = 0; p < NNBI_PROPOSALS && problem->options.scale != 0; p++)
        nnbi_standardise(problem->units[p], &problem->survey, &problem->all, problem->host);
    return NNB_OK;
}

/* A rotation of the targets keeps only their plain squared error as it is. */
static bool may_rotate_targets(const nnbi_problem *problem) {
    const nnb_fit_options *options = &problem->options;
    return problem->outputs > MOST_SEPARATE_TARGETS && options->loss == NNB_SQUARED &&
           nnbi_wanted_output(problem) == nnbi_activation_of(NNB_LINEAR) &&
           !nnbi_given(&options->sigma) && !nnbi_given(&options->slopes) &&
           !nnbi_describes_run(options);
}

/* Steps have no slopes worth fitting. */
static bool may_encode_inputs(const nnbi_problem *problem) {
    const nnb_spec *wanted = &problem->wanted;
    return wanted->n_layers == 0 && !wanted->hidden && wanted->leaky_slope == 0 &&
           problem->folds.held_out && !nnbi_given(&problem->options.slopes) &&
           !nnbi_describes_run(&problem->options);
}

static nnb_status measure_ranks(nnbi_problem *problem) {
    for (nnbi_proposal p = NNBI_PLAIN_COLUMNS; p < NNBI_PROPOSALS; p++) {
        const nnbi_scaling *units = nnbi_units_of(problem, NNB_OUTPUTS, p);
        if (p != NNBI_PLAIN_COLUMNS && units->compressed_count == 0)
            problem->ranks[p] = problem->ranks[NNBI_PLAIN_COLUMNS];
        else
            NNBI_TRY(nnbi_measure_rank(&problem->ranks[p], &problem->all, units, problem->host));
    }
    return NNB_OK;
}

/* Among fewer inputs, the evidence finds those that matter. Slopes are by all of them. */
static bool may_screen_inputs(const nnbi_problem *problem) {
    enum { MOST_UNSCREENED = 20 };
    return problem->inputs > MOST_UNSCREENED && problem->folds.held_out &&
           !nnbi_given(&problem->options.slopes) && !nnbi_describes_run(&problem->options);
}

/* A choice of inputs that had seen the held-out rows would flatter their errors. */
static nnb_status screen_inputs(nnbi_problem *problem) {
    const nnb_model *units = problem->units[NNBI_EVENED];
    nnbi_screening *on_all_rows = &problem->screenings[NNBI_ALL_ROWS];
    nnb_status status = nnbi_screen_inputs(on_all_rows, &problem->all, units, problem->host);
    size_t folds = on_all_rows->evident > 0 ? problem->folds.count : 0;
    for (size_t fold = 0; status == NNB_OK && fold < folds; fold++) {
        nnbi_pool pool = {0};
        nnbi_samples seen = problem->all;
        status = nnbi_leave_out(&seen, &problem->folds.rows[fold], &pool, problem->host);
        if (status == NNB_OK)
            status = nnbi_screen_inputs(&problem->screenings[fold], &seen, units, problem->host);
        nnbi_free_pool(&pool);
    }
    return status;
}

/* Each class gets half a row more, so that none is impossible. */
static nnb_status count_classes(nnbi_problem *problem) {
    const nnbi_samples *all = &problem->all;
    double *logits = nnbi_allocate(&problem->pool, problem->outputs, sizeof *logits);
    NNBI_TRY(nnbi_agree(problem->host, problem->pool.status));
    for (size_t i = 0; i < all->rows.count; i++)
        for (size_t k = 0, row = nnbi_row_at(&all->rows, i); k < problem->outputs; k++)
            logits[k] += nnbi_row_weight(all, row) * nnbi_target(all, row, k);
    nnbi_sum_ranks(problem->host, logits, problem->outputs);
    for (size_t k = 0; k < problem->outputs; k++) {
        double share = (logits[k] + all->copies / 2) / (all->total_weight + all->copies);
        logits[k] = log(share) - (nnbi_wanted_output(problem)->couples_units ? 0 : log1p(-share));
    }
    nnbi_follow_first_rank(problem->host, logits, problem->outputs);
    problem->base_logits = logits;
    return NNB_OK;
}

nnb_status nnbi_study_problem(nnbi_problem *problem, nnb_matrix x, nnb_matrix y) {
    nnbi_host *host = problem->host;
    const nnb_model *plain = problem->units[NNBI_PLAIN_COLUMNS];
    nnb_fit_options *options = &problem->options;
    if (!nnbi_loss_of(options->loss)->takes_delta) /* each run checks the options again */
        options->huber_delta = NNB_AUTOMATIC;
    NNBI_TRY(nnbi_agree(host, check_call(problem, x, y)));
    NNBI_TRY(nnbi_check_ranks_alike(host, problem->caller ? problem->caller : plain, options, 0));
    NNBI_TRY(nnbi_count_training_rows(&problem->all, host));
    nnbi_study_samples(&problem->all, plain, host);
    for (nnb_side side = NNB_INPUTS; side <= NNB_OUTPUTS; side++)
        nnbi_share_range(&problem->survey, plain, side, host);
    uint64_t seed = options->seed == NNB_AUTOMATIC ? problem->wanted.seed : (uint64_t)options->seed;
    NNBI_TRY(nnbi_make_folds(&problem->folds, &problem->pool, &problem->all, problem->outputs, host,
                             seed));
    if (problem->folds.repeats_are_new) {
        problem->all.copies /= problem->all.row_copies;
        problem->all.row_copies = 1;
    }
    if (nnbi_has_hard_classes(&problem->all))
        NNBI_TRY(count_classes(problem));
    NNBI_TRY(propose_units(problem));
    if (may_screen_inputs(problem))
        NNBI_TRY(screen_inputs(problem));
    if (may_rotate_targets(problem))
        return measure_ranks(problem);
    if (!may_encode_inputs(problem))
        return NNB_OK;
    return nnbi_plan_encoder(&problem->encoder, &problem->pool, &problem->all,
                             nnbi_units_of(problem, NNB_INPUTS, NNBI_PLAIN_COLUMNS), host);
}

void nnbi_free_problem(nnbi_problem *problem) {
    for (size_t p = 0; p < NNBI_PROPOSALS; p++)
        nnb_free(problem->units[p]);
    nnbi_delete(problem);
}
