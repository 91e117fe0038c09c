#include "median.h"

#include "memory.h"

#include <math.h>
#include <stdlib.h>

static int by_size(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

double median_of(const double *values, size_t count, size_t stride) {
    double *present = resize(NULL, count, sizeof *present);
    size_t kept = 0;
    for (size_t i = 0; i < count; i++)
        if (!isnan(values[i * stride]))
            present[kept++] = values[i * stride];
    qsort(present, kept, sizeof *present, by_size);
    double median = kept > 0 ? present[kept / 2] : NAN;
    release(present);
    return median;
}
