/* What each kind of node makes of its inputs. */
#ifndef ONNX_OPERATORS_H
#define ONNX_OPERATORS_H

#include "onnx/value.h"

/* Tables end with a NULL name. */
typedef struct {
    const char *name;
    value (*run)(const call *c);
} operator_entry;

extern const operator_entry SHAPE_OPERATORS[], LAYER_OPERATORS[];

/* ---- elementwise.c ---- */

/* The number of an operator that acts element by element, or -1. */
int function_named(const char *name);
value run_elementwise(const call *c);
double apply_function(int function, const double *operands);
/* Whether it only compares its operands, and so rounds nothing. */
bool is_choice(int function);
/* scale · rows + offset. NULL means ones, or zeros. */
value affine_of(const call *c, value rows, const double *scale, const double *offset);

#endif
