/* nnb_fit and nnb_learn: one run, or a search among many. */
#include "base/error.h"
#include "fit/run.h"
#include "fit/search.h"

#include <string.h>

/* A side is scaled anew if a fit scaled it before. */
static bool keeps_scaling(const nnb_model *net, nnb_side side, const nnb_fit_options *options) {
    const nnbi_state *state = &net->state;
    return state->untrained || state->scaling[side].set_by_caller || !state->has_range ||
           !state->scaling[side].active || options->scale == 0;
}

/* A network without hidden layers stands for the wanted one, in checks and to hold its scaling. */
static nnb_status make_plain_units(nnbi_search *search, size_t inputs, size_t outputs) {
    const nnb_spec *wanted = &search->wanted;
    return nnb_create(search->units, &(nnb_spec){wanted->type, 2, (const size_t[]){inputs, outputs},
                                                 .output = wanted->output, .seed = wanted->seed});
}

static nnb_status start_from_model(nnbi_search *search, nnb_model *net) {
    nnb_fit_options *o = &search->options;
    NNBI_TRY(nnbi_check_training_call(o, net));
    if (o->architecture)
        return NNBI_FAIL(NNB_BAD_ARGUMENT,
                         "architecture is for nnb_learn; nnb_fit keeps the model's");
    if (o->resume)
        return NNBI_FAIL(NNB_BAD_ARGUMENT, "resume goes on with one run, so it cannot choose "
                                           "compression or give held_out_predictions");
    search->caller = net;
    net->fitting = true;
    search->wanted = nnb_get_spec(net);
    NNBI_TRY(make_plain_units(search, net->inputs, net->outputs));
    for (nnb_side side = NNB_INPUTS; side <= NNB_OUTPUTS; side++)
        if (keeps_scaling(net, side, o)) {
            nnbi_copy_scaling(search->units[0], net, side);
            search->units[0]->state.scaling[side].set_by_caller |= !net->state.untrained;
        }
    return NNB_OK;
}

/* The most classes that nnb_learn takes from a column of whole numbers. */
enum { CLASS_LIMIT = 10000 };

/* What the data shows, as the greatest over the ranks. One without rows gives zeros. */
enum { INPUTS, OUTPUTS, HAS_CLASSES, IN_FLOAT, MEASURES };

static void measure_data(const nnbi_search *search, const nnb_matrix *x, const nnb_matrix *y,
                         double sizes[MEASURES]) {
    nnb_activation output = search->wanted.output;
    nnb_loss loss = search->options.loss;
    const nnbi_activation *g = nnbi_activation_of(output);
    bool whole = y->type == NNB_I32 || y->type == NNB_I64;
    bool classes =
        y->cols == 1 && (g ? g->couples_units : loss == NNB_CROSS_ENTROPY || (whole && !loss));
    sizes[INPUTS] = (double)x->cols;
    sizes[OUTPUTS] = classes ? 2 : (double)y->cols;
    sizes[HAS_CLASSES] = classes;
    sizes[IN_FLOAT] = nnbi_given(x) && x->type == NNB_F32;
    for (size_t i = 0; classes && i < y->rows; i++)
        sizes[OUTPUTS] = fmax(sizes[OUTPUTS], floor(nnbi_get(y, i, 0)) + 1);
}

static nnb_status settle_architecture(nnbi_search *search, const double sizes[MEASURES]) {
    nnb_spec *wanted = &search->wanted;
    size_t last = wanted->n_layers - 1;
    if (sizes[INPUTS] == 0)
        return NNBI_FAIL(NNB_BAD_DATA, "there are no training rows, or they have no inputs");
    if (sizes[HAS_CLASSES] > 0 && !(sizes[OUTPUTS] <= CLASS_LIMIT))
        return NNBI_FAIL(NNB_TOO_LARGE,
                         "y is taken for classes, and has one above %d; for values, "
                         "set loss = NNB_SQUARED",
                         CLASS_LIMIT - 1);
    size_t inputs = (size_t)sizes[INPUTS], outputs = (size_t)sizes[OUTPUTS];
    if (!wanted->output && (sizes[HAS_CLASSES] > 0 || search->options.loss == NNB_CROSS_ENTROPY))
        wanted->output = NNB_SOFTMAX;
    if (!wanted->widths && wanted->hidden_activations && wanted->n_layers < 2)
        return NNBI_FAIL(NNB_BAD_ARGUMENT, "hidden_activations needs n_layers");
    size_t count = nnbi_max(wanted->n_layers, 3),
           *widths = nnbi_allocate(&search->pool, count, sizeof *widths);
    NNBI_TRY(search->pool.status);
    for (size_t l = 0; l < count; l++)
        widths[l] = wanted->widths && l < wanted->n_layers ? wanted->widths[l] : 2;
    if (wanted->widths && wanted->n_layers >= 2) {
        inputs = widths[0] = widths[0] ? widths[0] : inputs;
        outputs = widths[last] = widths[last] ? widths[last] : outputs;
        wanted->widths = widths;
    }
    nnb_spec example = *wanted; /* so that nnb_create refuses what it would refuse later */
    example.n_layers = wanted->n_layers || wanted->widths ? wanted->n_layers : count;
    example.widths = widths;
    nnb_model *net;
    NNBI_TRY(nnb_create(&net, &example));
    nnb_status status = nnbi_check_differentiable(net, "training");
    nnb_free(net);
    NNBI_TRY(status);
    NNBI_TRY(make_plain_units(search, inputs, outputs));
    return nnbi_check_training_call(&search->options, search->units[0]);
}

/* Whole numbers may as well be values, and are unlikely to be classes if most of those are empty.
 */
static nnb_status check_guess_of_classes(nnbi_search *search, const nnb_matrix *y, size_t classes) {
    static const char choice[] =
        "set loss = NNB_SQUARED for values, or NNB_CROSS_ENTROPY for classes";
    double *rows = nnbi_allocate(&search->pool, classes, sizeof *rows);
    nnb_status status = search->pool.status;
    for (size_t i = 0; i < y->rows && status == NNB_OK; i++) {
        double value = nnbi_get(y, i, 0);
        if (value >= 0)
            rows[(size_t)value]++;
        else
            status = NNBI_FAIL(NNB_BAD_DATA,
                               "y is whole numbers, and so taken for classes from 0, but has %.0f; "
                               "for values, set loss = NNB_SQUARED",
                               value);
    }
    NNBI_TRY(nnbi_agree(&search->host, status));
    nnbi_sum_ranks(&search->host, rows, classes);
    size_t present = 0;
    for (size_t c = 0; c < classes; c++)
        present += rows[c] > 0;
    if (2 * present < classes)
        return NNBI_FAIL(
            NNB_BAD_DATA,
            "y is whole numbers, but has only %zu of the %zu classes from 0 to %zu; %s", present,
            classes, classes - 1, choice);
    return NNB_OK;
}

static nnb_status check_views(const nnb_matrix *x, const nnb_matrix *y) {
    if (!nnbi_given(x) && !nnbi_given(y))
        return NNB_OK;
    NNBI_TRY(nnbi_check_view(x, "x", x->rows, x->cols, NNBI_READ));
    return nnbi_check_view(y, "y", x->rows, y->cols, NNBI_READ);
}

static bool states_outputs(const nnb_spec *spec) {
    return spec->widths && spec->n_layers >= 2 && spec->widths[spec->n_layers - 1] > 0;
}

static nnb_status start_from_data(nnbi_search *search, const nnb_matrix *x, const nnb_matrix *y) {
    double sizes[MEASURES];
    if (search->options.architecture)
        search->wanted = *search->options.architecture;
    NNBI_TRY(nnbi_agree(&search->host, check_views(x, y)));
    measure_data(search, x, y, sizes);
    nnbi_extreme_of_ranks(&search->host, sizes, MEASURES, 1);
    if (!search->wanted.type)
        search->wanted.type = sizes[IN_FLOAT] > 0 ? NNB_F32 : NNB_F64;
    if (!search->wanted.seed && search->options.seed > 0)
        search->wanted.seed = (uint64_t)search->options.seed;
    bool guessed = sizes[HAS_CLASSES] > 0 && !search->wanted.output && !search->options.loss &&
                   !states_outputs(&search->wanted);
    NNBI_TRY(nnbi_agree(&search->host, settle_architecture(search, sizes)));
    return guessed ? check_guess_of_classes(search, y, (size_t)sizes[OUTPUTS]) : NNB_OK;
}

/* Fits *net; or makes it, if it is NULL. */
static nnb_status search_for(nnb_model **net, nnb_matrix x, nnb_matrix y,
                             const nnb_fit_options *options, nnb_fit_report *report) {
    nnbi_host host;
    NNBI_TRY(nnbi_enter_call(&host, options->ranks));
    nnbi_search *search = nnbi_new(sizeof *search);
    nnb_status status = nnbi_agree(&host, search ? NNB_OK : NNB_NO_MEMORY);
    if (!search || status != NNB_OK) {
        nnbi_delete(search);
        return nnbi_leave_call(&host, status);
    }
    search->host = host;
    search->options = *options;
    nnb_model *model = NULL;
    nnb_fit_report outcome;
    status = nnbi_agree(&search->host,
                        *net ? start_from_model(search, *net) : start_from_data(search, &x, &y));
    if (status == NNB_OK)
        status = nnbi_search_model(search, x, y, &model, &outcome);
    status = nnbi_leave_call(&search->host, status);
    if (status == NNB_OK && report)
        *report = outcome;
    if (status == NNB_OK && *net && model) {
        nnbi_exchange_states(*net, model);
        (*net)->revision++;
    } else if (status == NNB_OK && model) {
        *net = model;
        model = NULL;
    }
    nnb_free(model);
    nnbi_release(search->caller);
    nnbi_end_search(search);
    return status;
}

nnb_status nnb_fit(nnb_model *net, nnb_matrix x, nnb_matrix y, const nnb_fit_options *given,
                   nnb_fit_report *report) {
    nnbi_host host;
    nnb_fit_options options;
    NNBI_TRY(nnbi_enter_with_data(&host, &options, given, &x, &y));
    bool searches = !nnbi_describes_run(&options) || options.compress == 1 ||
                    options.architecture || nnbi_given(&options.held_out_predictions) ||
                    (net && net->members > 1);
    /* Ranks that differ must take one path, to be refused on it. */
    searches = nnbi_total(&host, searches) > 0;
    NNBI_TRY(nnbi_leave_call(&host, NNB_OK));
    if (searches && net)
        return search_for(&net, x, y, &options, report);
    return nnbi_run_fit(net, x, y, &options, NNBI_FOR_CALLER, report);
}

nnb_status nnb_learn(nnb_model **net, nnb_matrix x, nnb_matrix y, const nnb_fit_options *given,
                     nnb_fit_report *report) {
    nnbi_host host;
    nnb_fit_options options;
    NNBI_REQUIRE(net);
    *net = NULL;
    NNBI_TRY(nnbi_enter_with_data(&host, &options, given, &x, &y));
    NNBI_TRY(nnbi_leave_call(&host, NNB_OK));
    return search_for(net, x, y, &options, report);
}
