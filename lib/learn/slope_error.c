#include "learn/slope_error.h"

#include "base/error.h"
#include "learn/assemble.h"

enum { WEIGHT, SQUARES, SUMS };

static void add_row(const nnbi_samples *all, size_t row, const double *slopes, double sums[SUMS]) {
    for (size_t j = 0; j < all->slopes.cols; j++) {
        if (nnbi_given(&all->slope_sigma) && isinf(nnbi_get(&all->slope_sigma, row, j)))
            continue;
        double weight = nnbi_row_weight(all, row);
        sums[WEIGHT] += weight;
        sums[SQUARES] += weight * pow(slopes[j] - nnbi_get(&all->slopes, row, j), 2);
    }
}

/* `values` has room for a row's inputs and slopes. */
static nnb_status add_fold(const nnbi_problem *problem, const nnb_model *model, size_t fold,
                           double *values, double sums[SUMS]) {
    const nnbi_samples *all = &problem->all;
    const nnbi_rows *rows = &problem->folds.rows[fold];
    double *slopes = values + problem->inputs;
    nnb_workspace *workspace = NULL;
    nnb_status status = nnb_workspace_create(&workspace, model);
    for (size_t i = 0; i < rows->count && status == NNB_OK; i++) {
        size_t row = nnbi_row_at(rows, i);
        if (problem->folds.places[rows->first + i].is_familiar)
            continue;
        for (size_t j = 0; j < problem->inputs; j++)
            values[j] = nnbi_get(&all->x, row, j);
        status = nnb_jacobian(model, nnb_rows(values, 1, problem->inputs), NNB_NONE,
                              nnb_rows(slopes, 1, all->slopes.cols), workspace);
        if (status == NNB_OK)
            add_row(all, row, slopes, sums);
    }
    nnb_workspace_free(workspace);
    return status;
}

nnb_status nnbi_held_out_slope_error(const nnbi_problem *problem, const nnbi_trial *trial,
                                     double *error) {
    nnbi_pool pool = {0};
    double *values =
        nnbi_allocate(&pool, problem->inputs + problem->all.slopes.cols, sizeof *values);
    double sums[SUMS] = {0};
    nnb_status status = pool.status;
    for (size_t fold = 0; fold < problem->folds.count && status == NNB_OK; fold++) {
        nnb_model *model = NULL;
        status = nnbi_assemble(problem, &trial->recipe, nnbi_fold_networks(trial, fold), &model);
        if (status == NNB_OK)
            status = add_fold(problem, model, fold, values, sums);
        nnb_free(model);
    }
    nnbi_free_pool(&pool);
    NNBI_TRY(nnbi_agree(problem->host, status));
    nnbi_sum_ranks(problem->host, sums, SUMS);
    *error = sqrt(sums[SQUARES] / sums[WEIGHT]);
    return NNB_OK;
}
