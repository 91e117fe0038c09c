/* A copy of all that a model holds. */
#include "base/error.h"
#include "base/float_mode.h"
#include "net/model.h"

#include <string.h>

static nnb_status copy_posterior(nnb_model *to, const nnbi_posterior *from) {
    NNBI_TRY(nnbi_posterior_create(&to->posterior, to));
    memcpy(to->posterior->root, from->root, to->parameters * from->stride * sizeof(double));
    memcpy(to->posterior->noise, from->noise, to->outputs * sizeof(double));
    return NNB_OK;
}

static nnb_status copy_training(nnb_model *to, const nnbi_training *from) {
    NNBI_TRY(nnbi_training_create(&to->unfinished, to, &from->record, from->best != NULL));
    const nnbi_training *copy = to->unfinished;
    void *const blocks[][2] = {{copy->first_moment, from->first_moment},
                               {copy->second_moment, from->second_moment},
                               {copy->current, from->current},
                               {copy->best, from->best}};
    for (size_t i = 0; i < sizeof blocks / sizeof *blocks; i++)
        if (blocks[i][0])
            memcpy(blocks[i][0], blocks[i][1], nnbi_weight_bytes(to));
    return NNB_OK;
}

static nnb_status copy_contents(nnb_model *to, const nnb_model *from) {
    memcpy(to->weights, from->weights, nnbi_weight_bytes(from));
    for (nnb_side side = NNB_INPUTS; side <= NNB_OUTPUTS; side++) {
        nnbi_assign_scaling(to, side, from->scaling[side].offset, from->scaling[side].scale);
        to->scaling[side].set_by_caller = from->scaling[side].set_by_caller;
    }
    memcpy(to->lowest, from->lowest, from->inputs * sizeof(double));
    memcpy(to->highest, from->highest, from->inputs * sizeof(double));
    memcpy(to->output_weights, from->output_weights, from->outputs * sizeof(double));
    to->has_range = from->has_range;
    to->untrained = from->untrained;
    to->lambda = from->lambda;
    to->fits = from->fits;
    for (nnb_label kind = NNB_INPUT_NAME; (int)kind < NNBI_LABEL_KINDS; kind++)
        for (size_t i = 0; from->labels[kind] && i < nnbi_label_count(from, kind); i++)
            NNBI_TRY(nnb_set_label(to, kind, i, from->labels[kind][i]));
    if (from->posterior)
        NNBI_TRY(copy_posterior(to, from->posterior));
    return from->unfinished ? copy_training(to, from->unfinished) : NNB_OK;
}

nnb_status nnb_clone(nnb_model **copy, const nnb_model *net) {
    NNBI_REQUIRE(copy);
    *copy = NULL;
    NNBI_REQUIRE(net);
    nnb_spec spec = nnb_get_spec(net);
    NNBI_TRY(nnbi_create_blank(copy, &spec));
    nnbi_float_mode host = nnbi_enter_float_mode();
    nnb_status status = copy_contents(*copy, net);
    nnbi_set_float_mode(host);
    if (status != NNB_OK) {
        nnb_free(*copy);
        *copy = NULL;
    }
    return status;
}
