/* A copy of all that a model holds. */
#include "base/error.h"
#include "fit/training.h"

#include <string.h>

static nnb_status copy_the_rest(nnb_model *to, const nnb_model *from) {
    for (nnb_label kind = NNB_INPUT_NAME; (int)kind < NNBI_LABEL_KINDS; kind++)
        for (size_t i = 0; from->labels[kind] && i < nnbi_label_count(from, kind); i++)
            NNBI_TRY(nnb_set_label(to, kind, i, from->labels[kind][i]));
    memcpy(to->state.importance, from->state.importance, to->inputs * sizeof(double));
    to->state.has_importance = from->state.has_importance;
    const nnbi_posterior *posterior = from->state.posterior;
    if (posterior) {
        NNBI_TRY(nnbi_add_posterior(to, posterior->layer, posterior->size));
        memcpy(to->state.posterior->root, posterior->root,
               posterior->size * posterior->stride * sizeof(double));
        memcpy(to->state.posterior->shapes, posterior->shapes,
               to->outputs * sizeof *posterior->shapes);
        to->state.posterior->has_shapes = posterior->has_shapes;
        memcpy(to->state.posterior->noise, posterior->noise, to->outputs * sizeof(double));
    }
    if (from->state.unfinished)
        NNBI_TRY(nnbi_copy_training(&to->state.unfinished, to, from->state.unfinished));
    return NNB_OK;
}

nnb_status nnb_clone(nnb_model **copy, const nnb_model *net) {
    NNBI_REQUIRE(copy);
    *copy = NULL;
    NNBI_REQUIRE(net);
    nnbi_float_mode host = nnbi_enter_float_mode();
    nnb_status status = nnbi_copy_model(copy, net, net->type);
    nnbi_set_float_mode(host);
    if (status == NNB_OK)
        status = copy_the_rest(*copy, net);
    if (status != NNB_OK) {
        nnb_free(*copy);
        *copy = NULL;
    }
    return status;
}
