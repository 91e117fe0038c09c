/* FANN, compiled once a precision. It has no Adam, so it only predicts. It has no ReLU, SiLU or
 * softmax either, and is let off with linear units in their place. */
#include "contender.h"

#if BITS == 32
#include <floatfann.h>
#else
#include <doublefann.h>
#endif
#include <math.h>
#include <string.h>

typedef struct {
    struct fann *net;
    nnb_matrix x;
} job;

static void predict(void *context) {
    job *j = context;
    for (size_t row = 0; row < j->x.rows; row++)
        fann_run(j->net, (fann_type *)j->x.data + row * j->x.cols);
}

double time_request(const request *r) {
    if (strcmp(r->task, "predict") != 0 || r->type != (BITS == 32 ? NNB_F32 : NNB_F64))
        return NAN;
    unsigned widths[MAX_LAYERS] = {0};
    for (size_t l = 0; l < r->w.n_layers; l++)
        widths[l] = (unsigned)r->w.widths[l];
    size_t rows = r->rows < 16 ? r->rows : 16; /* it takes one row at a time anyway */
    job j = {fann_create_standard_array((unsigned)r->w.n_layers, widths),
             random_matrix(r->type, rows, widths[0], false)};
    fann_set_activation_function_hidden(j.net, r->w.hidden == NNB_SIGMOID ? FANN_SIGMOID
                                               : r->w.hidden == NNB_TANH  ? FANN_SIGMOID_SYMMETRIC
                                                                          : FANN_LINEAR);
    fann_set_activation_function_output(j.net, FANN_LINEAR);
    double seconds = best_time(predict, &j, TIMING_BUDGET) * (double)r->rows / (double)rows;
    fann_destroy(j.net);
    free(j.x.data);
    return seconds;
}
