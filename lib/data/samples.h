/* The caller's training data, which is never copied. */
#ifndef NNBI_SAMPLES_H
#define NNBI_SAMPLES_H

#include "base/host.h"
#include "net/transform.h"

/* What a fit has found out about the caller's residuals: see objective/residual_survey.h. */
typedef struct {
    const bool *conditions; /* for each row of x; or NULL, for none */
    /* Or NULL. Multiply the residuals: `count` for the other rows, and then for the conditions. */
    const double *factors;
    const double
        *unknown_scales; /* an unknown is the caller's guess + scale · a block's constant */
    double a_row;        /* the residuals that are not always 0, over the rows; or 0 */
} nnbi_equations;

typedef struct {
    nnb_matrix x, y;
    nnb_matrix weights, sigma;      /* either may be absent; weights is a column */
    nnb_matrix slopes, slope_sigma; /* likewise */
    nnb_matrix groups;              /* likewise; a column */
    const double *slope_precisions; /* see data/slopes.h */
    nnb_residuals own;
    nnbi_equations equations;
    size_t first_index;              /* that the caller's function sees for row 0 */
    bool without_targets;            /* y and sigma only say that nothing was measured */
    bool has_gaps;                   /* some sigma is infinite */
    bool knows_errors, lacks_errors; /* some is a number; some is NNB_AUTOMATIC */
    bool probabilities;              /* y holds those, or classes */
    bool classes;                    /* y is one column of class numbers */
    nnbi_rows rows;                  /* this rank's rows that count */
    /* Over all ranks: how many they are, their weights' sum m, and whether sigma holds errors. */
    double all_rows, total_weight;
    bool has_sigma;
    /* A row is at least one measurement, so weights that average less than 1, as normalised ones
     * do, are only relative. They are then multiplied by this, to average 1. */
    double weight_factor;
    /* These are 0 until the samples are studied. A row and its copies tell as much as one row, and
     * so does a row with a weight. */
    double row_copies; /* the rows over the different ones among them */
    double copies;     /* likewise their weights' sum */
    double entropy;    /* Σ weight · the least cross-entropy that a row can have */
} nnbi_samples;

static inline double nnbi_row_weight(const nnbi_samples *samples, size_t row) {
    if (!nnbi_given(&samples->weights))
        return 1;
    return nnbi_get(&samples->weights, row, 0) * samples->weight_factor;
}

static inline bool nnbi_is_condition(const nnbi_samples *samples, size_t row) {
    return samples->equations.conditions && samples->equations.conditions[row];
}

/* Unknown u, for that constant in a block. */
static inline double nnbi_unknown_at(const nnbi_samples *samples, size_t u, double constant) {
    double guess = samples->own.unknowns[u];
    return constant == 0 ? guess : guess + samples->equations.unknown_scales[u] * constant;
}

static inline const nnb_matrix *nnbi_side_view(const nnbi_samples *samples, nnb_side side) {
    return side == NNB_INPUTS ? &samples->x : &samples->y;
}

/* Whether the targets are classes, and not values or fractions. The samples are studied. */
static inline bool nnbi_has_hard_classes(const nnbi_samples *samples) {
    return samples->probabilities && samples->entropy == 0;
}

static inline bool nnbi_is_measured(const nnbi_samples *samples, size_t row, size_t k) {
    return !samples->has_gaps || isfinite(nnbi_get(&samples->sigma, row, k));
}

/* The measurement error of a target, in the network's units; 1 if it is not known. */
static inline double nnbi_scaled_sigma(const nnbi_samples *samples, const nnbi_scaling *s,
                                       size_t row, size_t k) {
    if (!nnbi_is_measured(samples, row, k))
        return INFINITY;
    if (samples->lacks_errors)
        return 1;
    return nnbi_get(&samples->sigma, row, k) / nnbi_stretch(s, k, nnbi_get(&samples->y, row, k)) *
           s->inverse[k];
}

/* An output's measured residuals in a row: its value's, and its slopes'. */
static inline size_t nnbi_measured_an_output(const nnbi_samples *samples) {
    return 1 + (nnbi_given(&samples->slopes) ? samples->x.cols : 0);
}

/* Of output k in a row; for a class, its probability. */
static inline double nnbi_target(const nnbi_samples *samples, size_t row, size_t k) {
    return samples->classes ? nnbi_get(&samples->y, row, 0) == (double)k
                            : nnbi_get(&samples->y, row, k);
}

/* Sets all_rows and total_weight. Collective. */
void nnbi_count_samples(nnbi_samples *samples, nnbi_host *host);
/* nnbi_count_samples, and sets weight_factor. Collective. */
void nnbi_weigh_samples(nnbi_samples *samples, nnbi_host *host);
/* Of every value of this rank's, and its place. */
uint64_t nnbi_hash_samples(const nnbi_samples *samples, uint64_t seed);
/* Of a row's inputs and targets. */
uint64_t nnbi_hash_row(const nnbi_samples *samples, size_t row, uint64_t seed);
uint64_t nnbi_hash_columns(const nnb_matrix *m, size_t row, uint64_t seed);
/* Sets has_sigma, and makes the ranks' flags of sigma alike. Collective. */
nnb_status nnbi_share_errors(nnbi_samples *samples, nnbi_host *host);
/* The part of the rows' weight in which output k was measured. Collective. */
double nnbi_measured_share(const nnbi_samples *samples, size_t k, nnbi_host *host);
/* nnbi_weigh_samples and nnbi_share_errors, for training. Collective. */
nnb_status nnbi_count_training_rows(nnbi_samples *samples, nnbi_host *host);
/* Sets the copies and the entropy. Collective. */
void nnbi_study_samples(nnbi_samples *samples, const nnb_model *net, nnbi_host *host);
/* The place of this rank's first row among those of all ranks. Collective. */
size_t nnbi_first_position(const nnbi_samples *samples, nnbi_host *host);
/* At most so many rows over all ranks, evenly spread. Check the pool afterwards. Collective. */
nnbi_samples nnbi_thin(const nnbi_samples *samples, size_t most, nnbi_pool *pool, nnbi_host *host);
/* Drops some of the rows, which are in the same order as all. Collective. */
nnb_status nnbi_leave_out(nnbi_samples *samples, const nnbi_rows *rows, nnbi_pool *pool,
                          nnbi_host *host);
/* For qsort. */
int nnbi_compare_doubles(const void *a, const void *b);
size_t nnbi_weightless_rows(const nnbi_samples *samples);
/* Leaves out the rows of weight 0. */
nnb_status nnbi_drop_weightless(nnbi_samples *samples, nnbi_pool *pool);

#endif
