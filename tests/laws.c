#include "laws.h"

enum { EQUATION_ROWS = 50, INTEGRAL_ROWS = 100, INTEGRAL = -1, SIDE = 9 };
static constexpr double EMPHASIS = 7; /* of the conditions, for solvers of first order */

static void decay(const nnb_residual_block *b, void *user) {
    const decay_law *law = user;
    for (size_t t = 0; t < b->rows; t++) {
        if (element(law->options.groups, b->index[t], 0) == INTEGRAL) {
            b->by_y[t] = EMPHASIS / INTEGRAL_ROWS;
            b->residuals[t] = b->by_y[t] * (b->y[t] - (1 - exp(-1)));
        } else if (b->x[t] == 0) {
            b->by_y[t] = EMPHASIS;
            b->residuals[t] = EMPHASIS * (b->y[t] - 1);
        } else {
            b->residuals[t] = b->slopes[t] + b->unknowns[0] / 2e-6 * b->y[t];
            b->by_slopes[t] = 1;
            b->by_y[t] = b->unknowns[0] / 2e-6;
            b->by_unknowns[t] = law->mistake * b->y[t] / 2e-6;
        }
    }
}

decay_law *decay_with_integral(int rank, int ranks) {
    nnb_matrix x = dense(EQUATION_ROWS + INTEGRAL_ROWS, 1, 0, 0), groups = dense(x.rows, 1, 0, 0);
    size_t rows = 0;
    for (int i = 0; i < EQUATION_ROWS; i++) {
        if (i % ranks == rank) {
            put(x, rows, 0, i / (EQUATION_ROWS - 1.0));
            put(groups, rows++, 0, i);
        }
        for (int j = 2 * i; j < 2 * i + 2 && rank == ranks - 1; j++) {
            put(x, rows, 0, (j + 0.5) / INTEGRAL_ROWS);
            put(groups, rows++, 0, INTEGRAL);
        }
    }
    decay_law *law = scratch(1, sizeof *law);
    *law = (decay_law){rows_of(x, 0, rows), NNB_FIT_DEFAULTS, .rate = 1e-6, .mistake = 1};
    law->options.groups = rows_of(groups, 0, rows);
    law->options.residuals = (nnb_residuals){decay,
                                             law,
                                             .count = 1,
                                             .order = 1,
                                             .unknowns = &law->rate,
                                             .unknown_count = 1,
                                             .unknown_std = &law->rate_error,
                                             .residual_rms = &law->residual_error,
                                             .summed = 1};
    return law;
}

static void twist(const nnb_residual_block *b, void *) {
    for (size_t t = 0; t < b->rows; t++) {
        bool is_on_axis = b->x[2 * t] * b->x[2 * t + 1] == 0;
        b->residuals[t] = is_on_axis ? b->y[t] : b->curvatures[4 * t + 1] - 1;
        b->by_y[t] = is_on_axis;
        b->by_curvatures[4 * t + 1] = !is_on_axis;
    }
}

nnb_residuals twist_residuals(void) {
    return (nnb_residuals){twist, .count = 1, .order = 2, .mixed = 1};
}

nnb_matrix twist_points(void) {
    nnb_matrix x = dense(SIDE * SIDE, 2, 0, 0);
    for (size_t i = 0; i < SIDE; i++)
        for (size_t j = 0; j < SIDE; j++) {
            put(x, i * SIDE + j, 0, (double)i / (SIDE - 1));
            put(x, i * SIDE + j, 1, (double)j / (SIDE - 1));
        }
    return x;
}
