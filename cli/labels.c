#include "labels.h"

#include "fail.h"
#include "memory.h"
#include "model.h"

#include <math.h>
#include <string.h>

/* The layout's label is one of these, then the layout. */
static const char NAMED[] = "named columns: ", NUMBERED[] = "numbered columns: ";

static void label_side(nnb_model *net, nnb_label name, nnb_label category, const field *fields,
                       size_t count) {
    size_t unit = 0;
    for (const field *f = fields; f < fields + count; f++)
        for (size_t c = 0; c < units_of(f); c++, unit++) {
            check(nnb_set_label(net, name, unit, f->name));
            if (f->categorical)
                check(nnb_set_label(net, category, unit, f->categories.texts[c]));
            if (f->yes_no)
                check(nnb_set_label(net, category, unit, ANSWERS[f->answers][1]));
            if (f->filled)
                check(nnb_set_label(net, c ? category : NNB_INPUT_FILL, unit,
                                    c ? "" : format_text("%.17g", f->fill)));
        }
}

void label_model(nnb_model *net, const schema *s) {
    label_side(net, NNB_INPUT_NAME, NNB_INPUT_CATEGORY, s->fields, s->inputs);
    label_side(net, NNB_OUTPUT_NAME, NNB_OUTPUT_CLASS, s->fields + s->inputs, s->targets);
    check(nnb_set_label(net, NNB_COLUMN_LAYOUT, 0,
                        format_text("%s%s", s->named ? NAMED : NUMBERED, s->layout)));
}

static void add_distinct_category(field *f, const char *text) {
    if (find_text(&f->categories, text) != NOT_FOUND)
        FAIL("the model lists the category \"%s\" of \"%s\" twice", text, f->name);
    f->categorical = true;
    add_category(f, text);
}

static void read_inputs(schema *s, const nnb_model *net, size_t count) {
    const double *range = input_range_of(net);
    for (size_t i = 0; i < count; i++) {
        const char *name = nnb_get_label(net, NNB_INPUT_NAME, i),
                   *category = nnb_get_label(net, NNB_INPUT_CATEGORY, i),
                   *fill = nnb_get_label(net, NNB_INPUT_FILL, i);
        field *f = s->fields + s->inputs - (s->inputs > 0);
        s->named &= name != NULL;
        if (!(f->categorical && category && name && strcmp(name, f->name) == 0)) {
            f = &s->fields[s->inputs++];
            f->name = name ? copy_text(name) : format_text("x%zu", i + 1);
        }
        if (category) {
            add_distinct_category(f, category);
            continue;
        }
        f->lowest = range ? range[i] : 0;
        f->highest = range ? range[count + i] : 0;
        number n;
        f->filled = fill != NULL;
        if (fill && (++i == count || !parse_number(fill, &n)))
            FAIL("the model's stand-in for a missing \"%s\" is damaged", f->name);
        f->fill = fill ? n.value : 0;
    }
}

/* Three standard deviations either way, if the model was trained here. */
static void estimate_ranges(field *targets, const nnb_model *net, size_t count) {
    const nnb_transform *t = transforms_of(net, NNB_OUTPUTS);
    bool scaled = input_range_of(net) && nnb_get_spec(net).output == NNB_LINEAR;
    for (size_t k = 0; scaled && k < count; k++) {
        if (t[k].scale == 1)
            continue;
        double ends[] = {t[k].offset - 3 * t[k].scale, t[k].offset + 3 * t[k].scale};
        for (size_t i = 0; t[k].knee > 0 && i < 2; i++)
            ends[i] = t[k].centre + t[k].knee * sinh(ends[i]);
        targets[k].lowest = ends[0];
        targets[k].highest = ends[1];
    }
}

/* Several sigmoids, each with a name of its own and a word for yes. */
static bool read_answers(field *targets, const nnb_model *net, size_t count) {
    const char *first = nnb_get_label(net, NNB_OUTPUT_NAME, 0),
               *second = nnb_get_label(net, NNB_OUTPUT_NAME, 1);
    if (nnb_get_spec(net).output != NNB_SIGMOID || !first || !second ||
        strcmp(first, second) == 0 || !nnb_get_label(net, NNB_OUTPUT_CLASS, 0))
        return false;
    for (size_t k = 0; k < count; k++) {
        const char *yes = nnb_get_label(net, NNB_OUTPUT_CLASS, k);
        size_t answer = find_answer(yes ? yes : "");
        targets[k].yes_no = true;
        targets[k].answers = answer == NOT_FOUND ? 0 : answer / 2;
    }
    return true;
}

static bool gives_probabilities(const nnb_model *net, size_t count) {
    nnb_activation g = nnb_get_spec(net).output;
    const nnb_transform *columns = transforms_of(net, NNB_OUTPUTS);
    for (size_t k = 0; k < count; k++)
        if (columns[k].offset != 0 || columns[k].scale != 1 || columns[k].knee > 0)
            return false;
    return g == NNB_SIGMOID || couples_outputs(g);
}

static void read_targets(schema *s, const nnb_model *net, size_t count) {
    bool labelled = nnb_get_label(net, NNB_OUTPUT_NAME, 0) != NULL;
    bool classes =
        nnb_get_label(net, NNB_OUTPUT_CLASS, 0) || (!labelled && gives_probabilities(net, count));
    field *targets = s->fields + s->inputs;
    classes &= !read_answers(targets, net, count);
    if (!classes)
        estimate_ranges(targets, net, count);
    s->targets = classes ? 1 : count;
    for (size_t k = 0; k < s->targets; k++) {
        const char *name = nnb_get_label(net, NNB_OUTPUT_NAME, k);
        targets[k].name = classes ? "class" : format_text("y%zu", k + 1);
        if (name)
            targets[k].name = copy_text(name);
    }
    targets->by_value = classes;
    for (size_t k = 0; classes && k < (count > 1 ? count : 2); k++) {
        const char *class = count > 1 ? nnb_get_label(net, NNB_OUTPUT_CLASS, k) : NULL;
        add_distinct_category(targets, class ? class : format_text("%zu", k));
        targets->by_value &= is_number(targets->categories.texts[k]);
    }
}

static size_t occurrences(const char *text, char letter) {
    size_t count = 0;
    for (; *text; text++)
        count += *text == letter;
    return count;
}

static void read_layout(schema *s, const char *label) {
    bool named = label && strncmp(label, NAMED, strlen(NAMED)) == 0;
    bool numbered = label && strncmp(label, NUMBERED, strlen(NUMBERED)) == 0;
    const char *layout = named || numbered ? strchr(label, ':') + 2 : "";
    s->named &= !numbered;
    if (occurrences(layout, 'i') == s->inputs && occurrences(layout, 't') == s->targets &&
        !layout[strspn(layout, "itsew-")]) {
        s->layout = copy_text(layout);
        return;
    }
    s->layout = memset(zeroed(s->inputs + s->targets + 1, 1), 't', s->inputs + s->targets);
    memset(s->layout, 'i', s->inputs);
}

schema schema_of_model(const nnb_model *net) {
    nnb_spec spec = nnb_get_spec(net);
    size_t inputs = spec.widths[0], outputs = spec.widths[spec.n_layers - 1];
    schema s = {.fields = zeroed(inputs + outputs, sizeof(field)), .named = true};
    read_inputs(&s, net, inputs);
    read_targets(&s, net, outputs);
    read_layout(&s, nnb_get_label(net, NNB_COLUMN_LAYOUT, 0));
    return s;
}
