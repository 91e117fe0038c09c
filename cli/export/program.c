/* What the blanks in program.c.in and program.f90.in stand for. */
#include "export/program.h"

#include "export/names.h"
#include "export/plain.h"
#include "export/template.h"
#include "fail.h"
#include "memory.h"
#include "model.h"
#include "output.h"
#include "text.h"

#include <float.h>
#include <limits.h>
#include <math.h>
#include <string.h>

static const unsigned char C_TEMPLATE[] = {
#embed "program.c.in" suffix(, 0)
};
static const unsigned char FORTRAN_TEMPLATE[] = {
#embed "program.f90.in" suffix(, 0)
};

enum {
    LINE_WIDTH = 100,
    NUMBERS_A_STATEMENT = 600, /* Fortran allows 255 lines */
    /* Fewer units do not fill a vector; so many times the inputs repay a sum across it. */
    NARROW = 8
};

typedef struct {
    const nnb_model *net;
    plain_model plain;
    const char *name;
    const char *where_taken; /* see where_c_name_is_taken */
    const char *function;    /* the name, or a macro for it if it may be taken */
    bool fortran;
    size_t layer; /* that a loop is at; a side is layer 0, or the last */
} program;

static bool enter(void *context, const char *range, size_t item) {
    program *p = context;
    size_t depth = p->plain.depth;
    if (strncmp(range, "layers", strlen("layers")) == 0) {
        p->layer = strcmp(range, "layers") == 0 ? item + 1 : depth - item;
        bool inside = item < depth;
        p->layer = inside ? p->layer : 0;
        return inside;
    }
    p->layer = strcmp(range, "input_side") == 0 ? 0 : depth;
    return item == 0;
}

static nnb_side side_of(const program *p) {
    return p->layer == 0 ? NNB_INPUTS : NNB_OUTPUTS;
}

/* Whether a layer's weights lie output by output, for dot products. */
static bool lies_by_output(const program *p, size_t layer) {
    const size_t *widths = p->plain.spec.widths;
    return layer > 0 && widths[layer] * (widths[layer] < NARROW ? 1 : NARROW) < widths[layer - 1];
}

static bool uses(const program *p, const char *activation) {
    for (size_t l = 1; l <= p->plain.depth; l++)
        if (strcmp(nnb_activation_name(activation_into(&p->plain.spec, l)), activation) == 0)
            return true;
    return false;
}

static bool is_by_inputs(const program *p) {
    return side_width(&p->plain, NNB_INPUTS) < side_width(&p->plain, NNB_OUTPUTS);
}

/* The way back through a layer takes the other kind of product. */
static bool uses_product(const program *p, bool dots) {
    bool found = !uses(p, "step") && !is_by_inputs(p);
    for (size_t l = 1; l <= p->plain.depth; l++)
        found |= lies_by_output(p, l) == dots;
    return found;
}

static bool is_nonlinear(nnb_activation g) {
    return g != NNB_LINEAR;
}

/* Of its code in both templates, which each activation here must have. */
static bool needs_exp(nnb_activation g) {
    switch (g) {
    case NNB_SIGMOID:
    case NNB_TANH:
    case NNB_SOFTPLUS:
    case NNB_SILU:
    case NNB_GELU:
    case NNB_GELU_TANH:
    case NNB_ELU:
    case NNB_SOFTMAX:
    case NNB_LOG_SOFTMAX:
        return true;
    case NNB_DEFAULT_ACTIVATION:
    case NNB_LINEAR:
    case NNB_RELU:
    case NNB_LEAKY_RELU:
    case NNB_STEP:
    case NNB_SINE:
        break;
    }
    return false;
}

static bool any_activation(const program *p, bool (*test)(nnb_activation g)) {
    for (size_t l = 1; l <= p->plain.depth; l++)
        if (test(activation_into(&p->plain.spec, l)))
            return true;
    return false;
}

static bool holds(const program *p, const char *word) {
    if (strcmp(word, "single") == 0)
        return p->plain.spec.type == NNB_F32;
    if (strcmp(word, "compressed") == 0)
        return is_compressed(&p->plain, side_of(p));
    if (strcmp(word, "differentiable") == 0)
        return !uses(p, "step");
    if (strcmp(word, "by_inputs") == 0)
        return is_by_inputs(p);
    if (strcmp(word, "hidden_activation") == 0)
        return p->layer < p->plain.depth && activation_into(&p->plain.spec, p->layer) != NNB_LINEAR;
    if (strcmp(word, "activated") == 0)
        return any_activation(p, is_nonlinear);
    if (strcmp(word, "uses_exp") == 0)
        return any_activation(p, needs_exp);
    if (strcmp(word, "uses_add_rows") == 0 || strcmp(word, "uses_add_dots") == 0)
        return uses_product(p, strcmp(word, "uses_add_dots") == 0);
    return uses(p, word + strlen("uses_"));
}

/* With the digits that its precision needs. What is too small for a normal number is 0. */
static int format_number(char text[static 40], const program *p, double value, bool in_double) {
    bool single = !in_double && p->plain.spec.type == NNB_F32;
    value = fabs(value) < (single ? FLT_MIN : DBL_MIN) ? 0 : value;
    int length = snprintf(text, 40, "%.*g", single ? FLT_DECIMAL_DIG : DBL_DECIMAL_DIG, value);
    const char *kind = p->fortran ? (in_double ? "_dp" : "_wp") : (single ? "f" : "");
    return length + snprintf(text + length, 8, "%s%s", strpbrk(text, ".e") ? "" : ".0", kind);
}

static const char *value(void *context, const char *word) {
    const program *p = context;
    const nnb_spec *spec = &p->plain.spec;
    size_t layer = p->layer, previous = layer ? layer - 1 : 0, depth = p->plain.depth;
    bool dots = lies_by_output(p, layer), single = spec->type == NNB_F32;
    bool by_unit = spec->output != NNB_LINEAR && !couples_outputs(spec->output);
    const struct {
        const char *word, *text;
        size_t number;
    } values[] = {{"name", p->name, 0},
                  {"where_taken", p->where_taken, 0},
                  {"function", p->function, 0},
                  {"version", NNB_VERSION, 0},
                  {"real", single ? "float" : "double", 0},
                  {"f", single ? "f" : "", 0},
                  {"activation", nnb_activation_name(activation_into(spec, previous + 1)), 0},
                  {"output_activation", by_unit ? nnb_activation_name(spec->output) : "", 0},
                  {"product", dots ? "add_dots" : "add_rows", 0},
                  {"product_back", dots ? "add_rows" : "add_dots", 0},
                  {"order", dots ? "output by output" : "input by input", 0},
                  {"inputs", NULL, spec->widths[0]},
                  {"outputs", NULL, spec->widths[depth]},
                  {"members", NULL, spec->members},
                  {"depth", NULL, depth},
                  {"l", NULL, layer},
                  {"previous", NULL, previous},
                  {"width", NULL, spec->widths[layer]},
                  {"before", NULL, spec->widths[previous]}};
    for (size_t i = 0; i < sizeof values / sizeof *values; i++)
        if (strcmp(word, values[i].word) == 0)
            return values[i].text ? values[i].text : format_text("%zu", values[i].number);
    if (strcmp(word, "summary") == 0)
        return format_text("Layers: %s", describe_layers(p->net));
    if (strcmp(word, "leaky_slope") != 0)
        return holds(p, word) ? "yes" : "";
    char *slope = zeroed(40, 1);
    format_number(slope, p, spec->leaky_slope, false);
    return slope;
}

typedef struct {
    const double *values;
    size_t count, members; /* count of each */
    bool in_double;
} number_table;

static number_table layer_table(const program *p, bool weights) {
    size_t inputs = p->plain.spec.widths[p->layer - 1], outputs = p->plain.spec.widths[p->layer];
    number_table t = {NULL, weights ? inputs * outputs : outputs, p->plain.spec.members, false};
    double *to = resize(NULL, t.members * t.count, sizeof *to);
    t.values = to;
    bool turned = weights && lies_by_output(p, p->layer);
    for (size_t m = 0; m < t.members; m++) {
        const double *from = layer_numbers(&p->plain, m, p->layer) + (weights ? outputs : 0);
        for (size_t i = 0; i < t.count; i++)
            *to++ = from[turned ? i % inputs * outputs + i / inputs : i];
    }
    return t;
}

static number_table table_named(const program *p, const char *name) {
    if (strcmp(name, "weights") == 0 || strcmp(name, "biases") == 0)
        return layer_table(p, *name == 'w');
    transform_part part = CENTRE;
    while (part < SCALE && strcmp(name, PART_NAMES[part]) != 0)
        part++;
    double *values = transform_numbers(&p->plain, side_of(p), part);
    size_t count = side_width(&p->plain, side_of(p));
    for (size_t i = 0; strcmp(name, "inverse_scale") == 0 && i < count; i++)
        values[i] = 1 / values[i];
    return (number_table){values, count, 1, true};
}

static void print_numbers(const program *p, FILE *out, int indent, number_table t, size_t first,
                          size_t count) {
    int column = 0;
    for (size_t i = 0; i < count; i++) {
        char text[40];
        int length = format_number(text, p, t.values[first + i], t.in_double);
        if (column + length + (int)strlen(", , &") > LINE_WIDTH) {
            print_to(out, p->fortran ? ", &\n" : ",\n");
            column = 0;
        }
        column += column ? length + 2 : 0;
        print_to(out, "%*s%s", column ? 0 : indent, column ? ", " : "", text);
        column = column ? column : indent + length;
    }
    print_to(out, p->fortran ? " /\n" : "\n");
}

static void print_data(const program *p, FILE *out, int indent, number_table t, const char *array) {
    for (size_t m = 0; m < t.members; m++)
        for (size_t first = 0; first < t.count; first += NUMBERS_A_STATEMENT) {
            size_t left = t.count - first,
                   count = left < NUMBERS_A_STATEMENT ? left : NUMBERS_A_STATEMENT;
            print_to(out, "%*sdata %s(%zu:%zu", indent, "", array, first + 1, first + count);
            print_to(out, t.in_double ? ") / &\n" : ", %zu) / &\n", m + 1);
            print_numbers(p, out, 2 * indent, t, m * t.count + first, count);
        }
}

/* A line for each input and output. Names are quoted, so no line can end in a backslash. */
static void print_columns(const program *p, FILE *out, const char *comment) {
    const double *range = input_range_of(p->net);
    for (nnb_side side = NNB_INPUTS; side <= NNB_OUTPUTS; side++) {
        size_t width = side_width(&p->plain, side);
        bool ranged = range && side == NNB_INPUTS;
        print_to(out, "%s\n%s %s\n", comment, comment,
                 side == NNB_OUTPUTS ? "Outputs:"
                 : ranged            ? "Inputs, with their range in training:"
                                     : "Inputs, whose range in training is not known:");
        for (size_t i = 0; i < width; i++) {
            print_to(out, p->fortran ? "%s   %c(%zu)" : "%s   %c[%zu]", comment, "xy"[side],
                     i + p->fortran);
            print_to(out, "%s", make_printable(describe_unit(p->net, side, i)));
            if (ranged)
                print_to(out, "  %s", describe_range(range[i], range[width + i]));
            print_to(out, "\n");
        }
    }
}

static void command(void *context, FILE *out, int indent, const char *line) {
    const program *p = context;
    char verb[32], subject[32], array[32];
    (void)sscanf(line, "%31s %31s %31s", verb, subject, array);
    if (strcmp(verb, "columns") == 0) {
        print_columns(p, out, subject);
        return;
    }
    number_table t = table_named(p, subject);
    if (p->fortran)
        print_data(p, out, indent, t, array);
    else
        print_numbers(p, out, indent, t, 0, t.members * t.count);
}

static void write_program(FILE *file, const nnb_model *net, const char *name, bool fortran) {
    enum { DEPTH_LIMIT = 1000 };
    if (nnb_parameter_count(net) > INT_MAX || nnb_get_spec(net).n_layers > DEPTH_LIMIT)
        FAIL("source code takes at most %d parameters and %d layers", INT_MAX, DEPTH_LIMIT);
    (fortran ? check_fortran_name : check_c_name)(name);
    const char *where_taken = fortran ? "" : where_c_name_is_taken(name);
    const char *function = *where_taken ? format_text("NNBLAS_NAME_%s", name) : name;
    program p = {net, plain_model_of(net), name, where_taken, function, fortran, 0};
    fill_template(file, (const char *)(fortran ? FORTRAN_TEMPLATE : C_TEMPLATE),
                  &(template_filler){&p, value, enter, command});
}

void write_c(FILE *file, const nnb_model *net, const char *name) {
    write_program(file, net, name, false);
}

void write_fortran(FILE *file, const nnb_model *net, const char *name) {
    write_program(file, net, name, true);
}
