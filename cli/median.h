#ifndef MEDIAN_H
#define MEDIAN_H

#include <stddef.h>

/* Of `count` values, `stride` apart, without those that are NaN; NaN if all are. */
double median_of(const double *values, size_t count, size_t stride);

#endif
