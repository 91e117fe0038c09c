/* Matching a file's columns to a schema's fields, and reading their values. */
#include "dataset/schema.h"
#include "fail.h"
#include "memory.h"

#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

void open_next_table(row_source *source, const text_set *expected) {
    const char *path = *source->paths++;
    bool standard = strcmp(path, "-") == 0;
    source->file = standard ? gzdopen(dup(STDIN_FILENO), "rb") : gzopen(path, "rb");
    if (!source->file)
        FAIL("cannot open %s: %s", path, strerror(errno));
    source->table = open_table(source->file, standard ? "stdin" : path, source->options, expected);
    source->columns = NULL;
}

static size_t fields_wanted(const row_source *source) {
    return source->with_targets ? field_count(source->schema) : source->schema->inputs;
}

/* The columns by name; NOT_FOUND for a name that two of them have. */
typedef struct {
    text_set names;
    size_t *columns;
} name_index;

static name_index index_names(const table *t, char *(*spelling)(const char *)) {
    name_index index = {.columns = resize(NULL, t->width, sizeof(size_t))};
    for (size_t j = 0; j < t->width; j++) {
        size_t known = index.names.count, i = add_text(&index.names, spelling(t->names[j]));
        index.columns[i] = i < known ? NOT_FOUND : j;
    }
    return index;
}

/* Letter case counts only where the table or the model has two names that differ in it, as t and T
 * do. Returns the first field that the header lacks, or NULL. */
static const field *match_by_name(row_source *source) {
    const table *t = source->table;
    const name_index exact = index_names(t, composed), loose = index_names(t, fold);
    bool *taken = zeroed(t->width, sizeof *taken);
    for (size_t i = 0; i < fields_wanted(source); i++) {
        const field *f = &source->schema->fields[i];
        size_t same = find_text(&exact.names, composed(f->name)),
               alike = find_text(&loose.names, fold(f->name));
        if (alike == NOT_FOUND)
            return f;
        size_t j = source->columns[i] =
            same != NOT_FOUND ? exact.columns[same] : loose.columns[alike];
        if (j == NOT_FOUND)
            FAIL("%s has two columns named \"%s\"; --skip its header to go by position", t->name,
                 f->name);
        if (taken[j] && i < source->schema->inputs + source->schema->targets)
            return f;
        taken[j] = true;
    }
    return NULL;
}

/* A line that could not be read as names may still show that the columns are in another order. */
static void check_caption(const row_source *source) {
    const schema *s = source->schema;
    text_set inputs = {0};
    for (size_t i = 0; i < s->inputs; i++)
        add_text(&inputs, fold(s->fields[i].name));
    char *rest, *words = fold(source->table->caption);
    const char *earlier = "";
    size_t last = 0;
    for (char *word; (word = strtok_r(words, " ,;|\"#", &rest)); words = NULL) {
        size_t i = find_text(&inputs, word);
        if (i != NOT_FOUND && i < last)
            FAIL("%s has \"%s\" before \"%s\" in its heading, unlike the model, but no name for "
                 "each "
                 "column; mend the header, or --skip it if the columns are in the model's order",
                 source->table->name, earlier, word);
        if (i != NOT_FOUND) {
            last = i;
            earlier = word;
        }
    }
}

/* The columns lie as they did in training, less those whose letter is `absent`. */
static bool match_by_position(row_source *source, const char *absent) {
    const schema *s = source->schema;
    size_t next[] = {0, s->inputs}, column = 0;
    for (const char *role = s->layout; *role; role++) {
        bool used = *role == 'i' || *role == 't';
        if (strchr(absent, used ? *role : '-'))
            continue;
        if (used)
            source->columns[next[*role == 't']++] = column;
        column++;
    }
    for (size_t i = s->inputs + s->targets; i < field_count(s); i++)
        if (*absent || (source->columns[i] = s->fields[i].column) >= column)
            return false;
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
    if (s->named && t->caption && (!t->names || t->names_in_doubt))
        check_caption(source);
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

/* As $5 and (3.5) are: digits, and no letters. */
static bool resembles_number(const char *cell) {
    wchar_t c;
    for (const char *at = cell; *at;) {
        at += next_character(at, &c);
        if (!wcschr(L"0123456789.,'%$+-() €£\u202f\xa0", c))
            return is_number(cell);
    }
    return strpbrk(cell, "0123456789") != NULL;
}

/* As 2020-01-31T12:00, 1/31/20 and 12:00 do. */
static bool resembles_date(const char *cell) {
    const char *mark = cell + strspn(cell, "0123456789"),
               *next = *mark ? mark + 1 + strspn(mark + 1, "0123456789") : mark;
    return mark > cell && next > mark + 1 &&
           (*mark == ':' || (*next == *mark && strchr("-/.", *mark)));
}

static size_t learn_category(const row_source *source, field *f, size_t column, const char *text,
                             size_t lookalike) {
    const table *t = source->table;
    const char *remedy =
        format_text("; to take the column as it is written, give --text %zu", column + 1);
    if (!f->verbatim && resembles_date(text))
        fail_at(
            t, column,
            format_text(
                "seems to be a date or a time; give --ignore %zu, or turn it into a number first",
                column + 1));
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

static size_t category_at(const row_source *source, field *f, size_t column, bool missing) {
    table *t = source->table;
    char canonical[32];
    const char *text = missing ? "" : text_at(t, column);
    size_t category = find_text(&f->categories, text);
    if (category == NOT_FOUND && f->by_value) {
        (void)snprintf(canonical, sizeof canonical, "%.15g", number_at(t, column) + 0.0);
        category = find_text(&f->categories, text = canonical);
    }
    if (category != NOT_FOUND)
        return category;
    char *whole = composed(text), *folded = fold(text);
    size_t lookalike = find_text(&f->folded, folded);
    category = find_text(&f->categories, whole);
    if (category == NOT_FOUND && source->schema->learning)
        category = learn_category(source, f, column, whole, lookalike);
    if (category == NOT_FOUND && lookalike != NOT_FOUND)
        category = f->of_folded[lookalike];
    if (category == NOT_FOUND)
        fail_at(t, column, "is not one of the categories that the model was trained on");
    release(whole);
    release(folded);
    return category;
}

static double answer_at(const row_source *source, field *f, size_t column) {
    table *t = source->table;
    size_t answer = find_answer(text_at(t, column));
    double value = answer != NOT_FOUND
                       ? (double)(answer % 2)
                       : (is_number(text_at(t, column)) ? number_at(t, column) : NAN);
    if (value != 0 && value != 1)
        fail_at(t, column,
                "is neither yes nor no; where several targets are classes, each holds "
                "1 and 0, yes and no, or true and false");
    if (answer != NOT_FOUND && source->schema->learning)
        f->answers = answer / 2;
    return value;
}

/* Several values can do without some of their number, and an error without its value. */
static bool may_lack(const row_source *source, const double *values, size_t i) {
    const schema *s = source->schema;
    const field *f = &s->fields[i];
    size_t sigmas = s->inputs + s->targets + s->slopes;
    if (i < s->inputs)
        return f->filled || (s->learning && source->options->fill_missing) ||
               find_text(&f->categories, "") != NOT_FOUND;
    if (i >= sigmas)
        return i < sigmas + s->sigmas && isnan(values[i - s->targets - s->slopes]);
    if (f->yes_no || (s->slopes > 0 && s->sigmas == 0))
        return false;
    for (size_t k = sigmas; k-- > s->inputs;)
        if (!isnan(values[k]))
            return true;
    return false;
}

size_t first_lacking(const row_source *source, const double *values) {
    for (size_t i = 0; i < fields_wanted(source); i++)
        if (isnan(values[i]) && !may_lack(source, values, i))
            return i;
    return NOT_FOUND;
}

static bool is_missing_in(const field *f, const char *cell) {
    const char *digit = cell + (*cell == '-'); /* spares most cells the comparisons */
    if ((*digit >= '0' && *digit <= '9') || !is_missing(cell))
        return false;
    return !*cell || !(f->verbatim || find_text(&f->categories, cell) != NOT_FOUND);
}

/* Categories come last, so that a row that is dropped adds none. */
static row_outcome read_row(row_source *source, double *values) {
    table *t = source->table;
    const table_options *options = source->options;
    field *fields = source->schema->fields;
    size_t count = fields_wanted(source), missing = 0, categorical = 0;
    for (size_t i = 0; i < count; i++) {
        size_t column = source->columns[i];
        field *f = &fields[i];
        if (is_missing_in(f, t->row.cells[column]))
            values[i] = NAN;
        else
            values[i] = f->categorical
                            ? 0
                            : (f->yes_no ? answer_at(source, f, column) : number_at(t, column));
        if (f->highest > f->lowest && options->fills != KEEP_FILLS &&
            is_fill(values[i], f->lowest, f->highest)) {
            if (options->fills == ASK_ABOUT_FILLS)
                ask_about_fill(place_of(t, column), values[i]);
            values[i] = NAN;
        }
        missing += isnan(values[i]) != 0;
        categorical += f->categorical;
    }
    size_t lacking = missing ? first_lacking(source, values) : NOT_FOUND;
    if (lacking != NOT_FOUND && !options->drop_incomplete &&
        is_missing(t->row.cells[source->columns[lacking]]))
        fail_at(t, source->columns[lacking],
                format_text("is a missing value; give %s--drop-incomplete",
                            source->schema->learning && lacking < source->schema->inputs
                                ? "--fill-missing, or "
                                : ""));
    source->incomplete += lacking != NOT_FOUND;
    for (size_t i = 0; lacking == NOT_FOUND && categorical > 0 && i < count; i++)
        if (fields[i].categorical)
            values[i] =
                (double)category_at(source, &fields[i], source->columns[i], isnan(values[i]));
    return lacking == NOT_FOUND ? ROW_READ : ROW_INCOMPLETE;
}

row_outcome read_values(row_source *source, double *values) {
    for (source->empty_rows = 0;;) {
        if (source->table && !source->columns)
            match_columns(source);
        bool more = source->table && next_row(source->table);
        source->empty_rows += source->table ? source->table->empty_rows : 0;
        if (more)
            return read_row(source, values);
        if (source->file)
            gzclose(source->file);
        source->file = NULL;
        source->table = NULL;
        if (!*source->paths)
            return NO_MORE_ROWS;
        text_set expected = names_in_schema(source->schema);
        open_next_table(source, &expected);
    }
}
