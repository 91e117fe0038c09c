#include "net/indexed.h"

#include "base/error.h"

nnb_status nnbi_predict_indexed(const nnb_model *net, const nnb_matrix *x, nnbi_rows rows,
                                double *y, double *std) {
    enum { CHUNK = 64 };
    nnbi_pool pool = {0};
    nnb_workspace *workspace = NULL;
    size_t stride = nnbi_pad(x->cols, sizeof(double));
    double *copy = nnbi_allocate_scratch(&pool, CHUNK * stride, sizeof(double));
    nnb_status status = copy ? nnb_workspace_create(&workspace, net) : pool.status;
    for (size_t done = 0; status == NNB_OK && done < rows.count; done += CHUNK) {
        size_t count = nnbi_min(CHUNK, rows.count - done), at = done * net->outputs;
        nnb_matrix chunk = nnb_view(copy, NNB_F64, count, x->cols, (ptrdiff_t)stride, 1, 0);
        nnbi_kernels_for(NNB_F64)->load_rows(
            copy, stride, x, &(nnbi_rows){rows.index, rows.first + done, count}, (nnbi_affine){0});
        nnb_matrix values = nnb_rows(y + at, count, net->outputs);
        if (std)
            status = nnb_predict_std(net, chunk, values, nnb_rows(std + at, count, net->outputs),
                                     NNB_OBSERVATION, workspace);
        else
            status = nnb_predict(net, chunk, values, workspace);
    }
    nnb_workspace_free(workspace);
    nnbi_free_pool(&pool);
    return status;
}
