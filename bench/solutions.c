#include "solutions.h"

#include <math.h>

static const double PI = 3.14159265358979323846;

/* The integrals of Cole and Hopf, by the trapezoidal rule over 16 deviations either way. */
double burgers_solution(double t, double x) {
    enum { HALF = 64 };
    double above = 0, below = 0;
    for (int i = -HALF; i <= HALF; i++) {
        double z = 16.0 * i / HALF, from = x - z * sqrt(2 * BURGERS_VISCOSITY * t);
        double weight = exp(-z * z / 2 - cos(PI * from) / (2 * PI * BURGERS_VISCOSITY));
        above -= weight * sin(PI * from);
        below += weight;
    }
    return above / below;
}

const field *burgers_field(void) {
    static field f;
    for (size_t i = 0; i < FIELD_TIMES; i++)
        for (size_t j = 0; j < FIELD_PLACES; j++)
            f.u[i][j] = burgers_solution(field_time(i), field_place(j));
    return &f;
}

enum { FINER = 16, CELLS = FINER * FIELD_PLACES };

/* to = from + step · u_t, with u_t taken at `at` by differences of the fourth order. */
static void step_allen_cahn(double *to, const double *from, const double *at, double step) {
    const double spacing = 2.0 / CELLS;
    for (size_t j = 0; j < CELLS; j++) {
        double near = at[(j + 1) % CELLS] + at[(j + CELLS - 1) % CELLS];
        double far = at[(j + 2) % CELLS] + at[(j + CELLS - 2) % CELLS];
        double u = at[j], u_xx = (16 * near - far - 30 * u) / (12 * spacing * spacing);
        to[j] = from[j] + step * (ALLEN_CAHN_DIFFUSION * u_xx + 5 * u * (1 - u * u));
    }
}

const field *allen_cahn_field(void) {
    enum { STEPS_A_TIME = 100 };
    const double step = field_time(1) / STEPS_A_TIME;
    static field f;
    static double u[CELLS], halfway[CELLS];
    for (size_t j = 0; j < CELLS; j++) {
        double x = 2 * (double)j / CELLS - 1;
        u[j] = x * x * cos(PI * x);
    }
    for (size_t i = 0; i < FIELD_TIMES; i++) {
        for (size_t j = 0; j < FIELD_PLACES; j++)
            f.u[i][j] = u[FINER * j];
        for (int s = 0; s < STEPS_A_TIME; s++) {
            step_allen_cahn(halfway, u, u, step / 2);
            step_allen_cahn(u, u, halfway, step);
        }
    }
    return &f;
}
