/* Operators that act on whole rows: products, normalisation, joins and classes. */
#include "onnx/operators.h"
#include "text.h"

#include <math.h>
#include <string.h>

/* Input i, which must hold each row along that axis. */
static const value *rows_along(const call *c, size_t i, int64_t axis) {
    const value *rows = rows_of(c, i);
    size_t at = axis_in(rows->shape.rank, c->node, (double)axis), after = 1;
    for (size_t k = at + 1; k < rows->shape.rank; k++)
        after *= rows->shape.dims[k];
    if (rows->shape.dims[at] != rows->term->width || after != 1)
        refuse(c->node,
               "acts along an axis that does not hold a row's %zu values; a sample must be all but "
               "the input's first axis",
               rows->term->width);
    return rows;
}

static value with_term(value rows, term *t, size_t width) {
    if (width != t->width) {
        rows.shape.rank--;
        append_dimension(&rows.shape, t->node, (double)width);
    }
    t->width = width;
    return (value){ROWS, rows.type, rows.shape, .term = t};
}

static value run_matmul(const call *c) {
    if (input_of(c, 1)->kind == ROWS || whole_attribute(c->node, "transA", 0))
        refuse(c->node, "is not a product of the rows with constant weights on their right");
    const value *rows = rows_along(c, 0, -1), *w = constant_of(c, 1);
    bool vector = w->shape.rank == 1; /* one output, without an axis of its own */
    term *t = new_term(DENSE, c->node, rows->term, 1);
    t->weights = nnb_rows(w->numbers, w->shape.dims[0], vector ? 1 : w->shape.dims[1]);
    if (whole_attribute(c->node, "transB", 0))
        t->weights = nnb_transposed(t->weights);
    if ((w->shape.rank != 2 && !vector) || t->weights.rows != t->width || t->weights.cols == 0)
        refuse(c->node, "has no matrix of weights for its %zu inputs", t->width);
    value product = with_term(*rows, t, t->weights.cols);
    product.shape.rank -= vector;
    return product;
}

/* α · product + β · bias */
static value run_gemm(const call *c) {
    value product = run_matmul(c);
    size_t width = product.term->width;
    double *scale = afforded(width, sizeof *scale);
    double *bias = has_input(c, 2) ? for_each_unit(c, constant_of(c, 2), &product) : NULL;
    double alpha = real_attribute(c->node, "alpha", 1), beta = real_attribute(c->node, "beta", 1);
    for (size_t i = 0; i < width; i++) {
        scale[i] = alpha;
        if (bias)
            bias[i] *= beta;
    }
    return affine_of(c, product, scale, bias);
}

static double *list_for_each_unit(const call *c, value list, const value *rows) {
    list.shape = (shape){1, {count_of(&list.shape)}};
    return for_each_unit(c, &list, &(value){.shape = {1, {rows->term->width}}, .term = rows->term});
}

/* (x - mean) / √(variance + ε) · gain + bias */
static value run_batch_normalization(const call *c) {
    if (whole_attribute(c->node, "training_mode", 0) || c->node->n_output > 1)
        refuse(c->node, "is in training mode; export the model after eval()");
    const value *rows = rows_along(c, 0, 1);
    double *gain = list_for_each_unit(c, *constant_of(c, 1), rows),
           *bias = list_for_each_unit(c, *constant_of(c, 2), rows),
           *mean = list_for_each_unit(c, *constant_of(c, 3), rows),
           *variance = list_for_each_unit(c, *constant_of(c, 4), rows);
    double epsilon = real_attribute(c->node, "epsilon", 1e-5F);
    for (size_t i = 0; i < rows->term->width; i++) {
        gain[i] /= sqrt(variance[i] + epsilon);
        bias[i] -= gain[i] * mean[i];
    }
    return affine_of(c, *rows, gain, bias);
}

/* (x - offset) · scale */
static value run_scaler(const call *c) {
    const value *rows = rows_along(c, 0, -1);
    double *offset = list_for_each_unit(c, list_of(c, "offset", 1), rows),
           *scale = list_for_each_unit(c, list_of(c, "scale", 1), rows);
    for (size_t i = 0; i < rows->term->width; i++)
        offset[i] *= -scale[i];
    value scaled = affine_of(c, *rows, scale, offset);
    scaled.type = is_real(rows->type) ? rows->type : FLOAT;
    return scaled;
}

static value run_softmax(const call *c) {
    const value *rows = rows_along(c, 0, whole_attribute(c->node, "axis", c->opset < 13 ? 1 : -1));
    term *t = new_term(*c->node->op_type == 'L' ? LOG_SOFTMAX : SOFTMAX, c->node, rows->term, 1);
    return with_term(*rows, t, t->width);
}

static value run_sum(const call *c) {
    const value *first = rows_along(c, 0, -1);
    term *t = new_term(SUM, c->node, first->term, c->count);
    for (size_t i = 0; i < c->count; i++) {
        t->operands[i] = rows_along(c, i, -1)->term;
        if (t->operands[i]->width != t->width || c->inputs[i]->shape.rank != first->shape.rank)
            refuse(c->node, "joins two branches of unlike shapes");
    }
    return with_term(*first, t, t->width);
}

static value join_lists(const call *c) {
    size_t count = 0;
    for (size_t i = 0; i < c->count; i++) {
        if (constant_of(c, i)->shape.rank != 1)
            refuse(c->node, "joins constants that are not lists");
        count += c->inputs[i]->shape.dims[0];
    }
    value v;
    double *to = new_constant(&v, c->inputs[0]->type, (shape){1, {count}});
    for (size_t i = 0; i < c->count; to += c->inputs[i++]->shape.dims[0])
        memcpy(to, c->inputs[i]->numbers, c->inputs[i]->shape.dims[0] * sizeof *to);
    return v;
}

/* Whether the terms are 1 - p and p, for one sigmoid p. */
static bool are_two_classes(const term *no, const term *yes) {
    return yes->width == 1 && yes->kind == FUNCTION && yes->function == function_named("Sigmoid") &&
           no->kind == AFFINE && no->operands[0] == yes && *no->scale == -1 && *no->offset == 1;
}

/* Of shapes; of the two classes of a sigmoid; or of the graph's inputs, into the model's. */
static value run_concat(const call *c) {
    if (input_of(c, 0)->kind == CONSTANT)
        return join_lists(c);
    if (c->count == 1)
        return *c->inputs[0];
    int64_t axis = whole_attribute(c->node, "axis", -1);
    const value *first = rows_along(c, 0, axis), *second = rows_along(c, 1, axis);
    if (c->count == 2 && are_two_classes(first->term, second->term))
        return with_term(*rows_along(c, 0, -1),
                         new_term(TWO_CLASSES, c->node, second->term->operands[0], 1), 2);
    term *t = new_term(INPUT, c->node, first->term, c->count);
    size_t width = 0;
    text_set names = {0};
    value widths = list_of(c, "inputdimensions", c->count);
    for (size_t i = 0; i < c->count; i++) {
        rows_along(c, i, axis);
        t->operands[i] = rows_along(c, i, -1)->term;
        if (t->operands[i]->kind != INPUT || t->operands[i]->node ||
            add_text(&names, t->operands[i]->name) < i)
            refuse(c->node, "joins branches, as a skip connection or a map of features does");
        if (widths.numbers &&
            (i >= count_of(&widths.shape) || widths.numbers[i] != (double)t->operands[i]->width))
            refuse(c->node, "cuts or pads its inputs");
        afford(t->operands[i]->width + strlen(t->operands[i]->name), 1);
        width += t->operands[i]->width;
    }
    return with_term(*first, t, width);
}

static value run_argmax(const call *c) {
    value v = *rows_along(c, 0, whole_attribute(c->node, "axis", 0));
    return (value){CLASSES, INT64, v.shape, .term = v.term};
}

/* Yes or no, for each of several sigmoids. */
static value run_binarizer(const call *c) {
    if (real_attribute(c->node, "threshold", 0) != 0.5)
        refuse(c->node, "has a threshold other than 0.5");
    return (value){CLASSES, BOOL, rows_of(c, 0)->shape, .term = c->inputs[0]->term, .yes_no = true};
}

/* Gives names to the probabilities. */
static value run_zipmap(const call *c) {
    value v = *rows_along(c, 0, -1), numbers = list_of(c, "classlabels_int64s", 1);
    const Onnx__Attribute *texts = attribute_of(c->node, "classlabels_strings");
    if ((texts ? texts->n_strings : count_of(&numbers.shape)) != v.term->width)
        refuse(c->node, "does not name %zu classes", v.term->width);
    v.texts = texts ? texts_from(texts->strings, texts->n_strings) : texts_of(&numbers);
    return v;
}

const operator_entry LAYER_OPERATORS[] = {{"MatMul", run_matmul},
                                          {"Gemm", run_gemm},
                                          {"BatchNormalization", run_batch_normalization},
                                          {"Scaler", run_scaler},
                                          {"Softmax", run_softmax},
                                          {"LogSoftmax", run_softmax},
                                          {"Sum", run_sum},
                                          {"Concat", run_concat},
                                          {"FeatureVectorizer", run_concat},
                                          {"ArgMax", run_argmax},
                                          {"Binarizer", run_binarizer},
                                          {"ZipMap", run_zipmap},
                                          {NULL, NULL}};
