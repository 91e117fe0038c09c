#include "learn/settle.h"

#include "fit/options.h"

/* In a trial. A network needs some tens of iterations before it can be judged, and gains little
 * order after 150. A line needs only those in which the evidence settles. */
enum { FEWEST_LM_EPOCHS = 35, FEWEST_EPOCHS_OF_A_LINE = 20, MOST_LM_EPOCHS = 150 };
/* A refinement ends by itself when it stalls. */
enum { MOST_REFINING_EPOCHS = 400 };

static void obey_architecture(nnbi_recipe *recipe, const nnbi_problem *problem) {
    const nnb_spec *wanted = &problem->wanted;
    nnbi_shape *shape = &recipe->shape;
    if (shape->layers == 0)
        return;
    if (shape->activation == NNB_RELU && nnbi_given(&problem->all.slopes))
        shape->activation = NNB_SILU; /* ReLU's slopes are steps */
    if (wanted->hidden || wanted->hidden_activations)
        shape->activation = wanted->hidden;
    if (wanted->n_layers > 0)
        shape->layers = wanted->n_layers - 2;
    if (wanted->widths)
        shape->width = 0;
}

/* LM's model of the cost fails at a kink, and Huber's loss has no such model. */
static bool suits_lm(const nnbi_recipe *recipe, const nnbi_problem *problem) {
    const nnb_activation *each = problem->wanted.hidden_activations;
    for (size_t l = 0; l < recipe->shape.layers; l++) {
        const nnbi_activation *g = nnbi_activation_of(each ? each[l] : recipe->shape.activation);
        if (g && g->smoothness <= NNBI_KINKED)
            return false;
    }
    return nnbi_loss_of(problem->options.loss)->variance;
}

static double epochs_within(const nnbi_recipe *recipe, const nnbi_problem *problem,
                            double allowance) {
    return nnbi_epochs_within(problem, recipe, nnbi_trial_rows(problem, recipe),
                              allowance / (double)problem->folds.count);
}

/* LM's work grows fast with the outputs, so it gives up the weakest components. */
static nnbi_settlement settle_lm(nnbi_recipe *recipe, const nnbi_problem *problem,
                                 double allowance) {
    enum { FEWEST_COMPONENTS = 4 };
    bool is_line = recipe->shape.layers == 0;
    double fewest = is_line ? FEWEST_EPOCHS_OF_A_LINE : FEWEST_LM_EPOCHS;
    size_t fewest_components = is_line ? problem->inputs : FEWEST_COMPONENTS;
    if (recipe->start == NNBI_CALLERS_START || recipe->refinements > 0)
        fewest_components = recipe->components;
    while (recipe->components > fewest_components &&
           epochs_within(recipe, problem, allowance) < 2 * fewest)
        recipe->components--;
    double epochs = epochs_within(recipe, problem, allowance);
    if (epochs < fewest)
        return NNBI_TOO_COSTLY;
    recipe->epochs =
        (int64_t)fmin(epochs, recipe->refinements > 0 ? MOST_REFINING_EPOCHS : MOST_LM_EPOCHS);
    return NNBI_SETTLED;
}

static void settle_lbfgs(nnbi_recipe *recipe, const nnbi_problem *problem, double allowance) {
    const double fewest = 30, most = 1000;
    recipe->solver = NNB_LBFGS;
    recipe->epochs = (int64_t)fmin(fmax(epochs_within(recipe, problem, allowance), fewest), most);
}

nnbi_settlement nnbi_settle_recipe(nnbi_recipe *recipe, const nnbi_problem *problem,
                                   double allowance) {
    obey_architecture(recipe, problem);
    if (nnbi_describes_run(&problem->options)) {
        recipe->solver = NNB_AUTO;
        recipe->caution = 1;
        recipe->penalty = 0;
        return NNBI_SETTLED;
    }
    nnbi_target_rank rank = problem->ranks[recipe->units[NNB_OUTPUTS]];
    recipe->components = recipe->keeps_noisy_components ? rank.all : rank.signal;
    bool has_starts = !problem->folds.held_out && problem->folds.count > 1;
    if (recipe->solver == NNB_LM && suits_lm(recipe, problem))
        return settle_lm(recipe, problem, allowance);
    if (recipe->solver == NNB_LM && !has_starts)
        return NNBI_UNSUITED;
    recipe->caution = 1;
    if (recipe->solver == NNB_SOAP) {
        double rows = nnbi_trial_rows(problem, recipe);
        recipe->epochs = (int64_t)ceil(recipe->steps / ceil(rows / nnbi_batch_of(recipe, rows)));
    } else { /* a ridge; or a close fit of a few rows, in place of LM */
        settle_lbfgs(recipe, problem, allowance);
    }
    return NNBI_SETTLED;
}
