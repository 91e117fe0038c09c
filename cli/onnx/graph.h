/* From a graph to the term of its output. */
#ifndef ONNX_GRAPH_H
#define ONNX_GRAPH_H

#include "onnx/value.h"

typedef struct {
    const term *output;
    char **classes;         /* their names, or NULL */
    size_t inputs;          /* the graph's, each a tensor */
    bool in_double, yes_no; /* the last if each output decides a class of its own */
} traced_graph;

traced_graph trace_graph(const Onnx__Model *model);

#endif
