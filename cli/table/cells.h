/* From a record to its cells, and from a cell to a number. */
#ifndef CELLS_H
#define CELLS_H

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
 * than `expected` cells, single spaces are tried as part of them. So are any separators inside
 * brackets. */
void split_record(row *into, char *text, char separator, size_t expected);

void drop_first_cell(row *r);

static inline bool is_comment_mark(char c) {
    return c == '#' || c == '%' || c == '!' || c == '@';
}

bool is_comment(const char *text);
bool is_missing(const char *cell);
/* Dashes, as under a header. */
bool is_rule(const char *cell);
/* Whether most cells are units or dashes. */
bool is_units(const row *cells);

typedef struct {
    double value;
    char mark;         /* the decimal point or comma, if there is one */
    bool may_be_group; /* as in 1,234, where the mark could be separating thousands */
} number;

/* A decimal number with either mark, an exponent after E or Fortran's D, and perhaps a % sign.
 * Correctly rounded. */
bool parse_number(const char *cell, number *n);
/* One with separators of thousands, and that decimal mark. */
bool parse_grouped(const char *cell, char decimal, number *n);
bool is_number(const char *cell);
size_t count_numbers(const row *cells);

/* What instruments and file formats write where there is no value: nines, the ends of 16 bits, or
 * something huge. */
bool is_customary_fill(double value);
/* Such a value, far from the range of the others, or several times any of its own sign; 99 is too
 * common for the latter. */
bool is_fill(double value, double lowest, double highest);

#endif
