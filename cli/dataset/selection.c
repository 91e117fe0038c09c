#include "dataset/selection.h"

#include "dataset/extras.h"
#include "dataset/references.h"
#include "fail.h"
#include "memory.h"

#include <string.h>

static field field_of(const table *t, size_t j, bool verbatim, text_set *names) {
    field f = {
        .name = name_of(t, j), .categorical = verbatim || !t->numeric[j], .verbatim = verbatim};
    if (!*f.name)
        FAIL("%s: column %zu has no name; if it only numbers the rows, give --ignore %zu", t->name,
             j + 1, j + 1);
    size_t known = names->count;
    if (add_text(names, f.name) < known)
        FAIL("%s: column %zu repeats the name \"%s\"; rename it, or do without it by --ignore %zu; "
             "if "
             "the next line belongs to the header, give --skip %zu instead",
             t->name, j + 1, f.name, j + 1, t->names_line + 1);
    return f;
}

schema schema_of_table(const table *t, const column_choices *choices) {
    if (t->rival_line)
        FAIL("%s: line %zu or line %zu may name the columns; if it is the lower give --skip %zu; "
             "or else "
             "remove that line, or give --target a name that only the upper has",
             t->name, t->rival_line, t->names_line, t->names_line - 1);
    schema s = {.fields = zeroed(t->width, sizeof(field)),
                .named = t->names != NULL,
                .layout = memset(zeroed(t->width + 1, 1), 'i', t->width),
                .learning = true};
    char *verbatim = copy_text(s.layout), *kept = copy_text(s.layout);
    mark_columns(s.layout, '-', t, choices->ignored, "--ignore");
    mark_columns(s.layout, 't', t, choices->targets, "--target");
    mark_columns(verbatim, 'v', t, choices->text, "--text");
    mark_columns(kept, 'k', t, choices->kept, "--keep");
    mark_extras(s.layout, t, choices);
    size_t group = *find_columns(t, choices->groups, "--group");
    bool group_is_input = group != NOT_FOUND && s.layout[group] == 'i' && kept[group] == 'k';
    mark_columns(s.layout, '-', t, choices->groups, "--group");
    char *last = strrchr(s.layout, 'i');
    if (last && !strchr(s.layout, 't'))
        *last = 't';
    if (group_is_input)
        s.layout[group] = 'i';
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

text_set names_in_choices(const column_choices *choices) {
    text_set names = {0};
    char *const *lists[] = {choices->targets, choices->ignored, choices->text,    choices->kept,
                            choices->slopes,  choices->sigmas,  choices->weights, choices->groups};
    for (size_t i = 0; i < sizeof lists / sizeof *lists; i++)
        for (char *const *item = lists[i]; item && *item; item++)
            for (char **part = split_list(*item); *part; part++)
                add_text(&names, fold(*part));
    return names;
}
