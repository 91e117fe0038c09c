#include "learn/equations.h"

#include "base/error.h"
#include "base/random.h"
#include "data/bundles.h"
#include "fit/residual_report.h"
#include "learn/attempt.h"
#include "learn/resize.h"
#include "learn/solution_network.h"
#include "net/indexed.h"
#include "uncertainty/describe.h"

#include <stdio.h>

/* In the order in which they are tried. Without a history there is one stage. */
static const nnbi_method METHODS[] = {
    {{3, 16, NNB_TANH}, false, 1, NNB_LM}, {{2, 16, NNB_TANH}, false, 8, NNB_LM},
    {{1, 48, NNB_TANH}, true, 1, NNB_LM},  {{2, 24, NNB_TANH}, true, 16, NNB_LM},
    {{1, 96, NNB_TANH}, true, 1, NNB_LM},  {{3, 20, NNB_TANH}, false, 1, NNB_AUTO},
};

enum {
    PAIR = 2,
    METHOD_COUNT = sizeof METHODS / sizeof *METHODS,
    MOST_ATTEMPTS = PAIR * METHOD_COUNT
};

typedef struct {
    nnbi_pool pool;
    nnbi_problem *problem;
    nnbi_domain domain;
    nnbi_scheduler scheduler;
    nnbi_attempt attempts[MOST_ATTEMPTS];
    size_t count;
    nnbi_attempt *best;
    double budget, left;
    double *outputs[2]; /* of two solutions, on all rows */
} search;

/* ---- Agreement ---- */

/* What summed residuals leave open, such as an atom's share of an energy, is no disagreement. */
static nnb_status predict_bundles(const search *s, const nnb_model *net, double *outputs,
                                  size_t *count) {
    const nnbi_samples *all = &s->problem->all;
    NNBI_TRY(
        nnbi_agree(s->problem->host, nnbi_predict_indexed(net, &all->x, all->rows, outputs, NULL)));
    *count = 0;
    for (size_t place = 0, end; place < all->rows.count; place = end, ++*count) {
        end = nnbi_bundle_end(all, &all->rows, place);
        for (size_t k = 0; k < net->outputs; k++) {
            double sum = 0;
            for (size_t i = place; i < end; i++)
                sum += outputs[i * net->outputs + k];
            outputs[*count * net->outputs + k] = sum / (double)(end - place);
        }
    }
    return NNB_OK;
}

/* The greatest difference between two solutions, over the range that an output has in either. */
static nnb_status disagreement(const search *s, const nnb_model *a, const nnb_model *b,
                               double *found) {
    enum { GREATEST, MINUS_LEAST, DIFFERENCE, FIGURES };
    const double least_range = 1e-3; /* of an output's scale, for one that is all but constant */
    size_t count, outputs = a->outputs;
    NNBI_TRY(predict_bundles(s, a, s->outputs[0], &count));
    NNBI_TRY(predict_bundles(s, b, s->outputs[1], &count));
    *found = 0;
    for (size_t k = 0; k < outputs; k++) {
        double figures[FIGURES] = {-INFINITY, -INFINITY, 0};
        for (size_t at = k; at < count * outputs; at += outputs) {
            double first = s->outputs[0][at], second = s->outputs[1][at];
            figures[GREATEST] = fmax(figures[GREATEST], fmax(first, second));
            figures[MINUS_LEAST] = fmax(figures[MINUS_LEAST], -fmin(first, second));
            figures[DIFFERENCE] = fmax(figures[DIFFERENCE], fabs(first - second));
        }
        nnbi_extreme_of_ranks(s->problem->host, figures, FIGURES, 1);
        double range = fmax(figures[GREATEST] + figures[MINUS_LEAST],
                            least_range * a->state.scaling[NNB_OUTPUTS].scale[k]);
        *found = fmax(*found, figures[DIFFERENCE] / range);
    }
    return NNB_OK;
}

/* How far the best solution is from the nearest of the others; infinite if there are none. Or how
 * far it jumps. */
static nnb_status doubt_of_best(const search *s, double *doubt) {
    *doubt = INFINITY;
    for (const nnbi_attempt *other = s->attempts; other < s->attempts + s->count; other++) {
        double found = INFINITY;
        if (other != s->best && isfinite(other->score))
            NNBI_TRY(disagreement(s, s->best->net, other->net, &found));
        *doubt = fmin(*doubt, found);
    }
    double jump;
    NNBI_TRY(nnbi_measure_jump(&jump, &s->domain.links, &s->problem->all, s->best->net,
                               s->problem->host));
    *doubt = fmax(*doubt, jump);
    return NNB_OK;
}

/* ---- The search ---- */

static double iteration_work(const search *s, const nnb_model *net) {
    return nnbi_iteration_work(&s->domain, nnbi_size_of(net));
}

static nnb_status add_attempt(search *s, nnbi_method method) {
    const double share = 6, most_epochs = 600;
    const double iterations_a_parameter = 2.2; /* at least, however long they take */
    const double most_for_lm = 700;            /* parameters */
    const nnbi_problem *problem = s->problem;
    size_t number = s->count++;
    uint64_t seed = number == 0 ? problem->wanted.seed : nnbi_stream(problem->wanted.seed, number);
    nnbi_attempt *attempt = &s->attempts[number];
    if (!s->domain.times || method.solver != NNB_LM)
        method.stages = 1;
    *attempt = (nnbi_attempt){
        .domain = &s->domain, method, .part = 2 * number % NNBI_PARTS, .score = INFINITY};
    if (s->domain.validation.all_rows > 0)
        attempt->part = NNBI_NO_PART;
    double most_parameters = method.solver == NNB_LM ? most_for_lm : INFINITY;
    NNBI_TRY(
        nnbi_create_solution_network(&attempt->net, problem, method.shape, most_parameters, seed));
    double work = iteration_work(s, attempt->net);
    if (number == 0)
        s->left = s->budget = fmax(NNBI_PATIENCE * NNBI_SECOND,
                                   iterations_a_parameter *
                                       fmin((double)attempt->net->parameters, most_for_lm) * work);
    attempt->epochs = (int64_t)fmin(s->budget / share / work, most_epochs);
    return NNB_OK;
}

static nnb_status try_method(search *s, nnbi_method method) {
    nnbi_attempt *pair = s->attempts + s->count;
    for (size_t i = 0; i < PAIR; i++)
        NNBI_TRY(add_attempt(s, method));
    NNBI_TRY(nnbi_run_jobs(&s->scheduler, nnbi_make_attempt, pair, PAIR));
    for (nnbi_attempt *attempt = pair; attempt < pair + PAIR; attempt++) {
        s->left -= attempt->work;
        if (!s->best || attempt->score < s->best->score)
            s->best = attempt;
    }
    return NNB_OK;
}

/* LM's model of the cost fails at a kink. */
static bool suits_lm(const nnb_spec *wanted) {
    for (size_t l = 0; l + 2 < nnbi_max(wanted->n_layers, 3); l++) {
        const nnbi_activation *g = nnbi_activation_of(
            wanted->hidden_activations ? wanted->hidden_activations[l] : wanted->hidden);
        if (g && g->smoothness <= NNBI_KINKED)
            return false;
    }
    return true;
}

/* The dearer the attempts have been, the more doubt it takes to make others. */
static bool needs_more_attempts(const search *s, double doubt) {
    const double agreement = 1e-3, doubt_a_budget = 0.1;
    double spent = 1 - s->left / s->budget;
    return !s->scheduler.stopped && spent < 0.5 && doubt > fmax(agreement, doubt_a_budget * spent);
}

static nnb_status make_attempts(search *s) {
    double doubt = INFINITY;
    for (const nnbi_method *method = METHODS; method < METHODS + METHOD_COUNT; method++) {
        if (s->count > 0 && !needs_more_attempts(s, doubt))
            break;
        if ((method->solver == NNB_LM) != suits_lm(&s->problem->wanted))
            continue;
        NNBI_TRY(try_method(s, *method));
        NNBI_TRY(doubt_of_best(s, &doubt));
    }
    if (isinf(s->best->score))
        return NNBI_FAIL(NNB_DIVERGED,
                         "every attempt diverged: the residuals may be NaN or infinite "
                         "where the outputs are near 0");
    return NNB_OK;
}

static void list_attempts(const search *s) {
    nnb_trial *listed = s->problem->options.trials;
    for (size_t t = 0; listed && t < s->count; t++) {
        const nnbi_attempt *a = &s->attempts[t];
        listed[t] = (nnb_trial){.error = NAN,
                                .work = a->work,
                                .goal_ratio = NAN,
                                .complete = isfinite(a->score),
                                .chosen = a == s->best};
        if (isfinite(a->score))
            listed[t].error = nnbi_residual_error(a->held_out, s->problem->all.own.count);
        (void)snprintf(listed[t].recipe, sizeof listed[t].recipe,
                       "%zu x %zu units, %s%s, in %zu stages", a->net->depth - 1, a->net->widths[1],
                       nnb_solver_name(a->report.solver), a->method.sharp ? ", sharp start" : "",
                       a->method.stages);
    }
}

/* The best attempt's network, as wide as the call and that limit allow. */
static nnb_status widen_best(const search *s, double most_parameters, nnb_model **wider) {
    const nnbi_problem *problem = s->problem;
    NNBI_TRY(nnbi_create_solution_network(wider, problem, s->best->method.shape, most_parameters,
                                          problem->wanted.seed));
    return nnbi_resize_network(*wider, s->best->net, &problem->all, problem->host);
}

static nnb_status make_model(search *s, nnb_model **model) {
    const nnbi_problem *problem = s->problem;
    NNBI_TRY(widen_best(s, INFINITY, model));
    nnbi_copy_units(*model, problem->units[NNBI_PLAIN_COLUMNS]);
    (*model)->state.fits = 1;
    nnbi_description description = {problem->host, &problem->options, &problem->all,
                                    .by_minibatches = false};
    return nnbi_describe(*model, &description, false, &(double){0});
}

/* The best attempt goes on with all rows, and with more of the units that it was given. */
static nnb_status finish_best(search *s) {
    const double most_epochs = 500, most_for_lm = 1200; /* parameters */
    nnbi_attempt *best = s->best;
    double work = fmax(s->left, s->budget / 3);
    best->epochs = (int64_t)fmin(work / iteration_work(s, best->net), most_epochs);
    best->unknown_std = nnbi_allocate(&s->pool, s->problem->all.own.unknown_count, sizeof(double));
    NNBI_TRY(nnbi_agree(s->problem->host, s->pool.status));
    if (best->method.solver == NNB_LM) {
        nnb_model *wider = NULL;
        nnb_status status = widen_best(s, most_for_lm, &wider);
        nnb_free(status == NNB_OK ? best->net : wider);
        NNBI_TRY(status);
        best->net = wider;
    }
    best->part = NNBI_NO_PART;
    return nnbi_run_jobs(&s->scheduler, nnbi_finish_attempt, best, 1);
}

static nnb_status finish(search *s, nnb_model **model, nnb_fit_report *report) {
    nnbi_problem *problem = s->problem;
    const nnbi_attempt *best = s->best;
    const nnb_residuals *own = &problem->options.residuals;
    double doubt;
    nnbi_residual_figures *seen = nnbi_allocate(&s->pool, 2 * own->count, sizeof *seen);
    list_attempts(s);
    NNBI_TRY(finish_best(s));
    NNBI_TRY(doubt_of_best(s, &doubt));
    NNBI_TRY(make_model(s, model));
    problem->all.own.unknowns = best->unknowns;
    NNBI_TRY(nnbi_measure_residuals(seen, &problem->all, *model, NNBI_ALL_OUTPUTS, problem->host));
    if (problem->host->broken)
        return NNB_IO_ERROR;
    *report = best->report;
    report->stop = s->scheduler.stopped ? NNB_STOP_CALLBACK : report->stop;
    report->threads =
        report->threads > s->scheduler.threads ? report->threads : s->scheduler.threads;
    report->trials = (int)s->count;
    report->held_out_rows = (int64_t)best->held_out_rows;
    report->relative_error = doubt;
    nnbi_report_residuals(own, seen, best->held_out, report);
    nnbi_give_unknowns(own, best->unknowns, best->unknown_std);
    return NNB_OK;
}

nnb_status nnbi_solve_equations(nnbi_problem *problem, nnb_matrix x, nnb_matrix y,
                                nnb_model **model, nnb_fit_report *report) {
    search s = {.problem = problem, .scheduler = {.problem = problem}};
    NNBI_TRY(nnbi_study_domain(&s.domain, problem, x, y));
    for (size_t i = 0; i < 2; i++)
        s.outputs[i] = nnbi_allocate_scratch(&s.pool, problem->all.rows.count * problem->outputs,
                                             sizeof(double));
    nnb_status status = nnbi_agree(problem->host, s.pool.status);
    if (status == NNB_OK)
        status = make_attempts(&s);
    if (status == NNB_OK)
        status = finish(&s, model, report);
    for (size_t t = 0; t < s.count; t++)
        nnbi_free_attempt(&s.attempts[t]);
    nnbi_free_pool(&s.pool);
    return status;
}
