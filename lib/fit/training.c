#include "fit/training.h"

#include "base/assert.h"
#include "base/error.h"

#include <float.h>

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
    if (keeps_best) {
        made->best = nnbi_allocate_block(&made->pool, net);
        made->current = nnbi_allocate_block(&made->pool, net);
    }
    return made->pool.status;
}

void nnbi_list_blocks(const nnbi_training *training,
                      nnbi_named_block blocks[NNBI_TRAINING_BLOCKS]) {
    blocks[0] = (nnbi_named_block){"first_moment", training->optimiser.first_moment};
    blocks[1] = (nnbi_named_block){"second_moment", training->optimiser.second_moment};
    blocks[2] = (nnbi_named_block){"current", training->current};
    blocks[3] = (nnbi_named_block){"best", training->best};
}

nnb_status nnbi_copy_training(nnbi_training **training, const nnb_model *net,
                              const nnbi_training *from) {
    NNBI_TRY(nnbi_new_training(training, net, from, from->best != NULL));
    nnbi_named_block to[NNBI_TRAINING_BLOCKS], sources[NNBI_TRAINING_BLOCKS];
    nnbi_list_blocks(*training, to);
    nnbi_list_blocks(from, sources);
    for (size_t i = 0; i < NNBI_TRAINING_BLOCKS; i++)
        if (to[i].block)
            nnbi_copy_block(net, to[i].block, sources[i].block);
    return NNB_OK;
}

#define FIELD(part, member, least, most)                                                           \
    NNBI_FIELD(#member, nnbi_training, part.member, least, most)

static const nnbi_field progress_fields[] = {
    FIELD(progress, rows, 0, DBL_MAX),           FIELD(progress, for_trainer, 0, 1),
    FIELD(progress, data_digest, 0, DBL_MAX),    FIELD(progress, sampled_digest, 0, 1),
    FIELD(progress, epochs_done, 0, NNBI_MANY),  FIELD(progress, best_loss, -DBL_MAX, DBL_MAX),
    FIELD(progress, stale_epochs, 0, NNBI_MANY), FIELD(optimiser, steps, 0, NNBI_MANY),
    FIELD(optimiser, rows_seen, 0, DBL_MAX),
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
