/* A column's name is its cells from the top down, with spaces between them:
 *
 *     ,a,a,b
 *     ,mean,std,mean     gives     t, a mean, a std, b mean
 *     t,,,
 *
 * The last line, which pandas writes if the index has a name, is no level. */
#include "table/levels.h"

#include "memory.h"
#include "table/names.h"

#include <string.h>

enum { MOST_LEVELS = 4 };

typedef struct {
    const row *top, *bottom;
    const row *index; /* the line that names the index, or NULL */
} levels;

static bool repeats_a_cell(const row *cells) {
    text_set seen = {0};
    for (size_t j = 0; j < cells->filled; j++) {
        size_t known = seen.count;
        if (*cells->cells[j] && add_text(&seen, cells->cells[j]) < known)
            return true;
    }
    return false;
}

/* As the upper level has after a merged cell. */
static bool has_gap(const row *cells, size_t width) {
    for (size_t j = 1; j < width; j++)
        if (*cells->cells[j - 1] && !*cells->cells[j])
            return true;
    return false;
}

static bool groups_columns(const row *cells, size_t width) {
    return repeats_a_cell(cells) || (cells->filled > 1 && has_gap(cells, width));
}

static bool names_index(const table *t, const reading *r, size_t top, size_t i) {
    if (i >= t->sample_count || !is_data(t, r, i))
        return false;
    const row *cells = &r->rows[i];
    for (size_t j = 0; j < cells->filled; j++)
        if (is_missing(cells->cells[j]) || (!t->numeric[j] && *r->rows[top].cells[j]))
            return false;
    return cells->filled < t->width && count_numbers(cells) == 0;
}

/* A level of numbers, such as years, shows only by the index's line below it. */
static levels find_levels(const table *t, const reading *r, size_t first, size_t data) {
    size_t top = first;
    if (top > 0 && is_data(t, r, top - 1) && groups_columns(&r->rows[top - 1], t->width))
        top--;
    levels found = {&r->rows[top], &r->rows[top], NULL};
    bool grouped = groups_columns(found.top, t->width);
    for (size_t i = top + 1; i < t->sample_count && i < top + MOST_LEVELS; i++) {
        if (!is_data(t, r, i) || r->rows[i].filled < t->width || (i >= data && !grouped))
            break;
        if (names_index(t, r, top, i + 1))
            return (levels){found.top, &r->rows[i], &r->rows[i + 1]};
        if (i < data)
            found.bottom = &r->rows[i];
    }
    return found;
}

/* Above the last level, an empty cell goes on from the one to its left. */
static char *joined_name(const levels *l, size_t column) {
    if (l->index && column < l->index->filled)
        return copy_text(l->index->cells[column]);
    char *name = copy_text("");
    for (const row *level = l->top; level <= l->bottom; level++) {
        size_t j = column;
        while (j > 0 && !*level->cells[j] && level < l->bottom && *l->bottom->cells[column])
            j--;
        if (*level->cells[j] && !is_rule(level->cells[j]))
            name = format_text("%s%s%s", name, *name ? " " : "", level->cells[j]);
    }
    return name;
}

static bool names_every_column(const row *level, const row *joined) {
    for (size_t j = 0; j < joined->filled; j++)
        if (!*level->cells[j] && *joined->cells[j])
            return false;
    return !repeats_a_cell(level) && count_numbers(level) == 0;
}

/* Otherwise one line is the names, and the others are titles, units or damaged rows. */
static bool belong_together(const levels *l, const row *joined, const text_set *expected) {
    size_t width = joined->filled, together = count_expected(joined, expected), alone = 0;
    bool one_is_enough = false;
    for (const row *level = l->top; level <= l->bottom; level++) {
        if (can_be_names(level, width) && count_expected(level, expected) > alone)
            alone = count_expected(level, expected);
        one_is_enough |= level > l->top && names_every_column(level, joined);
    }
    if (together != alone)
        return together > alone;
    if (one_is_enough)
        return false;
    if (l->index || groups_columns(l->top, width))
        return true;
    bool beside_index = !*l->bottom->cells[0] && !is_units(l->bottom);
    return beside_index && (!*l->top->cells[0] || !repeats_a_cell(l->bottom));
}

size_t read_levels(table *t, const reading *r, size_t first, size_t data,
                   const text_set *expected) {
    if (data == first)
        return NOT_FOUND;
    levels l = find_levels(t, r, first, data);
    if (l.bottom == l.top)
        return NOT_FOUND;
    row joined = {resize(NULL, t->width, sizeof(char *)), t->width, t->width, t->width};
    for (size_t j = 0; j < t->width; j++)
        joined.cells[j] = joined_name(&l, j);
    if (repeats_a_cell(&joined) || !belong_together(&l, &joined, expected))
        return NOT_FOUND;
    size_t last = (size_t)((l.index ? l.index : l.bottom) - r->rows);
    t->names = joined.cells;
    t->names_line = t->sample[last].line;
    return last + 1;
}
