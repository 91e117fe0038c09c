/* A table in a file, as people save them: its layout is worked out from its first rows. */
#ifndef TABLE_H
#define TABLE_H

#include "table/state.h"

/* `expected` holds folded names that would mark a header. The file stays the caller's. */
table *open_table(FILE *file, const char *name, const table_options *options,
                  const text_set *expected);
/* Ends the reading. What is known of the table lasts. */
void finish_table(table *t);
/* Reads the next row of data, which has at least `width` cells. False at the end. */
bool next_row(table *t);
/* A cell of that row. */
const char *text_at(const table *t, size_t column);
double number_at(table *t, size_t column);

/* Whether it has names, and no comment stands last above the data. */
bool has_plain_header(const table *t);

typedef struct {
    const table *table;
    size_t line, column;
} cell_place;

static inline cell_place place_of(const table *t, size_t column) {
    return (cell_place){t, t->line, column};
}

/* These fail with the file, line and column of a cell, its text and the problem. */
[[noreturn]] void fail_at(const table *t, size_t column, const char *problem);
[[noreturn]] void ask_about_fill(cell_place place, double value);

#endif
