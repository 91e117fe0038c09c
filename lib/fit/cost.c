/* nnb_cost: J and its gradient, for outside optimisers. */
#include "base/error.h"
#include "data/bundles.h"
#include "data/check.h"
#include "fit/call.h"

#include <math.h>

typedef struct {
    nnbi_pool pool;
    nnbi_host host;
    nnb_fit_options options;
    nnbi_samples samples;
    nnbi_objective objective;
    double *parameters; /* for the penalty's gradient; or NULL */
} evaluation;

static nnb_status prepare(evaluation *e, const nnb_model *net, const double *cost, bool gradient) {
    NNBI_TRY(nnbi_check_single(net, "nnb_cost"));
    NNBI_TRY(nnbi_check_options(&e->options, net, NULL));
    NNBI_REQUIRE(cost);
    if (gradient)
        NNBI_TRY(nnbi_check_differentiable(net, "a gradient"));
    nnbi_survey survey;
    nnbi_survey_init(&survey, &e->pool, net);
    NNBI_TRY(e->pool.status);
    e->samples = nnbi_samples_of(e->samples.x, e->samples.y, &e->options);
    NNBI_TRY(nnbi_check_samples(&e->samples, &survey, net, ""));
    NNBI_TRY(nnbi_check_scaled(&e->samples, &survey, net, ""));
    NNBI_TRY(nnbi_drop_weightless(&e->samples, &e->pool));
    NNBI_TRY(nnbi_order_bundles(&e->samples, &e->pool));
    e->objective =
        nnbi_new_objective(&e->pool, net, &e->options, &e->host, e->samples.rows.count, gradient);
    e->objective.samples = &e->samples;
    if (gradient && e->options.lambda > 0)
        e->parameters = nnbi_allocate_scratch(&e->pool, net->parameters, sizeof(double));
    return e->pool.status;
}

static nnb_status evaluate(evaluation *e, const nnb_model *net, double *cost, double *gradient) {
    NNBI_TRY(nnbi_agree(&e->host, prepare(e, net, cost, gradient != NULL)));
    NNBI_TRY(nnbi_check_ranks_alike(&e->host, net, &e->options, 0));
    double wanting = nnbi_total(&e->host, gradient != NULL);
    if (wanting != 0 && wanting != nnbi_total(&e->host, 1))
        return NNBI_FAIL(NNB_BAD_ARGUMENT, "gradient is NULL on some ranks only");
    nnbi_weigh_samples(&e->samples, &e->host);
    double m = e->samples.total_weight;
    if (!(m > 0))
        return NNBI_FAIL(NNB_BAD_DATA, "there are no rows, or none with a weight");
    NNBI_TRY(nnbi_share_errors(&e->samples, &e->host));
    nnbi_balance_slopes(&e->samples, net, &e->pool, &e->host);
    NNBI_TRY(nnbi_agree(&e->host, e->pool.status));
    nnbi_candidate at = {net->state.weights,
                         .lambda = fmax(e->options.lambda, 0) * e->samples.weight_factor};
    if (e->parameters)
        nnbi_unroll(net, at.weights, net->type, e->parameters);
    *cost = nnbi_evaluate(&e->objective, &at,
                          (nnbi_wanted){.gradient = gradient, .parameters = e->parameters}) /
            m;
    bool finite = isfinite(*cost);
    for (size_t i = 0; gradient && i < net->parameters; i++) {
        gradient[i] /= m;
        finite &= isfinite(gradient[i]) != 0;
    }
    return finite ? NNB_OK : NNBI_FAIL(NNB_DIVERGED, "the cost or its gradient overflows");
}

nnb_status nnb_cost(const nnb_model *net, nnb_matrix x, nnb_matrix y,
                    const nnb_fit_options *options, double *cost, double *gradient) {
    evaluation e = {.samples = {.x = x, .y = y}};
    NNBI_TRY(nnbi_enter_with_data(&e.host, &e.options, options, &e.samples.x, &e.samples.y));
    nnb_status status = evaluate(&e, net, cost, gradient);
    nnbi_free_pool(&e.pool);
    return nnbi_leave_call(&e.host, status);
}
