#include "table/fills.h"

#include "fail.h"

#include <math.h>
#include <string.h>

/* All nines, the ends of 16 bits, or near the largest float. */
static bool is_customary(double value) {
    double size = fabs(value), nines = pow(10, round(log10(size))) - size;
    return (size >= 999 && nines > 0 && nines <= 1) || size == 32767 || size == 32768 ||
           size >= 1e30;
}

/* The first row of such a value that lies far from all others in its column; or `rows`. */
static size_t find_fill(const dataset *d, size_t column) {
    const double far = 20; /* times their range */
    double lowest = INFINITY, highest = -INFINITY;
    for (size_t i = 0; i < d->rows; i++) {
        double value = d->values[i * d->width + column];
        lowest = is_customary(value) ? lowest : fmin(lowest, value);
        highest = is_customary(value) ? highest : fmax(highest, value);
    }
    double reach = far * (highest - lowest);
    bool spans_decades = fmax(highest, -lowest) > 1e20;
    for (size_t i = 0; highest > lowest && !spans_decades && i < d->rows; i++) {
        double value = d->values[i * d->width + column];
        if (value < lowest - reach || value > highest + reach)
            return i;
    }
    return d->rows;
}

static void drop_rows_with(dataset *d, size_t column, double value) {
    size_t kept = 0;
    for (size_t i = 0; i < d->rows; i++)
        if (d->values[i * d->width + column] != value)
            memmove(d->values + kept++ * d->width, d->values + i * d->width,
                    d->width * sizeof(double));
    d->rows = kept;
}

size_t settle_fills(dataset *d, fill_choice choice) {
    size_t before = d->rows;
    for (size_t k = 0; choice != KEEP_FILLS && !classifies(&d->schema) && k < d->schema.targets;
         k++)
        for (size_t at, column = d->inputs + k; (at = find_fill(d, column)) < d->rows;) {
            double value = d->values[at * d->width + column];
            if (choice == ASK_ABOUT_FILLS)
                FAIL("\"%s\" is %g in row %zu of the data, far from all its other values; if that "
                     "marks a missing value give --fill-values drop, or else --fill-values keep",
                     d->schema.fields[d->schema.inputs + k].name, value, at + 1);
            drop_rows_with(d, column, value);
        }
    return before - d->rows;
}
