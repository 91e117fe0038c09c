/* Some nodes as a function of one number, with the error that their own spelling explains. */
#ifndef ONNX_FORMULA_H
#define ONNX_FORMULA_H

#include "onnx/value.h"

enum { MOST_STEPS = 96, MARGINS_A_STEP = 5 };

/* Constants such as √2 come rounded to float, or to about as many decimals. */
static constexpr double CONSTANT_ROUNDING = 1e-6;
/* A result this small may have been lost on the way. */
static constexpr double UNDERFLOW_ERROR = 1e-300;

typedef struct {
    const term *result, *argument;
} formula;

typedef struct {
    double value, error;
} estimate;

typedef struct {
    double at; /* the argument */
    estimate result;
    size_t steps;
    bool strays; /* the result depends on more than the argument */
    /* Each operand on the way, and each difference that a node decides by; 0 if it is within its
     * error of that. The formula can only jump or bend sharply where one changes its sign. */
    size_t margin_count;
    double margins[MOST_STEPS * MARGINS_A_STEP];
} evaluation;

/* At `at`, or at the nearest argument that the graph can come to. */
void evaluate(evaluation *e, formula f, double at);

#endif
