/* Keeping some of a training table's rows out of the fit. */
#include "dataset/dataset.h"
#include "memory.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* A stratum is a class; or all rows, where there are no classes. */
static size_t count_strata(const dataset *d) {
    return classifies(&d->schema) ? target_field(&d->schema, 0)->categories.count : 1;
}

static size_t stratum_of(const dataset *d, size_t i) {
    return classifies(&d->schema) ? (size_t)d->values[i * d->width + d->inputs] : 0;
}

static double *sizes_of_strata(const dataset *d) {
    double *sizes = zeroed(count_strata(d), sizeof *sizes);
    for (size_t i = 0; i < d->rows; i++)
        sizes[stratum_of(d, i)]++;
    return sizes;
}

static size_t move_to_end(dataset *d, const bool *chosen) {
    size_t held = 0, bytes = d->width * sizeof *d->values;
    double *spare = resize(NULL, bytes, 1);
    for (size_t i = d->rows; i-- > 0;) {
        if (!chosen[i])
            continue;
        double *values = d->values + i * d->width;
        double *last = d->values + (d->rows - ++held) * d->width;
        memcpy(spare, last, bytes);
        memmove(last, values, bytes);
        memcpy(values, spare, bytes);
    }
    return held;
}

/* Selection sampling. */
static bool *choose_rows(const dataset *d, double fraction, unsigned short *random_state) {
    bool *chosen = zeroed(d->rows, sizeof *chosen);
    double *left = sizes_of_strata(d), *wanted = zeroed(count_strata(d), sizeof *wanted);
    for (size_t s = 0; s < count_strata(d); s++)
        wanted[s] = fmin(round(fraction * left[s]), left[s] - 1);
    for (size_t i = d->rows; i-- > 0;) {
        size_t s = stratum_of(d, i);
        chosen[i] = erand48(random_state) * left[s]-- < wanted[s];
        wanted[s] -= chosen[i];
    }
    return chosen;
}

typedef struct {
    size_t last_row, rows;
} group;

typedef struct {
    group *groups; /* the one that ends last comes first */
    size_t count;
    size_t *earlier; /* for each row, the one before it in its group; or NOT_FOUND */
} grouping;

static grouping find_groups(const dataset *d) {
    size_t names = group_field(&d->schema)->categories.count;
    grouping g = {resize(NULL, names, sizeof(group)), 0, resize(NULL, d->rows, sizeof(size_t))};
    struct {
        group *group;
        size_t first_row;
    } *seen = zeroed(names, sizeof *seen);
    for (size_t i = d->rows; i-- > 0;) {
        size_t name = (size_t)d->values[(i + 1) * d->width - 1];
        if (seen[name].group) {
            g.earlier[seen[name].first_row] = i;
        } else {
            seen[name].group = &g.groups[g.count++];
            *seen[name].group = (group){.last_row = i};
        }
        seen[name].group->rows++;
        seen[name].first_row = i;
        g.earlier[i] = NOT_FOUND;
    }
    release(seen);
    return g;
}

static void shuffle_groups(const grouping *g, unsigned short *random_state) {
    for (size_t left = g->count; left > 1; left--) {
        size_t drawn = (size_t)(erand48(random_state) * (double)left);
        group last = g->groups[left - 1];
        g->groups[left - 1] = g->groups[drawn];
        g->groups[drawn] = last;
    }
}

/* Takes a group's rows from what is `left` of the strata, unless one would have none. */
static bool spare_group(const dataset *d, const grouping *g, const group *taken, double *left) {
    bool needed = false;
    for (size_t i = taken->last_row; i != NOT_FOUND; i = g->earlier[i])
        needed |= --left[stratum_of(d, i)] == 0;
    for (size_t i = taken->last_row; needed && i != NOT_FOUND; i = g->earlier[i])
        left[stratum_of(d, i)]++;
    return !needed;
}

/* At least one, and then as many as come nearest to the fraction. They are drawn at random, or
 * taken from the end if there is no `random_state`. */
static bool *choose_groups(const dataset *d, double fraction, unsigned short *random_state) {
    grouping g = find_groups(d);
    if (random_state)
        shuffle_groups(&g, random_state);
    bool *chosen = zeroed(d->rows, sizeof *chosen);
    double *left = sizes_of_strata(d), wanted = fraction * (double)d->rows, held = 0;
    for (const group *next = g.groups; next < g.groups + g.count && held < wanted; next++) {
        if (held > 0 && held + (double)next->rows / 2 > wanted)
            break;
        bool spared = spare_group(d, &g, next, left);
        if (!spared && !random_state)
            break;
        for (size_t i = next->last_row; spared && i != NOT_FOUND; i = g.earlier[i]) {
            chosen[i] = true;
            held++;
        }
    }
    return chosen;
}

size_t hold_out_rows(dataset *d, double fraction, uint64_t seed) {
    unsigned short state[] = {(unsigned short)(seed >> 32), (unsigned short)(seed >> 16),
                              (unsigned short)seed};
    if (d->schema.groups)
        return move_to_end(d, choose_groups(d, fraction, state));
    return move_to_end(d, choose_rows(d, fraction, state));
}

size_t hold_out_last(dataset *d, double fraction) {
    if (d->schema.groups)
        return move_to_end(d, choose_groups(d, fraction, NULL));
    return (size_t)fmin(round(fraction * (double)d->rows), (double)d->rows - 1);
}
