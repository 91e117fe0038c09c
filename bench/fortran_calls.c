/* The C side of fortran_vs_c.f90: the same calls on the same model and arrays. */
#include "harness.h"

enum {
    PREDICT = 1,
    INVARIANT,
    CLASSES,
    JACOBIAN,
    HESSIAN,
    ERROR_BARS,
    SAVE,
    LOAD
}; /* and then fits */

typedef struct {
    nnb_model *net;
    nnb_workspace *workspace;
    const nnb_fit_options *options;
    const double *x;
    double *y, *extra, *hessian;
    int *classes;
    const char *path;
    int rows;
} arguments;

void repeat_in_c(int task, int calls, const arguments *a);

static nnb_status load(const char *path) {
    nnb_model *net = NULL;
    nnb_status status = nnb_load(&net, path);
    nnb_free(net);
    return status;
}

void repeat_in_c(int task, int calls, const arguments *a) {
    nnb_spec spec = nnb_get_spec(a->net);
    size_t rows = (size_t)a->rows, inputs = spec.widths[0],
           outputs = spec.widths[spec.n_layers - 1];
    for (int i = 0; i < calls; i++) {
        nnb_matrix x = nnb_rows(a->x, rows, inputs), y = nnb_rows(a->y, rows, outputs);
        if (task == PREDICT)
            check(nnb_predict(a->net, x, y, a->workspace));
        else if (task == INVARIANT)
            check(nnb_predict_invariant(a->net, x, y, a->workspace));
        else if (task == CLASSES)
            check(nnb_predict_classes(a->net, x, nnb_rows(a->classes, rows, 1), a->workspace));
        else if (task == JACOBIAN)
            check(nnb_jacobian(a->net, x, y, nnb_rows(a->extra, rows, inputs * outputs),
                               a->workspace));
        else if (task == HESSIAN)
            check(nnb_hessian(a->net, x, y, NNB_NONE,
                              nnb_rows(a->hessian, rows, outputs * inputs * inputs), a->workspace));
        else if (task == ERROR_BARS)
            check(nnb_predict_std(a->net, x, y, nnb_rows(a->extra, rows, outputs), NNB_CURVE,
                                  a->workspace));
        else if (task == SAVE)
            check(nnb_save(a->net, a->path));
        else if (task == LOAD)
            check(load(a->path));
        else
            check(nnb_fit(a->net, x, y, a->options, NULL));
    }
}
