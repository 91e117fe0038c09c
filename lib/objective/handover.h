/* How a step's threads write what the others read next. Cores that share a cache do best with
 * ordinary stores, and distant ones with stores that go past the caches, each by a third or more.
 * A scheduler or hypervisor may move the threads, so both ways are timed now and then. The results
 * are the same either way. */
#ifndef NNBI_HANDOVER_H
#define NNBI_HANDOVER_H

#include <stddef.h>

typedef struct {
    bool streams; /* past the caches */
    unsigned steps;
    double started, best[2]; /* seconds a row, by `streams` */
} nnbi_handover;

void nnbi_begin_handover(nnbi_handover *handover);
void nnbi_end_handover(nnbi_handover *handover, size_t rows);

#endif
