/* With H = JᵀJ over the weights and the unknowns together, let v be an unknown's column of H⁻¹. Two
 * estimates of its variance follow, and the greater is taken.
 *
 * - The textbook one is s² v_u, for targets whose noise has the variance s².
 * - The sandwich is Σ (v · g)², over the gradients g of independent sets of rows. It holds where
 * the noise is uneven, and where the measurements are among the caller's residuals. */
#include "uncertainty/unknowns.h"

#include "base/error.h"
#include "data/bundles.h"
#include "objective/curvature.h"

enum { SETS = 256 };

typedef struct {
    nnbi_pool pool;
    nnb_model *net; /* in double, with the unknowns as its constants */
    nnbi_objective objective;
    nnbi_candidate candidate;
    double *columns; /* v of each unknown */
    double *gradient, *output_losses;
    size_t *index;
} analysis;

static nnb_status prepare(analysis *a, const nnb_model *net, const nnbi_samples *samples,
                          const nnb_fit_options *options, nnbi_host *host) {
    size_t count = samples->own.unknown_count;
    NNBI_TRY(nnbi_copy_with_constants(&a->net, net, NNB_F64, count));
    a->objective = nnbi_new_objective(&a->pool, a->net, options, host, samples->rows.count, true);
    a->objective.samples = samples;
    nnbi_add_curvature(&a->objective, &a->pool, options->threads, NNBI_PARAMETER_FORM);
    a->candidate = nnbi_new_candidate(
        &a->pool, a->net,
        &(nnbi_candidate){a->net->state.weights, .lambda = fmax(net->state.lambda, 0)});
    a->columns = nnbi_allocate(&a->pool, count * a->net->parameters, sizeof(double));
    a->gradient = nnbi_allocate(&a->pool, a->net->parameters, sizeof(double));
    a->output_losses = nnbi_allocate(&a->pool, net->outputs, sizeof(double));
    a->index = nnbi_allocate_scratch(&a->pool, samples->rows.count, sizeof *a->index);
    return a->pool.status;
}

/* s² in the units of the loss; 0 without targets. */
static double noise_variance(const analysis *a) {
    const nnbi_samples *samples = a->objective.samples;
    double values = 0, loss = 0;
    nnbi_plain_loss(&a->objective, samples, a->candidate.weights, a->output_losses);
    for (size_t k = 0; k < a->net->outputs; k++) {
        values += nnbi_measured_share(samples, k, a->objective.host) * samples->total_weight *
                  (double)nnbi_measured_an_output(samples);
        loss += a->output_losses[k];
    }
    if (values == 0)
        return 0;
    return samples->has_sigma ? 1
                              : 2 * loss / fmax(values - (double)samples->own.unknown_count - 1, 1);
}

/* The gradient of every SETS-th bundle. */
static void differentiate_set(const analysis *a, size_t set) {
    const nnbi_samples *all = a->objective.samples;
    nnbi_samples some = *all;
    some.rows = (nnbi_rows){a->index, 0, 0};
    for (size_t place = 0, bundle = 0; place < all->rows.count; bundle++)
        for (size_t end = nnbi_bundle_end(all, &all->rows, place); place < end; place++)
            if (bundle % SETS == set)
                a->index[some.rows.count++] = nnbi_row_at(&all->rows, place);
    nnbi_objective on_some = nnbi_on_samples(&a->objective, &some);
    nnbi_evaluate(&on_some, &(nnbi_candidate){.weights = a->candidate.weights},
                  (nnbi_wanted){.gradient = a->gradient});
}

static void find_errors(const analysis *a, double *errors) {
    const double least_damping = 1e-14, growth = 10; /* of H's mean diagonal */
    const nnbi_samples *samples = a->objective.samples;
    nnbi_curvature *curvature = a->objective.curvature;
    size_t count = samples->own.unknown_count, n = a->net->parameters;
    nnbi_measure_curvature(&a->objective, &a->candidate);
    double damping = least_damping * curvature->mean;
    while (nnbi_total(a->objective.host,
                      !nnbi_factor_curvature(curvature, &a->candidate, damping)) != 0) {
        if (!(damping < curvature->mean))
            return;
        damping *= growth;
    }
    for (size_t u = 0; u < count; u++) {
        a->columns[u * n + n - count + u] = 1;
        nnbi_solve_curvature(curvature, a->columns + u * n);
        errors[u] = 0;
    }
    for (size_t set = 0; set < SETS; set++) {
        differentiate_set(a, set);
        for (size_t u = 0; u < count; u++) {
            double shift = 0;
            for (size_t i = 0; i < n; i++)
                shift += a->columns[u * n + i] * a->gradient[i];
            errors[u] += shift * shift;
        }
    }
    double noise = noise_variance(a);
    for (size_t u = 0; u < count; u++)
        errors[u] = samples->equations.unknown_scales[u] *
                    sqrt(fmax(errors[u], noise * a->columns[u * n + n - count + u]));
    nnbi_follow_first_rank(a->objective.host, errors, count);
}

nnb_status nnbi_unknown_std(double *errors, const nnb_model *net, const nnbi_samples *samples,
                            const nnb_fit_options *options, nnbi_host *host) {
    for (size_t u = 0; u < samples->own.unknown_count; u++)
        errors[u] = NAN;
    if (net->parameters > NNBI_DENSE_LIMIT)
        return NNB_OK;
    analysis a = {0};
    nnb_status status = nnbi_agree(host, prepare(&a, net, samples, options, host));
    if (status == NNB_OK)
        find_errors(&a, errors);
    nnb_free(a.net);
    nnbi_free_pool(&a.pool);
    return status;
}
