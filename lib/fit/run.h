/* One run of one solver on one network. */
#ifndef NNBI_RUN_H
#define NNBI_RUN_H

#include "fit/state.h"

/* As nnb_fit, for options that are a full copy, in a call that has entered. Collective. */
nnb_status nnbi_run_fit(nnbi_host *host, nnb_model *net, nnb_matrix x, nnb_matrix y,
                        const nnb_fit_options *options, nnbi_run_terms terms,
                        nnb_fit_report *report);

#endif
