/* What all solvers share: the cost at a point, and the end of an epoch. */
#include "train/solver.h"

#include <math.h>
#include <string.h>

double nnbi_evaluate(nnbi_fit *fit, const nnbi_run *run, const double *p, double *gradient) {
    nnb_model *net = fit->net;
    nnbi_roll(net, p, net->weights, net->type);
    double squares = nnbi_squared_weights(net);
    nnbi_follow_first_rank(&fit->host, &squares, 1);
    double loss = nnbi_pass_sum(&fit->pass, run->samples, gradient);
    if (gradient)
        nnbi_add_to_weights(net, gradient, run->lambda, p);
    return loss + run->lambda / 2 * squares; /* NaN, even at λ = 0, if a weight overflowed */
}

double nnbi_plain_loss(nnbi_fit *fit, const nnbi_samples *samples) {
    fit->pass.output_weights = NULL;
    double loss = nnbi_pass_sum(&fit->pass, samples, NULL);
    fit->pass.output_weights = fit->output_weights;
    return loss;
}

void nnbi_show_weights(const nnbi_fit *fit) {
    if (fit->shown != fit->net)
        nnbi_copy_weights(fit->shown, fit->net);
}

/* Counts the epochs since `loss` last fell by the tolerance; true if it is the lowest yet. */
static bool track(nnbi_record *record, double loss) {
    bool lowest = loss < record->best_loss;
    bool progress = loss < record->best_loss * (1 - record->tolerance);
    record->stale_epochs = progress ? 0 : record->stale_epochs + 1;
    if (lowest)
        record->best_loss = loss;
    return lowest;
}

/* The caller's model shows the state of the training, so that a checkpoint can be saved. */
static bool call_back(nnbi_fit *fit, const nnb_progress *progress) {
    nnbi_training *training = fit->training;
    if (fit->options.progress) {
        nnbi_show_weights(fit);
        if (training->current)
            memcpy(training->current, fit->net->weights, nnbi_weight_bytes(fit->net));
    }
    training->lent = true;
    fit->shown->unfinished = nnbi_is_descent(training->record.solver) ? training : NULL;
    bool stop = nnbi_host_report(&fit->host, &fit->options, progress);
    fit->shown->unfinished = NULL;
    training->lent = false;
    return stop;
}

nnb_stop nnbi_early_stop(const nnbi_fit *fit) {
    const nnbi_record *record = &fit->training->record;
    if (record->stale_epochs < record->patience)
        return NNB_STOP_EPOCHS;
    if (fit->validation.all_rows > 0)
        return NNB_STOP_VALIDATION;
    return record->tolerance > 0 ? NNB_STOP_CONVERGED : NNB_STOP_EPOCHS;
}

bool nnbi_end_epoch(nnbi_fit *fit, nnbi_run *run, double cost) {
    nnbi_record *record = &fit->training->record;
    nnb_progress progress = {++run->epochs_done, run->epochs, cost, NAN, run->trial};
    record->epochs_done = (double)run->epochs_done;
    run->cost = cost;
    run->stop = NNB_STOP_EPOCHS;
    if (fit->validation.all_rows > 0 && !run->trial) {
        progress.validation_loss = nnbi_plain_loss(fit, &fit->validation) / fit->validation.mass;
        if (track(record, progress.validation_loss))
            memcpy(fit->training->best, fit->net->weights, nnbi_weight_bytes(fit->net));
        run->stop = nnbi_early_stop(fit);
    } else if (nnbi_is_descent(record->solver) && record->tolerance > 0) {
        track(record, cost);
        run->stop = nnbi_early_stop(fit);
    }
    if (call_back(fit, &progress) && run->stop == NNB_STOP_EPOCHS)
        run->stop = NNB_STOP_CALLBACK;
    return run->stop == NNB_STOP_EPOCHS && run->epochs_done < run->epochs;
}
