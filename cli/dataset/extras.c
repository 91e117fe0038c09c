#include "dataset/extras.h"

#include "dataset/name_index.h"
#include "dataset/references.h"
#include "fail.h"
#include "memory.h"

#include <string.h>

/* Their flags, and their letters in a layout. The last kind has no letter of its own. */
enum { KINDS = 4, LETTERED_KINDS = 3 };
static const char *const EXTRA_FLAGS[] = {"--slopes", "--sigma", "--weights", "--group"};
static const char EXTRA_LETTERS[] = "sew";

static char *const *extra_columns(const column_choices *choices, size_t kind) {
    return (char *const *[]){choices->slopes, choices->sigmas, choices->weights,
                             choices->groups}[kind];
}

void mark_extras(char *layout, const table *t, const column_choices *choices) {
    for (size_t kind = 0; kind < LETTERED_KINDS; kind++)
        mark_columns(layout, EXTRA_LETTERS[kind], t, extra_columns(choices, kind),
                     EXTRA_FLAGS[kind]);
}

static void place_targets_by_name(size_t *targets, const schema *s, const table *t) {
    char **names = resize(NULL, s->targets, sizeof *names);
    for (size_t k = 0; k < s->targets; k++)
        names[k] = s->fields[s->inputs + k].name;
    const name_index exact = index_names(names, s->targets, copy_text),
                     loose = index_names(names, s->targets, fold);
    for (size_t j = 0; j < t->width; j++) {
        targets[j] = place_of_name(&exact, t->names[j]);
        if (targets[j] == NOT_FOUND)
            targets[j] = place_of_name(&loose, t->names[j]);
    }
}

/* The target in each column; where there is none, a number past the targets. */
static size_t *targets_by_column(const schema *s, const table *t) {
    size_t *targets = resize(NULL, t->width, sizeof *targets);
    if (!s->learning && s->named && t->names) {
        place_targets_by_name(targets, s, t);
        return targets;
    }
    size_t length = strlen(s->layout), next = 0;
    for (size_t j = 0; j < t->width; j++)
        targets[j] = j < length && s->layout[j] == 't' ? next++ : NOT_FOUND;
    return targets;
}

/* The targets in the order that `named` lists their columns, which must be all of them. */
static size_t *order_of_targets(const schema *s, const table *t, const size_t *named) {
    size_t *order = resize(NULL, s->targets, sizeof *order), count = 0;
    bool *taken = zeroed(s->targets, sizeof *taken);
    const size_t *targets = targets_by_column(s, t);
    for (; *named != NOT_FOUND; named++) {
        size_t k = targets[*named];
        if (k >= s->targets)
            MISUSE("--target has column %zu, which the model does not predict", *named + 1);
        if (!taken[k])
            order[count++] = k;
        taken[k] = true;
    }
    if (count < s->targets)
        MISUSE("--target must list the model's %zu targets, in the order of --slopes and --sigma",
               s->targets);
    return order;
}

/* `count` extras, in equal groups for the targets in that order, go into the model's. */
static void regroup(const schema *s, field *extras, size_t count, const size_t *order) {
    const field *given = memcpy(resize(NULL, count, sizeof *given), extras, count * sizeof *given);
    for (size_t place = 0; place < s->targets; place++) {
        size_t each = count / s->targets;
        memcpy(extras + order[place] * each, given + place * each, each * sizeof *given);
    }
}

/* The model's targets are in the file's order, but groups of extras come in that of --target. */
static void follow_targets(const schema *s, const table *t, const column_choices *choices) {
    const size_t *named = find_columns(t, choices->targets, "--target");
    if (*named == NOT_FOUND && (s->targets == 1 || s->slopes + s->sigmas == 0))
        return;
    const size_t *order = order_of_targets(s, t, named);
    field *slopes = s->fields + s->inputs + s->targets, *sigmas = slopes + s->slopes;
    regroup(s, slopes, s->slopes, order);
    if (s->sigmas > 0) {
        regroup(s, sigmas, s->targets, order);
        regroup(s, sigmas + s->targets, s->slopes, order);
    }
}

void add_extras(schema *s, const table *t, const column_choices *choices) {
    size_t *counts[] = {&s->slopes, &s->sigmas, &s->weights, &s->groups}, capacity = 0;
    for (size_t kind = 0; kind < KINDS; kind++)
        for (size_t *j = find_columns(t, extra_columns(choices, kind), EXTRA_FLAGS[kind]);
             *j != NOT_FOUND; j++) {
            s->fields = reserve(s->fields, &capacity, field_count(s) + 1, sizeof *s->fields);
            s->fields[field_count(s)] = (field){name_of(t, *j), .column = *j};
            ++*counts[kind];
        }
    if (s->weights > 1)
        MISUSE("--weights takes one column");
    if (s->groups > 1)
        MISUSE("--group takes one column");
    if (s->slopes + s->sigmas > 0 && (classifies(s) || s->fields[s->inputs].yes_no))
        MISUSE("--slopes and --sigma are for values, not classes");
    if (s->sigmas > 0 && s->sigmas != s->targets + s->slopes)
        MISUSE("--sigma has %zu columns; it takes one for each target (%zu), and then for each "
               "slope (%zu)",
               s->sigmas, s->targets, s->slopes);
    follow_targets(s, t, choices);
}

void check_slope_count(const schema *s) {
    size_t inputs = encoded_width(s);
    if (s->slopes && s->slopes != inputs * s->targets)
        MISUSE("--slopes has %zu columns; it takes one for each input (%zu), for each target (%zu) "
               "in turn; a category, or the mark of a missing value, is an input too",
               s->slopes, inputs, s->targets);
}

void extend_schema(schema *s, const text_set *used, const table *t, const column_choices *choices) {
    const size_t *ignored = find_columns(t, choices->ignored, "--ignore");
    size_t length = strlen(s->layout);
    for (const size_t *j = ignored; *j != NOT_FOUND; j++)
        if (s->named && t->names ? find_text(used, fold(t->names[*j])) != NOT_FOUND
                                 : *j < length && strchr("it", s->layout[*j]))
            MISUSE("--ignore has column %zu, which the model needs", *j + 1);
    for (size_t kind = 0;
         kind < LETTERED_KINDS && *ignored == NOT_FOUND && t->width > s->inputs + s->targets;
         kind++)
        if (strchr(s->layout, EXTRA_LETTERS[kind]) && !extra_columns(choices, kind))
            MISUSE("the model was trained with %s; give that again, or --ignore its columns",
                   EXTRA_FLAGS[kind]);
    add_extras(s, t, choices);
    if (s->groups && s->named && t->names &&
        targets_by_column(s, t)[group_field(s)->column] < s->targets)
        MISUSE("--group has column %zu, which the model predicts", group_field(s)->column + 1);
}
