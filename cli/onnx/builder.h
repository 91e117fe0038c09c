/* Making an ONNX graph. Each call returns the name of the value that it adds. */
#ifndef ONNX_BUILDER_H
#define ONNX_BUILDER_H

#include "onnx/format.h"

typedef struct {
    Onnx__Graph graph;
    element_type type; /* FLOAT or DOUBLE */
    size_t node_capacity, constant_capacity;
} builder;

/* Any number of rows, of that width. The output is the last node's. */
char *declare_input(builder *b, char *name, size_t width);
void declare_output(builder *b, char *name, size_t width);

/* A matrix; a list if `rows` is 0; one number if `columns` is 0 too. A BOOL is whether the number
 * is other than 0. */
char *constant(builder *b, char *name, element_type type, const double *numbers, size_t rows,
               size_t columns);
char *scalar(builder *b, double number);

/* The inputs end with NULL. */
char *add_node(builder *b, const char *kind, char *const *inputs);
#define NODE(b, kind, ...) add_node(b, kind, (char *const[]){__VA_ARGS__, NULL})
char *cast(builder *b, char *x, element_type to);
/* Sets that attribute of the last node, which gave `result`. */
char *with_alpha(builder *b, char *result, float alpha);

#endif
