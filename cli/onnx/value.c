#include "onnx/value.h"

#include <math.h>

static constexpr double COUNT_LIMIT = 0x1p53;

size_t count_of(const shape *s) {
    size_t count = 1;
    for (size_t i = 0; i < s->rank; i++)
        count *= s->dims[i];
    return count;
}

void append_dimension(shape *s, const Onnx__Node *node, double size) {
    if (s->rank == RANK_LIMIT)
        refuse(node, "has a tensor of more than %d dimensions", RANK_LIMIT);
    if (!(size >= 0 && size * fmax((double)count_of(s), 1) <= COUNT_LIMIT && size == floor(size)))
        refuse(node, "has a dimension of %g", size);
    s->dims[s->rank++] = (size_t)size;
}

size_t axis_in(size_t rank, const Onnx__Node *node, double axis) {
    if (!(axis >= -(double)rank && axis < (double)rank))
        refuse(node, "names axis %g of %zu", axis, rank);
    return (size_t)(axis < 0 ? axis + (double)rank : axis);
}

bool is_real(element_type type) {
    return type == FLOAT || type == DOUBLE || type == FLOAT16 || type == BFLOAT16;
}

bool is_whole(element_type type) {
    return type == INT32 || type == INT64;
}

double *new_constant(value *v, element_type type, shape s) {
    double *numbers = afforded(count_of(&s), sizeof *numbers);
    *v = (value){CONSTANT, type, s, .numbers = numbers};
    return numbers;
}

char **texts_of(const value *constant) {
    enum { NUMBER_SIZE = 32 };
    if (constant->texts)
        return constant->texts;
    char **texts = afforded(count_of(&constant->shape), sizeof *texts);
    for (size_t i = 0; i < count_of(&constant->shape); i++) {
        texts[i] = afforded(NUMBER_SIZE, 1);
        (void)snprintf(texts[i], NUMBER_SIZE, "%.15g", constant->numbers[i]);
    }
    return texts;
}

term *new_term(term_kind kind, const Onnx__Node *node, const term *first_operand, size_t operands) {
    term *t = afforded(1, sizeof *t);
    *t = (term){kind, node, .count = operands};
    t->operands = afforded(operands + 1, sizeof *t->operands);
    t->operands[0] = first_operand;
    t->width = first_operand ? first_operand->width : 0;
    return t;
}

bool has_input(const call *c, size_t i) {
    return i < c->count && c->inputs[i];
}

const value *input_of(const call *c, size_t i) {
    if (!has_input(c, i))
        refuse(c->node, "lacks its input %zu", i + 1);
    return c->inputs[i];
}

const value *rows_of(const call *c, size_t i) {
    if (input_of(c, i)->kind != ROWS)
        refuse(c->node, "does not take the network's values as its input %zu", i + 1);
    return c->inputs[i];
}

const value *constant_of(const call *c, size_t i) {
    if (!input_of(c, i)->numbers)
        refuse(c->node, "needs constant numbers as its input %zu", i + 1);
    return c->inputs[i];
}

value list_of(const call *c, const char *attribute, size_t i) {
    const Onnx__Attribute *a = attribute_of(c->node, attribute);
    if (!a)
        return has_input(c, i) ? *constant_of(c, i) : (value){.shape = {1, {0}}};
    value list;
    size_t count = a->n_floats ? a->n_floats : a->n_ints;
    double *numbers = new_constant(&list, a->n_floats ? FLOAT : INT64, (shape){1, {count}});
    for (size_t k = 0; k < count; k++)
        numbers[k] = a->n_floats ? a->floats[k] : (double)a->ints[k];
    return list;
}

static size_t from_last(const shape *s, size_t back) {
    return back < s->rank ? s->dims[s->rank - 1 - back] : 1;
}

shape broadcast_shape(const Onnx__Node *node, shape a, shape b) {
    shape both = {0};
    for (size_t back = a.rank > b.rank ? a.rank : b.rank; back-- > 0;) {
        size_t m = from_last(&a, back), n = from_last(&b, back);
        if (m != n && m != 1 && n != 1)
            refuse(node, "has inputs whose shapes do not agree");
        append_dimension(&both, node, (double)(m == 1 ? n : m));
    }
    return both;
}

double *broadcast(const value *v, const shape *to, size_t count) {
    double *numbers = afforded(count, sizeof *numbers);
    for (size_t i = 0; i < count; i++) {
        size_t from = 0, stride = 1;
        for (size_t back = 0, rest = i; back < v->shape.rank; rest /= from_last(to, back++)) {
            from += rest % from_last(&v->shape, back) * stride;
            stride *= from_last(&v->shape, back);
        }
        numbers[i] = v->numbers[from];
    }
    return numbers;
}

double *for_each_unit(const call *c, const value *constant, const value *rows) {
    shape both = broadcast_shape(c->node, constant->shape, rows->shape);
    size_t width = rows->term->width, span = 1;
    if (count_of(&both) != count_of(&rows->shape))
        refuse(c->node, "repeats the network's values");
    for (size_t back = 0; back < both.rank; back++) {
        span *= from_last(&both, back);
        if (from_last(&constant->shape, back) != 1 && width % span != 0)
            refuse(c->node, "has a constant that differs from row to row");
    }
    return broadcast(constant, &both, width);
}
