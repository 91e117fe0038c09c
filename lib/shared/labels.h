/* The keys of a model's labels, in its own file and in ONNX. */
#ifndef NNBI_SHARED_LABELS_H
#define NNBI_SHARED_LABELS_H

#include <nnblas.h>

enum { NNBI_LABEL_KINDS = NNB_INPUT_FILL + 1 };

static inline const char *nnbi_label_key(nnb_label kind) {
    static const char *const keys[NNBI_LABEL_KINDS] = {
        "input_names", "input_categories", "output_names", "output_classes",
        "note",        "column_layout",    "input_fills"};
    return keys[kind];
}

#endif
