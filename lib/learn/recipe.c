#include "learn/recipe.h"

#include "fit/plan.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

bool nnbi_same_recipe(const nnbi_recipe *a, const nnbi_recipe *b) {
    bool same_shape = a->shape.layers == b->shape.layers && a->shape.width == b->shape.width &&
                      a->shape.activation == b->shape.activation && a->parts == b->parts &&
                      a->networks == b->networks;
    bool same_data = a->units[NNB_INPUTS] == b->units[NNB_INPUTS] &&
                     a->units[NNB_OUTPUTS] == b->units[NNB_OUTPUTS] &&
                     a->components == b->components && a->encoding == b->encoding &&
                     a->kept_inputs == b->kept_inputs;
    bool same_runs = a->start == b->start && a->caution == b->caution && a->solver == b->solver &&
                     a->epochs == b->epochs && a->penalty == b->penalty && a->descent == b->descent;
    bool same_finish = (a->refinements > 0) == (b->refinements > 0) && a->aim == b->aim &&
                       a->in_float == b->in_float;
    return same_shape && same_data && same_runs && same_finish;
}

size_t nnbi_bins_of(const nnbi_problem *problem, const nnbi_recipe *recipe) {
    enum { FEW_BINS = 4 };
    return nnbi_min(recipe->encoding == NNBI_FEW_STEPS ? FEW_BINS : NNBI_MOST_BINS,
                    problem->encoder.most_bins);
}

size_t nnbi_trained_width(const nnbi_problem *problem, const nnbi_recipe *recipe, size_t layer) {
    enum { MOST_WIDENING = 4 };
    const nnbi_shape *shape = &recipe->shape;
    size_t targets = recipe->components > 0 ? recipe->components : problem->outputs;
    if (layer == 0 && recipe->encoding != NNBI_NOT_ENCODED)
        return nnbi_encoder_width(&problem->encoder, nnbi_bins_of(problem, recipe));
    if (layer == 0)
        return recipe->kept_inputs > 0 ? recipe->kept_inputs : problem->inputs;
    if (layer > shape->layers)
        return targets;
    if (problem->wanted.widths)
        return problem->wanted.widths[layer] / recipe->parts;
    if (layer < shape->layers)
        return shape->width;
    /* The outputs span no more dimensions than the last hidden layer has units. */
    return nnbi_max(shape->width, nnbi_min(targets, MOST_WIDENING * shape->width));
}

static nnbi_network_size size_of(const nnbi_problem *problem, const nnbi_recipe *recipe) {
    nnbi_network_size size = {.inputs = (double)nnbi_trained_width(problem, recipe, 0),
                              .depth = recipe->shape.layers + 1};
    for (size_t l = 0; l < size.depth; l++) {
        size.outputs = (double)nnbi_trained_width(problem, recipe, l + 1);
        size.parameters += (double)(nnbi_trained_width(problem, recipe, l) + 1) * size.outputs;
        size.units += size.outputs;
    }
    return size;
}

double nnbi_trained_parameters(const nnbi_problem *problem, const nnbi_recipe *recipe) {
    return size_of(problem, recipe).parameters;
}

/* With 100 rows a parameter, the error of estimating them adds only half a per cent to the noise.
 * More would slow a trial of full batches, and tell no more of its recipe. */
double nnbi_trial_rows(const nnbi_problem *problem, const nnbi_recipe *recipe) {
    const double rows_a_parameter = 100, fewest_rows = 10000;
    const nnbi_folds *folds = &problem->folds;
    double rows = problem->all.all_rows;
    if (folds->held_out)
        rows -= folds->all_rows / (double)folds->count;
    if (recipe->solver != NNB_LM || !folds->held_out || recipe->refinements > 0)
        return rows;
    return fmin(rows,
                fmax(rows_a_parameter * nnbi_trained_parameters(problem, recipe), fewest_rows));
}

/* A refinement needs fewer still, since it picks the rows that matter. */
double nnbi_rows_an_epoch(const nnbi_problem *problem, const nnbi_recipe *recipe, double rows) {
    const double rows_a_parameter = 20, fewest_rows = 5000;
    if (recipe->refinements == 0 || recipe->solver != NNB_LM)
        return rows;
    return fmin(rows,
                fmax(rows_a_parameter * nnbi_trained_parameters(problem, recipe), fewest_rows));
}

static double unit_work(nnb_activation activation) {
    const double of_kink = 3, of_exponential = 20, of_sine = 40;
    const nnbi_activation *g = nnbi_activation_of(activation);
    if (g && g->smoothness <= NNBI_KINKED)
        return of_kink;
    return activation == NNB_SINE ? of_sine : of_exponential;
}

/* The model has all inputs, the encoder and the targets themselves, whatever training had. */
static double layers_work(const nnbi_problem *problem, const nnbi_recipe *recipe) {
    double work = 0, inputs = (double)problem->inputs;
    if (recipe->encoding != NNBI_NOT_ENCODED) {
        double steps = (double)nnbi_trained_width(problem, recipe, 0);
        work = steps * (inputs + 1 + unit_work(NNB_TANH));
        inputs = steps;
    }
    for (size_t l = 1; l <= recipe->shape.layers; l++) {
        double units = (double)nnbi_trained_width(problem, recipe, l);
        work += units * (inputs + 1 + unit_work(recipe->shape.activation));
        inputs = units;
    }
    return work + (inputs + 1) * (double)problem->outputs;
}

/* Where the call fixes the widths, the layers are the same for all. */
double nnbi_prediction_work(const nnbi_problem *problem, const nnbi_recipe *recipe) {
    const double a_compression = 300; /* which is always in double */
    double work = problem->wanted.widths ? 1 : layers_work(problem, recipe);
    if (problem->wanted.type == NNB_F64 && !recipe->in_float)
        work *= 2;
    for (nnb_side side = NNB_INPUTS; side <= NNB_OUTPUTS; side++)
        work += a_compression *
                (double)nnbi_units_of(problem, side, recipe->units[side])->compressed_count;
    return work;
}

double nnbi_batch_of(const nnbi_recipe *recipe, double rows) {
    const nnbi_descent *descent = recipe->descent;
    if (descent->batches_an_epoch == 0)
        return fmin(nnbi_usual_batch(NNB_SOAP, rows), rows);
    double batch =
        fmin(fmax(rows / descent->batches_an_epoch, descent->least_batch), descent->most_batch);
    return ceil(rows / ceil(rows / batch)); /* so that the last of an epoch is not a small one */
}

/* Forward, back, and the gradient, for one row in double. */
static double pass_work(const nnbi_problem *problem, nnbi_network_size size) {
    const double passes_for_slopes = 1.5; /* of each output */
    double work = 2.5 * size.parameters + 40 * size.units + 10 * size.inputs;
    if (nnbi_given(&problem->all.slopes))
        work *= 1 + passes_for_slopes * size.outputs;
    return work;
}

/* A step of SOAP turns each layer's gradient on both sides, and now and then finds eigenvectors.
 * A side that would cost more than the step's passes is left as it is. */
static double rotation_work(const nnbi_problem *problem, const nnbi_recipe *recipe, double passes) {
    const double overhead = 5e4;
    double work = overhead;
    for (size_t l = 0; l <= recipe->shape.layers; l++) {
        double sides[] = {(double)nnbi_trained_width(problem, recipe, l) + 1,
                          (double)nnbi_trained_width(problem, recipe, l + 1)};
        for (size_t i = 0; i < 2; i++) {
            double n = sides[i], side_work = 1.2 * n * sides[0] * sides[1] + n * n * (0.3 * n + 25);
            work += side_work < 2 * passes ? side_work : 0;
        }
    }
    return work;
}

static double epoch_work(const nnbi_problem *problem, const nnbi_recipe *recipe, double rows) {
    const double in_float = 0.5, evaluations_an_iteration = 1.3, a_compression = 50;
    nnbi_network_size size = size_of(problem, recipe);
    if (recipe->solver == NNB_LM)
        return nnbi_lm_work(size, nnbi_rows_an_epoch(problem, recipe, rows),
                            nnbi_given(&problem->all.slopes), 0);
    double row_work = pass_work(problem, size);
    if (recipe->encoding == NNBI_NOT_ENCODED) /* each pass compresses the inputs again */
        row_work +=
            a_compression *
            (double)nnbi_units_of(problem, NNB_INPUTS, recipe->units[NNB_INPUTS])->compressed_count;
    if (recipe->solver != NNB_SOAP)
        return evaluations_an_iteration * rows * row_work + 200 * size.parameters;
    double batch = nnbi_batch_of(recipe, rows);
    row_work *= in_float;
    return rows * row_work + ceil(rows / batch) * rotation_work(problem, recipe, batch * row_work);
}

/* Checking the cells, finding the components, and making and applying the model. */
static double fixed_work(const nnbi_problem *problem, const nnbi_recipe *recipe) {
    const double a_cell = 100, a_parameter = 300;
    double cells = problem->all.all_rows * (double)(problem->inputs + problem->outputs);
    double last_inputs = (double)nnbi_trained_width(problem, recipe, recipe->shape.layers);
    return cells * (a_cell + 6 * (double)recipe->components) +
           last_inputs * (double)problem->outputs * (a_parameter + 20 * (double)recipe->components);
}

double nnbi_run_work(const nnbi_problem *problem, const nnbi_recipe *recipe, double rows,
                     double epochs) {
    double work = epochs * epoch_work(problem, recipe, rows);
    if (recipe->encoding == NNBI_MIXED) { /* the mean of its two kinds of network */
        nnbi_recipe clipped = *recipe;
        clipped.encoding = NNBI_NOT_ENCODED;
        work = (work + epochs * epoch_work(problem, &clipped, rows)) / 2;
    }
    return fixed_work(problem, recipe) + work;
}

double nnbi_epochs_within(const nnbi_problem *problem, const nnbi_recipe *recipe, double rows,
                          double work) {
    return floor((work - fixed_work(problem, recipe)) / epoch_work(problem, recipe, rows));
}

/* What does not fit is left out. */
[[gnu::format(printf, 3, 4)]] static void append(char *text, size_t size, const char *format, ...) {
    size_t used = strlen(text);
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(text + used, size - used, format, arguments);
    va_end(arguments);
}

void nnbi_describe_recipe(const nnbi_problem *problem, const nnbi_recipe *recipe, char *text,
                          size_t size) {
    static const char *const compressions[2][NNBI_PROPOSALS] = {
        [NNB_INPUTS] = {"", ", skewed inputs compressed", ", wide inputs compressed"},
        [NNB_OUTPUTS] = {"", ", targets compressed", ", large targets compressed"}};
    *text = '\0';
    if (recipe->networks > 1)
        append(text, size, "%zu x ", recipe->networks);
    append(text, size, "%zu", problem->inputs);
    if (recipe->kept_inputs > 0)
        append(text, size, " screened to %zu", recipe->kept_inputs);
    if (recipe->encoding != NNBI_NOT_ENCODED)
        append(text, size, " as steps: %zu", nnbi_trained_width(problem, recipe, 0));
    for (size_t l = 0; l <= recipe->shape.layers; l++)
        append(text, size, "-%zu", nnbi_trained_width(problem, recipe, l + 1));
    if (recipe->components > 0)
        append(text, size, " components");
    if (recipe->shape.activation)
        append(text, size, " %s", nnb_activation_name(recipe->shape.activation));
    if (recipe->solver != NNB_AUTO)
        append(text, size, ", %s", nnb_solver_name(recipe->solver));
    if (recipe->epochs > 0)
        append(text, size, " for %lld epochs", (long long)recipe->epochs);
    for (nnb_side side = NNB_INPUTS; side <= NNB_OUTPUTS; side++)
        append(text, size, "%s", compressions[side][recipe->units[side]]);
    if (recipe->start == NNBI_SHARP_START)
        append(text, size, ", sharp start");
    if (recipe->start == NNBI_CALLERS_START)
        append(text, size, ", from the given weights");
    if (recipe->refinements > 0)
        append(text, size, ", refined");
    if (recipe->in_float)
        append(text, size, ", in float");
    if (recipe->caution > 1)
        append(text, size, ", caution %.2g", recipe->caution);
    if (recipe->penalty > 0)
        append(text, size, ", lambda/m %.2g", recipe->penalty);
}
