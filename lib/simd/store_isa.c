/* From tiles or rows to the caller's views, as load_isa.c goes the other way; and a tile turned. */
#include "simd/view_vectors.h"

INLINE double scale_out(real value, nnbi_affine change, size_t col) {
    if (!change.factor)
        return value;
    return value * change.factor[col] + (change.offset ? change.offset[col] : 0);
}

/* square[i] = lane i of `units` units of a tile, then zeros. `change` may be NULL. */
INLINE void turn_units(vec square[LANES], const real *tile, size_t units, size_t lanes,
                       const nnbi_affine *change) {
    UNROLL for (size_t j = 0; j < LANES; j++) {
        square[j] = j < units ? load(tile + j * lanes) : splat(0);
        if (change && j < units) {
            vector_change down;
            change_down(&down, *change, j);
            write_vector(&square[j], REAL_TYPE, LANES, square[j], &down);
        }
    }
    transpose_from_leading(square);
}

INLINE void store_squares(const nnb_matrix *to, nnbi_range rows, nnbi_range columns,
                          const real *tile, size_t lanes, nnbi_affine change, form f) {
    const ptrdiff_t row_bytes = to->row_stride * (ptrdiff_t)nnbi_type_size(f.type);
    const size_t cols = nnbi_min(columns.count, f.most);
    vector_change across;
    change = nnbi_from_column(change, columns.first);
    change_across(&across, change, 0);
    for (size_t t = 0; t < rows.count; t += LANES) {
        vec square[LANES];
        turn_units(square, tile + columns.first * lanes + t, cols, lanes,
                   f.changed && !changes_rows(f) ? &change : NULL);
        char *row = nnbi_element(to, rows.first + t, columns.first);
        UNROLL for (size_t i = 0; i < LANES; i++, row += row_bytes) {
            if (t + i < rows.count)
                write_vector(row, f.type, cols, square[i], changes_rows(f) ? &across : NULL);
        }
    }
}

INLINE void store_runs(nnb_matrix to, nnbi_range rows, const real *tile, size_t lanes,
                       nnbi_affine change, nnb_type type, bool changed) {
    const size_t whole = to.cols / LANES * LANES;
    for (size_t t = 0; t < rows.count; t += PER_LINE) {
        nnbi_range band = {rows.first + t, nnbi_min(PER_LINE, rows.count - t)};
        for (size_t col = 0; col < whole; col += LANES)
            store_squares(&to, band, (nnbi_range){col, LANES}, tile + t, lanes, change,
                          (form){type, changed, LANES});
    }
    nnbi_range rest = {whole, to.cols - whole};
    FOR_LEFTOVER_COLUMNS(store_squares, rest.count, type, changed, &to, rows, rest, tile, lanes,
                         change);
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
    NNBI_ASSERT(is_whole(tile, lanes) && rows.count <= lanes);
    if (has_runs(to))
        FOR_TYPE_AND_CHANGE(store_runs, to, change, *to, rows, tile, lanes, change);
    else
        store_columns(*to, rows, tile, lanes, change);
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

/* Whole cache lines at a time, on both sides: with long strides few of them stay in cache. */
void VARIANT(transpose)(void *to, size_t stride, const void *tile, size_t units, size_t lanes) {
    NNBI_ASSERT(is_whole(tile, lanes) && is_whole(to, stride) && units <= stride);
    for (size_t band = 0; band < lanes; band += PER_LINE)
        for (size_t u = 0; u < nnbi_pad(units, sizeof(real)); u += LANES)
            for (size_t t = band; t < band + PER_LINE; t += LANES) {
                const real *from = (const real *)tile + nnbi_min(u, units) * lanes + t;
                vec square[LANES];
                if (u + LANES <= units)
                    turn_units(square, from, LANES, lanes, NULL);
                else
                    turn_units(square, from, units - nnbi_min(u, units), lanes, NULL);
                UNROLL for (size_t i = 0; i < LANES; i++) {
                    store((real *)to + (t + i) * stride + u, square[i]);
                }
            }
}
