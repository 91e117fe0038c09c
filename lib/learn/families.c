#include "learn/families.h"

#include "fit/options.h"
#include "learn/assemble.h"
#include "learn/settle.h"

#include <string.h>

/* The held-out error over the targets' spread; 1 for a trial that there is not. */
static double relative_error(const nnbi_trial *trial) {
    return trial ? fmin(exp(trial->verdict.score), 1) : 1;
}

static double lowest_error(const nnbi_standings *standings) {
    return fmin(relative_error(standings->line), relative_error(standings->network));
}

/* ---- Recipes ---- */

static bool chooses_runs(const nnbi_problem *problem) {
    return !nnbi_describes_run(&problem->options);
}

/* The evidence overfits the more, the more of the targets is noise. Where the noise is known, it
 * does so less. The steps are coarse, so that no trial repeats another all but exactly. */
static double caution_for(const nnbi_standings *standings) {
    const double rise = 2, most_for_known_noise = 0.5, step = 0.2;
    const nnbi_problem *problem = standings->problem;
    if (!problem->folds.held_out)
        return 1;
    double excess = step * round(rise * lowest_error(standings) / step);
    if (problem->all.has_sigma || problem->all.probabilities)
        excess = fmin(excess, most_for_known_noise);
    return 1 + excess;
}

/* A new recipe takes over what the trials so far have chosen. */
static nnbi_recipe recipe_on(const nnbi_family *family, const nnbi_rung *rung,
                             const nnbi_standings *standings) {
    nnbi_recipe recipe = {rung->shape, 1, 1, family->start, .caution = 1, .solver = family->solver};
    if (standings->best) {
        memcpy(recipe.units, standings->best->recipe.units, sizeof recipe.units);
        recipe.keeps_noisy_components = standings->best->recipe.keeps_noisy_components;
    }
    bool caution_paid = !standings->network || standings->network->recipe.caution > 1;
    if (!nnbi_is_line(&recipe) && caution_paid)
        recipe.caution = caution_for(standings);
    if (family->solver == NNB_LBFGS)
        recipe.penalty = rung->amount;
    if (family->solver == NNB_SOAP)
        recipe.steps = rung->amount;
    return recipe;
}

static void add(nnbi_proposals *proposals, const nnbi_standings *standings, nnbi_recipe recipe) {
    nnbi_settlement outcome = nnbi_settle_recipe(&recipe, standings->problem, standings->allowance);
    proposals->too_costly |= outcome == NNBI_TOO_COSTLY;
    if (outcome == NNBI_SETTLED && proposals->count < NNBI_RECIPES_A_STEP)
        proposals->recipes[proposals->count++] = recipe;
}

/* ---- How families propose ---- */

static bool climb(const nnbi_family *family, const nnbi_standings *standings, size_t step,
                  nnbi_proposals *proposals) {
    bool found = false;
    for (const nnbi_rung *rung = family->ladder; rung->step > 0; rung++)
        if (rung->step == step) {
            add(proposals, standings, recipe_on(family, rung, standings));
            found = true;
        }
    return found;
}

/* Widths that the call fixes can hold the mean of a few narrower networks, which is smoother: the
 * more noise, the more of them. */
static size_t parts_for(const nnbi_standings *standings) {
    enum { NARROWEST_PART = 4, FEWEST_PARTS = 3 };
    const nnb_spec *wanted = &standings->problem->wanted;
    if (!wanted->widths || wanted->members > 1 || !chooses_runs(standings->problem))
        return 1;
    size_t parts = nnbi_max((size_t)(2 * caution_for(standings)), FEWEST_PARTS);
    for (size_t l = 1; l + 1 < wanted->n_layers; l++)
        parts = nnbi_min(parts, wanted->widths[l] / NARROWEST_PART);
    return nnbi_max(nnbi_min(parts, NNBI_MOST_PARTS), 1);
}

/* The first network is small, since it goes on to choose the units and the caution for all. */
static bool start_small(const nnbi_family *family, const nnbi_standings *standings, size_t step,
                        nnbi_proposals *proposals) {
    nnbi_recipe recipe = recipe_on(family, family->ladder, standings);
    if (step > 1)
        return false;
    recipe.parts = parts_for(standings);
    add(proposals, standings, recipe);
    recipe.caution = 1;
    add(proposals, standings, recipe);
    return true;
}

static bool is_new_proposal(const nnbi_problem *problem, nnb_side side, nnbi_proposal proposal) {
    size_t bytes = nnbi_side_width(problem->units[proposal], side) * sizeof(double);
    const double *knees = nnbi_units_of(problem, side, proposal)->knee;
    for (nnbi_proposal earlier = NNBI_PLAIN_COLUMNS; earlier < proposal; earlier++)
        if (memcmp(knees, nnbi_units_of(problem, side, earlier)->knee, bytes) == 0)
            return false;
    return true;
}

/* The latest kind of trial in other units: of the targets, then of the inputs, and then with the
 * components that look like noise. */
static bool vary_units(const nnbi_family *family, const nnbi_standings *standings, size_t step,
                       nnbi_proposals *proposals) {
    enum { TARGETS = 1, INPUTS, COMPONENTS };
    (void)family;
    const nnbi_trial *varied = standings->network ? standings->network : standings->line;
    nnbi_recipe recipe = varied->recipe;
    if (step == COMPONENTS) {
        recipe.keeps_noisy_components = !recipe.keeps_noisy_components;
        add(proposals, standings, recipe);
    }
    nnb_side side = step == TARGETS ? NNB_OUTPUTS : NNB_INPUTS;
    for (nnbi_proposal p = NNBI_PLAIN_COLUMNS; step <= INPUTS && p < NNBI_PROPOSALS; p++) {
        recipe.units[side] = p;
        if (is_new_proposal(standings->problem, side, p))
            add(proposals, standings, recipe);
    }
    return step <= COMPONENTS;
}

/* The line's error overstates the noise, and the first network's is nearer. */
static bool vary_caution(const nnbi_family *family, const nnbi_standings *standings, size_t step,
                         nnbi_proposals *proposals) {
    (void)family;
    nnbi_recipe recipe = standings->network->recipe;
    if (step > 1)
        return false;
    recipe.caution = caution_for(standings);
    add(proposals, standings, recipe);
    recipe.caution = 1;
    add(proposals, standings, recipe);
    /* Near copies may share their noise, as exact ones do. */
    const nnbi_problem *problem = standings->problem;
    double near_copies = round(problem->folds.rows_a_point / problem->all.row_copies);
    recipe.caution = near_copies * caution_for(standings);
    if (near_copies > 1)
        add(proposals, standings, recipe);
    return true;
}

/* A second network shows what more would gain. With one fold a third costs two threads no time. */
static bool add_networks(const nnbi_family *family, const nnbi_standings *standings, size_t step,
                         nnbi_proposals *proposals) {
    (void)family;
    nnbi_recipe recipe = standings->network->recipe;
    if (step > 1)
        return false;
    recipe.networks = standings->problem->folds.count == 1 ? 3 : 2;
    if (recipe.parts > 1)
        recipe.networks = recipe.parts;
    proposals->base = standings->network;
    add(proposals, standings, recipe);
    return true;
}

static bool go_on_from_caller(const nnbi_family *family, const nnbi_standings *standings,
                              size_t step, nnbi_proposals *proposals) {
    const nnbi_problem *problem = standings->problem;
    nnbi_recipe recipe = nnbi_recipe_of_call(problem);
    recipe.networks = 1;
    recipe.keeps_noisy_components = true;
    recipe.solver = NNB_LM;
    if (step == 1)
        add(proposals, standings, recipe);
    if (nnbi_settle_recipe(&recipe, problem, standings->allowance) == NNBI_SETTLED)
        return step == 1;
    recipe.solver = NNB_SOAP;
    for (const nnbi_rung *rung = family->ladder; rung->step > 0; rung++)
        if (rung->step == step) {
            recipe.steps = rung->amount;
            add(proposals, standings, recipe);
            return true;
        }
    return false;
}

/* ---- When families apply ---- */

/* A line that sits inside a network does not minimise that network's cost, so it cannot obey
 * options that describe the run. */
static bool admits_line(const nnbi_standings *standings) {
    const nnbi_problem *problem = standings->problem;
    if (nnbi_layers_around_line(problem) == 0)
        return true;
    return chooses_runs(problem) && nnbi_has_room_for_line(problem);
}

static bool lacks_line(const nnbi_standings *standings) {
    return admits_line(standings) && !standings->line;
}

static bool has_line(const nnbi_standings *standings) {
    return standings->line;
}

static bool admits_network(const nnbi_standings *standings) {
    return standings->problem->wanted.n_layers != 2;
}

static bool lacks_network(const nnbi_standings *standings) {
    return admits_network(standings) && !standings->network;
}

static bool has_network(const nnbi_standings *standings) {
    return standings->network;
}

/* What no network has explained may be a signal too fine for a smooth start. */
static bool may_hide_fine_signal(const nnbi_standings *standings) {
    enum { MOST_INPUTS = 3 };
    const double large_error = 0.4;
    return standings->network && standings->network->recipe.solver == NNB_LM &&
           relative_error(standings->network) > large_error &&
           standings->problem->inputs <= MOST_INPUTS;
}

/* Minibatches need many rows, and find a few digits at most. They also take over where the widths
 * that the call fixes are beyond LM. */
static bool suits_minibatches(const nnbi_standings *standings) {
    const double fewest_rows = 500, least_error = 0.01;
    const nnbi_problem *problem = standings->problem;
    if (!admits_network(standings) || !chooses_runs(problem))
        return false;
    if (problem->wanted.widths) {
        nnbi_recipe whole = nnbi_recipe_of_call(problem);
        whole.solver = NNB_LM;
        return nnbi_settle_recipe(&whole, problem, standings->allowance) != NNBI_SETTLED;
    }
    if (!standings->network || standings->network->recipe.solver == NNB_SOAP)
        return true;
    return problem->all.all_rows >= fewest_rows && lowest_error(standings) > least_error;
}

static bool has_trained_caller(const nnbi_standings *standings) {
    return nnbi_has_trained_caller(standings->problem);
}

static bool has_part_of_model(const nnbi_standings *standings) {
    return standings->network && standings->network->recipe.parts > 1;
}

/* Errors that are already tiny are not worth a model several times the size. */
static bool may_be_ensemble(const nnbi_standings *standings) {
    const double tiny_error = 1e-4;
    const nnbi_problem *problem = standings->problem;
    if (!standings->network || standings->network->recipe.parts > 1 || !problem->folds.held_out)
        return false;
    if (problem->wanted.members > 0)
        return problem->wanted.members > 1;
    return chooses_runs(problem) && relative_error(standings->network) > tiny_error;
}

/* ---- The table ---- */

/* clang-format off */
static const nnbi_rung LINE[] = {{.step = 1}, {0}};
static const nnbi_rung PENALTIES[] = {
    {1, .amount = 10}, {1, .amount = 0.3}, {2, .amount = 1e-2}, {2, .amount = 1e-4},
    {3, .amount = 1e-6}, {3, .amount = 1e-9}, {0}};
static const nnbi_rung FIRST[] = {{1, {1, 10, NNB_SILU}, 300}, {0}};
static const nnbi_rung SHARP[] = {{1, {1, 40, NNB_TANH}, 0}, {0}};
static const nnbi_rung SHAPES[] = {
    {1, {1, 12, NNB_TANH}, 0}, {1, {1, 12, NNB_SINE}, 0}, {1, {2, 10, NNB_SILU}, 0}, {1, {1, 30, NNB_SILU}, 0},
    {2, {2, 16, NNB_TANH}, 0}, {2, {3, 12, NNB_SILU}, 0}, {2, {2, 20, NNB_SILU}, 0}, {2, {3, 20, NNB_SILU}, 0},
    {0}};
#define WIDE {3, 64, NNB_RELU}
static const nnbi_rung STEPS[] = {
    {1, WIDE, 300}, {2, WIDE, 1000}, {3, WIDE, 3000}, {4, WIDE, 1e4}, {5, WIDE, 3e4}, {6, WIDE, 1e5},
    {7, WIDE, 3e5}, {0}};

const nnbi_family nnbi_families[] = {
    {"line", admits_line, climb, LINE, .solver = NNB_LM},
    {"ridge", lacks_line, climb, PENALTIES, .solver = NNB_LBFGS},
    {"units", has_line, vary_units, .takes_every_step = true},
    {"small", admits_network, start_small, FIRST, .solver = NNB_LM},
    {"small", lacks_network, climb, FIRST, .solver = NNB_SOAP},
    {"units", has_network, vary_units, .takes_every_step = true},
    {"caution", has_network, .propose = vary_caution},
    {"parts", has_part_of_model, .propose = add_networks},
    {"sharp", may_hide_fine_signal, climb, SHARP, NNB_LM, .start = NNBI_SHARP_START},
    {"larger", admits_network, climb, SHAPES, .solver = NNB_LM},
    {"wide", suits_minibatches, climb, STEPS, .solver = NNB_SOAP},
    {"given weights", has_trained_caller, go_on_from_caller, .ladder = STEPS},
    {"ensemble", may_be_ensemble, .propose = add_networks},
    {0},
};
/* clang-format on */

nnbi_recipe nnbi_recipe_of_call(const nnbi_problem *problem) {
    const nnb_spec *wanted = &problem->wanted;
    nnbi_recipe recipe = {
        {wanted->n_layers - 2, 0, wanted->hidden}, 1, nnbi_max(wanted->members, 1), .caution = 1};
    if (nnbi_has_trained_caller(problem))
        recipe.start = NNBI_CALLERS_START;
    return recipe;
}

size_t nnbi_final_networks(const nnbi_problem *problem, const nnbi_recipe *recipe) {
    enum { MEMBERS = 4 }; /* which remove three quarters of the variance between starts */
    if (recipe->parts > 1)
        return recipe->parts;
    if (problem->wanted.members > 0)
        return problem->wanted.members;
    return recipe->networks > 1 ? MEMBERS : 1;
}
