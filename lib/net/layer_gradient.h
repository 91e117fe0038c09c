/* A layer's gradient, ∇Θ = Δ Aᵀ: from one tile, or from the factors of many. */
#ifndef NNBI_LAYER_GRADIENT_H
#define NNBI_LAYER_GRADIENT_H

#include "net/tile.h"

/* Sets the layer's part of a block, or adds to it. `scratch` has nnbi_row_spacing elements for
 * each sample of the tile's capacity. */
void nnbi_layer_gradient(const nnbi_tile *tile, size_t layer, void *block, bool adding,
                         void *scratch);

/* Sets the gradient of some lines, which starts at `to`, from the kept samples of net/rows.h. */
void nnbi_layer_gradient_of_rows(const nnbi_tile *tile, size_t layer, nnbi_range lines,
                                 size_t count, void *to);

/* Δ and A of one layer, for a chunk of samples. */
typedef struct {
    const nnbi_layer *layer;
    nnb_type type;
    size_t capacity;   /* in samples */
    void *line_factor; /* lines × samples, `line_stride` wide */
    size_t line_stride;
    void *panels; /* the columns' factor: samples × `panel_width` columns at a time */
    size_t panel_width;
} nnbi_gradient_factors;

/* Check the pool afterwards. */
void nnbi_factors_init(nnbi_gradient_factors *factors, nnbi_pool *pool, const nnb_model *net,
                       size_t layer, size_t capacity);
/* Keeps those of a tile that starts `row` samples into the chunk. `scratch` is NULL, or if other
 * threads will read the factors has `panel_width` elements for each sample of the tile. */
void nnbi_keep_factors(const nnbi_gradient_factors *factors, const nnbi_tile *tile, size_t row,
                       void *scratch);
/* Sets or adds the gradient of some lines, which starts at `to`, from the first `rows` samples. */
void nnbi_multiply_factors(const nnbi_gradient_factors *factors, nnbi_range lines, size_t rows,
                           void *to, bool adding);

#endif
