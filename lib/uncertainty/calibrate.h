/* Ties error bars to the errors on rows that a model did not see. */
#ifndef NNBI_CALIBRATE_H
#define NNBI_CALIBRATE_H

#include "uncertainty/inspection.h"

/* Held-out errors beside the two parts of their bars, all squared and in the network's units. */
typedef struct {
    size_t rows;
    double *errors, *curves, *noises; /* outputs × rows; an error is NaN where there is none */
    double *residuals;                /* likewise: the model's own errors on those rows */
    double *weights;
    double rows_a_point; /* of different rows that are nearly the same */
    /* The mean squared errors on their training rows, of the networks that made those errors and of
     * the model. NaN if they are not known. */
    double their_misfit, own_misfit;
} nnbi_bar_tests;

/* Check the pool afterwards. */
void nnbi_allocate_tests(nnbi_bar_tests *tests, nnbi_pool *pool, const nnb_model *net, size_t rows);
/* Fills the tests from `first` on, with the bars of a model that is described but not calibrated.
 * The errors are those of `predictions` (rows × outputs), or for NULL the model's. Collective. */
nnb_status nnbi_test_bars(const nnbi_bar_tests *tests, size_t first, nnb_model *net,
                          const nnbi_samples *unseen, const double *predictions, nnbi_host *host);
/* Finishes the model's bars, if it has any. `tests` may be NULL. Returns the share of the tests
 * that the 95% intervals then hold, or NaN. Collective. */
double nnbi_calibrate(nnb_model *net, const nnbi_description *description,
                      const nnbi_bar_tests *tests);

#endif
