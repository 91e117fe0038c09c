/* What a model holds only for as long as its weights stand: error bars and unfinished training. */
#include "net/model.h"

nnb_status nnbi_posterior_create(nnbi_posterior **posterior, const nnb_model *net) {
    nnbi_posterior made = {.stride = nnbi_pad(net->parameters, sizeof(double))};
    *posterior = nnbi_take(&made.pool, 1, sizeof made);
    made.root = nnbi_take(&made.pool, net->parameters * made.stride, sizeof(double));
    made.noise = nnbi_take(&made.pool, net->outputs, sizeof(double));
    nnb_status status = made.pool.status;
    if (status == NNB_OK) {
        **posterior = made;
    } else {
        *posterior = NULL;
        nnbi_release(&made.pool);
    }
    return status;
}

void nnbi_posterior_free(nnbi_posterior *posterior) {
    if (posterior)
        nnbi_release(&posterior->pool);
}

nnb_status nnbi_training_create(nnbi_training **state, const nnb_model *net,
                                const nnbi_record *record, bool keeps_best) {
    nnbi_training made = {.record = *record};
    *state = nnbi_take(&made.pool, 1, sizeof made);
    if (record->solver == NNB_ADAM || record->momentum > 0)
        made.first_moment = nnbi_take(&made.pool, net->storage, net->element_size);
    if (record->solver == NNB_ADAM)
        made.second_moment = nnbi_take(&made.pool, net->storage, net->element_size);
    if (keeps_best) {
        made.best = nnbi_take(&made.pool, net->storage, net->element_size);
        made.current = nnbi_take(&made.pool, net->storage, net->element_size);
    }
    nnb_status status = made.pool.status;
    if (status == NNB_OK) {
        **state = made;
    } else {
        *state = NULL;
        nnbi_release(&made.pool);
    }
    return status;
}

void nnbi_training_free(nnbi_training *state) {
    if (state)
        nnbi_release(&state->pool);
}

void nnbi_mark_changed(nnb_model *net) {
    nnbi_posterior_free(net->posterior);
    if (net->unfinished && !net->unfinished->lent)
        nnbi_training_free(net->unfinished);
    net->posterior = NULL;
    net->unfinished = NULL;
    net->untrained = false;
    net->lambda = NNB_AUTOMATIC;
    net->revision++;
}
