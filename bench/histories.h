/* Initial-value problems in two functions of time. */
#ifndef HISTORIES_H
#define HISTORIES_H

#include <nnblas.h>

/* y′ of two functions, and its derivatives by each. */
typedef struct {
    double values[2], slopes[2][2];
} history_rates;

typedef struct {
    history_rates (*rates)(double t, const double *y);
    double start[2], end;
} history;

extern const history PREDATORS_AND_PREY, SPRING, FORCED_OSCILLATOR;

/* The two equations, and at t = 0 the two conditions. */
nnb_residuals history_residuals(const history *h);
/* The first function's worst error, over its greatest size. */
double history_error(const history *h, const nnb_model *net);

#endif
