#include "base/view.h"

#include "base/error.h"
#include "base/sizes.h"

#include <float.h>
#include <math.h>

nnb_matrix nnb_view(const void *data, nnb_type type, size_t rows, size_t cols, ptrdiff_t row_stride,
                    ptrdiff_t col_stride, unsigned flags) {
    return (nnb_matrix){(void *)data, type, rows, cols, row_stride, col_stride, flags};
}

nnb_matrix nnb_transposed(nnb_matrix m) {
    return (nnb_matrix){m.data, m.type, m.cols, m.rows, m.col_stride, m.row_stride, m.flags};
}

static size_t magnitude(ptrdiff_t stride) {
    return stride < 0 ? -(size_t)stride : (size_t)stride;
}

/* Elements from the first to the last of `count`, `stride` apart. */
static size_t reach(size_t count, ptrdiff_t stride) {
    return nnbi_times(count - 1, magnitude(stride));
}

/* Whether the offsets of a view with elements fit in a ptrdiff_t, with room to add them. */
static bool addressable(const nnb_matrix *m) {
    size_t extent = nnbi_plus(reach(m->rows, m->row_stride), reach(m->cols, m->col_stride));
    return (extent | m->rows) < PTRDIFF_MAX / 64;
}

nnb_matrix nnb_block(nnb_matrix m, size_t row, size_t col, size_t rows, size_t cols) {
    if (row > m.rows || rows > m.rows - row || col > m.cols || cols > m.cols - col ||
        (rows && cols && !addressable(&m)))
        m.flags |= NNB_OUT_OF_RANGE;
    else if (m.data && rows && cols)
        m.data = nnbi_element(&m, row, col);
    m.rows = rows;
    m.cols = cols;
    return m;
}

static bool elements_distinct(const nnb_matrix *m) {
    return (m->rows == 1 || m->row_stride != 0) && (m->cols == 1 || m->col_stride != 0) &&
           (m->rows == 1 || m->cols == 1 ||
            magnitude(m->row_stride) > reach(m->cols, m->col_stride) ||
            magnitude(m->col_stride) > reach(m->rows, m->row_stride));
}

nnb_status nnbi_check_view(const nnb_matrix *m, const char *name, size_t rows, size_t cols,
                           nnbi_access access) {
    if (m->flags & NNB_OUT_OF_RANGE)
        return NNBI_FAIL(NNB_BAD_ARGUMENT, "%s is a block that lies outside its matrix", name);
    if (m->type < NNB_F32 || m->type > NNB_I64)
        return NNBI_FAIL(NNB_BAD_ARGUMENT,
                         "%s has no element type: it is not a view from nnb_rows, or is a Fortran "
                         "array of a type or form that cannot be used",
                         name);
    if (m->cols != cols)
        return NNBI_FAIL(NNB_BAD_ARGUMENT, "%s has %zu columns; the model takes %zu", name, m->cols,
                         cols);
    if (m->rows != rows)
        return NNBI_FAIL(NNB_BAD_ARGUMENT, "%s has %zu rows; it needs %zu", name, m->rows, rows);
    if (rows == 0)
        return NNB_OK;
    if (!m->data)
        return NNBI_FAIL(NNB_BAD_ARGUMENT, "the data of %s is NULL", name);
    if (!addressable(m))
        return NNBI_FAIL(NNB_TOO_LARGE, "the size of %s overflows: %zu rows of %zu", name, rows,
                         cols);
    if (access == NNBI_READ)
        return NNB_OK;
    if (m->flags & NNB_READ_ONLY)
        return NNBI_FAIL(NNB_BAD_ARGUMENT, "%s is an output, but views const data", name);
    if (access == NNBI_WRITE_REAL && m->type > NNB_F64)
        return NNBI_FAIL(NNB_BAD_ARGUMENT, "%s holds integers; it must be float or double", name);
    if (!elements_distinct(m))
        return NNBI_FAIL(NNB_BAD_ARGUMENT, "%s is an output, but its strides %td and %td overlap",
                         name, m->row_stride, m->col_stride);
    return NNB_OK;
}

/* `count` runs of `length` bytes, `period` apart, from the lowest address up. */
typedef struct {
    int64_t start, length, period, count;
} comb;

static comb comb_of(const nnb_matrix *m, size_t col, size_t cols) {
    int64_t size = (int64_t)nnbi_type_size(m->type);
    size_t first_col = m->col_stride < 0 ? col + cols - 1 : col;
    void *lowest = nnbi_element(m, m->row_stride < 0 ? m->rows - 1 : 0, first_col);
    return (comb){(int64_t)((uintptr_t)lowest & UINT64_MAX >> 8), /* without a pointer tag */
                  ((int64_t)reach(cols, m->col_stride) + 1) * size,
                  m->rows > 1 ? (int64_t)magnitude(m->row_stride) * size : 0, (int64_t)m->rows};
}

static int64_t end_of(comb c) {
    return c.start + (c.count - 1) * c.period + c.length;
}

static bool run_meets(int64_t start, int64_t length, comb c) {
    if (start >= end_of(c) || start + length <= c.start)
        return false;
    if (c.period == 0 || start < c.start + c.length)
        return true;
    int64_t next = (start - c.start - c.length) / c.period + 1; /* first to end after `start` */
    return c.start + next * c.period < start + length;
}

static bool combs_meet(comb a, comb b) {
    if (a.period == b.period) { /* only the distance between the runs' numbers matters */
        b.start -= (a.count - 1) * a.period;
        b.count += a.count - 1;
        a.count = 1;
    }
    for (int64_t i = 0; i < a.count; i++)
        if (run_meets(a.start + i * a.period, a.length, b))
            return true;
    return false;
}

/* Turns a view so that its rows are runs, if they can be; returns the columns in a run. */
static size_t orient(nnb_matrix *m) {
    if (magnitude(m->col_stride) != 1 && magnitude(m->row_stride) == 1)
        *m = nnb_transposed(*m);
    return magnitude(m->col_stride) == 1 ? m->cols : 1;
}

static bool views_meet(nnb_matrix a, nnb_matrix b) {
    size_t a_run = orient(&a), b_run = orient(&b);
    for (size_t i = 0; i < a.cols; i += a_run)
        for (size_t j = 0; j < b.cols; j += b_run)
            if (combs_meet(comb_of(&a, i, a_run), comb_of(&b, j, b_run)))
                return true;
    return false;
}

nnb_status nnbi_check_apart(const nnb_matrix *a, const char *a_name, const nnb_matrix *b,
                            const char *b_name) {
    if (!a->rows || !b->rows)
        return NNB_OK;
    comb all_a = comb_of(a, 0, a->cols), all_b = comb_of(b, 0, b->cols);
    if (end_of(all_a) <= all_b.start || end_of(all_b) <= all_a.start || !views_meet(*a, *b))
        return NNB_OK;
    return NNBI_FAIL(NNB_BAD_ARGUMENT, "%s and %s share elements", a_name, b_name);
}

static const char *kind_of_excess(double value) {
    if (isnan(value))
        return "NaN";
    return isinf(value) ? "an infinity" : "a value too large for float";
}

nnb_status nnbi_check_finite(const nnb_matrix *m, const char *name, double limit) {
    for (size_t i = 0; i < m->rows; i++)
        for (size_t j = 0; j < m->cols; j++) {
            double value = nnbi_get(m, i, j);
            if (!islessequal(fabs(value), limit))
                return NNBI_FAIL(NNB_BAD_DATA, "%s has %s at row %zu, column %zu (from 0)", name,
                                 kind_of_excess(value), i, j);
        }
    return NNB_OK;
}

double nnbi_largest(nnb_type type) {
    return type == NNB_F32 ? FLT_MAX : DBL_MAX;
}

/* In square blocks, so that a transposing copy stays in cache. */
[[gnu::always_inline]] static inline void copy_as(nnb_matrix t, nnb_type to_type, nnb_matrix f,
                                                  nnb_type from_type) {
    enum { BLOCK = 16 };
    t.type = to_type;
    f.type = from_type;
    for (size_t row = 0; row < f.rows; row += BLOCK)
        for (size_t col = 0; col < f.cols; col += BLOCK)
            for (size_t i = row; i < nnbi_min(row + BLOCK, f.rows); i++)
                for (size_t j = col; j < nnbi_min(col + BLOCK, f.cols); j++)
                    nnbi_set(&t, i, j, nnbi_get(&f, i, j));
}

void nnbi_copy_view(const nnb_matrix *to, const nnb_matrix *from) {
    if (to->type == NNB_F64 && from->type == NNB_F64)
        copy_as(*to, NNB_F64, *from, NNB_F64);
    else if (to->type == NNB_F32 && from->type == NNB_F32)
        copy_as(*to, NNB_F32, *from, NNB_F32);
    else
        copy_as(*to, to->type, *from, from->type);
}
