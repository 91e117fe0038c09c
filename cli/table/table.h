/* A table in a file, as people save them: its layout is worked out from its first rows. */
#ifndef TABLE_H
#define TABLE_H

#include "table/cells.h"
#include "table/lines.h"
#include "text.h"

typedef enum { HEADER_UNKNOWN, HEADER_PRESENT, HEADER_ABSENT } header_choice;

/* What the user has settled. Zero leaves a choice to the file. */
typedef struct {
    const char *encoding;
    char separator, decimal;
    header_choice header;
    size_t skip; /* lines */
    bool drop_incomplete;
    bool for_model; /* the expected names are all of a trained model's, not the user's few */
} table_options;

enum { SAMPLE_RECORDS = 200 };

typedef struct {
    line_reader lines;
    const char *name;
    record sample[SAMPLE_RECORDS]; /* the first records that are not blank */
    size_t sample_count, next_sample;
    char separator, decimal;
    size_t width;
    char **names;        /* NULL without a header */
    bool names_in_doubt; /* they are a comment's or a title's words, and none is expected */
    bool *numeric;       /* whether a column's first cells are mostly numbers */
    size_t first_line;   /* of data */
    row row;             /* the one last read */
    size_t line;
} table;

/* `expected` holds folded names that would mark a header. The file stays the caller's. */
table *open_table(FILE *file, const char *name, const table_options *options,
                  const text_set *expected);
/* Reads the next row of data, which has at least `width` cells. False at the end. */
bool next_row(table *t);
/* The number in a cell of that row. */
double number_at(table *t, size_t column);
/* Fails with the file, line and column of a cell, its text and the problem. */
_Noreturn void fail_at(const table *t, size_t column, const char *problem);

/* For open_table: sets the separator, width, names and column types from the sample, and leaves
 * next_sample at the first row of data. */
void find_layout(table *t, const table_options *options, const text_set *expected);

#endif
