#include "dataset/references.h"

#include "fail.h"
#include "memory.h"

#include <stdlib.h>
#include <string.h>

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

size_t *find_columns(const table *t, char *const *items, const char *flag) {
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
