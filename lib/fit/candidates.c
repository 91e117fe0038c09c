/* Which candidates are tried, in what order, and for how long. They come in order of size, and a
 * later one must win clearly. */
#include "base/error.h"
#include "fit/plan.h"
#include "fit/search.h"
#include "net/indexed.h"

#include <string.h>

enum {
    FEWEST_LM_EPOCHS = 25,
    MOST_TRIAL_EPOCHS = 150,
    MOST_LM_EPOCHS = 1000,
    FIRST_STEPS = 100,
    MOST_STEPS = 30000,
    MOST_SOAP_EPOCHS = 1000
};

typedef struct {
    nnbi_search *search;
    bool free; /* the options leave the runs to the search */
    double budget;
    const nnbi_trial *line, *network, *last; /* the best of each kind, and the latest */
} contest;

static const double LEAST_GAIN = 0.01; /* of the error, for each doubling of size */
static const nnbi_trial NOT_JUDGED = {.score = INFINITY};

/* Multiply-adds, or their worth in time, for the whole search. They grow as the root of the rows
 * until passes over those take most of the time. */
static double budget_for(double rows) {
    const double many = 50000;
    return 4.5e9 * sqrt(fmin(fmax(rows, 100), many)) * fmax(rows / many, 1);
}

static double lm_epoch_work(const contest *c, const nnbi_recipe *recipe) {
    const nnbi_search *search = c->search;
    nnbi_loss_function function = nnbi_loss_function_of(search->units[0], &search->options);
    return nnbi_lm_work(&function, nnbi_recipe_parameters(recipe), search->all.all_rows,
                        recipe->division != NNBI_LINE && recipe->frame.n_layers > 2);
}

static double soap_steps_an_epoch(const contest *c) {
    double rows = c->search->all.all_rows;
    return ceil(rows / nnbi_usual_batch(NNB_SOAP, rows));
}

static double soap_epoch_work(const contest *c, const nnbi_recipe *recipe) {
    double parameters = nnbi_recipe_parameters(recipe);
    double rotations = 2 * parameters * fmin(sqrt(parameters), 256) + 1e5;
    const double with_slopes =
        nnbi_given(&c->search->all.slopes) ? 3 * (double)c->search->units[0]->outputs : 0;
    return (1 + with_slopes) * c->search->all.all_rows * parameters +
           soap_steps_an_epoch(c) * rotations;
}

static int64_t lm_epochs_within(const contest *c, const nnbi_recipe *recipe, double work) {
    return (int64_t)fmin(work / lm_epoch_work(c, recipe), MOST_LM_EPOCHS);
}

/* What one candidate may spend on each fold. */
static double allowance(const contest *c) {
    return c->budget / 8 / (double)c->search->folds.count;
}

static nnb_status judge(nnbi_search *search, nnbi_trial *trial) {
    const nnbi_recipe *recipe = &trial->recipe;
    double *predictions = trial->predictions;
    for (size_t f = 0; f < search->folds.count; f++) {
        nnb_fit_report report;
        for (size_t i = trial->borrowed; i < recipe->networks; i++) {
            nnb_status status = nnbi_train_network(search, recipe, f, i * NNBI_MOST_FOLDS + f,
                                                   &trial->networks[f][i], &report);
            if (status != NNB_OK || search->stopped)
                return status == NNB_DIVERGED ? NNB_OK : status;
        }
        nnb_model *model = NULL;
        nnb_status status = nnbi_assemble(search, recipe, trial->networks[f], &model);
        if (status == NNB_OK)
            status = nnbi_agree(&search->host,
                                nnbi_predict_indexed(model, &search->all.x, search->folds.rows[f],
                                                     predictions, NULL, NULL));
        nnb_free(model);
        NNBI_TRY(status);
        predictions += search->folds.rows[f].count * search->units[0]->outputs;
    }
    nnbi_score(search, trial);
    return NNB_OK;
}

/* The evidence overfits the more, the more of the targets is noise. */
static double caution_for(const contest *c) {
    const nnbi_samples *all = &c->search->all;
    double error = exp(fmin(fmin(c->line->score, c->network->score), 0));
    return 1 + (all->has_sigma || all->probabilities ? fmin(2 * error, 0.5) : 2 * error);
}

/* In standard errors. Among few rows, one of many networks will beat the line by luck. */
static double margin_over_line(const nnbi_search *search) {
    return 0.25 + 25 / search->folds.all_rows;
}

static double size_of(const nnbi_recipe *recipe) {
    return (double)recipe->networks * nnbi_recipe_parameters(recipe);
}

/* Parts that fill the caller's widths cost nothing more, and need only not be clearly worse. */
static bool replaces(nnbi_search *search, const nnbi_trial *trial, const nnbi_trial *best) {
    const double clearly_worse = 0.05, margin = 0.4;
    if (trial->borrowed && trial->recipe.division > 1)
        return trial->score < best->score + clearly_worse;
    if (isinf(best->score))
        return isfinite(trial->score);
    double doublings = fmax(log2(size_of(&trial->recipe) / size_of(&best->recipe)), 0);
    return trial->score < best->score - LEAST_GAIN * doublings &&
           nnbi_beats(search, trial, best,
                      trial->recipe.division == NNBI_LINE ? margin_over_line(search) : margin);
}

/* Judges a recipe, which may add networks to those of an earlier trial. */
static nnb_status enter(contest *c, nnbi_recipe recipe, const nnbi_trial *earlier) {
    nnbi_search *search = c->search;
    c->last = &NOT_JUDGED;
    if (search->stopped || search->trial_count == NNBI_MOST_TRIALS)
        return NNB_OK;
    nnbi_trial *trial = &search->trials[search->trial_count++];
    if (recipe.caution == 0)
        recipe.caution = recipe.cautious ? caution_for(c) : 1;
    *trial = (nnbi_trial){recipe, .score = INFINITY};
    if (earlier) {
        memcpy(trial->networks, earlier->networks, sizeof trial->networks);
        trial->borrowed = earlier->recipe.networks;
    }
    size_t rows = search->folds.own_rows;
    trial->predictions =
        nnbi_allocate(&search->pool, rows * search->units[0]->outputs, sizeof(double));
    trial->shares = nnbi_allocate(&search->pool, rows, sizeof(double));
    NNBI_TRY(nnbi_agree(&search->host, search->pool.status));
    NNBI_TRY(judge(search, trial));
    const nnbi_trial **best = recipe.division == NNBI_LINE ? &c->line : &c->network;
    if (replaces(search, trial, *best))
        *best = trial;
    c->last = trial;
    return NNB_OK;
}

/* Minibatches are regularised by their number: each try is three times as long as the last, while
 * that helps. */
static nnb_status enter_by_soap(contest *c, nnbi_recipe recipe) {
    double steps = soap_steps_an_epoch(c), last_score = INFINITY;
    double most = 1.5 * allowance(c) / soap_epoch_work(c, &recipe);
    if (c->search->wanted.widths) /* the caller chose the size, and so the time */
        most = fmax(most, fmax(MOST_STEPS / steps, 30));
    most = fmin(fmin(most, fmax(MOST_STEPS / steps, 30)), MOST_SOAP_EPOCHS);
    recipe.solver = NNB_SOAP;
    double epochs = most;
    while (epochs >= 3 && epochs / 3 * steps >= FIRST_STEPS)
        epochs /= 3;
    bool worse = false;
    while (epochs <= 1.01 * most && !worse) {
        recipe.epochs = (int64_t)ceil(epochs);
        NNBI_TRY(enter(c, recipe, NULL));
        worse = !(c->last->score < last_score);
        last_score = c->last->score;
        epochs *= 3;
    }
    return NNB_OK;
}

static bool suits_lm(const contest *c, const nnbi_recipe *recipe) {
    const nnb_spec *frame = &recipe->frame;
    for (size_t l = 0; recipe->division != NNBI_LINE && l + 2 < frame->n_layers; l++) {
        nnb_activation g = frame->hidden_activations ? frame->hidden_activations[l] : frame->hidden;
        if (g && nnbi_activation_of(g)->smoothness <= NNBI_KINKED)
            return false;
    }
    return nnbi_loss_of(c->search->options.loss)->variance &&
           lm_epoch_work(c, recipe) <= fmax(NNBI_LM_WORK, allowance(c) / FEWEST_LM_EPOCHS);
}

/* A recipe that is `optional` is left out if LM cannot afford it. */
static nnb_status enter_by_any(contest *c, nnbi_recipe recipe, bool optional) {
    c->last = &NOT_JUDGED;
    if (!c->free)
        return enter(c, recipe, NULL);
    recipe.epochs = lm_epochs_within(c, &recipe, allowance(c));
    if (!suits_lm(c, &recipe) && !c->search->folds.held_out && c->search->folds.count > 1) {
        recipe.solver = NNB_LBFGS; /* for a close fit of a few rows */
        recipe.epochs = NNB_AUTOMATIC;
        return enter(c, recipe, NULL);
    }
    if (!suits_lm(c, &recipe))
        return optional ? NNB_OK : enter_by_soap(c, recipe);
    if (optional && recipe.epochs < FEWEST_LM_EPOCHS)
        return NNB_OK;
    recipe.solver = NNB_LM;
    recipe.epochs =
        (int64_t)fmin(fmax((double)recipe.epochs, 2 * FEWEST_LM_EPOCHS), MOST_TRIAL_EPOCHS);
    return enter(c, recipe, NULL);
}

static bool is_new(const nnbi_search *search, nnb_side side, nnbi_proposal p) {
    size_t bytes = nnbi_side_width(search->units[p], side) * sizeof(double);
    for (nnbi_proposal earlier = NNBI_PLAIN_COLUMNS; earlier < p; earlier++)
        if (memcmp(search->units[p]->state.scaling[side].knee,
                   search->units[earlier]->state.scaling[side].knee, bytes) == 0)
            return false;
    return true;
}

/* The best recipe so far, with each side's compressions. */
static nnb_status try_units(contest *c, const nnbi_trial *const *best) {
    for (int side = NNB_OUTPUTS; side >= NNB_INPUTS; side--)
        for (nnbi_proposal p = NNBI_EVENED; p < NNBI_PROPOSALS && isfinite((*best)->score); p++) {
            nnbi_recipe next = (*best)->recipe;
            next.units[side] = p;
            if (is_new(c->search, side, p))
                NNBI_TRY(enter(c, next, NULL));
        }
    return NNB_OK;
}

/* Hidden layers of one width. */
typedef struct {
    size_t layers, width;
    nnb_activation activation;
} shape;

/* Many outputs widen the shape, and the caller's wishes override it. */
static nnb_status frame_for(const contest *c, shape s, nnb_spec *frame) {
    enum { MOST_GROWTH = 4 };
    nnbi_search *search = c->search;
    *frame = search->wanted;
    if (!frame->hidden && !frame->hidden_activations)
        frame->hidden = s.activation;
    if (frame->widths)
        return NNB_OK;
    frame->n_layers = frame->n_layers ? frame->n_layers : s.layers + 2;
    size_t *widths = nnbi_allocate(&search->pool, frame->n_layers, sizeof *widths);
    NNBI_TRY(nnbi_agree(&search->host, search->pool.status));
    for (size_t l = 0; l < frame->n_layers; l++)
        widths[l] = nnbi_max(s.width, nnbi_min(search->units[0]->outputs, MOST_GROWTH * s.width));
    widths[0] = search->units[0]->inputs;
    widths[frame->n_layers - 1] = search->units[0]->outputs;
    frame->widths = widths;
    return NNB_OK;
}

static size_t narrowest_hidden(const nnb_spec *frame) {
    size_t least = SIZE_MAX;
    for (size_t l = 1; l + 1 < frame->n_layers; l++)
        least = nnbi_min(least, frame->widths[l]);
    return least;
}

/* A line that sits inside a network does not minimise that network's cost, so it cannot obey
 * options that describe the run. */
static nnb_status try_line(contest *c) {
    const nnb_spec *wanted = &c->search->wanted;
    bool has_units = wanted->hidden || wanted->leaky_slope != 0;
    nnbi_recipe recipe = {.division = NNBI_LINE, .networks = 1};
    NNBI_TRY(
        frame_for(c, (shape){has_units, c->search->units[0]->outputs, NNB_TANH}, &recipe.frame));
    bool embedded = recipe.frame.n_layers > 2;
    if (embedded && (!c->free || narrowest_hidden(&recipe.frame) < c->search->units[0]->outputs))
        return NNB_OK;
    NNBI_TRY(enter_by_any(c, recipe, false));
    return try_units(c, &c->line);
}

/* The best network again, with less caution: what its own error suggests, and then none. */
static nnb_status try_less_caution(contest *c) {
    const double worth_trying = 0.8, least = 1.1;
    nnbi_recipe recipe = c->network->recipe;
    if (!recipe.cautious)
        return NNB_OK;
    double before = recipe.caution;
    recipe.caution = 0;
    if (caution_for(c) < worth_trying * before)
        NNBI_TRY(enter(c, recipe, NULL));
    recipe.cautious = false;
    return c->network->recipe.caution > least ? enter(c, recipe, NULL) : NNB_OK;
}

/* The first network is a small one, and chooses the units and the caution for all. */
static nnb_status try_first_network(contest *c, nnbi_recipe *recipe) {
    recipe->cautious = c->free && c->search->folds.held_out && suits_lm(c, recipe);
    NNBI_TRY(enter_by_any(c, *recipe, false));
    NNBI_TRY(try_less_caution(c));
    const nnbi_trial *plain = c->network;
    NNBI_TRY(try_units(c, &c->network));
    if (c->network != plain && c->network->score < plain->score - log(2))
        NNBI_TRY(try_less_caution(c));
    const nnbi_trial *best = c->line->score < c->network->score ? c->line : c->network;
    memcpy(recipe->units, best->recipe.units, sizeof recipe->units);
    recipe->cautious = c->network->recipe.cautious;
    return NNB_OK;
}

/* What no network has explained may be a signal too fine for a smooth start. */
static nnb_status try_sharp_start(contest *c, nnbi_recipe recipe) {
    const double large_error = 0.4;
    recipe.sharp = true;
    recipe.cautious = false;
    bool worth_trying = c->network->score > log(large_error) &&
                        c->network->recipe.solver == NNB_LM &&
                        c->search->units[0]->inputs <= NNBI_SHARP_INPUTS;
    return worth_trying ? enter_by_any(c, recipe, true) : NNB_OK;
}

static nnb_status add_networks(contest *c, const nnbi_trial *trial, size_t networks) {
    nnbi_recipe recipe = trial->recipe;
    recipe.networks = networks;
    return isfinite(trial->score) ? enter(c, recipe, trial) : NNB_OK;
}

/* Given widths hold one network, or the mean of a few narrower ones, which is smoother: the
 * more noise, the more of them. */
static nnb_status try_given_widths(contest *c) {
    enum { NARROWEST_PART = 4, FEWEST_PARTS = 3 };
    const nnb_spec *wanted = &c->search->wanted;
    nnbi_recipe recipe = {.division = 1, .networks = 1};
    NNBI_TRY(frame_for(c, (shape){.activation = NNB_SILU}, &recipe.frame));
    size_t parts = (size_t)fmin(fmax(2 * caution_for(c), FEWEST_PARTS), NNBI_MOST_PARTS);
    if (c->free && wanted->members <= 1 && suits_lm(c, &recipe))
        recipe.division = nnbi_max(nnbi_min(narrowest_hidden(wanted) / NARROWEST_PART, parts), 1);
    NNBI_TRY(try_first_network(c, &recipe));
    if (recipe.division > 1) {
        NNBI_TRY(add_networks(c, c->network, recipe.division));
        recipe.division = 1;
        NNBI_TRY(enter_by_any(c, recipe, false));
    }
    NNBI_TRY(try_sharp_start(c, recipe));
    if (wanted->hidden || wanted->hidden_activations)
        return NNB_OK;
    recipe.frame.hidden = NNB_TANH;
    return enter_by_any(c, recipe, false);
}

static nnb_status try_shapes(contest *c) {
    enum { ROWS_FOR_MINIBATCHES = 500, ROWS_FOR_WIDE = 10000 };
    static const shape shapes[] = {{1, 10, NNB_SILU}, {1, 12, NNB_TANH}, {1, 12, NNB_SINE},
                                   {2, 10, NNB_SILU}, {1, 30, NNB_SILU}, {2, 16, NNB_TANH},
                                   {2, 20, NNB_SILU}, {3, 20, NNB_SILU}};
    double rows = c->search->all.all_rows;
    nnbi_recipe recipe = {.division = 1, .networks = 1};
    NNBI_TRY(frame_for(c, shapes[0], &recipe.frame));
    NNBI_TRY(try_first_network(c, &recipe));
    NNBI_TRY(frame_for(c, (shape){1, 40, NNB_TANH}, &recipe.frame));
    NNBI_TRY(try_sharp_start(c, recipe));
    for (size_t i = 1; i < sizeof shapes / sizeof *shapes; i++) {
        NNBI_TRY(frame_for(c, shapes[i], &recipe.frame));
        NNBI_TRY(enter_by_any(c, recipe, true));
    }
    if (rows < ROWS_FOR_MINIBATCHES || !c->free || c->network->score < log(1e-2))
        return NNB_OK;
    NNBI_TRY(frame_for(c,
                       (shape){3, rows < ROWS_FOR_WIDE ? 64 : 128,
                               nnbi_given(&c->search->all.slopes) ? NNB_SILU : NNB_RELU},
                       &recipe.frame));
    return enter_by_soap(c, recipe);
}

/* A second member shows what more would gain. Errors that are already tiny are not worth them. */
static nnb_status try_ensemble(contest *c, size_t *members) {
    enum { BY_LM = 5, BY_MINIBATCHES = 3 };
    const double tiny = 1e-4;
    const nnbi_trial *single = c->network;
    *members = c->search->wanted.members;
    if (*members == 1 || single->recipe.division != 1 ||
        (*members == 0 && (!c->search->folds.held_out || single->score < log(tiny))))
        return NNB_OK;
    NNBI_TRY(add_networks(c, single, 2));
    bool pays = c->network != single;
    c->network = (pays || *members > 1) && isfinite(c->last->score) ? c->last : single;
    if (pays && *members == 0)
        *members = single->recipe.solver == NNB_LM ? BY_LM : BY_MINIBATCHES;
    return NNB_OK;
}

static nnb_status try_all(contest *c, size_t *members) {
    const nnbi_search *search = c->search;
    NNBI_TRY(try_line(c));
    if (search->wanted.n_layers != 2)
        NNBI_TRY(search->wanted.widths ? try_given_widths(c) : try_shapes(c));
    if (search->caller && !search->caller->state.untrained)
        NNBI_TRY(enter_by_any(c, (nnbi_recipe){search->wanted, 1, 1, .from_caller = true}, false));
    return try_ensemble(c, members);
}

nnb_status nnbi_choose(nnbi_search *search, const nnbi_trial **winner, nnbi_recipe *recipe) {
    contest c = {search,
                 !nnbi_describes_run(&search->options),
                 budget_for(search->all.all_rows),
                 &NOT_JUDGED,
                 &NOT_JUDGED,
                 &NOT_JUDGED};
    size_t members = 0;
    NNBI_TRY(try_all(&c, &members));
    double luck = search->folds.held_out ? 2 / search->folds.all_rows : 0;
    bool curved = c.network->score + luck < c.line->score &&
                  nnbi_beats(search, c.network, c.line, margin_over_line(search));
    *winner = curved ? c.network : c.line;
    if (*winner == &NOT_JUDGED && !search->stopped)
        return NNBI_FAIL(NNB_DIVERGED, "every candidate diverged");
    if (*winner == &NOT_JUDGED)
        *winner = search->trials;
    *recipe = (*winner)->recipe;
    if (recipe->division == NNBI_LINE)
        members = search->wanted.members;
    if (recipe->division <= 1)
        recipe->networks = nnbi_max(members, 1);
    if (recipe->solver == NNB_LM)
        recipe->epochs = (int64_t)fmax(
            (double)lm_epochs_within(&c, recipe, c.budget / 6 / (double)recipe->networks),
            FEWEST_LM_EPOCHS);
    return NNB_OK;
}
