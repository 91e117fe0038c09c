/* Reading the values of a schema's fields, row by row. */
#include "dataset/joins.h"
#include "dataset/schema.h"
#include "fail.h"
#include "memory.h"

#include <errno.h>
#include <math.h>
#include <stdio.h>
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

void close_table(row_source *source) {
    finish_table(source->table);
    if (source->file != stdin)
        (void)fclose(source->file);
    source->file = NULL;
    source->table = NULL;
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
                format_text("differs from \"%.60s\" only in case, spaces, width or a full stop%s",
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
    char *whole = composed(text), *folded = fold_category(text);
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
                "is neither yes nor no; where several targets are classes, each holds 1 and 0, yes "
                "and no, or true and false");
    if (answer != NOT_FOUND && source->schema->learning)
        f->answers = answer / 2;
    return value;
}

static bool has_measurement(const schema *s, const double *values) {
    for (size_t k = 0; k < s->targets + s->slopes; k++)
        if (!isnan(values[s->inputs + k]))
            return true;
    return false;
}

/* Several values can do without some of their number, and an error without its value. */
static bool may_lack(const row_source *source, const double *values, size_t i, bool measured) {
    const schema *s = source->schema;
    const field *f = &s->fields[i];
    size_t sigmas = s->inputs + s->targets + s->slopes;
    if (i < s->inputs)
        return f->filled || (s->learning && source->options->fill_missing) ||
               find_text(&f->categories, "") != NOT_FOUND;
    if (i >= sigmas)
        return i < sigmas + s->sigmas && isnan(values[i - s->targets - s->slopes]);
    if (f->yes_no || (s->slopes > 0 && s->sigmas == 0 && !source->scoring))
        return false;
    return measured;
}

size_t first_lacking(const row_source *source, const double *values) {
    bool measured = source->with_targets && has_measurement(source->schema, values);
    for (size_t i = 0; i < fields_wanted(source); i++)
        if (isnan(values[i]) && !may_lack(source, values, i, measured))
            return i;
    return NOT_FOUND;
}

static bool is_missing_in(const field *f, const char *cell) {
    const char *digit = cell + (*cell == '-'); /* spares most cells the comparisons */
    if ((*digit >= '0' && *digit <= '9') || !is_missing(cell))
        return false;
    return !*cell || !(f->verbatim || find_text(&f->categories, cell) != NOT_FOUND);
}

static bool is_fill_among_classes(const field *f, double value) {
    double lowest = INFINITY, highest = -INFINITY;
    for (size_t c = 0; c < f->categories.count; c++) {
        lowest = fmin(lowest, number_of(f, (double)c));
        highest = fmax(highest, number_of(f, (double)c));
    }
    return is_fill(value, lowest, highest);
}

/* For a field of categories or answers: the cell's number if it is a fill value, or else 0. Classes
 * that are numbers, and are still being learnt, wait for the whole column. */
static double fill_among_labels(const row_source *source, const field *f, const char *cell) {
    number n;
    if (!parse_number(cell, &n) || !is_customary_fill(n.value))
        return 0;
    if (f->yes_no)
        return n.value;
    if (f->verbatim || find_text(&f->categories, cell) != NOT_FOUND)
        return 0;
    if (f->by_value && (source->schema->learning || !is_fill_among_classes(f, n.value)))
        return 0;
    return n.value;
}

/* NaN, if the user has said that fill values are missing. */
static double drop_fill(const row_source *source, size_t column, double fill) {
    if (source->options->fills == ASK_ABOUT_FILLS)
        ask_about_fill(place_of(source->table, column), fill);
    return NAN;
}

/* A group's name may be anything, such as a date. 1 and 1.0 are the same; but serial numbers that
 * are too long for a double go by their digits. */
static size_t group_at(const table *t, field *f, size_t column) {
    number n = {.value = t->array ? t->numbers[column] : 0};
    const char *cell = t->row.cells[column];
    bool by_value = t->array || (parse_number(cell, &n) && fabs(n.value) < 0x1p53);
    char *name = by_value ? format_text("%.17g", n.value + 0.0) : composed(cell);
    size_t group = add_text(&f->categories, name);
    release(name);
    return group;
}

/* NaN if the cell is missing. A category is 0 for now. */
static double value_at(const row_source *source, field *f, size_t column) {
    table *t = source->table;
    bool minds_fills = source->options->fills != KEEP_FILLS;
    if (is_missing_in(f, t->row.cells[column]))
        return NAN;
    if (f == group_field(source->schema))
        return (double)group_at(t, f, column);
    if (f->categorical || f->yes_no) {
        double fill = fill_among_labels(source, f, text_at(t, column));
        if (minds_fills && fill != 0)
            return drop_fill(source, column, fill);
        return f->yes_no ? answer_at(source, f, column) : 0;
    }
    double value = number_at(t, column);
    if (minds_fills && f->highest > f->lowest && is_fill(value, f->lowest, f->highest))
        return drop_fill(source, column, value);
    return value;
}

/* Categories come last, so that a row that is dropped adds none. */
static row_outcome read_row(row_source *source, double *values) {
    table *t = source->table;
    const table_options *options = source->options;
    field *fields = source->schema->fields;
    size_t count = fields_wanted(source), missing = 0, categorical = 0;
    for (size_t i = 0; i < count; i++) {
        values[i] = value_at(source, &fields[i], source->columns[i]);
        missing += isnan(values[i]) != 0;
        categorical += fields[i].categorical;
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
    if (lacking != NOT_FOUND ||
        (source->schema->weights && values[place_of_weight(source->schema, count)] == 0))
        return ROW_LEFT_OUT;
    for (size_t i = 0; categorical > 0 && i < count; i++)
        if (fields[i].categorical)
            values[i] =
                (double)category_at(source, &fields[i], source->columns[i], isnan(values[i]));
    return ROW_READ;
}

row_outcome read_values(row_source *source, double *values) {
    for (source->empty_rows = 0;;) {
        if (source->table && !source->columns) {
            match_columns(source);
            check_join(source);
        }
        bool more = source->table && next_row(source->table);
        source->empty_rows += source->table ? source->table->empty_rows : 0;
        if (more)
            return read_row(source, values);
        if (source->table)
            close_table(source);
        if (!*source->paths)
            return NO_MORE_ROWS;
        text_set expected = names_in_schema(source->schema);
        open_next_table(source, &expected);
    }
}
