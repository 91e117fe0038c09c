/* A search from end to end: check the call, propose units, choose a recipe, and follow it on all
 * rows. */
#include "fit/search.h"

#include "base/error.h"
#include "base/random.h"
#include "data/check.h"
#include "net/indexed.h"

/* All that one rank can check by itself. */
static nnb_status check_call(nnbi_search *search, nnb_matrix x, nnb_matrix y) {
    const nnb_model *net = search->units[NNBI_PLAIN_COLUMNS];
    const nnb_matrix *held_out = &search->options.held_out_predictions;
    if (search->options.residuals.function)
        return NNBI_FAIL(NNB_BAD_ARGUMENT,
                         "residuals of your own are for a single run of nnb_fit on one network");
    nnbi_survey_init(&search->survey, &search->pool, net);
    search->row_weights = nnbi_allocate_scratch(&search->pool, x.rows, sizeof(double));
    NNBI_TRY(search->pool.status);
    search->all = nnbi_samples_of(x, y, &search->options);
    NNBI_TRY(nnbi_check_samples(&search->all, &search->survey, net, ""));
    if (nnbi_given(held_out)) {
        NNBI_TRY(nnbi_check_view(held_out, "held_out_predictions", x.rows, net->outputs,
                                 NNBI_WRITE_REAL));
        NNBI_TRY(nnbi_check_apart(&search->all.x, "x", held_out, "held_out_predictions"));
        NNBI_TRY(nnbi_check_apart(&search->all.y, "y", held_out, "held_out_predictions"));
    }
    NNBI_TRY(nnbi_drop_weightless(&search->all, &search->pool));
    for (nnb_side side = NNB_INPUTS; search->all.rows.index && side <= NNB_OUTPUTS; side++)
        nnbi_survey_range(&search->survey, &search->all, side);
    for (nnbi_proposal p = NNBI_EVENED; p < NNBI_PROPOSALS; p++)
        NNBI_TRY(nnbi_copy_model(&search->units[p], net, net->type));
    return NNB_OK;
}

static bool may_compress(const nnbi_search *search, nnb_side side) {
    const nnb_model *net = search->units[NNBI_PLAIN_COLUMNS];
    return search->options.compress != 0 && search->options.scale != 0 && search->folds.held_out &&
           nnbi_awaits_scaling(net, side) && net->state.scaling[side].compressed_count == 0 &&
           (side == NNB_INPUTS || nnbi_output_activation(net)->target_scaling == NNBI_STANDARDISED);
}

static nnb_status propose_units(nnbi_search *search) {
    nnbi_host *host = &search->host;
    for (nnb_side side = NNB_INPUTS; side <= NNB_OUTPUTS; side++) {
        nnbi_share_range(&search->survey, search->units[0], side, host);
        if (may_compress(search, side))
            NNBI_TRY(nnbi_propose_knees(search->units, side, &search->all, &search->survey, host));
    }
    for (size_t p = 0; p < NNBI_PROPOSALS && search->options.scale != 0; p++)
        nnbi_standardise(search->units[p], &search->survey, &search->all, host);
    return NNB_OK;
}

static nnb_status prepare(nnbi_search *search, nnb_matrix x, nnb_matrix y) {
    nnbi_host *host = &search->host;
    if (!nnbi_loss_of(search->options.loss)->takes_delta) /* each run checks the options again */
        search->options.huber_delta = NNB_AUTOMATIC;
    NNBI_TRY(nnbi_agree(host, check_call(search, x, y)));
    NNBI_TRY(nnbi_check_ranks_alike(host, search->caller ? search->caller : search->units[0],
                                    &search->options, 0));
    NNBI_TRY(nnbi_count_training_rows(&search->all, host));
    nnbi_study_samples(&search->all, search->units[0], host);
    int64_t seed = search->options.seed;
    nnbi_share_range(&search->survey, search->units[0], NNB_INPUTS, host);
    NNBI_TRY(nnbi_make_folds(&search->folds, &search->pool, &search->all,
                             &search->survey.columns[NNB_INPUTS], host,
                             seed == NNB_AUTOMATIC ? search->wanted.seed : (uint64_t)seed));
    return propose_units(search);
}

/* LM's networks go on from those of the folds, the lowest on all rows first. */
static nnb_status rank_networks(nnbi_search *search, const nnbi_trial *trial, nnb_model **ranked,
                                size_t *count) {
    double costs[NNBI_MOST_FOLDS * NNBI_MOST_PARTS];
    for (size_t f = 0; f < search->folds.count; f++)
        for (size_t i = 0; i < trial->recipe.networks && trial->networks[f][i]; i++) {
            nnb_fit_options options = search->options;
            options.lambda = 0;
            double cost = INFINITY;
            nnb_status status = nnb_cost(trial->networks[f][i], search->all.x, search->all.y,
                                         &options, &cost, NULL);
            NNBI_TRY(status == NNB_DIVERGED ? NNB_OK : status);
            size_t at = (*count)++;
            for (; at > 0 && cost < costs[at - 1]; at--) {
                costs[at] = costs[at - 1];
                ranked[at] = ranked[at - 1];
            }
            costs[at] = cost;
            ranked[at] = trial->networks[f][i];
        }
    return NNB_OK;
}

/* Once the search is stopped, the folds' networks stand in for those that are missing. */
static nnb_status train_on_all_rows(nnbi_search *search, const nnbi_trial *trial,
                                    const nnbi_recipe *recipe, nnb_model **networks,
                                    nnb_fit_report *report) {
    nnb_model *ranked[NNBI_MOST_FOLDS * NNBI_MOST_PARTS];
    size_t count = 0;
    bool continues = recipe->solver == NNB_LM || recipe->solver == NNB_LBFGS;
    for (size_t i = 0; i < recipe->networks; i++) {
        if (count == 0 && (continues || search->stopped))
            NNBI_TRY(rank_networks(search, trial, ranked, &count));
        if ((search->stopped && count > 0) || (continues && i < count))
            NNBI_TRY(nnbi_agree(&search->host, nnbi_copy_model(&networks[i], ranked[i % count],
                                                               ranked[i % count]->type)));
        nnbi_recipe run = *recipe;
        if (run.solver == NNB_LM && !networks[i]) /* or it would spoil the mean of the others */
            run.epochs += trial->recipe.epochs;
        if (!search->stopped)
            NNBI_TRY(nnbi_train_network(search, &run, NNBI_MOST_FOLDS, i * NNBI_MOST_FOLDS,
                                        &networks[i], report));
    }
    return NNB_OK;
}

static nnb_status follow_recipe(nnbi_search *search, const nnbi_trial *trial,
                                const nnbi_recipe *recipe, nnb_model **model,
                                nnb_fit_report *report) {
    nnb_model **networks = nnbi_allocate(&search->pool, recipe->networks, sizeof(nnb_model *));
    NNBI_TRY(nnbi_agree(&search->host, search->pool.status));
    nnb_status status = train_on_all_rows(search, trial, recipe, networks, report);
    if (status == NNB_OK && search->shown) { /* which may have training to resume */
        *model = search->shown;
        return NNB_OK;
    }
    if (status == NNB_OK)
        status = nnbi_assemble(search, recipe, networks, model);
    for (size_t i = 0; i < recipe->networks; i++)
        nnb_free(networks[i]);
    return status;
}

static nnbi_description description_of(nnbi_search *search, const nnbi_recipe *recipe) {
    return (nnbi_description){&search->host, &search->options, &search->all,
                              .is_line = recipe->division == NNBI_LINE,
                              .by_minibatches = recipe->solver == NNB_SOAP};
}

/* Each fold's model gets error bars as the final one will, and its unseen rows show how far off
 * those are. */
static nnb_status test_error_bars(nnbi_search *search, const nnbi_trial *trial,
                                  nnbi_trials_of_bars *tests) {
    for (size_t f = 0; f < search->folds.count; f++) {
        nnbi_samples seen = search->all, unseen = search->all;
        nnbi_description description = description_of(search, &trial->recipe);
        nnb_model *model = NULL;
        unseen.rows = search->folds.rows[f];
        NNBI_TRY(nnbi_leave_out(&seen, &unseen.rows, &search->pool, &search->host));
        description.samples = &seen;
        description.to_be_tested = true;
        nnb_status status = nnbi_assemble(search, &trial->recipe, trial->networks[f], &model);
        if (status == NNB_OK)
            status = nnbi_describe(model, &description, true, &(double){0});
        if (status == NNB_OK)
            status = nnbi_test_bars(tests, model, &unseen, &search->host);
        nnb_free(model);
        NNBI_TRY(status);
    }
    return NNB_OK;
}

static nnb_status describe(nnbi_search *search, const nnbi_trial *trial, nnb_model *model,
                           nnb_fit_report *report) {
    const nnb_fit_options *o = &search->options;
    bool tested = search->folds.held_out && isfinite(trial->score);
    bool bars = !search->all.probabilities && o->error_bars != 0 &&
                (o->error_bars == 1 || tested || search->all.has_sigma ||
                 search->all.all_rows >= NNBI_ROWS_FOR_BARS);
    nnbi_description description = description_of(search, &trial->recipe);
    nnbi_trials_of_bars tests;
    if (bars && tested) {
        NNBI_TRY(
            nnbi_start_tests(&tests, &search->pool, model, search->folds.own_rows, &search->host));
        NNBI_TRY(test_error_bars(search, trial, &tests));
        description.tests = &tests;
    }
    return nnbi_describe(model, &description, bars, &report->effective_parameters);
}

static nnb_status score_model(nnbi_search *search, const nnb_model *model, nnbi_trial *trial) {
    size_t rows = search->folds.own_rows, done = 0;
    trial->predictions = nnbi_allocate(&search->pool, rows * model->outputs, sizeof(double));
    trial->shares = nnbi_allocate(&search->pool, rows, sizeof(double));
    nnb_status status = search->pool.status;
    for (size_t f = 0; f < search->folds.count && status == NNB_OK; f++) {
        status = nnbi_predict_indexed(model, &search->all.x, search->folds.rows[f],
                                      trial->predictions + done * model->outputs, NULL, NULL);
        done += search->folds.rows[f].count;
    }
    NNBI_TRY(nnbi_agree(&search->host, status));
    nnbi_score(search, trial);
    return NNB_OK;
}

/* A search that was stopped may not have reached the caller's weights, which stand unless its
 * model beats them. Otherwise that is freed. */
static nnb_status challenge_caller(nnbi_search *search, nnb_model **model) {
    nnbi_trial theirs = {0}, ours = {0};
    NNBI_TRY(score_model(search, search->caller, &theirs));
    NNBI_TRY(score_model(search, *model, &ours));
    if (!nnbi_beats(search, &ours, &theirs, 1)) {
        nnb_free(*model);
        *model = NULL;
    }
    return NNB_OK;
}

nnb_status nnbi_search_model(nnbi_search *search, nnb_matrix x, nnb_matrix y, nnb_model **model,
                             nnb_fit_report *report) {
    const nnbi_trial *winner;
    nnbi_recipe recipe;
    NNBI_TRY(prepare(search, x, y));
    NNBI_TRY(nnbi_choose(search, &winner, &recipe));
    *report = nnbi_blank_report(recipe.solver);
    NNBI_TRY(follow_recipe(search, winner, &recipe, model, report));
    if (search->stopped && search->caller && !search->caller->state.untrained)
        NNBI_TRY(challenge_caller(search, model));
    if (!*model)
        *report = nnbi_blank_report(recipe.solver);
    if (search->stopped)
        report->stop = NNB_STOP_CALLBACK;
    if (!*model) {
        nnbi_report_quality(search, &(nnbi_trial){.score = INFINITY}, search->caller, report);
        return NNB_OK;
    }
    nnbi_state *state = &(*model)->state;
    state->has_range = false;
    nnbi_remember_range(*model, &search->survey);
    if (!state->unfinished)
        state->fits = search->caller ? search->caller->state.fits + 1 : 1;
    NNBI_TRY(describe(search, winner, *model, report));
    nnbi_report_quality(search, winner, *model, report);
    return NNB_OK;
}

void nnbi_end_search(nnbi_search *search) {
    for (nnbi_trial *t = search->trials; t < search->trials + search->trial_count; t++)
        for (size_t f = 0; f < NNBI_MOST_FOLDS; f++)
            for (size_t i = t->borrowed; i < NNBI_MOST_PARTS; i++)
                nnb_free(t->networks[f][i]);
    for (size_t p = 0; p < NNBI_PROPOSALS; p++)
        nnb_free(search->units[p]);
    nnbi_delete(search);
}
