#include "objective/candidate.h"

nnbi_candidate nnbi_new_candidate(nnbi_pool *pool, const nnb_model *net,
                                  const nnbi_candidate *from) {
    nnbi_candidate made = {.weights = nnbi_allocate_scratch(pool, net->storage, net->element_size),
                           .output_weights = nnbi_allocate(pool, net->outputs, sizeof(double))};
    if (pool->status == NNB_OK)
        nnbi_copy_candidate(net, &made, from);
    return made;
}

void nnbi_copy_candidate(const nnb_model *net, nnbi_candidate *to, const nnbi_candidate *from) {
    nnbi_copy_block(net, to->weights, from->weights);
    for (size_t k = 0; k < net->outputs; k++)
        to->output_weights[k] = from->output_weights ? from->output_weights[k] : 1;
    to->lambda = from->lambda;
    to->cost = from->cost;
}

double nnbi_penalty(const nnb_model *net, const nnbi_candidate *candidate) {
    if (candidate->lambda == 0) /* even if the squares overflow */
        return 0;
    return candidate->lambda / 2 * nnbi_squared_weights(net, candidate->weights);
}

void nnbi_add_penalty(const nnb_model *net, const nnbi_candidate *candidate, const double *p,
                      double *to) {
    double lambda = candidate->lambda;
    for (const nnbi_layer *l = net->layers; lambda > 0 && l < net->layers + net->depth; l++) {
        size_t first = l->first_parameter + l->outputs;
        for (size_t i = first; i < first + l->inputs * l->outputs; i++)
            to[i] += p ? lambda * p[i] : lambda;
    }
}

void nnbi_add_penalty_to_block(const nnb_model *net, const nnbi_candidate *candidate, double factor,
                               void *block) {
    for (const nnbi_layer *l = net->layers; candidate->lambda > 0 && l < net->layers + net->depth;
         l++) {
        nnb_matrix to = nnbi_view_layer(l, block, net->type).weights,
                   from = nnbi_view_layer(l, candidate->weights, net->type).weights;
        for (size_t v = 0; v < l->inputs; v++)
            for (size_t u = 0; u < l->outputs; u++)
                nnbi_set(&to, u, v,
                         nnbi_get(&to, u, v) + factor * candidate->lambda * nnbi_get(&from, u, v));
    }
}
