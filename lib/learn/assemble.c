#include "learn/assemble.h"

#include "base/error.h"
#include "net/embed.h"

#include <string.h>

size_t nnbi_layers_around_line(const nnbi_problem *problem) {
    const nnb_spec *wanted = &problem->wanted;
    if (wanted->n_layers > 0)
        return wanted->n_layers - 2;
    return wanted->hidden || wanted->leaky_slope != 0;
}

static size_t width_around_line(const nnbi_problem *problem, size_t layer) {
    if (problem->wanted.widths)
        return problem->wanted.widths[layer];
    return 2 * NNBI_UNITS_A_LINE * problem->outputs;
}

bool nnbi_has_room_for_line(const nnbi_problem *problem) {
    enum { MOST_UNITS = 4096 };
    for (size_t l = 1; l <= nnbi_layers_around_line(problem); l++) {
        size_t width = width_around_line(problem, l);
        if (width < NNBI_UNITS_A_LINE * problem->outputs ||
            (!problem->wanted.widths && width > MOST_UNITS))
            return false;
    }
    return true;
}

static nnb_status create_model(const nnbi_problem *problem, const nnbi_recipe *recipe,
                               const nnb_model *network, nnb_model **model) {
    nnb_spec spec = problem->wanted;
    if (recipe->in_float)
        spec.type = NNB_F32;
    spec.members = recipe->parts > 1 ? 1 : recipe->networks;
    if (!spec.widths && !nnbi_is_line(recipe)) {
        nnb_spec own = nnb_get_spec(network);
        own.type = spec.type;
        own.seed = spec.seed;
        own.members = spec.members;
        return nnb_create(model, &own);
    }
    if (!spec.hidden && !spec.hidden_activations)
        spec.hidden = recipe->shape.activation;
    if (spec.widths)
        return nnb_create(model, &spec);
    nnbi_pool pool = {0};
    spec.n_layers = nnbi_layers_around_line(problem) + 2;
    size_t *widths = nnbi_allocate(&pool, spec.n_layers, sizeof *widths);
    NNBI_TRY(pool.status);
    for (size_t l = 1; l + 1 < spec.n_layers; l++)
        widths[l] = width_around_line(problem, l);
    widths[0] = problem->inputs;
    widths[spec.n_layers - 1] = problem->outputs;
    spec.widths = widths;
    nnb_status status = nnb_create(model, &spec);
    nnbi_free_pool(&pool);
    return status;
}

/* A mean of several has smaller output weights, which the same prior would hold more tightly. */
static void inherit_penalties(nnb_model *model, const nnb_model *network, size_t parts) {
    nnbi_state *to = &model->state;
    nnbi_copy_penalties(model, network);
    memcpy(to->output_weights, network->state.output_weights, model->outputs * sizeof(double));
    if (model->depth > 1)
        to->penalties[nnbi_group_count(model) - 1] *= (double)parts;
}

nnb_status nnbi_assemble(const nnbi_problem *problem, const nnbi_recipe *recipe,
                         nnb_model *const *networks, nnb_model **model) {
    NNBI_TRY(create_model(problem, recipe, networks[0], model));
    nnb_model *net = *model;
    bool holds_line = net->depth > networks[0]->depth;
    size_t side_by_side = recipe->networks / net->members;
    for (size_t m = 0; m < net->members; m++)
        if (holds_line)
            nnbi_embed_line(net, m, networks[m]);
        else
            nnbi_embed_parts(net, m, networks + m, side_by_side);
    nnbi_copy_units(net, networks[0]);
    nnbi_mark_changed(net);
    if (!holds_line)
        inherit_penalties(net, networks[0], side_by_side);
    return NNB_OK;
}
