/* Between the caller's views and tiles or rows: element type, units and layout in one pass.
 * Compiled without fused multiply-adds, so that every path rounds a value in the same way. */
#include "simd/view_vectors.h"

INLINE real scale_in(double value, nnbi_affine change, size_t col) {
    if (change.offset)
        value -= change.offset[col];
    return (real)(change.factor ? value * change.factor[col] : value);
}

INLINE double scale_out(real value, nnbi_affine change, size_t col) {
    return change.factor ? value * change.factor[col] + (change.offset ? change.offset[col] : 0)
                         : value;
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
    /* Many short rows at a time write the tile in order; long ones would be too many streams. */
    enum { BAND = 256 / sizeof(real) };
    const size_t band = cols <= 64 ? BAND : nnbi_per_line(sizeof(real));
    for (size_t first = 0; first < rows->count; first += band) {
        const char *starts[BAND]; /* past the end, the last row again */
        size_t count = nnbi_pad(nnbi_min(band, rows->count - first), sizeof(real));
        for (size_t i = 0; i < count; i++)
            starts[i] =
                nnbi_element(from, nnbi_row_at(rows, nnbi_min(first + i, rows->count - 1)), 0);
        for (size_t col = 0; col < cols; col += LANES) {
            vector_change v;
            change_across(&v, change, col);
            real *to = tile + col * lanes + first;
            for (size_t t = 0; t + LANES <= count; t += LANES)
                if (col + LANES <= cols)
                    load_square(to + t, lanes, starts + t, col * size, type, LANES,
                                changed ? &v : NULL);
                else
                    load_square(to + t, lanes, starts + t, col * size, type, cols - col,
                                changed ? &v : NULL);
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
    const ptrdiff_t row_bytes = to.row_stride * (ptrdiff_t)nnbi_type_size(type);
    for (size_t t = 0; t < rows.count; t += LANES)
        for (size_t col = 0; col < to.cols; col += LANES) {
            size_t cols = nnbi_min(LANES, to.cols - col);
            vec square[LANES];
            vector_change v;
            change_across(&v, change, col);
            turn_units(square, tile + col * lanes + t, cols, lanes);
            char *row = nnbi_element(&to, rows.first + t, col);
            UNROLL for (size_t i = 0; i < LANES; i++, row += row_bytes) {
                if (t + i < rows.count)
                    write_vector(row, type, cols, square[i], changed ? &v : NULL);
            }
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
    for (size_t t = 0; t < lanes; t += LANES)
        for (size_t u = 0; u < nnbi_pad(units, sizeof(real)); u += LANES) {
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
