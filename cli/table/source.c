/* Matching a file's columns to a schema's fields, and reading their values. */
#include "fail.h"
#include "memory.h"
#include "table/schema.h"

#include <errno.h>
#include <string.h>

void open_next_table(row_source *source, const text_set *expected) {
    const char *path = *source->paths++;
    bool standard = strcmp(path, "-") == 0;
    source->file = standard ? stdin : fopen(path, "rb");
    if (!source->file)
        FAIL("cannot open %s: %s", path, strerror(errno));
    source->table = open_table(source->file, standard ? "stdin" : path, source->options, expected);
    source->columns = NULL;
}

static size_t fields_wanted(const row_source *source) {
    return source->schema->inputs + (source->with_targets ? source->schema->targets : 0);
}

/* Returns the first field that the header lacks, or NULL. */
static const field *match_by_name(row_source *source) {
    const table *t = source->table;
    text_set names = {0};
    size_t *column_of = resize(NULL, t->width, sizeof *column_of);
    for (size_t j = 0; j < t->width; j++) {
        size_t known = names.count, i = add_text(&names, fold(t->names[j]));
        column_of[i] = i < known ? NOT_FOUND : j;
    }
    for (size_t i = 0; i < fields_wanted(source); i++) {
        const field *f = &source->schema->fields[i];
        size_t name = find_text(&names, fold(f->name));
        if (name == NOT_FOUND)
            return f;
        source->columns[i] = column_of[name];
        if (column_of[name] == NOT_FOUND)
            FAIL("%s has two columns named \"%s\"; --skip its header to go by position", t->name,
                 f->name);
    }
    return NULL;
}

/* The columns lie as they did in training, less those whose letter is `absent`. */
static bool match_by_position(row_source *source, const char *absent) {
    const schema *s = source->schema;
    size_t next[] = {0, s->inputs}, column = 0;
    for (const char *role = s->layout; *role; role++) {
        if (strchr(absent, *role))
            continue;
        if (*role != '-')
            source->columns[next[*role == 't']++] = column;
        column++;
    }
    return column == source->table->width;
}

/* Such a table may repeat a name in a column that is ignored. */
static bool is_as_in_training(row_source *source) {
    bool same = match_by_position(source, "");
    for (size_t i = 0; same && i < fields_wanted(source); i++)
        same =
            strcmp(source->table->names[source->columns[i]], source->schema->fields[i].name) == 0;
    return same;
}

static void match_columns(row_source *source) {
    const table *t = source->table;
    const schema *s = source->schema;
    source->columns = resize(NULL, s->inputs + s->targets, sizeof *source->columns);
    if (s->named && t->names && !is_as_in_training(source)) {
        const field *lacking = match_by_name(source);
        if (!lacking)
            return;
        if (!t->names_in_doubt)
            FAIL("%s has no column named \"%s\"; to go by position, --skip its header", t->name,
                 lacking->name);
    }
    if (s->learning && !s->named && t->names && !t->names_in_doubt)
        FAIL("%s has a header, but the first file has none; put it first", t->name);
    if (t->separator == ',' && t->width == 2 && !t->names && !t->decimal && t->numeric[0] &&
        s->inputs == 1 && !source->with_targets && !source->options->separator)
        FAIL("%s may be two columns, or one with decimal commas; give --separator or --decimal",
             t->name);
    if (match_by_position(source, "") ||
        match_by_position(source, source->with_targets ? "-" : "t") ||
        (!source->with_targets && match_by_position(source, "t-")))
        return;
    FAIL("%s has no names to match, and its columns number %zu; the model's %s number %zu (see "
         "--separator)",
         t->name, t->width, source->with_targets ? "inputs and targets" : "inputs",
         fields_wanted(source));
}

/* The bytes of a currency sign or a fixed space beyond ASCII; 0 for any other character. */
static size_t wide_sign_length(const char *text) {
    static const char *const signs[] = {"€", "£", "\xe2\x80\xaf", "\xc2\xa0"};
    for (size_t i = 0; i < sizeof signs / sizeof *signs; i++)
        if (strncmp(text, signs[i], strlen(signs[i])) == 0)
            return strlen(signs[i]);
    return 0;
}

/* As 12%, $5 or 1,234.5 are: digits, and no letters. */
static bool resembles_number(const char *cell) {
    bool digits = strpbrk(cell, "0123456789") != NULL;
    for (const char *c = cell; digits && *c; c++) {
        size_t sign = wide_sign_length(c);
        digits = sign || strchr("0123456789.,'%$+-() ", *c);
        c += sign ? sign - 1 : 0;
    }
    return digits || is_number(cell);
}

static size_t learn_category(const row_source *source, field *f, size_t column, const char *text,
                             size_t lookalike) {
    const table *t = source->table;
    const char *remedy =
        format_text("; to take the column as it is written, give --text %zu", column + 1);
    if (!f->verbatim && !f->by_value && resembles_number(text))
        fail_at(t, column, format_text("is not a plain number, or stands among text%s", remedy));
    if (!f->verbatim && lookalike != NOT_FOUND)
        fail_at(t, column,
                format_text("differs from \"%.60s\" only in case or spaces%s",
                            f->categories.texts[f->of_folded[lookalike]], remedy));
    bool target = f >= source->schema->fields + source->schema->inputs;
    if (f->categories.count == (target ? CLASS_LIMIT : CATEGORY_LIMIT))
        fail_at(t, column,
                format_text("is past the limit of %zu %s", f->categories.count,
                            target ? "classes" : "categories in a column (see --ignore)"));
    return add_category(f, text);
}

static size_t category_at(const row_source *source, field *f, size_t column) {
    table *t = source->table;
    char canonical[32];
    const char *text = t->row.cells[column];
    size_t category = find_text(&f->categories, text);
    if (category == NOT_FOUND && f->by_value) {
        (void)snprintf(canonical, sizeof canonical, "%.15g", number_at(t, column) + 0.0);
        category = find_text(&f->categories, text = canonical);
    }
    if (category != NOT_FOUND)
        return category;
    char *folded = fold(text);
    size_t lookalike = find_text(&f->folded, folded);
    release(folded);
    if (source->schema->learning)
        return learn_category(source, f, column, text, lookalike);
    if (lookalike == NOT_FOUND || f->of_folded[lookalike] == NOT_FOUND)
        fail_at(t, column, "is not one of the categories that the model was trained on");
    return f->of_folded[lookalike];
}

static row_outcome read_row(row_source *source, double *values) {
    table *t = source->table;
    for (size_t i = 0; i < fields_wanted(source); i++) {
        const char *cell = t->row.cells[source->columns[i]];
        const char *digit = cell + (*cell == '-'); /* spares most cells the comparisons */
        if ((*digit >= '0' && *digit <= '9') || !is_missing(cell))
            continue;
        const field *f = &source->schema->fields[i];
        if (*cell && (f->verbatim || find_text(&f->categories, cell) != NOT_FOUND))
            continue; /* NA is one of its categories */
        if (!source->options->drop_incomplete)
            fail_at(t, source->columns[i],
                    "is a missing value; fill it in, or give --drop-incomplete");
        source->incomplete++;
        return ROW_INCOMPLETE;
    }
    for (size_t i = 0; i < fields_wanted(source); i++) {
        field *f = &source->schema->fields[i];
        values[i] = f->categorical ? (double)category_at(source, f, source->columns[i])
                                   : number_at(t, source->columns[i]);
    }
    return ROW_READ;
}

row_outcome read_values(row_source *source, double *values) {
    for (;;) {
        if (source->table && !source->columns)
            match_columns(source);
        if (source->table && next_row(source->table))
            return read_row(source, values);
        if (source->file && source->file != stdin)
            (void)fclose(source->file);
        source->file = NULL;
        source->table = NULL;
        if (!*source->paths)
            return NO_MORE_ROWS;
        text_set expected = names_in_schema(source->schema);
        open_next_table(source, &expected);
    }
}
