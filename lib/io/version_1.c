#include "io/version_1.h"

#include <math.h>
#include <string.h>

void nnbi_version_1_scalars(nnbi_scalars *scalars) {
    /* clang-format off */
    static const char *const names[] = {
        "solver", "loss", "schedule", "epochs", "batch_size", "learning_rate", "momentum",
        "weight_decay", "lambda", "huber_delta", "tolerance", "patience", "validation_fraction",
        "shuffle", "seed_high", "seed_low", "rows", "data_digest", "steps", "rows_seen",
        "epochs_done", "best_loss", "stale_epochs"};
    /* clang-format on */
    *scalars = (nnbi_scalars){.count = sizeof names / sizeof *names};
    memcpy(scalars->names, names, sizeof names);
}

/* The name is among them. */
static double *value_named(nnbi_scalars *scalars, const char *name) {
    size_t i = 0;
    while (i + 1 < scalars->count && strcmp(scalars->names[i], name) != 0)
        i++;
    return &scalars->values[i];
}

void nnbi_upgrade_scalars(nnbi_scalars *scalars) {
    nnbi_scalars old = *scalars;
    nnbi_list_scalars(&(nnbi_training){0}, scalars);
    for (size_t i = 0; i < old.count; i++)
        *value_named(scalars, old.names[i]) = old.values[i];
    double *rows = value_named(scalars, "rows"); /* a trainer's were negative */
    *value_named(scalars, "for_trainer") = *rows <= 0;
    *rows = fabs(*rows);
    *value_named(scalars, "sampled_digest") = 1;
}

/* The command kept its column layout in the note. */
nnb_status nnbi_upgrade_model(nnb_model *net) {
    static const char *const starts[] = {"named columns: ", "numbered columns: "};
    const char *note = nnb_get_label(net, NNB_NOTE, 0);
    for (size_t i = 0; note && i < sizeof starts / sizeof *starts; i++)
        if (strncmp(note, starts[i], strlen(starts[i])) == 0)
            return nnb_set_label(net, NNB_COLUMN_LAYOUT, 0, note);
    return NNB_OK;
}
