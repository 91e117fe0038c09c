#include "data/slopes.h"

void nnbi_balance_slopes(nnbi_samples *samples, const nnb_model *net, nnbi_pool *pool,
                         nnbi_host *host) {
    if (!nnbi_given(&samples->slopes) || samples->has_sigma)
        return;
    double *precisions = nnbi_allocate(pool, net->outputs, sizeof(double));
    samples->slope_precisions = precisions;
    for (size_t k = 0; k < net->outputs; k++) {
        double squares = 0;
        for (size_t r = 0; precisions && r < samples->rows.count; r++)
            for (size_t i = 0, row = nnbi_row_at(&samples->rows, r); i < net->inputs; i++)
                squares += nnbi_row_weight(samples, row) *
                           pow(nnbi_slope_at(samples, net, row, k, i).value, 2);
        double mean = nnbi_total(host, squares) / samples->total_weight / (double)net->inputs;
        if (precisions)
            precisions[k] = mean > 0 ? 1 / sqrt(mean) : 1;
    }
}
