/* Checking and reading matrix views. */
#ifndef NNBI_VIEW_H
#define NNBI_VIEW_H

#include "base/sizes.h"

#include <nnblas.h>

typedef enum {
    NNBI_READ,
    NNBI_WRITE_WHOLE, /* receives whole numbers: any element type */
    NNBI_WRITE_REAL   /* float or double */
} nnbi_access;

static inline size_t nnbi_type_size(nnb_type type) {
    return type == NNB_F32 || type == NNB_I32 ? 4 : 8;
}

static inline bool nnbi_given(const nnb_matrix *m) {
    return m->data || m->rows || m->cols || m->flags;
}

static inline void *nnbi_element(const nnb_matrix *m, size_t row, size_t col) {
    ptrdiff_t index = (ptrdiff_t)row * m->row_stride + (ptrdiff_t)col * m->col_stride;
    return (char *)m->data + index * (ptrdiff_t)nnbi_type_size(m->type);
}

static inline double nnbi_read(const void *base, size_t index, nnb_type type) {
    switch (type) {
    case NNB_F32:
        return ((const float *)base)[index];
    case NNB_F64:
        return ((const double *)base)[index];
    case NNB_I32:
        return ((const int32_t *)base)[index];
    default:
        return (double)((const int64_t *)base)[index];
    }
}

static inline void nnbi_write(void *base, size_t index, nnb_type type, double value) {
    switch (type) {
    case NNB_F32:
        ((float *)base)[index] = (float)value;
        break;
    case NNB_F64:
        ((double *)base)[index] = value;
        break;
    case NNB_I32:
        ((int32_t *)base)[index] = (int32_t)value;
        break;
    default:
        ((int64_t *)base)[index] = (int64_t)value;
    }
}

static inline double nnbi_get(const nnb_matrix *m, size_t row, size_t col) {
    return nnbi_read(nnbi_element(m, row, col), 0, m->type);
}

static inline void nnbi_set(const nnb_matrix *m, size_t row, size_t col, double value) {
    nnbi_write(nnbi_element(m, row, col), 0, m->type, value);
}

/* Some columns of a checked view that has rows. */
static inline nnb_matrix nnbi_columns(const nnb_matrix *m, nnbi_range columns) {
    nnb_matrix part = *m;
    part.data = nnbi_element(m, 0, columns.first);
    part.cols = columns.count;
    return part;
}

/* A view that is a single row, as a column; any other view as it is. */
static inline nnb_matrix nnbi_as_column(nnb_matrix m) {
    return m.rows == 1 ? nnb_transposed(m) : m;
}

/* Refuses a view that is malformed, is not rows × cols, or does not allow the access. */
nnb_status nnbi_check_view(const nnb_matrix *m, const char *name, size_t rows, size_t cols,
                           nnbi_access access);
/* Refuses two checked views that share a byte. */
nnb_status nnbi_check_apart(const nnb_matrix *a, const char *a_name, const nnb_matrix *b,
                            const char *b_name);
/* Refuses the first element that is NaN or beyond ±limit, by its row and column. */
nnb_status nnbi_check_finite(const nnb_matrix *m, const char *name, double limit);
/* The largest finite value of a floating-point type. */
double nnbi_largest(nnb_type type);
/* to = from, for checked views of one shape. */
void nnbi_copy_view(const nnb_matrix *to, const nnb_matrix *from);

#endif
