#include "base/assert.h"
#include "objective/curvature_forms.h"
#include "objective/terms.h"

#include <math.h>
#include <string.h>

static bool has_fewer_residuals(const nnb_model *net, double rows) {
    return rows * (double)net->outputs < (double)net->parameters;
}

void nnbi_add_curvature(nnbi_objective *objective, nnbi_pool *pool, int threads,
                        nnbi_curvature_choice choice) {
    const nnb_model *net = objective->net;
    NNBI_ASSERT(net->type == NNB_F64);
    nnbi_curvature *c = objective->curvature = nnbi_allocate(pool, 1, sizeof *c);
    if (!c)
        return;
    c->net = net;
    bool jets = nnbi_has_derivative_terms(&objective->pass.function);
    if (choice == NNBI_SMALLER_FORM && !jets &&
        has_fewer_residuals(net, objective->samples->all_rows))
        nnbi_hold_by_residuals(c, pool, objective->samples);
    else
        nnbi_hold_by_parameters(c, pool, objective->samples, threads);
    c->matrix = nnbi_allocate(pool, c->n * c->stride, sizeof(double));
    c->factor = nnbi_allocate(pool, c->n * c->stride, sizeof(double));
    c->ridge = nnbi_allocate(pool, net->parameters, sizeof(double));
    c->multiples = nnbi_allocate(pool, net->parameters, sizeof(double));
    c->determined = nnbi_allocate(pool, nnbi_group_count(net), sizeof(double));
    c->workers = nnbi_allocate(pool, c->threads, sizeof *c->workers);
    for (size_t t = 0; c->workers && t < c->threads; t++) {
        nnbi_worker_init(&c->workers[t], pool, net, NNBI_CURVATURE_TILE, false);
        nnbi_equip_for_terms(&c->workers[t], pool, &objective->pass.function);
        if (c->workers[t].own)
            c->workers[t].own->row_slopes =
                nnbi_allocate_scratch(pool, net->parameters * NNBI_CURVATURE_TILE, sizeof(double));
    }
}

void nnbi_weigh_curvature(const nnbi_objective *objective, const nnbi_candidate *candidate) {
    nnbi_curvature *c = objective->curvature;
    const nnb_model *net = c->net;
    for (const nnbi_layer *l = net->layers; l < net->layers + net->block_layers; l++)
        for (size_t v = 0; v <= l->inputs; v++)
            for (size_t u = 0; u < l->outputs; u++)
                c->multiples[l->first_parameter + v * l->outputs + u] =
                    v == 0 ? 1 : nnbi_multiple(net, candidate, l, v - 1);
    c->form->weigh(c);
    nnbi_follow_first_rank(objective->host, &c->mean, 1);
}

void nnbi_measure_curvature(const nnbi_objective *objective, const nnbi_candidate *candidate) {
    objective->curvature->form->measure(objective, candidate);
    nnbi_weigh_curvature(objective, candidate);
}

bool nnbi_factor_curvature(nnbi_curvature *c, const nnbi_candidate *candidate, double damping) {
    c->damping = damping;
    for (size_t i = 0; i < c->net->parameters; i++)
        c->ridge[i] = damping * c->multiples[i];
    nnbi_add_penalty(c->net, candidate, NULL, c->ridge);
    return c->form->factor(c, candidate, damping);
}

double nnbi_invert_curvature(const nnbi_objective *objective, const nnbi_candidate *candidate) {
    const double growth = 100;
    nnbi_curvature *c = objective->curvature;
    double damping = c->form->least_damping * c->mean;
    while (isfinite(damping) && !nnbi_factor_curvature(c, candidate, damping))
        damping = damping < c->mean ? growth * damping : NAN;
    memset(c->determined, 0, nnbi_group_count(c->net) * sizeof(double));
    double effective_parameters = isfinite(damping) ? c->form->invert(c) : NAN;
    nnbi_follow_first_rank(objective->host, &effective_parameters, 1);
    return effective_parameters;
}
