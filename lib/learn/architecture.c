#include "learn/architecture.h"

#include "base/error.h"
#include "fit/call.h"

/* A side is scaled anew if a fit scaled it before. */
static bool keeps_scaling(const nnb_model *net, nnb_side side, const nnb_fit_options *options) {
    const nnbi_state *state = &net->state;
    return state->untrained || state->scaling[side].set_by_caller || !state->has_range ||
           !state->scaling[side].active || options->scale == 0;
}

nnb_status nnbi_take_architecture(nnbi_problem *problem, nnb_model *net) {
    nnb_fit_options *o = &problem->options;
    NNBI_TRY(nnbi_check_training_call(o, net));
    if (o->architecture)
        return NNBI_FAIL(NNB_BAD_ARGUMENT,
                         "architecture is for nnb_learn; nnb_fit keeps the model's");
    if (o->resume)
        return NNBI_FAIL(NNB_BAD_ARGUMENT, "resume goes on with one run, so it cannot choose "
                                           "compression or give held_out_predictions");
    problem->caller = net;
    net->fitting = true;
    problem->wanted = nnb_get_spec(net);
    NNBI_TRY(nnbi_size_problem(problem, net->inputs, net->outputs));
    for (nnb_side side = NNB_INPUTS; side <= NNB_OUTPUTS; side++)
        if (keeps_scaling(net, side, o)) {
            nnbi_copy_scaling(problem->units[0], net, side);
            problem->units[0]->state.scaling[side].set_by_caller |= !net->state.untrained;
        }
    return NNB_OK;
}

/* The most classes that nnb_learn takes from a column of whole numbers. */
enum { CLASS_LIMIT = 10000 };

/* What the data shows, as the greatest over the ranks. One without rows gives zeros. */
enum { INPUTS, OUTPUTS, HAS_CLASSES, IN_FLOAT, MEASURES };

static void measure_data(const nnbi_problem *problem, const nnb_matrix *x, const nnb_matrix *y,
                         double sizes[MEASURES]) {
    nnb_activation output = problem->wanted.output;
    nnb_loss loss = problem->options.loss;
    const nnbi_activation *g = nnbi_activation_of(output);
    bool whole = y->type == NNB_I32 || y->type == NNB_I64;
    bool classes = loss == NNB_CROSS_ENTROPY || (whole && loss == NNB_DEFAULT_LOSS);
    if (g)
        classes = g->couples_units;
    classes &= y->cols == 1 && !problem->options.residuals.function;
    sizes[INPUTS] = (double)x->cols;
    sizes[OUTPUTS] = classes ? 2 : (double)y->cols;
    sizes[HAS_CLASSES] = classes;
    sizes[IN_FLOAT] = nnbi_given(x) && x->type == NNB_F32;
    for (size_t i = 0; classes && i < y->rows; i++)
        sizes[OUTPUTS] = fmax(sizes[OUTPUTS], floor(nnbi_get(y, i, 0)) + 1);
}

static nnb_status settle_architecture(nnbi_problem *problem, const double sizes[MEASURES]) {
    nnb_spec *wanted = &problem->wanted;
    size_t last = wanted->n_layers - 1;
    if (sizes[INPUTS] == 0)
        return NNBI_FAIL(NNB_BAD_DATA, "there are no training rows, or they have no inputs");
    if (sizes[HAS_CLASSES] > 0 && !(sizes[OUTPUTS] <= CLASS_LIMIT))
        return NNBI_FAIL(NNB_TOO_LARGE,
                         "y is taken for classes, and has one above %d; for values, "
                         "set loss = NNB_SQUARED",
                         CLASS_LIMIT - 1);
    size_t inputs = (size_t)sizes[INPUTS], outputs = (size_t)sizes[OUTPUTS];
    if (!wanted->output && (sizes[HAS_CLASSES] > 0 || problem->options.loss == NNB_CROSS_ENTROPY))
        wanted->output = NNB_SOFTMAX;
    if (!wanted->widths && wanted->hidden_activations && wanted->n_layers < 2)
        return NNBI_FAIL(NNB_BAD_ARGUMENT, "hidden_activations needs n_layers");
    size_t count = nnbi_max(wanted->n_layers, 3),
           *widths = nnbi_allocate(&problem->pool, count, sizeof *widths);
    NNBI_TRY(problem->pool.status);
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
    NNBI_TRY(nnbi_size_problem(problem, inputs, outputs));
    return nnbi_check_training_call(&problem->options, problem->units[0]);
}

/* Whole numbers may as well be values, and are unlikely to be classes if most of those are empty.
 */
static nnb_status check_guess_of_classes(nnbi_problem *problem, const nnb_matrix *y,
                                         size_t classes) {
    static const char choice[] =
        "set loss = NNB_SQUARED for values, or NNB_CROSS_ENTROPY for classes";
    double *rows = nnbi_allocate(&problem->pool, classes, sizeof *rows);
    nnb_status status = problem->pool.status;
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
    NNBI_TRY(nnbi_agree(problem->host, status));
    nnbi_sum_ranks(problem->host, rows, classes);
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

static bool states_outputs(const nnb_spec *spec) {
    return spec->widths && spec->n_layers >= 2 && spec->widths[spec->n_layers - 1] > 0;
}

static nnb_status check_views(const nnbi_problem *problem, const nnb_matrix *x,
                              const nnb_matrix *y) {
    if (!nnbi_given(x) && !nnbi_given(y))
        return NNB_OK;
    NNBI_TRY(nnbi_check_view(x, "x", x->rows, x->cols, NNBI_READ));
    if (problem->options.residuals.function && y->rows == 0) {
        if (y->cols > 0 || states_outputs(&problem->wanted))
            return NNB_OK;
        return NNBI_FAIL(NNB_BAD_ARGUMENT,
                         "without targets, the number of outputs must be given: as "
                         "the columns of a y that has no rows, or in the widths");
    }
    return nnbi_check_view(y, "y", x->rows, y->cols, NNBI_READ);
}

nnb_status nnbi_infer_architecture(nnbi_problem *problem, const nnb_matrix *x,
                                   const nnb_matrix *y) {
    double sizes[MEASURES];
    if (problem->options.architecture)
        problem->wanted = *problem->options.architecture;
    NNBI_TRY(nnbi_agree(problem->host, check_views(problem, x, y)));
    measure_data(problem, x, y, sizes);
    nnbi_extreme_of_ranks(problem->host, sizes, MEASURES, 1);
    problem->has_free_precision = !problem->wanted.type;
    if (problem->has_free_precision)
        problem->wanted.type = sizes[IN_FLOAT] > 0 ? NNB_F32 : NNB_F64;
    if (!problem->wanted.seed && problem->options.seed > 0)
        problem->wanted.seed = (uint64_t)problem->options.seed;
    bool guessed = sizes[HAS_CLASSES] > 0 && !problem->wanted.output && !problem->options.loss &&
                   !states_outputs(&problem->wanted);
    NNBI_TRY(nnbi_agree(problem->host, settle_architecture(problem, sizes)));
    return guessed ? check_guess_of_classes(problem, y, (size_t)sizes[OUTPUTS]) : NNB_OK;
}
