/* Between the caller's views and tiles or rows: element type, units and layout in one pass.
 * Compiled without fused multiply-adds, so that every path rounds a value in the same way. */
#include "base/view.h"
#include "simd/vector.h"

/* The change of units for one vector: of consecutive columns, or of one column in every lane. */
typedef struct {
    doubles offset, factor;
} vector_change;

INLINE void change_across(vector_change *v, nnbi_affine change, size_t col) {
    *v = (vector_change){{0}, {0}};
    if (change.offset)
        memcpy(&v->offset, change.offset + col, sizeof v->offset);
    if (change.factor)
        memcpy(&v->factor, change.factor + col, sizeof v->factor);
}

INLINE void change_down(vector_change *v, nnbi_affine change, size_t col) {
    double offset = change.offset ? change.offset[col] : 0;
    double factor = change.factor ? change.factor[col] : 1;
    *v = (vector_change){{EACH_LANE(SAME_VALUE, offset)}, {EACH_LANE(SAME_VALUE, factor)}};
}

/* Reads `count` ≤ LANES adjacent elements. `change` may be NULL. */
INLINE vec read_vector(const void *from, nnb_type type, size_t count, const vector_change *change) {
    doubles wide;
    if (type == NNB_F32) {
        floats narrow;
        load_part(&narrow, sizeof narrow, from, count * sizeof(float));
        if (!change)
            return __builtin_convertvector(narrow, vec);
        wide = __builtin_convertvector(narrow, doubles);
    } else {
        load_part(&wide, sizeof wide, from, count * sizeof(double));
    }
    if (change)
        wide = (wide - change->offset) * change->factor;
    return __builtin_convertvector(wide, vec);
}

INLINE void write_vector(void *to, nnb_type type, size_t count, vec v,
                         const vector_change *change) {
    doubles wide = __builtin_convertvector(v, doubles);
    if (change)
        wide = wide * change->factor + change->offset;
    if (type == NNB_F32) {
        floats narrow =
            change ? __builtin_convertvector(wide, floats) : __builtin_convertvector(v, floats);
        store_part(to, count * sizeof(float), &narrow, sizeof narrow);
    } else {
        store_part(to, count * sizeof(double), &wide, sizeof wide);
    }
}

INLINE real scale_in(double value, nnbi_affine change, size_t col) {
    if (change.offset)
        value -= change.offset[col];
    return (real)(change.factor ? value * change.factor[col] : value);
}

INLINE double scale_out(real value, nnbi_affine change, size_t col) {
    return change.factor ? value * change.factor[col] + (change.offset ? change.offset[col] : 0)
                         : value;
}

/* Whether rows are runs that are worth a vector. */
INLINE bool has_runs(const nnb_matrix *m) {
    return m->type <= NNB_F64 && m->col_stride == 1 && m->cols > 2;
}

INLINE bool has_column_runs(const nnb_matrix *m) {
    return m->type <= NNB_F64 && m->row_stride == 1;
}

/* LANES rows by `cols` columns, turned in registers. */
INLINE void load_square(real *tile, size_t lanes, const char *const *rows, size_t offset,
                        nnb_type type, size_t cols, const vector_change *change) {
    vec square[LANES];
    UNROLL for (int i = 0; i < LANES; i++) {
        square[i] = read_vector(rows[i] + offset, type, cols, change);
    }
    transpose_square(square);
    UNROLL for (size_t j = 0; j < LANES; j++) {
        if (j < cols)
            store(tile + j * lanes, square[j]);
    }
}

/* Inlined for each element type, with and without a change of units. */
INLINE void load_runs(real *tile, size_t lanes, const nnb_matrix *from, const nnbi_rows *rows,
                      nnbi_affine change, nnb_type type, bool changed) {
    const size_t cols = from->cols, size = nnbi_type_size(type);
    for (size_t t = 0; t < rows->count; t += LANES) {
        const char *starts[LANES]; /* past the end, the last row again */
        for (size_t i = 0; i < LANES; i++)
            starts[i] = nnbi_element(from, nnbi_row_at(rows, nnbi_min(t + i, rows->count - 1)), 0);
        for (size_t col = 0; col < cols; col += LANES) {
            vector_change v;
            change_across(&v, change, col);
            real *to = tile + col * lanes + t;
            if (col + LANES <= cols)
                load_square(to, lanes, starts, col * size, type, LANES, changed ? &v : NULL);
            else
                load_square(to, lanes, starts, col * size, type, cols - col, changed ? &v : NULL);
        }
    }
}

static void load_column_runs(real *tile, size_t lanes, const nnb_matrix *from,
                             const nnbi_rows *rows, nnbi_affine change) {
    for (size_t col = 0; col < from->cols; col++) {
        vector_change v;
        change_down(&v, change, col);
        for (size_t t = 0; t < rows->count; t += LANES)
            store(tile + col * lanes + t,
                  read_vector(nnbi_element(from, rows->first + t, col), from->type,
                              nnbi_min(LANES, rows->count - t), change.factor ? &v : NULL));
    }
}

static void load_elements(real *tile, size_t lanes, nnb_matrix from, nnbi_rows rows,
                          nnbi_affine change) {
    for (size_t col = 0; col < from.cols; col++)
        for (size_t t = 0; t < rows.count; t++)
            tile[col * lanes + t] =
                scale_in(nnbi_get(&from, nnbi_row_at(&rows, t), col), change, col);
}

void VARIANT(load_tile)(void *tile, size_t lanes, const nnb_matrix *from, const nnbi_rows *rows,
                        nnbi_affine change) {
    if (has_runs(from) && from->type == NNB_F32 && change.factor)
        load_runs(tile, lanes, from, rows, change, NNB_F32, true);
    else if (has_runs(from) && from->type == NNB_F32)
        load_runs(tile, lanes, from, rows, change, NNB_F32, false);
    else if (has_runs(from) && change.factor)
        load_runs(tile, lanes, from, rows, change, NNB_F64, true);
    else if (has_runs(from))
        load_runs(tile, lanes, from, rows, change, NNB_F64, false);
    else if (has_column_runs(from) && !rows->index)
        load_column_runs(tile, lanes, from, rows, change);
    else
        load_elements(tile, lanes, *from, *rows, change);

    for (size_t t = rows->count / LANES * LANES; t < lanes; t += LANES) {
        mask kept = first_lanes(rows->count - nnbi_min(t, rows->count));
        for (real *v = (real *)tile + t; v < (real *)tile + from->cols * lanes; v += lanes)
            store(v, choose(kept, load(v), splat(0)));
    }
}

/* square[i] = lane i of `units` units of a tile, then zeros. */
INLINE void turn_units(vec square[LANES], const real *tile, size_t units, size_t lanes) {
    UNROLL for (size_t j = 0; j < LANES; j++) {
        square[j] = j < units ? load(tile + j * lanes) : splat(0);
    }
    transpose_square(square);
}

INLINE void store_runs(nnb_matrix to, nnbi_range rows, const real *tile, size_t lanes,
                       nnbi_affine change, nnb_type type, bool changed) {
    to.type = type;
    for (size_t t = 0; t < rows.count; t += LANES)
        for (size_t col = 0; col < to.cols; col += LANES) {
            size_t cols = nnbi_min(LANES, to.cols - col);
            vec square[LANES];
            vector_change v;
            change_across(&v, change, col);
            turn_units(square, tile + col * lanes + t, cols, lanes);
            for (size_t i = 0; i < nnbi_min(LANES, rows.count - t); i++)
                write_vector(nnbi_element(&to, rows.first + t + i, col), type, cols, square[i],
                             changed ? &v : NULL);
        }
}

static void store_columns(nnb_matrix to, nnbi_range rows, const real *tile, size_t lanes,
                          nnbi_affine change) {
    for (size_t col = 0; col < to.cols; col++, tile += lanes) {
        vector_change v;
        change_down(&v, change, col);
        if (has_column_runs(&to))
            for (size_t t = 0; t < rows.count; t += LANES)
                write_vector(nnbi_element(&to, rows.first + t, col), to.type,
                             nnbi_min(LANES, rows.count - t), load(tile + t),
                             change.factor ? &v : NULL);
        else
            for (size_t t = 0; t < rows.count; t++)
                nnbi_set(&to, rows.first + t, col, scale_out(tile[t], change, col));
    }
}

void VARIANT(store_tile)(const nnb_matrix *to, nnbi_range rows, const void *tile, size_t lanes,
                         nnbi_affine change) {
    if (!has_runs(to))
        store_columns(*to, rows, tile, lanes, change);
    else if (to->type == NNB_F32 && change.factor)
        store_runs(*to, rows, tile, lanes, change, NNB_F32, true);
    else if (to->type == NNB_F32)
        store_runs(*to, rows, tile, lanes, change, NNB_F32, false);
    else if (change.factor)
        store_runs(*to, rows, tile, lanes, change, NNB_F64, true);
    else
        store_runs(*to, rows, tile, lanes, change, NNB_F64, false);
}

void VARIANT(load_row)(void *row, const nnb_matrix *from, size_t index, nnbi_affine change) {
    const nnb_matrix m = *from;
    if (!has_runs(&m)) {
        for (size_t col = 0; col < m.cols; col++)
            ((real *)row)[col] = scale_in(nnbi_get(&m, index, col), change, col);
        return;
    }
    for (size_t col = 0; col < m.cols; col += LANES) {
        vector_change v;
        change_across(&v, change, col);
        store((real *)row + col,
              read_vector(nnbi_element(&m, index, col), m.type, nnbi_min(LANES, m.cols - col),
                          change.factor ? &v : NULL));
    }
}

void VARIANT(store_row)(const nnb_matrix *to, size_t index, const void *row, nnbi_affine change) {
    const nnb_matrix m = *to;
    if (!has_runs(&m)) {
        for (size_t col = 0; col < m.cols; col++)
            nnbi_set(&m, index, col, scale_out(((const real *)row)[col], change, col));
        return;
    }
    for (size_t col = 0; col < m.cols; col += LANES) {
        vector_change v;
        change_across(&v, change, col);
        write_vector(nnbi_element(&m, index, col), m.type, nnbi_min(LANES, m.cols - col),
                     load((const real *)row + col), change.factor ? &v : NULL);
    }
}

void VARIANT(transpose)(void *to, size_t stride, const void *tile, size_t units, size_t lanes) {
    for (size_t u = 0; u < nnbi_pad(units, sizeof(real)); u += LANES)
        for (size_t t = 0; t < lanes; t += LANES) {
            const real *from = (const real *)tile + nnbi_min(u, units) * lanes + t;
            vec square[LANES];
            if (u + LANES <= units)
                turn_units(square, from, LANES, lanes);
            else
                turn_units(square, from, units - nnbi_min(u, units), lanes);
            UNROLL for (size_t i = 0; i < LANES; i++) {
                store((real *)to + (t + i) * stride + u, square[i]);
            }
        }
}

/* LANES columns of one row, in any layout. */
INLINE vec read_columns(const nnb_matrix *m, size_t row, size_t col, size_t count) {
    if (has_runs(m))
        return read_vector(nnbi_element(m, row, col), m->type, count, NULL);
    vec v = {0};
    for (size_t j = 0; j < count; j++)
        v[j] = (real)nnbi_get(m, row, col + j);
    return v;
}

void VARIANT(summarise)(const nnbi_summary *summary, const nnb_matrix *from, const nnbi_rows *rows,
                        const nnb_matrix *weights, nnbi_affine change) {
    const nnb_matrix m = *from;
    for (size_t col = 0; col < m.cols; col += LANES) {
        size_t count = nnbi_min(LANES, m.cols - col);
        vec lowest = splat(INFINITY), highest = -lowest, probe = {0};
        doubles sum = {0}, squares = {0};
        vector_change v;
        change_across(&v, change, col);
        for (size_t i = 0; i < rows->count; i++) {
            size_t row = nnbi_row_at(rows, i);
            vec x = read_columns(&m, row, col, count);
            if (change.factor) {
                doubles scaled = (__builtin_convertvector(x, doubles) - v.offset) * v.factor;
                doubles weighted = weights ? scaled * nnbi_get(weights, row, 0) : scaled;
                sum += weighted;
                squares += weighted * scaled;
            } else {
                lowest = lesser(x, lowest);
                highest = greater(x, highest);
                probe += x * 0;
            }
        }
        for (size_t j = 0; j < count; j++) {
            if (lowest[j] < summary->lowest[col + j])
                summary->lowest[col + j] = lowest[j];
            if (highest[j] > summary->highest[col + j])
                summary->highest[col + j] = highest[j];
            summary->sum[col + j] += sum[j] + probe[j];
            summary->squares[col + j] += squares[j];
        }
    }
}
