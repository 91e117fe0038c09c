/* From the caller's views to tiles or rows: element type, units and layout in one pass.
 * Compiled without fused multiply-adds, so that every path rounds a value in the same way. */
#include "simd/view_vectors.h"

enum { BAND = 256 / sizeof(real) }; /* rows whose addresses are worked out together */

INLINE real scale_in(double value, nnbi_affine change, size_t col) {
    if (change.offset)
        value -= change.offset[col];
    return (real)(change.factor ? value * change.factor[col] : value);
}

/* `columns` of the tile's `count` rows, a square at a time, turned in registers. */
INLINE void load_squares(real *tile, size_t lanes, const char *const *rows, size_t count,
                         nnbi_range columns, nnbi_affine change, form f) {
    const size_t offset = columns.first * nnbi_type_size(f.type);
    const size_t cols = nnbi_min(columns.count, f.most);
    vector_change across, down;
    change_across(&across, change, columns.first);
    for (size_t t = 0; t < count; t += LANES) {
        vec square[LANES];
        UNROLL for (size_t i = 0; i < LANES; i++) {
            square[i] =
                read_vector(rows[t + i] + offset, f.type, cols, changes_rows(f) ? &across : NULL);
        }
        transpose_to_leading(square);
        real *to = tile + columns.first * lanes + t;
        UNROLL for (size_t j = 0; j < f.most; j++, to += lanes) {
            if (j >= cols)
                break;
            if (f.changed && !changes_rows(f)) {
                change_down(&down, change, columns.first + j);
                square[j] = read_vector(&square[j], REAL_TYPE, LANES, &down);
            }
            store(to, square[j]);
        }
    }
}

INLINE void load_runs(real *tile, size_t lanes, const nnb_matrix *from, const nnbi_rows *rows,
                      nnbi_affine change, nnb_type type, bool changed) {
    const size_t cols = from->cols, whole = cols / LANES * LANES;
    /* Many short rows at a time write the tile in order; long ones would be too many streams. */
    const size_t band = cols <= 64 ? BAND : nnbi_per_cache_line(sizeof(real));
    for (size_t first = 0; first < rows->count; first += band) {
        const char *starts[BAND]; /* past the end, the last row again */
        size_t count = nnbi_pad(nnbi_min(band, rows->count - first), sizeof(real));
        for (size_t i = 0; i < count; i++)
            starts[i] =
                nnbi_element(from, nnbi_row_at(rows, nnbi_min(first + i, rows->count - 1)), 0);
        real *to = tile + first;
        for (size_t col = 0; col < whole; col += LANES)
            load_squares(to, lanes, starts, count, (nnbi_range){col, LANES}, change,
                         (form){type, changed, LANES});
        nnbi_range rest = {whole, cols - whole};
        FOR_LEFTOVER_COLUMNS(load_squares, rest.count, type, changed, to, lanes, starts, count,
                             rest, change);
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

/* Inlined for each element type. A short inner loop keeps many cache misses under way. */
INLINE void gather(real *tile, size_t lanes, nnb_matrix from, nnbi_rows rows, nnbi_affine change,
                   nnb_type type) {
    const ptrdiff_t col_bytes = from.col_stride * (ptrdiff_t)nnbi_type_size(type);
    for (size_t first = 0; first < rows.count; first += BAND) {
        const char *starts[BAND];
        size_t count = nnbi_min(BAND, rows.count - first);
        for (size_t t = 0; t < count; t++)
            starts[t] = nnbi_element(&from, nnbi_row_at(&rows, first + t), 0);
        for (size_t col = 0; col < from.cols; col++) {
            for (size_t t = 0; t < count; t++)
                tile[col * lanes + first + t] = scale_in(
                    nnbi_read(starts[t] + (ptrdiff_t)col * col_bytes, 0, type), change, col);
        }
    }
}

static void load_elements(real *tile, size_t lanes, const nnb_matrix *from, const nnbi_rows *rows,
                          nnbi_affine change) {
    if (from->type == NNB_F32)
        gather(tile, lanes, *from, *rows, change, NNB_F32);
    else if (from->type == NNB_F64)
        gather(tile, lanes, *from, *rows, change, NNB_F64);
    else if (from->type == NNB_I32)
        gather(tile, lanes, *from, *rows, change, NNB_I32);
    else
        gather(tile, lanes, *from, *rows, change, NNB_I64);
}

void VARIANT(load_tile)(void *tile, size_t lanes, const nnb_matrix *from, const nnbi_rows *rows,
                        nnbi_affine change) {
    NNBI_ASSERT(is_whole(tile, lanes) && rows->count <= lanes);
    if (has_runs(from))
        FOR_TYPE_AND_CHANGE(load_runs, from, change, tile, lanes, from, rows, change);
    else if (has_column_runs(from) && !rows->index)
        load_column_runs(tile, lanes, from, rows, change);
    else
        load_elements(tile, lanes, from, rows, change);

    for (size_t t = rows->count / LANES * LANES; t < lanes; t += LANES) {
        mask kept = first_lanes(rows->count - nnbi_min(t, rows->count));
        for (real *v = (real *)tile + t; v < (real *)tile + from->cols * lanes; v += lanes)
            store(v, choose(kept, load(v), splat(0)));
    }
}

/* Several rows at a time are several streams from memory, and share each change of units. */
enum { ROW_STREAMS = 8 };

INLINE void copy_band(real *to, size_t stride, const nnb_matrix *from, nnbi_rows rows,
                      nnbi_affine change, nnb_type type, bool changed) {
    const size_t size = nnbi_type_size(type), cols = from->cols;
    const char *starts[ROW_STREAMS];
    UNROLL for (size_t t = 0; t < rows.count; t++) {
        starts[t] = nnbi_element(from, nnbi_row_at(&rows, t), 0);
    }
    vector_change v;
    size_t col = 0;
    for (; col + LANES <= cols; col += LANES) {
        change_across(&v, change, col);
        UNROLL for (size_t t = 0; t < rows.count; t++) {
            store(to + t * stride + col,
                  read_vector(starts[t] + col * size, type, LANES, changed ? &v : NULL));
        }
    }
    for (size_t t = 0; col < cols && t < rows.count; t++) {
        change_across(&v, change, col);
        store(to + t * stride + col,
              read_vector(starts[t] + col * size, type, cols - col, changed ? &v : NULL));
    }
}

INLINE void copy_runs(real *to, size_t stride, nnb_matrix from, nnbi_rows rows, nnbi_affine change,
                      nnb_type type, bool changed) {
    size_t t = 0;
    for (; t + ROW_STREAMS <= rows.count; t += ROW_STREAMS)
        copy_band(to + t * stride, stride, &from,
                  (nnbi_rows){rows.index, rows.first + t, ROW_STREAMS}, change, type, changed);
    for (; t < rows.count; t++)
        copy_band(to + t * stride, stride, &from, (nnbi_rows){rows.index, rows.first + t, 1},
                  change, type, changed);
}

static void copy_elements(real *to, size_t stride, nnb_matrix from, nnbi_rows rows,
                          nnbi_affine change) {
    for (size_t t = 0; t < rows.count; t++)
        for (size_t col = 0, row = nnbi_row_at(&rows, t); col < from.cols; col++)
            to[t * stride + col] = scale_in(nnbi_get(&from, row, col), change, col);
}

void VARIANT(load_rows)(void *to, size_t stride, const nnb_matrix *from, const nnbi_rows *rows,
                        nnbi_affine change) {
    NNBI_ASSERT(is_whole(to, stride) && from->cols <= stride);
    if (has_runs(from))
        FOR_TYPE_AND_CHANGE(copy_runs, from, change, to, stride, *from, *rows, change);
    else
        copy_elements(to, stride, *from, *rows, change);
}
