/* Matching a file's columns to a schema's fields: by name, or else by position. */
#include "dataset/name_index.h"
#include "dataset/schema.h"
#include "fail.h"
#include "memory.h"

#include <string.h>

/* Letter case counts only where the table or the model has two names that differ in it, as t and T
 * do. Returns the first field that the header lacks, or NULL. */
static const field *match_by_name(row_source *source) {
    const table *t = source->table;
    const name_index exact = index_names(t->names, t->width, composed),
                     loose = index_names(t->names, t->width, fold);
    bool *taken = zeroed(t->width, sizeof *taken);
    for (size_t i = 0; i < fields_wanted(source); i++) {
        const field *f = &source->schema->fields[i];
        size_t j = place_of_name(&exact, f->name);
        if (j == NOT_FOUND)
            j = place_of_name(&loose, f->name);
        if (j == NOT_FOUND)
            return f;
        if (j == REPEATED_NAME)
            FAIL("%s has two columns named \"%s\"; --skip its header to go by position", t->name,
                 f->name);
        if (taken[j] && i < source->schema->inputs + source->schema->targets)
            return f;
        taken[j] = true;
        source->columns[i] = j;
    }
    return NULL;
}

/* A line that could not be read as names may still show that the columns are in another order.
 * Above the last, other words make it prose. */
static void check_caption(const row_source *source, const text_set *inputs, size_t line) {
    char *rest, *words = fold(source->table->sample[line].text);
    const char *earlier = "";
    size_t last = 0;
    for (char *word; (word = strtok_r(words, " ,;|\"#%:[(", &rest)); words = NULL) {
        size_t i = find_text(inputs, word);
        if (i == NOT_FOUND && line + 1 < source->table->next_sample)
            return;
        if (i != NOT_FOUND && i < last)
            FAIL("%s has \"%s\" before \"%s\" in its heading, unlike the model, but no name for "
                 "each column; mend the header, or --skip it if the columns are in the model's "
                 "order",
                 source->table->name, earlier, word);
        if (i != NOT_FOUND) {
            last = i;
            earlier = word;
        }
    }
}

static void check_captions(const row_source *source) {
    text_set inputs = {0};
    for (size_t i = 0; i < source->schema->inputs; i++)
        add_text(&inputs, fold(source->schema->fields[i].name));
    for (size_t line = 0; line < source->table->next_sample; line++)
        check_caption(source, &inputs, line);
}

/* Whether the columns lie as they did in training, less those whose letter is `absent`, once those
 * that are `claimed` are passed over. */
static bool follows_layout(row_source *source, const char *absent, const bool *claimed) {
    const schema *s = source->schema;
    const char *role = s->layout;
    size_t next[] = {0, s->inputs};
    for (size_t column = 0;; column++) {
        while (*role && strchr(absent, strchr("it", *role) ? *role : '-'))
            role++;
        if (column == source->table->width)
            return !*role;
        if (claimed && claimed[column])
            continue;
        if (!*role)
            return false;
        if (strchr("it", *role))
            source->columns[next[*role == 't']++] = column;
        role++;
    }
}

/* The extras are in the columns that their flags gave, where the model may have known of none. Only
 * the group can be an input too. */
static bool match_by_position(row_source *source, const char *absent) {
    const schema *s = source->schema;
    size_t width = source->table->width, used = s->inputs + s->targets;
    bool *claimed = zeroed(width, sizeof *claimed);
    for (size_t i = used; i < field_count(s); i++) {
        if ((source->columns[i] = s->fields[i].column) >= width)
            return false;
        claimed[source->columns[i]] = true;
    }
    bool as_in_training = !*absent && follows_layout(source, absent, NULL);
    for (size_t i = 0; as_in_training && i < used; i++)
        as_in_training =
            !claimed[source->columns[i]] ||
            (i < s->inputs && s->groups && source->columns[i] == group_field(s)->column);
    return as_in_training || (!s->learning && follows_layout(source, absent, claimed));
}

static bool takes_column(const field *f, bool numeric) {
    for (size_t c = 0; c < f->categories.count; c++)
        if (is_number(f->categories.texts[c]) || is_missing(f->categories.texts[c]))
            return true;
    return numeric != f->categorical;
}

/* Whether the columns fit that layout, with numbers and text where the model takes them. */
static bool fits_types(row_source *source, const char *absent) {
    bool fits = match_by_position(source, absent);
    for (size_t i = 0; fits && i < source->schema->inputs; i++)
        fits = takes_column(&source->schema->fields[i], source->table->numeric[source->columns[i]]);
    return fits;
}

/* A table to predict may lack the targets, or as many of the columns that it does not need. */
static bool has_targets(row_source *source) {
    if (source->with_targets || source->options->targets)
        return source->options->targets != ABSENT;
    if (!fits_types(source, "-"))
        return false;
    size_t bytes = source->schema->inputs * sizeof *source->columns;
    const size_t *beside_targets = memcpy(resize(NULL, bytes, 1), source->columns, bytes);
    if (fits_types(source, "t") && memcmp(beside_targets, source->columns, bytes) != 0)
        FAIL("%s has fewer columns than the training table, and no names to tell which it lacks; "
             "give --no-targets if it lacks the targets, or else --with-targets",
             source->table->name);
    return true;
}

/* Such a table may repeat a name in a column that is ignored. */
static bool is_as_in_training(row_source *source) {
    bool same = match_by_position(source, "");
    for (size_t i = 0; same && i < fields_wanted(source); i++)
        same =
            strcmp(source->table->names[source->columns[i]], source->schema->fields[i].name) == 0;
    return same;
}

void match_columns(row_source *source) {
    const table *t = source->table;
    const schema *s = source->schema;
    source->columns = resize(NULL, field_count(s), sizeof *source->columns);
    if (s->named && t->names && !is_as_in_training(source)) {
        const field *lacking = match_by_name(source);
        if (!lacking)
            return;
        if (!t->names_in_doubt)
            FAIL("%s has no column named \"%s\"; if the columns are in the model's order, --skip "
                 "its header",
                 t->name, lacking->name);
    }
    if (s->named && t->next_sample > 0 && (!t->names || t->names_in_doubt))
        check_captions(source);
    if (s->learning && !s->named && t->names && !t->names_in_doubt)
        FAIL("%s has a header, but the first file has none; put it first", t->name);
    if (t->separator == ',' && t->width == 2 && !t->names && !t->decimal && t->numeric[0] &&
        s->inputs == 1 && !source->with_targets && !source->options->separator)
        FAIL("%s may be two columns, or one with decimal commas; give --separator or --decimal",
             t->name);
    if (match_by_position(source, "") ||
        match_by_position(source, has_targets(source) ? "-" : "t") ||
        (!source->with_targets && match_by_position(source, "t-")))
        return;
    FAIL("%s has no names to match, and its columns number %zu; the model's %s number %zu (see "
         "--separator)",
         t->name, t->width, source->with_targets ? "inputs and targets" : "inputs",
         fields_wanted(source));
}
