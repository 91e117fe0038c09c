#include "table/layout.h"

#include "fail.h"
#include "memory.h"
#include "table/heading.h"

#include <string.h>

static void split_sample(reading *r, const table *t, size_t expected) {
    for (size_t i = 0; i < t->sample_count; i++) {
        release(r->copies[i]);
        split_record(&r->rows[i], r->copies[i] = copy_text(t->sample[i].text), r->separator,
                     expected);
    }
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
            for (size_t j = 0; j < r->width; j++) /* a space may be the true separator */
                numbers += is_number(r->rows[i].cells[j]) && !strchr(r->rows[i].cells[j], ' ');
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

/* Sets each column's type from the rows from `first` on, and the decimal mark if they show it. No
 * program that writes commas between cells, or aligns them, puts points between thousands; but
 * someone who types 731 above 1.492 may. */
static void find_types(table *t, const reading *r, size_t first, bool empty_is_numeric) {
    long marks = 0; /* commas less points */
    t->points_are_decimal = t->separator == ',' || t->separator == ' ';
    for (size_t j = 0; j < t->width; j++) {
        long balance = 0;
        bool any = false, whole = false, grouped = false;
        for (size_t i = first; i < t->sample_count; i++) {
            number n = {0};
            if (!is_data(t, r, i) || is_missing(r->rows[i].cells[j]))
                continue;
            bool plain = parse_number(r->rows[i].cells[j], &n);
            balance += plain || is_number(r->rows[i].cells[j]) ? 1 : -1;
            marks += plain && n.mark && !n.may_be_group ? (n.mark == ',' ? 1 : -1) : 0;
            any = true;
            whole |= plain && !n.mark;
            grouped |= plain && n.may_be_group;
        }
        t->numeric[j] = balance >= 0 && (any || empty_is_numeric);
        t->points_are_decimal &= t->separator == ',' || !(whole && grouped);
    }
    if (!t->decimal_given && marks != 0)
        t->decimal = marks > 0 ? ',' : '.';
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
    find_types(t, r, (first + t->sample_count + 1) / 2, false); /* below any heading */
    if ((t->row_names = has_row_names(t, r, first, options))) {
        for (size_t i = first; i < t->sample_count; i++)
            drop_first_cell(&r->rows[i]);
        t->names_line = t->sample[first - 1].line;
        t->names = resize(NULL, --t->width, sizeof *t->names);
        for (size_t j = 0; j < t->width; j++)
            t->names[j] = copy_text(r->rows[first - 1].cells[j]);
    } else {
        first = read_heading(t, r, first, options, expected);
    }
    t->decimal = options->decimal;
    t->next_sample = t->heading_records = first;
    find_types(t, r, first, true);
    discard(r, t);
}
