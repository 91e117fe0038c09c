#include "onnx/graph.h"

#include "onnx/operators.h"
#include "text.h"

#include <string.h>

/* Before it, shapes were broadcast by other rules. */
enum { OLDEST_OPSET = 7 };

typedef struct {
    text_set names;
    const value **values; /* in their order */
} scope;

static void define(scope *s, const char *name, value v) {
    size_t known = s->names.count;
    afford(strlen(name) + 16 * sizeof(size_t), 1);
    if (add_text(&s->names, name) < known)
        refuse(NULL, "it defines \"%.200s\" twice", name);
    s->values[known] = memcpy(afforded(1, sizeof v), &v, sizeof v);
}

static const value *look_up(const scope *s, const Onnx__Node *user, const char *name) {
    size_t i = find_text(&s->names, name);
    if (i == NOT_FOUND)
        refuse(user, "needs \"%.200s\", which is not the first result of an earlier node", name);
    return s->values[i];
}

static bool is_standard(const char *domain) {
    return !*domain || strcmp(domain, "ai.onnx") == 0;
}

static operator_entry operator_of(const Onnx__Node *node) {
    if (!is_standard(node->domain) && strcmp(node->domain, "ai.onnx.ml") != 0)
        refuse(node, "is from \"%.100s\", and no standard operator", node->domain);
    if (function_named(node->op_type) >= 0)
        return (operator_entry){node->op_type, run_elementwise};
    const operator_entry *tables[] = {SHAPE_OPERATORS, LAYER_OPERATORS};
    for (size_t t = 0; t < 2; t++)
        for (const operator_entry *entry = tables[t]; entry->name; entry++)
            if (strcmp(entry->name, node->op_type) == 0)
                return *entry;
    refuse(node, "is not read; a model has only dense layers, the activations in 'nnblas --help', "
                 "and constant scaling");
}

static int64_t opset_of(const Onnx__Model *model) {
    int64_t version = 0;
    for (size_t i = 0; i < model->n_opset_import; i++)
        if (is_standard(model->opset_import[i]->domain))
            version = model->opset_import[i]->version;
    if (version < OLDEST_OPSET)
        refuse(NULL, "its operator set is %lld; export it with %d or later", (long long)version,
               OLDEST_OPSET);
    return version;
}

/* The first axis is the batch, unless it is the only one and has a size. */
static value value_of_input(const Onnx__ValueInfo *input) {
    const Onnx__TensorType *type = input->type ? input->type->tensor_type : NULL;
    if (!type || !type->shape || !(is_real(type->elem_type) || is_whole(type->elem_type)))
        refuse(NULL,
               "its input \"%.200s\" is not a tensor of real numbers or integers with a shape",
               input->name);
    value v = {ROWS, type->elem_type, .numbers = NULL};
    term *t = new_term(INPUT, NULL, NULL, 0);
    t->width = 1;
    t->name = input->name;
    for (size_t i = 0; i < type->shape->n_dim; i++) {
        int64_t size = type->shape->dim[i]->dim_value;
        if (size <= 0 && i > 0 && i + 1 == type->shape->n_dim)
            refuse(NULL, "its input \"%.200s\" does not state its width", input->name);
        append_dimension(&v.shape, NULL, size > 0 ? (double)size : (i == 0 ? ANY_BATCH : 1));
        if (i > 0 || (size > 0 && type->shape->n_dim == 1))
            t->width *= v.shape.dims[i];
    }
    v.term = t;
    return v;
}

static void run_node(scope *s, const Onnx__Node *node, int64_t opset) {
    call c = {node, afforded(node->n_input, sizeof *c.inputs), node->n_input, opset};
    for (size_t i = 0; i < node->n_input; i++)
        c.inputs[i] = *node->input[i] ? look_up(s, node, node->input[i]) : NULL;
    if (node->n_output == 0)
        refuse(node, "has no output");
    define(s, node->output[0], operator_of(node).run(&c));
}

/* One output holds values. Others may give the classes that those values decide. */
static void take_outputs(traced_graph *traced, const scope *s, const Onnx__Graph *graph) {
    for (size_t i = 0; i < graph->n_output && !traced->output; i++) {
        const value *v = look_up(s, NULL, graph->output[i]->name);
        traced->output = v->kind == ROWS ? v->term : NULL;
    }
    if (!traced->output)
        refuse(NULL, "none of its outputs holds the network's values or probabilities");
    for (size_t i = 0; i < graph->n_output; i++) {
        const value *v = look_up(s, NULL, graph->output[i]->name);
        if (v->term != traced->output)
            refuse(v->term ? v->term->node : NULL,
                   "gives a second output, \"%.200s\"; a model has one", graph->output[i]->name);
        traced->yes_no |= v->yes_no;
        traced->classes = v->texts ? v->texts : traced->classes;
    }
}

traced_graph trace_graph(const Onnx__Model *model) {
    const Onnx__Graph *graph = model->graph;
    for (size_t i = 0; i < graph->n_node; i++)
        operator_of(graph->node[i]); /* the plainest reason to refuse comes first */
    int64_t opset = opset_of(model);
    scope s = {.values = afforded(graph->n_initializer + graph->n_input + graph->n_node,
                                  sizeof *s.values)};
    traced_graph traced = {0};
    for (size_t i = 0; i < graph->n_initializer; i++)
        define(&s, graph->initializer[i]->name, value_of_tensor(graph->initializer[i]));
    for (size_t i = 0; i < graph->n_input; i++)
        if (find_text(&s.names, graph->input[i]->name) == NOT_FOUND) {
            define(&s, graph->input[i]->name, value_of_input(graph->input[i]));
            traced.inputs++;
        }
    for (size_t i = 0; i < graph->n_node; i++)
        run_node(&s, graph->node[i], opset);
    for (size_t i = 0; i < s.names.count; i++)
        traced.in_double |= s.values[i]->kind == ROWS && s.values[i]->type == DOUBLE;
    take_outputs(&traced, &s, graph);
    return traced;
}
