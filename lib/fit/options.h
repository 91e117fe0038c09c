/* The options' one table, and the checks that it drives. Settings are options of which none is
 * automatic any more. */
#ifndef NNBI_OPTIONS_H
#define NNBI_OPTIONS_H

#include "fit/field.h"
#include "solvers/solver.h"

enum {
    NNBI_CHOICE = 1,       /* an enumeration, whose automatic value is 0 */
    NNBI_ZERO_IS_OFF = 2,  /* so 0 asks for nothing */
    NNBI_SAVED = 4,        /* in a checkpoint */
    NNBI_FIXED = 8,        /* when training is resumed */
    NNBI_OWN = 16,         /* ranks may differ in it */
    NNBI_MINIBATCHES = 32, /* only a solver with those can obey it */
    NNBI_WHOLE_DATA = 64,  /* a trainer cannot obey it */
    NNBI_OF_RUN = 128      /* it describes one run of one solver */
};

typedef struct {
    nnbi_field field;
    const char *range; /* in words */
    unsigned traits;
} nnbi_option;

/* Ends with an entry that has no name. */
extern const nnbi_option nnbi_options[];

/* The most that λ, a rate or a decay may be. */
static constexpr double NNBI_HUGE = 1e300;

static inline bool nnbi_is_set(double option) {
    return option != NNB_AUTOMATIC;
}

static inline bool nnbi_has_goal(const nnb_fit_options *options) {
    return options->goal > 0 || options->relative_goal > 0;
}

bool nnbi_option_is_set(const nnbi_option *option, const nnb_fit_options *options);
/* The name of an option with that trait that asks for something; NULL if there is none. */
const char *nnbi_option_asking(const nnb_fit_options *options, unsigned trait);
/* Whether they set a solver, or any of its numbers. */
bool nnbi_has_run_settings(const nnb_fit_options *options);
/* That, or data that the planner's trials cannot use. */
bool nnbi_describes_run(const nnb_fit_options *options);

/* A full copy of the caller's options, which may be NULL or from an older header. */
nnb_status nnbi_copy_options(nnb_fit_options *options, const nnb_fit_options *given);
/* Checks each value by itself and against the model, and settles the loss. `resumed` is the
 * settings of the model's unfinished training, or NULL. */
nnb_status nnbi_check_options(nnb_fit_options *options, const nnb_model *net,
                              const nnb_fit_options *resumed);
nnb_status nnbi_check_own_residuals(const nnb_residuals *own, const nnb_model *net);
/* The options of a call that trains: also refuses a model that cannot be trained as they ask. */
nnb_status nnbi_check_trainable(const nnb_fit_options *options, const nnb_model *net);

#endif
