#include "objective/candidate.h"

nnbi_candidate nnbi_new_candidate(nnbi_pool *pool, const nnb_model *net,
                                  const nnbi_candidate *from) {
    nnbi_candidate made = {.weights = nnbi_allocate_scratch(pool, net->storage, net->element_size),
                           .lambda = from->lambda,
                           .output_weights = nnbi_allocate(pool, net->outputs, sizeof(double)),
                           .penalties = nnbi_allocate(pool, nnbi_group_count(net), sizeof(double))};
    if (pool->status != NNB_OK)
        return made;
    nnbi_copy_block(net, made.weights, from->weights);
    for (size_t k = 0; k < net->outputs; k++)
        made.output_weights[k] = from->output_weights ? from->output_weights[k] : 1;
    for (size_t g = 0; g < nnbi_group_count(net); g++)
        made.penalties[g] = from->penalties ? from->penalties[g] : 1;
    made.is_uniform = !from->penalties;
    return made;
}

static double squares_from(const nnb_matrix *weights, size_t input) {
    double sum = 0;
    for (size_t u = 0; u < weights->rows; u++)
        sum += nnbi_get(weights, u, input) * nnbi_get(weights, u, input);
    return sum;
}

void nnbi_group_squares(const nnb_model *net, const void *block, double *squares) {
    nnb_matrix first = nnbi_view_layer(net->layers, block, net->type).weights;
    for (size_t v = 0; v < net->inputs; v++)
        squares[v] = squares_from(&first, v);
    for (const nnbi_layer *l = net->layers + 1; l < net->layers + net->depth; l++) {
        squares[nnbi_group_of(net, l, 0)] = 0;
        nnbi_add_squared_weights(l, nnbi_kernels_for(net->type), block,
                                 &squares[nnbi_group_of(net, l, 0)]);
    }
}

double nnbi_penalty(const nnb_model *net, const nnbi_candidate *candidate) {
    if (candidate->lambda == 0) /* even if the squares overflow */
        return 0;
    if (!candidate->penalties || candidate->is_uniform)
        return candidate->lambda / 2 * nnbi_squared_weights(net, candidate->weights);
    double sum = 0;
    for (const nnbi_layer *l = net->layers; l < net->layers + net->depth; l++) {
        nnb_matrix weights = nnbi_view_layer(l, candidate->weights, net->type).weights;
        for (size_t v = 0; v < l->inputs; v++)
            sum += candidate->penalties[nnbi_group_of(net, l, v)] * squares_from(&weights, v);
    }
    return candidate->lambda / 2 * sum;
}

void nnbi_add_penalty(const nnb_model *net, const nnbi_candidate *candidate, const double *p,
                      double *to) {
    for (const nnbi_layer *l = net->layers; candidate->lambda > 0 && l < net->layers + net->depth;
         l++)
        for (size_t v = 0; v < l->inputs; v++) {
            double lambda = candidate->lambda * nnbi_multiple(net, candidate, l, v);
            size_t first = l->first_parameter + (v + 1) * l->outputs;
            for (size_t i = first; i < first + l->outputs; i++)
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
