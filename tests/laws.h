/* Equations with known solutions, for one process or for ranks. */
#ifndef LAWS_H
#define LAWS_H

#include "support.h"

/* y' = -k y / 2e-6 from y(0) = 1, where k is unknown and the integral of y over [0, 1] is 1 - 1/e.
 * So k is 2e-6, and y is exp(-x). The integral is a group of 100 rows among the others. */
typedef struct {
    nnb_matrix x;
    nnb_fit_options options;
    double rate, rate_error, residual_error;
    double mistake; /* a factor on the partial derivative by k */
} decay_law;

/* That rank's rows of it. The last rank has the integral. */
decay_law *decay_with_integral(int rank, int ranks);
/* u_xy = 1 on a grid over the unit square, with u = 0 on both axes: u = x y. */
nnb_residuals twist_residuals(void);
nnb_matrix twist_points(void);

#endif
