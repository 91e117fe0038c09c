#include "objective/handover.h"

#include <math.h>
#include <time.h>

/* A cycle opens with a trial of the way in use, and then one of the other. */
enum { CYCLE = 256, TRIAL = 3 };

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

void nnbi_begin_handover(nnbi_handover *handover) {
    if (handover->steps == 0)
        handover->best[0] = handover->best[1] = INFINITY;
    if (handover->steps < 2 * TRIAL)
        handover->started = now();
}

void nnbi_end_handover(nnbi_handover *handover, size_t rows) {
    unsigned step = handover->steps;
    handover->steps = (step + 1) % CYCLE;
    if (step >= 2 * TRIAL)
        return;
    double *best = &handover->best[handover->streams];
    if (step % TRIAL > 0) /* the first reads what the other way wrote */
        *best = fmin(*best, (now() - handover->started) / (double)rows);
    if (step + 1 == TRIAL)
        handover->streams = !handover->streams;
    if (step + 1 == 2 * TRIAL)
        handover->streams = handover->best[1] < handover->best[0];
}
