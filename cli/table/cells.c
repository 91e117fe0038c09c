#include "table/cells.h"

#include "memory.h"
#include "text.h"

#include <csv.h>
#include <float.h>
#include <math.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

static bool is_blank(char c) {
    return c == ' ' || c == '\t';
}

static void add_cell(row *r, char *start, char *end) {
    static const char no_break_space[] = "\xc2\xa0";
    while (start < end &&
           (is_blank(*start) || (end - start > 1 && memcmp(start, no_break_space, 2) == 0)))
        start += is_blank(*start) ? 1 : 2;
    while (start < end &&
           (is_blank(end[-1]) || (end - start > 1 && memcmp(end - 2, no_break_space, 2) == 0)))
        end -= is_blank(end[-1]) ? 1 : 2;
    *end = '\0';
    if (r->count > COLUMN_LIMIT)
        return;
    if (r->count == r->capacity)
        r->cells = reserve(r->cells, &r->capacity, r->count + 1, sizeof *r->cells);
    r->cells[r->count++] = start;
    if (start < end)
        r->filled = r->count;
}

/* An unquoted cell is no longer than its source, so it is written back over it. */
typedef struct {
    row *into;
    char *next;
} unquoting;

static void add_unquoted(void *cell, size_t length, void *context) {
    unquoting *u = context;
    memcpy(u->next, cell, length);
    add_cell(u->into, u->next, u->next + length);
    u->next += length + 1;
}

static void *resize_bytes(void *memory, size_t size) {
    return resize(memory, size, 1);
}

static void split_at(row *into, char *text, char separator) {
    into->count = into->filled = 0;
    size_t length = strlen(text);
    if (memchr(text, '"', length)) {
        struct csv_parser parser;
        unquoting u = {into, text};
        csv_init(&parser, 0);
        csv_set_delim(&parser, (unsigned char)separator);
        csv_set_blk_size(&parser, length + 2);
        csv_set_realloc_func(&parser, resize_bytes);
        csv_set_free_func(&parser, release);
        csv_parse(&parser, text, length, add_unquoted, NULL, &u);
        csv_fini(&parser, add_unquoted, NULL, &u);
        csv_free(&parser);
        return;
    }
    for (char *end = text + length, *next; text <= end; text = next + 1) {
        next = memchr(text, separator, (size_t)(end - text));
        next = next ? next : end;
        add_cell(into, text, next);
    }
}

/* Counts the gaps between cells: runs of `least` blanks or more, or with a tab, outside quotes.
 * With `rewrite`, each becomes one tab. */
static size_t find_gaps(char *text, size_t least, bool rewrite) {
    size_t gaps = 0;
    char *to = text;
    bool quoted = false;
    for (const char *from = text + strspn(text, " \t"); *from;) {
        size_t run = quoted || !is_blank(*from) ? 0 : strspn(from, " \t");
        bool gap = run >= least || (run && *from == '\t');
        quoted ^= *from == '"';
        gaps += gap && from[run];
        if (rewrite && (!gap || from[run]))
            *to++ = (char)(gap ? '\t' : *from);
        from += gap ? run : 1;
    }
    if (rewrite)
        *to = '\0';
    return gaps;
}

void split_record(row *into, char *text, char separator, size_t expected) {
    if (separator == ' ') {
        bool crowded = expected && find_gaps(text, 1, false) + 1 > expected &&
                       find_gaps(text, 2, false) + 1 == expected;
        find_gaps(text, crowded ? 2 : 1, true);
        separator = '\t';
    }
    split_at(into, text, separator);
}

/* "#7", "#ff0000" and "#N/A" are cells. */
bool is_comment(const char *text) {
    text += strspn(text, " \t");
    return *text == '#' && (strchr(" \t#", text[1]) || !strpbrk(text, "0123456789/"));
}

bool is_missing(const char *cell) {
    static const char *const spellings[] = {"",     "NA",   "N/A", "#N/A", "NaN",
                                            "-NaN", "NULL", "?",   "<NA>"};
    for (size_t i = 0; i < sizeof spellings / sizeof *spellings; i++)
        if (strcasecmp(cell, spellings[i]) == 0)
            return true;
    return false;
}

static bool is_digit(char c) {
    return c >= '0' && c <= '9';
}

static const char *read_digits(const char *at, uint64_t *digits) {
    uint64_t value = *digits;
    for (; is_digit(*at); at++)
        value = value * 10 + (uint64_t)(*at - '0');
    *digits = value;
    return at;
}

/* digits · 10^exponent, where one rounding, in double or in long double, settles it; otherwise NaN.
 * strtod would take most of the time that reading a table does. */
static double scale_exactly(uint64_t digits, long exponent) {
    enum { EXACT_IN_DOUBLE = 22, EXACT_IN_LONG_DOUBLE = 27 };
    static const double powers[] = {1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,
                                    1e8,  1e9,  1e10, 1e11, 1e12, 1e13, 1e14, 1e15,
                                    1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22};
    long size = labs(exponent);
    if (digits < 1ULL << DBL_MANT_DIG && exponent <= 0 && size <= EXACT_IN_DOUBLE)
        return (double)digits / powers[size];
    if (LDBL_MANT_DIG < 64 || size > EXACT_IN_LONG_DOUBLE)
        return NAN;
    long double power = (long double)powers[size / 2] * powers[size - size / 2];
    long double wide = exponent < 0 ? digits / power : digits * power;
    long double slack = wide * 0x1p-62L;
    return (double)(wide - slack) == (double)(wide + slack) ? (double)wide : NAN;
}

static double parse_slowly(const char *unsigned_number) {
    char *plain = copy_text(unsigned_number);
    for (char *c = plain; (c = strpbrk(c, ",Dd"));)
        *c = *c == ',' ? '.' : 'e';
    double value = strtod(plain, NULL);
    release(plain);
    return value;
}

bool parse_number(const char *cell, number *n) {
    bool true_minus = cell[0] == '\xe2' && strncmp(cell, "\xe2\x88\x92", 3) == 0;
    const char *start = cell + (true_minus ? 3 : *cell == '-' || *cell == '+');
    uint64_t digits = 0;
    const char *mark = read_digits(start, &digits), *end = mark;
    n->mark = (char)(*mark == '.' || (*mark == ',' && is_digit(mark[1])) ? *mark : 0);
    if (n->mark)
        end = read_digits(mark + 1, &digits);
    long decimals = n->mark ? end - mark - 1 : 0, exponent = 0;
    if (mark == start && decimals == 0)
        return false;
    bool digits_fit = end - start <= 19 || end - start - (long)strspn(start, "0.,") <= 19;
    n->may_be_group = decimals == 3 && !*end && mark > start && mark - start <= 3 && *start != '0';
    if (*end && strchr("eEdD", *end)) {
        bool negative = end[1] == '-';
        end += negative || end[1] == '+' ? 2 : 1;
        if (!is_digit(*end))
            return false;
        for (; is_digit(*end); end++)
            exponent = exponent < 1000000000 ? 10 * exponent + (*end - '0') : exponent;
        exponent = negative ? -exponent : exponent;
    }
    if (*end)
        return false;
    double value = digits_fit ? scale_exactly(digits, exponent - decimals) : NAN;
    value = isnan(value) ? parse_slowly(start) : value;
    n->value = true_minus || *cell == '-' ? -value : value;
    return true;
}

bool is_number(const char *cell) {
    return parse_number(cell, &(number){0});
}
