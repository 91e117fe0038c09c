#include "onnx/builder.h"

#include "memory.h"
#include "text.h"

#include <string.h>

/* A new message of that type, as protobuf-c initialises it. */
static void *message(const ProtobufCMessageDescriptor *type) {
    void *made = resize(NULL, 1, type->sizeof_message);
    protobuf_c_message_init(type, made);
    return made;
}

/* A list of one message. */
static void *only(void *item) {
    return memcpy(resize(NULL, 1, sizeof item), &item, sizeof item);
}

static Onnx__ValueInfo **declaration(const builder *b, char *name, size_t width) {
    Onnx__Shape *shape = message(&onnx__shape__descriptor);
    shape->dim = zeroed(shape->n_dim = 2, sizeof *shape->dim);
    for (size_t i = 0; i < 2; i++)
        shape->dim[i] = message(&onnx__dimension__descriptor);
    shape->dim[0]->dim_param = "rows";
    shape->dim[1]->has_dim_value = true;
    shape->dim[1]->dim_value = (int64_t)width;
    Onnx__TensorType *tensor = message(&onnx__tensor_type__descriptor);
    tensor->has_elem_type = true;
    tensor->elem_type = b->type;
    tensor->shape = shape;
    Onnx__ValueInfo *info = message(&onnx__value_info__descriptor);
    info->name = name;
    info->type = message(&onnx__type__descriptor);
    info->type->tensor_type = tensor;
    return only(info);
}

char *declare_input(builder *b, char *name, size_t width) {
    b->graph.n_input = 1;
    b->graph.input = declaration(b, name, width);
    return name;
}

static Onnx__Node *last_node(const builder *b) {
    return b->graph.node[b->graph.n_node - 1];
}

void declare_output(builder *b, char *name, size_t width) {
    b->graph.n_output = 1;
    b->graph.output = declaration(b, name, width);
    last_node(b)->output[0] = name;
}

char *constant(builder *b, char *name, element_type type, const double *numbers, size_t rows,
               size_t columns) {
    Onnx__Tensor *t = message(&onnx__tensor__descriptor);
    size_t count = (rows ? rows : 1) * (columns ? columns : 1);
    t->name = name;
    t->has_data_type = true;
    t->data_type = type;
    t->dims = zeroed(2, sizeof *t->dims);
    if (rows)
        t->dims[t->n_dims++] = (int64_t)rows;
    if (columns)
        t->dims[t->n_dims++] = (int64_t)columns;
    if (type == DOUBLE)
        t->double_data = resize(NULL, t->n_double_data = count, sizeof(double));
    else if (type == FLOAT)
        t->float_data = resize(NULL, t->n_float_data = count, sizeof(float));
    else
        t->int32_data = resize(NULL, t->n_int32_data = count, sizeof(int32_t));
    for (size_t i = 0; i < count; i++)
        if (type == DOUBLE)
            t->double_data[i] = numbers[i];
        else if (type == FLOAT)
            t->float_data[i] = (float)numbers[i];
        else
            t->int32_data[i] = numbers[i] != 0;
    Onnx__Graph *g = &b->graph;
    g->initializer = reserve(g->initializer, &b->constant_capacity, g->n_initializer + 1, sizeof t);
    g->initializer[g->n_initializer++] = t;
    return name;
}

char *scalar(builder *b, double number) {
    return constant(b, format_text("number%zu", b->graph.n_initializer), b->type, &number, 0, 0);
}

char *add_node(builder *b, const char *kind, char *const *inputs) {
    Onnx__Node *node = message(&onnx__node__descriptor);
    while (inputs[node->n_input])
        node->n_input++;
    node->input =
        memcpy(resize(NULL, node->n_input, sizeof *inputs), inputs, node->n_input * sizeof *inputs);
    node->op_type = copy_text(kind);
    node->name = format_text("%s%zu", kind, b->graph.n_node);
    node->n_output = 1;
    node->output = only(node->name);
    Onnx__Graph *g = &b->graph;
    g->node = reserve(g->node, &b->node_capacity, g->n_node + 1, sizeof node);
    g->node[g->n_node++] = node;
    return node->name;
}

static Onnx__Attribute *add_attribute(builder *b, char *name, int type) {
    Onnx__Attribute *a = message(&onnx__attribute__descriptor);
    a->name = name;
    a->has_type = true;
    a->type = type;
    last_node(b)->n_attribute = 1;
    last_node(b)->attribute = only(a);
    return a;
}

enum { FLOAT_ATTRIBUTE = 1, INT_ATTRIBUTE = 2 };

char *cast(builder *b, char *x, element_type to) {
    char *result = NODE(b, "Cast", x);
    Onnx__Attribute *a = add_attribute(b, "to", INT_ATTRIBUTE);
    a->has_i = true;
    a->i = to;
    return result;
}

char *with_alpha(builder *b, char *result, float alpha) {
    Onnx__Attribute *a = add_attribute(b, "alpha", FLOAT_ATTRIBUTE);
    a->has_f = true;
    a->f = alpha;
    return result;
}
