#include "progress.h"

#include "fail.h"

#include <math.h>
#include <signal.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

static volatile sig_atomic_t interrupted;

static void note_interrupt(int signal_number) {
    interrupted = signal_number;
}

int interrupting_signal(void) {
    return interrupted;
}

static double now(void) {
    struct timespec t;
    clock_gettime(CLOCK_MONOTONIC, &t);
    return (double)t.tv_sec + 1e-9 * (double)t.tv_nsec;
}

static void add_point(watcher *w, const nnb_progress *p) {
    learning_curve *curve = w->curve;
    if (curve->count == CURVE_POINTS) {
        curve->count /= 2;
        curve->spacing *= 2;
        for (size_t i = 0; i < curve->count; i++)
            curve->points[i] = curve->points[2 * i + 1];
    }
    /* An ensemble's members come one after the other. */
    if (++w->epochs_seen % curve->spacing != 0)
        return;
    double *losses = curve->points[curve->count].losses;
    curve->points[curve->count++].epoch = (double)w->epochs_seen;
    losses[0] = p->loss;
    losses[1] = p->validation_loss;
}

static void show(watcher *w, const nnb_progress *p, double time) {
    enum { BAR = 20 };
    bool terminal = isatty(STDERR_FILENO);
    if (time - w->last_shown < (terminal ? 0.1 : 2) && w->last_shown > 0)
        return;
    w->last_shown = time;
    w->line_open = terminal;
    if (terminal)
        (void)fprintf(stderr, "\r[%-*.*s] ", BAR, (int)(BAR * p->epoch / p->epochs),
                      "####################");
    long left = lround(
        fmin((time - w->run_start) * (double)(p->epochs - p->epoch) / (double)p->epoch, 1e8));
    (void)fprintf(stderr, "%s %lld, epoch %lld/%lld, loss %.4g, at most %ld:%02ld left%s",
                  p->trial ? "trial run" : "final run", (long long)w->runs, (long long)p->epoch,
                  (long long)p->epochs, p->loss, left / 60, left % 60, terminal ? "\033[K" : "\n");
}

static int watch(const nnb_progress *p, void *context) {
    watcher *w = context;
    double time = now();
    if (p->epoch == 1) {
        w->run_start = w->last_epoch_end;
        w->runs++;
    }
    w->last_epoch_end = time;
    if (!p->trial)
        add_point(w, p);
    if (!w->quiet)
        show(w, p, time);
    return interrupted;
}

void watched_fit(nnb_model **net, nnb_matrix x, nnb_matrix y, nnb_fit_options options, watcher w,
                 nnb_fit_report *report) {
    sigaction(SIGINT,
              &(struct sigaction){.sa_handler = note_interrupt,
                                  .sa_flags = (int)(SA_RESETHAND | SA_RESTART)},
              NULL);
    sigaction(SIGTERM, &(struct sigaction){.sa_handler = note_interrupt, .sa_flags = SA_RESTART},
              NULL);
    w.last_epoch_end = now();
    options.progress = watch;
    options.user = &w;
    nnb_status status =
        *net ? nnb_fit(*net, x, y, &options, report) : nnb_learn(net, x, y, &options, report);
    if (w.line_open)
        (void)fputs("\r\033[K", stderr);
    check(status);
}
