/* nnb_check_residuals: the caller's partial derivatives against central differences. */
#include "base/error.h"
#include "fit/call.h"
#include "objective/derivative_terms.h"

#include <string.h>

enum { ROWS = 16 }; /* at a time */

typedef struct {
    const nnb_residuals *own;
    nnbi_derivative_work *work;
    double *partials, *sides[2], *middle;
} checker;

/* One of the block's arrays that the function reads, and the partials by it. */
typedef struct {
    const char *name;
    double *values;
    const double *partials;
    size_t width;
} argument;

static double step_for(double value) {
    return 1e-5 * (value != 0 ? fabs(value) : 1e-3);
}

/* All rows are moved at once, since each one's residuals depend on that row alone. */
static void probe(const checker *c, argument a, size_t column) {
    nnb_residual_block *b = &c->work->block;
    for (size_t t = 0; t < b->rows; t++)
        c->middle[t] = a.values[t * a.width + column];
    for (int side = 0; side < 2; side++) {
        for (size_t t = 0; t < b->rows; t++)
            a.values[t * a.width + column] = c->middle[t] + (2 * side - 1) * step_for(c->middle[t]);
        memset(b->residuals, 0, b->rows * c->own->count * sizeof(double));
        c->own->function(b, c->own->user);
        memcpy(c->sides[side], b->residuals, b->rows * c->own->count * sizeof(double));
    }
    for (size_t t = 0; t < b->rows; t++)
        a.values[t * a.width + column] = c->middle[t];
}

static nnb_status check_argument(const checker *c, argument a) {
    const double tolerance = 1e-4, rounding = 1e-13;
    const nnb_residual_block *b = &c->work->block;
    size_t count = c->own->count;
    for (size_t column = 0; column < a.width; column++) {
        probe(c, a, column);
        for (size_t at = 0; at < b->rows * count; at++) {
            double step = step_for(c->middle[at / count]),
                   given = a.partials[at * a.width + column];
            double found = (c->sides[1][at] - c->sides[0][at]) / (2 * step);
            double size = fabs(c->sides[0][at]) + fabs(c->sides[1][at]);
            if (!(fabs(found - given) <=
                  tolerance * (fabs(found) + fabs(given)) + rounding * size / step))
                return NNBI_FAIL(
                    NNB_BAD_DATA,
                    "by_%s is %g for residual %zu of row %zu and column %zu (all from 0), "
                    "but differences give %g",
                    a.name, given, at % count, b->index[at / count], column, found);
        }
    }
    return NNB_OK;
}

static nnb_status check_block(const checker *c, const nnb_model *net) {
    const nnb_residual_block *b = &c->work->block;
    size_t slopes = net->outputs * net->inputs;
    argument all[] = {{"y", (double *)b->y, b->by_y, net->outputs},
                      {"slopes", (double *)b->slopes, b->by_slopes, slopes},
                      {"curvatures", (double *)b->curvatures, b->by_curvatures, slopes}};
    double *kept = c->partials; /* from before the probes, which a function may add to */
    size_t count = nnbi_min((size_t)c->own->order + 1, sizeof all / sizeof *all);
    for (size_t i = 0; i < count; kept += b->rows * c->own->count * all[i++].width)
        all[i].partials =
            memcpy(kept, all[i].partials, b->rows * c->own->count * all[i].width * sizeof(double));
    for (size_t i = 0; i < count; i++)
        NNBI_TRY(check_argument(c, all[i]));
    return NNB_OK;
}

static nnb_status check_rows(nnbi_pool *pool, const nnb_model *net, const nnbi_samples *samples) {
    const nnb_residuals *own = &samples->own;
    size_t residuals = ROWS * own->count;
    checker c = {own,
                 nnbi_new_derivative_work(pool, &(nnbi_loss_function){net, .own = *own}, ROWS),
                 nnbi_allocate(pool, nnbi_times(residuals, net->outputs * (1 + 2 * net->inputs)),
                               sizeof(double)),
                 {nnbi_allocate(pool, residuals, sizeof(double)),
                  nnbi_allocate(pool, residuals, sizeof(double))},
                 nnbi_allocate(pool, ROWS, sizeof(double))};
    NNBI_TRY(pool->status);
    NNBI_TRY(nnbi_blas_reserve());
    for (size_t first = 0; first < samples->x.rows; first += ROWS) {
        nnbi_evaluate_own_residuals(
            c.work, samples, net->state.weights,
            (nnbi_rows){NULL, first, nnbi_min(ROWS, samples->x.rows - first)});
        NNBI_TRY(check_block(&c, net));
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
