#include "learn/solution_network.h"

#include "base/error.h"

static double parameters_of(const size_t *widths, size_t n_layers) {
    double parameters = 0;
    for (size_t l = 1; l < n_layers; l++)
        parameters += (double)(widths[l - 1] + 1) * (double)widths[l];
    return parameters;
}

/* Takes units from the widest hidden layer, but leaves more than there are outputs. */
static void narrow(size_t *widths, size_t n_layers, double most_parameters) {
    while (n_layers > 2 && parameters_of(widths, n_layers) > most_parameters) {
        size_t widest = 1;
        for (size_t l = 1; l + 1 < n_layers; l++)
            if (widths[l] >= widths[widest])
                widest = l;
        if (widths[widest] <= widths[n_layers - 1] + 1)
            return;
        widths[widest] -= 1 + widths[widest] / 64;
    }
}

nnb_status nnbi_create_solution_network(nnb_model **net, const nnbi_problem *problem,
                                        nnbi_shape shape, double most_parameters, uint64_t seed) {
    nnb_spec spec = problem->wanted;
    spec.seed = seed;
    if (spec.n_layers == 0)
        spec.n_layers = shape.layers + 2;
    if (!spec.hidden && !spec.hidden_activations)
        spec.hidden = shape.activation;
    nnbi_pool pool = {0};
    size_t *widths = nnbi_allocate(&pool, spec.n_layers, sizeof *widths);
    nnb_status status = pool.status;
    if (status == NNB_OK) {
        for (size_t l = 1; l + 1 < spec.n_layers; l++)
            widths[l] = spec.widths ? spec.widths[l] : shape.width;
        widths[0] = problem->inputs;
        widths[spec.n_layers - 1] = problem->outputs;
        narrow(widths, spec.n_layers, most_parameters);
        spec.widths = widths;
        status = nnb_create(net, &spec);
    }
    if (status == NNB_OK)
        nnbi_copy_units(*net, problem->units[NNBI_PLAIN_COLUMNS]);
    nnbi_free_pool(&pool);
    return nnbi_agree(problem->host, status);
}
