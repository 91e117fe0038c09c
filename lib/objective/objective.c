#include "objective/objective.h"

#include <math.h>

nnbi_objective nnbi_new_objective(nnbi_pool *pool, const nnb_model *net,
                                  const nnb_fit_options *settings, nnbi_host *host, size_t rows,
                                  bool gradients) {
    nnbi_objective made = {.net = net, .host = host, .stored_type = net->type};
    nnbi_pass_init(&made.pass, pool, nnbi_loss_function_of(net, settings), host, settings->threads,
                   rows, gradients);
    return made;
}

double nnbi_agreed_penalty(const nnbi_objective *objective, const nnbi_candidate *candidate) {
    double penalty = nnbi_penalty(objective->net, candidate);
    if (candidate->lambda > 0)
        nnbi_follow_first_rank(objective->host, &penalty, 1);
    return penalty;
}

double nnbi_evaluate(const nnbi_objective *objective, const nnbi_candidate *candidate,
                     nnbi_wanted wanted) {
    nnbi_pass_input input = nnbi_input_at(objective, candidate);
    input.probes = wanted.probes;
    double loss = nnbi_pass_sum(&objective->pass, input, wanted.gradient, wanted.output_losses);
    if (wanted.gradient)
        nnbi_add_penalty(objective->net, candidate, wanted.parameters, wanted.gradient);
    return loss + nnbi_agreed_penalty(objective, candidate);
}

double nnbi_evaluate_moved(const nnbi_objective *objective, nnbi_candidate *candidate,
                           nnbi_wanted wanted) {
    const nnb_model *net = objective->net;
    nnbi_roll(net, wanted.parameters, candidate->weights, net->type);
    double cost = nnbi_evaluate(objective, candidate, wanted),
           largest = nnbi_largest(objective->stored_type);
    for (size_t i = 0; i < net->parameters; i++)
        if (!(fabs(wanted.parameters[i]) <= largest))
            return NAN;
    return cost;
}

double nnbi_plain_loss(const nnbi_objective *objective, const nnbi_samples *samples,
                       const void *weights, double *output_losses) {
    nnbi_objective other = nnbi_on_samples(objective, samples);
    return nnbi_evaluate(&other, &(nnbi_candidate){.weights = (void *)weights},
                         (nnbi_wanted){.output_losses = output_losses});
}
