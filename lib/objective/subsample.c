#include "objective/subsample.h"

#include "base/random.h"
#include "data/bundles.h"

/* Without a hidden layer the cost is convex, and an exact H ends in a few steps. With few
 * parameters, H costs less than the passes that go with it. */
size_t nnbi_subsample_run(double parameters, double residuals, bool hidden) {
    enum { RESIDUALS_A_PARAMETER = 6, FEWEST_PARAMETERS = 128 };
    if (!hidden || parameters < FEWEST_PARAMETERS)
        return 1;
    return nnbi_max((size_t)(residuals / (RESIDUALS_A_PARAMETER * parameters)), 1);
}

void nnbi_subsample_init(nnbi_subsample *s, nnbi_pool *pool, const nnbi_objective *objective) {
    const nnbi_samples *all = objective->samples;
    const nnb_model *net = objective->net;
    double a_row = (double)nnbi_measured_a_row(objective) + all->equations.a_row;
    *s = (nnbi_subsample){
        .run = nnbi_subsample_run((double)net->parameters, all->all_rows * a_row, net->depth > 1)};
    if (s->run > 1)
        s->index = nnbi_allocate_scratch(pool, all->rows.count, sizeof *s->index);
    if (s->run > 1 && (nnbi_given(&all->weights) || all->equations.conditions))
        s->weights = nnbi_allocate_scratch(pool, all->x.rows, sizeof *s->weights);
    s->candidate.output_weights = nnbi_allocate(pool, objective->net->outputs, sizeof(double));
    s->objective = nnbi_on_samples(objective, &s->samples);
}

static void take_bundle(nnbi_subsample *s, const nnbi_samples *all, nnbi_rows bundle,
                        double factor) {
    for (size_t i = 0; i < bundle.count; i++) {
        size_t row = s->index[s->samples.rows.count++] = nnbi_row_at(&bundle, i);
        if (s->weights)
            s->weights[row] = factor * nnbi_row_weight(all, row) / all->weight_factor;
    }
}

/* The bundles lie end to end, each as long as its weight over the mean. So a heavy one is never
 * missed, and counts as often as it is drawn. Conditions are too few to be left to chance. */
static void draw_rows(nnbi_subsample *s, const nnbi_samples *all, uint64_t state) {
    const nnbi_rows *rows = &all->rows;
    double mean = all->total_weight / all->all_rows, reached = 0;
    size_t runs = 0;
    double place = (double)nnbi_random_below(&state, s->run) + 0.5;
    s->samples.rows = (nnbi_rows){s->index, 0, 0};
    for (size_t first = 0, end; first < rows->count; first = end) {
        end = nnbi_bundle_end(all, rows, first);
        nnbi_rows bundle = nnbi_rows_between(rows, first, end);
        double length = nnbi_bundle_weight(all, bundle) / mean, draws = 0;
        reached += length;
        while (place <= reached) {
            draws++;
            place = (double)(++runs * s->run + nnbi_random_below(&state, s->run)) + 0.5;
        }
        if (nnbi_is_condition(all, nnbi_row_at(rows, first)))
            take_bundle(s, all, bundle, 1 / (double)s->run);
        else if (draws > 0)
            take_bundle(s, all, bundle, draws / length);
    }
    if (s->weights)
        s->samples.weights = nnb_rows(s->weights, all->x.rows, 1);
}

void nnbi_draw_subsample(nnbi_subsample *s, const nnbi_objective *objective,
                         const nnbi_candidate *candidate, uint64_t seed) {
    const nnbi_samples *all = objective->samples;
    uint64_t state = nnbi_stream(seed, (uint64_t)objective->host->ranks.rank);
    s->samples = *all;
    s->candidate.weights = candidate->weights;
    s->candidate.multiplicity = (double)s->run;
    s->candidate.penalties = candidate->penalties;
    for (size_t k = 0; k < objective->net->outputs; k++)
        s->candidate.output_weights[k] = (double)s->run * candidate->output_weights[k];
    if (s->run > 1)
        draw_rows(s, all, state);
}
