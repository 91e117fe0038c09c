/* Refusing training data that a model cannot take. `prefix` comes before "x" and "y" in messages.
 */
#ifndef NNBI_CHECK_H
#define NNBI_CHECK_H

#include "data/survey.h"

/* Checks the shapes and every value, and leaves this rank's ranges in the survey. All rows count.
 */
nnb_status nnbi_check_samples(nnbi_samples *samples, nnbi_survey *survey, const nnb_model *net,
                              const char *prefix);
/* Refuses surveyed data that, once scaled, the model cannot hold or its output cannot reach. */
nnb_status nnbi_check_scaled(const nnbi_samples *samples, const nnbi_survey *survey,
                             const nnb_model *net, const char *prefix);

/* Bounds for each column, by nnb_side. */
typedef struct {
    double *lowest[2], *highest[2];
} nnbi_ranges;

/* They start empty. Check the pool afterwards. */
void nnbi_ranges_init(nnbi_ranges *ranges, nnbi_pool *pool, const nnb_model *net);
/* To take in a survey of samples that passed both checks. */
void nnbi_widen_ranges(const nnbi_ranges *ranges, const nnbi_survey *survey,
                       const nnbi_samples *samples);
/* Whether unweighted samples pass both checks by lying within those ranges. */
bool nnbi_is_within(nnbi_samples *samples, const nnbi_ranges *ranges, const nnb_model *net);

#endif
