/* nnblas import. */
#include "commands.h"
#include "fail.h"
#include "file_kind.h"
#include "memory.h"
#include "model.h"
#include "onnx/onnx.h"

#include <errno.h>
#include <math.h>
#include <string.h>
#include <sys/stat.h>

/* NULL if the flag was not given. */
static double *list_argument(const char *flag, const char *list, size_t count) {
    if (!list)
        return NULL;
    double *values = zeroed(count, sizeof *values);
    size_t given = 0;
    for (char **item = split_list(list); *item; item++, given++)
        values[given % count] = number_argument(flag, *item);
    if (given != count)
        MISUSE("--%s has %zu numbers; the model needs %zu", flag, given, count);
    return values;
}

/* The flags' scaling goes outside any that the model has. */
static void add_scaling(const arguments *a, nnb_model *net, nnb_side side) {
    static const char *const flags[2][2] = {{"input-offset", "input-scale"},
                                            {"output-offset", "output-scale"}};
    size_t count = width_of(net, side);
    const double *offsets = list_argument(flags[side][0], a->scaling[side][0], count),
                 *scales = list_argument(flags[side][1], a->scaling[side][1], count);
    nnb_transform *columns = transforms_of(net, side);
    for (size_t i = 0; i < count; i++) {
        nnb_transform *t = &columns[i];
        double *offset = t->knee > 0 ? &t->centre : &t->offset,
               *scale = t->knee > 0 ? &t->knee : &t->scale;
        if (scales && !(scales[i] > 0))
            MISUSE("--%s has %g; scales must be above 0", flags[side][1], scales[i]);
        *offset = *offset * (scales ? scales[i] : 1) + (offsets ? offsets[i] : 0);
        *scale *= scales ? scales[i] : 1;
    }
    check(nnb_set_transforms(net, side, columns));
}

static nnb_model *import_state_dict(const arguments *a) {
    if (!a->activation || !a->output_activation)
        MISUSE("a state dict does not record its activations; give --activation and "
               "--output-activation, such as relu and linear, or export the model as ONNX");
    nnb_spec spec = {
        .type = a->type, .output = a->output_activation, .leaky_slope = a->leaky_slope};
    set_hidden_activations(&spec, a->activation);
    nnb_model *net;
    check(nnb_import(&net, a->files[0], &spec));
    return net;
}

static nnb_model *import_graph(const arguments *a) {
    FILE *file = fopen(a->files[0], "rb");
    if (!file)
        FAIL("cannot open %s: %s", a->files[0], strerror(errno));
    nnb_model *net = read_onnx(file, a->files[0], a->type);
    (void)fclose(file);
    if (a->activation || a->output_activation || a->leaky_slope > 0)
        MISUSE("an ONNX graph has its activations, so give none");
    return net;
}

/* Rows of the inputs, and then the outputs. */
static double *read_checks(const arguments *a, size_t width, size_t *rows) {
    row_source source = {.paths = (char *[]){a->check, NULL}, .options = &a->table};
    open_next_table(&source, &(text_set){0});
    table *t = source.table;
    if (t->width != width)
        FAIL(
            "%s has %zu columns; --check needs the model's inputs and then its outputs, %zu in all",
            t->name, t->width, width);
    double *values = NULL;
    size_t capacity = 0;
    for (*rows = 0; next_row(t); ++*rows) {
        values = reserve(values, &capacity, *rows + 1, width * sizeof *values);
        for (size_t j = 0; j < width; j++)
            values[*rows * width + j] = number_at(t, j);
    }
    close_table(&source);
    if (*rows == 0)
        FAIL("%s has no rows of data", t->name);
    return values;
}

/* An output may be off by the rounding of float across its range, and of six printed digits. */
static void compare_outputs(const arguments *a, const nnb_model *net) {
    const double of_range = 1e-4, of_size = 1e-5;
    size_t inputs = width_of(net, NNB_INPUTS), outputs = width_of(net, NNB_OUTPUTS);
    size_t width = inputs + outputs, rows;
    const double *values = read_checks(a, width, &rows);
    double *y = resize(NULL, rows * outputs, sizeof *y), largest = 0;
    check(nnb_predict(net, nnb_block(nnb_rows(values, rows, width), 0, 0, rows, inputs),
                      nnb_rows(y, rows, outputs), NULL));
    for (size_t k = 0; k < outputs; k++) {
        const double *expected = values + inputs + k;
        double lowest = INFINITY, highest = -INFINITY;
        for (size_t i = 0; i < rows; i++) {
            lowest = fmin(lowest, expected[i * width]);
            highest = fmax(highest, expected[i * width]);
        }
        double allowed = of_range * (highest - lowest) + of_size * fmax(highest, -lowest);
        for (size_t i = 0; i < rows; i++) {
            double difference = fabs(y[i * outputs + k] - expected[i * width]);
            if (!(difference <= allowed))
                FAIL("nothing is saved: output %zu is %.9g for row %zu of %s, which expects %.9g. "
                     "The activations or the scaling differ, the network is no plain chain, or the "
                     "table has fewer than six digits",
                     k + 1, y[i * outputs + k], i + 1, a->check, expected[i * width]);
            largest = fmax(largest, difference);
        }
    }
    printf("checked on %zu rows: the largest difference is %.2g\n", rows, largest);
}

int import_command(const arguments *a) {
    struct stat about;
    const char *path = a->files[0];
    if (stat(path, &about) != 0)
        FAIL("cannot open %s: %s", path, strerror(errno));
    if (!S_ISREG(about.st_mode))
        FAIL("cannot read %s: it is not a regular file", path);
    const file_kind *kind = kind_of_file(path);
    bool state_dict = kind == &SAFETENSORS;
    if (kind && kind != &ONNX && !state_dict)
        FAIL("%s is %s, which is not read; %s", path, kind->name, kind->as_model);
    nnb_model *net = state_dict ? import_state_dict(a) : import_graph(a);
    for (nnb_side side = NNB_INPUTS; side <= NNB_OUTPUTS; side++)
        add_scaling(a, net, side);
    printf("%s: %s\n", state_dict ? "assumed a plain chain" : "layers", describe_layers(net));
    if (a->check)
        compare_outputs(a, net);
    else if (state_dict)
        puts("a state dict cannot show more, such as a skip connection; --check TABLE tests it");
    check(nnb_save(net, a->output));
    printf("saved %s: %zu layers of weights, %zu parameters\n", a->output,
           nnb_get_spec(net).n_layers - 1, nnb_parameter_count(net));
    nnb_free(net);
    return 0;
}
