/* Models from and to ONNX. */
#ifndef ONNX_H
#define ONNX_H

#include <nnblas.h>

#include <stdio.h>

/* The perceptron that the file's graph computes. A `type` of 0 means the graph's own. Weights in
 * other files are looked for beside `path`. */
nnb_model *read_onnx(FILE *file, const char *path, nnb_type type);
void write_onnx(FILE *file, const nnb_model *net, const char *name);

#endif
