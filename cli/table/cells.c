#include "table/cells.h"

#include "memory.h"
#include "text.h"

#include <csv.h>
#include <float.h>
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

static bool is_blank(char c) {
    return c == ' ' || c == '\t';
}

/* The bytes of a space that may stand inside a number; 0 for anything else. */
static size_t fixed_space_at(const char *text) {
    if (strncmp(text, "\xc2\xa0", 2) == 0)
        return 2;
    return strncmp(text, "\xe2\x80\xaf", 3) == 0 ? 3 : *text == ' ';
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

static void split_plainly(row *into, char *text, char separator, size_t expected) {
    if (separator == ' ') {
        bool crowded = expected && find_gaps(text, 1, false) + 1 > expected &&
                       find_gaps(text, 2, false) + 1 == expected;
        find_gaps(text, crowded ? 2 : 1, true);
        separator = '\t';
    }
    split_at(into, text, separator);
}

/* Stands in for a separator that is part of a cell. UTF-8 has no such byte. */
#define HIDDEN '\xff'

static void replace_bytes(char *from, const char *end, char old, char new) {
    for (; from < end; from++)
        if (*from == old)
            *from = new;
}

/* Hides the separators inside brackets, and the space between a word and its brackets. */
static void hide_bracketed(char *text, char separator) {
    for (char *at = text, *closing; (at = strpbrk(at, OPENING_BRACKETS)); at = closing) {
        if (!(closing = closing_bracket(at)))
            return;
        bool follows_word =
            at > text + 1 && at[-1] == ' ' && !strchr(" \t" CLOSING_BRACKETS, at[-2]);
        replace_bytes(follows_word && separator == ' ' ? at - 1 : at, closing, separator, HIDDEN);
    }
}

/* Whether the record has too many cells, but not if brackets hold them together. */
static bool needs_brackets(row *scratch, const char *text, char separator, size_t expected) {
    if (!expected || !strpbrk(text, OPENING_BRACKETS))
        return false;
    char *apart = copy_text(text), *together = copy_text(text);
    split_plainly(scratch, apart, separator, expected);
    bool too_many = scratch->filled > expected;
    hide_bracketed(together, separator);
    split_plainly(scratch, together, separator, expected);
    release(apart);
    release(together);
    return too_many && scratch->filled == expected;
}

void split_record(row *into, char *text, char separator, size_t expected) {
    if (!needs_brackets(into, text, separator, expected)) {
        split_plainly(into, text, separator, expected);
        return;
    }
    const char *end = text + strlen(text);
    hide_bracketed(text, separator);
    split_plainly(into, text, separator, expected);
    replace_bytes(text, end, HIDDEN, separator);
}

void drop_first_cell(row *r) {
    memmove(r->cells, r->cells + 1, --r->count * sizeof *r->cells);
    r->filled -= r->filled > 0;
}

/* "#7", "#N/A", "#REF!" and "@ann,red" are cells. */
bool is_comment(const char *text) {
    text += strspn(text, " \t");
    if (!is_comment_mark(*text) || !text[1] || is_blank(text[1]) || is_comment_mark(text[1]))
        return is_comment_mark(*text);
    const char *end = text + 1 + strspn(text + 1, "ABCDEFGHIJKLMNOPQRSTUVWXYZ");
    return !strpbrk(text, *text == '#' ? "0123456789/" : "0123456789/,;|\t") && *end != '!' &&
           *end != '?';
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

static double parse_slowly(const char *digits, int length, long exponent) {
    char *plain = format_text("%.*se%ld", length, digits, exponent), *comma = strchr(plain, ',');
    if (comma)
        *comma = '.';
    double value = strtod(plain, NULL);
    release(plain);
    return value;
}

/* Fortran leaves out the letter before three digits, as in 1.2345-101. */
static const char *read_exponent(const char *at, bool after_decimals, long *exponent) {
    bool letter = strchr("eEdD", *at), sign = at[letter] == '-' || at[letter] == '+';
    const char *digits = at + letter + sign, *end = digits;
    for (; is_digit(*end); end++)
        *exponent = *exponent < 1000000000 ? 10 * *exponent + (*end - '0') : *exponent;
    *exponent = at[letter] == '-' ? -*exponent : *exponent;
    return end > digits &&
                   (letter || (sign && after_decimals && end - digits == 3 && *digits != '0'))
               ? end
               : at;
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
    int length = (int)(end - start);
    if (*end) {
        end = read_exponent(end, decimals > 1, &exponent);
        size_t space = fixed_space_at(end);
        if (*end && strcmp(end + space, "%") != 0)
            return false;
        exponent -= *end ? 2 : 0;
    }
    double value = digits_fit ? scale_exactly(digits, exponent - decimals) : NAN;
    value = isnan(value) ? parse_slowly(start, length, exponent) : value;
    n->value = true_minus || *cell == '-' ? -value : value;
    return true;
}

bool parse_grouped(const char *cell, char decimal, number *n) {
    char plain[64];
    size_t lead = strcspn(cell, "0123456789"), length = lead + strspn(cell + lead, "0123456789");
    if (strlen(cell) >= sizeof plain || length > lead + 3 || cell[lead] == '0' ||
        strcspn(cell, ".,") < lead)
        return false;
    memcpy(plain, cell, length);
    const char *at = cell + length, *start = at;
    for (size_t gap; (gap = *at && *at != decimal && strchr(".,'", *at) ? 1 : fixed_space_at(at)) &&
                     strspn(at + gap, "0123456789") == 3;
         at += gap + 3, length += 3)
        memcpy(plain + length, at + gap, 3);
    memcpy(plain + length, at, strlen(at) + 1);
    return at > start && parse_number(plain, n) && (!n->mark || n->mark == decimal);
}

bool is_number(const char *cell) {
    number n;
    return parse_number(cell, &n) || parse_grouped(cell, '.', &n) || parse_grouped(cell, ',', &n);
}

size_t count_numbers(const row *cells) {
    size_t count = 0;
    for (size_t j = 0; j < cells->filled; j++)
        count += is_number(cells->cells[j]);
    return count;
}

/* Beside a single other value, such as 0, this may be a density. */
static constexpr double HUGE_FILL = 1e20;

bool is_customary_fill(double value) {
    double size = fabs(value);
    if (!(size >= 99))
        return false;
    double rest = pow(10, round(log10(size))) - size, digits = rest > 0 ? -log10(rest) : -1;
    bool nines = digits > -0.01 && digits < 4.1 && fabs(digits - round(digits)) < 0.01;
    return nines || size == 999.25 || size == 32767 || size == 32768 || size == 65535 ||
           size >= HUGE_FILL;
}

bool is_fill(double value, double lowest, double highest) {
    if (value >= lowest && value <= highest)
        return false;
    double beyond = fmax(lowest - value, value - highest), range = highest - lowest;
    bool outsized = value < 3 * fmin(lowest, 0) || (value > 3 * fmax(highest, 0) && value > 100),
         spans_decades = fmax(highest, -lowest) > 1e15;
    bool far = range > 0 ? outsized || beyond > 5 * range
                         : range == 0 && outsized && fabs(value) < HUGE_FILL;
    return far && !spans_decades && is_customary_fill(value);
}

bool is_rule(const char *cell) {
    return *cell && cell[1] && !cell[strspn(cell, "-=_+:~")];
}

static bool is_symbol(const char *word) {
    static const char symbols[] =
        " m g s A K mol cd Hz N Pa J W C V F S T H L l eV bar atm rad deg ° °C °F degC min h hr "
        "sec day yr Å Ω ohm ppm psi cal rpm dB ft lb Torr Oe M au % ";
    size_t prefix = strncmp(word, "µ", 2) == 0 || strncmp(word, "μ", 2) == 0
                        ? 2
                        : strchr("kMGTmcdhnpfu", *word) != NULL;
    char whole[16], rest[16];
    return snprintf(whole, sizeof whole, " %s ", word) < (int)sizeof whole &&
           snprintf(rest, sizeof rest, " %s ", word + prefix) > 0 &&
           (strstr(symbols, whole) || strstr(symbols, rest));
}

/* In brackets, or made of the symbols of common units. */
static bool is_unit(const char *cell) {
    static const char between[] = "/*^.-0123456789() ";
    char words[32], *rest;
    if (*cell == '[' || *cell == '(' ||
        snprintf(words, sizeof words, "%s", cell) >= (int)sizeof words)
        return *cell == '[' || *cell == '(';
    char *word = strtok_r(words, between, &rest);
    bool known = word && (!is_digit(*cell) || cell[1] == '/');
    for (; word; word = strtok_r(NULL, between, &rest))
        known &= is_symbol(word);
    return known;
}

bool is_units(const row *cells) {
    long balance = 0;
    for (size_t j = 0; j < cells->filled; j++) {
        const char *cell = cells->cells[j];
        if (!*cell || strcmp(cell, "1") == 0 || strcmp(cell, "-") == 0) /* a pure number */
            continue;
        if (is_number(cell))
            return false;
        balance += is_rule(cell) || is_unit(cell) ? 1 : -1;
    }
    return balance > 0;
}
