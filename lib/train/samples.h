/* The caller's training data: checked, surveyed and split, but never copied. */
#ifndef NNBI_SAMPLES_H
#define NNBI_SAMPLES_H

#include "net/model.h"
#include "train/host.h"

typedef struct {
    nnb_matrix x, y;
    nnb_matrix weights, sigma; /* either may be absent; weights is a column */
    bool classes;              /* y is one column of class numbers */
    nnbi_rows rows;            /* this rank's rows that count */
    double all_rows, mass;     /* over all ranks: how many they are, and their weights' sum m */
    /* A row is at least one measurement, so weights that average less than 1, as normalised ones
     * do, are only relative. They, and the mass, are then multiplied by this to average 1. */
    double weight_factor;
} nnbi_samples;

static inline double nnbi_row_weight(const nnbi_samples *samples, size_t row) {
    return nnbi_given(&samples->weights)
               ? nnbi_get(&samples->weights, row, 0) * samples->weight_factor
               : 1;
}

/* The range of each column, over all ranks, and room for its moments. */
typedef struct {
    nnbi_summary columns[2]; /* by nnb_side */
    double *centre, *factor; /* scratch for either side */
} nnbi_survey;

void nnbi_survey_init(nnbi_survey *survey, nnbi_pool *pool, const nnb_model *net);

/* Checks the shapes and every value, and leaves this rank's ranges in the survey. All rows count.
 * `prefix` comes before "x" and "y" in messages. */
nnb_status nnbi_check_samples(nnbi_samples *samples, nnbi_survey *survey, const nnb_model *net,
                              nnb_loss loss, const char *prefix);
/* Refuses surveyed data that, once scaled, the model cannot hold or its output cannot reach. */
nnb_status nnbi_check_scaled(const nnbi_samples *samples, const nnbi_survey *survey,
                             const nnb_model *net, const char *prefix);
/* Sets all_rows and mass. Collective. */
void nnbi_count_samples(nnbi_samples *samples, nnbi_host *host);
/* nnbi_count_samples, after setting weight_factor. Collective. */
void nnbi_weigh_samples(nnbi_samples *samples, nnbi_host *host);
/* Of every value of this rank's, and its place. */
uint64_t nnbi_hash_samples(const nnbi_samples *samples, uint64_t seed);
/* Of a row's inputs and targets. */
uint64_t nnbi_hash_row(const nnbi_samples *samples, size_t row, uint64_t seed);
/* An estimate of the rows that are not copies of others, over all ranks. Collective. */
double nnbi_distinct_rows(const nnbi_samples *samples, nnbi_host *host);
size_t nnbi_weightless_rows(const nnbi_samples *samples);
/* Leaves out the rows of weight 0. */
nnb_status nnbi_drop_weightless(nnbi_samples *samples, nnbi_pool *pool);

/* The range of one side's columns, over this rank's rows that count. */
void nnbi_survey_range(nnbi_survey *survey, const nnbi_samples *samples, nnb_side side);
/* Makes the ranges those of all ranks, and if asked standardises each side that awaits it.
 * Collective. */
void nnbi_settle_scaling(nnb_model *net, nnbi_survey *survey, const nnbi_samples *samples,
                         nnbi_host *host, bool standardise);
void nnbi_undo_scaling(nnb_model *net);
/* Widens the model's input range to the survey's. */
void nnbi_remember_range(nnb_model *net, const nnbi_survey *survey);

/* Holds out a fraction of each class, or of all rows, by their order over all ranks. Splits of one
 * seed and a fraction of 1/K hold out different rows for each `fold` below K. */
typedef struct {
    const nnbi_samples *all;
    size_t strata;
    double *totals, *before, *seen; /* rows of each stratum: in all, on lower ranks, so far */
    size_t *index;
    uint64_t seed;
    bool by_content; /* a row's fold comes from its values, and not its position */
} nnbi_splitter;

/* Collective. */
nnb_status nnbi_splitter_init(nnbi_splitter *splitter, nnbi_pool *pool, const nnbi_samples *all,
                              const nnb_model *net, nnbi_host *host, uint64_t seed);
/* The two parts share the splitter's index, and last until its next split. Collective. */
void nnbi_split(const nnbi_splitter *splitter, double fraction, size_t fold, nnbi_host *host,
                nnbi_samples *kept, nnbi_samples *held_out);

#endif
