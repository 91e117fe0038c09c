/* What a fit to the caller's residuals gives back beside the model. */
#ifndef NNBI_RESIDUAL_REPORT_H
#define NNBI_RESIDUAL_REPORT_H

#include "fit/state.h"
#include "objective/residual_survey.h"

/* The root mean square of so many residuals together; NaN if no row has any. */
double nnbi_residual_error(const nnbi_residual_figures *figures, size_t count);
void nnbi_give_unknowns(const nnb_residuals *own, const double *values, const double *errors);
/* Sets the report's errors and the caller's `errors`, from the figures on the model's own rows and
 * on held-out ones. Those are all zeros if there were none. */
void nnbi_report_residuals(const nnb_residuals *own, const nnbi_residual_figures *seen,
                           const nnbi_residual_figures *held_out, nnb_fit_report *report);
/* The end of a run: that, and the unknowns with their errors. If it fails, the caller's arrays are
 * as they were. Collective. */
nnb_status nnbi_conclude_residuals(nnbi_fit *fit, const nnbi_candidate *candidate,
                                   nnb_fit_report *report);

#endif
