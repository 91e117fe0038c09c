/* Least squares on the residuals as they come has three easy ways out: to give up a few conditions
 * for many equations, to solve late times before the early ones that decide them, and to bend
 * between the points. So an attempt divides each residual by its size, gives the conditions a share
 * of the weight, can let a history grow from its start, and takes a penalty from its held-out
 * errors. */
#include "learn/attempt.h"

#include "base/error.h"
#include "fit/run.h"
#include "learn/network.h"
#include "net/indexed.h"
#include "objective/residual_block.h"
#include "objective/subsample.h"

#include <string.h>

double nnbi_iteration_work(const nnbi_domain *domain, nnbi_network_size size) {
    const nnbi_samples *all = &domain->problem->all;
    double p = size.parameters, rows = all->all_rows;
    double directions = (double)nnbi_directions(&all->own, (size_t)size.inputs);
    double jet = (1 + all->own.order * directions) * (p + 25 * size.units);
    double measured =
        all->without_targets ? 0 : size.outputs * (double)nnbi_measured_an_output(all);
    double residuals = rows * (measured + all->equations.a_row);
    double run = (double)nnbi_subsample_run(p, residuals, size.depth > 1);
    double reversed = all->own.summed ? (double)all->own.count : all->equations.a_row;
    double passes = rows * jet * (4 + (6 + 2 * reversed) / run);
    return 2e5 + passes + nnbi_lm_matrix_work(size, residuals, false);
}

/* What a job holds while it runs. */
typedef struct {
    nnbi_pool pool;
    nnbi_attempt *attempt;
    const nnbi_problem *problem;
    nnbi_runner *runner;
    nnbi_samples seen, unseen;
    nnbi_equations equations;
    double *weights, *factors;
    size_t *index;
    nnbi_residual_figures *figures; /* on the rows that it sees */
} solving;

static nnb_status start_solving(solving *s, nnbi_attempt *attempt, nnbi_runner *runner) {
    const nnbi_samples *all = &attempt->domain->problem->all;
    *s = (solving){.attempt = attempt, .problem = attempt->domain->problem, .runner = runner};
    s->weights = nnbi_allocate(&s->pool, all->x.rows, sizeof *s->weights);
    s->index = nnbi_allocate_scratch(&s->pool, 2 * all->rows.count, sizeof *s->index);
    s->factors = nnbi_allocate(&s->pool, 2 * all->own.count, sizeof *s->factors);
    s->figures = nnbi_allocate(&s->pool, 2 * all->own.count, sizeof *s->figures);
    s->equations = all->equations;
    s->equations.factors = s->factors;
    return nnbi_agree(runner->host, s->pool.status);
}

/* It sees the rows up to that time which are not in its part. */
static void choose_rows(solving *s, double time) {
    const nnbi_domain *domain = s->attempt->domain;
    const nnbi_samples *all = &s->problem->all;
    size_t *unseen = s->index + all->rows.count;
    s->seen = s->unseen = *all;
    s->seen.rows = (nnbi_rows){s->index, 0, 0};
    s->unseen.rows = (nnbi_rows){unseen, 0, 0};
    for (size_t i = 0; i < all->rows.count; i++) {
        size_t row = nnbi_row_at(&all->rows, i), part = domain->parts[row];
        bool is_reached = !domain->times || domain->times[row] <= time;
        bool is_held_out = is_reached && part == s->attempt->part && part != NNBI_NO_PART;
        bool is_seen = is_reached && !is_held_out;
        s->weights[row] = is_seen ? nnbi_row_weight(all, row) / all->weight_factor : 0;
        if (is_seen)
            s->index[s->seen.rows.count++] = row;
        if (is_held_out)
            unseen[s->unseen.rows.count++] = row;
    }
    nnbi_count_samples(&s->seen, s->runner->host);
    nnbi_count_samples(&s->unseen, s->runner->host);
    if (domain->validation.all_rows > 0)
        s->unseen = domain->validation;
    s->seen.own.unknowns = s->unseen.own.unknowns = s->attempt->unknowns;
}

static nnb_status measure(const solving *s, const nnbi_samples *samples,
                          nnbi_residual_figures *figures) {
    return nnbi_measure_residuals(figures, samples, s->attempt->net, NNBI_ALL_OUTPUTS,
                                  s->runner->host);
}

static double size_of(const nnbi_residual_figures *f) {
    double size = sqrt(f->squared_sizes / f->bundles);
    return isnormal(size) ? size : 1;
}

static nnb_status balance_residuals(const solving *s) {
    const double conditions_share = 0.1; /* of the weight of all other rows; more slows LM down */
    size_t count = s->seen.own.count;
    NNBI_TRY(measure(s, &s->seen, s->figures));
    double bundles[2] = {0}; /* of equations, and of conditions */
    for (size_t at = 0; at < 2 * count; at++)
        bundles[at / count] = fmax(bundles[at / count], s->figures[at].bundles);
    double emphasis = sqrt(conditions_share * fmax(bundles[0] / fmax(bundles[1], 1), 1));
    for (size_t at = 0; at < 2 * count; at++)
        s->factors[at] =
            s->attempt->balance * (at < count ? 1 : emphasis) / size_of(&s->figures[at]);
    return NNB_OK;
}

static nnb_status run(const solving *s, int64_t epochs) {
    nnbi_attempt *attempt = s->attempt;
    const nnbi_samples *all = &s->problem->all;
    const nnb_model *net = attempt->net;
    if (s->runner->scheduler->stopped || !(s->seen.total_weight > 0))
        return NNB_OK;
    nnb_fit_options options = nnbi_options_of(s->runner);
    options.architecture = NULL;
    options.validation_x = options.validation_y = NNB_NONE;
    options.scale = 0;
    options.weights = nnb_rows(s->weights, all->x.rows, 1);
    options.residuals.unknowns = attempt->unknowns;
    options.residuals.unknown_std = all->own.unknown_std ? attempt->unknown_std : NULL;
    options.residuals.residual_rms = NULL;
    if (attempt->method.solver == NNB_LM) {
        options.solver = NNB_LM;
        options.epochs = epochs;
        options.lambda = attempt->lambda;
    }
    nnbi_run_terms terms = {
        .weights_only = true, .damping = &attempt->damping, .equations = &s->equations};
    nnb_status status =
        nnbi_run_fit(s->runner->host, attempt->net, all->x,
                     all->without_targets ? NNB_NONE : all->y, &options, terms, &attempt->report);
    double share = s->seen.all_rows / all->all_rows;
    attempt->work += share * (double)attempt->report.epochs *
                     nnbi_iteration_work(attempt->domain, nnbi_size_of(net));
    if (attempt->report.stop == NNB_STOP_CALLBACK) /* perhaps on another rank */
        s->runner->scheduler->stopped = true;
    return status;
}

/* The mean square of the targets' errors, in the units of the loss; 0 if there are none. */
static nnb_status misfit_of_targets(const solving *s, const nnbi_samples *samples, double *misfit) {
    const nnb_model *net = s->attempt->net;
    const nnbi_scaling *units = &net->state.scaling[NNB_OUTPUTS];
    *misfit = 0;
    if (samples->without_targets)
        return NNB_OK;
    nnbi_pool pool = {0};
    double *outputs =
        nnbi_allocate_scratch(&pool, samples->rows.count * net->outputs, sizeof *outputs);
    nnb_status status = pool.status;
    if (status == NNB_OK)
        status = nnbi_predict_indexed(net, &samples->x, samples->rows, outputs, NULL);
    double sums[2] = {0};
    for (size_t at = 0; status == NNB_OK && at < samples->rows.count * net->outputs; at++) {
        size_t row = nnbi_row_at(&samples->rows, at / net->outputs), k = at % net->outputs;
        if (!nnbi_is_measured(samples, row, k))
            continue;
        double error = (nnbi_compressed(units, k, outputs[at]) -
                        nnbi_compressed(units, k, nnbi_get(&samples->y, row, k))) *
                       units->inverse[k];
        if (samples->has_sigma)
            error /= nnbi_scaled_sigma(samples, units, row, k);
        sums[0]++;
        sums[1] += error * error;
    }
    nnbi_free_pool(&pool);
    nnbi_sum_ranks(s->runner->host, sums, 2);
    *misfit = sums[1] / fmax(sums[0], 1);
    return nnbi_agree(s->runner->host, status);
}

/* The mean square of the held-out errors, in the units of the loss at the first balance. */
static nnb_status held_out_variance(const solving *s, double *variance) {
    double squares = 0, residuals = 0;
    NNBI_TRY(misfit_of_targets(s, &s->unseen, variance));
    NNBI_TRY(measure(s, &s->unseen, s->figures));
    for (size_t c = 0; c < s->unseen.own.count; c++) {
        squares += pow(s->factors[c], 2) * s->figures[c].squares;
        residuals += s->figures[c].bundles;
    }
    double rise = s->attempt->balance / s->attempt->domain->target_precision;
    *variance += squares / fmax(residuals, 1) / (rise * rise);
    return NNB_OK;
}

/* A share of the λ that the evidence would choose for noise of that variance. More would smear a
 * shock, and flatten a sharp start. */
static double penalty_for(const solving *s, double variance) {
    const nnb_model *net = s->attempt->net;
    double determined = fmin((double)net->parameters, s->seen.all_rows / 2);
    double share = s->attempt->method.sharp ? 0.001 : 0.1;
    double lambda = share * determined * variance / nnbi_squared_weights(net, net->state.weights);
    return isfinite(lambda) ? lambda : 0;
}

/* The penalty falls with the held-out errors, and rises where the network bends between points. */
static nnb_status run_with_penalty(const solving *s, int64_t epochs) {
    enum { PERIOD = 25 };
    const double settled = 1.5,
                 enough = 1e-12; /* to tell a solution; the last run adds the digits */
    nnbi_attempt *attempt = s->attempt;
    if (attempt->method.solver != NNB_LM || s->unseen.all_rows == 0)
        return run(s, epochs);
    for (; epochs > 0 && !s->runner->scheduler->stopped; epochs -= PERIOD) {
        double before = attempt->lambda, variance;
        NNBI_TRY(run(s, epochs < PERIOD ? epochs : PERIOD));
        NNBI_TRY(held_out_variance(s, &variance));
        attempt->lambda = penalty_for(s, variance);
        bool is_settled =
            attempt->lambda <= settled * before && before <= settled * attempt->lambda;
        if (variance < enough || (is_settled && attempt->report.stop == NNB_STOP_CONVERGED))
            break;
    }
    return NNB_OK;
}

/* The early stages take half of the work, since they have fewer rows. */
static nnb_status grow(solving *s) {
    int64_t stages = (int64_t)s->attempt->method.stages, epochs = s->attempt->epochs;
    for (int64_t stage = 1; stage <= stages; stage++) {
        choose_rows(s, (double)stage / (double)stages);
        NNBI_TRY(balance_residuals(s));
        NNBI_TRY(run_with_penalty(s, stage == stages && stages > 1 ? epochs / 2 : epochs / stages));
    }
    return NNB_OK;
}

/* The mean square of some residuals over their sizes. Each residual counts alike. */
static double relative_misfit(const nnbi_residual_figures *figures, size_t count) {
    double sum = 0, kinds = 0;
    for (const nnbi_residual_figures *f = figures; f < figures + count; f++)
        if (f->bundles > 0) {
            sum += f->squares / f->bundles / pow(size_of(f), 2);
            kinds++;
        }
    return sum / fmax(kinds, 1);
}

/* An equation is a law, so it gains weight until it is as good as exact beside the targets' noise,
 * or until the held-out targets contradict it. */
static nnb_status balance_with_targets(const solving *s) {
    enum { MOST_RISES = 4 };
    const double rise = 10, contradiction = 2, negligible = 1e-3;
    nnbi_attempt *attempt = s->attempt;
    double least_held_out = INFINITY;
    for (size_t rises = 0;; rises++) {
        double own, held_out;
        NNBI_TRY(misfit_of_targets(s, &s->seen, &own));
        NNBI_TRY(misfit_of_targets(s, &s->unseen, &held_out));
        NNBI_TRY(measure(s, &s->seen, s->figures));
        double of_equations =
            pow(attempt->balance, 2) * relative_misfit(s->figures, 2 * s->seen.own.count);
        bool is_contradicted = held_out > contradiction * least_held_out;
        least_held_out = fmin(least_held_out, held_out);
        if (!is_contradicted && (rises == MOST_RISES || !(of_equations > negligible * own)))
            return NNB_OK;
        attempt->balance *= is_contradicted ? 1 / rise : rise;
        NNBI_TRY(balance_residuals(s));
        NNBI_TRY(run_with_penalty(s, attempt->epochs / MOST_RISES));
        if (is_contradicted)
            return NNB_OK;
    }
}

static nnb_status judge(const solving *s) {
    nnbi_attempt *attempt = s->attempt;
    size_t count = s->seen.own.count;
    const nnbi_samples *judged = s->unseen.all_rows > 0 ? &s->unseen : &s->seen;
    double of_targets;
    NNBI_TRY(measure(s, &s->seen, s->figures));
    NNBI_TRY(measure(s, &s->unseen, attempt->held_out));
    NNBI_TRY(misfit_of_targets(s, judged, &of_targets));
    double of_residuals =
        relative_misfit(judged == &s->seen ? s->figures : attempt->held_out, count) +
        relative_misfit(s->figures + count, count);
    double jump;
    NNBI_TRY(nnbi_measure_jump(&jump, &attempt->domain->links, &s->problem->all, attempt->net,
                               s->runner->host));
    of_residuals += jump * jump;
    attempt->held_out_rows = s->unseen.all_rows;
    attempt->score = sqrt(of_residuals + of_targets / pow(attempt->domain->target_precision, 2));
    return NNB_OK;
}

static nnb_status solve(solving *s) {
    nnbi_attempt *attempt = s->attempt;
    const nnb_residuals *own = &s->problem->all.own;
    attempt->held_out = nnbi_allocate(&attempt->pool, 2 * own->count, sizeof *attempt->held_out);
    if (own->unknown_count > 0)
        attempt->unknowns = nnbi_allocate(&attempt->pool, own->unknown_count, sizeof(double));
    NNBI_TRY(nnbi_agree(s->runner->host, attempt->pool.status));
    for (size_t u = 0; u < own->unknown_count; u++)
        attempt->unknowns[u] = own->unknowns[u];
    if (attempt->method.sharp)
        nnbi_sharpen(attempt->net);
    attempt->balance = attempt->domain->target_precision;
    NNBI_TRY(grow(s));
    if (!s->seen.without_targets)
        NNBI_TRY(balance_with_targets(s));
    return judge(s);
}

nnb_status nnbi_make_attempt(void *attempts, size_t index, nnbi_runner *runner) {
    nnbi_attempt *attempt = (nnbi_attempt *)attempts + index;
    solving s;
    nnb_status status = start_solving(&s, attempt, runner);
    if (status == NNB_OK)
        status = solve(&s);
    nnbi_free_pool(&s.pool);
    if (status == NNB_DIVERGED || isnan(attempt->score))
        attempt->score = INFINITY;
    return status == NNB_DIVERGED ? NNB_OK : status;
}

/* Beside targets, one factor keeps the balance that the attempt found. */
static nnb_status finish(solving *s) {
    size_t count = s->problem->all.own.count;
    choose_rows(s, 1);
    NNBI_TRY(measure(s, &s->seen, s->figures));
    nnbi_residual_figures equations = {0};
    for (size_t c = 0; c < count; c++) {
        equations.bundles += s->figures[c].bundles;
        equations.squared_sizes += s->figures[c].squared_sizes;
    }
    double former = s->attempt->balance / size_of(&equations);
    double factor = s->seen.without_targets ? 1 : former;
    for (size_t at = 0; at < 2 * count; at++)
        s->factors[at] = factor;
    s->attempt->lambda *= pow(factor / former, 2);
    s->attempt->damping = 0;
    return run(s, s->attempt->epochs);
}

nnb_status nnbi_finish_attempt(void *attempts, size_t index, nnbi_runner *runner) {
    solving s;
    nnb_status status = start_solving(&s, (nnbi_attempt *)attempts + index, runner);
    if (status == NNB_OK)
        status = finish(&s);
    nnbi_free_pool(&s.pool);
    return status;
}

void nnbi_free_attempt(nnbi_attempt *attempt) {
    nnb_free(attempt->net);
    nnbi_free_pool(&attempt->pool);
}
