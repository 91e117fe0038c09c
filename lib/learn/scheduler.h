/* Runs independent jobs side by side, a thread each, and keeps the caller's progress callback on
 * the caller's thread. A job's result does not depend on which thread takes it. A job that is alone
 * may use all threads itself; and across ranks the jobs go one after the other. */
#ifndef NNBI_SCHEDULER_H
#define NNBI_SCHEDULER_H

#include "learn/problem.h"

#include <stdatomic.h>

typedef struct {
    const nnbi_problem *problem;
    atomic_bool stopped; /* by the callback */
    int threads;         /* the most that were used */
} nnbi_scheduler;

/* A thread, as its job sees it. */
typedef struct {
    nnbi_scheduler *scheduler;
    nnbi_host *host;
    struct nnbi_batch *batch;
    bool on_callers_thread;
    int threads;      /* for options.threads */
    bool in_trial;    /* for progress.trial */
    nnb_model *shown; /* or NULL: the network whose state the caller's model shows in a callback */
} nnbi_runner;

typedef nnb_status nnbi_job(void *jobs, size_t index, nnbi_runner *runner);

/* Starts the jobs in order, so the longest should come first. Returns the first failure, and then
 * starts no more. Collective. */
nnb_status nnbi_run_jobs(nnbi_scheduler *scheduler, nnbi_job *job, void *jobs, size_t count);
/* The problem's options, with the runner's threads and callback. */
nnb_fit_options nnbi_options_of(nnbi_runner *runner);

#endif
