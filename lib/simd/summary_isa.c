/* The range and moments of a view's columns. */
#include "simd/view_vectors.h"

typedef struct {
    vec lowest, highest, probe; /* the probe turns NaN where a value is not finite */
    doubles sum, squares;
} figures;

INLINE void start_figures(figures *f) {
    *f = (figures){.lowest = splat(INFINITY), .highest = splat(-INFINITY)};
}

/* Takes moments if there is a change of units, and otherwise the range. */
INLINE void add_figures(figures *f, vec x, const vector_change *change, double weight) {
    if (change) {
        doubles scaled = (__builtin_convertvector(x, doubles) - change->offset) * change->factor;
        f->sum += weight * scaled;
        f->squares += weight * scaled * scaled;
    } else {
        f->lowest = lesser(x, f->lowest);
        f->highest = greater(x, f->highest);
        f->probe += x * 0;
    }
}

/* Lane i goes to column first + i · step. */
INLINE void merge_figures(nnbi_summary to, const figures *f, size_t first, size_t step,
                          bool moments) {
    for (size_t i = 0, j = first; moments && i < LANES; i++, j += step) {
        to.sum[j] += f->sum[i];
        to.squares[j] += f->squares[i];
    }
    double *restrict lowest = to.lowest, *restrict highest = to.highest, *restrict sum = to.sum;
    for (size_t i = 0, j = first; !moments && i < LANES; i++, j += step) {
        lowest[j] = f->lowest[i] < lowest[j] ? f->lowest[i] : lowest[j];
        highest[j] = f->highest[i] > highest[j] ? f->highest[i] : highest[j];
        sum[j] += f->probe[i];
    }
}

/* A vector holds neighbouring columns. The summary's padding takes the lanes past the last. */
INLINE void summarise_across(nnbi_summary to, nnb_matrix m, nnbi_rows rows,
                             const nnb_matrix *weights, nnbi_affine change, bool runs,
                             bool moments) {
    for (size_t col = 0; col < m.cols; col += LANES) {
        size_t count = nnbi_min(LANES, m.cols - col);
        vector_change v;
        figures f;
        change_across(&v, change, col);
        start_figures(&f);
        for (size_t i = 0; i < rows.count; i++) {
            size_t row = nnbi_row_at(&rows, i);
            vec x =
                runs ? read_vector(nnbi_element(&m, row, col), REAL_TYPE, count, NULL) : splat(0);
            for (size_t j = 0; !runs && j < count; j++)
                x = choose(first_lanes(j), x, splat((real)nnbi_get(&m, row, col + j)));
            add_figures(&f, x, moments ? &v : NULL,
                        moments && weights ? nnbi_get(weights, row, 0) : 1);
        }
        merge_figures(to, &f, col, 1, moments);
    }
}

/* A vector holds neighbouring rows, of which there are whole vectors. */
INLINE void summarise_down(nnbi_summary to, nnb_matrix m, nnbi_range rows, nnbi_affine change,
                           bool moments) {
    for (size_t col = 0; col < m.cols; col++) {
        const real *column = nnbi_element(&m, rows.first, col);
        vector_change v;
        figures f;
        change_down(&v, change, col);
        start_figures(&f);
        for (size_t i = 0; i < rows.count; i += LANES)
            add_figures(&f, load(column + i), moments ? &v : NULL, 1);
        merge_figures(to, &f, col, 0, moments);
    }
}

INLINE void summarise(nnbi_summary to, nnb_matrix m, nnbi_rows rows, const nnb_matrix *weights,
                      nnbi_affine change, bool moments) {
    if (m.type == REAL_TYPE && m.row_stride == 1 && !rows.index && !(moments && weights) &&
        rows.count >= LANES) {
        size_t whole = rows.count / LANES * LANES;
        summarise_down(to, m, (nnbi_range){rows.first, whole}, change, moments);
        rows = (nnbi_rows){NULL, rows.first + whole, rows.count - whole};
    }
    size_t step = nnbi_max(16, 4096 / m.cols); /* rows that stay in cache while the columns pass */
    for (size_t done = 0; done < rows.count; done += step) {
        nnbi_rows part = {rows.index, rows.first + done, nnbi_min(step, rows.count - done)};
        if (m.type == REAL_TYPE && m.col_stride == 1)
            summarise_across(to, m, part, weights, change, true, moments);
        else
            summarise_across(to, m, part, weights, change, false, moments);
    }
}

void VARIANT(summarise)(const nnbi_summary *summary, const nnb_matrix *from, const nnbi_rows *rows,
                        const nnb_matrix *weights, nnbi_affine change) {
    if (change.factor)
        summarise(*summary, *from, *rows, weights, change, true);
    else
        summarise(*summary, *from, *rows, weights, change, false);
}

bool VARIANT(is_within)(const nnb_matrix *m, const void *lowest, const void *highest) {
    const real *low = lowest, *high = highest;
    vec outside = {0}; /* turns infinite */
    for (size_t i = 0; i < m->rows; i++) {
        for (size_t j = 0; has_runs(m) && j < m->cols; j += LANES) {
            vec x = read_vector(nnbi_element(m, i, j), m->type, nnbi_min(LANES, m->cols - j), NULL);
            outside =
                choose((x >= load(low + j)) & (x <= load(high + j)), outside, splat(INFINITY));
        }
        for (size_t j = 0; !has_runs(m) && j < m->cols; j++)
            if (!(nnbi_get(m, i, j) >= low[j] && nnbi_get(m, i, j) <= high[j]))
                return false;
    }
    return all_finite(outside);
}
