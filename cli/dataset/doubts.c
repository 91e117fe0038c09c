#include "dataset/doubts.h"

#include "fail.h"
#include "memory.h"

#include <math.h>

struct column_watch {
    struct {
        double value;
        cell_place place;
    } ends[2];   /* the least and the greatest; a fill value would be one of them */
    double last; /* in the row before */
    bool rises;  /* so far it holds whole numbers, which rise within each file */
    size_t ones; /* how often by 1 */
    const table *table;
};

column_watch *watch_columns(const schema *s) {
    column_watch *columns = zeroed(field_count(s), sizeof *columns);
    for (size_t j = 0; j < field_count(s); j++)
        columns[j] = (column_watch){{{.value = INFINITY}, {.value = -INFINITY}}, .rises = true};
    return columns;
}

void watch_row(column_watch *columns, const row_source *source, const double *values) {
    for (size_t j = 0; j < field_count(source->schema); j++) {
        column_watch *c = &columns[j];
        double value = number_of(&source->schema->fields[j], values[j]);
        for (size_t end = 0; end < 2; end++)
            if (end ? value > c->ends[end].value : value < c->ends[end].value) {
                c->ends[end].value = value;
                c->ends[end].place = place_of(source->table, source->columns[j]);
            }
        if (c->rises) {
            c->rises =
                values[j] == floor(values[j]) && (c->table != source->table || values[j] > c->last);
            c->ones += c->table == source->table && values[j] == c->last + 1;
            c->last = values[j];
            c->table = source->table;
        }
    }
}

/* Where the rows are sorted, their number tells the target, and nothing else is learnt. */
static void ask_about_counter(const column_watch *c, const schema *s, const field *f, size_t rows) {
    enum { FEWEST_ROWS = 5 };
    size_t column = c->ends[0].place.column + 1;
    if (s->learning && s->inputs > 1 && !f->kept && c->rises && rows >= FEWEST_ROWS &&
        2 * c->ones >= rows)
        FAIL("%s: column %zu%s counts the rows; if that is all it does give --ignore %zu, or else "
             "--keep %zu",
             c->ends[0].place.table->name, column, s->named ? format_text(" (%.60s)", f->name) : "",
             column, column);
}

static bool settle_fills(const column_watch *c, const row_source *source, size_t j, double *values,
                         size_t rows) {
    fill_choice choice = source->options->fills;
    const field *f = &source->schema->fields[j];
    size_t width = field_count(source->schema);
    if (choice == KEEP_FILLS ||
        !(is_customary_fill(c->ends[0].value) || is_customary_fill(c->ends[1].value)))
        return false;
    double lowest = INFINITY, highest = -INFINITY, *end = values + rows * width;
    for (const double *value = values + j; value < end; value += width)
        if (!is_customary_fill(number_of(f, *value))) {
            lowest = fmin(lowest, number_of(f, *value));
            highest = fmax(highest, number_of(f, *value));
        }
    for (size_t k = 0; k < 2 && choice == ASK_ABOUT_FILLS; k++)
        if (is_fill(c->ends[k].value, lowest, highest))
            ask_about_fill(c->ends[k].place, c->ends[k].value);
    bool found = false;
    for (double *value = values + j; value < end; value += width)
        if (is_fill(number_of(f, *value), lowest, highest)) {
            *value = NAN;
            found = true;
        }
    return found;
}

bool settle_doubts(const column_watch *columns, const row_source *source, double *values,
                   size_t rows) {
    const schema *s = source->schema;
    bool found = false;
    for (size_t j = 0; j < field_count(s) - s->groups; j++) {
        const field *f = &s->fields[j];
        if (j < s->inputs && !f->categorical)
            ask_about_counter(&columns[j], s, f, rows);
        if (!f->categorical || (f->by_value && s->learning))
            found |= settle_fills(&columns[j], source, j, values, rows);
    }
    return found;
}
