/* From a record to its cells, and from a cell to a number. */
#ifndef CELLS_H
#define CELLS_H

#include <stdbool.h>
#include <stddef.h>

enum { COLUMN_LIMIT = 100000 };

/* Starts as zeros, and is reused. */
typedef struct {
    char **cells;
    size_t count;  /* at most COLUMN_LIMIT + 1 */
    size_t filled; /* up to the last that is not empty */
    size_t capacity;
} row;

/* Splits in place, and trims the cells. A separator of ' ' is any run of blanks; if that gives more
 * than `expected` cells, single spaces are tried as part of them. */
void split_record(row *into, char *text, char separator, size_t expected);

bool is_comment(const char *text);
bool is_missing(const char *cell);

typedef struct {
    double value;
    char mark;         /* the decimal point or comma, if there is one */
    bool may_be_group; /* as in 1,234, where the mark could be separating thousands */
} number;

/* A decimal number with either mark, and an exponent after E or Fortran's D. Correctly rounded. */
bool parse_number(const char *cell, number *n);
bool is_number(const char *cell);

#endif
