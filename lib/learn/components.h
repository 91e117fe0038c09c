/* Many targets, fitted through their principal components. A network learns a few scores of each
 * row, and the components then fold into its last layer, so that it gives the targets themselves.
 */
#ifndef NNBI_COMPONENTS_H
#define NNBI_COMPONENTS_H

#include "data/samples.h"

enum { NNBI_MOST_COMPONENTS = 128 };

/* How many components there are above the noise, and how many that are not negligible. */
typedef struct {
    size_t signal, all;
    double left_out[NNBI_MOST_COMPONENTS + 1]; /* the RMSE of the scaled targets, with so many */
} nnbi_target_rank;

/* A row's scaled targets are about unit · Σ_c score_c · axis_c. */
typedef struct {
    size_t count, outputs;
    double *axes;      /* count × outputs: orthonormal, the greatest variance first */
    double *variances; /* of the scaled targets along each */
    double unit;       /* that gives the first score a variance of 1 */
    nnb_matrix scores; /* x.rows × count; zeros in the rows that do not count */
} nnbi_components;

/* Both are collective. */
nnb_status nnbi_find_components(nnbi_components *found, nnbi_pool *pool, size_t count,
                                const nnbi_samples *samples, const nnbi_scaling *units,
                                nnbi_host *host);
nnb_status nnbi_measure_rank(nnbi_target_rank *rank, const nnbi_samples *samples,
                             const nnbi_scaling *units, nnbi_host *host);

/* Between the last layer of a network of the targets, and that of a network of the scores. */
void nnbi_project_last_layer(const nnbi_components *components, nnb_model *of_scores,
                             const nnb_model *of_targets);
void nnbi_expand_last_layer(const nnbi_components *components, nnb_model *of_targets,
                            const nnb_model *of_scores);

#endif
