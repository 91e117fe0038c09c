/* How a table was laid out, as far as that decides how far a new row will be from the known ones.
 * Rows that are nearly the same are one point. An input with few values, each shared by a run of
 * rows, is a setting, and a new row will lie between its levels. */
#ifndef NNBI_DESIGN_H
#define NNBI_DESIGN_H

#include "data/excerpt.h"

enum { NNBI_MOST_SETTINGS = 3 };

typedef struct {
    size_t column;
    size_t count;
    double *levels; /* in order, as nnbi_coordinate gives them: those that can be left out */
} nnbi_setting;

typedef struct {
    size_t inputs;
    double *origins, *spans; /* of each input: its median, and the width of most of its values */
    double cell; /* rows within one such share of every span are one point; 0 for exact copies */
    size_t setting_count;
    nnbi_setting settings[NNBI_MOST_SETTINGS]; /* the most widely spaced first */
} nnbi_design;

/* Rewrites the excerpt's inputs. Near copies are merged only if `fewest_points` remain. The ranks
 * have the same excerpt, and so find the same design. */
nnb_status nnbi_find_design(nnbi_design *design, nnbi_pool *pool, nnbi_excerpt *excerpt,
                            double fewest_points);
/* A value of an input, in its spans from its origin, and rounded to a cell. */
double nnbi_coordinate(const nnbi_design *design, size_t column, double value);
/* The same for all rows of one point. */
uint64_t nnbi_hash_point(const nnbi_design *design, const nnb_matrix *x, size_t row, uint64_t seed);

#endif
