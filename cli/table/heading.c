/* The names are the last line that can be names. Where a line may be names or data, the user is
 * asked. */
#include "table/heading.h"

#include "fail.h"
#include "memory.h"
#include "table/levels.h"
#include "table/names.h"

#include <ctype.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static bool recurs_below(const table *t, const reading *r, size_t i, size_t j) {
    for (size_t k = i + 1; k < t->sample_count; k++)
        if (is_data(t, r, k) && strcmp(r->rows[k].cells[j], r->rows[i].cells[j]) == 0)
            return true;
    return false;
}

/* Numbers may be names if most lie far from those below them; if they are in order, and each lies
 * far or is the only whole one; or if they count from 0, as pandas names columns. Just 0, 1 is a
 * common row too, and is suspect only if one of them stands out. */
static bool may_be_numbered(const table *t, const reading *r, size_t i) {
    size_t count = 0, far = 0, odd = 0, rising = 0, falling = 0, counting = 0;
    double last = NAN;
    for (size_t j = 0; j < t->width; j++) {
        number name, below;
        if (!t->numeric[j] || !parse_number(r->rows[i].cells[j], &name))
            continue;
        double lowest = INFINITY, highest = -INFINITY;
        size_t rows = 0, whole = 0;
        for (size_t k = i + 1; k < t->sample_count; k++)
            if (is_data(t, r, k) && parse_number(r->rows[k].cells[j], &below)) {
                lowest = fmin(lowest, below.value);
                highest = fmax(highest, below.value);
                rows++;
                whole += !below.mark;
            }
        bool is_far = rows > 2 && highest > lowest &&
                      fmax(lowest - name.value, name.value - highest) > 2 * (highest - lowest);
        far += is_far;
        odd += is_far || (rows > 0 && whole == 0 && !name.mark);
        rising += name.value > last;
        falling += name.value < last;
        counting += name.value == (double)count++ && !name.mark;
        last = name.value;
    }
    bool in_order = rising + 1 == count || falling + 1 == count;
    return count > 1 && (2 * far > count || (in_order && odd == count) ||
                         (counting == count && (odd > 0 || count > 2 || !*r->rows[i].cells[0])));
}

/* What a record's cells say. Words above numbers speak for a header; numbers, and categories that
 * recur, for data. In a table of text alone, a header's cells are the ones that never recur, which
 * takes some rows to see. */
typedef struct {
    size_t words, numbers, recurring, categorical;
} signs;

static signs signs_of(const table *t, const reading *r, size_t i) {
    signs s = {0};
    for (size_t j = 0; j < t->width; j++) {
        const char *cell = r->rows[i].cells[j];
        if (is_number(cell))
            s.numbers++;
        else if (t->numeric[j])
            s.words += !is_missing(cell) && i + 1 < t->sample_count;
        else if (recurs_below(t, r, i, j))
            s.recurring++;
        else if (i + 10 < t->sample_count && is_data(t, r, i + 1))
            s.categorical += recurs_below(t, r, i + 1, j);
    }
    return s;
}

/* Passes over that line, and the rest of the heading but its names. */
static size_t lines_to_skip(const table *t, size_t line) {
    return line < t->heading_lines ? t->heading_lines - t->heading_has_names : line;
}

const char *advice_on_heading(const table *t, size_t line) {
    return format_text("; if it is part of a heading, give --skip %zu", lines_to_skip(t, line));
}

static bool is_header(const table *t, const reading *r, size_t i, const table_options *options,
                      const text_set *expected) {
    if (options->header || has_expected_name(&r->rows[i], expected, options->for_model))
        return options->header != ABSENT;
    signs s = signs_of(t, r, i);
    if (s.words == 0 && !may_be_numbered(t, r, i) &&
        (s.numbers + s.recurring > 0 || options->for_model || i + 1 == t->sample_count))
        return false;
    if (s.numbers == 0 && (s.words > s.recurring || (s.recurring == 0 && s.categorical > 1)))
        return true;
    const char *advice = t->sample[i].line < t->heading_lines
                             ? advice_on_heading(t, t->sample[i].line)
                             : "; if this line names the columns, give --header";
    for (size_t j = 0; j < t->width; j++)
        if (t->numeric[j] && !is_number(r->rows[i].cells[j]))
            FAIL("%s:%zu: column %zu: \"%.60s\" is not a number%s", t->name, t->sample[i].line,
                 j + 1, r->rows[i].cells[j], advice);
    FAIL("%s:%zu: this line may be names or data; give --header or --no-header", t->name,
         t->sample[i].line);
}

/* Past the lines that span the table but are mostly words where it has numbers. */
static size_t skip_words(const table *t, const reading *r, size_t first) {
    size_t i = first;
    for (; i + 1 < t->sample_count; i++) {
        signs s = is_data(t, r, i) ? signs_of(t, r, i) : (signs){.words = 1};
        if (s.words <= s.numbers + s.recurring && !(s.words > 0 && is_units(&r->rows[i])))
            break;
    }
    return i;
}

static bool cuts_brackets(const row *cells) {
    for (size_t j = 0; j + 1 < cells->filled; j++) {
        char *opening = strpbrk(cells->cells[j], OPENING_BRACKETS);
        if (opening && !strpbrk(opening, CLOSING_BRACKETS))
            return true;
    }
    return false;
}

/* A line of the heading as cells, less a comment's mark. Above columns of blanks, names may have
 * commas or spaces between them, and follow keywords, as in VARIABLES = or ITEM: ATOMS. */
static row cells_of_line(const table *t, size_t i) {
    const char *text = t->sample[i].text + strspn(t->sample[i].text, " \t");
    bool blanks = isblank((unsigned char)t->separator);
    text += is_comment(text) ? strspn(text, "#%!@") : 0;
    int keyword = 0;
    (void)sscanf(text, " %*[A-Za-z] =%n", &keyword);
    text += blanks && !strchr(text + keyword, '=') ? keyword : 0;
    row cells = {0};
    for (const char *s = blanks ? "\t, " : (char[]){t->separator, '\0'}; *s; s++) {
        split_record(&cells, copy_text(text), *s, t->width);
        if (cells.filled == t->width && !cuts_brackets(&cells))
            break;
    }
    while (blanks && cells.filled > t->width && cells.filled < t->width + 3 &&
           strspn(cells.cells[0], "ABCDEFGHIJKLMNOPQRSTUVWXYZ") > 3)
        drop_first_cell(&cells);
    return cells;
}

/* Whether a line may hold settings, such as ZONE I=30. Between commas, T=300 is a name. */
static bool allows_settings(const table *t, size_t i) {
    return isblank((unsigned char)t->separator) || is_comment(t->sample[i].text);
}

/* A quantity at a condition, as in T @ t=1, is a name. */
static bool has_settings(const table *t, size_t i, const row *cells) {
    for (size_t j = 0; j < cells->filled; j++)
        if (strchr(cells->cells[j], '=') && !strstr(cells->cells[j], " @ "))
            return allows_settings(t, i);
    return false;
}

static bool is_passed_over(const table *t, size_t i) {
    row cells = cells_of_line(t, i);
    return (allows_settings(t, i) && strchr(t->sample[i].text, '=')) || is_units(&cells);
}

/* Records, or NOT_FOUND. The rival may be the names too, with the other a remark on it. */
typedef struct {
    size_t record, rival;
} found_names;

/* An expected name counts for more than not being prose. 0 rules the line out. */
static size_t merit_as_names(const char *text, const row *cells, const text_set *expected) {
    bool prose = !strpbrk(text, ",;|\t") && is_prose(cells);
    return 2 * count_expected(cells, expected) + !prose;
}

/* The last line of the most merit above `data`, among the comments or among the other lines. Those
 * that look like units are names only if there are none just above them. */
static found_names find_names(const table *t, const reading *r, size_t data, bool comments,
                              const text_set *expected) {
    found_names found = {NOT_FOUND, NOT_FOUND};
    row best = {0};
    size_t most = 1;
    bool settled = false;
    for (size_t i = data; i-- > 0;) {
        const char *text = t->sample[i].text;
        if (*text == '@' && strchr(text, '"')) /* a command to a plotting program */
            break;
        row cells = cells_of_line(t, i);
        bool names = can_be_names(&cells, t->width) && !has_settings(t, i, &cells);
        if (!names && !is_passed_over(t, i) && (found.record != NOT_FOUND || is_data(t, r, i)))
            break;
        if (!names || is_comment(text) != comments)
            continue;
        size_t merit = merit_as_names(text, &cells, expected);
        if (merit > most || (merit == most && !settled)) {
            found = (found_names){i, NOT_FOUND};
            best = cells;
            most = merit;
            settled = merit > 1 || !is_units(&cells);
        } else if (merit == most && may_be_remark_on(&best, &cells)) {
            found.rival = i;
        }
    }
    return found;
}

/* A line of the table's own shape comes before a comment, even above it. */
static found_names choose_names(const table *t, const reading *r, size_t data,
                                const text_set *expected) {
    found_names plain = find_names(t, r, data, false, expected),
                commented = find_names(t, r, data, true, expected);
    if (plain.record == NOT_FOUND)
        return commented;
    if (commented.record == NOT_FOUND || is_data(t, r, plain.record) ||
        plain.record > commented.record)
        return plain;
    return commented;
}

bool has_row_names(const table *t, const reading *r, size_t first, const table_options *options) {
    if (first == 0 || options->header == ABSENT || is_comment(t->sample[first - 1].text) ||
        !can_be_names(&r->rows[first - 1], t->width - 1) || t->width < 2)
        return false;
    bool quoted = *t->sample[first].text == '"', named = t->width > 2 || quoted;
    for (size_t i = first; named && i < t->sample_count; i++)
        if (is_data(t, r, i)) {
            const char *cell = r->rows[i].cells[0];
            bool counts = strtod(cell, NULL) ==
                          floor(strtod(r->rows[first].cells[0], NULL)) + (double)(i - first);
            counts &=
                t->separator != ',' || t->decimal == '.'; /* or its comma may be a decimal one */
            named = !recurs_below(t, r, i, 0) && (quoted || counts || !is_number(cell));
        }
    return (named || options->header) &&
           (first + 1 == t->sample_count || signs_of(t, r, first).words == 0);
}

/* A mistyped number still has a digit. */
static bool resembles_row(const table *t, const reading *r, size_t i) {
    bool resembles = is_data(t, r, i);
    for (size_t j = 0; resembles && j < t->width; j++)
        resembles = !t->numeric[j] || strpbrk(r->rows[i].cells[j], "0123456789") ||
                    is_missing(r->rows[i].cells[j]);
    return resembles;
}

/* For advice: rows follow it, and most of its own lines are none. */
static void measure_heading(table *t, const reading *r) {
    size_t others = 0, last = NOT_FOUND;
    for (size_t i = 0; i + 2 < t->sample_count; i++)
        if (!resembles_row(t, r, i) && 2 * ++others > i + 1 && resembles_row(t, r, i + 1))
            last = i;
    if (last == NOT_FOUND)
        return;
    row cells = cells_of_line(t, last);
    t->heading_lines = t->sample[last].line;
    t->heading_has_names = can_be_names(&cells, t->width);
}

/* Without a header to mark its end, a title could be a damaged row or header. */
static void check_title(const table *t, const reading *r, size_t i, const text_set *expected) {
    const row *cells = &r->rows[i];
    bool numbers = 2 * count_numbers(cells) >= cells->filled;
    bool wide = t->separator == ' ' ? cells->filled > 1 && cells->filled + 1 == t->width
                                    : cells->filled > 1 && 2 * cells->filled >= t->width;
    if (is_comment(t->sample[i].text) || is_passed_over(t, i) ||
        !(numbers || wide || (cells->filled == 1 && has_expected_name(cells, expected, false))))
        return;
    const char *otherwise = can_be_names(cells, t->width - 1)
                                ? "if the first column holds row names give --header"
                                : "or else name the --separator";
    if (t->separator == ',' && t->decimal != '.' && 2 * cells->filled == t->width)
        otherwise = cells->filled == 1
                        ? "if the commas are decimal marks give --decimal comma"
                        : "if numbers have decimal commas, save it with another separator";
    FAIL("%s:%zu: the line has %zu cells, but the rows below have %zu; if it is a title give "
         "--skip %zu; %s",
         t->name, t->sample[i].line, cells->filled, t->width, lines_to_skip(t, t->sample[i].line),
         otherwise);
}

static void take_names(table *t, const row *cells, size_t i) {
    t->names_line = t->sample[i].line;
    t->names = resize(NULL, t->width, sizeof *t->names);
    for (size_t j = 0; j < t->width; j++)
        t->names[j] = copy_text(cells->cells[j] +
                                (j == 0 && cells->cells[0][0] == '#' && cells->cells[0][1]));
}

/* Past what may stand between a header and its data: units, whether known or just words. */
static size_t skip_units(const table *t, const reading *r, size_t header, size_t data) {
    size_t start = header + 1;
    for (size_t i = start; i < data; i++) {
        const char *text = t->sample[i].text;
        bool words = !is_comment(text) && can_be_names(&r->rows[i], t->width) &&
                     !strpbrk(text, "0123456789");
        if (words || is_passed_over(t, i))
            start = i + 1;
        else if (!is_comment(text))
            break;
    }
    return start;
}

size_t read_heading(table *t, const reading *r, size_t first, const table_options *options,
                    const text_set *expected) {
    bool looks = options->header != ABSENT;
    size_t data = looks ? skip_words(t, r, first) : first;
    size_t below_levels = read_levels(t, r, first, data, expected);
    if (below_levels != NOT_FOUND)
        return below_levels;
    found_names found = {NOT_FOUND, NOT_FOUND};
    if (data > first)
        found = choose_names(t, r, data, expected);
    measure_heading(t, r);
    if (found.record == NOT_FOUND &&
        !(data > first + 1 && has_settings(t, first, &r->rows[first]))) {
        bool header = is_header(t, r, first, options, expected);
        if (looks && (!header || count_numbers(&r->rows[first]) == t->width))
            found = choose_names(t, r, first, expected);
        if (header && (found.record == NOT_FOUND || found.record + 1 < first)) {
            take_names(t, &r->rows[first], first);
            return skip_units(t, r, first, data);
        }
        data = first;
    }
    if (found.rival != NOT_FOUND)
        t->rival_line = t->sample[found.rival].line;
    size_t names = found.record;
    if (names != NOT_FOUND) {
        row cells = cells_of_line(t, names);
        if (!*cells.cells[0] && is_comment(t->sample[names].text))
            cells.cells[0] = "#";
        take_names(t, &cells, names);
        if (is_data(t, r, names))
            return skip_units(t, r, names, data);
        t->names_in_doubt = !has_expected_name(&cells, expected, false);
    }
    for (size_t i = 0; i < data; i++)
        if (i != names)
            check_title(t, r, i, expected);
    return data;
}
