/* The winner's importance and error bars, calibrated on a trial's held-out errors. */
#ifndef NNBI_BARS_H
#define NNBI_BARS_H

#include "learn/trial.h"

/* `tested` may be NULL. Collective. */
nnb_status nnbi_describe_winner(nnbi_scheduler *scheduler, nnb_model *model,
                                const nnbi_recipe *recipe, double misfit, const nnbi_trial *tested,
                                nnb_fit_report *report);

#endif
