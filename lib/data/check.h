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

#endif
