/* One network of a recipe, from its start to its trained weights. */
#ifndef NNBI_NETWORK_H
#define NNBI_NETWORK_H

#include "learn/recipe.h"
#include "learn/scheduler.h"

typedef struct {
    const nnbi_recipe *recipe;
    size_t number; /* among the recipe's networks */
    size_t fold;   /* whose rows it does not see */
    /* It goes on from *network, or makes that if it is NULL. The network maps the problem's inputs
     * to its outputs, however it was trained. */
    nnb_model **network;
    /* Results. The work is 0 if the fit was stopped before it began. */
    nnb_fit_report report;
    double work;
    double misfit;  /* the loss on its rows without the penalty, after LM; else NaN */
    bool was_shown; /* as the caller's model, in the callbacks */
} nnbi_network_job;

static inline bool nnbi_has_finished(const nnbi_network_job *job) {
    return job->work > 0 && job->report.stop != NNB_STOP_CALLBACK &&
           job->report.stop != NNB_STOP_DIVERGED;
}

/* Gives a fresh network's first layer narrow units, all over the standardised inputs. */
void nnbi_sharpen(nnb_model *net);
/* An nnbi_job, on an array of those. In a trial, a run that diverges is no failure. */
nnb_status nnbi_train_network(void *jobs, size_t index, nnbi_runner *runner);

#endif
