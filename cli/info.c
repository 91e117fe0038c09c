/* nnblas info. */
#include "commands.h"
#include "json.h"
#include "labels.h"
#include "memory.h"
#include "model.h"

#include <math.h>

typedef struct {
    nnb_spec spec;
    schema schema;
    double *lowest, *highest; /* NULL if the model has no input range */
    double *importance;       /* likewise */
    const nnb_transform *transforms[2];
} description;

/* Units count the inputs, and then the outputs. */
static const nnb_transform *transform_at(const description *d, size_t unit) {
    size_t inputs = d->spec.widths[0];
    return unit < inputs ? &d->transforms[NNB_INPUTS][unit]
                         : &d->transforms[NNB_OUTPUTS][unit - inputs];
}

/* NaN for a target, or if it is not known. */
static double importance_of(const description *d, const field *f, size_t input) {
    if (!d->importance || input >= d->spec.widths[0])
        return NAN;
    double size = 0;
    for (size_t c = 0; c < units_of(f); c++)
        size = hypot(size, d->importance[input + c]);
    return size;
}

static json_t *field_json(const description *d, const field *f, size_t input) {
    json_t *about = json_pack("{s:s}", "name", f->name);
    if (f->categorical)
        json_object_set_new(about, "categories", json_texts(&f->categories));
    else if (d->lowest && input < d->spec.widths[0])
        json_object_set_new(about, "range", json_pack("[ff]", d->lowest[input], d->highest[input]));
    const nnb_transform *t = transform_at(d, input);
    if (t->knee > 0)
        json_object_set_new(about, "compression",
                            json_pack("{s:f, s:f}", "centre", t->centre, "knee", t->knee));
    if (f->filled)
        json_object_set_new(about, "fill", json_figure(f->fill));
    if (!isnan(importance_of(d, f, input)))
        json_object_set_new(about, "importance", json_figure(importance_of(d, f, input)));
    return about;
}

static void print_field(const description *d, const field *f, size_t input) {
    printf("  %s", printable(f->name));
    for (size_t c = 0; c < f->categories.count; c++)
        printf("%s%s", c ? ", " : ": ",
               *f->categories.texts[c] ? printable(f->categories.texts[c]) : "(missing)");
    if (f->yes_no)
        printf(": %s or %s", ANSWERS[f->answers][1], ANSWERS[f->answers][0]);
    if (!f->categorical && d->lowest && input < d->spec.widths[0])
        printf(": %s", describe_range(d->lowest[input], d->highest[input]));
    const nnb_transform *t = transform_at(d, input);
    if (t->knee > 0)
        printf(" (compressed beyond %g of %g)", t->knee, t->centre);
    if (f->filled)
        printf("; %g where it is missing", f->fill);
    if (!isnan(importance_of(d, f, input)))
        printf("; importance %.2g", importance_of(d, f, input));
    putchar('\n');
}

static void print_description(const nnb_model *net, const description *d) {
    printf("layers: %s\n", describe_layers(net));
    printf("parameters: %zu, in %s\nerror bars: %s\n", nnb_parameter_count(net),
           d->spec.type == NNB_F32 ? "float" : "double", nnb_has_error_bars(net) ? "yes" : "no");
    for (size_t i = 0, input = 0; i < d->schema.inputs + d->schema.targets; i++) {
        const field *f = &d->schema.fields[i];
        if (i == 0 || i == d->schema.inputs)
            puts(i ? "targets:" : "inputs:");
        print_field(d, f, input);
        input += units_of(f);
    }
}

static json_t *description_json(const nnb_model *net, const description *d) {
    json_t *widths = json_array(), *activations = json_array(),
           *fields[] = {json_array(), json_array()};
    for (size_t l = 0; l < d->spec.n_layers; l++) {
        json_array_append_new(widths, json_integer((json_int_t)d->spec.widths[l]));
        if (l > 0)
            json_array_append_new(activations,
                                  json_string(nnb_activation_name(activation_into(&d->spec, l))));
    }
    for (size_t i = 0, input = 0; i < d->schema.inputs + d->schema.targets;
         input += units_of(&d->schema.fields[i++]))
        json_array_append_new(fields[i >= d->schema.inputs],
                              field_json(d, &d->schema.fields[i], input));
    return json_pack("{s:o, s:I, s:o, s:I, s:s, s:b, s:o, s:o}", "widths", widths, "members",
                     (json_int_t)d->spec.members, "activations", activations, "parameters",
                     (json_int_t)nnb_parameter_count(net), "precision",
                     d->spec.type == NNB_F32 ? "float" : "double", "error_bars",
                     nnb_has_error_bars(net), "inputs", fields[0], "targets", fields[1]);
}

int info_command(const arguments *a) {
    nnb_model *net = load_model(a->files[0]);
    description d = {nnb_get_spec(net), schema_of_model(net), .lowest = input_range_of(net)};
    d.highest = d.lowest ? d.lowest + d.spec.widths[0] : NULL;
    d.importance = zeroed(d.spec.widths[0], sizeof(double));
    if (nnb_get_importance(net, d.importance) != NNB_OK)
        d.importance = NULL;
    for (nnb_side side = NNB_INPUTS; side <= NNB_OUTPUTS; side++)
        d.transforms[side] = transforms_of(net, side);
    if (a->json)
        print_json(description_json(net, &d));
    else
        print_description(net, &d);
    nnb_free(net);
    return 0;
}
