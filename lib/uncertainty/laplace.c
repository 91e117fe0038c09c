/* The Laplace approximation: R = L⁻¹, where L Lᵀ is the curvature with the penalty. */
#include "uncertainty/laplace.h"

#include "base/error.h"
#include "objective/curvature.h"
#include "objective/subsample.h"

#include <string.h>

enum {
    MOST_PARAMETERS = 1536, /* its matrix takes 19 MB, and about two iterations of LM */
    MOST_OUTPUTS = 12       /* each of which takes a product with that matrix, in every row */
};

static nnb_status of_all_parameters(nnbi_inspection *in, const nnb_model *member, double *gamma) {
    const nnbi_description *given = in->given;
    nnb_fit_options settings = *given->options;
    settings.loss = NNB_SQUARED;
    nnbi_objective objective =
        nnbi_new_objective(&in->pool, member, &settings, given->host, 1, false);
    nnbi_samples samples = *given->samples;
    nnbi_balance_slopes(&samples, member, &in->pool, given->host);
    objective.samples = &samples;
    nnbi_add_curvature(&objective, &in->pool, settings.threads, NNBI_PARAMETER_FORM);
    nnbi_subsample sample;
    nnbi_subsample_init(&sample, &in->pool, &objective);
    NNBI_TRY(nnbi_agree(given->host, in->pool.status));
    const nnbi_state *state = &member->state;
    nnbi_candidate at = {state->weights, fmax(state->lambda, 0), state->output_weights,
                         .penalties = state->penalties};
    nnbi_draw_subsample(&sample, &objective, &at, 0);
    nnbi_measure_curvature(&sample.objective, &sample.candidate);
    /* A float network's slopes are rounded, and R would magnify that along the directions that the
     * data leave open, until the bars moved by per cents with the last bit of an input. */
    const double least_for_float = 1e-9; /* of the mean curvature */
    if (in->net->type == NNB_F32 && member->depth > 1)
        at.lambda = fmax(at.lambda, least_for_float * objective.curvature->mean);
    *gamma = nnbi_invert_curvature(&objective, &at);
    nnbi_posterior *posterior = in->net->state.posterior;
    const nnbi_curvature *c = objective.curvature;
    at.lambda += c->damping;
    if (member->depth > 1 &&
        *gamma > 0.8 * samples.total_weight / fmax(samples.copies, 1) *
                     (double)(member->outputs * nnbi_measured_an_output(&samples)))
        in->implied_variance =
            2 * nnbi_agreed_penalty(&objective, &at) / *gamma / fmax(samples.copies, 1);
    for (size_t i = 0; i < c->n; i++)
        memcpy(posterior->root + i * posterior->stride, c->factor + i * c->stride,
               (i + 1) * sizeof(double));
    return NNB_OK;
}

/* A linear regression on the layer's inputs, with just enough ridge for units that are alike. */
static nnb_status of_one_layer(nnbi_inspection *in, double *gamma) {
    const double ridge = 1e-6; /* of the mean diagonal */
    nnbi_posterior *p = in->net->state.posterior;
    const nnbi_samples *few = &in->few;
    size_t capacity = in->tile.capacity;
    double *j = nnbi_allocate(&in->pool, p->size * capacity, sizeof *j), trace = 0;
    NNBI_TRY(nnbi_agree(in->given->host, in->pool.status));
    for (size_t first = 0; first < few->rows.count; first += capacity) {
        nnbi_inspect_rows(in, first, false);
        nnbi_layer_features(&in->tile, j, capacity);
        for (size_t t = 0; t < in->tile.rows; t++) {
            double root = sqrt(nnbi_row_weight(few, nnbi_row_at(&few->rows, first + t)) *
                               in->given->samples->total_weight / few->total_weight);
            for (size_t i = 0; i < p->size; i++)
                j[i * capacity + t] *= root;
        }
        nnbi_add_gram_rows(p->root, p->stride, 0, p->size, j, in->tile.rows, capacity);
    }
    nnbi_sum_ranks(in->given->host, p->root, p->size * p->stride);
    for (size_t i = 0; i < p->size; i++)
        trace += p->root[i * p->stride + i];
    double added = ridge * trace / (double)p->size;
    for (size_t i = 0; i < p->size; i++)
        p->root[i * p->stride + i] += added;
    if (nnbi_cholesky(p->root, p->size, p->stride))
        nnbi_invert_triangle(p->root, p->size, p->stride);
    else
        p->root[0] = NAN;
    nnbi_follow_first_rank(in->given->host, p->root, p->size * p->stride);
    double determined = (double)p->size - added * nnbi_kernels_for(NNB_F64)->sum_squares(
                                                      p->root, p->size * p->stride);
    /* The true penalty is not known here, so a layer may seem to take all the freedom. */
    *gamma = fmin(determined, in->given->samples->all_rows / 2) * (double)in->net->outputs;
    return NNB_OK;
}

/* A layer's features are few enough to cost no more than a few predictions. */
nnb_status nnbi_fit_laplace(nnbi_inspection *in, double *effective_parameters) {
    nnb_model *net = in->net, *member = NULL;
    bool embedded_line = in->given->is_line && net->depth > 1;
    bool all =
        net->parameters <= (in->given->by_minibatches ? NNBI_MOST_FEATURES : MOST_PARAMETERS) &&
        net->outputs <= MOST_OUTPUTS && !embedded_line;
    size_t layer = embedded_line ? 0 : net->depth - 1;
    size_t affordable =
        nnbi_min((size_t)sqrt(2.0 * (double)nnb_parameter_count(net)), NNBI_MOST_FEATURES);
    size_t size = all ? net->parameters : nnbi_min(net->widths[layer] + 1, affordable);
    nnb_status status = nnbi_add_posterior(net, all ? net->depth : layer, size);
    if (status == NNB_OK && all)
        status = nnbi_copy_member(&member, net, 0, NNB_F64);
    status = nnbi_agree(in->given->host, status);
    if (status == NNB_OK)
        status = member ? of_all_parameters(in, member, effective_parameters)
                        : of_one_layer(in, effective_parameters);
    nnb_free(member);
    NNBI_TRY(status);
    /* The curvature counted every copy of a row. */
    nnbi_posterior *p = net->state.posterior;
    for (size_t i = 0; i < p->size * p->stride; i++)
        p->root[i] *= sqrt(fmax(in->given->samples->copies, 1));
    return NNB_OK;
}
