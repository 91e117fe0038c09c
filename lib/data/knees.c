#include "data/knees.h"

#include "base/error.h"

#include <float.h>
#include <stdlib.h>

enum { SAMPLE = 256, KNEES_TRIED = 8 };

/* Some of a column's values in order, its extremes among them; and the sizes of those that are not
 * 0. */
typedef struct {
    double values[SAMPLE + 2], sizes[SAMPLE + 2];
    size_t count, nonzero;
} column;

typedef struct {
    double centre, knee;
    double likelihood; /* its logarithm a value, if t is normal; up to a constant */
} compression;

static compression tried(const column *c, double centre, double knee) {
    double sum = 0, squares = 0, stretch = 0, n = (double)c->count;
    double unit = c->values[c->count - 1] / 2 - c->values[0] / 2, middle = c->values[c->count / 2];
    double origin = knee > 0 ? asinh((middle - centre) / knee) : 0;
    for (const double *v = c->values; v < c->values + c->count; v++) {
        double t = knee > 0 ? asinh((*v - centre) / knee) - origin : *v / unit - middle / unit;
        sum += t / n;
        squares += t * t / n;
        stretch += log(knee > 0 ? hypot(knee, *v - centre) : unit) / n;
    }
    return (compression){centre, knee, -log(squares - sum * sum) / 2 - stretch};
}

static bool keeps_its_sign(const column *c) {
    return c->values[0] > 0 || c->values[c->count - 1] < 0;
}

/* As near to a logarithm as the data goes. A target of one sign gets one to many digits. An input
 * does not: a knee far below its values would put 0, which is near them, far outside the data. */
static double lowest_knee(const column *c, nnb_side side) {
    double knee = c->sizes[c->nonzero / 20];
    if (keeps_its_sign(c))
        knee = side == NNB_INPUTS ? c->sizes[0] : c->sizes[0] / 1000;
    return fmax(knee, fmax(c->sizes[c->nonzero - 1] * 0x1p-960, DBL_MIN));
}

static bool spans(const column *c, double ratio) {
    return c->nonzero > 0 && c->sizes[c->nonzero - 1] >= ratio * c->sizes[0];
}

static compression evened(const column *c, nnb_side side) {
    const double least_gain = 0.1, wild = 10;
    compression best = {.likelihood = tried(c, 0, 0).likelihood + least_gain};
    for (int i = KNEES_TRIED - 1; spans(c, 10) && i >= 0; i--) {
        double lowest = lowest_knee(c, side),
               step = pow(c->sizes[c->nonzero - 1] / lowest, 1.0 / KNEES_TRIED);
        compression next = tried(c, 0, lowest * pow(step, i));
        /* Among equals the plain logarithm wins, since laws of nature are straight in it. */
        if (next.likelihood > best.likelihood - (i == 0 && best.knee > 0 ? least_gain : 0))
            best = next;
    }
    double median = c->values[c->count / 2], last = c->values[c->count - 1];
    double spread = c->values[c->count - 1 - c->count / 5] - c->values[c->count / 5];
    if (side == NNB_INPUTS && spread >= DBL_MIN &&
        fmax(last - median, median - c->values[0]) > wild * spread) {
        compression centred = tried(c, median, spread);
        if (centred.likelihood > best.likelihood)
            best = centred;
    }
    return best;
}

static compression otherwise(const column *c, nnb_side side, compression even) {
    if (side == NNB_OUTPUTS)
        return (compression){
            .knee = even.knee > 0 ? fmax(c->sizes[c->nonzero * 3 / 4] / 2, even.knee) : 0};
    if (even.centre == 0 && (even.knee > 0 || (keeps_its_sign(c) && spans(c, 100))))
        return (compression){.knee = lowest_knee(c, side)};
    return even;
}

/* A value is NaN where it was not measured. */
static void sort_column(column *c, const double *values, size_t count, double lowest,
                        double highest) {
    c->count = c->nonzero = 0;
    bool has[2] = {false, false};
    for (size_t i = 0; i < count; i++) {
        if (!isnan(values[i]))
            c->values[c->count++] = values[i];
        has[0] |= values[i] == lowest;
        has[1] |= values[i] == highest;
    }
    for (size_t end = 0; end < 2; end++)
        if (!has[end])
            c->values[c->count++] = end ? highest : lowest;
    for (size_t i = 0; i < c->count; i++)
        if (c->values[i] != 0)
            c->sizes[c->nonzero++] = fabs(c->values[i]);
    qsort(c->values, c->count, sizeof(double), nnbi_compare_doubles);
    qsort(c->sizes, c->nonzero, sizeof(double), nnbi_compare_doubles);
}

nnb_status nnbi_propose_knees(nnb_model *const models[NNBI_PROPOSALS], nnb_side side,
                              const nnbi_samples *samples, const nnbi_survey *survey,
                              nnbi_host *host) {
    nnbi_pool pool = {0};
    const nnb_matrix *m = nnbi_side_view(samples, side);
    nnbi_samples few = nnbi_thin(samples, SAMPLE, &pool, host);
    double *values = nnbi_allocate(&pool, m->cols * SAMPLE, sizeof *values);
    nnb_status status = nnbi_agree(host, pool.status);
    size_t first = nnbi_first_position(&few, host);
    for (size_t i = 0; status == NNB_OK && i < few.rows.count; i++)
        for (size_t j = 0, row = nnbi_row_at(&few.rows, i); j < m->cols; j++)
            values[j * SAMPLE + first + i] =
                side == NNB_INPUTS || nnbi_is_measured(samples, row, j) ? nnbi_get(m, row, j) : NAN;
    if (status == NNB_OK)
        nnbi_sum_ranks(host, values, m->cols * SAMPLE);
    for (size_t j = 0; status == NNB_OK && !host->broken && j < m->cols; j++) {
        column c;
        if (survey->columns[side].lowest[j] > survey->columns[side].highest[j])
            continue;
        sort_column(&c, values + j * SAMPLE, (size_t)few.all_rows, survey->columns[side].lowest[j],
                    survey->columns[side].highest[j]);
        compression proposed[NNBI_PROPOSALS] = {[NNBI_EVENED] = evened(&c, side)};
        proposed[NNBI_OTHERWISE] = otherwise(&c, side, proposed[NNBI_EVENED]);
        for (size_t p = 0; p < NNBI_PROPOSALS; p++) {
            models[p]->state.scaling[side].centre[j] = proposed[p].centre;
            models[p]->state.scaling[side].knee[j] = proposed[p].knee;
        }
    }
    for (size_t p = 0; status == NNB_OK && p < NNBI_PROPOSALS; p++) {
        nnbi_follow_first_rank(host, models[p]->state.scaling[side].knee, m->cols);
        nnbi_follow_first_rank(host, models[p]->state.scaling[side].centre, m->cols);
        nnbi_assign_scaling(models[p], side, NULL, NULL);
    }
    nnbi_free_pool(&pool);
    return status;
}
