#include "fit/training.h"

#include "base/assert.h"
#include "base/error.h"
#include "solvers/soap.h"

#include <float.h>
#include <math.h>
#include <stdio.h>

static nnbi_update_kind update_kind(const nnb_fit_options *settings) {
    if (nnbi_solver_of(settings->solver)->adaptive)
        return NNBI_ADAPTIVE;
    return settings->momentum > 0 ? NNBI_MOMENTUM : NNBI_PLAIN;
}

nnb_status nnbi_new_training(nnbi_training **training, const nnb_model *net,
                             const nnbi_training *like, bool keeps_best) {
    nnbi_training *made = *training = nnbi_new(sizeof *made);
    if (!made)
        return NNB_NO_MEMORY;
    made->settings = like->settings;
    made->progress = like->progress;
    nnbi_optimiser *optimiser = &made->optimiser;
    optimiser->steps = like->optimiser.steps;
    optimiser->rows_seen = like->optimiser.rows_seen;
    optimiser->kind = update_kind(&made->settings);
    if (optimiser->kind != NNBI_PLAIN)
        optimiser->first_moment = nnbi_allocate_block(&made->pool, net);
    if (optimiser->kind == NNBI_ADAPTIVE)
        optimiser->second_moment = nnbi_allocate_block(&made->pool, net);
    if (nnbi_solver_of(made->settings.solver)->rotated) {
        double batch = (double)made->settings.batch_size;
        optimiser->soap =
            nnbi_new_soap(&made->pool, net,
                          made->progress.for_trainer ? batch : fmin(batch, made->progress.rows));
    }
    if (keeps_best) {
        made->best = nnbi_allocate_block(&made->pool, net);
        made->current = nnbi_allocate_block(&made->pool, net);
    }
    return made->pool.status;
}

/* Layers are numbered 0, 2, 4 ..., as the weights are. */
static nnbi_named_array named(const char *what, size_t layer, const char *part, size_t rank,
                              nnb_matrix view) {
    nnbi_named_array array = {.rank = rank, .view = view};
    (void)snprintf(array.name, sizeof array.name, "%s.%zu.%s", what, 2 * layer, part);
    return array;
}

static nnbi_named_array *list_side(nnbi_named_array *next, const nnb_model *net, size_t layer,
                                   const nnbi_soap_side *side, nnb_side which) {
    const char *part = which == NNB_INPUTS ? "inputs" : "outputs";
    if (side->size == 0)
        return next;
    nnb_matrix view = {
        side->factor, net->type, side->size, side->size, (ptrdiff_t)side->stride, 1, 0};
    *next++ = named("factor", layer, part, 2, view);
    view.data = side->eigenvectors;
    *next++ = named("eigenvectors", layer, part, 2, view);
    return next;
}

size_t nnbi_list_arrays(const nnbi_training *training, const nnb_model *net, size_t layer,
                        nnbi_named_array arrays[NNBI_LAYER_ARRAYS]) {
    static const char *const names[] = {"first_moment", "second_moment", "current", "best"};
    const nnbi_optimiser *optimiser = &training->optimiser;
    const void *const blocks[] = {optimiser->first_moment, optimiser->second_moment,
                                  training->current, training->best};
    nnbi_named_array *next = arrays;
    for (size_t i = 0; i < sizeof blocks / sizeof *blocks; i++) {
        if (!blocks[i])
            continue;
        nnbi_layer_views views = nnbi_view_layer(&net->layers[layer], blocks[i], net->type);
        *next++ = named(names[i], layer, "weight", 2, views.weights);
        *next++ = named(names[i], layer, "bias", 1, views.biases);
    }
    for (nnb_side side = NNB_INPUTS; optimiser->soap && side <= NNB_OUTPUTS; side++) {
        const nnbi_soap_layer *sides = &optimiser->soap->layers[layer];
        next = list_side(next, net, layer,
                         nnbi_side_of_lines(&net->layers[layer]) == side ? &sides->lines
                                                                         : &sides->columns,
                         side);
    }
    return (size_t)(next - arrays);
}

nnb_status nnbi_copy_training(nnbi_training **training, const nnb_model *net,
                              const nnbi_training *from) {
    NNBI_TRY(nnbi_new_training(training, net, from, from->best != NULL));
    for (size_t l = 0; l < net->depth; l++) {
        nnbi_named_array to[NNBI_LAYER_ARRAYS], sources[NNBI_LAYER_ARRAYS];
        nnbi_list_arrays(*training, net, l, to);
        for (size_t i = nnbi_list_arrays(from, net, l, sources); i-- > 0;)
            nnbi_copy_view(&to[i].view, &sources[i].view);
    }
    return NNB_OK;
}

#define FIELD(part, member, least, most)                                                           \
    NNBI_FIELD(#member, nnbi_training, part.member, least, most) // NOLINT: a designator

static const nnbi_field progress_fields[] = {
    FIELD(progress, rows, 0, DBL_MAX),
    FIELD(progress, for_trainer, 0, 1),
    FIELD(progress, data_digest, 0, DBL_MAX),
    FIELD(progress, sampled_digest, 0, 1),
    FIELD(progress, epochs_done, 0, NNBI_MANY),
    FIELD(progress, best_loss, -DBL_MAX, DBL_MAX),
    FIELD(progress, stale_epochs, 0, NNBI_MANY),
    FIELD(optimiser, steps, 0, NNBI_MANY),
    FIELD(optimiser, rows_seen, 0, DBL_MAX),
    FIELD(progress, split_by_content, 0, 1),
    FIELD(progress, describes, 0, 1),
};

/* The seed's two halves come first, since a double cannot hold it. */
enum { SEED_HALVES = 2 };

/* The fields that follow them, by their places in a training. Returns how many scalars there are.
 */
static size_t saved_fields(nnbi_field fields[NNBI_MOST_SCALARS]) {
    size_t count = SEED_HALVES;
    for (const nnbi_option *o = nnbi_options; o->field.name; o++)
        if (o->traits & NNBI_SAVED) {
            fields[count] = o->field;
            fields[count].least += o->traits & NNBI_CHOICE ? 1 : 0; /* no setting is automatic */
            fields[count++].offset += offsetof(nnbi_training, settings);
        }
    for (size_t i = 0; i < sizeof progress_fields / sizeof *progress_fields; i++)
        fields[count++] = progress_fields[i];
    NNBI_ASSERT(count <= NNBI_MOST_SCALARS);
    return count;
}

void nnbi_list_scalars(const nnbi_training *training, nnbi_scalars *scalars) {
    nnbi_field fields[NNBI_MOST_SCALARS];
    uint64_t seed = (uint64_t)training->settings.seed;
    *scalars = (nnbi_scalars){saved_fields(fields),
                              {"seed_high", "seed_low"},
                              {(double)(seed >> 32), (double)(seed & UINT32_MAX)}};
    for (size_t i = SEED_HALVES; i < scalars->count; i++) {
        scalars->names[i] = fields[i].name;
        scalars->values[i] = nnbi_get_field(&fields[i], training);
    }
}

bool nnbi_restore_scalars(nnbi_training *training, const nnbi_scalars *scalars) {
    nnbi_field fields[NNBI_MOST_SCALARS];
    const double *values = scalars->values;
    nnb_fit_options *settings = &training->settings;
    *settings = (nnb_fit_options)NNB_FIT_DEFAULTS;
    if (!(values[0] >= 0 && values[0] <= INT32_MAX && values[1] >= 0 && values[1] <= UINT32_MAX))
        return false;
    settings->seed = (int64_t)values[0] << 32 | (int64_t)values[1];
    for (size_t i = SEED_HALVES, count = saved_fields(fields); i < count; i++) {
        if (!nnbi_in_range(&fields[i], values[i]))
            return false;
        nnbi_set_field(&fields[i], training, values[i]);
    }
    const nnbi_solver *solver = nnbi_solver_of(settings->solver);
    return solver && solver->minibatches && nnbi_loss_of(settings->loss);
}
