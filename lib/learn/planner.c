#include "learn/planner.h"

#include "base/error.h"
#include "learn/goal.h"

/* ---- The budget ---- */

/* The seconds for a wide network, whose products run faster than they are counted. */
static const double PATIENCE_FOR_WIDE = 21;

/* The budgets that a goal may take in all. */
static const double BUDGETS_FOR_GOAL = 10;

/* Shares of the budget. A call that fixes the widths has fewer trials, and each gets more. */
static const double TRIAL_SHARE = 1.0 / 10, TRIAL_SHARE_OF_FIXED_WIDTHS = 1.0 / 4;
static const double LEAST_FINAL_SHARE = 1.0 / 6, MOST_FINAL_SHARE = 1.0 / 4;

/* More values support a larger network and a closer fit, so the budget grows as their root: from 4
 * seconds for 100. It levels off at what a user will wait for, and then grows with the cells, since
 * every pass over them does. */
static double budget_for(const nnbi_problem *problem) {
    const double fewest_values = 100, seconds_for_fewest = 4;
    const double seconds_a_million_cells = 20;
    const double seconds_a_million_bins = 3; /* to find their components, again and again */
    const double values_a_class = 8; /* since wide networks take as long on few rows as on many */
    double rows = problem->all.all_rows, targets = (double)problem->all.y.cols, extra = 0;
    double values = rows * (problem->base_logits ? values_a_class : 1);
    size_t components = problem->ranks[NNBI_PLAIN_COLUMNS].signal;
    if (components > 0) {
        extra = seconds_a_million_bins * rows * targets / 1e6;
        targets = (double)components;
        values *= targets;
    }
    double seconds = seconds_for_fewest * sqrt(fmax(values / fewest_values, 1));
    double for_cells = seconds_a_million_cells * rows * ((double)problem->inputs + targets) / 1e6;
    return NNBI_SECOND * (fmin(seconds, fmax(NNBI_PATIENCE, for_cells)) + extra);
}

void nnbi_start_planner(nnbi_planner *planner, const nnbi_problem *problem) {
    double share = problem->wanted.widths ? TRIAL_SHARE_OF_FIXED_WIDTHS : TRIAL_SHARE;
    planner->scheduler.problem = problem;
    planner->budget = budget_for(problem);
    planner->standings =
        (nnbi_standings){problem, .allowance = share * planner->budget, .left = planner->budget,
                         .reserve = fmax(PATIENCE_FOR_WIDE * NNBI_SECOND - planner->budget, 0),
                         .for_goal = (BUDGETS_FOR_GOAL - 1) * planner->budget};
}

double nnbi_final_allowance(const nnbi_planner *planner, const nnbi_recipe *recipe) {
    double left = nnbi_work_left(&planner->standings, recipe);
    if (recipe->solver == NNB_SOAP)
        return left;
    if (recipe->refinements > 0)
        return fmin(fmax(left, LEAST_FINAL_SHARE * planner->budget), planner->budget);
    return fmin(fmax(left, LEAST_FINAL_SHARE * planner->budget),
                MOST_FINAL_SHARE * planner->budget);
}

/* At most, for the networks that `base` does not bring. */
static double trial_work(const nnbi_problem *problem, const nnbi_recipe *recipe,
                         const nnbi_trial *base) {
    size_t runs = problem->folds.count * (recipe->networks - nnbi_ready_networks(recipe, base));
    return (double)runs *
           nnbi_run_work(problem, recipe, nnbi_trial_rows(problem, recipe), (double)recipe->epochs);
}

/* What must be left if it wins: a whole run for each network by minibatches, and else a share. */
static double final_work(const nnbi_planner *planner, const nnbi_recipe *recipe) {
    const nnbi_problem *problem = planner->standings.problem;
    if (recipe->solver != NNB_SOAP)
        return LEAST_FINAL_SHARE * planner->budget;
    return (double)nnbi_final_networks(problem, recipe) *
           nnbi_run_work(problem, recipe, problem->all.all_rows, (double)recipe->epochs);
}

/* The caller's runs and widths are the caller's choice of time; and something must be tried. */
static bool is_owed(const nnbi_planner *planner, const nnbi_recipe *recipe, size_t step) {
    const nnbi_standings *standings = &planner->standings;
    if (recipe->solver == NNB_AUTO || !standings->best)
        return true;
    if (step > 1 || !standings->problem->wanted.widths)
        return false;
    return !standings->network || recipe->start == NNBI_CALLERS_START;
}

/* ---- The comparison ---- */

double nnbi_advantage(const nnbi_problem *problem, const nnbi_verdict *verdict,
                      const nnbi_verdict *other, double doublings) {
    /* A doubling costs the user time in every prediction. Among few rows it also has a good chance
     * to win by luck, and the standard error is itself uncertain. */
    const double price_of_time = 0.005, price_of_luck = 0.5, errors = 0.3, errors_of_luck = 10;
    double rows =
        problem->folds.held_out ? problem->folds.all_rows / problem->folds.rows_a_point : INFINITY;
    if (problem->base_logits) /* a tempered probability cannot go as wrong as a curve can */
        rows *= 3;
    double price = (price_of_time + price_of_luck / rows) * doublings;
    double chance = (errors + errors_of_luck / rows) * nnbi_standard_error(problem, verdict, other);
    return other->score - verdict->score - price - chance;
}

/* From the other's size. Parts that share fixed widths are free, and so is a fixed ensemble. */
static double doublings_over(const nnbi_problem *problem, const nnbi_recipe *recipe,
                             const nnbi_recipe *other) {
    const double most_doublings = 3; /* beyond which a model is simply large */
    double ratio =
        nnbi_trained_parameters(problem, recipe) / nnbi_trained_parameters(problem, other);
    if (!problem->wanted.members && recipe->parts == 1)
        ratio *= (double)recipe->networks;
    if (!problem->wanted.members && other->parts == 1)
        ratio /= (double)other->networks;
    return fmax(fmin(log2(ratio), most_doublings), -most_doublings);
}

/* On a few thousand rows of classes, wide networks differ much between starts, and the final model
 * has three times as many as a trial can afford. That lowers its score by about this much. */
static double promise_of(const nnbi_problem *problem, const nnbi_recipe *recipe) {
    const double promise = 0.03, few_rows = 3000;
    if (recipe->encoding != NNBI_MIXED || !problem->base_logits || problem->wanted.members > 0)
        return 0;
    return promise * fmin(sqrt(few_rows / problem->all.all_rows), 1);
}

static double prediction_work(const nnbi_problem *problem, const nnbi_recipe *recipe) {
    return (double)nnbi_final_networks(problem, recipe) * nnbi_prediction_work(problem, recipe);
}

/* On the folds that the trial has had. To meet the goal comes first, and then to be cheap. */
static double advantage_over(const nnbi_problem *problem, const nnbi_trial *trial,
                             const nnbi_trial *other, bool early) {
    bool meets = nnbi_meets_goal(problem, trial), other_meets = nnbi_meets_goal(problem, other);
    if (!early && meets != other_meets)
        return meets ? INFINITY : -INFINITY;
    if (!early && meets)
        return prediction_work(problem, &other->recipe) - prediction_work(problem, &trial->recipe);
    double doublings = doublings_over(problem, &trial->recipe, &other->recipe);
    if (!early && trial->recipe.refinements + other->recipe.refinements > 0)
        return nnbi_advantage(problem, &trial->by_goal, &other->by_goal, doublings);
    double promise = promise_of(problem, &trial->recipe) - promise_of(problem, &other->recipe);
    return promise + nnbi_advantage(problem, early ? &trial->early : &trial->verdict,
                                    early ? &other->early : &other->verdict, doublings);
}

/* Makes the trial the champion, if it pays. */
static bool challenge(const nnbi_problem *problem, const nnbi_trial *trial,
                      const nnbi_trial **champion) {
    bool pays = !*champion || advantage_over(problem, trial, *champion, false) > 0;
    if (pays)
        *champion = trial;
    return pays;
}

static const nnbi_trial **champion_of_kind(nnbi_standings *standings, const nnbi_recipe *recipe) {
    if (recipe->solver == NNB_SOAP)
        return &standings->wide;
    bool is_line = nnbi_is_line(recipe) && recipe->start != NNBI_CALLERS_START;
    return is_line ? &standings->line : &standings->small;
}

/* Either may be NULL. */
static const nnbi_trial *better_of(const nnbi_problem *problem, const nnbi_trial *holder,
                                   const nnbi_trial *other) {
    if (other)
        challenge(problem, other, &holder);
    return holder;
}

/* ---- The loop ---- */

/* The climb of one family. */
typedef struct {
    const nnbi_family *family;
    size_t step;
    const nnbi_trial *best; /* that the next step must beat to pay */
    nnbi_trial *trials;     /* of this step */
    size_t count;
    bool too_costly;
} climb;

static bool was_tried(const nnbi_planner *planner, const nnbi_recipe *recipe) {
    for (size_t t = 0; t < planner->trial_count; t++)
        if (nnbi_same_recipe(&planner->trials[t].recipe, recipe))
            return true;
    return false;
}

static bool is_dearer_than_needed(const nnbi_standings *standings, const nnbi_recipe *recipe) {
    const nnbi_problem *problem = standings->problem;
    return nnbi_meets_goal(problem, standings->best) &&
           prediction_work(problem, recipe) >= prediction_work(problem, &standings->best->recipe);
}

static nnb_status start_trials(nnbi_planner *planner, climb *c, const nnbi_proposals *proposals) {
    const nnbi_problem *problem = planner->standings.problem;
    double taken = 0; /* by this step's trials */
    const nnbi_trial *best = planner->standings.best;
    double kept_for_best = best ? final_work(planner, &best->recipe) : 0;
    c->trials = planner->trials + planner->trial_count;
    c->count = 0;
    c->too_costly = proposals->too_costly;
    for (size_t i = 0; i < proposals->count && planner->trial_count < NNB_MOST_TRIALS; i++) {
        const nnbi_recipe *recipe = &proposals->recipes[i];
        if (was_tried(planner, recipe) || is_dearer_than_needed(&planner->standings, recipe))
            continue;
        double work = trial_work(problem, recipe, proposals->base);
        double left = nnbi_work_left(&planner->standings, recipe) - taken;
        if (work + fmax(final_work(planner, recipe), kept_for_best) > left &&
            !is_owed(planner, recipe, c->step)) {
            c->too_costly = true;
            continue;
        }
        taken += work;
        planner->trial_count++;
        NNBI_TRY(nnbi_start_trial(&c->trials[c->count++], problem, recipe, proposals->base));
    }
    return NNB_OK;
}

/* A trial with twice the error of another, on their first folds, gets no more. */
static void drop_hopeless(nnbi_planner *planner, const climb *c) {
    const double hopeless = 0.7; /* in the logarithm of the error */
    const nnbi_problem *problem = planner->standings.problem;
    for (nnbi_trial *trial = c->trials; trial < c->trials + c->count; trial++)
        for (size_t i = 0; i <= c->count && !trial->dropped; i++) {
            const nnbi_trial *rival = i < c->count ? &c->trials[i] : c->best;
            if (rival && !rival->dropped && rival != trial && !nnbi_meets_goal(problem, trial))
                trial->dropped = advantage_over(problem, rival, trial, true) > hopeless;
        }
}

static nnb_status run_trials(nnbi_planner *planner, const climb *c) {
    size_t folds = planner->standings.problem->folds.count, first_folds = nnbi_divide_up(folds, 3);
    if (first_folds < folds) {
        NNBI_TRY(nnbi_advance_trials(&planner->scheduler, c->trials, c->count, first_folds));
        drop_hopeless(planner, c);
    }
    return nnbi_advance_trials(&planner->scheduler, c->trials, c->count, folds);
}

/* Returns whether the step paid. */
static bool rank_trials(nnbi_planner *planner, climb *c) {
    nnbi_standings *standings = &planner->standings;
    bool paid = false;
    for (const nnbi_trial *trial = c->trials; trial < c->trials + c->count; trial++) {
        standings->left -= trial->work;
        if (trial->dropped)
            continue;
        paid |= challenge(standings->problem, trial, &c->best);
        challenge(standings->problem, trial, champion_of_kind(standings, &trial->recipe));
    }
    /* The small one is the luckiest of many trials, so it is the one to prove itself. */
    standings->network = better_of(standings->problem, standings->wide, standings->small);
    standings->best = better_of(standings->problem, standings->line, standings->network);
    if (standings->best && standings->best->recipe.start != NNBI_CALLERS_START)
        planner->fresh = standings->best;
    return paid;
}

/* Until there is a winner, a stopped fit falls back on the networks of any trial. */
static void release_losers(nnbi_planner *planner, const climb *c) {
    const nnbi_standings *standings = &planner->standings;
    for (nnbi_trial *t = planner->trials; t < planner->trials + planner->trial_count; t++)
        if (standings->best && t != standings->line && t != standings->small &&
            t != standings->wide && t != c->best && t != planner->fresh)
            nnbi_release_trial(t);
}

/* A step pays if it beats the trial that it builds on, or else the best of its kind. The caller's
 * weights start from nothing. */
static const nnbi_trial *first_rival(nnbi_standings *standings, const nnbi_proposals *proposals) {
    const nnbi_recipe *recipe = proposals->recipes;
    if (proposals->base)
        return proposals->base;
    return recipe->start == NNBI_CALLERS_START ? NULL : *champion_of_kind(standings, recipe);
}

static nnb_status climb_ladder(nnbi_planner *planner, const nnbi_family *family) {
    climb c = {family, .step = 1};
    planner->standings.setbacks = 0;
    for (bool going = true; going && !planner->scheduler.stopped; c.step++) {
        nnbi_proposals proposals = {.count = 0};
        if (!family->propose(family, &planner->standings, c.step, &proposals))
            break;
        if (!c.best && proposals.count > 0)
            c.best = first_rival(&planner->standings, &proposals);
        NNBI_TRY(start_trials(planner, &c, &proposals));
        NNBI_TRY(run_trials(planner, &c));
        bool paid = rank_trials(planner, &c), was_known = c.count == 0 && !c.too_costly;
        bool was_gaining = (c.step > 1 || family->continues) && (paid || c.count == 0);
        if (was_gaining && c.too_costly && c.best && !family->takes_every_step)
            planner->trials[c.best - planner->trials].out_of_budget = true;
        release_losers(planner, &c);
        bool is_setback = !paid && (!was_known || family->retries > 0);
        planner->standings.setbacks += is_setback;
        going = planner->standings.setbacks <= family->retries || family->takes_every_step;
    }
    return NNB_OK;
}

nnb_status nnbi_climb_ladders(nnbi_planner *planner) {
    for (const nnbi_family *family = nnbi_families; family->name; family++)
        if (family->applies(&planner->standings))
            NNBI_TRY(climb_ladder(planner, family));
    if (!planner->standings.best && !planner->scheduler.stopped)
        return NNBI_FAIL(NNB_DIVERGED, "every candidate diverged");
    return NNB_OK;
}

void nnbi_free_planner(nnbi_planner *planner) {
    for (size_t t = 0; planner && t < planner->trial_count; t++)
        nnbi_release_trial(&planner->trials[t]);
    nnbi_delete(planner);
}
