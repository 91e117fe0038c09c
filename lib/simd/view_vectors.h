/* Vectors from and to the caller's views, in either floating-point type. */
#ifndef NNBI_VIEW_VECTORS_H
#define NNBI_VIEW_VECTORS_H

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

/* What a kernel is inlined for. */
typedef struct {
    nnb_type type; /* of the view */
    bool changed;  /* in units */
    size_t most;   /* columns of a square */
} form;

/* Calls an inlined kernel with its last two arguments, the view's type and whether units change,
 * as constants. */
#define FOR_TYPE_AND_CHANGE(kernel, view, change, ...)                                             \
    do {                                                                                           \
        if ((view)->type == NNB_F32 && (change).factor)                                            \
            kernel(__VA_ARGS__, NNB_F32, true);                                                    \
        else if ((view)->type == NNB_F32)                                                          \
            kernel(__VA_ARGS__, NNB_F32, false);                                                   \
        else if ((change).factor)                                                                  \
            kernel(__VA_ARGS__, NNB_F64, true);                                                    \
        else                                                                                       \
            kernel(__VA_ARGS__, NNB_F64, false);                                                   \
    } while (0)

/* Calls an inlined kernel with its last argument the narrowest form that holds `count` < LANES
 * columns. */
#define FOR_LEFTOVER_COLUMNS(kernel, count, type, changed, ...)                                    \
    do {                                                                                           \
        if ((count) > LANES / 2)                                                                   \
            kernel(__VA_ARGS__, (form){type, changed, LANES - 1});                                 \
        else if ((count) > BLOCK)                                                                  \
            kernel(__VA_ARGS__, (form){type, changed, LANES / 2});                                 \
        else if ((count) > 0)                                                                      \
            kernel(__VA_ARGS__, (form){type, changed, BLOCK});                                     \
    } while (0)

/* Units change column by column, unless the view's doubles would lose digits on the way. */
INLINE bool changes_rows(form f) {
    return f.changed && nnbi_type_size(f.type) > sizeof(real);
}

/* Whether rows are runs that are worth a vector. */
INLINE bool has_runs(const nnb_matrix *m) {
    return m->type <= NNB_F64 && m->col_stride == 1 && m->cols > 2;
}

INLINE bool has_column_runs(const nnb_matrix *m) {
    return m->type <= NNB_F64 && m->row_stride == 1;
}

#endif
