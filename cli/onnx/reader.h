/* The ONNX file that is being read: its messages, its refusals, and the cap on its memory. */
#ifndef ONNX_READER_H
#define ONNX_READER_H

#include "onnx/format.h"

#include <stdio.h>

/* Starts on a file. All that follows refers to it. */
const Onnx__Model *unpack_model(FILE *file, const char *path);
/* `length` bytes of a tensor that lies in a file of the model's folder. */
const uint8_t *external_bytes(const Onnx__Tensor *tensor, size_t length);

/* Counts memory against the cap, which grows with the size of the model's files. Nothing is given
 * back, so the cap bounds time too. */
void afford(size_t count, size_t size);
/* Zeros, under that cap. */
void *afforded(size_t count, size_t size);

/* Fails with the file's name and, unless it is NULL, the node's name and kind. */
[[noreturn, gnu::format(printf, 2, 3)]] void refuse(const Onnx__Node *node, const char *format,
                                                    ...);

/* NULL if the node has none of that name. */
const Onnx__Attribute *attribute_of(const Onnx__Node *node, const char *name);
double real_attribute(const Onnx__Node *node, const char *name, double otherwise);
int64_t whole_attribute(const Onnx__Node *node, const char *name, int64_t otherwise);
char **texts_from(const ProtobufCBinaryData *strings, size_t count);

#endif
