/* A model as an ONNX graph, in its own precision. ONNX Runtime lacks many operators in double, so
 * those are spelt out in ones that it has. */
#include "export/plain.h"
#include "fail.h"
#include "memory.h"
#include "model.h"
#include "onnx/builder.h"
#include "onnx/onnx.h"
#include "text.h"

#include <float.h>
#include <math.h>

/* Runtimes from 2022 on read these. */
enum { IR_VERSION = 8, OPSET = 17 };

/* z Φ(z). ONNX Runtime has erf in float only. */
static char *gelu(builder *b, char *z) {
    char *u = NODE(b, "Div", z, scalar(b, M_SQRT2));
    char *erf = cast(b, NODE(b, "Erf", cast(b, u, FLOAT)), b->type);
    return NODE(b, "Mul", NODE(b, "Mul", z, NODE(b, "Add", erf, scalar(b, 1))), scalar(b, 0.5));
}

static char *gelu_tanh(builder *b, char *z) {
    char *cube = NODE(b, "Mul", z, NODE(b, "Mul", z, z));
    char *u = NODE(b, "Add", z, NODE(b, "Mul", cube, scalar(b, 0.044715)));
    char *tanh = NODE(b, "Tanh", NODE(b, "Mul", u, scalar(b, sqrt(M_2_PI))));
    return NODE(b, "Mul", NODE(b, "Mul", z, NODE(b, "Add", tanh, scalar(b, 1))), scalar(b, 0.5));
}

static char *exp_of_minus_size(builder *b, char *z) {
    return NODE(b, "Exp", NODE(b, "Neg", NODE(b, "Abs", z)));
}

static char *silu(builder *b, char *z) {
    if (b->type == FLOAT)
        return NODE(b, "Mul", z, NODE(b, "Sigmoid", z));
    /* ONNX Runtime would fuse that form into one for floats. */
    return NODE(b, "Div", z, NODE(b, "Add", NODE(b, "Exp", NODE(b, "Neg", z)), scalar(b, 1)));
}

static char *leaky_relu(builder *b, char *z, double slope) {
    if (b->type == FLOAT)
        return with_alpha(b, NODE(b, "LeakyRelu", z), (float)slope);
    return NODE(b, "Max", z, NODE(b, "Mul", z, scalar(b, slope)));
}

static char *softplus(builder *b, char *z) {
    if (b->type == FLOAT)
        return NODE(b, "Softplus", z);
    return NODE(b, "Add", NODE(b, "Relu", z),
                NODE(b, "Log", NODE(b, "Add", exp_of_minus_size(b, z), scalar(b, 1))));
}

static char *elu(builder *b, char *z) {
    if (b->type == FLOAT)
        return NODE(b, "Elu", z);
    return NODE(b, "Where", NODE(b, "Greater", z, scalar(b, 0)), z,
                NODE(b, "Sub", exp_of_minus_size(b, z), scalar(b, 1)));
}

static char *activation(builder *b, nnb_activation g, double leaky_slope, char *z) {
    switch (g) {
    case NNB_SIGMOID:
        return NODE(b, "Sigmoid", z);
    case NNB_TANH:
        return NODE(b, "Tanh", z);
    case NNB_RELU:
        return NODE(b, "Relu", z);
    case NNB_LEAKY_RELU:
        return leaky_relu(b, z, leaky_slope);
    case NNB_SOFTPLUS:
        return softplus(b, z);
    case NNB_SILU:
        return silu(b, z);
    case NNB_GELU:
        return gelu(b, z);
    case NNB_GELU_TANH:
        return gelu_tanh(b, z);
    case NNB_ELU:
        return elu(b, z);
    case NNB_SINE:
        return NODE(b, "Sin", z);
    case NNB_STEP:
        return cast(b, NODE(b, "Greater", z, scalar(b, 0)), b->type);
    case NNB_SOFTMAX:
        return NODE(b, "Softmax", z);
    case NNB_LOG_SOFTMAX:
        return NODE(b, "LogSoftmax", z);
    case NNB_DEFAULT_ACTIVATION:
    case NNB_LINEAR:
        break;
    }
    return z;
}

/* ± log(|t| + √(t² + 1)), with both terms over max(|t|, 1) so that no square overflows. */
static char *inverse_sinh(builder *b, char *t) {
    if (b->type == FLOAT)
        return NODE(b, "Asinh", t);
    char *size = NODE(b, "Abs", t), *most = NODE(b, "Max", size, scalar(b, 1));
    char *u = NODE(b, "Div", size, most), *v = NODE(b, "Reciprocal", most);
    char *root = NODE(b, "Sqrt", NODE(b, "Add", NODE(b, "Mul", u, u), NODE(b, "Mul", v, v)));
    char *logarithm = NODE(b, "Add", NODE(b, "Log", most), NODE(b, "Log", NODE(b, "Add", u, root)));
    return NODE(b, "Mul", NODE(b, "Sign", t), logarithm);
}

static char *hyperbolic_sine(builder *b, char *t) {
    if (b->type == FLOAT)
        return NODE(b, "Sinh", t);
    return NODE(b, "Mul", NODE(b, "Sub", NODE(b, "Exp", t), NODE(b, "Exp", NODE(b, "Neg", t))),
                scalar(b, 0.5));
}

/* One of Add, Sub, Mul and Div, with a part of each column's transform; left out if it would change
 * nothing. In float, a second node adds or takes away the digits that the first has lost. */
static char *by_column(builder *b, const char *kind, char *x, const plain_model *p, nnb_side side,
                       transform_part part) {
    bool factor = part == KNEE || part == SCALE, changes = false, loses = false;
    size_t width = side_width(p, side);
    double *numbers = transform_numbers(p, side, part), *rest = zeroed(width, sizeof *rest);
    for (size_t i = 0; i < width; i++) {
        nnb_transform t = p->transforms[side][i];
        numbers[i] = factor && numbers[i] == 0 ? 1 : numbers[i];
        changes |= numbers[i] != factor;
        rest[i] = b->type == FLOAT && !factor ? numbers[i] - (float)numbers[i] : 0;
        loses |= fabs(rest[i]) > FLT_EPSILON * (part == CENTRE ? t.knee : t.scale);
    }
    char *name = format_text("%s_%s", side == NNB_INPUTS ? "input" : "output", PART_NAMES[part]);
    if (changes)
        x = NODE(b, kind, x, constant(b, name, b->type, numbers, 0, width));
    if (loses)
        x = NODE(b, kind, x, constant(b, format_text("%s_rest", name), b->type, rest, 0, width));
    return x;
}

static char *in_compressed_columns(builder *b, char *t, const plain_model *p, nnb_side side) {
    if (!is_compressed(p, side))
        return t;
    char *mask = constant(b, side == NNB_INPUTS ? "input_compressed" : "output_compressed", BOOL,
                          transform_numbers(p, side, KNEE), 0, side_width(p, side));
    return NODE(b, "Where", mask, (side == NNB_INPUTS ? inverse_sinh : hyperbolic_sine)(b, t), t);
}

/* Up to the last layer's z. */
static char *member(builder *b, const plain_model *p, size_t m, char *a) {
    for (size_t l = 1; l <= p->depth; l++) {
        size_t inputs = p->spec.widths[l - 1], outputs = p->spec.widths[l];
        const double *biases = layer_numbers(p, m, l);
        char *name = p->spec.members > 1 ? format_text("member%zu.layer%zu", m + 1, l)
                                         : format_text("layer%zu", l);
        a = NODE(
            b, "Gemm", a,
            constant(b, format_text("%s.weight", name), b->type, biases + outputs, inputs, outputs),
            constant(b, format_text("%s.bias", name), b->type, biases, 0, outputs));
        if (l < p->depth)
            a = activation(b, activation_into(&p->spec, l), p->spec.leaky_slope, a);
    }
    return a;
}

static void build_network(builder *b, const plain_model *p, char *x) {
    x = by_column(b, "Sub", x, p, NNB_INPUTS, CENTRE);
    x = by_column(b, "Div", x, p, NNB_INPUTS, KNEE);
    x = in_compressed_columns(b, x, p, NNB_INPUTS);
    x = by_column(b, "Sub", x, p, NNB_INPUTS, OFFSET);
    x = by_column(b, "Div", x, p, NNB_INPUTS, SCALE);
    char **members = zeroed(p->spec.members + 1, sizeof *members);
    for (size_t m = 0; m < p->spec.members; m++)
        members[m] = member(b, p, m, x);
    char *y = members[0];
    if (p->spec.members > 1)
        y = NODE(b, "Div", add_node(b, "Sum", members), scalar(b, (double)p->spec.members));
    y = activation(b, p->spec.output, p->spec.leaky_slope, y);
    y = by_column(b, "Mul", y, p, NNB_OUTPUTS, SCALE);
    y = by_column(b, "Add", y, p, NNB_OUTPUTS, OFFSET);
    y = in_compressed_columns(b, y, p, NNB_OUTPUTS);
    y = by_column(b, "Mul", y, p, NNB_OUTPUTS, KNEE);
    by_column(b, "Add", y, p, NNB_OUTPUTS, CENTRE);
}

void write_onnx(FILE *file, const nnb_model *net, const char *name) {
    plain_model p = plain_model_of(net);
    builder b = {ONNX__GRAPH__INIT, p.spec.type == NNB_F32 ? FLOAT : DOUBLE, 0, 0};
    b.graph.name = copy_text(*name ? name : "model");
    build_network(&b, &p, declare_input(&b, "x", side_width(&p, NNB_INPUTS)));
    declare_output(&b, "y", side_width(&p, NNB_OUTPUTS));

    Onnx__OperatorSet opset = ONNX__OPERATOR_SET__INIT;
    opset.has_version = true;
    opset.version = OPSET;
    Onnx__Model model = ONNX__MODEL__INIT;
    model.has_ir_version = true;
    model.ir_version = IR_VERSION;
    model.producer_name = "nnblas";
    model.producer_version = NNB_VERSION;
    model.graph = &b.graph;
    model.n_opset_import = 1;
    model.opset_import = (Onnx__OperatorSet *[]){&opset};
    write_labels(&model, net);
    size_t size = onnx__model__get_packed_size(&model);
    if (size > FILE_LIMIT)
        FAIL("the model is past ONNX's limit of 2 GB");
    uint8_t *bytes = resize(NULL, size, 1);
    if (fwrite(bytes, 1, onnx__model__pack(&model, bytes), file) != size)
        FAIL("out of memory for the output");
}
