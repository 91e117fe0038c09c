#include "throttle.h"

#include <time.h>

int call_throttled(const nnb_progress *progress, void *user) {
    throttle *t = user;
    struct timespec clock;
    clock_gettime(CLOCK_MONOTONIC, &clock);
    double now = (double)clock.tv_sec + 1e-9 * (double)clock.tv_nsec;
    if (now < t->due)
        return 0;
    int stops = t->callback(progress, NULL);
    t->due = stops ? 0 : now + t->interval;
    return stops;
}
