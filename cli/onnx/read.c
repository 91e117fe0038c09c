/* From a graph's chains to a model. */
#include "model.h"
#include "onnx/chain.h"
#include "onnx/graph.h"
#include "onnx/onnx.h"
#include "text.h"

#include <string.h>

static size_t size_of(const dense_layer *l) {
    return (l->inputs + 1) * l->outputs;
}

static bool are_alike(const chain *a, const chain *b) {
    if (a->input != b->input || a->depth != b->depth || a->leaky_slope != b->leaky_slope)
        return false;
    for (size_t l = 0; l < a->depth; l++)
        if (a->layers[l].outputs != b->layers[l].outputs ||
            a->layers[l].activation != b->layers[l].activation)
            return false;
    for (size_t i = 0; i < a->input->width; i++) {
        nnb_transform s = a->transforms[NNB_INPUTS][i], t = b->transforms[NNB_INPUTS][i];
        if (s.centre != t.centre || s.knee != t.knee || s.offset != t.offset || s.scale != t.scale)
            return false;
    }
    return true;
}

static nnb_spec spec_of(const chain *c) {
    size_t *widths = afforded(c->depth + 1, sizeof *widths);
    nnb_activation *activations = afforded(c->depth, sizeof *activations);
    widths[0] = c->input->width;
    for (size_t l = 0; l < c->depth; l++) {
        widths[l + 1] = c->layers[l].outputs;
        activations[l] = c->layers[l].activation;
    }
    return (nnb_spec){.n_layers = c->depth + 1,
                      .widths = widths,
                      .hidden_activations = activations,
                      .output = activations[c->depth - 1],
                      .leaky_slope = c->leaky_slope,
                      .members = c->sum ? c->sum->count : 1};
}

/* Of all members, in unrolled order. */
static double *parameters_of(const term *output, const chain *first, size_t members) {
    size_t count = 0;
    for (size_t l = 0; l < first->depth; l++)
        count += size_of(&first->layers[l]);
    double *parameters = afforded(members, count * sizeof *parameters), *to = parameters;
    for (size_t m = 0; m < members; m++) {
        chain member = m == 0 ? *first : chain_of(output, m);
        if (m > 0 && !are_alike(first, &member))
            refuse(first->sum->node, "joins unlike branches, as a skip connection does");
        for (const dense_layer *l = member.layers; l < member.layers + member.depth; l++) {
            memcpy(to, l->theta, size_of(l) * sizeof *to);
            to += size_of(l);
        }
    }
    return parameters;
}

/* Where the graph has an input for each column, their names are the columns'. */
static nnb_status name_inputs(nnb_model *net, const term *input) {
    nnb_status status = NNB_OK;
    for (size_t i = 0; status == NNB_OK && input->count == input->width && i < input->count; i++)
        status = nnb_set_label(net, NNB_INPUT_NAME, i, input->operands[i]->name);
    return status;
}

static nnb_status name_classes(nnb_model *net, const traced_graph *graph) {
    nnb_activation g = nnb_get_spec(net).output;
    size_t outputs = width_of(net, NNB_OUTPUTS);
    bool yes_no = graph->yes_no && g == NNB_SIGMOID && outputs > 1;
    nnb_status status = NNB_OK;
    for (size_t k = 0; status == NNB_OK && k < outputs; k++)
        if (yes_no &&
            (status = nnb_set_label(net, NNB_OUTPUT_NAME, k, format_text("y%zu", k + 1))) == NNB_OK)
            status = nnb_set_label(net, NNB_OUTPUT_CLASS, k, "1");
        else if (graph->classes && couples_outputs(g))
            status = nnb_set_label(net, NNB_OUTPUT_CLASS, k, graph->classes[k]);
    return status;
}

static nnb_status fill_model(nnb_model *net, const chain *c, const double *parameters) {
    nnb_status status = nnb_set_parameters(net, parameters);
    for (nnb_side side = NNB_INPUTS; status == NNB_OK && side <= NNB_OUTPUTS; side++)
        status = nnb_set_transforms(net, side, c->transforms[side]);
    return status == NNB_OK ? name_inputs(net, c->input) : status;
}

nnb_model *read_onnx(FILE *file, const char *path, nnb_type type) {
    const Onnx__Model *model = unpack_model(file, path);
    traced_graph graph = trace_graph(model);
    chain first = chain_of(graph.output, 0);
    if (first.input->count < graph.inputs && graph.inputs > 1)
        refuse(NULL, "it has %zu inputs, and does not join them all into one row", graph.inputs);
    nnb_spec spec = spec_of(&first);
    spec.type = type ? type : (graph.in_double ? NNB_F64 : NNB_F32);
    const double *parameters = parameters_of(graph.output, &first, spec.members);
    nnb_model *net;
    if (nnb_create(&net, &spec) != NNB_OK || fill_model(net, &first, parameters) != NNB_OK ||
        name_classes(net, &graph) != NNB_OK) {
        nnb_free(net);
        refuse(NULL, "its network cannot be a model: %s", nnb_last_error());
    }
    read_labels(net, model);
    return net;
}
