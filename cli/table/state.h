/* What is known of an open table: the options, the layout, and the row last read. */
#ifndef STATE_H
#define STATE_H

#include "table/array.h"
#include "table/cells.h"
#include "table/lines.h"
#include "text.h"

typedef enum { UNSAID, PRESENT, ABSENT } presence;
typedef enum { ASK_ABOUT_FILLS, DROP_FILLS, KEEP_FILLS } fill_choice;

/* What the user has settled. Zero leaves a choice to the file. */
typedef struct {
    const char *encoding;
    char separator, decimal;
    presence header, targets;
    size_t skip, last_line;
    fill_choice fills;
    bool drop_incomplete, fill_missing;
    bool for_model; /* the expected names are all of a trained model's, not the user's few */
} table_options;

enum { SAMPLE_RECORDS = 200 };

typedef struct {
    line_reader lines;
    array_reader *array; /* in their place, for .npy */
    const char *name;
    size_t last_line;
    record sample[SAMPLE_RECORDS];    /* the first records that are not blank */
    size_t sample_count, next_sample; /* the second starts after the heading */
    size_t heading_records;           /* of the sample, above the data */
    char separator, decimal;
    bool decimal_given;      /* so the other mark may separate thousands */
    bool points_are_decimal; /* though no cell may show it */
    size_t width;
    char **names; /* NULL without a header */
    size_t names_line;
    size_t rival_line;      /* above that, one that may be the names instead; or 0 */
    bool names_in_doubt;    /* they are a comment's or a title's words, and none is expected */
    size_t heading_lines;   /* at most, whatever they hold */
    bool heading_has_names; /* the last of them can be names */
    bool row_names;         /* a first column, which counts for nothing */
    bool *numeric;          /* whether a column's first cells are mostly numbers */
    /* The row last read. An array's cells only say whether its numbers are there. */
    row row;
    const double *numbers;
    size_t line;
    size_t empty_rows;  /* before that row, or before the end */
    size_t empty_ahead; /* after the last record that was read */
} table;

#endif
