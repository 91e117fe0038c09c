/* What a fit adds to its final weights: each input's importance, and error bars. All are
 * collective. */
#ifndef NNBI_DESCRIBE_H
#define NNBI_DESCRIBE_H

#include "data/samples.h"
#include "net/error_bars.h"
#include "net/workspace.h"

/* Without held-out rows, fewer than these say too little of the noise. */
enum { NNBI_ROWS_FOR_BARS = 10 };

/* Held-out errors beside the bars that a model gave them, in its network's units. */
typedef struct {
    size_t rows;
    double *errors, *curves, *observations; /* rows × outputs */
    double *weights;
    double *noise, models; /* each output's, summed over so many */
} nnbi_trials_of_bars;

typedef struct {
    nnbi_host *host;
    const nnb_fit_options *options;
    const nnbi_samples *samples; /* that the model was trained on */
    bool is_line;                /* though it may have hidden layers */
    bool by_minibatches;
    bool to_be_tested;
    const nnbi_trials_of_bars *tests; /* or NULL */
} nnbi_description;

/* describe.c. Error bars that would overflow are left out, or refused if they were asked for. */
nnb_status nnbi_describe(nnb_model *net, const nnbi_description *description, bool error_bars,
                         double *effective_parameters);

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

/* laplace.c: gives the model a posterior whose R is for residuals of variance 1. */
nnb_status nnbi_fit_laplace(nnbi_inspection *in, double *effective_parameters);

/* noise.c: each output's noise, and how it varies. */
nnb_status nnbi_fit_noise(nnbi_inspection *in, double effective_parameters);

/* calibrate.c */

nnb_status nnbi_start_tests(nnbi_trials_of_bars *tests, nnbi_pool *pool, const nnb_model *net,
                            size_t rows, nnbi_host *host);
/* Adds rows that the model has not seen. */
nnb_status nnbi_test_bars(nnbi_trials_of_bars *tests, nnb_model *net, const nnbi_samples *unseen,
                          nnbi_host *host);
/* Widens the model's bars as far as the tests ask, if there are any, and sets its misfit. */
void nnbi_calibrate(nnb_model *net, const nnbi_description *description);

#endif
