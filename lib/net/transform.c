#include "net/transform.h"

#include <float.h>

/* Values wait here, from any columns, until they fill some vectors. */
enum { BATCH = 64 };

typedef struct {
    _Alignas(NNBI_CACHE_LINE) double values[BATCH];
    size_t rows[BATCH], columns[BATCH], count;
} batch;

static bool is_full_with(batch *b, size_t row, size_t column, double value) {
    b->rows[b->count] = row;
    b->columns[b->count] = column;
    b->values[b->count] = value;
    return ++b->count == BATCH;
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

static void finish_compressing(batch *b, const nnbi_scaling *s, const nnb_matrix *to) {
    apply(b, nnbi_kernels_for(NNB_F64)->asinh);
    for (size_t i = 0; i < b->count; i++) {
        size_t j = b->columns[i];
        nnbi_set(to, b->rows[i], j, (b->values[i] - s->offset[j]) * s->inverse[j]);
    }
    b->count = 0;
}

void nnbi_compress_columns(const nnbi_scaling *s, const nnb_matrix *from, const nnbi_rows *rows,
                           nnbi_range columns, nnb_matrix to) {
    batch b;
    b.count = 0;
    for (const size_t *j = s->compressed; j < s->compressed + s->compressed_count; j++)
        for (size_t t = 0; *j - columns.first < columns.count && t < rows->count; t++) {
            double value = nnbi_get(from, nnbi_row_at(rows, t), *j);
            if (is_full_with(&b, t, *j, (value - s->centre[*j]) / s->knee[*j]))
                finish_compressing(&b, s, &to);
        }
    finish_compressing(&b, s, &to);
}

static void finish_expanding(batch *b, const nnbi_scaling *s, const nnb_matrix *to) {
    apply(b, nnbi_kernels_for(NNB_F64)->sinh);
    for (size_t i = 0; i < b->count; i++) {
        size_t k = b->columns[i];
        nnbi_set(to, b->rows[i], k, s->centre[k] + s->knee[k] * b->values[i]);
    }
    b->count = 0;
}

void nnbi_expand_columns(const nnbi_scaling *s, nnb_matrix from, const nnb_matrix *to,
                         size_t first) {
    batch b;
    b.count = 0;
    for (const size_t *k = s->compressed; k < s->compressed + s->compressed_count; k++)
        for (size_t t = 0; t < from.rows; t++)
            if (is_full_with(&b, first + t, *k,
                             nnbi_get(&from, t, *k) * s->scale[*k] + s->offset[*k]))
                finish_expanding(&b, s, to);
    finish_expanding(&b, s, to);
}
