#include "learn/jumps.h"

#include "base/error.h"

/* Returns `from` if there is no other. */
static size_t nearest_equation(const nnbi_problem *problem, size_t from) {
    const nnbi_samples *all = &problem->all;
    const double *inverse_scales = nnbi_units_of(problem, NNB_INPUTS, NNBI_PLAIN_COLUMNS)->inverse;
    size_t nearest = from;
    double least = INFINITY;
    for (size_t i = 0; i < all->rows.count; i++) {
        size_t row = nnbi_row_at(&all->rows, i);
        double squares = 0;
        for (size_t c = 0; c < problem->inputs; c++) {
            double step =
                (nnbi_get(&all->x, row, c) - nnbi_get(&all->x, from, c)) * inverse_scales[c];
            squares += step * step;
        }
        if (squares > 0 && squares < least && !nnbi_is_condition(all, row)) {
            least = squares;
            nearest = row;
        }
    }
    return nearest;
}

void nnbi_link_conditions(nnbi_links *links, const nnbi_problem *problem) {
    const nnbi_samples *all = &problem->all;
    size_t conditions = 0, seen = 0;
    for (size_t i = 0; i < all->rows.count; i++)
        conditions += nnbi_is_condition(all, nnbi_row_at(&all->rows, i));
    size_t stride = conditions / NNBI_MOST_LINKS + 1;
    links->count = 0;
    for (size_t i = 0; all->own.order > 0 && i < all->rows.count; i++) {
        size_t row = nnbi_row_at(&all->rows, i);
        if (nnbi_is_condition(all, row) && seen++ % stride == 0) {
            links->rows[links->count][0] = row;
            links->rows[links->count++][1] = nearest_equation(problem, row);
        }
    }
}

/* The trapezoidal rule misses a part of the change even where the points resolve it. The square of
 * what it misses is negligible there, and near 1 for a jump. `values` has room for both ends'
 * outputs and slopes. */
static nnb_status jump_over(const size_t rows[2], const nnbi_samples *all, const nnb_model *net,
                            double *values, double *jump) {
    size_t inputs = net->inputs, outputs = net->outputs;
    double *slopes[] = {values + 2 * outputs, values + (2 + inputs) * outputs};
    for (size_t end = 0; end < 2; end++)
        NNBI_TRY(nnb_jacobian(net, nnb_block(all->x, rows[end], 0, 1, inputs),
                              nnb_rows(values + end * outputs, 1, outputs),
                              nnb_rows(slopes[end], 1, outputs * inputs), NULL));
    for (size_t k = 0; k < outputs; k++) {
        double missed = values[outputs + k] - values[k];
        for (size_t c = 0; c < inputs; c++)
            missed -= (slopes[0][k * inputs + c] + slopes[1][k * inputs + c]) / 2 *
                      (nnbi_get(&all->x, rows[1], c) - nnbi_get(&all->x, rows[0], c));
        double share = missed * net->state.scaling[NNB_OUTPUTS].inverse[k];
        *jump = fmax(*jump, fmin(share * share, 1));
    }
    return NNB_OK;
}

nnb_status nnbi_measure_jump(double *jump, const nnbi_links *links, const nnbi_samples *all,
                             const nnb_model *net, nnbi_host *host) {
    nnbi_pool pool = {0};
    double *values = nnbi_allocate(&pool, 2 * (1 + net->inputs) * net->outputs, sizeof *values);
    nnb_status status = pool.status;
    *jump = 0;
    for (size_t i = 0; status == NNB_OK && i < links->count; i++)
        status = jump_over(links->rows[i], all, net, values, jump);
    nnbi_free_pool(&pool);
    nnbi_extreme_of_ranks(host, jump, 1, 1);
    return nnbi_agree(host, status);
}
