#include "table/dataset.h"

#include "fail.h"
#include "memory.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static int by_text(const void *a, const void *b) {
    return strcmp(*(char *const *)a, *(char *const *)b);
}

static int by_value(const void *a, const void *b) {
    double x = strtod(*(char *const *)a, NULL), y = strtod(*(char *const *)b, NULL);
    return (x > y) - (x < y);
}

/* So that the model does not depend on the order of the rows. */
static void sort_categories(dataset *d, size_t index) {
    field *f = &d->schema.fields[index],
          sorted = {.name = f->name, .categorical = true, .by_value = f->by_value};
    size_t count = f->categories.count;
    if (count == d->rows && count >= 10 && !f->verbatim)
        FAIL("\"%s\" is different in every row, so nothing can be learnt from it as categories; "
             "give "
             "--ignore, or --text to use it anyway",
             f->name);
    char **texts =
        memcpy(resize(NULL, count, sizeof *texts), f->categories.texts, count * sizeof *texts);
    size_t *renumbered = resize(NULL, count, sizeof *renumbered);
    qsort(texts, count, sizeof *texts, f->by_value ? by_value : by_text);
    for (size_t c = 0; c < count; c++)
        renumbered[find_text(&f->categories, texts[c])] = add_category(&sorted, texts[c]);
    for (double *value = d->values + index; value < d->values + d->rows * d->width;
         value += d->width)
        *value = (double)renumbered[(size_t)*value];
    *f = sorted;
}

/* In place, from the last row up, since rows only grow. */
static void expand_categories(dataset *d) {
    const schema *s = &d->schema;
    size_t fields = d->width;
    d->inputs = encoded_width(s);
    d->width = d->inputs + s->targets;
    double bytes = (double)d->rows * (double)d->width * sizeof(double);
    if (bytes > (double)sysconf(_SC_PHYS_PAGES) * (double)sysconf(_SC_PAGESIZE))
        FAIL("with an input for each category the table needs %.0f GB, more than this machine has "
             "(see --ignore)",
             bytes / 1e9);
    d->values = resize(d->values, d->rows * d->width, sizeof(double));
    double *values = resize(NULL, fields, sizeof *values);
    for (size_t i = d->rows; i-- > 0;) {
        memcpy(values, d->values + i * fields, fields * sizeof *values);
        encode_inputs(s, values, d->values + i * d->width);
        memcpy(d->values + i * d->width + d->inputs, values + s->inputs,
               s->targets * sizeof *values);
    }
}

dataset read_dataset(row_source *source, const column_choices *choices) {
    dataset d = {.schema = schema_of_table(source->table, choices)};
    const char *first_name = source->table->name;
    d.inputs = d.schema.inputs;
    d.width = d.inputs + d.schema.targets;
    source->schema = &d.schema;
    source->with_targets = true;
    size_t capacity = 0;
    for (row_outcome outcome = ROW_READ; outcome != NO_MORE_ROWS; d.rows += outcome == ROW_READ) {
        d.values = reserve(d.values, &capacity, d.rows + 1, d.width * sizeof(double));
        outcome = read_values(source, d.values + d.rows * d.width);
    }
    source->schema = NULL;
    d.incomplete = source->incomplete;
    if (d.rows < 2)
        FAIL("%s has too few complete rows of data to learn from", first_name);
    bool one_hot = false;
    for (size_t i = 0; i < d.width; i++)
        if (d.schema.fields[i].categorical) {
            sort_categories(&d, i);
            one_hot |= i < d.inputs;
        }
    const field *target = &d.schema.fields[d.inputs];
    if (target->categories.count == 1)
        FAIL("\"%s\" has only one class, \"%s\"", target->name, target->categories.texts[0]);
    if (one_hot)
        expand_categories(&d);
    return d;
}

double *take_slopes(dataset *d) {
    schema *s = &d->schema;
    field *targets = s->fields + s->inputs;
    size_t count = 0, all = s->targets;
    for (size_t k = 0; k < all; k++)
        count += targets[k].slope > 0;
    if (count == 0)
        return NULL;
    if (count != d->inputs * (all - count))
        MISUSE("--slopes has %zu columns; it takes one for each input (%zu), for each target (%zu) "
               "in turn",
               count, d->inputs, all - count);
    double *slopes = resize(NULL, d->rows * count, sizeof *slopes), *to = d->values;
    for (size_t i = 0; i < d->rows; i++)
        for (size_t j = 0; j < d->width; j++) {
            size_t place = j < d->inputs ? 0 : targets[j - d->inputs].slope;
            *(place ? &slopes[i * count + place - 1] : to++) = d->values[i * d->width + j];
        }
    d->width -= count;
    s->targets = 0;
    for (char *mark = s->layout, *next = mark; (mark = strchr(next, 't'));
         next = mark + 1, targets++)
        if (targets->slope)
            *mark = '-';
        else
            s->fields[s->inputs + s->targets++] = *targets;
    return slopes;
}

/* Selection sampling, from the last row up. A class always keeps a row to train on. */
size_t hold_out_rows(dataset *d, double fraction, uint64_t seed) {
    bool classes = classifies(&d->schema);
    size_t strata = classes ? d->schema.fields[d->schema.inputs].categories.count : 1, held = 0;
    double *left = zeroed(2 * strata, sizeof *left), *wanted = left + strata;
    double *spare = resize(NULL, d->width, sizeof *spare);
    unsigned short state[] = {(unsigned short)(seed >> 32), (unsigned short)(seed >> 16),
                              (unsigned short)seed};
    for (size_t i = 0; i < d->rows; i++)
        left[classes ? (size_t)d->values[i * d->width + d->inputs] : 0]++;
    for (size_t s = 0; s < strata; s++)
        wanted[s] = fmin(round(fraction * left[s]), left[s] - 1);
    for (size_t i = d->rows; i-- > 0;) {
        double *values = d->values + i * d->width;
        size_t s = classes ? (size_t)values[d->inputs] : 0, bytes = d->width * sizeof *values;
        if (erand48(state) * left[s]-- >= wanted[s])
            continue;
        wanted[s]--;
        double *last = d->values + (d->rows - ++held) * d->width;
        memcpy(spare, last, bytes);
        memmove(last, values, bytes);
        memcpy(values, spare, bytes);
    }
    return held;
}
