#include "learn/scheduler.h"

#include "base/error.h"
#include "base/team.h"
#include "blas/blas.h"
#include "fit/call.h"

#include <pthread.h>
#include <stdio.h>
#include <time.h>

typedef struct nnbi_batch {
    nnbi_scheduler *scheduler;
    nnbi_job *job;
    void *jobs;
    size_t count;
    atomic_size_t next, busy_threads;
    pthread_mutex_t mutex; /* guards the rest */
    nnb_status status;
    char message[NNBI_MESSAGE_SIZE];
    nnb_progress news; /* the latest epoch on another thread; epoch 0 once it is passed on */
} batch;

/* A run calls this in the host's own settings. */
static int relay(const nnb_progress *progress, void *context) {
    nnbi_runner *runner = context;
    const nnbi_problem *problem = runner->scheduler->problem;
    nnb_progress passed = *progress;
    passed.trial = runner->in_trial || (problem->caller && !runner->shown);
    if (!runner->on_callers_thread) {
        passed.trial = true;
        pthread_mutex_lock(&runner->batch->mutex);
        runner->batch->news = passed;
        pthread_mutex_unlock(&runner->batch->mutex);
    } else if (!runner->scheduler->stopped) {
        if (runner->shown)
            nnbi_exchange_states(problem->caller, runner->shown);
        runner->scheduler->stopped = problem->options.progress(&passed, problem->options.user) != 0;
        if (runner->shown)
            nnbi_exchange_states(problem->caller, runner->shown);
    }
    return runner->scheduler->stopped;
}

nnb_fit_options nnbi_options_of(nnbi_runner *runner) {
    nnb_fit_options options = runner->scheduler->problem->options;
    options.goal = options.relative_goal = 0; /* which only the planner pursues */
    options.threads = runner->threads;
    options.progress = options.progress ? relay : NULL;
    options.user = runner;
    return options;
}

static void take_jobs(batch *b, nnbi_runner *runner) {
    for (size_t index; (index = b->next++) < b->count;) {
        runner->in_trial = true;
        runner->shown = NULL;
        nnb_status status = b->job(b->jobs, index, runner);
        if (status == NNB_OK)
            continue;
        b->next = b->count;
        pthread_mutex_lock(&b->mutex);
        if (b->status == NNB_OK) {
            b->status = status;
            (void)snprintf(b->message, sizeof b->message, "%s", nnb_last_error());
        }
        pthread_mutex_unlock(&b->mutex);
    }
}

/* The caller's thread has run out of jobs, but the caller may still want to see or stop the rest.
 */
static void pass_on_news(batch *b, nnbi_runner *runner) {
    enum { NAP_NANOSECONDS = 200000, NAPS_A_CALL = 250 };
    nnb_fit_options options = nnbi_options_of(runner);
    runner->in_trial = true;
    for (size_t naps = 1; options.progress && b->busy_threads > 0; naps++) {
        nanosleep(&(struct timespec){0, NAP_NANOSECONDS}, NULL);
        if (naps % NAPS_A_CALL != 0)
            continue;
        pthread_mutex_lock(&b->mutex);
        nnb_progress news = b->news;
        b->news.epoch = 0;
        pthread_mutex_unlock(&b->mutex);
        if (news.epoch > 0)
            nnbi_call_back(runner->host, &options, &news);
    }
}

static void work_in_team(void *context, size_t thread, size_t threads) {
    (void)threads;
    batch *b = context;
    nnbi_host host = *b->scheduler->problem->host;
    nnbi_runner runner = {b->scheduler, &host, b, thread == 0, .threads = 1};
    nnbi_blas_enter(); /* so that one thread's callback does not free BLAS under the others */
    b->busy_threads++;
    take_jobs(b, &runner);
    b->busy_threads--;
    if (thread == 0)
        pass_on_news(b, &runner);
    nnbi_blas_leave();
}

nnb_status nnbi_run_jobs(nnbi_scheduler *scheduler, nnbi_job *job, void *jobs, size_t count) {
    const nnbi_problem *problem = scheduler->problem;
    batch b = {scheduler, job, jobs, count, .mutex = PTHREAD_MUTEX_INITIALIZER};
    size_t threads = nnbi_min(nnbi_team_size(problem->options.threads, INFINITY), count);
    threads = nnbi_min(threads, nnbi_blas()->most_callers);
    if (threads > 1 && !nnbi_distributed(problem->host)) {
        scheduler->threads = (int)nnbi_max((size_t)scheduler->threads, threads);
        nnbi_team_run(threads, problem->host->mode, work_in_team, &b);
    } else {
        take_jobs(&b, &(nnbi_runner){scheduler, problem->host, &b, true,
                                     .threads = problem->options.threads});
    }
    return b.status == NNB_OK ? NNB_OK : NNBI_FAIL(b.status, "%s", b.message);
}
