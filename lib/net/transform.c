#include "net/transform.h"

#include <float.h>

/* Values wait here, from any columns, until they fill some vectors. */
enum { BATCH = 64 };

/* Some neighbouring rows of one column. */
typedef struct {
    size_t column;
    nnbi_range rows;
} run;

typedef struct {
    alignas(NNBI_CACHE_LINE) double values[BATCH];
    run runs[BATCH];
    size_t count, run_count;
} batch;

/* Takes as many of the rows as there is room for, and returns how many. */
static size_t add_run(batch *b, size_t column, size_t first, size_t end) {
    nnbi_range rows = {first, nnbi_min(end - first, BATCH - b->count)};
    b->runs[b->run_count++] = (run){column, rows};
    b->count += rows.count;
    return rows.count;
}

static void apply(batch *b, void kernel(void *, size_t)) {
    size_t padded = nnbi_pad(b->count, sizeof(double));
    for (size_t i = b->count; i < padded; i++)
        b->values[i] = 0;
    kernel(b->values, padded);
}

double nnbi_compressed(const nnbi_scaling *s, size_t column, double value) {
    if (s->knee[column] == 0)
        return value;
    double t = asinh((value - s->centre[column]) / s->knee[column]);
    return isinf(t) ? copysign(asinh(DBL_MAX), t) : t;
}

double nnbi_from_network(const nnbi_scaling *s, size_t column, double h) {
    double t = h * s->scale[column] + s->offset[column];
    return s->knee[column] > 0 ? s->centre[column] + s->knee[column] * sinh(t) : t;
}

nnbi_change nnbi_change_in(const nnbi_scaling *s, size_t column, double value) {
    if (s->knee[column] == 0)
        return (nnbi_change){.first = s->inverse[column]};
    double stretch = nnbi_stretch(s, column, value), first = s->inverse[column] / stretch;
    return (nnbi_change){.first = first,
                         .second = -first * ((value - s->centre[column]) / stretch) / stretch};
}

nnbi_change nnbi_change_out(const nnbi_scaling *s, size_t column, double h) {
    double y = nnbi_from_network(s, column, h), scale = s->scale[column];
    if (s->knee[column] == 0)
        return (nnbi_change){.value = y, .first = scale};
    double first = scale * nnbi_stretch(s, column, y);
    return (nnbi_change){y, first, scale * scale * (y - s->centre[column]), scale * scale * first};
}

/* Each value becomes (value - before) · factor + after, in a view's column. */
static inline void store_run(nnb_matrix to, run r, const double *values, double before,
                             double factor, double after) {
    for (size_t i = 0; i < r.rows.count; i++)
        nnbi_set(&to, r.rows.first + i, r.column, (values[i] - before) * factor + after);
}

static void finish_compressing(batch *b, const nnbi_scaling *s, const nnb_matrix *to) {
    apply(b, nnbi_kernels_for(NNB_F64)->asinh);
    const double *values = b->values;
    for (const run *r = b->runs; r < b->runs + b->run_count; values += r++->rows.count)
        store_run(*to, *r, values, s->offset[r->column], s->inverse[r->column], 0);
    b->count = b->run_count = 0;
}

void nnbi_compress_columns(const nnbi_scaling *s, const nnb_matrix *from, const nnbi_rows *rows,
                           nnbi_range columns, nnb_matrix to) {
    const nnb_matrix view = *from; /* which the stores below cannot alias */
    batch b;
    b.count = b.run_count = 0;
    for (const size_t *j = s->compressed; j < s->compressed + s->compressed_count; j++)
        for (size_t t = 0; *j - columns.first < columns.count && t < rows->count;) {
            double *values = b.values + b.count, centre = s->centre[*j], knee = s->knee[*j];
            size_t count = add_run(&b, *j, t, rows->count);
            for (size_t i = 0; i < count; i++)
                values[i] = (nnbi_get(&view, nnbi_row_at(rows, t + i), *j) - centre) / knee;
            t += count;
            if (b.count == BATCH)
                finish_compressing(&b, s, &to);
        }
    finish_compressing(&b, s, &to);
}

static void finish_expanding(batch *b, const nnbi_scaling *s, const nnb_matrix *to) {
    apply(b, nnbi_kernels_for(NNB_F64)->sinh);
    const double *values = b->values;
    for (const run *r = b->runs; r < b->runs + b->run_count; values += r++->rows.count)
        store_run(*to, *r, values, 0, s->knee[r->column], s->centre[r->column]);
    b->count = b->run_count = 0;
}

void nnbi_expand_columns(const nnbi_scaling *s, nnb_matrix from, const nnb_matrix *to,
                         size_t first) {
    batch b;
    b.count = b.run_count = 0;
    for (const size_t *k = s->compressed; k < s->compressed + s->compressed_count; k++)
        for (size_t t = 0; t < from.rows;) {
            double *values = b.values + b.count, scale = s->scale[*k], offset = s->offset[*k];
            size_t count = add_run(&b, *k, first + t, first + from.rows);
            for (size_t i = 0; i < count; i++)
                values[i] = nnbi_get(&from, t + i, *k) * scale + offset;
            t += count;
            if (b.count == BATCH)
                finish_expanding(&b, s, to);
        }
    finish_expanding(&b, s, to);
}
