#include "data/screening.h"

#include "base/error.h"
#include "base/random.h"

#include <string.h>

enum {
    ENOUGH_ROWS = 4096,
    BINS = 5,
    MOST_COLUMNS = 4 /* further targets are added to these, with random signs */
};

/* A row of the table, or the sum of those in a bin. */
typedef struct {
    double count;
    double residuals[MOST_COLUMNS];
    double size; /* of the residuals, less the mean size */
} tally;

typedef struct {
    nnbi_pool pool;
    nnbi_host *host;
    size_t rows, inputs, columns;
    tally *table;  /* for each row */
    uint8_t *bins; /* inputs × rows */
    tally *binned; /* inputs × BINS, over all ranks */
    bool *is_picked;
} screen;

enum { TALLY_LENGTH = sizeof(tally) / sizeof(double) };

/* By the quintiles of a normal distribution. */
static uint8_t bin_of(double z) {
    return (uint8_t)((z > -0.84) + (z > -0.25) + (z > 0.25) + (z > 0.84));
}

static void fill_table(const screen *s, const nnbi_samples *samples, const nnb_model *units) {
    const nnbi_scaling *scaling = units->state.scaling;
    for (size_t i = 0; i < s->rows; i++) {
        size_t row = nnbi_row_at(&samples->rows, i);
        for (size_t j = 0; j < s->inputs; j++)
            s->bins[j * s->rows + i] =
                bin_of(nnbi_to_network(&scaling[NNB_INPUTS], j, nnbi_get(&samples->x, row, j)));
        s->table[i].count = 1;
        for (size_t k = 0; k < units->outputs; k++) {
            if (!nnbi_is_measured(samples, row, k))
                continue;
            double y = nnbi_to_network(&scaling[NNB_OUTPUTS], k, nnbi_target(samples, row, k));
            s->table[i].residuals[k % MOST_COLUMNS] += nnbi_stream(0, k) % 2 ? y : -y;
        }
    }
}

static void add_tally(tally *sum, const tally *part) {
    sum->count += part->count;
    sum->size += part->size;
    for (size_t c = 0; c < MOST_COLUMNS; c++)
        sum->residuals[c] += part->residuals[c];
}

static void sum_over_ranks(const screen *s, tally *tallies, size_t count) {
    nnbi_sum_ranks(s->host, (double *)tallies, count * TALLY_LENGTH);
}

static double squared_length(const tally *t) {
    double sum = 0;
    for (size_t c = 0; c < MOST_COLUMNS; c++)
        sum += t->residuals[c] * t->residuals[c];
    return sum;
}

static tally total_of(const screen *s) {
    tally total = {0};
    for (size_t i = 0; i < s->rows; i++)
        add_tally(&total, &s->table[i]);
    sum_over_ranks(s, &total, 1);
    return total;
}

typedef struct {
    double of_residual, of_size;
} variances;

/* Centres the residuals, and sets their sizes. */
static variances centre_table(const screen *s) {
    tally total = total_of(s);
    for (tally *t = s->table; t < s->table + s->rows; t++) {
        for (size_t c = 0; c < MOST_COLUMNS; c++)
            t->residuals[c] -= total.residuals[c] / total.count;
        t->size = sqrt(squared_length(t));
    }
    double mean_size = total_of(s).size / total.count, squares[2] = {0};
    for (tally *t = s->table; t < s->table + s->rows; t++) {
        t->size -= mean_size;
        squares[0] += squared_length(t);
        squares[1] += t->size * t->size;
    }
    nnbi_sum_ranks(s->host, squares, 2);
    return (variances){squares[0] / total.count / (double)s->columns, squares[1] / total.count};
}

static void fill_bins(const screen *s) {
    memset(s->binned, 0, s->inputs * BINS * sizeof *s->binned);
    for (size_t j = 0; j < s->inputs; j++)
        for (size_t i = 0; i < s->rows; i++)
            add_tally(&s->binned[j * BINS + s->bins[j * s->rows + i]], &s->table[i]);
    sum_over_ranks(s, s->binned, s->inputs * BINS);
}

/* Chance gives a χ² that large with a probability below exp(-surprise) (Laurent and Massart). */
static double surprise_at(double chi_square, double freedom) {
    if (!(chi_square > freedom))
        return 0;
    return pow(sqrt(2 * chi_square - freedom) - sqrt(freedom), 2) / 4;
}

static double surprise_of(const screen *s, size_t input, variances v) {
    double of_residuals = 0, of_sizes = 0, freedom = -1;
    for (const tally *bin = s->binned + input * BINS; bin < s->binned + (input + 1) * BINS; bin++) {
        if (bin->count == 0)
            continue;
        of_residuals += squared_length(bin) / bin->count;
        of_sizes += bin->size * bin->size / bin->count;
        freedom++;
    }
    return fmax(surprise_at(of_residuals / v.of_residual, freedom * (double)s->columns),
                surprise_at(of_sizes / v.of_size, freedom));
}

static void subtract_means(const screen *s, size_t input) {
    for (size_t i = 0; i < s->rows; i++) {
        const tally *bin = &s->binned[input * BINS + s->bins[input * s->rows + i]];
        for (size_t c = 0; c < MOST_COLUMNS; c++)
            s->table[i].residuals[c] -= bin->residuals[c] / bin->count;
    }
}

static void pick_inputs(const screen *s, nnbi_screening *screening) {
    double chance = log((double)s->inputs); /* the greatest surprise among so many idle inputs */
    for (size_t picks = 0; picks < nnbi_min(s->inputs, NNBI_MOST_SCREENED); picks++) {
        variances v = centre_table(s);
        fill_bins(s);
        size_t best = 0;
        double greatest = -1;
        for (size_t j = 0; j < s->inputs; j++) {
            double surprise = s->is_picked[j] ? -1 : surprise_of(s, j, v);
            if (surprise > greatest) {
                greatest = surprise;
                best = j;
            }
        }
        s->is_picked[best] = true;
        screening->order[picks] = best;
        screening->evident += screening->evident == picks && greatest > chance;
        subtract_means(s, best);
    }
}

nnb_status nnbi_screen_inputs(nnbi_screening *screening, const nnbi_samples *samples,
                              const nnb_model *units, nnbi_host *host) {
    screen s = {
        .host = host, .inputs = units->inputs, .columns = nnbi_min(units->outputs, MOST_COLUMNS)};
    nnbi_samples few = nnbi_thin(samples, ENOUGH_ROWS, &s.pool, host);
    s.rows = few.rows.count;
    s.table = nnbi_allocate(&s.pool, s.rows, sizeof *s.table);
    s.bins = nnbi_allocate(&s.pool, nnbi_times(s.inputs, s.rows), sizeof *s.bins);
    s.binned = nnbi_allocate(&s.pool, s.inputs * BINS, sizeof *s.binned);
    s.is_picked = nnbi_allocate(&s.pool, s.inputs, sizeof *s.is_picked);
    nnb_status status = nnbi_agree(host, s.pool.status);
    *screening = (nnbi_screening){};
    if (status == NNB_OK) {
        fill_table(&s, &few, units);
        pick_inputs(&s, screening);
    }
    nnbi_free_pool(&s.pool);
    return status;
}
