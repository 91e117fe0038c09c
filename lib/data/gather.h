/* A shuffled epoch reads rows at random. Where a row's values lie apart, as in column-major data,
 * each of them would cost a cache miss. */
#ifndef NNBI_GATHER_H
#define NNBI_GATHER_H

#include "data/samples.h"

/* Points the samples at copies, in the pool, with each row's values side by side. A view stays as
 * it is if its rows are short, or if its copy would be too large or cannot be allocated. */
void nnbi_gather_rows(nnbi_samples *samples, nnbi_pool *pool);

#endif
