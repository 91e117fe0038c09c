/* What reading and writing ONNX share. */
#ifndef ONNX_FORMAT_H
#define ONNX_FORMAT_H

#include "onnx.pb-c.h"

#include <nnblas.h>

/* The standard's numbers for the types of elements. */
typedef enum {
    FLOAT = 1,
    INT32 = 6,
    INT64 = 7,
    STRING = 8,
    BOOL = 9,
    FLOAT16 = 10,
    DOUBLE = 11,
    BFLOAT16 = 16
} element_type;

/* Protocol Buffers' own. */
enum { FILE_LIMIT = 0x7fffffff };

/* A model's labels, as JSON lists in the metadata. */
void read_labels(nnb_model *net, const Onnx__Model *model);
void write_labels(Onnx__Model *model, const nnb_model *net);

#endif
