/* Where residuals far outnumber parameters, a few rows for each parameter give the curvature well
 * enough. They are drawn anew each time, so that no row is missed for long. */
#ifndef NNBI_SUBSAMPLE_H
#define NNBI_SUBSAMPLE_H

#include "objective/objective.h"

/* It points into itself, so it stays where it is. */
typedef struct {
    size_t run; /* one row is drawn from each run with the weight of so many; 1 means all rows */
    size_t *index;
    double *weights; /* of the rows that were drawn, unless all are 1 */
    nnbi_samples samples;
    nnbi_objective objective; /* on those samples */
    nnbi_candidate candidate; /* unpenalised, with output weights that make up for the other rows */
} nnbi_subsample;

/* The `run` for so many residuals over all ranks, with or without hidden layers. */
size_t nnbi_subsample_run(double parameters, double residuals, bool hidden);
/* Check the pool afterwards. */
void nnbi_subsample_init(nnbi_subsample *s, nnbi_pool *pool, const nnbi_objective *objective);
/* Its candidate shares the weights of this one. */
void nnbi_draw_subsample(nnbi_subsample *s, const nnbi_objective *objective,
                         const nnbi_candidate *candidate, uint64_t seed);

#endif
