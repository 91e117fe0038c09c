/* nnb_check_residuals: the caller's partial derivatives against central differences. */
#include "base/error.h"
#include "fit/call.h"
#include "objective/residual_block.h"

#include <string.h>

enum { ROWS = 16 }; /* at a time */

typedef struct {
    const nnb_residuals *own;
    nnbi_residual_block block;
    double *partials[NNBI_ARGUMENTS]; /* from before the probes, which a function may add to */
    double *sides[2], *middle;
} checker;

static double step_for(double value) {
    return 1e-5 * (value != 0 ? fabs(value) : 1e-3);
}

/* All rows share the unknowns. */
static double *value_at(const checker *c, nnbi_argument a, size_t t, size_t column) {
    return c->block.values[a] + (a == NNBI_BY_UNKNOWNS ? 0 : t * c->block.widths[a]) + column;
}

/* All rows are moved at once, since each one's residuals depend on that row alone. */
static void probe(const checker *c, nnbi_argument a, size_t column) {
    const nnb_residual_block *b = &c->block.shown;
    for (size_t t = 0; t < b->rows; t++)
        c->middle[t] = *value_at(c, a, t, column);
    for (int side = 0; side < 2; side++) {
        for (size_t t = 0; t < b->rows; t++)
            *value_at(c, a, t, column) = c->middle[t] + (2 * side - 1) * step_for(c->middle[t]);
        memset(b->residuals, 0, b->rows * c->own->count * sizeof(double));
        c->own->function(b, c->own->user);
        memcpy(c->sides[side], b->residuals, b->rows * c->own->count * sizeof(double));
    }
    for (size_t t = 0; t < b->rows; t++)
        *value_at(c, a, t, column) = c->middle[t];
}

static nnb_status check_argument(const checker *c, nnbi_argument a) {
    static const char *const names[] = {"y", "slopes", "curvatures", "unknowns"};
    const double tolerance = 1e-4, rounding = 1e-13;
    const nnb_residual_block *b = &c->block.shown;
    size_t count = c->own->count, width = c->block.widths[a];
    for (size_t column = 0; column < width; column++) {
        probe(c, a, column);
        for (size_t at = 0; at < b->rows * count; at++) {
            double step = step_for(c->middle[at / count]),
                   given = c->partials[a][at * width + column];
            double found = (c->sides[1][at] - c->sides[0][at]) / (2 * step);
            double size = fabs(c->sides[0][at]) + fabs(c->sides[1][at]);
            if (!(fabs(found - given) <=
                  tolerance * (fabs(found) + fabs(given)) + rounding * size / step))
                return NNBI_FAIL(
                    NNB_BAD_DATA,
                    "by_%s is %g for residual %zu of row %zu and column %zu (all from 0), "
                    "but differences give %g",
                    names[a], given, at % count, b->index[at / count], column, found);
        }
    }
    return NNB_OK;
}

static nnb_status check_block(const checker *c) {
    const nnbi_residual_block *block = &c->block;
    for (nnbi_argument a = NNBI_BY_Y; a < NNBI_ARGUMENTS; a++)
        if (block->partials[a])
            memcpy(c->partials[a], block->partials[a],
                   nnbi_partial_count(block, a, block->shown.rows) * sizeof(double));
    for (nnbi_argument a = NNBI_BY_Y; a < NNBI_ARGUMENTS; a++)
        NNBI_TRY(check_argument(c, a));
    return NNB_OK;
}

static nnb_status check_rows(nnbi_pool *pool, const nnb_model *net, const nnbi_samples *samples) {
    checker c = {.own = &samples->own};
    size_t residuals = ROWS * c.own->count;
    nnbi_block_init(&c.block, pool, net, c.own, ROWS);
    for (nnbi_argument a = NNBI_BY_Y; a < NNBI_ARGUMENTS; a++)
        c.partials[a] = nnbi_allocate(pool, nnbi_partial_count(&c.block, a, ROWS), sizeof(double));
    for (size_t side = 0; side < 2; side++)
        c.sides[side] = nnbi_allocate(pool, residuals, sizeof(double));
    c.middle = nnbi_allocate(pool, ROWS, sizeof(double));
    NNBI_TRY(pool->status);
    NNBI_TRY(nnbi_blas_reserve());
    for (size_t first = 0; first < samples->x.rows; first += ROWS) {
        nnbi_evaluate_block(&c.block, samples, net->state.weights,
                            (nnbi_rows){NULL, first, nnbi_min(ROWS, samples->x.rows - first)});
        NNBI_TRY(check_block(&c));
    }
    return NNB_OK;
}

nnb_status nnb_check_residuals(const nnb_model *net, nnb_matrix x, const nnb_residuals *residuals) {
    NNBI_TRY(nnbi_check_single(net, "nnb_check_residuals"));
    NNBI_REQUIRE(residuals);
    NNBI_REQUIRE(residuals->function);
    NNBI_TRY(nnbi_check_own_residuals(residuals, net));
    NNBI_TRY(nnbi_check_view(&x, "x", x.rows, net->inputs, NNBI_READ));
    nnbi_host host;
    nnbi_pool pool = {0};
    NNBI_TRY(nnbi_enter_call(&host, (nnb_ranks){0}));
    nnb_status status = check_rows(&pool, net, &(nnbi_samples){.x = x, .own = *residuals});
    nnbi_free_pool(&pool);
    return nnbi_leave_call(&host, status);
}
