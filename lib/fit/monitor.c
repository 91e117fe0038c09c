#include "fit/monitor.h"

#include "fit/evidence.h"

#include <math.h>

typedef struct {
    nnbi_monitor hooks; /* first, so that a hook finds the rest */
    nnbi_fit *fit;
    const nnbi_run *run;
} fit_monitor;

double nnbi_validation_loss(const nnbi_fit *fit, const void *weights) {
    return nnbi_plain_loss(&fit->objective, &fit->validation, weights, NULL) /
           fit->validation.total_weight;
}

/* Counts the epochs since `loss` last fell by the tolerance; true if it is the lowest yet. */
static bool track(nnbi_training *training, double loss) {
    nnbi_progress *progress = &training->progress;
    bool lowest = loss < progress->best_loss;
    bool fell = loss < progress->best_loss * (1 - training->settings.tolerance);
    progress->stale_epochs = fell ? 0 : progress->stale_epochs + 1;
    if (lowest)
        progress->best_loss = loss;
    return lowest;
}

static bool validates(const fit_monitor *m) {
    return m->fit->validation.all_rows > 0;
}

/* Without validation, minibatches have no test of convergence but the cost's. */
static bool watches_cost(const fit_monitor *m) {
    return m->fit->solver->minibatches && m->fit->training->settings.tolerance > 0;
}

/* Why the patience has run out; NNB_STOP_EPOCHS if it has not. */
static nnb_stop early_stop(const fit_monitor *m) {
    const nnbi_training *training = m->fit->training;
    if (training->progress.stale_epochs < training->settings.patience)
        return NNB_STOP_EPOCHS;
    if (validates(m))
        return NNB_STOP_VALIDATION;
    return watches_cost(m) ? NNB_STOP_CONVERGED : NNB_STOP_EPOCHS;
}

/* For the length of the callback, the caller's model has the result's state, with the candidate's
 * weights: it can predict, and be saved as a checkpoint. */
static bool call_back(nnbi_fit *fit, const nnbi_candidate *candidate,
                      const nnb_progress *progress) {
    const nnb_model *net = fit->objective.net;
    nnbi_convert_block(fit->result, fit->result->state.weights, net, candidate->weights);
    if (fit->training->current)
        nnbi_copy_block(net, fit->training->current, candidate->weights);
    nnbi_exchange_states(fit->caller, fit->result);
    bool stop = nnbi_call_back(&fit->host, &fit->options, progress);
    nnbi_exchange_states(fit->caller, fit->result);
    return stop;
}

static nnb_stop end_epoch(nnbi_monitor *hooks, const nnbi_candidate *candidate) {
    const fit_monitor *m = (const fit_monitor *)hooks;
    nnbi_fit *fit = m->fit;
    const nnbi_run *run = m->run;
    nnb_progress progress = {run->epochs_done, run->epochs, candidate->cost, NAN, false};
    fit->training->progress.epochs_done = run->epochs_done;
    if (validates(m)) {
        progress.validation_loss = nnbi_validation_loss(fit, candidate->weights);
        if (track(fit->training, progress.validation_loss))
            nnbi_copy_block(fit->objective.net, fit->training->best, candidate->weights);
    } else if (watches_cost(m)) {
        track(fit->training, candidate->cost);
    }
    nnb_stop stop = early_stop(m);
    bool asked =
        nnbi_total(&fit->host, fit->options.progress && call_back(fit, candidate, &progress)) != 0;
    return asked && stop == NNB_STOP_EPOCHS ? NNB_STOP_CALLBACK : stop;
}

static bool retune(nnbi_monitor *hooks, nnbi_candidate *candidate, const double *output_losses,
                   bool stalled) {
    enum { FIRST_EPOCH = 6, PERIOD = 3 };
    const double settled_drift = 0.05;
    const fit_monitor *m = (const fit_monitor *)hooks;
    int64_t epoch = m->run->epochs_done;
    if (!stalled && (epoch < FIRST_EPOCH || epoch % PERIOD != 0))
        return false;
    hooks->unsettled =
        !(nnbi_update_evidence(&m->fit->objective, candidate, output_losses,
                               m->fit->terms.pools_noise, m->fit->squares) < settled_drift);
    return true;
}

nnb_status nnbi_solve(nnbi_fit *fit, nnbi_candidate *candidate, nnbi_run *run, bool by_evidence) {
    fit_monitor monitor = {{end_epoch, by_evidence ? retune : NULL, by_evidence}, fit, run};
    run->stop = fit->options.resume ? early_stop(&monitor) : NNB_STOP_EPOCHS;
    if (run->stop != NNB_STOP_EPOCHS) /* the checkpoint was its run's last */
        return NNB_OK;
    return fit->solver->minimise(&fit->objective, candidate, run, &monitor.hooks);
}
