/* A first layer of tanh units that is laid out from each input's quantiles, and not trained.
 *
 * Each input has a wide unit, which is the input itself, centred on its median and softly clipped
 * far out (as in Holzmüller et al. 2024). It also has a step for each quantile bin, so that the
 * next layer can give it any shape, as a tree can (a smooth form of Gorishniy et al. 2022). It is
 * an ordinary layer, and nothing that reads a model need know. */
#ifndef NNBI_ENCODER_H
#define NNBI_ENCODER_H

#include "data/samples.h"

enum { NNBI_MOST_BINS = 16 };

typedef struct {
    size_t inputs;
    size_t most_bins;  /* that leave the layer a bearable size */
    double *quantiles; /* inputs × (NNBI_MOST_BINS + 1); NULL if there are too many inputs */
    const nnbi_scaling *plain; /* the inputs' units without compression */
} nnbi_encoder;

/* `units` is the plain scaling, and must outlive it. Collective. */
nnb_status nnbi_plan_encoder(nnbi_encoder *encoder, nnbi_pool *pool, const nnbi_samples *samples,
                             const nnbi_scaling *units, nnbi_host *host);
/* Its units, with so many bins an input. The wide ones come first, and are all of them for 0. */
size_t nnbi_encoder_width(const nnbi_encoder *encoder, size_t bins);
/* Gives those units to a first layer of that width, in the model's own scaling. */
void nnbi_lay_out_encoder(const nnbi_encoder *encoder, size_t bins, nnb_model *net);
/* Their values for all rows of x, in float. `scaled` has the inputs' scaling. */
nnb_status nnbi_encode(const nnbi_encoder *encoder, size_t bins, const nnb_model *scaled,
                       const nnb_matrix *x, nnbi_pool *pool, nnb_matrix *features);

/* A wide unit is tanh of its input over so many interquartile ranges. */
static constexpr double NNBI_CLIPPING = 3.0;

#endif
