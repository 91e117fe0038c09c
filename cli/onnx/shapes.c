/* Operators that make constants, change types, or rearrange. Rows keep their order. */
#include "onnx/operators.h"

#include <math.h>
#include <string.h>

static value run_constant(const call *c) {
    const Onnx__Attribute *a = c->node->n_attribute == 1 ? c->node->attribute[0] : NULL;
    if (a && a->t)
        return value_of_tensor(a->t);
    if (a && (strcmp(a->name, "value_floats") == 0 || strcmp(a->name, "value_ints") == 0))
        return list_of(c, a->name, 0);
    bool real = a && strcmp(a->name, "value_float") == 0;
    if (!real && !(a && strcmp(a->name, "value_int") == 0))
        refuse(c->node, "holds no dense tensor of numbers");
    value v;
    *new_constant(&v, real ? FLOAT : INT64, (shape){0}) = real ? a->f : (double)a->i;
    return v;
}

static value run_identity(const call *c) {
    return *input_of(c, 0);
}

static value run_dropout(const call *c) {
    if (has_input(c, 2) &&
        (count_of(&constant_of(c, 2)->shape) != 1 || *c->inputs[2]->numbers != 0))
        refuse(c->node, "is in training mode; export the model after eval()");
    return *input_of(c, 0);
}

static value run_cast(const call *c) {
    value v = *input_of(c, 0);
    int64_t to = has_input(c, 1) ? c->inputs[1]->type : whole_attribute(c->node, "to", 0);
    v.type = to > 0 && to <= BFLOAT16 ? (element_type)to : 0;
    if (v.kind == ROWS && !is_real(v.type))
        refuse(c->node, "turns the network's values into something other than real numbers");
    if (!v.numbers)
        return v;
    if (!is_real(v.type) && !is_whole(v.type))
        refuse(c->node, "makes a constant of element type %lld", (long long)to);
    const double *from = v.numbers;
    double *numbers = new_constant(&v, v.type, v.shape);
    for (size_t i = 0; i < count_of(&v.shape); i++)
        numbers[i] = is_real(v.type) ? from[i] : trunc(from[i]);
    return v;
}

static value reshaped(const call *c, shape s) {
    value v = *input_of(c, 0);
    if (v.kind != CLASSES && count_of(&s) != count_of(&v.shape))
        refuse(c->node, "gives a shape that does not fit its input");
    v.shape = s;
    return v;
}

static double size_in(const value *list, size_t i) {
    return isnan(list->numbers[i]) ? ANY_BATCH : list->numbers[i];
}

static value run_reshape(const call *c) {
    const shape *from = &input_of(c, 0)->shape;
    const value *wanted = constant_of(c, 1);
    shape s = {0};
    size_t open = RANK_LIMIT;
    for (size_t i = 0; i < count_of(&wanted->shape); i++) {
        double size = size_in(wanted, i);
        if (size == 0 && i < from->rank)
            size = (double)from->dims[i];
        open = size == -1 ? i : open;
        append_dimension(&s, c->node, size == -1 ? 1 : size);
    }
    if (open < RANK_LIMIT && count_of(&s) > 0)
        s.dims[open] = count_of(from) / count_of(&s);
    return reshaped(c, s);
}

static value run_flatten(const call *c) {
    const shape *from = &input_of(c, 0)->shape;
    double axis = (double)whole_attribute(c->node, "axis", 1);
    size_t split = axis_in(from->rank + (axis >= 0), c->node, axis);
    shape s = {2, {1, 1}};
    for (size_t i = 0; i < from->rank; i++)
        s.dims[i >= split] *= from->dims[i];
    return reshaped(c, s);
}

static bool lists_axis(const call *c, const value *axes, size_t rank, size_t axis) {
    if (count_of(&axes->shape) > RANK_LIMIT)
        refuse(c->node, "names too many axes");
    for (size_t i = 0; i < count_of(&axes->shape); i++)
        if (axis_in(rank, c->node, axes->numbers[i]) == axis)
            return true;
    return false;
}

static value run_squeeze(const call *c) {
    const shape *from = &input_of(c, 0)->shape;
    value axes = list_of(c, "axes", 1);
    shape s = {0};
    for (size_t i = 0; i < from->rank; i++)
        if (axes.numbers ? !lists_axis(c, &axes, from->rank, i) : from->dims[i] != 1)
            s.dims[s.rank++] = from->dims[i];
    return reshaped(c, s);
}

static value run_unsqueeze(const call *c) {
    const shape *from = &input_of(c, 0)->shape;
    value axes = list_of(c, "axes", 1);
    size_t rank = from->rank + count_of(&axes.shape), next = 0;
    shape s = {0};
    for (size_t i = 0; i < rank; i++) {
        bool added = lists_axis(c, &axes, rank, i) || next == from->rank;
        append_dimension(&s, c->node, added ? 1 : (double)from->dims[next++]);
    }
    return reshaped(c, s);
}

static value run_transpose(const call *c) {
    const value *from = constant_of(c, 0);
    value order = list_of(c, "perm", 1), v;
    if (from->shape.rank != 2 || (count_of(&order.shape) > 0 && order.numbers[0] != 1))
        refuse(c->node, "does something other than transpose a matrix");
    size_t rows = from->shape.dims[0], columns = from->shape.dims[1];
    double *numbers = new_constant(&v, from->type, (shape){2, {columns, rows}});
    for (size_t i = 0; i < rows * columns; i++)
        numbers[i % columns * rows + i / columns] = from->numbers[i];
    return v;
}

/* Elements from `start` up to `end` of a list, as Python counts them. */
static value part_of(value list, double start, double end) {
    double count = (double)count_of(&list.shape);
    start = fmin(fmax(start < 0 ? start + count : start, 0), count);
    end = fmin(fmax(end < 0 ? end + count : end, start), count);
    list.numbers += (size_t)start;
    list.shape = (shape){1, {(size_t)end - (size_t)start}};
    return list;
}

static value run_shape(const call *c) {
    const shape *s = &input_of(c, 0)->shape;
    value v;
    double *sizes = new_constant(&v, INT64, (shape){1, {s->rank}});
    for (size_t i = 0; i < s->rank; i++)
        sizes[i] = s->dims[i] % ANY_BATCH == 0 ? NAN : (double)s->dims[i];
    return part_of(v, (double)whole_attribute(c->node, "start", 0),
                   (double)whole_attribute(c->node, "end", RANK_LIMIT));
}

static const value *first_list(const call *c) {
    if (input_of(c, 0)->kind != CONSTANT || c->inputs[0]->shape.rank != 1)
        refuse(c->node, "takes a part of the network's values, or of a matrix");
    return c->inputs[0];
}

static value run_slice(const call *c) {
    first_list(c);
    value starts = list_of(c, "starts", 1), ends = list_of(c, "ends", 2),
          steps = list_of(c, "steps", 4);
    if (count_of(&starts.shape) != 1 || count_of(&ends.shape) != 1 ||
        (count_of(&steps.shape) > 0 && *steps.numbers != 1))
        refuse(c->node, "takes something other than one run of a list");
    return part_of(*constant_of(c, 0), *starts.numbers, *ends.numbers);
}

/* Every column in its order, as y[:, 0] is for one output. */
static value gather_all(const call *c) {
    const value *indices = constant_of(c, 1);
    shape s = c->inputs[0]->shape;
    size_t last = axis_in(s.rank, c->node, -1), count = count_of(&indices->shape);
    double axis = (double)whole_attribute(c->node, "axis", *c->node->op_type == 'G' ? 0 : -1);
    bool all = axis_in(s.rank, c->node, axis) == last && count == s.dims[last];
    for (size_t i = 0; all && i < count; i++)
        all = axis_in(count, c->node, indices->numbers[i]) == i;
    if (!all)
        refuse(c->node, "takes a part of the network's values, or reorders them");
    s.rank -= indices->shape.rank == 0;
    return reshaped(c, s);
}

/* From a list: by constant indices, or the name of each row's class. */
static value run_gather(const call *c) {
    if (input_of(c, 0)->kind == ROWS)
        return gather_all(c);
    const value *list = first_list(c);
    value v = *input_of(c, 1);
    size_t count = count_of(&list->shape);
    if (v.kind == CLASSES && !v.texts && count == v.term->width) {
        v.texts = texts_of(list);
        return v;
    }
    const double *indices = constant_of(c, 1)->numbers, *from = constant_of(c, 0)->numbers;
    double *numbers = new_constant(&v, list->type, v.shape);
    for (size_t i = 0; i < count_of(&v.shape); i++)
        numbers[i] = from[axis_in(count, c->node, indices[i])];
    return v;
}

static value filled(const call *c, const value *with, const value *sizes) {
    shape s = {0};
    for (size_t i = 0; i < count_of(&sizes->shape); i++)
        append_dimension(&s, c->node, sizes->numbers[i]);
    s = broadcast_shape(c->node, s, with->shape);
    if (!with->numbers)
        refuse(c->node, "repeats something other than constant numbers");
    return (value){CONSTANT, with->type, s, .numbers = broadcast(with, &s, count_of(&s))};
}

static value run_expand(const call *c) {
    return filled(c, input_of(c, 0), constant_of(c, 1));
}

static value run_constant_of_shape(const call *c) {
    const Onnx__Attribute *a = attribute_of(c->node, "value");
    value with = {CONSTANT, FLOAT, .numbers = &(double){0}};
    if (a && a->t)
        with = value_of_tensor(a->t);
    return filled(c, &with, constant_of(c, 0));
}

const operator_entry SHAPE_OPERATORS[] = {{"Constant", run_constant},
                                          {"ConstantOfShape", run_constant_of_shape},
                                          {"Expand", run_expand},
                                          {"Identity", run_identity},
                                          {"Dropout", run_dropout},
                                          {"Cast", run_cast},
                                          {"CastLike", run_cast},
                                          {"Reshape", run_reshape},
                                          {"Flatten", run_flatten},
                                          {"Squeeze", run_squeeze},
                                          {"Unsqueeze", run_unsqueeze},
                                          {"Transpose", run_transpose},
                                          {"Shape", run_shape},
                                          {"Slice", run_slice},
                                          {"Gather", run_gather},
                                          {"ArrayFeatureExtractor", run_gather},
                                          {NULL, NULL}};
