/* What the caller's residuals are like, found from their partial derivatives. All are collective.
 *
 * Most rows state the same equations. A row that states anything else, such as an initial or a
 * boundary value, is a condition: it is never held out, and may need more weight. */
#ifndef NNBI_RESIDUAL_SURVEY_H
#define NNBI_RESIDUAL_SURVEY_H

#include "data/samples.h"

/* One residual, over the bundles that have it. */
typedef struct {
    double bundles, squares;
    /* The sum of the squares of its size: how far it moves if the network's outputs, slopes and
     * curvatures each change by 1 in the network's units. */
    double squared_sizes;
    double worst;
} nnbi_residual_figures;

/* Sets the samples' conditions and `a_row`. */
nnb_status nnbi_find_conditions(nnbi_samples *samples, const nnb_model *net, nnbi_pool *pool,
                                nnbi_host *host);
/* Sets the unknowns' scales, at which each moves the residuals as much as the network's outputs do.
 */
nnb_status nnbi_scale_unknowns(nnbi_samples *samples, const nnb_model *net, nnbi_pool *pool,
                               nnbi_host *host);
/* `figures` has the caller's `count` for the other rows, and then for the conditions. The sizes are
 * by all outputs for NNBI_ALL_OUTPUTS, and else by that one. */
#define NNBI_ALL_OUTPUTS SIZE_MAX
nnb_status nnbi_measure_residuals(nnbi_residual_figures *figures, const nnbi_samples *samples,
                                  const nnb_model *net, size_t output, nnbi_host *host);

#endif
