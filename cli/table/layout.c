/* Works out a table's layout from its sample, and refuses to guess where that leaves a doubt. */
#include "fail.h"
#include "memory.h"
#include "table/table.h"

#include <stdlib.h>
#include <string.h>

/* The sample, split one way. */
typedef struct {
    char separator;
    row rows[SAMPLE_RECORDS];
    char *copies[SAMPLE_RECORDS];
    size_t width; /* the usual number of filled cells */
    size_t cells; /* the most that such a row has, with empty ones at its end */
    double agreement,
        numbers; /* the share of rows with that width, and of their cells that are numbers */
} reading;

static void split_sample(reading *r, const table *t, size_t expected) {
    for (size_t i = 0; i < t->sample_count; i++) {
        release(r->copies[i]);
        split_record(&r->rows[i], r->copies[i] = copy_text(t->sample[i].text), r->separator,
                     expected);
    }
}

static size_t count_numbers(const row *cells) {
    size_t count = 0;
    for (size_t j = 0; j < cells->filled; j++)
        count += is_number(cells->cells[j]);
    return count;
}

/* Rows count for more the further down they are, since titles come first. */
static reading *read_with(const table *t, char separator) {
    reading *r = zeroed(1, sizeof *r);
    r->separator = separator;
    split_sample(r, t, 0);
    for (size_t i = 0; i < t->sample_count; i++) {
        double alike = 0, all = 0;
        for (size_t k = 0; k < t->sample_count; k++) {
            double weight = is_comment(t->sample[k].text) ? 0 : (double)((k + 1) * (k + 1));
            alike += r->rows[k].filled == r->rows[i].filled ? weight : 0;
            all += weight;
        }
        if (alike > 0 && alike / all > r->agreement) {
            r->agreement = alike / all;
            r->width = r->rows[i].filled;
        }
    }
    double numbers = 0, cells = 0;
    for (size_t i = t->sample_count / 2; i < t->sample_count; i++)
        if (r->rows[i].filled == r->width && !is_comment(t->sample[i].text)) {
            numbers += (double)count_numbers(&r->rows[i]);
            cells += (double)r->width;
            r->cells = r->rows[i].count > r->cells ? r->rows[i].count : r->cells;
        }
    r->numbers = cells > 0 ? numbers / cells : 0;
    return r;
}

static void discard(reading *r, const table *t) {
    for (size_t i = 0; r && i < t->sample_count; i++) {
        release(r->copies[i]);
        release(r->rows[i].cells);
    }
    release(r);
}

static bool is_plausible(const reading *r) {
    return r->cells > 1 && r->agreement > (r->separator == ' ' && r->numbers == 0 ? 0.999 : 0.4);
}

/* The separator that gives even rows and the most numbers. Spaces occur inside cells too, so
 * against another separator they must give nothing but numbers. */
static reading *choose_separator(const table *t) {
    reading *best = NULL;
    bool commas_are_decimal = t->decimal == ',';
    for (size_t i = 0; i < t->sample_count; i++)
        commas_are_decimal &= !strchr(t->sample[i].text, '"');
    for (const char *separator = "\t;|, "; *separator; separator++) {
        if (*separator == ',' && commas_are_decimal)
            continue;
        reading *r = read_with(t, *separator);
        bool better =
            is_plausible(r) &&
            (!best || (r->numbers > best->numbers && (*separator != ' ' || r->numbers == 1)));
        discard(better ? best : r, t);
        best = better ? r : best;
    }
    return best ? best : read_with(t, '\t');
}

static bool is_data(const table *t, const reading *r, size_t i) {
    return !is_comment(t->sample[i].text) && r->rows[i].count >= t->width &&
           r->rows[i].filled <= t->width;
}

/* Sets each column's type from the rows after `first`, and the decimal mark if they show it. */
static void find_types(table *t, const reading *r, size_t first) {
    long marks = 0; /* commas less points */
    for (size_t j = 0; j < t->width; j++) {
        long balance = 0;
        for (size_t i = first; i < t->sample_count; i++) {
            number n = {0};
            if (!is_data(t, r, i) || is_missing(r->rows[i].cells[j]))
                continue;
            bool numeric = parse_number(r->rows[i].cells[j], &n);
            balance += numeric ? 1 : -1;
            marks += numeric && n.mark && !n.may_be_group ? (n.mark == ',' ? 1 : -1) : 0;
        }
        t->numeric[j] = balance >= 0;
    }
    if (!t->decimal && marks != 0)
        t->decimal = marks > 0 ? ',' : '.';
}

/* One word that is expected is enough; names that are numbers count only if all are expected. */
static bool has_expected_name(const row *cells, const text_set *expected, bool numbers_too) {
    size_t words = 0, all = 0;
    for (size_t j = 0; j < cells->filled; j++) {
        char *folded = fold(cells->cells[j]);
        bool found = find_text(expected, folded) != NOT_FOUND;
        all += found;
        words += found && !is_number(folded);
        release(folded);
    }
    return words > 0 || (numbers_too && all > 0 && all == cells->filled);
}

static bool recurs_below(const table *t, const reading *r, size_t i, size_t j) {
    for (size_t k = i + 1; k < t->sample_count; k++)
        if (is_data(t, r, k) && strcmp(r->rows[k].cells[j], r->rows[i].cells[j]) == 0)
            return true;
    return false;
}

static bool has_whole_number_below(const table *t, const reading *r, size_t i, size_t j) {
    for (size_t k = i + 1; k < t->sample_count; k++)
        if (is_data(t, r, k) && is_number(r->rows[k].cells[j]) &&
            !strpbrk(r->rows[k].cells[j], ".,eEdD"))
            return true;
    return false;
}

/* 0, 1, 2 ... is how some programs name columns, perhaps after an unnamed index. Just 0, 1 is a
 * common row too, and suspect only where every number below it has decimals. */
static bool counts_up(const table *t, const reading *r, size_t i) {
    const row *cells = &r->rows[i];
    size_t first = cells->filled > 0 && !*cells->cells[0];
    for (size_t j = first; j < cells->filled; j++) {
        char *end;
        if (strtol(cells->cells[j], &end, 10) != (long)(j - first) || *end)
            return false;
    }
    for (size_t j = first; cells->filled == 2 && j < cells->filled; j++)
        if (i + 1 == t->sample_count || has_whole_number_below(t, r, i, j))
            return false;
    return cells->filled > 1;
}

/* Words above numbers speak for a header; numbers, and categories that recur, for data. In a table
 * of text alone, a header's cells are the ones that never recur, which takes some rows to see. */
static bool is_header(const table *t, const reading *r, size_t i, const text_set *expected,
                      bool for_model) {
    if (has_expected_name(&r->rows[i], expected, for_model))
        return true;
    size_t words = counts_up(t, r, i), numbers = 0, recurring = 0, categorical = 0;
    for (size_t j = 0; j < t->width; j++) {
        const char *cell = r->rows[i].cells[j];
        if (is_number(cell))
            numbers++;
        else if (t->numeric[j])
            words += !is_missing(cell) && i + 1 < t->sample_count;
        else if (recurs_below(t, r, i, j))
            recurring++;
        else if (i + 10 < t->sample_count && is_data(t, r, i + 1))
            categorical += recurs_below(t, r, i + 1, j);
    }
    if (words == 0 && (numbers + recurring > 0 || for_model || i + 1 == t->sample_count))
        return false;
    if (numbers == 0 && (words > recurring || (recurring == 0 && categorical > 1)))
        return true;
    for (size_t j = 0; j < t->width; j++)
        if (t->numeric[j] && !is_number(r->rows[i].cells[j]))
            FAIL("%s:%zu: column %zu: \"%.60s\" is not a number; if this line names the columns, "
                 "give --header",
                 t->name, t->sample[i].line, j + 1, r->rows[i].cells[j]);
    FAIL("%s:%zu: this line may be names or data; give --header or --no-header", t->name,
         t->sample[i].line);
}

static void take_names(table *t, const row *cells) {
    t->names = resize(NULL, t->width, sizeof *t->names);
    for (size_t j = 0; j < t->width; j++)
        t->names[j] = copy_text(cells->cells[j] +
                                (j == 0 && cells->cells[0][0] == '#' && cells->cells[0][1]));
}

/* NumPy and gnuplot users put the names in the last comment; above tabs, names are often typed
 * with spaces. */
static void take_names_above(table *t, const char *text, const text_set *expected) {
    row cells = {0};
    split_record(&cells, copy_text(is_comment(text) ? strchr(text, '#') + 1 : text),
                 (char)(t->separator == '\t' && !strchr(text, '\t') ? ' ' : t->separator),
                 t->width);
    if (cells.filled != t->width || count_numbers(&cells) > 0)
        return;
    if (!*cells.cells[0])
        cells.cells[0] = "#";
    take_names(t, &cells);
    t->names_in_doubt = !has_expected_name(&cells, expected, false);
}

/* Without a header to mark its end, a title could be a damaged row or header. */
static void check_titles(const table *t, const reading *r, size_t count, const text_set *expected) {
    for (size_t i = 0; i < count; i++) {
        const row *cells = &r->rows[i];
        bool numbers = 2 * count_numbers(cells) >= cells->filled;
        bool wide = cells->filled > 1 && cells->filled + 1 >= t->width &&
                    (t->separator != ' ' || cells->filled < t->width);
        if (!is_comment(t->sample[i].text) &&
            (numbers || wide || (cells->filled == 1 && has_expected_name(cells, expected, false))))
            FAIL("%s:%zu: the line has %zu cells, but the rows below have %zu; if it is a title "
                 "give "
                 "--skip %zu, or name the --separator",
                 t->name, t->sample[i].line, cells->filled, t->width, t->sample[i].line);
    }
}

static bool spans_table(const table *t, const reading *r, size_t i) {
    const row *cells = &r->rows[i];
    bool ends_empty = cells->count >= r->width && 2 * count_numbers(cells) > cells->filled;
    return !is_comment(t->sample[i].text) && (cells->filled >= r->width || ends_empty) &&
           cells->filled <= r->cells;
}

void find_layout(table *t, const table_options *options, const text_set *expected) {
    reading *r = options->separator ? read_with(t, options->separator) : choose_separator(t);
    if (r->width == 0)
        FAIL("%s has no rows", t->name);
    if (r->width > COLUMN_LIMIT)
        FAIL("%s has more than the limit of %d columns", t->name, COLUMN_LIMIT);
    t->separator = r->separator;
    r->cells = r->cells > r->width ? r->cells : r->width;
    split_sample(r, t, r->width);
    size_t first = 0;
    while (first + 1 < t->sample_count && !spans_table(t, r, first))
        first++;
    if (!spans_table(t, r, first))
        FAIL("%s has no rows of an even width (see --separator)", t->name);
    t->width = r->rows[first].filled > r->width ? r->rows[first].filled : r->width;
    t->numeric = zeroed(t->width, sizeof *t->numeric);
    find_types(t, r, first + 1);
    bool header = options->header ? options->header == HEADER_PRESENT
                                  : is_header(t, r, first, expected, options->for_model);
    bool names_above = first > 0 && (is_comment(t->sample[first - 1].text) || t->separator == '\t');
    bool only_numbers = count_numbers(&r->rows[first]) == t->width;
    if (names_above && options->header != HEADER_ABSENT && (!header || only_numbers))
        take_names_above(t, t->sample[first - 1].text, expected);
    header &= !t->names;
    if (header) {
        take_names(t, &r->rows[first]);
    } else {
        check_titles(t, r, first, expected);
        find_types(t, r, first);
    }
    t->next_sample = first + header;
    t->first_line = t->next_sample < t->sample_count ? t->sample[t->next_sample].line : 0;
    discard(r, t);
}
