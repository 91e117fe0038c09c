/* Which function some nodes compute.
 *
 * Exporters spell one activation in many ways: GELU is a node, or five, or eight. So nodes are not
 * matched by pattern. They are evaluated, and compared with the library's own activations. They may
 * differ only by what rounding explains, however small the values are. */
#ifndef ONNX_FUNCTIONS_H
#define ONNX_FUNCTIONS_H

#include "onnx/value.h"

/* Beside the values of nnb_activation: the functions of compressed columns, and z ≥ 0. */
enum { COMPRESSION = -1, EXPANSION = -2, INCLUSIVE_STEP = -3 };

/* The term is factor · function(argument). */
typedef struct {
    int function;
    double factor, leaky_slope;
    const term *argument;
} known_function;

/* Refuses a FUNCTION term that is none of them. */
known_function recognise(const term *t);

#endif
