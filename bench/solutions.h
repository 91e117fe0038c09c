/* Partial differential equations, solved without a network. */
#ifndef SOLUTIONS_H
#define SOLUTIONS_H

#include <stddef.h>

enum { FIELD_TIMES = 101, FIELD_PLACES = 512 };

typedef struct {
    double u[FIELD_TIMES][FIELD_PLACES];
} field;

static inline double field_time(size_t i) {
    return (double)i / (FIELD_TIMES - 1);
}

static inline double field_place(size_t j) {
    return 2 * (double)j / FIELD_PLACES - 1;
}

#define BURGERS_VISCOSITY (0.01 / 3.14159265358979323846)
#define ALLEN_CAHN_DIFFUSION 1e-4

/* From u = -sin πx, with u = 0 on the edges. */
double burgers_solution(double t, double x);
const field *burgers_field(void);
/* From u = x² cos πx, and periodic. */
const field *allen_cahn_field(void);

#endif
