#include "table/table.h"

#include "fail.h"
#include "memory.h"
#include "table/heading.h"
#include "table/layout.h"

#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

enum { LAST_COMMENTS = 30 }; /* of those at the top, among which the names are looked for */

/* Spreadsheets save an empty row as its separators. */
static bool next_filled_record(table *t, record *r) {
    for (size_t blank = 0; t->lines.lines_read < t->last_line && next_record(&t->lines, r);)
        if (!r->text[strspn(r->text, " \x1a")]) {
            blank++;
        } else if (!r->text[strspn(r->text, " \t,;|\"\x1a")]) {
            t->empty_ahead++;
        } else {
            r->blank_lines = r->line > blank + 1 ? blank : 0;
            r->empty_rows = t->empty_ahead;
            t->empty_ahead = 0;
            return true;
        }
    return false;
}

static void read_sample(table *t, size_t skip) {
    record r;
    size_t comments = 0, bytes = 0;
    while (t->sample_count < SAMPLE_RECORDS &&
           (bytes < 1 << 20 || t->sample_count < comments + 5) && next_filled_record(t, &r)) {
        if (r.line <= skip)
            continue;
        comments += comments == t->sample_count && is_comment(r.text);
        if (comments > LAST_COMMENTS) {
            release(t->sample[0].text);
            memmove(t->sample, t->sample + 1, (t->sample_count = --comments - 1) * sizeof r);
        }
        r.text = copy_text(r.text);
        t->sample[t->sample_count++] = r;
        bytes += r.length;
    }
}

bool has_plain_header(const table *t) {
    return t->names && t->heading_records > 0 &&
           !is_comment(t->sample[t->heading_records - 1].text);
}

table *open_table(FILE *file, const char *name, const table_options *options,
                  const text_set *expected) {
    table *t = zeroed(1, sizeof *t);
    t->name = name;
    t->decimal = options->decimal;
    t->decimal_given = options->decimal != 0;
    t->last_line = options->last_line ? options->last_line : SIZE_MAX;
    byte_reader *bytes = open_bytes(file, name);
    open_lines(&t->lines, bytes, name, options->encoding ? options->encoding : "UTF-8");
    t->lines.raw_count = read_bytes(bytes, t->lines.raw, strlen(ARRAY_MAGIC));
    if (strcmp(t->lines.raw, ARRAY_MAGIC) != 0) {
        read_sample(t, options->skip);
        find_layout(t, options, expected);
        size_t first = t->next_sample;
        if (first < t->sample_count && !has_plain_header(t) && (first > 0 || options->skip))
            t->sample[first].empty_rows = t->sample[first].blank_lines = 0;
        return t;
    }
    t->array = open_array(bytes, name, &t->width);
    t->numeric = memset(resize(NULL, t->width, sizeof(bool)), true, t->width * sizeof(bool));
    t->row.cells = resize(NULL, t->width, sizeof *t->row.cells);
    while (t->line < options->skip && next_row(t))
        continue;
    return t;
}

void finish_table(table *t) {
    close_bytes(t->lines.bytes);
    t->lines.bytes = NULL;
}

static bool next_array_row(table *t) {
    t->numbers = t->line++ < t->last_line ? next_numbers(t->array) : NULL;
    for (size_t j = 0; t->numbers && j < t->width; j++)
        t->row.cells[j] = isnan(t->numbers[j]) ? "" : "0";
    return t->numbers != NULL;
}

/* As where files were joined. */
static bool repeats_header(const table *t) {
    for (size_t j = 0; t->names && j < t->width; j++)
        if (j == t->row.count || strcmp(t->row.cells[j], t->names[j]) != 0)
            return false;
    return t->names && t->width > 1 && !is_number(t->names[0]);
}

static bool next_text_row(table *t, record *r) {
    if (t->next_sample == t->sample_count)
        return next_filled_record(t, r);
    *r = t->sample[t->next_sample++];
    return true;
}

/* For a failure at a line that is no row. It is no footer if a row follows. */
static const char *advice_on_line(table *t) {
    if (t->line <= t->heading_lines)
        return advice_on_heading(t, t->line);
    record r;
    row next = {0};
    split_record(&next, copy_text(next_text_row(t, &r) ? r.text : ""), t->separator,
                 t->width + t->row_names);
    if (next.filled == t->width + t->row_names && count_numbers(&next) > 0 &&
        (!t->numeric[0] || t->row_names || is_number(next.cells[0])))
        return "";
    return format_text("; if the table ends above this line, give --last-line %zu", t->line - 1);
}

bool next_row(table *t) {
    t->empty_rows = 0;
    if (t->array)
        return next_array_row(t);
    for (record r;;) {
        if (!next_text_row(t, &r)) {
            t->empty_rows += t->empty_ahead;
            return false;
        }
        /* In a single column, a blank line is an empty cell. */
        t->empty_rows += r.empty_rows + (t->width == 1 ? r.blank_lines : 0);
        const char *start = r.text + strspn(r.text, " \t");
        bool comment = is_comment(start),
             marked = *start == '#' || (is_comment_mark(*start) && t->numeric[0]);
        bool spaced = comment && (!start[1] || start[1] == ' ');
        split_record(&t->row, r.text, t->separator, t->width + t->row_names);
        t->line = r.line;
        /* Otherwise a line with the cells of a row is one, whatever it starts with. */
        if (repeats_header(t) ||
            (spaced && (t->separator == ' ' || t->width == 1 || t->numeric[0])))
            continue;
        if (t->row_names)
            drop_first_cell(&t->row);
        if (t->row.count >= t->width && t->row.filled <= t->width)
            return true;
        bool is_short = t->row.count < t->width;
        if (!comment && !marked)
            FAIL("%s:%zu: column %zu: the table has %zu columns, but this row has %zu%s", t->name,
                 t->line, (is_short ? t->row.count : t->width) + 1, t->width,
                 is_short ? t->row.count : t->row.filled, advice_on_line(t));
    }
}

const char *text_at(const table *t, size_t column) {
    static char text[32];
    if (!t->array || isnan(t->numbers[column]))
        return t->row.cells[column];
    (void)snprintf(text, sizeof text, "%.15g", t->numbers[column]);
    return text;
}

[[noreturn]] static void fail_in(cell_place p, const char *text, const char *problem) {
    FAIL("%s:%zu: column %zu%s: \"%.60s\" %s", p.table->name, p.line, p.column + 1,
         p.table->names ? format_text(" (%.60s)", p.table->names[p.column]) : "", text, problem);
}

void fail_at(const table *t, size_t column, const char *problem) {
    fail_in(place_of(t, column), text_at(t, column), problem);
}

void ask_about_fill(cell_place place, double value) {
    fail_in(place, format_text("%g", value),
            "lies far from the column's other values; if it marks a missing value give "
            "--fill-values drop, or else --fill-values keep");
}

/* A cell that is no plain number with the table's decimal mark, as far as that is known. */
static double unusual_number_at(table *t, size_t column) {
    const char *cell = t->row.cells[column];
    number n = {0}, grouped;
    bool plain = parse_number(cell, &n);
    if (t->decimal_given && parse_grouped(cell, t->decimal, &grouped))
        return grouped.value;
    if (plain && !t->decimal && (!n.may_be_group || (n.mark == '.' && t->points_are_decimal))) {
        t->decimal = n.mark;
        return n.value;
    }
    if (plain && !t->decimal)
        fail_at(t, column,
                format_text("may have thousands or decimals; for thousands give --decimal %s, and "
                            "for decimals --decimal %s",
                            n.mark == ',' ? "point" : "comma", n.mark == ',' ? "comma" : "point"));
    for (const char *mark = ".,"; *mark && !t->decimal_given; mark++)
        if ((!t->decimal || t->decimal == *mark) && parse_grouped(cell, *mark, &grouped))
            fail_at(t, column,
                    format_text("seems to have separators of thousands; if so, give --decimal %s",
                                *mark == '.' ? "point" : "comma"));
    if (plain)
        fail_at(t, column,
                format_text("is not a number with this table's decimal mark, '%c' (see --decimal)",
                            t->decimal));
    cell = copy_text(cell);
    bool starts_with_word = t->numeric[0] && !strpbrk(t->row.cells[0], "0123456789");
    fail_in(place_of(t, column), cell,
            format_text("is not a number%s",
                        starts_with_word || t->line <= t->heading_lines ? advice_on_line(t) : ""));
}

double number_at(table *t, size_t column) {
    number n = {.value = t->array ? t->numbers[column] : 0};
    if (!t->array && (!parse_number(t->row.cells[column], &n) || (n.mark && n.mark != t->decimal)))
        n.value = unusual_number_at(t, column);
    if (isinf(n.value))
        fail_at(t, column, "is too large");
    return n.value;
}
