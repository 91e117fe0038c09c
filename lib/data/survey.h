/* The range of each column, and the scaling that follows from it. */
#ifndef NNBI_SURVEY_H
#define NNBI_SURVEY_H

#include "data/samples.h"

typedef struct {
    nnbi_summary columns[2]; /* by nnb_side */
    double *centre, *factor; /* scratch for either side */
} nnbi_survey;

/* Check the pool afterwards. */
void nnbi_survey_init(nnbi_survey *survey, nnbi_pool *pool, const nnb_model *net);
/* The range of one side's columns, over this rank's rows that count. */
void nnbi_survey_range(nnbi_survey *survey, const nnbi_samples *samples, nnb_side side);
/* The range of the inputs, over those of them that have a weight. */
void nnbi_survey_weighted_inputs(nnbi_survey *survey, const nnbi_samples *samples);
/* Makes a side's range that of all ranks. Collective. */
void nnbi_share_range(nnbi_survey *survey, const nnb_model *net, nnb_side side, nnbi_host *host);
/* Scales each side of the model that awaits it. The inputs' range is that of all ranks already.
 * Collective. */
void nnbi_standardise(nnb_model *net, nnbi_survey *survey, const nnbi_samples *samples,
                      nnbi_host *host);
/* Widens the model's input range to the survey's. */
void nnbi_remember_range(nnb_model *net, const nnbi_survey *survey);

#endif
