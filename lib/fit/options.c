#include "fit/options.h"

#include "base/error.h"

#include <limits.h>
#include <math.h>
#include <string.h>

#define OPTION(member, least, most) NNBI_FIELD(#member, nnb_fit_options, member, least, most)
static constexpr double BELOW_ONE = 1 - 0x1p-53;

enum {
    KEPT = NNBI_SAVED | NNBI_FIXED,
    OF_DESCENT = KEPT | NNBI_MINIBATCHES | NNBI_OF_RUN,
    OF_EPOCHS = NNBI_WHOLE_DATA | NNBI_ZERO_IS_OFF
};

/* clang-format off */
const nnbi_option nnbi_options[] = {
    {OPTION(solver, 0, INT_MAX), NULL, NNBI_CHOICE | KEPT | NNBI_OF_RUN},
    {OPTION(loss, 0, INT_MAX), NULL, NNBI_CHOICE | KEPT},
    {OPTION(epochs, 0, NNBI_MANY), "from 0 to 2^53", NNBI_SAVED | NNBI_OF_RUN},
    {OPTION(lambda, 0, NNBI_HUGE), "from 0 to 1e300", KEPT | NNBI_OF_RUN},
    {OPTION(huber_delta, 1 / NNBI_HUGE, NNBI_HUGE), "from 1e-300 to 1e300", KEPT},
    {OPTION(tolerance, 0, BELOW_ONE), "from 0 to below 1", NNBI_SAVED | OF_EPOCHS | NNBI_OF_RUN},
    {OPTION(patience, 1, NNBI_MANY), "from 1 to 2^53", NNBI_SAVED | OF_EPOCHS | NNBI_OF_RUN},
    {OPTION(validation_fraction, 0, BELOW_ONE), "from 0 to below 1", KEPT | OF_EPOCHS | NNBI_OF_RUN},
    {OPTION(scale, 0, 1), "0 or 1", 0},
    {OPTION(error_bars, 0, 1), "0 or 1", OF_EPOCHS},
    {OPTION(threads, 1, 4096), "from 1 to 4096", NNBI_OWN},
    {OPTION(seed, 0, 0x1p63), "0 or more", NNBI_FIXED | NNBI_WHOLE_DATA}, /* saved in halves */
    {OPTION(batch_size, 1, NNBI_MANY), "1 or more", OF_DESCENT},
    {OPTION(learning_rate, 0, NNBI_HUGE), "from 0 to 1e300", OF_DESCENT},
    {OPTION(momentum, 0, BELOW_ONE), "from 0 to below 1", OF_DESCENT},
    {OPTION(weight_decay, 0, NNBI_HUGE), "from 0 to 1e300", OF_DESCENT},
    {OPTION(schedule, 0, NNB_COSINE), NULL, NNBI_CHOICE | OF_DESCENT},
    {OPTION(shuffle, 0, 1), "0 or 1", OF_DESCENT | OF_EPOCHS},
    {OPTION(compress, 0, 1), "0 or 1", OF_EPOCHS},
    {OPTION(goal, 0, NNBI_HUGE), "from 0 to 1e300", OF_EPOCHS},
    {OPTION(relative_goal, 0, BELOW_ONE), "from 0 to below 1", OF_EPOCHS},
    {OPTION(resume, 0, 1), NULL, NNBI_CHOICE | NNBI_OF_RUN},
    {{0}, NULL, 0},
};
/* clang-format on */

bool nnbi_option_is_set(const nnbi_option *option, const nnb_fit_options *options) {
    double value = nnbi_get_field(&option->field, options);
    return option->traits & NNBI_CHOICE ? value != 0 : nnbi_is_set(value);
}

const char *nnbi_option_asking(const nnb_fit_options *options, unsigned trait) {
    for (const nnbi_option *o = nnbi_options; o->field.name; o++) {
        bool off = o->traits & NNBI_ZERO_IS_OFF && nnbi_get_field(&o->field, options) == 0;
        if (o->traits & trait && nnbi_option_is_set(o, options) && !off)
            return o->field.name;
    }
    return NULL;
}

bool nnbi_has_run_settings(const nnb_fit_options *options) {
    return nnbi_option_asking(options, NNBI_OF_RUN) || options->tolerance == 0;
}

bool nnbi_describes_run(const nnb_fit_options *options) {
    return nnbi_has_run_settings(options) || options->residuals.function ||
           nnbi_given(&options->validation_x) || nnbi_given(&options->validation_y);
}

nnb_status nnbi_copy_options(nnb_fit_options *options, const nnb_fit_options *given) {
    /* The first release's struct ends here; fields that come later keep their defaults. */
    const size_t oldest = offsetof(nnb_fit_options, ranks) + sizeof(nnb_ranks);
    *options = (nnb_fit_options)NNB_FIT_DEFAULTS;
    if (!given)
        return NNB_OK;
    if (given->size < oldest || given->size > sizeof *options)
        return NNBI_FAIL(NNB_BAD_ARGUMENT, "the options did not start from this library's "
                                           "NNB_FIT_DEFAULTS");
    memcpy(options, given, given->size);
    if (options->batch_size > (int64_t)NNBI_MANY) /* all of them mean the whole data */
        options->batch_size = (int64_t)NNBI_MANY;
    return NNB_OK;
}

static nnb_status unknown(const char *name, int value) {
    return NNBI_FAIL(NNB_BAD_ARGUMENT, "%s (%d) is unknown", name, value);
}

static nnb_status check_ranges(const nnb_fit_options *options) {
    for (const nnbi_option *o = nnbi_options; o->field.name; o++) {
        double value = nnbi_get_field(&o->field, options);
        if (!nnbi_option_is_set(o, options) || nnbi_in_range(&o->field, value))
            continue;
        if (o->traits & NNBI_CHOICE)
            return unknown(o->field.name, (int)value);
        return NNBI_FAIL(NNB_BAD_ARGUMENT, "%s is %g; it must be %s, or NNB_AUTOMATIC",
                         o->field.name, value, o->range);
    }
    if (!nnb_solver_name(options->solver))
        return unknown("solver", (int)options->solver);
    if (options->loss && !nnbi_loss_of(options->loss))
        return unknown("loss", (int)options->loss);
    return NNB_OK;
}

static nnb_status check_loss(const nnb_fit_options *options, const nnb_model *net) {
    const nnbi_loss *loss = nnbi_loss_of(options->loss);
    const nnbi_activation *output = nnbi_output_activation(net);
    if (loss->of_probabilities && !output->variance)
        return NNBI_FAIL(NNB_BAD_ARGUMENT, "%s needs a sigmoid or softmax output, not %s",
                         loss->name, output->name);
    if (loss->of_probabilities && nnbi_given(&options->sigma))
        return NNBI_FAIL(NNB_BAD_ARGUMENT, "sigma is for squared and Huber losses, not %s",
                         loss->name);
    if (loss->of_probabilities && net->state.scaling[NNB_OUTPUTS].active)
        return NNBI_FAIL(NNB_BAD_ARGUMENT, "%s needs outputs without scaling", loss->name);
    if (nnbi_is_set(options->huber_delta) && !loss->takes_delta)
        return NNBI_FAIL(NNB_BAD_ARGUMENT, "huber_delta is set, but the loss is not NNB_HUBER");
    if (options->error_bars == 1 && loss->of_probabilities)
        return NNBI_FAIL(NNB_BAD_ARGUMENT, "error_bars is for values, not for %s", loss->name);
    return NNB_OK;
}

static nnb_status check_unknowns(const nnb_residuals *own) {
    enum { MOST_UNKNOWNS = 1024 };
    if (own->unknown_count > MOST_UNKNOWNS)
        return NNBI_FAIL(NNB_TOO_LARGE, "residuals has %zu unknowns; the limit is %d",
                         own->unknown_count, MOST_UNKNOWNS);
    if ((own->unknown_count > 0) != (own->unknowns != NULL))
        return NNBI_FAIL(NNB_BAD_ARGUMENT, "residuals.unknowns and unknown_count come together");
    for (size_t u = 0; u < own->unknown_count; u++)
        if (!isfinite(own->unknowns[u]))
            return NNBI_FAIL(NNB_BAD_DATA, "the first guess of unknown %zu (from 0) is %g", u,
                             own->unknowns[u]);
    return NNB_OK;
}

nnb_status nnbi_check_own_residuals(const nnb_residuals *own, const nnb_model *net) {
    enum { MOST_RESIDUALS = 1 << 16, MOST_MIXED_INPUTS = 16 };
    if (!own->function && !own->count && !own->order && !own->unknown_count && !own->summed &&
        !own->mixed)
        return NNB_OK;
    if (!own->function || own->count == 0 || own->count > MOST_RESIDUALS || own->order < 0 ||
        own->order > 2)
        return NNBI_FAIL(
            NNB_BAD_ARGUMENT,
            "residuals needs a function, a count from 1 to %d and an order from 0 to 2",
            MOST_RESIDUALS);
    if (own->mixed && own->order < 2)
        return NNBI_FAIL(NNB_BAD_ARGUMENT, "residuals.mixed needs an order of 2");
    if (own->mixed && net->inputs > MOST_MIXED_INPUTS)
        return NNBI_FAIL(NNB_TOO_LARGE, "residuals.mixed is for at most %d inputs, not %zu",
                         MOST_MIXED_INPUTS, net->inputs);
    NNBI_TRY(check_unknowns(own));
    return nnbi_check_jets(net, own->order, "residuals of your own");
}

static nnb_status check_derivatives(const nnb_fit_options *o, const nnb_model *net) {
    bool slopes = nnbi_given(&o->slopes);
    NNBI_TRY(nnbi_check_own_residuals(&o->residuals, net));
    if ((slopes || o->residuals.function) && o->loss != NNB_SQUARED)
        return NNBI_FAIL(NNB_BAD_ARGUMENT, "slopes and residuals are for the squared loss, not %s",
                         nnb_loss_name(o->loss));
    if (nnbi_given(&o->slope_sigma) != (slopes && nnbi_given(&o->sigma)))
        return NNBI_FAIL(NNB_BAD_ARGUMENT,
                         "slope_sigma comes with both slopes and sigma, and they with it");
    if (o->residuals.function && o->error_bars == 1)
        return NNBI_FAIL(NNB_BAD_ARGUMENT, "residuals of your own have no error_bars");
    if (o->residuals.summed && nnbi_given(&o->validation_x))
        return NNBI_FAIL(NNB_BAD_ARGUMENT, "validation_x has no groups to sum residuals over; put "
                                           "its rows in x, and set validation_fraction");
    if (o->residuals.unknown_count > 0 && o->resume)
        return NNBI_FAIL(NNB_BAD_ARGUMENT, "a checkpoint does not hold unknowns, so their fit "
                                           "cannot resume; fit the model again from their values");
    return slopes ? nnbi_check_jets(net, 1, "slopes") : NNB_OK;
}

static nnb_status check_goal(const nnb_fit_options *options) {
    if (!nnbi_has_goal(options))
        return NNB_OK;
    if (nnbi_loss_of(options->loss)->of_probabilities)
        return NNBI_FAIL(NNB_BAD_ARGUMENT, "a goal is for values, not for %s",
                         nnb_loss_name(options->loss));
    if (!nnbi_describes_run(options))
        return NNB_OK;
    const char *name = nnbi_option_asking(options, NNBI_OF_RUN);
    return NNBI_FAIL(NNB_BAD_ARGUMENT, "a fit to a goal chooses its own runs, so it takes no %s",
                     name ? name : "tolerance, validation rows or residuals");
}

nnb_status nnbi_check_options(nnb_fit_options *options, const nnb_model *net,
                              const nnb_fit_options *resumed) {
    NNBI_TRY(check_ranges(options));
    if (options->loss == NNB_DEFAULT_LOSS && resumed)
        options->loss = resumed->loss;
    if (options->loss == NNB_DEFAULT_LOSS)
        options->loss = nnbi_output_activation(net)->variance && !options->residuals.function
                            ? NNB_CROSS_ENTROPY
                            : NNB_SQUARED;
    NNBI_TRY(check_loss(options, net));
    NNBI_TRY(check_derivatives(options, net));
    if (!nnbi_is_set(options->huber_delta))
        options->huber_delta = resumed ? resumed->huber_delta : 1;
    return NNB_OK;
}

nnb_status nnbi_check_trainable(const nnb_fit_options *options, const nnb_model *net) {
    NNBI_TRY(nnbi_check_differentiable(net, "training"));
    NNBI_TRY(check_goal(options));
    if (options->scale == 1 && !options->resume && !nnbi_awaits_scaling(net, NNB_INPUTS) &&
        !nnbi_awaits_scaling(net, NNB_OUTPUTS))
        return NNBI_FAIL(NNB_BAD_ARGUMENT,
                         "scale is 1, but scaling would change the meaning of weights or scales "
                         "that were trained, set or loaded; leave it NNB_AUTOMATIC");
    if (options->resume && !net->state.unfinished)
        return NNBI_FAIL(NNB_UNAVAILABLE,
                         "resume is set, but the model has no unfinished training; "
                         "nnb_save_checkpoint keeps it, and nnb_save does not");
    return NNB_OK;
}
