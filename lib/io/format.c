#include "io/format.h"

#include <stdio.h>

const char *const nnbi_label_keys[NNBI_LABEL_KINDS] = {
    "input_names", "input_categories", "output_names", "output_classes", "note", "column_layout"};
const char *const nnbi_set_scaling_keys[2] = {"input_scaling_set", "output_scaling_set"};

void nnbi_layer_tensor_name(char name[NNBI_NAME_SIZE], const char *prefix, size_t layer,
                            const char *part) {
    (void)snprintf(name, NNBI_NAME_SIZE, "%s%zu.%s", prefix, 2 * layer, part);
}

static nnbi_tensor_entry named(const char *name, size_t rank, nnb_matrix view) {
    nnbi_tensor_entry entry = {.rank = rank, .view = view};
    (void)snprintf(entry.name, sizeof entry.name, "%s", name);
    return entry;
}

static nnbi_tensor_entry vector(const char *name, const double *values, size_t count) {
    return named(name, 1, nnb_rows(values, count, 1));
}

#define FIELD(name) named(NNBI_TRAINING_PREFIX #name, 0, nnb_rows(&record->name, 1, 1))

void nnbi_list_record(nnbi_tensor_entry entries[NNBI_RECORD_FIELDS], const nnbi_record *record) {
    const nnbi_tensor_entry fields[] = {FIELD(solver),
                                        FIELD(loss),
                                        FIELD(schedule),
                                        FIELD(epochs),
                                        FIELD(batch_size),
                                        FIELD(learning_rate),
                                        FIELD(momentum),
                                        FIELD(weight_decay),
                                        FIELD(lambda),
                                        FIELD(huber_delta),
                                        FIELD(tolerance),
                                        FIELD(patience),
                                        FIELD(validation_fraction),
                                        FIELD(shuffle),
                                        FIELD(seed_high),
                                        FIELD(seed_low),
                                        FIELD(rows),
                                        FIELD(data_digest),
                                        FIELD(steps),
                                        FIELD(rows_seen),
                                        FIELD(epochs_done),
                                        FIELD(best_loss),
                                        FIELD(stale_epochs),
                                        FIELD(whole_digest)};
    _Static_assert(sizeof fields / sizeof *fields == NNBI_RECORD_FIELDS, "a field is not saved");
    for (size_t i = 0; i < NNBI_RECORD_FIELDS; i++)
        entries[i] = fields[i];
}

/* Lists a block laid out as the weights are, if there is one; returns the next free entry. */
static nnbi_tensor_entry *list_layers(nnbi_tensor_entry *next, const nnb_model *net,
                                      const char *prefix, const void *block) {
    for (size_t l = 0; block && l < net->depth; l++) {
        nnbi_layer_views views = nnbi_view_layer(net, l, block, net->type);
        *next = (nnbi_tensor_entry){.rank = 2, .view = views.weights};
        nnbi_layer_tensor_name(next++->name, prefix, l, "weight");
        *next = (nnbi_tensor_entry){.rank = 1, .view = views.biases};
        nnbi_layer_tensor_name(next++->name, prefix, l, "bias");
    }
    return next;
}

nnbi_tensor_entry *nnbi_list_tensors(nnbi_pool *pool, const nnb_model *net, bool checkpoint,
                                     size_t *count) {
    enum { BLOCKS = 5, VECTORS = 10 };
    nnbi_tensor_entry *entries =
        nnbi_take(pool, net->depth * 2 * BLOCKS + VECTORS + NNBI_RECORD_FIELDS, sizeof *entries);
    if (!entries)
        return NULL;
    nnbi_tensor_entry *next = list_layers(entries, net, "", net->weights);
    *next++ = vector("nnblas.input_offset", net->scaling[NNB_INPUTS].offset, net->inputs);
    *next++ = vector("nnblas.input_scale", net->scaling[NNB_INPUTS].scale, net->inputs);
    *next++ = vector("nnblas.output_offset", net->scaling[NNB_OUTPUTS].offset, net->outputs);
    *next++ = vector("nnblas.output_scale", net->scaling[NNB_OUTPUTS].scale, net->outputs);
    if (net->has_range) {
        *next++ = vector(NNBI_RANGE_TENSOR, net->lowest, net->inputs);
        *next++ = vector("nnblas.input_highest", net->highest, net->inputs);
    }
    if (net->lambda >= 0) {
        *next++ = named(NNBI_LAMBDA_TENSOR, 0, nnb_rows(&net->lambda, 1, 1));
        *next++ = vector("nnblas.output_weights", net->output_weights, net->outputs);
    }
    const nnbi_posterior *posterior = net->posterior;
    if (posterior) {
        *next++ = named(NNBI_ROOT_TENSOR, 2,
                        nnb_view(posterior->root, NNB_F64, net->parameters, net->parameters,
                                 (ptrdiff_t)posterior->stride, 1, 0));
        *next++ = vector("nnblas.posterior.noise", posterior->noise, net->outputs);
    }
    const nnbi_training *state = net->unfinished;
    if (checkpoint && state) {
        nnbi_list_record(next, &state->record);
        next += NNBI_RECORD_FIELDS - (state->record.whole_digest == 0);
        next = list_layers(next, net, NNBI_TRAINING_PREFIX "first_moment.", state->first_moment);
        next = list_layers(next, net, NNBI_TRAINING_PREFIX "second_moment.", state->second_moment);
        next = list_layers(next, net, NNBI_TRAINING_PREFIX "current.", state->current);
        next = list_layers(next, net, NNBI_TRAINING_PREFIX "best.", state->best);
    }
    *count = (size_t)(next - entries);
    return entries;
}
