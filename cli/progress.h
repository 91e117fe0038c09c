/* Watching a fit: the display, the learning curve, and signals. */
#ifndef PROGRESS_H
#define PROGRESS_H

#include <nnblas.h>

enum { CURVE_POINTS = 512 };

typedef struct {
    struct {
        double epoch,
            losses[2]; /* of the training and the validation rows; the second may be NaN */
    } points[CURVE_POINTS];
    size_t count;
    int64_t spacing; /* epochs between points, doubled whenever they run out */
} learning_curve;

typedef struct {
    bool quiet;
    learning_curve *curve;
    double run_start, last_epoch_end, last_shown;
    int64_t epochs_seen, runs;
    bool line_open;
} watcher;

/* Fits *net, or makes it if it is NULL. Ctrl-C or SIGTERM stops that; a second Ctrl-C ends the
 * program. */
void watched_fit(nnb_model **net, nnb_matrix x, nnb_matrix y, nnb_fit_options options, watcher w,
                 nnb_fit_report *report);
/* 0 if none has come. */
int interrupting_signal(void);

#endif
