#include "fit/residual_report.h"

#include "base/error.h"
#include "uncertainty/unknowns.h"

static double root_mean_square(const nnbi_residual_figures *f) {
    return f->bundles > 0 ? sqrt(f->squares / f->bundles) : 0;
}

double nnbi_residual_error(const nnbi_residual_figures *figures, size_t count) {
    nnbi_residual_figures all = {0};
    for (size_t c = 0; c < count; c++) {
        all.bundles += figures[c].bundles;
        all.squares += figures[c].squares;
    }
    return all.bundles > 0 ? root_mean_square(&all) : NAN;
}

void nnbi_give_unknowns(const nnb_residuals *own, const double *values, const double *errors) {
    for (size_t u = 0; u < own->unknown_count; u++) {
        own->unknowns[u] = values[u];
        if (own->unknown_std)
            own->unknown_std[u] = errors[u];
    }
}

/* A residual's error is the greatest of its sets', so that many rows cannot hide a condition. */
void nnbi_report_residuals(const nnb_residuals *own, const nnbi_residual_figures *seen,
                           const nnbi_residual_figures *held_out, nnb_fit_report *report) {
    report->worst_error = 0;
    for (size_t c = 0; c < own->count; c++) {
        const nnbi_residual_figures *sets[] = {&held_out[c], &seen[c], &seen[own->count + c]};
        double error = 0;
        for (size_t i = 0; i < sizeof sets / sizeof *sets; i++) {
            error = fmax(error, root_mean_square(sets[i]));
            report->worst_error = fmax(report->worst_error, sets[i]->worst);
        }
        if (own->residual_rms)
            own->residual_rms[c] = error;
    }
    report->held_out_error = nnbi_residual_error(held_out, own->count);
}

nnb_status nnbi_conclude_residuals(nnbi_fit *fit, const nnbi_candidate *candidate,
                                   nnb_fit_report *report) {
    const nnb_residuals *own = &fit->options.residuals;
    const nnb_model *net = fit->objective.net;
    double *values = nnbi_allocate(&fit->pool, 2 * own->unknown_count, sizeof *values);
    nnbi_residual_figures *seen = nnbi_allocate(&fit->pool, 4 * own->count, sizeof *seen);
    NNBI_TRY(nnbi_agree(&fit->host, fit->pool.status));
    double *errors = values + own->unknown_count;
    nnbi_residual_figures *held_out = seen + 2 * own->count;
    for (size_t u = 0; u < own->unknown_count; u++)
        values[u] = nnbi_unknown_at(
            &fit->samples, u, nnbi_read(nnbi_constants_in(net, candidate->weights), u, net->type));
    fit->samples.own.unknowns = fit->validation.own.unknowns = values;
    if (own->unknown_count > 0 && nnbi_total(&fit->host, own->unknown_std != NULL) > 0)
        NNBI_TRY(nnbi_unknown_std(errors, fit->result, &fit->samples, &fit->options, &fit->host));
    if (!fit->terms.weights_only) {
        NNBI_TRY(
            nnbi_measure_residuals(seen, &fit->samples, fit->result, NNBI_ALL_OUTPUTS, &fit->host));
        NNBI_TRY(nnbi_measure_residuals(held_out, &fit->validation, fit->result, NNBI_ALL_OUTPUTS,
                                        &fit->host));
    }
    if (fit->host.broken)
        return NNB_IO_ERROR;
    nnbi_report_residuals(own, seen, held_out, report);
    report->held_out_rows = (int64_t)fit->validation.all_rows;
    nnbi_give_unknowns(own, values, errors);
    return NNB_OK;
}
