/* Choosing a training table's columns. */
#include "dataset/schema.h"

#include "fail.h"
#include "memory.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

static bool is_column_number(const char *text) {
    return *text && text[strspn(text, "0123456789")] == '\0';
}

static size_t column_named(const table *t, const char *name) {
    size_t found = NOT_FOUND, exact = 0;
    for (size_t j = 0; t->names && j < t->width; j++)
        if (strcmp(t->names[j], name) == 0 && exact++ == 0)
            found = j;
    if (exact == 1) /* as t is beside T */
        return found;
    char *wanted = fold(name);
    found = NOT_FOUND;
    for (size_t j = 0; t->names && j < t->width; j++) {
        char *folded = fold(t->names[j]);
        if (strcmp(folded, wanted) == 0 && found != NOT_FOUND)
            FAIL("%s: columns %zu and %zu are both named \"%s\"; give the number", t->name,
                 found + 1, j + 1, name);
        found = strcmp(folded, wanted) == 0 ? j : found;
        release(folded);
    }
    return found;
}

static size_t find_column(const table *t, const char *reference, const char *flag) {
    size_t named = column_named(t, reference);
    size_t numbered = is_column_number(reference) ? strtoul(reference, NULL, 10) - 1 : NOT_FOUND;
    if (numbered < t->width)
        return numbered;
    if (named != NOT_FOUND)
        return named;
    char *known = t->names ? copy_text(t->names[0]) : "no header";
    for (size_t j = 1; t->names && j < t->width && j <= 30; j++)
        known = format_text("%s, %s", known, j < 30 ? t->names[j] : "...");
    FAIL("%s %s: %s has no such column among its 1 to %zu (%s)", flag, reference, t->name, t->width,
         known);
}

/* An item is a column, whose name may hold commas, or a list of them. Ends with NOT_FOUND. */
static size_t *find_columns(const table *t, char *const *items, const char *flag) {
    size_t count = 0, capacity = 0, *columns = reserve(NULL, &capacity, 1, sizeof *columns);
    for (; items && *items; items++) {
        char *whole[] = {*items, NULL};
        for (char **part = column_named(t, *items) != NOT_FOUND ? whole : split_list(*items); *part;
             part++) {
            columns = reserve(columns, &capacity, count + 2, sizeof *columns);
            columns[count++] = find_column(t, *part, flag);
        }
    }
    columns[count] = NOT_FOUND;
    return columns;
}

static void mark_columns(char *marks, char mark, const table *t, char *const *items,
                         const char *flag) {
    for (size_t *j = find_columns(t, items, flag); *j != NOT_FOUND; j++) {
        if (marks[*j] != 'i' && marks[*j] != mark)
            MISUSE("%s has column %zu, which another flag has too", flag, *j + 1);
        marks[*j] = mark;
    }
}

static char *name_of(const table *t, size_t j) {
    return t->names ? t->names[j] : format_text("column %zu", j + 1);
}

/* The extras: their flags, and their letters in a layout. */
static const char *const EXTRA_FLAGS[] = {"--slopes", "--sigma", "--weights"};
static const char EXTRA_LETTERS[] = "sew";

static char *const *extra_columns(const column_choices *choices, size_t kind) {
    return (char *const *[]){choices->slopes, choices->sigmas, choices->weights}[kind];
}

static size_t target_named(const schema *s, const char *name) {
    size_t alike = NOT_FOUND;
    for (size_t k = 0; k < s->targets; k++) {
        if (strcmp(s->fields[s->inputs + k].name, name) == 0)
            return k;
        if (strcasecmp(s->fields[s->inputs + k].name, name) == 0)
            alike = k;
    }
    return alike;
}

/* The model's targets are in the file's order, but groups of extras come in that of --target. */
static void follow_targets(schema *s, const table *t, const column_choices *choices) {
    const size_t *named = find_columns(t, choices->targets, "--target");
    if (*named == NOT_FOUND && (s->targets == 1 || s->slopes + s->sigmas == 0))
        return;
    size_t count = s->slopes + s->sigmas, each = s->slopes / s->targets, place = 0;
    field *extras = s->fields + s->inputs + s->targets;
    const field *given = memcpy(resize(NULL, count, sizeof *given), extras, count * sizeof *given);
    bool *taken = zeroed(s->targets, sizeof *taken);
    for (size_t k; *named != NOT_FOUND; named++) {
        if ((k = target_named(s, name_of(t, *named))) == NOT_FOUND)
            MISUSE("--target has column %zu, which the model does not predict", *named + 1);
        if (taken[k])
            continue;
        taken[k] = true;
        memcpy(extras + k * each, given + place * each, each * sizeof *given);
        if (s->sigmas > 0) {
            size_t of_slopes = s->slopes + s->targets;
            extras[s->slopes + k] = given[s->slopes + place];
            memcpy(extras + of_slopes + k * each, given + of_slopes + place * each,
                   each * sizeof *given);
        }
        place++;
    }
    if (place < s->targets)
        MISUSE("--target must list the model's %zu targets, in the order of --slopes and --sigma",
               s->targets);
}

static void add_extras(schema *s, const table *t, const column_choices *choices) {
    size_t *counts[] = {&s->slopes, &s->sigmas, &s->weights};
    for (size_t kind = 0; kind < 3; kind++)
        for (size_t *j = find_columns(t, extra_columns(choices, kind), EXTRA_FLAGS[kind]);
             *j != NOT_FOUND; j++) {
            s->fields = resize(s->fields, field_count(s) + 1, sizeof *s->fields);
            s->fields[field_count(s)] = (field){name_of(t, *j), .column = *j};
            ++*counts[kind];
        }
    if (s->weights > 1)
        MISUSE("--weights takes one column");
    if (s->slopes + s->sigmas > 0 && (classifies(s) || s->fields[s->inputs].yes_no))
        MISUSE("--slopes and --sigma are for values, not classes");
    if (s->sigmas > 0 && s->sigmas != s->targets + s->slopes)
        MISUSE("--sigma has %zu columns; it takes one for each target (%zu), and then for each "
               "slope (%zu)",
               s->sigmas, s->targets, s->slopes);
    follow_targets(s, t, choices);
}

void extend_schema(schema *s, const table *t, const column_choices *choices) {
    const size_t *ignored = find_columns(t, choices->ignored, "--ignore");
    text_set used = names_in_schema(s);
    for (const size_t *j = ignored; *j != NOT_FOUND; j++)
        if (s->named && t->names ? find_text(&used, fold(t->names[*j])) != NOT_FOUND
                                 : *j < strlen(s->layout) && strchr("it", s->layout[*j]))
            MISUSE("--ignore has column %zu, which the model needs", *j + 1);
    for (size_t kind = 0; kind < 3 && *ignored == NOT_FOUND && t->width > s->inputs + s->targets;
         kind++)
        if (strchr(s->layout, EXTRA_LETTERS[kind]) && !extra_columns(choices, kind))
            MISUSE("the model was trained with %s; give that again, or --ignore its columns",
                   EXTRA_FLAGS[kind]);
    add_extras(s, t, choices);
}

static field field_of(const table *t, size_t j, bool verbatim, text_set *names) {
    field f = {
        .name = name_of(t, j), .categorical = verbatim || !t->numeric[j], .verbatim = verbatim};
    if (!*f.name)
        FAIL("%s: column %zu has no name; if it only numbers the rows, give --ignore %zu", t->name,
             j + 1, j + 1);
    size_t known = names->count;
    if (add_text(names, f.name) < known)
        FAIL("%s: column %zu repeats the name \"%s\"; rename it, or give --ignore %zu", t->name,
             j + 1, f.name, j + 1);
    return f;
}

schema schema_of_table(const table *t, const column_choices *choices) {
    schema s = {.fields = zeroed(t->width, sizeof(field)),
                .named = t->names != NULL,
                .layout = memset(zeroed(t->width + 1, 1), 'i', t->width),
                .learning = true};
    char *verbatim = copy_text(s.layout), *kept = copy_text(s.layout);
    mark_columns(s.layout, '-', t, choices->ignored, "--ignore");
    mark_columns(s.layout, 't', t, choices->targets, "--target");
    mark_columns(verbatim, 'v', t, choices->text, "--text");
    mark_columns(kept, 'k', t, choices->kept, "--keep");
    for (size_t kind = 0; kind < 3; kind++)
        mark_columns(s.layout, EXTRA_LETTERS[kind], t, extra_columns(choices, kind),
                     EXTRA_FLAGS[kind]);
    char *last = strrchr(s.layout, 'i');
    if (last && !strchr(s.layout, 't'))
        *last = 't';
    if (!strchr(s.layout, 'i'))
        FAIL("%s: no column is left as an input; it has %zu in all (see --separator)", t->name,
             t->width);
    text_set names = {0};
    for (size_t j = 0; j < t->width; j++)
        if (s.layout[j] == 'i') {
            s.fields[s.inputs] = field_of(t, j, verbatim[j] == 'v', &names);
            s.fields[s.inputs++].kept = kept[j] == 'k';
        }
    for (size_t j = 0; j < t->width; j++)
        if (s.layout[j] == 't')
            s.fields[s.inputs + s.targets++] = field_of(t, j, verbatim[j] == 'v', &names);
    bool classes = choices->classify;
    for (size_t k = 0; k < s.targets; k++)
        classes |= s.fields[s.inputs + k].categorical;
    for (field *f = s.fields + s.inputs; f < s.fields + s.inputs + s.targets; f++) {
        f->by_value = classes && !f->categorical;
        f->categorical = classes && s.targets == 1;
        f->yes_no = classes && s.targets > 1;
    }
    add_extras(&s, t, choices);
    return s;
}

const char *const ANSWERS[][2] = {{"0", "1"}, {"no", "yes"}, {"false", "true"},
                                  {"n", "y"}, {"f", "t"},    {NULL, NULL}};

size_t find_answer(const char *word) {
    for (size_t i = 0; ANSWERS[i / 2][0]; i++)
        if (strcasecmp(word, ANSWERS[i / 2][i % 2]) == 0)
            return i;
    return NOT_FOUND;
}

text_set names_in_choices(const column_choices *choices) {
    text_set names = {0};
    char *const *lists[] = {choices->targets, choices->ignored, choices->text,   choices->kept,
                            choices->slopes,  choices->sigmas,  choices->weights};
    for (size_t i = 0; i < sizeof lists / sizeof *lists; i++)
        for (char *const *item = lists[i]; item && *item; item++)
            for (char **part = split_list(*item); *part; part++)
                add_text(&names, fold(*part));
    return names;
}

text_set names_in_schema(const schema *s) {
    text_set names = {0};
    for (const field *f = s->fields; s->named && f < s->fields + s->inputs + s->targets; f++) {
        bool is_a_category_too = false;
        char *name = fold(f->name);
        for (size_t i = 0; i < s->inputs + s->targets && !is_a_category_too; i++)
            is_a_category_too =
                s->fields[i].categorical && find_text(&s->fields[i].folded, name) != NOT_FOUND;
        if (!is_a_category_too)
            add_text(&names, name);
    }
    return names;
}

size_t add_category(field *f, const char *text) {
    char *folded = fold(text);
    size_t known = f->folded.count, category = add_text(&f->categories, text),
           i = add_text(&f->folded, folded);
    f->of_folded = reserve(f->of_folded, &f->folded_capacity, i + 1, sizeof *f->of_folded);
    f->of_folded[i] = i < known ? NOT_FOUND : category;
    release(folded);
    return category;
}

size_t encoded_width(const schema *s) {
    size_t width = 0;
    for (const field *f = s->fields; f < s->fields + s->inputs; f++)
        width += units_of(f);
    return width;
}

void encode_inputs(const schema *s, const double *values, double *inputs) {
    for (const field *f = s->fields; f < s->fields + s->inputs; f++, values++) {
        if (!f->categorical)
            *inputs++ = isnan(*values) ? f->fill : *values;
        if (f->filled)
            *inputs++ = isnan(*values) != 0;
        for (size_t c = 0; c < f->categories.count; c++)
            *inputs++ = *values == (double)c;
    }
}
