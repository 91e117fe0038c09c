#include "learn/refinement.h"

#include "base/error.h"
#include "base/random.h"
#include "learn/goal.h"

#include <float.h>

/* The allowed errors become the measurement errors. They are scaled to a typical size of 1 in the
 * network's units, which leaves λ with its usual meaning. */
static nnb_status take_goal_for_sigma(nnbi_refinement *r, nnbi_pool *pool,
                                      const nnbi_scaling *units) {
    const double least_sigma = 1e-6; /* or a few rows would take all the curvature's digits */
    const nnbi_problem *problem = r->problem;
    const nnbi_samples *seen = r->seen;
    size_t count = seen->x.rows * problem->outputs;
    double *sigma = nnbi_allocate_scratch(pool, count, sizeof *sigma);
    NNBI_TRY(nnbi_agree(r->host, pool->status));
    for (size_t i = 0; i < count; i++) {
        size_t row = i / problem->outputs, k = i % problem->outputs;
        sigma[i] = nnbi_is_measured(seen, row, k) ? nnbi_allowed_error(problem, row, k) : INFINITY;
    }
    enum { VALUES, LOGARITHMS };
    double sums[2] = {0};
    for (size_t i = 0; i < seen->rows.count; i++)
        for (size_t k = 0, row = nnbi_row_at(&seen->rows, i); k < problem->outputs; k++) {
            if (!nnbi_is_measured(seen, row, k))
                continue;
            double stretch = nnbi_stretch(units, k, nnbi_get(&seen->y, row, k));
            sums[VALUES]++;
            sums[LOGARITHMS] +=
                log(sigma[row * problem->outputs + k]) - log(stretch) - log(units->scale[k]);
        }
    nnbi_sum_ranks(r->host, sums, 2);
    double typical = exp(sums[LOGARITHMS] / fmax(sums[VALUES], 1));
    for (size_t i = 0; i < count; i++)
        sigma[i] = fmax(sigma[i] / typical, least_sigma);
    r->sigma = nnb_rows(sigma, seen->x.rows, problem->outputs);
    return NNB_OK;
}

/* A share of the weight stays even. Lawson's own weights would end on a few rows, and leave the
 * network free between those. The ratios enter by their root, or the weights would swing. */
static void multiply_by_ratios(const nnbi_refinement *r) {
    const double even_share = 0.1;
    const nnbi_samples *seen = r->seen;
    double total = DBL_MIN;
    for (size_t i = 0; i < seen->rows.count; i++) {
        r->products[i] *= sqrt(r->ratios[i]);
        total += r->products[i];
    }
    double mean = nnbi_total(r->host, total) / seen->all_rows;
    for (size_t i = 0; i < seen->rows.count; i++)
        r->products[i] = even_share + (1 - even_share) * r->products[i] / mean;
}

/* Of very many rows the light ones are thinned out, and those that stay stand for the others. The
 * mean weight is then the caller's. */
static void choose_weights(const nnbi_refinement *r) {
    const nnbi_samples *seen = r->seen;
    double *weights = r->weights.data;
    double most_rows = nnbi_rows_an_epoch(r->problem, r->recipe, seen->all_rows);
    double least = most_rows < seen->all_rows ? seen->all_rows / most_rows : 0;
    enum { ROWS, WEIGHT };
    double sums[2] = {0};
    for (size_t i = 0; i < seen->rows.count; i++) {
        size_t row = nnbi_row_at(&seen->rows, i);
        bool stays = r->products[i] >= least * (double)nnbi_stream(0, row) * 0x1p-64;
        weights[row] = stays ? fmax(r->products[i], least) : 0;
        sums[ROWS] += stays;
        sums[WEIGHT] += weights[row];
    }
    nnbi_sum_ranks(r->host, sums, 2);
    double factor = seen->total_weight / seen->all_rows * sums[ROWS] / sums[WEIGHT];
    for (size_t row = 0; row < seen->x.rows; row++)
        weights[row] *= factor;
}

nnb_status nnbi_end_round(nnbi_refinement *r, const nnb_model *network) {
    const double progress = 0.97;
    double worst;
    NNBI_TRY(nnbi_measure_ratios(r->problem, network, r->seen->rows, r->host, r->ratios, &worst));
    if (worst < r->best_ratio) {
        r->best_ratio = worst;
        nnbi_copy_block(r->best, r->best->state.weights, network->state.weights);
        nnbi_copy_penalties(r->best, network);
    }
    r->stale_rounds++;
    if (worst < progress * r->mark) {
        r->mark = worst;
        r->stale_rounds = 0;
    }
    multiply_by_ratios(r);
    choose_weights(r);
    return NNB_OK;
}

nnb_status nnbi_start_refinement(nnbi_refinement *r, nnbi_pool *pool, const nnb_model *network) {
    const nnbi_samples *seen = r->seen;
    r->ratios = nnbi_allocate_scratch(pool, seen->rows.count, sizeof(double));
    r->products = nnbi_allocate_scratch(pool, seen->rows.count, sizeof(double));
    double *weights = nnbi_allocate(pool, seen->x.rows, sizeof *weights);
    NNBI_TRY(nnbi_agree(r->host, pool->status));
    NNBI_TRY(nnbi_agree(r->host, nnbi_copy_model(&r->best, network, network->type)));
    r->weights = nnb_rows(weights, seen->x.rows, 1);
    r->sigma = r->problem->options.sigma;
    for (size_t i = 0; i < seen->rows.count; i++)
        r->products[i] = 1;
    /* Components have no errors of their own, and those of slopes go with the caller's sigma. */
    if (r->recipe->components == 0 && !nnbi_given(&seen->slopes))
        NNBI_TRY(take_goal_for_sigma(r, pool, &network->state.scaling[NNB_OUTPUTS]));
    r->best_ratio = r->mark = INFINITY;
    NNBI_TRY(nnbi_end_round(r, network));
    r->mark = INFINITY; /* the first rounds may well be worse, while the weights settle */
    return NNB_OK;
}

bool nnbi_is_refined(const nnbi_refinement *r) {
    enum { PATIENCE = 5 };
    return r->best_ratio <= r->recipe->aim || r->stale_rounds >= PATIENCE;
}
