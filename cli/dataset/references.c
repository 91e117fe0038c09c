#include "dataset/references.h"

#include "dataset/name_index.h"
#include "fail.h"
#include "memory.h"

#include <stdlib.h>
#include <string.h>

static const char DIGITS[] = "0123456789";

/* The columns of one flag, as they are found. */
typedef struct {
    const table *table;
    const char *flag;
    name_index exact, loose;
    size_t *columns, count, capacity;
} column_search;

static bool is_column_number(const char *text) {
    return *text && text[strspn(text, DIGITS)] == '\0';
}

static bool is_range(const char *text) {
    const char *dash = text + strspn(text, DIGITS);
    return dash > text && *dash == '-' && is_column_number(dash + 1);
}

[[noreturn]] static void refuse_repeated_name(const table *t, const char *name) {
    const char *wanted = fold(name);
    size_t numbers[2] = {0}, found = 0;
    for (size_t j = 0; j < t->width && found < 2; j++)
        if (strcmp(fold(t->names[j]), wanted) == 0)
            numbers[found++] = j + 1;
    FAIL("%s: columns %zu and %zu are both named \"%s\"; give the number", t->name, numbers[0],
         numbers[1], name);
}

static size_t column_named(const column_search *search, const char *name) {
    size_t column = place_of_name(&search->exact, name);
    if (column < search->table->width) /* as t is beside T */
        return column;
    column = place_of_name(&search->loose, name);
    if (column == REPEATED_NAME)
        refuse_repeated_name(search->table, name);
    return column;
}

[[noreturn]] static void refuse_unknown(const column_search *search, const char *reference) {
    const table *t = search->table;
    char *known = t->names ? copy_text(t->names[0]) : "no header";
    for (size_t j = 1; t->names && j < t->width && j <= 30; j++)
        known = format_text("%s, %s", known, j < 30 ? t->names[j] : "...");
    FAIL("%s %s: %s has no such column among its 1 to %zu (%s)", search->flag, reference, t->name,
         t->width, known);
}

static void add_column(column_search *search, size_t column) {
    search->columns =
        reserve(search->columns, &search->capacity, search->count + 1, sizeof *search->columns);
    search->columns[search->count++] = column;
}

static void add_range(column_search *search, const char *range) {
    const table *t = search->table;
    char *dash;
    size_t first = strtoul(range, &dash, 10), last = strtoul(dash + 1, NULL, 10);
    if (first > last)
        MISUSE("%s %s: the range runs backwards; give the lower number first", search->flag, range);
    if (first < 1 || last > t->width)
        FAIL("%s %s: the range goes beyond the columns of %s, which are 1 to %zu", search->flag,
             range, t->name, t->width);
    for (size_t column = first - 1; column < last; column++)
        add_column(search, column);
}

static void add_reference(column_search *search, const char *reference) {
    size_t named = column_named(search, reference);
    size_t numbered = is_column_number(reference) ? strtoul(reference, NULL, 10) - 1 : NOT_FOUND;
    if (numbered < search->table->width)
        add_column(search, numbered);
    else if (named != NOT_FOUND)
        add_column(search, named);
    else if (is_range(reference))
        add_range(search, reference);
    else
        refuse_unknown(search, reference);
}

size_t *find_columns(const table *t, char *const *items, const char *flag) {
    size_t names = items && t->names ? t->width : 0;
    column_search search = {t, flag, index_names(t->names, names, copy_text),
                            .loose = index_names(t->names, names, fold)};
    for (; items && *items; items++) {
        char *whole[] = {*items, NULL};
        bool is_one_name = column_named(&search, *items) != NOT_FOUND;
        for (char **part = is_one_name ? whole : split_list(*items); *part; part++)
            add_reference(&search, *part);
    }
    add_column(&search, NOT_FOUND);
    return search.columns;
}

void mark_columns(char *marks, char mark, const table *t, char *const *items, const char *flag) {
    for (size_t *j = find_columns(t, items, flag); *j != NOT_FOUND; j++) {
        if (marks[*j] != 'i' && marks[*j] != mark)
            MISUSE("%s has column %zu, which another flag has too", flag, *j + 1);
        marks[*j] = mark;
    }
}

char *name_of(const table *t, size_t j) {
    return t->names ? t->names[j] : format_text("column %zu", j + 1);
}
