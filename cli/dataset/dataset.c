#include "dataset/dataset.h"

#include "dataset/doubts.h"
#include "fail.h"
#include "median.h"
#include "memory.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static int by_text(const void *a, const void *b) {
    return strcmp(*(char *const *)a, *(char *const *)b);
}

static int by_value(const void *a, const void *b) {
    double x = strtod(*(char *const *)a, NULL), y = strtod(*(char *const *)b, NULL);
    return (x > y) - (x < y);
}

/* From 1, in the first file. */
static size_t column_of(const schema *s, size_t index) {
    size_t column = 0, before = index < s->inputs ? index : index - s->inputs;
    while (s->layout[column] != (index < s->inputs ? 'i' : 't') || before-- > 0)
        column++;
    return column + 1;
}

/* Some may have gone with the rows that a fill value left incomplete. */
static char **categories_in_use(const dataset *d, size_t index, size_t *count) {
    const text_set *all = &d->schema.fields[index].categories;
    bool *used = zeroed(all->count, sizeof *used);
    for (size_t i = 0; i < d->rows; i++)
        used[(size_t)d->values[i * d->width + index]] = true;
    char **texts = resize(NULL, all->count, sizeof *texts);
    *count = 0;
    for (size_t c = 0; c < all->count; c++)
        if (used[c])
            texts[(*count)++] = all->texts[c];
    return texts;
}

/* So that the model does not depend on the order of the rows. */
static void sort_categories(dataset *d, size_t index) {
    field *f = &d->schema.fields[index],
          sorted = {.name = f->name, .categorical = true, .by_value = f->by_value};
    size_t count;
    char **texts = categories_in_use(d, index, &count);
    if (count == d->rows && count >= 10 && !f->verbatim)
        FAIL("\"%s\" is different in every row, so nothing can be learnt from it as categories; "
             "give --ignore %zu, or --text %zu to use it anyway",
             f->name, column_of(&d->schema, index), column_of(&d->schema, index));
    size_t *renumbered = resize(NULL, f->categories.count, sizeof *renumbered);
    qsort(texts, count, sizeof *texts, f->by_value ? by_value : by_text);
    for (size_t c = 0; c < count; c++)
        renumbered[find_text(&f->categories, texts[c])] = add_category(&sorted, texts[c]);
    for (double *value = d->values + index; value < d->values + d->rows * d->width;
         value += d->width)
        *value = (double)renumbered[(size_t)*value];
    *f = sorted;
}

/* The median stands in for an input that is missing. */
static void choose_fill(dataset *d, size_t index) {
    field *f = &d->schema.fields[index];
    for (size_t i = 0; i < d->rows && !f->filled; i++)
        f->filled = isnan(d->values[i * d->width + index]) != 0;
    f->fill = f->filled ? median_of(d->values + index, d->rows, d->width) : 0;
    if (isnan(f->fill))
        FAIL("\"%s\" is missing in every row; give --ignore %zu", f->name,
             column_of(&d->schema, index));
}

static void check_expansion(const dataset *d, size_t width) {
    const double small = 0x1p30, most_growth = 100;
    const schema *s = &d->schema;
    size_t widest = 0;
    for (size_t j = 1; j < s->inputs; j++)
        widest = units_of(&s->fields[j]) > units_of(&s->fields[widest]) ? j : widest;
    double bytes = (double)d->rows * (double)width * sizeof(double);
    const char *cause = format_text(
        "with an input for each of the %zu categories of \"%.60s\" (see --ignore %zu), the table",
        units_of(&s->fields[widest]), s->fields[widest].name, column_of(s, widest));
    if (bytes > small && (double)width > most_growth * (double)d->width)
        FAIL("%s would grow %.0f times, to %.1f GB; past 1 GB the limit is %.0f times", cause,
             (double)width / (double)d->width, bytes / 1e9, most_growth);
    check_room(bytes, s->fields[widest].categorical ? cause : "the table");
}

/* In place, from the last row up, since rows only grow. */
static void encode_rows(dataset *d) {
    const schema *s = &d->schema;
    size_t fields = d->width, others = fields - s->inputs;
    d->inputs = encoded_width(s);
    check_expansion(d, d->inputs + others);
    d->width = d->inputs + others;
    d->values = resize(d->values, d->rows * d->width, sizeof(double));
    double *values = resize(NULL, fields, sizeof *values);
    for (size_t i = d->rows; i-- > 0;) {
        memcpy(values, d->values + i * fields, fields * sizeof *values);
        encode_inputs(s, values, d->values + i * d->width);
        memcpy(d->values + i * d->width + d->inputs, values + s->inputs, others * sizeof *values);
    }
}

/* Those that a fill value has left incomplete. */
static void drop_lacking_rows(dataset *d, row_source *source) {
    size_t kept = 0;
    for (const double *values = d->values; values < d->values + d->rows * d->width;
         values += d->width)
        if (first_lacking(source, values) == NOT_FOUND)
            memmove(d->values + kept++ * d->width, values, d->width * sizeof *values);
    source->incomplete += d->rows - kept;
    d->rows = kept;
}

static bool may_be_missing(double value) {
    return isnan(value) || is_customary_fill(value);
}

static void check_extras(const row_source *source, const double *values) {
    const schema *s = source->schema;
    size_t measurements = s->targets + s->slopes, sigmas = s->inputs + measurements,
           weight = place_of_weight(s, field_count(s));
    for (size_t j = sigmas; j < sigmas + s->sigmas; j++)
        if (values[j] <= 0 && !may_be_missing(values[j - measurements]) &&
            !may_be_missing(values[j]))
            fail_at(source->table, source->columns[j],
                    "is a measurement error, which must be above 0");
    if (s->weights && values[weight] < 0)
        fail_at(source->table, source->columns[weight], "is a weight, which cannot be negative");
}

static void read_rows(dataset *d, row_source *source) {
    column_watch *watch = watch_columns(&d->schema);
    size_t capacity = 0;
    for (row_outcome outcome = ROW_READ; outcome != NO_MORE_ROWS;) {
        d->values = reserve(d->values, &capacity, d->rows + 1, d->width * sizeof(double));
        double *values = d->values + d->rows * d->width;
        if ((outcome = read_values(source, values)) != ROW_READ)
            continue;
        check_extras(source, values);
        watch_row(watch, source, values);
        d->rows++;
    }
    if (settle_doubts(watch, source, d->values, d->rows))
        drop_lacking_rows(d, source);
    d->incomplete = source->incomplete;
}

dataset read_dataset(row_source *source, schema s) {
    dataset d = {s, .inputs = s.inputs, .width = field_count(&s)};
    const char *first_name = source->table->name;
    source->schema = &d.schema;
    source->with_targets = true;
    read_rows(&d, source);
    source->schema = NULL;
    if (d.rows < 2)
        FAIL("%s has too few complete rows %s to learn from", first_name,
             s.weights ? "with a weight" : "of data");
    bool encoded = false;
    for (size_t j = 0; j < d.width; j++) {
        if (s.learning && s.fields[j].categorical)
            sort_categories(&d, j);
        else if (s.learning && j < s.inputs && source->options->fill_missing)
            choose_fill(&d, j);
        encoded |= j < s.inputs && (s.fields[j].categorical || s.fields[j].filled);
    }
    const field *target = &s.fields[s.inputs];
    if (target->categories.count == 1)
        FAIL("\"%s\" has only one class, \"%s\" (see --target)", target->name,
             target->categories.texts[0]);
    if (s.groups && group_field(&s)->categories.count == 1)
        FAIL("\"%s\" is the same in every row, so no group can be held out (see --group)",
             group_field(&s)->name);
    if (encoded)
        encode_rows(&d);
    return d;
}
