/* What a fit tried, and how it ended. */
#ifndef TRIALS_H
#define TRIALS_H

#include <jansson.h>
#include <nnblas.h>

void print_trials(const nnb_trial *trials, const nnb_fit_report *report);
/* The least held-out error of those that were not given up; NaN if none has one. */
double least_error(const nnb_trial *trials, const nnb_fit_report *report);
/* The report, with the trials. */
json_t *fit_json(const nnb_trial *trials, const nnb_fit_report *report);

#endif
