/* The mathematics, neuron by neuron in long double, sharing no code with the library. */
#ifndef REFERENCE_H
#define REFERENCE_H

#include "support.h"

enum { WIDEST = 1100 };

typedef struct {
    nnb_spec spec;
    size_t count;
    double *p; /* unrolled; the caller may change it */
    double offset[2][WIDEST], scale[2][WIDEST];
    long double z[MAX_LAYERS][WIDEST], a[MAX_LAYERS][WIDEST]; /* by layer, the input being 0 */
} reference;

reference *reference_of(const nnb_model *net);
long double reference_activation(nnb_activation g, long double z, double leaky_slope);
/* Fills z and a for one row. */
void reference_forward(reference *r, nnb_matrix x, size_t row);
/* Output k of the last row, in the caller's units. */
double reference_output(const reference *r, size_t k);
/* ∂y_k/∂x of the last row. */
void reference_input_slopes(const reference *r, size_t k, double *slopes);
/* J for the options' loss, λ, weights and sigma, and its gradient unless that is NULL. */
double reference_cost(reference *r, nnb_matrix x, nnb_matrix y, const nnb_fit_options *options,
                      double *gradient);

#endif
