/* The noise of each output, from the sizes of its residuals or of the measurement errors that were
 * given. Its logarithm is a sum of broken lines. Each is in the column that explains the sizes
 * best, and is added only if chance would not explain as much. */
#include "uncertainty/noise.h"

#include "base/error.h"

#include <stdlib.h>
#include <string.h>

enum { MOST_INPUTS = 16, MOST_COLUMNS = MOST_INPUTS + NNBI_OUTPUT_COLUMNS };

/* One output's sample. Each array has a value a row. */
typedef struct {
    nnbi_host *host;
    size_t rows, count, columns[MOST_COLUMNS];
    const double *values[MOST_COLUMNS], *weights;
    double *sizes; /* over the terms so far */
} sample;

typedef struct {
    double weight, mean, mean_square, mean_logarithm; /* the last is of the term */
} moments;

/* Of the sizes over a further term, or NULL. */
static moments moments_of(const sample *s, const nnbi_noise_term *term, const double *values) {
    double sums[4] = {0};
    for (size_t i = 0; i < s->rows; i++) {
        double logarithm = term ? nnbi_term_at(term, values[i]) : 0;
        double size = term ? s->sizes[i] * exp(-logarithm) : s->sizes[i];
        sums[0] += s->weights[i];
        sums[1] += s->weights[i] * size;
        sums[2] += s->weights[i] * size * size;
        sums[3] += s->weights[i] * logarithm;
    }
    nnbi_sum_ranks(s->host, sums, 4);
    return (moments){sums[0], sums[1] / sums[0], sums[2] / sums[0], sums[3] / sums[0]};
}

static double dispersion(moments m) {
    return fmax(m.mean_square / (m.mean * m.mean) - 1, 1e-4);
}

/* Moves each knot by the logarithm of the mean size around it, which leans towards the overall
 * mean where rows are few. Returns about how much the likelihood gains, over the dispersion. */
static double improve(const sample *s, nnbi_noise_term *term, const double *values, moments now,
                      bool flat) {
    double sums[2][NNBI_NOISE_KNOTS] = {{0}}, prior = 2 * dispersion(now), gain = 0;
    for (size_t i = 0; i < s->rows; i++) {
        double position = nnbi_knot_position(term, values[i]), size = s->sizes[i] / now.mean;
        int knot = (int)position;
        if (!flat)
            size *= exp(-nnbi_term_at(term, values[i]));
        for (int side = 0; side < 2; side++) {
            double weight = s->weights[i] * (side ? position - knot : 1 - (position - knot));
            sums[0][knot + side] += weight;
            sums[1][knot + side] += weight * size;
        }
    }
    nnbi_sum_ranks(s->host, sums[0], sizeof sums / sizeof(double));
    for (size_t j = 0; j < NNBI_NOISE_KNOTS; j++) {
        double change = log((sums[1][j] + prior * exp(-term->knots[j] / 2)) / (sums[0][j] + prior));
        term->knots[j] += change;
        gain += sums[0][j] * change * change;
    }
    return gain;
}

static nnbi_noise_term flat_term(const sample *s, size_t c) {
    double ends[2] = {-INFINITY, -INFINITY};
    for (size_t i = 0; i < s->rows; i++) {
        ends[0] = -s->values[c][i] > ends[0] ? -s->values[c][i] : ends[0];
        ends[1] = s->values[c][i] > ends[1] ? s->values[c][i] : ends[1];
    }
    nnbi_extreme_of_ranks(s->host, ends, 2, 1);
    return (nnbi_noise_term){(double)s->columns[c], -ends[0], ends[1], {0}};
}

static bool add_term(const sample *s, nnbi_noise_term *term) {
    enum { SWEEPS = 8 };
    const double chance = 8 + log((double)s->count);
    moments before = moments_of(s, NULL, NULL);
    nnbi_noise_term best = {0};
    const double *values = NULL;
    double most = 0;
    for (size_t c = 0; before.mean > 0 && c < s->count; c++) {
        nnbi_noise_term next = flat_term(s, c);
        double gain =
            next.highest > next.lowest ? improve(s, &next, s->values[c], before, true) : 0;
        nnbi_follow_first_rank(s->host, &gain, 1);
        if (gain > most) {
            most = gain;
            best = next;
            values = s->values[c];
        }
    }
    if (!(most > 0))
        return false;
    for (int sweep = 0; sweep < SWEEPS; sweep++)
        improve(s, &best, values, before, false);
    nnbi_follow_first_rank(s->host, best.knots, NNBI_NOISE_KNOTS);
    moments after = moments_of(s, &best, values);
    double gain =
        after.weight * (log(before.mean / after.mean) - after.mean_logarithm) / dispersion(after);
    nnbi_follow_first_rank(s->host, &gain, 1);
    if (!(gain > chance))
        return false;
    for (size_t i = 0; i < s->rows; i++)
        s->sizes[i] *= exp(-nnbi_term_at(&best, values[i]));
    *term = best;
    return true;
}

/* The terms are shifted to leave `noise` the root mean square of the sizes. */
static double fit_output(const sample *s, nnbi_bar_shape *shape) {
    double mean_square = moments_of(s, NULL, NULL).mean_square;
    for (size_t t = 0; t < NNBI_NOISE_TERMS && add_term(s, &shape->terms[t]); t++)
        continue;
    double shift = log(moments_of(s, NULL, NULL).mean_square / mean_square) / 2;
    nnbi_follow_first_rank(s->host, &shift, 1);
    for (size_t j = 0; shape->terms->highest > shape->terms->lowest && j < NNBI_NOISE_KNOTS; j++)
        shape->terms->knots[j] += shift;
    return mean_square;
}

/* The most important inputs, though noise may vary with one that the mean ignores. */
static void choose_inputs(sample *s, const nnb_model *net) {
    const double *importance = net->state.importance;
    for (size_t i = 0; i < net->inputs; i++) {
        size_t at = nnbi_min(s->count, MOST_INPUTS);
        for (; at > 0 && importance[i] > importance[s->columns[at - 1]]; at--)
            s->columns[at] = s->columns[at - 1];
        s->columns[at] = i;
        s->count = nnbi_min(s->count + 1, MOST_INPUTS);
    }
}

static double size_at(const nnbi_inspection *in, size_t row, size_t k, size_t t) {
    const nnbi_scaling *s = &in->net->state.scaling[NNB_OUTPUTS];
    if (!nnbi_is_measured(&in->few, row, k))
        return 0;
    if (in->few.has_sigma)
        return nnbi_scaled_sigma(&in->few, s, row, k);
    double target = nnbi_to_network(s, k, nnbi_get(&in->few.y, row, k));
    return fabs(nnbi_noise_column(&in->tile, in->net->inputs, k, t) - target);
}

/* The table has the chosen inputs' columns, and then for each output its own and its sizes. */
static void fill_table(nnbi_inspection *in, const sample *s, nnbi_range outputs, double *table) {
    for (size_t first = 0; first < s->rows; first += in->tile.capacity) {
        nnbi_inspect_rows(in, first, false);
        for (size_t t = 0; t < in->tile.rows; t++) {
            double *cell = table + first + t;
            for (size_t c = 0; c < s->count; c++, cell += s->rows)
                *cell = nnbi_noise_column(&in->tile, s->columns[c], 0, t);
            for (size_t k = outputs.first; k < outputs.first + outputs.count;
                 k++, cell += s->rows) {
                for (size_t c = 0; c < NNBI_OUTPUT_COLUMNS; c++, cell += s->rows)
                    *cell = nnbi_noise_column(&in->tile, in->net->inputs + c, k, t);
                *cell = size_at(in, nnbi_row_at(&in->few.rows, first + t), k, t);
            }
        }
    }
}

/* R was made for residuals of variance 1, each output with its weight. Where a network goes through
 * all its rows, they say nothing of that variance, but λ does. */
static void scale_curves(const nnbi_inspection *in) {
    /* Far from its rows, a network's slopes by its weights no longer span its errors. */
    const double growth = 0.4;
    const nnb_model *net = in->net;
    const nnbi_posterior *p = net->state.posterior;
    bool has_sigma = in->few.has_sigma;
    bool of_all_weights = p->layer == net->depth;
    for (size_t k = 0; k < net->outputs; k++) {
        nnbi_bar_shape *shape = &p->shapes[k];
        if (!of_all_weights) {
            shape->curve = p->noise[k];
            shape->locality = 1;
        } else if (!has_sigma) {
            shape->curve = in->implied_variance > 0
                               ? sqrt(in->implied_variance)
                               : p->noise[k] * sqrt(net->state.output_weights[k]);
            shape->locality = 0.5;
            shape->growth = net->depth > 1 ? growth : 0;
        }
    }
}

nnb_status nnbi_fit_noise(nnbi_inspection *in, double effective_parameters) {
    const nnb_model *net = in->net;
    const nnbi_samples *all = in->given->samples;
    nnbi_posterior *posterior = net->state.posterior;
    sample inputs = {in->given->host, in->few.rows.count, .count = 0};
    choose_inputs(&inputs, net);
    enum { MOST_PASSES = 8, FEWEST_AT_A_TIME = 16 }; /* each pass predicts all outputs again */
    size_t at_a_time = nnbi_max(nnbi_divide_up(net->outputs, MOST_PASSES), FEWEST_AT_A_TIME);
    size_t own = NNBI_OUTPUT_COLUMNS + 1, rows = inputs.rows;
    double *weights = nnbi_allocate_scratch(&in->pool, rows, sizeof(double));
    double *table = nnbi_allocate_scratch(
        &in->pool, (inputs.count + own * nnbi_min(net->outputs, at_a_time)) * rows, sizeof(double));
    NNBI_TRY(nnbi_agree(in->given->host, in->pool.status));
    double copies = fmax(all->copies, 1);
    inputs.weights = weights;
    for (size_t c = 0; c < inputs.count; c++)
        inputs.values[c] = table + c * rows;
    double freedom =
        fmax(all->total_weight - copies * effective_parameters /
                                     (double)(net->outputs * nnbi_measured_an_output(all)),
             0.5 * copies);
    for (size_t k = 0; k < net->outputs; k++) {
        if (k % at_a_time == 0)
            fill_table(in, &inputs, (nnbi_range){k, nnbi_min(at_a_time, net->outputs - k)}, table);
        for (size_t i = 0; i < rows; i++) {
            size_t row = nnbi_row_at(&in->few.rows, i);
            weights[i] = nnbi_is_measured(all, row, k) * nnbi_row_weight(all, row) *
                         in->few.all_rows / in->few.total_weight / fmax(all->row_copies, 1);
        }
        sample s = inputs;
        s.sizes = table + (inputs.count + own * (k % at_a_time)) * rows;
        for (size_t c = 0; c < NNBI_OUTPUT_COLUMNS; c++, s.count++, s.sizes += rows) {
            s.columns[s.count] = net->inputs + c;
            s.values[s.count] = s.sizes;
        }
        double variance = fit_output(&s, &posterior->shapes[k]);
        posterior->noise[k] =
            sqrt(all->has_sigma ? variance : fmax(variance * all->total_weight / freedom, 1e-30));
    }
    scale_curves(in);
    return NNB_OK;
}
