/* From the planner's winner to the caller's model and report. */
#ifndef NNBI_FINISH_H
#define NNBI_FINISH_H

#include "learn/planner.h"

/* Without trials it follows the call's own recipe. *model stays NULL if the fit was stopped before
 * anything beat the caller's weights. Collective. */
nnb_status nnbi_finish(nnbi_planner *planner, nnb_model **model, nnb_fit_report *report);

#endif
