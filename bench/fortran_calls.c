/* The C side of fortran_vs_c.f90: the same calls on the same model and arrays. */
#include "harness.h"

enum { PREDICT = 1, JACOBIAN, ERROR_BARS, FIT };

void repeat_in_c(int task, int calls, nnb_model *net, nnb_workspace *workspace,
                 const nnb_fit_options *options, int rows, const double *x, double *y,
                 double *extra);

void repeat_in_c(int task, int calls, nnb_model *net, nnb_workspace *workspace,
                 const nnb_fit_options *options, int rows, const double *x, double *y,
                 double *extra) {
    nnb_spec spec = nnb_get_spec(net);
    size_t inputs = spec.widths[0], outputs = spec.widths[spec.n_layers - 1];
    for (int i = 0; i < calls; i++) {
        nnb_matrix in = nnb_rows(x, rows, inputs), out = nnb_rows(y, rows, outputs);
        check(task == PREDICT ? nnb_predict(net, in, out, workspace)
              : task == JACOBIAN
                  ? nnb_jacobian(net, in, out, nnb_rows(extra, rows, inputs * outputs), workspace)
              : task == ERROR_BARS ? nnb_predict_std(net, in, out, nnb_rows(extra, rows, outputs),
                                                     NNB_CURVE, workspace)
                                   : nnb_fit(net, in, out, options, NULL));
    }
}
