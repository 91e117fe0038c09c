/* Watching a fit: the display, the learning curve, and Ctrl-C. */
#ifndef PROGRESS_H
#define PROGRESS_H

#include <nnblas.h>

#include <stdbool.h>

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

/* nnb_learn with the watcher, which Ctrl-C stops. A second Ctrl-C ends the program. */
nnb_model *watched_learn(nnb_matrix x, nnb_matrix y, nnb_fit_options options, watcher w,
                         nnb_fit_report *report);
bool was_interrupted(void);

#endif
