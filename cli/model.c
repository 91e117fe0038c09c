#include "model.h"

#include "fail.h"
#include "file_kind.h"
#include "memory.h"
#include "text.h"

#include <math.h>
#include <stdio.h>

nnb_model *load_model(const char *path) {
    nnb_model *net;
    nnb_status status = nnb_load(&net, path);
    const file_kind *kind = status == NNB_BAD_FILE ? kind_of_file(path) : NULL;
    if (kind && kind != &SAFETENSORS)
        FAIL("%s is %s, not a model of libnnblas; %s", path, kind->name, kind->as_model);
    check(status);
    return net;
}

size_t width_of(const nnb_model *net, nnb_side side) {
    nnb_spec spec = nnb_get_spec(net);
    return spec.widths[side == NNB_INPUTS ? 0 : spec.n_layers - 1];
}

nnb_transform *transforms_of(const nnb_model *net, nnb_side side) {
    nnb_transform *columns = zeroed(width_of(net, side), sizeof *columns);
    check(nnb_get_transforms(net, side, columns));
    return columns;
}

double *input_range_of(const nnb_model *net) {
    size_t inputs = width_of(net, NNB_INPUTS);
    double *range = zeroed(2 * inputs, sizeof *range);
    return nnb_get_input_range(net, range, range + inputs) == NNB_OK ? range : NULL;
}

nnb_activation activation_into(const nnb_spec *spec, size_t layer) {
    return layer + 1 == spec->n_layers ? spec->output : spec->hidden_activations[layer - 1];
}

char *describe_layers(const nnb_model *net) {
    enum { LONGEST_PART = 64 };
    nnb_spec spec = nnb_get_spec(net);
    char *text = zeroed(spec.n_layers + 1, LONGEST_PART), *end = text;
    end += snprintf(end, LONGEST_PART, "%zu", spec.widths[0]);
    for (size_t l = 1; l < spec.n_layers; l++)
        end += snprintf(end, LONGEST_PART, " - %zu (%s)", spec.widths[l],
                        nnb_activation_name(activation_into(&spec, l)));
    if (spec.members > 1)
        (void)snprintf(end, LONGEST_PART, ", in each of %zu members", spec.members);
    return text;
}

char *describe_range(double lowest, double highest) {
    double shared =
        highest > lowest ? log10(fmax(fabs(lowest), fabs(highest)) / (highest - lowest)) : 0;
    int digits = (int)fmin(6 + fmax(shared, 0), 17);
    return format_text("%.*g to %.*g", digits, lowest, digits, highest);
}

char *describe_unit(const nnb_model *net, nnb_side side, size_t unit) {
    bool input = side == NNB_INPUTS;
    const char *name = nnb_get_label(net, input ? NNB_INPUT_NAME : NNB_OUTPUT_NAME, unit),
               *category = nnb_get_label(net, input ? NNB_INPUT_CATEGORY : NNB_OUTPUT_CLASS, unit);
    const char *fill = input ? nnb_get_label(net, NNB_INPUT_FILL, unit) : NULL;
    if (name && fill)
        return format_text("  \"%s\", or %s where it is missing", name, fill);
    if (name && input && category && !*category)
        return format_text("  1 if \"%s\" is missing, else 0", name);
    if (!category)
        return name ? format_text("  \"%s\"", name) : copy_text("");
    bool logarithm = nnb_get_spec(net).output == NNB_LOG_SOFTMAX;
    return format_text(input ? "  %s \"%s\" is \"%s\", else 0" : "  the %s that \"%s\" is \"%s\"",
                       input ? "1 if" : (logarithm ? "log-probability" : "probability"),
                       name ? name : "class", category);
}
