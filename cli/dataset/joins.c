#include "dataset/joins.h"

#include "fail.h"
#include "memory.h"

#include <stdlib.h>
#include <string.h>

static int by_text(const void *a, const void *b) {
    return strcmp(*(char *const *)a, *(char *const *)b);
}

/* A line's words other than numbers, as one text. NULL if they are too few to name the columns. */
static char *words_of(const table *t, size_t i, bool sorted) {
    char *line = fold(t->sample[i].text), *rest;
    size_t length = strlen(line), count = 0;
    char **words = resize(NULL, length / 2 + 1, sizeof *words);
    for (char *word; (word = strtok_r(line, " ,;|\"#%!@:=", &rest)); line = NULL)
        if (!is_number(word))
            words[count++] = word;
    if (count < t->width)
        return NULL;
    if (sorted)
        qsort(words, count, sizeof *words, by_text);
    char *text = zeroed(length + 2, 1), *end = text;
    for (size_t k = 0; k < count; k++)
        end = stpcpy(stpcpy(end, words[k]), " ");
    return text;
}

static text_set heading_of(const table *t, bool sorted) {
    text_set lines = {0};
    for (size_t i = 0; i < t->heading_records; i++) {
        const char *words = words_of(t, i, sorted);
        if (words)
            add_text(&lines, words);
    }
    return lines;
}

void check_join(row_source *source) {
    const table *t = source->table;
    if (!source->first_table) {
        source->first_table = t;
        source->first_columns = source->columns;
        return;
    }
    size_t bytes = fields_wanted(source) * sizeof *source->columns;
    if (has_plain_header(t) || memcmp(source->columns, source->first_columns, bytes) != 0)
        return;
    const text_set written = heading_of(source->first_table, false),
                   sorted = heading_of(source->first_table, true);
    for (size_t i = 0; i < t->heading_records; i++) {
        const char *words = words_of(t, i, false);
        if (words && find_text(&written, words) == NOT_FOUND &&
            find_text(&sorted, words_of(t, i, true)) != NOT_FOUND)
            FAIL(
                "%s:%zu: the words are in another order than in %s, but are not read as names; put "
                "the names alone on the last line above the data, or --skip the headings if the "
                "columns are in one order",
                t->name, t->sample[i].line, source->first_table->name);
    }
}
