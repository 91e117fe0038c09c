/* nnb_cost: J and its gradient, for outside optimisers. */
#include "base/error.h"
#include "train/options.h"
#include "train/pass.h"

#include <math.h>

typedef struct {
    nnbi_pool pool;
    nnbi_host host;
    nnb_fit_options options;
    nnbi_samples samples;
    nnbi_pass pass;
    double *parameters;
} evaluation;

static nnb_status prepare(evaluation *e, const nnb_model *net, const double *cost, bool gradient) {
    const nnb_fit_options *o = &e->options;
    NNBI_TRY(nnbi_check_options(&e->options, net));
    NNBI_REQUIRE(cost);
    if (gradient)
        NNBI_TRY(nnbi_check_differentiable(net, "a gradient"));
    nnbi_survey survey;
    nnbi_survey_init(&survey, &e->pool, net);
    NNBI_TRY(e->pool.status);
    NNBI_TRY(nnbi_check_samples(&e->samples, &survey, net, o->loss, ""));
    NNBI_TRY(nnbi_check_scaled(&e->samples, &survey, net, ""));
    NNBI_TRY(nnbi_drop_weightless(&e->samples, &e->pool));
    nnbi_pass_init(&e->pass, &e->pool, net, &e->host,
                   &(nnbi_record){.loss = o->loss, .huber_delta = nnbi_huber_delta(o)}, o->threads,
                   e->samples.rows.count, gradient);
    if (gradient && o->lambda > 0)
        e->parameters = nnbi_take_scratch(&e->pool, net->parameters, sizeof(double));
    return e->pool.status;
}

static nnb_status evaluate(evaluation *e, const nnb_model *net, double *cost, double *gradient) {
    NNBI_TRY(nnbi_agree(&e->host, prepare(e, net, cost, gradient != NULL)));
    NNBI_TRY(nnbi_check_ranks_alike(&e->host, net, &e->options, 0));
    double wanting = nnbi_total(&e->host, gradient != NULL);
    if (wanting != 0 && wanting != nnbi_total(&e->host, 1))
        return NNBI_FAIL(NNB_BAD_ARGUMENT, "gradient is NULL on some ranks only");
    nnbi_weigh_samples(&e->samples, &e->host);
    double m = e->samples.mass, lambda = fmax(e->options.lambda, 0) * e->samples.weight_factor;
    if (!(m > 0))
        return NNBI_FAIL(NNB_BAD_DATA, "there are no rows, or none with a weight");
    double loss = nnbi_pass_sum(&e->pass, &e->samples, gradient);
    *cost = (lambda > 0 ? loss + lambda / 2 * nnbi_squared_weights(net) : loss) / m;
    if (e->parameters) {
        nnbi_unroll(net, net->weights, net->type, e->parameters);
        nnbi_add_to_weights(net, gradient, lambda, e->parameters);
    }
    bool finite = isfinite(*cost);
    for (size_t i = 0; gradient && i < net->parameters; i++) {
        gradient[i] /= m;
        finite &= isfinite(gradient[i]) != 0;
    }
    return finite ? NNB_OK : NNBI_FAIL(NNB_DIVERGED, "the cost or its gradient overflows");
}

nnb_status nnb_cost(const nnb_model *net, nnb_matrix x, nnb_matrix y,
                    const nnb_fit_options *options, double *cost, double *gradient) {
    evaluation e = {0};
    NNBI_TRY(nnbi_copy_options(&e.options, options));
    NNBI_TRY(nnbi_host_enter(&e.host, e.options.ranks));
    e.samples =
        (nnbi_samples){.x = x, .y = y, .weights = e.options.weights, .sigma = e.options.sigma};
    nnb_status status = evaluate(&e, net, cost, gradient);
    nnbi_release(&e.pool);
    return nnbi_host_leave(&e.host, status);
}
