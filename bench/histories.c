#include "histories.h"

#include "harness.h"

#include <math.h>

static history_rates lotka_volterra(double t, const double *y) {
    (void)t;
    double growth = 2 - 0.04 * y[1], feeding = 0.02 * y[0] - 1.06;
    return (history_rates){{growth * y[0], feeding * y[1]},
                           {{growth, -0.04 * y[0]}, {0.02 * y[1], feeding}}};
}

static history_rates hooke(double t, const double *y) {
    (void)t;
    return (history_rates){{y[1], -2 * y[0]}, {{0, 1}, {-2, 0}}};
}

static history_rates van_der_pol_duffing(double t, const double *y) {
    double square = y[0] * y[0], damping = 0.2 * (square - 1);
    return (history_rates){{y[1], 0.53 * cos(t) - damping * y[1] + y[0] * (1 - square)},
                           {{0, 1}, {1 - 3 * square - 0.4 * y[0] * y[1], -damping}}};
}

const history PREDATORS_AND_PREY = {lotka_volterra, {100, 15}, 10}, SPRING = {hooke, {1, 0}, 50},
              FORCED_OSCILLATOR = {van_der_pol_duffing, {0.1, -0.2}, 10};

/* Heun's method, in steps so small that its order does not matter. */
static void advance(const history *h, double y[2], double from, double span) {
    enum { STEPS = 1000 };
    double step = span / STEPS;
    for (int i = 0; i < STEPS; i++) {
        history_rates now = h->rates(from + i * step, y);
        double ahead[] = {y[0] + step * now.values[0], y[1] + step * now.values[1]};
        history_rates next = h->rates(from + (i + 1) * step, ahead);
        for (int k = 0; k < 2; k++)
            y[k] += step * (now.values[k] + next.values[k]) / 2;
    }
}

static void fill_residuals(const nnb_residual_block *b, void *user) {
    const history *h = user;
    for (size_t t = 0; t < b->rows; t++) {
        history_rates rates = h->rates(b->x[t], b->y + 2 * t);
        for (size_t k = 0; k < 2; k++) {
            size_t equation = 4 * t + k, condition = equation + 2;
            b->residuals[equation] = b->slopes[2 * t + k] - rates.values[k];
            b->by_slopes[2 * equation + k] = 1;
            for (size_t other = 0; other < 2; other++)
                b->by_y[2 * equation + other] = -rates.slopes[k][other];
            if (b->x[t] == 0) {
                b->residuals[condition] = b->y[2 * t + k] - h->start[k];
                b->by_y[2 * condition + k] = 1;
            }
        }
    }
}

nnb_residuals history_residuals(const history *h) {
    return (nnb_residuals){fill_residuals, (void *)h, .count = 4, .order = 1};
}

double history_error(const history *h, const nnb_model *net) {
    enum { STEPS = 1000 };
    double y[2] = {h->start[0], h->start[1]}, error = 0, size = 0;
    for (int i = 0; i <= STEPS; i++) {
        double t = h->end * i / STEPS, found[2];
        check(nnb_predict(net, nnb_rows(&t, 1, 1), nnb_rows(found, 1, 2), NULL));
        error = fmax(error, fabs(found[0] - y[0]));
        size = fmax(size, fabs(y[0]));
        advance(h, y, t, h->end / STEPS);
    }
    return error / size;
}
