/* Which function some nodes compute.
 *
 * Exporters spell one activation in many ways: GELU is a node, or five, or eight. So nodes are not
 * matched by pattern. They are evaluated from 1e-7 to 1e30 on both sides of zero, and compared with
 * the library's own activations. */
#ifndef ONNX_FUNCTIONS_H
#define ONNX_FUNCTIONS_H

#include "onnx/value.h"

/* Beside the values of nnb_activation: the functions of compressed columns. */
enum { COMPRESSION = -1, EXPANSION = -2 };

/* The term is factor · function(argument). */
typedef struct {
    int function;
    double factor, leaky_slope;
    const term *argument;
} known_function;

typedef struct function_table function_table;

const function_table *tabulate_functions(void);
/* Refuses a FUNCTION term that is none of them. */
known_function recognise(const function_table *table, const term *t);

#endif
