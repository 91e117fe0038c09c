#include "learn/families.h"

#include "fit/options.h"
#include "learn/assemble.h"
#include "learn/goal.h"
#include "learn/settle.h"

#include <string.h>

enum { MOST_LENGTHENINGS = 6 }; /* of a run by minibatches, each threefold */
enum { MOST_RESIZINGS = 16 };   /* each way */

/* The held-out error over the targets' spread; 1 for a trial that there is not. */
static double relative_error(const nnbi_trial *trial) {
    return trial ? fmin(exp(trial->verdict.score), 1) : 1;
}

static double lowest_error(const nnbi_standings *standings) {
    return fmin(relative_error(standings->line), relative_error(standings->network));
}

/* An encoder is for noise, and would lose its point at another width. */
static bool is_refinable(const nnbi_standings *standings, const nnbi_trial *trial) {
    return nnbi_has_goal(&standings->problem->options) && trial &&
           trial->recipe.encoding == NNBI_NOT_ENCODED;
}

/* Whether the best model meets the goal, and without members that the call did not ask for. */
static bool is_lean(const nnbi_standings *standings) {
    const nnbi_recipe *recipe = &standings->best->recipe;
    return nnbi_meets_goal(standings->problem, standings->best) &&
           (recipe->networks == 1 || standings->problem->wanted.members > 0);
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

static bool screening_leads(const nnbi_standings *standings) {
    return standings->small && standings->small == standings->best &&
           standings->small->recipe.kept_inputs > 0;
}

/* A new recipe takes over what the trials so far have chosen. */
static nnbi_recipe recipe_on(const nnbi_family *family, const nnbi_rung *rung,
                             const nnbi_standings *standings) {
    nnbi_recipe recipe = {rung->shape,
                          1,
                          1,
                          family->start,
                          family->encoding,
                          .caution = 1,
                          .solver = family->solver,
                          .descent = family->descent};
    if (standings->best) {
        memcpy(recipe.units, standings->best->recipe.units, sizeof recipe.units);
        recipe.keeps_noisy_components = standings->best->recipe.keeps_noisy_components;
    }
    if (family->solver == NNB_LM && rung->shape.layers > 0 && screening_leads(standings))
        recipe.kept_inputs = standings->small->recipe.kept_inputs;
    bool caution_paid = !standings->small || standings->small->recipe.caution > 1;
    if (!nnbi_is_line(&recipe) && caution_paid && family->start != NNBI_SHARP_START)
        recipe.caution = caution_for(standings);
    if (family->solver == NNB_LBFGS)
        recipe.penalty = rung->amount;
    if (family->solver == NNB_SOAP)
        recipe.steps = rung->amount;
    if (family->encoding == NNBI_MIXED)
        recipe.networks = nnbi_min(2, nnbi_final_networks(standings->problem, &recipe));
    return recipe;
}

/* Whether the components that it leaves out would alone give it more error than a network has. */
static bool cannot_win(const nnbi_recipe *recipe, const nnbi_standings *standings) {
    const double margin = 1.5;
    const nnbi_target_rank *rank = &standings->problem->ranks[recipe->units[NNB_OUTPUTS]];
    return recipe->components > 0 && recipe->components < rank->signal &&
           rank->left_out[recipe->components] > margin * relative_error(standings->network);
}

static void add(nnbi_proposals *proposals, const nnbi_standings *standings, nnbi_recipe recipe) {
    nnbi_settlement outcome = nnbi_settle_recipe(&recipe, standings->problem, standings->allowance);
    if (outcome == NNBI_SETTLED && cannot_win(&recipe, standings))
        outcome = NNBI_TOO_COSTLY;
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

/* With the recipe's caution, and with none. */
static void add_small(nnbi_proposals *proposals, const nnbi_standings *standings,
                      nnbi_recipe recipe) {
    recipe.parts = parts_for(standings);
    add(proposals, standings, recipe);
    recipe.caution = 1;
    add(proposals, standings, recipe);
}

/* The first network is small, since it goes on to choose the units and the caution for all. */
static bool start_small(const nnbi_family *family, const nnbi_standings *standings, size_t step,
                        nnbi_proposals *proposals) {
    if (step > 1)
        return false;
    add_small(proposals, standings, recipe_on(family, family->ladder, standings));
    return true;
}

/* The inputs that evidently matter, and one to spare; then twice as many at each step. */
static bool keep_few_inputs(const nnbi_family *family, const nnbi_standings *standings, size_t step,
                            nnbi_proposals *proposals) {
    const nnbi_problem *problem = standings->problem;
    nnbi_recipe recipe = recipe_on(family, family->ladder, standings);
    recipe.kept_inputs = (problem->screenings[NNBI_ALL_ROWS].evident + 1) << (step - 1);
    if (recipe.kept_inputs > nnbi_min(problem->inputs / 2, NNBI_MOST_SCREENED))
        return false;
    add_small(proposals, standings, recipe);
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
    nnbi_recipe recipe = standings->small->recipe;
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

/* A run that gains with time takes all that is left in its last step, since its trial must be as
 * long as the final run to tell that run's error. Returns the factor on its steps. */
static double stretch_to_budget(const nnbi_recipe *recipe, const nnbi_standings *standings) {
    const double least_room = 0.5, room_for_two_steps = 4, margin = 0.95;
    const nnbi_problem *problem = standings->problem;
    double runs = (double)problem->folds.count + 1;
    double work_a_run = nnbi_work_left(standings, recipe) / runs;
    double epochs = nnbi_epochs_within(problem, recipe, problem->all.all_rows, work_a_run);
    double room = epochs / (double)recipe->epochs;
    return room > least_room && room < room_for_two_steps ? margin * room : 1;
}

/* Minibatches are regularised by their number, so each step has three times as many. */
static bool train_longer(const nnbi_family *family, const nnbi_standings *standings, size_t step,
                         nnbi_proposals *proposals) {
    (void)family;
    nnbi_recipe recipe = standings->wide->recipe;
    recipe.steps *= 3;
    while (nnbi_settle_recipe(&recipe, standings->problem, 0) == NNBI_SETTLED &&
           recipe.epochs == standings->wide->recipe.epochs)
        recipe.steps *= 3;
    if (nnbi_gains_with_time(&recipe))
        recipe.steps *= stretch_to_budget(&recipe, standings);
    add(proposals, standings, recipe);
    return step <= MOST_LENGTHENINGS;
}

static bool go_on_from_caller(const nnbi_family *family, const nnbi_standings *standings,
                              size_t step, nnbi_proposals *proposals) {
    const nnbi_problem *problem = standings->problem;
    nnbi_recipe recipe = nnbi_recipe_of_call(problem);
    recipe.networks = 1;
    recipe.keeps_noisy_components = true;
    recipe.solver = NNB_LM;
    if (nnbi_settle_recipe(&recipe, problem, standings->allowance) != NNBI_SETTLED) {
        recipe.solver = NNB_SOAP;
        recipe.descent = family->descent;
        recipe.steps = family->ladder->amount * pow(3, (double)step - 1);
    }
    add(proposals, standings, recipe);
    return step <= (recipe.solver == NNB_SOAP ? MOST_LENGTHENINGS : 1);
}

/* The base goes on at another width: by LM, unless it came from minibatches and is still beyond
 * that. A goal may take far more than the usual work. */
static void add_refinement(nnbi_proposals *proposals, const nnbi_standings *standings,
                           nnbi_recipe recipe) {
    const double allowances = 10;
    const nnbi_problem *problem = standings->problem;
    const nnbi_recipe before = recipe;
    recipe.refinements++;
    recipe.keeps_noisy_components = true;
    if (recipe.parts == 1 && !problem->wanted.members)
        recipe.networks = 1;
    recipe.solver = NNB_LM;
    nnbi_settlement outcome =
        nnbi_settle_recipe(&recipe, problem, allowances * standings->allowance);
    if (outcome != NNBI_SETTLED && before.solver == NNB_SOAP) {
        recipe.solver = NNB_SOAP;
        outcome = nnbi_settle_recipe(&recipe, problem, 0);
    }
    proposals->too_costly = outcome == NNBI_TOO_COSTLY;
    if (outcome == NNBI_SETTLED)
        proposals->recipes[proposals->count++] = recipe;
}

/* Towards the goal: first as it is, and then wider and longer; the more so after a setback. */
static bool come_closer(const nnbi_family *family, const nnbi_standings *standings, size_t step,
                        nnbi_proposals *proposals) {
    const double growth = 1.2;
    proposals->base = family->solver == NNB_LM ? standings->small : standings->network;
    nnbi_recipe recipe = proposals->base->recipe;
    if (step > MOST_RESIZINGS || is_lean(standings))
        return false;
    double factor = step == 1 ? 1 : pow(growth, 1 + (double)standings->setbacks);
    recipe.shape.width = (size_t)ceil(factor * (double)recipe.shape.width);
    recipe.steps *= 2;
    add_refinement(proposals, standings, recipe);
    return true;
}

/* The ratio on its own rows at which a network should meet the goal on others. The fewer values it
 * has for each parameter, the more those flatter it. */
static double aim_for(const nnbi_problem *problem, const nnbi_recipe *recipe) {
    const double with_ample_values = 0.6, ample_a_parameter = 30;
    double values = problem->all.all_rows * (double)problem->outputs;
    double ample = ample_a_parameter * nnbi_trained_parameters(problem, recipe);
    return with_ample_values * fmin(values / ample, 1) * nnbi_safe_ratio(problem);
}

/* A network that meets the goal loses a share of its units; after a setback, half as many. */
static bool narrow(const nnbi_family *family, const nnbi_standings *standings, size_t step,
                   nnbi_proposals *proposals) {
    const double first_share = 0.25;
    (void)family;
    proposals->base = standings->best;
    nnbi_recipe recipe = proposals->base->recipe;
    if (step > MOST_RESIZINGS || recipe.shape.width <= 1)
        return false;
    double share = first_share / exp2((double)standings->setbacks);
    recipe.shape.width -= (size_t)ceil(share * (double)recipe.shape.width);
    recipe.aim = aim_for(standings->problem, &recipe);
    add_refinement(proposals, standings, recipe);
    return true;
}

static bool round_to_float(const nnbi_family *family, const nnbi_standings *standings, size_t step,
                           nnbi_proposals *proposals) {
    (void)family;
    proposals->base = standings->best;
    proposals->recipes[proposals->count] = standings->best->recipe;
    proposals->recipes[proposals->count++].in_float = true;
    return step == 1;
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

/* A deep network's were tried while its runs were short. */
static bool has_untried_units(const nnbi_standings *standings) {
    return standings->network && !nnbi_gains_with_time(&standings->network->recipe);
}

/* What no network has explained may be a signal too fine for a smooth start. */
static bool may_hide_fine_signal(const nnbi_standings *standings) {
    enum { MOST_INPUTS = 3 };
    const double large_error = 0.4;
    return standings->small && standings->small->recipe.solver == NNB_LM &&
           relative_error(standings->network) > large_error &&
           standings->problem->inputs <= MOST_INPUTS;
}

static bool has_small_network(const nnbi_standings *standings) {
    return standings->small;
}

static bool has_components(const nnbi_standings *standings) {
    return admits_network(standings) && !standings->problem->wanted.widths &&
           standings->problem->ranks[NNBI_PLAIN_COLUMNS].all > 0;
}

static bool has_evident_inputs(const nnbi_standings *standings) {
    return admits_network(standings) && standings->problem->screenings[NNBI_ALL_ROWS].evident > 0;
}

/* Much is unexplained, and there are rows enough to give each of many inputs a curve. */
static bool may_be_additive(const nnbi_standings *standings) {
    const double large_error = 0.2, fewest_inputs = 4, rows_an_input = 10;
    const nnbi_problem *problem = standings->problem;
    double inputs = (double)problem->inputs;
    return problem->encoder.most_bins > 1 && lowest_error(standings) > large_error &&
           inputs >= fewest_inputs && problem->all.all_rows >= rows_an_input * inputs;
}

/* Minibatches find a few digits at most, and need many rows. With several inputs, classes need
 * fewer: there a wide network does as well as a kernel method, and a small one does not. */
static bool suits_minibatches(const nnbi_standings *standings) {
    const double fewest_rows = 500, least_error = 0.01;
    const double fewest_rows_of_classes = 80, fewest_inputs_of_classes = 8;
    const nnbi_problem *problem = standings->problem;
    double rows = problem->all.all_rows / problem->folds.rows_a_point;
    if (!standings->small || standings->small->recipe.kept_inputs > 0)
        return true;
    if (lowest_error(standings) < least_error)
        return false;
    return rows >= fewest_rows || (problem->base_logits && rows >= fewest_rows_of_classes &&
                                   (double)problem->inputs >= fewest_inputs_of_classes);
}

static bool suits_steps(const nnbi_standings *standings) {
    return standings->problem->encoder.quantiles && suits_minibatches(standings);
}

/* Steps are for noise. With little of it, plain inputs interpolate better. */
static bool steps_leave_little_noise(const nnbi_standings *standings) {
    const double little = 0.35;
    return standings->best && standings->best->recipe.encoding == NNBI_MIXED &&
           !standings->problem->base_logits && relative_error(standings->best) < little;
}

/* Where the steps cannot be used; and where the widths that the call fixes are beyond LM. */
static bool suits_plain_wide(const nnbi_standings *standings) {
    const nnbi_problem *problem = standings->problem;
    if (!admits_network(standings) || !chooses_runs(problem))
        return false;
    if (!problem->wanted.widths)
        return !problem->encoder.quantiles && !has_components(standings) &&
               suits_minibatches(standings);
    nnbi_recipe whole = nnbi_recipe_of_call(problem);
    whole.solver = NNB_LM;
    return nnbi_settle_recipe(&whole, problem, standings->allowance) != NNBI_SETTLED;
}

/* A longer run seldom gains more than this. Steps that have lost would only overfit more. */
static bool wide_is_in_reach(const nnbi_standings *standings) {
    const double reach = 2;
    const nnbi_trial *wide = standings->wide;
    if (!wide || wide == standings->best)
        return wide;
    return wide->recipe.encoding != NNBI_MIXED &&
           relative_error(wide) <= reach * relative_error(standings->best);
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
    if (!standings->network || standings->network->recipe.parts > 1 ||
        standings->network->recipe.networks > 1 || !problem->folds.held_out)
        return false;
    if (problem->wanted.members > 0)
        return problem->wanted.members > 1;
    const nnbi_recipe *recipe = &standings->network->recipe;
    if (recipe->shape.layers == 0 || nnbi_gains_with_time(recipe))
        return false;
    return chooses_runs(problem) && relative_error(standings->network) > tiny_error;
}

static bool may_refine_small(const nnbi_standings *standings) {
    return is_refinable(standings, standings->small);
}

static bool may_refine_wide(const nnbi_standings *standings) {
    return is_refinable(standings, standings->wide) && standings->wide == standings->network;
}

static bool may_be_narrower(const nnbi_standings *standings) {
    return is_refinable(standings, standings->best) &&
           nnbi_meets_goal(standings->problem, standings->best);
}

static bool may_be_float(const nnbi_standings *standings) {
    const nnbi_problem *problem = standings->problem;
    return problem->has_free_precision && problem->wanted.type == NNB_F64 &&
           nnbi_meets_goal(problem, standings->best);
}

/* ---- The table ---- */

/* clang-format off */
/* A rung is {step, {hidden layers, width, activation}, amount}. */
static const nnbi_rung LINE[] = {{.step = 1}, {0}};
static const nnbi_rung PENALTIES[] = {
    {1, .amount = 10}, {1, .amount = 0.3}, {2, .amount = 1e-2}, {2, .amount = 1e-4},
    {3, .amount = 1e-6}, {3, .amount = 1e-9}, {0}};
static const nnbi_rung FIRST[] = {{1, {1, 10, NNB_SILU}, 300}, {0}};
static const nnbi_rung SHARP[] = {{1, {1, 40, NNB_TANH}, 0}, {2, {1, 100, NNB_TANH}, 0}, {0}};
static const nnbi_rung SHAPES[] = {
    {1, {1, 12, NNB_TANH}, 0}, {1, {1, 12, NNB_SINE}, 0}, {1, {2, 10, NNB_SILU}, 0}, {1, {1, 30, NNB_SILU}, 0},
    {2, {2, 16, NNB_TANH}, 0}, {2, {3, 12, NNB_SILU}, 0}, {2, {2, 20, NNB_SILU}, 0}, {2, {3, 20, NNB_SILU}, 0},
    {0}};
static const nnbi_rung ADDITIVE[] = {{.step = 1}, {0}};
static const nnbi_rung WIDE[] = {{1, {3, 64, NNB_RELU}, 1000}, {0}};
static const nnbi_rung WIDE_AND_LONGER[] = {{1, {3, 64, NNB_RELU}, 3000}, {0}};
static const nnbi_rung DEEP[] = {{1, {4, 64, NNB_SILU}, 1000}, {0}};
static const nnbi_rung DEEP_AND_LONGER[] = {{1, {4, 64, NNB_SILU}, 3000}, {0}};

static const nnbi_descent USUAL = {.rate = NNB_AUTOMATIC, .decay = 0.05, .input_gain = 1};
/* Noisy tables want a strong decay and small batches; exact functions want neither. */
static const nnbi_descent FOR_TABLES = {
    .rate = 0.01, .decay = 0.3, .decay_steps = 1000, .smoothing = 0.05, .input_gain = 1,
    .batches_an_epoch = 16, .least_batch = 32, .most_batch = 256};
static const nnbi_descent FOR_FUNCTIONS = {
    .rate = 0.01, .decay = 0.01, .input_gain = 0.3, .gains_with_time = true,
    .batches_an_epoch = 1, .least_batch = 256, .most_batch = 256};

const nnbi_family nnbi_families[] = {
    {"line", admits_line, climb, LINE, .solver = NNB_LM},
    {"ridge", lacks_line, climb, PENALTIES, .solver = NNB_LBFGS},
    {"units of the line", has_line, vary_units, .takes_every_step = true},
    {"deep", has_components, climb, DEEP, NNB_SOAP, .descent = &FOR_FUNCTIONS},
    {"units of the deep", has_network, vary_units, .takes_every_step = true},
    {"deep and longer", has_components, climb, DEEP_AND_LONGER, NNB_SOAP, .descent = &FOR_FUNCTIONS},
    {"small", admits_network, start_small, FIRST, .solver = NNB_LM},
    {"small by minibatches", lacks_network, climb, FIRST, NNB_SOAP, .descent = &USUAL},
    {"units", has_untried_units, vary_units, .takes_every_step = true},
    {"caution", has_small_network, .propose = vary_caution},
    {"few inputs", has_evident_inputs, keep_few_inputs, FIRST, .solver = NNB_LM},
    {"units of the few", screening_leads, vary_units, .takes_every_step = true},
    {"parts", has_part_of_model, .propose = add_networks},
    {"sharp", may_hide_fine_signal, climb, SHARP, NNB_LM, .start = NNBI_SHARP_START},
    {"additive", may_be_additive, climb, ADDITIVE, NNB_LM, .encoding = NNBI_FEW_STEPS},
    {"steps", suits_steps, climb, WIDE, NNB_SOAP, &FOR_TABLES, .encoding = NNBI_MIXED},
    {"wide", suits_plain_wide, climb, WIDE, NNB_SOAP, .descent = &USUAL},
    {"wide without steps", steps_leave_little_noise, climb, WIDE_AND_LONGER, NNB_SOAP, .descent = &USUAL},
    {"larger", admits_network, climb, SHAPES, .solver = NNB_LM},
    {"longer", wide_is_in_reach, train_longer, .continues = true},
    {"given weights", has_trained_caller, go_on_from_caller, FIRST, .descent = &USUAL},
    {"ensemble", may_be_ensemble, .propose = add_networks},
    {"closer", may_refine_small, come_closer, .solver = NNB_LM, .retries = 2, .continues = true},
    {"wide and closer", may_refine_wide, come_closer, .solver = NNB_SOAP, .continues = true},
    {"float", may_be_float, .propose = round_to_float},
    {"narrower", may_be_narrower, narrow, .retries = 2},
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
    enum { MEMBERS = 4 };       /* which remove three quarters of the variance between starts */
    enum { MIXED_MEMBERS = 6 }; /* three on each kind of input */
    if (recipe->parts > 1)
        return recipe->parts;
    if (problem->wanted.members > 0)
        return problem->wanted.members;
    if (recipe->encoding == NNBI_MIXED)
        return MIXED_MEMBERS;
    return recipe->networks > 1 ? MEMBERS : 1;
}
