/* A progress callback that calls another at most so often. An epoch can take microseconds, and
 * entering Python can mean a wait of milliseconds for its lock. */
#ifndef THROTTLE_H
#define THROTTLE_H

#include <nnblas.h>

typedef struct {
    nnb_progress_callback callback;
    double interval, due; /* in seconds */
} throttle;

/* `user` is a throttle. */
int call_throttled(const nnb_progress *progress, void *user);

#endif
