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
    static const long double powers[] = {1e0L,  1e1L,  1e2L,  1e3L,  1e4L,  1e5L,  1e6L,
                                         1e7L,  1e8L,  1e9L,  1e10L, 1e11L, 1e12L, 1e13L,
                                         1e14L, 1e15L, 1e16L, 1e17L, 1e18L, 1e19L, 1e20L,
                                         1e21L, 1e22L, 1e23L, 1e24L, 1e25L, 1e26L, 1e27L};
    static const double short_powers[] = {1e0, 1e1, 1e2,  1e3,  1e4,  1e5,  1e6,  1e7,
                                          1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15};
    if (digits < 1ULL << 53 && exponent <= 0 && exponent >= -15)
        return (double)digits / short_powers[-exponent];
    if (LDBL_MANT_DIG < 64 || labs(exponent) > 27)
        return NAN;
    long double wide = exponent < 0 ? digits / powers[-exponent] : digits * powers[exponent];
    long double slack = wide * 0x1p-62L;
    return (double)(wide - slack) == (double)(wide + slack) ? (double)wide : NAN;
}

static double parse_slowly(const char *unsigned_number) {
    char *plain = copy_text(unsigned_number);
    for (char *c = plain; *c; c++)
        *c = (char)(*c == ',' ? '.' : *c == 'D' || *c == 'd' ? 'e' : *c);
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
