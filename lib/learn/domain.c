#include "learn/domain.h"

#include "base/error.h"
#include "base/random.h"
#include "data/bundles.h"
#include "data/check.h"
#include "fit/call.h"

#include <string.h>

/* All that one rank can check by itself. */
static nnb_status check_call(nnbi_domain *domain, nnbi_problem *problem, nnb_matrix x,
                             nnb_matrix y) {
    const nnb_fit_options *options = &problem->options;
    const nnb_model *units = problem->units[NNBI_PLAIN_COLUMNS];
    if (problem->wanted.members > 1 || options->compress == 1 ||
        nnbi_given(&options->held_out_predictions))
        return NNBI_FAIL(NNB_BAD_ARGUMENT, "residuals of your own are for one network, without "
                                           "compress or held_out_predictions");
    nnbi_survey_init(&problem->survey, &problem->pool, units);
    NNBI_TRY(problem->pool.status);
    problem->all = nnbi_samples_of(x, y, options);
    domain->validation = nnbi_validation_of(x, options);
    NNBI_TRY(nnbi_check_samples(&domain->validation, &problem->survey, units, "validation_"));
    NNBI_TRY(nnbi_check_samples(&problem->all, &problem->survey, units, ""));
    NNBI_TRY(nnbi_drop_weightless(&problem->all, &problem->pool));
    for (nnb_side side = NNB_INPUTS; problem->all.rows.index && side <= NNB_OUTPUTS; side++)
        nnbi_survey_range(&problem->survey, &problem->all, side);
    domain->parts = nnbi_allocate(&problem->pool, x.rows, sizeof *domain->parts);
    domain->times = nnbi_allocate(&problem->pool, x.rows, sizeof *domain->times);
    NNBI_TRY(problem->pool.status);
    return nnbi_order_bundles(&problem->all, &problem->pool);
}

/* Where the outputs are 0, a residual is what the solution has to make up for. Over its size, that
 * is how large the output must be which it depends on most. `figures` is for each output. */
static double needed_scale(const nnbi_residual_figures *figures, size_t count, size_t outputs,
                           size_t k) {
    double scale = 0;
    for (size_t c = 0; c < count; c++) {
        const nnbi_residual_figures *own = &figures[k * count + c];
        bool matters_most = own->squared_sizes > 0;
        for (size_t other = 0; other < outputs; other++)
            matters_most &= figures[other * count + c].squared_sizes <= own->squared_sizes;
        double ratio = sqrt(own->squares / own->squared_sizes);
        if (matters_most && isnormal(ratio))
            scale = fmax(scale, ratio);
    }
    return scale;
}

/* For outputs that no target scales. One that nothing asks for is taken to be like the others. */
static nnb_status scale_outputs(nnbi_problem *problem) {
    nnb_model *units = problem->units[NNBI_PLAIN_COLUMNS];
    nnbi_scaling *scaling = &units->state.scaling[NNB_OUTPUTS];
    size_t count = 2 * problem->all.own.count, outputs = problem->outputs;
    nnbi_residual_figures *figures =
        nnbi_allocate(&problem->pool, nnbi_times(outputs, count), sizeof *figures);
    NNBI_TRY(nnbi_agree(problem->host, problem->pool.status));
    memset(units->state.weights, 0, nnbi_block_bytes(units));
    for (size_t k = 0; k < outputs; k++)
        NNBI_TRY(
            nnbi_measure_residuals(figures + k * count, &problem->all, units, k, problem->host));
    double usual = 0;
    for (size_t k = 0; k < outputs; k++)
        usual = fmax(usual, scaling->scale[k] * needed_scale(figures, count, outputs, k));
    for (size_t k = 0; k < outputs && usual > 0; k++) {
        double scale = scaling->scale[k] * needed_scale(figures, count, outputs, k);
        if (nnbi_measured_share(&problem->all, k, problem->host) == 0)
            scaling->scale[k] = scale > 0 ? scale : usual;
    }
    nnbi_assign_scaling(units, NNB_OUTPUTS, scaling->offset, scaling->scale);
    return NNB_OK;
}

static nnb_status choose_units(nnbi_problem *problem) {
    nnb_model *units = problem->units[NNBI_PLAIN_COLUMNS];
    bool scales = problem->options.scale != 0;
    nnbi_share_range(&problem->survey, units, NNB_INPUTS, problem->host);
    if (scales)
        nnbi_standardise(units, &problem->survey, &problem->all, problem->host);
    nnbi_remember_range(units, &problem->survey);
    NNBI_TRY(nnbi_find_conditions(&problem->all, units, &problem->pool, problem->host));
    if (scales && nnbi_awaits_scaling(units, NNB_OUTPUTS) &&
        nnbi_wanted_output(problem)->target_scaling != NNBI_UNSCALED)
        return scale_outputs(problem);
    return NNB_OK;
}

/* Each run of neighbouring bundles has one in each part, so that no part leaves a wide gap. */
static void deal_parts(const nnbi_domain *domain) {
    const nnbi_problem *problem = domain->problem;
    const nnbi_samples *all = &problem->all;
    size_t dealt = nnbi_first_position(all, problem->host);
    for (size_t place = 0, end; place < all->rows.count; place = end) {
        end = nnbi_bundle_end(all, &all->rows, place);
        size_t part = NNBI_NO_PART;
        if (!nnbi_is_condition(all, nnbi_row_at(&all->rows, place))) {
            part = (dealt + nnbi_stream(0, dealt / NNBI_PARTS) % NNBI_PARTS) % NNBI_PARTS;
            dealt++;
        }
        for (size_t i = place; i < end; i++)
            domain->parts[nnbi_row_at(&all->rows, i)] = (uint8_t)part;
    }
}

/* Time is an input with far more conditions at one end than at the other. Returns by how many, with
 * a negative sign if that is its upper end; or 0. */
static double conditions_at_start(const nnbi_problem *problem, size_t input) {
    const double far_more = 4;
    const nnbi_samples *all = &problem->all;
    const nnb_model *units = problem->units[NNBI_PLAIN_COLUMNS];
    double ends[2] = {0};
    for (size_t i = 0; i < all->rows.count; i++) {
        size_t row = nnbi_row_at(&all->rows, i);
        double value = nnbi_get(&all->x, row, input);
        ends[0] += nnbi_is_condition(all, row) && value == units->state.lowest[input];
        ends[1] += nnbi_is_condition(all, row) && value == units->state.highest[input];
    }
    nnbi_sum_ranks(problem->host, ends, 2);
    return fmax(ends[0], ends[1]) > far_more * fmin(ends[0], ends[1]) ? ends[0] - ends[1] : 0;
}

/* A bundle is as late as its latest row. */
static void find_times(nnbi_domain *domain) {
    const nnbi_problem *problem = domain->problem;
    const nnbi_samples *all = &problem->all;
    const nnbi_state *range = &problem->units[NNBI_PLAIN_COLUMNS]->state;
    double most = 0;
    size_t time = 0;
    for (size_t input = 0; input < problem->inputs; input++) {
        double count = conditions_at_start(problem, input);
        if (fabs(count) > fabs(most)) {
            most = count;
            time = input;
        }
    }
    if (most == 0)
        domain->times = NULL;
    double start = most > 0 ? range->lowest[time] : range->highest[time];
    for (size_t place = 0, end; domain->times && place < all->rows.count; place = end) {
        end = nnbi_bundle_end(all, &all->rows, place);
        double latest = 0;
        for (size_t i = place; i < end; i++)
            latest =
                fmax(latest, fabs(nnbi_get(&all->x, nnbi_row_at(&all->rows, i), time) - start));
        for (size_t i = place; i < end; i++)
            domain->times[nnbi_row_at(&all->rows, i)] =
                latest / (range->highest[time] - range->lowest[time]);
    }
}

static double target_precision(const nnbi_problem *problem) {
    const nnbi_samples *all = &problem->all;
    const nnbi_scaling *units = nnbi_units_of(problem, NNB_OUTPUTS, NNBI_PLAIN_COLUMNS);
    double sums[2] = {0};
    for (size_t i = 0; all->has_sigma && i < all->rows.count; i++)
        for (size_t k = 0, row = nnbi_row_at(&all->rows, i); k < problem->outputs; k++)
            if (nnbi_is_measured(all, row, k)) {
                sums[0]++;
                sums[1] -= log(nnbi_scaled_sigma(all, units, row, k));
            }
    nnbi_sum_ranks(problem->host, sums, 2);
    return exp(sums[1] / fmax(sums[0], 1));
}

nnb_status nnbi_study_domain(nnbi_domain *domain, nnbi_problem *problem, nnb_matrix x,
                             nnb_matrix y) {
    nnbi_host *host = problem->host;
    *domain = (nnbi_domain){.problem = problem};
    problem->options.huber_delta = NNB_AUTOMATIC; /* each run checks the options again */
    NNBI_TRY(nnbi_agree(host, check_call(domain, problem, x, y)));
    NNBI_TRY(nnbi_check_ranks_alike(
        host, problem->caller ? problem->caller : problem->units[NNBI_PLAIN_COLUMNS],
        &problem->options, 0));
    NNBI_TRY(nnbi_count_training_rows(&problem->all, host));
    nnbi_count_samples(&domain->validation, host);
    NNBI_TRY(choose_units(problem));
    domain->target_precision = target_precision(problem);
    deal_parts(domain);
    find_times(domain);
    nnbi_link_conditions(&domain->links, problem);
    return NNB_OK;
}
