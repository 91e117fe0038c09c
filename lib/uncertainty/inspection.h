/* A trained model and its rows, as the parts of its description look at them. */
#ifndef NNBI_INSPECTION_H
#define NNBI_INSPECTION_H

#include "data/samples.h"
#include "net/error_bars.h"
#include "net/workspace.h"

/* How a model was trained. */
typedef struct {
    nnbi_host *host;
    const nnb_fit_options *options;
    const nnbi_samples *samples;
    bool is_line; /* though it may have hidden layers */
    bool by_minibatches;
} nnbi_description;

/* A sample of the training rows, and a tile to take them through the model. */
typedef struct {
    nnbi_pool pool;
    nnb_model *net;
    const nnbi_description *given;
    nnbi_samples few;
    nnbi_tile tile;
    double implied_variance; /* of the residuals, if the evidence were greatest at this λ */
} nnbi_inspection;

/* Takes the tile of rows from `first` on to its outputs. Not collective. */
static inline void nnbi_inspect_rows(nnbi_inspection *in, size_t first, bool slopes) {
    nnbi_rows rows = {in->few.rows.index, first,
                      nnbi_min(in->tile.capacity, in->few.rows.count - first)};
    nnbi_load_members(&in->tile, &in->few.x, &rows, true);
    nnbi_predict_tile(&in->tile, slopes, NULL, (nnbi_range){0, 0});
}

#endif
