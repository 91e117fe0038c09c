#include "objective/subsample.h"

#include "base/random.h"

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
    *s = (nnbi_subsample){
        .run = nnbi_subsample_run((double)net->parameters,
                                  all->all_rows * (double)nnbi_differentiated_count(objective),
                                  net->depth > 1)};
    if (s->run > 1)
        s->index =
            nnbi_allocate_scratch(pool, nnbi_divide_up(all->rows.count, s->run), sizeof *s->index);
    if (s->run > 1 && nnbi_given(&all->weights))
        s->weights = nnbi_allocate_scratch(pool, all->x.rows, sizeof *s->weights);
    s->candidate.output_weights = nnbi_allocate(pool, objective->net->outputs, sizeof(double));
    s->objective = nnbi_on_samples(objective, &s->samples);
}

/* The rows lie end to end, each as long as its weight. So a heavy row is never missed, and counts
 * as often as it is drawn. */
static void draw_rows(nnbi_subsample *s, const nnbi_samples *all, uint64_t state) {
    size_t count = all->rows.count, i = 0;
    double mean = 0, end = 0; /* of the first i rows, in mean weights */
    for (size_t r = 0; s->weights && r < count; r++)
        mean += nnbi_get(&all->weights, nnbi_row_at(&all->rows, r), 0) / (double)count;
    nnbi_rows *drawn = &s->samples.rows;
    *drawn = (nnbi_rows){s->index, 0, 0};
    for (size_t first = 0; first < count; first += s->run) {
        double place = (double)(first + nnbi_random_below(&state, s->run)) + 0.5;
        for (; end < place && i < count; i++)
            end += s->weights ? nnbi_get(&all->weights, nnbi_row_at(&all->rows, i), 0) / mean : 1;
        if (end < place)
            break;
        size_t row = nnbi_row_at(&all->rows, i - 1);
        bool is_new = drawn->count == 0 || s->index[drawn->count - 1] != row;
        if (is_new)
            s->index[drawn->count++] = row;
        if (s->weights)
            s->weights[row] = is_new ? mean : s->weights[row] + mean;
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
