#include "table/table.h"

#include "fail.h"
#include "memory.h"

#include <math.h>
#include <string.h>

/* Spreadsheets save an empty row as its separators; but "" alone is one column's missing value. */
static bool next_filled_record(table *t, record *r) {
    while (next_record(&t->lines, r))
        if (r->text[strspn(r->text, " \t,;|\"\x1a")] != '\0' || strcmp(r->text, "\"\"") == 0)
            return true;
    return false;
}

table *open_table(FILE *file, const char *name, const table_options *options,
                  const text_set *expected) {
    table *t = zeroed(1, sizeof *t);
    t->name = name;
    t->decimal = options->decimal;
    open_lines(&t->lines, file, name, options->encoding ? options->encoding : "UTF-8");
    record r;
    for (size_t bytes = 0; t->sample_count < SAMPLE_RECORDS &&
                           (bytes < 1 << 20 || t->sample_count < 5) && next_filled_record(t, &r);) {
        if (r.line <= options->skip)
            continue;
        /* Of the comments at the top only the last can matter, as the names. */
        if (t->sample_count == 1 && is_comment(r.text) && is_comment(t->sample[0].text))
            release(t->sample[--t->sample_count].text);
        r.text = copy_text(r.text);
        t->sample[t->sample_count++] = r;
        bytes += r.length;
    }
    find_layout(t, options, expected);
    return t;
}

/* As where files were joined. */
static bool repeats_header(const table *t) {
    for (size_t j = 0; t->names && j < t->width; j++)
        if (strcmp(t->row.cells[j], t->names[j]) != 0)
            return false;
    return t->names && t->width > 1 && !is_number(t->names[0]);
}

bool next_row(table *t) {
    for (record r;;) {
        if (t->next_sample < t->sample_count)
            r = t->sample[t->next_sample++];
        else if (!next_filled_record(t, &r))
            return false;
        bool hash = r.text[strspn(r.text, " \t")] == '#';
        split_record(&t->row, r.text, t->separator, t->width);
        t->line = r.line;
        /* A line that starts with # is a remark, unless it has the cells of a row. */
        if (t->row.count >= t->width && t->row.filled <= t->width) {
            bool remark = hash && (t->separator == ' ' || t->width == 1) &&
                          (!t->row.cells[0][1] || t->row.cells[0][1] == ' ');
            if (!remark && !repeats_header(t))
                return true;
        } else if (!hash) {
            bool is_short = t->row.count < t->width;
            FAIL("%s:%zu: column %zu: the table has %zu columns, but this row has %zu", t->name,
                 t->line, (is_short ? t->row.count : t->width) + 1, t->width,
                 is_short ? t->row.count : t->row.filled);
        }
    }
}

void fail_at(const table *t, size_t column, const char *problem) {
    FAIL("%s:%zu: column %zu%s: \"%.60s\" %s", t->name, t->line, column + 1,
         t->names ? format_text(" (%.60s)", t->names[column]) : "", t->row.cells[column], problem);
}

double number_at(table *t, size_t column) {
    number n;
    if (!parse_number(t->row.cells[column], &n))
        fail_at(t, column,
                t->line == t->first_line ? "is not a number; a title needs --skip, a header "
                                           "--header, and a line of units must be removed"
                                         : "is not a number");
    if (isinf(n.value))
        fail_at(t, column, "is too large");
    if (n.mark && !t->decimal) {
        if (n.may_be_group && n.mark != (t->separator == ';' ? ',' : '.'))
            fail_at(t, column,
                    "may have decimals or thousands; give --decimal '.' or --decimal ','");
        t->decimal = n.mark;
    }
    if (n.mark && n.mark != t->decimal)
        fail_at(t, column,
                format_text("is not a number with this table's decimal mark, '%c' (see --decimal)",
                            t->decimal));
    return n.value;
}
