/* How well a trial predicts the rows that it did not see. The score is the logarithm of an error,
 * so that outputs count alike whatever their units or noise.
 *
 * For a value it is the mean of two such logarithms: of the RMSE in the caller's units, and of the
 * same in whichever proposed compression makes the errors most likely, with that compression's
 * Jacobian (Box and Cox). So small values count where errors are relative, and large ones always
 * do. Noise leaves few values far smaller than itself, so units whose errors would drown many
 * cannot be the likely ones. */
#include "base/error.h"
#include "fit/evidence.h"
#include "fit/search.h"

#include <string.h>

/* Walks the rows of all folds: `place` counts them. */
typedef struct {
    size_t fold, within, place, row;
    double weight;
} cursor;

static bool at_a_row(const nnbi_search *search, cursor *c) {
    const nnbi_folds *folds = &search->folds;
    for (; c->fold < folds->count && c->within == folds->rows[c->fold].count; c->fold++)
        c->within = 0;
    if (c->fold == folds->count)
        return false;
    c->row = nnbi_row_at(&folds->rows[c->fold], c->within);
    c->weight = nnbi_row_weight(&search->all, c->row);
    return true;
}

#define EACH_ROW(search, c) for (cursor c = {0}; at_a_row(search, &(c)); (c).within++, (c).place++)

static size_t output_count(const nnbi_search *search) {
    return search->units[0]->outputs;
}

static const nnbi_scaling *output_units(const nnbi_search *search, nnbi_proposal p) {
    return &search->units[p]->state.scaling[NNB_OUTPUTS];
}

static double probability(const nnbi_search *search, double output) {
    return search->wanted.output == NNB_LOG_SOFTMAX ? exp(output) : output;
}

/* The Kullback-Leibler divergence, in terms that each vanish at the target. One confident mistake
 * costs a bounded amount. */
static double divergence(const nnbi_search *search, const double *outputs, size_t row) {
    const double least = 1e-4;
    bool exclusive = nnbi_output_activation(search->units[0])->couples_units;
    double sum = 0;
    for (size_t k = 0; k < output_count(search); k++)
        for (int side = 0; side < 2 - exclusive; side++) {
            double p = fabs(side - probability(search, outputs[k])),
                   y = fabs(side - nnbi_target(&search->all, row, k));
            sum += p - y + (y > 0 ? y * log(y / fmax(p, least * y)) : 0);
        }
    return sum;
}

/* Of output k, in one of the proposed units. */
typedef struct {
    size_t k;
    nnbi_proposal units;
    double mean, score; /* the mean loss, and the logarithm of the error that it stands for */
} measure;

static double loss_at(const nnbi_search *search, const nnbi_trial *trial, const measure *m,
                      const cursor *c) {
    const double *outputs = trial->predictions + c->place * output_count(search);
    if (search->all.probabilities)
        return divergence(search, outputs, c->row);
    if (!nnbi_is_measured(&search->all, c->row, m->k))
        return 0;
    const nnbi_scaling *s = output_units(search, m->units);
    double error = nnbi_compressed(s, m->k, outputs[m->k]) -
                   nnbi_compressed(s, m->k, nnbi_get(&search->all.y, c->row, m->k));
    error *= s->inverse[m->k];
    if (search->all.has_sigma)
        error /= nnbi_scaled_sigma(&search->all, s, c->row, m->k);
    return search->options.loss == NNB_HUBER ? fabs(error) : error * error;
}

static double exponent(const nnbi_search *search) {
    return search->options.loss == NNB_HUBER ? 1 : 0.5;
}

static measure measured(nnbi_search *search, const nnbi_trial *trial, size_t k, nnbi_proposal units,
                        double least_loss) {
    const nnbi_scaling *s = output_units(search, units), *plain = output_units(search, 0);
    measure m = {.k = k, .units = units};
    enum { WEIGHT, LOSS, LOG_JACOBIAN, JACOBIAN_WEIGHT, SUMS };
    double sums[SUMS] = {0};
    EACH_ROW(search, c) {
        sums[WEIGHT] += c.weight;
        sums[LOSS] += c.weight * loss_at(search, trial, &m, &c);
        if (units == NNBI_PLAIN_COLUMNS || search->all.has_sigma ||
            !nnbi_is_measured(&search->all, c.row, k))
            continue;
        double y = nnbi_target(&search->all, c.row, k);
        sums[LOG_JACOBIAN] += c.weight * log(nnbi_stretch(s, k, y) / nnbi_stretch(plain, k, y) *
                                             s->scale[k] / plain->scale[k]);
        sums[JACOBIAN_WEIGHT] += c.weight;
    }
    nnbi_sum_ranks(&search->host, sums, SUMS);
    m.mean = sums[LOSS] / sums[WEIGHT] + least_loss;
    m.score = exponent(search) * log(m.mean);
    if (sums[JACOBIAN_WEIGHT] > 0)
        m.score += sums[LOG_JACOBIAN] / sums[JACOBIAN_WEIGHT];
    nnbi_follow_first_rank(&search->host, &m.score, 1);
    return m;
}

static bool drowns_values(nnbi_search *search, const measure *m) {
    const double far_below = 0.01, many = 0.05, fewest = 3; /* normal noise leaves 0.8% there */
    const nnbi_scaling *s = output_units(search, m->units);
    double error_at_zero =
        pow(m->mean, exponent(search)) * s->scale[m->k] * nnbi_stretch(s, m->k, 0);
    double counts[2] = {0};
    if (search->all.has_sigma || output_units(search, NNBI_EVENED)->knee[m->k] == 0 ||
        m->units == NNBI_EVENED)
        return false;
    EACH_ROW(search, c) {
        double y = nnbi_is_measured(&search->all, c.row, m->k)
                       ? nnbi_target(&search->all, c.row, m->k)
                       : 0;
        counts[0] += y != 0;
        counts[1] += y != 0 && fabs(y) < far_below * error_at_zero;
    }
    nnbi_sum_ranks(&search->host, counts, 2);
    return counts[1] >= fmax(many * counts[0], fewest);
}

static void add_measure(const nnbi_search *search, nnbi_trial *trial, const measure *m,
                        double share) {
    trial->score += share * m->score;
    EACH_ROW(search, c)
    trial->shares[c.place] += share * exponent(search) * loss_at(search, trial, m, &c) / m->mean;
}

void nnbi_score(nnbi_search *search, nnbi_trial *trial) {
    const double rounding =
        search->wanted.type == NNB_F32 ? 1e-7 : 1e-9; /* all below it are equal */
    size_t count = search->all.probabilities ? 1 : output_count(search);
    double least_loss = pow(rounding, 1 / exponent(search)), worst = 0;
    for (size_t k = 0; count > 1 && k < count; k++)
        worst = fmax(worst, measured(search, trial, k, NNBI_PLAIN_COLUMNS, 0).mean);
    trial->score = 0;
    for (size_t k = 0; k < count; k++) {
        double least = least_loss + NNBI_NOISE_SPAN * worst;
        measure plain = measured(search, trial, k, NNBI_PLAIN_COLUMNS, least), likeliest = plain;
        if (drowns_values(search, &plain))
            likeliest.score = INFINITY;
        for (nnbi_proposal p = NNBI_EVENED; p < NNBI_PROPOSALS; p++) {
            if (output_units(search, p)->knee[k] == 0)
                continue;
            measure other = measured(search, trial, k, p, least);
            if (other.score < likeliest.score && !drowns_values(search, &other))
                likeliest = other;
        }
        add_measure(search, trial, &plain, 0.5 / (double)count);
        add_measure(search, trial, &likeliest, 0.5 / (double)count);
    }
    if (!isfinite(trial->score))
        trial->score = INFINITY;
}

/* The rows are the same, so the error is that of the differences between the shares. */
bool nnbi_beats(nnbi_search *search, const nnbi_trial *trial, const nnbi_trial *other,
                double errors) {
    if (isinf(trial->score) || isinf(other->score))
        return trial->score < other->score;
    double sums[2] = {0};
    EACH_ROW(search, c) {
        sums[0] += c.weight;
        sums[1] += pow(c.weight * (trial->shares[c.place] - other->shares[c.place]), 2);
    }
    nnbi_sum_ranks(&search->host, sums, 2);
    double error = search->folds.held_out ? sqrt(sums[1] * search->all.row_copies) / sums[0] : 0.01;
    return trial->score + errors * error < other->score;
}

static bool is_wrong_class(const nnbi_search *search, const double *outputs, size_t row, size_t k) {
    if (!nnbi_output_activation(search->units[0])->couples_units && !search->all.classes)
        return (outputs[k] > 0.5) != (nnbi_target(&search->all, row, k) > 0.5);
    size_t best = 0;
    for (size_t other = 1; other < output_count(search); other++)
        best = outputs[other] > outputs[best] ? other : best;
    return nnbi_target(&search->all, row, best) < 0.5;
}

static double overall_error(nnbi_search *search, const nnbi_trial *trial) {
    bool classes = search->all.probabilities && search->all.entropy == 0;
    double sums[2] = {0}, unit = 0;
    for (size_t k = 0; k < output_count(search); k++)
        unit = fmax(unit, output_units(search, NNBI_PLAIN_COLUMNS)->scale[k]);
    EACH_ROW(search, c)
    for (size_t k = 0; k < output_count(search); k++) {
        const double *outputs = trial->predictions + c.place * output_count(search);
        if (!nnbi_is_measured(&search->all, c.row, k))
            continue;
        double value = search->all.probabilities ? probability(search, outputs[k]) : outputs[k];
        sums[0] += c.weight;
        sums[1] +=
            c.weight * (classes ? is_wrong_class(search, outputs, c.row, k)
                                : pow((value - nnbi_target(&search->all, c.row, k)) / unit, 2));
    }
    nnbi_sum_ranks(&search->host, sums, 2);
    return classes ? sums[1] / sums[0] : unit * sqrt(sums[1] / sums[0]);
}

/* By bisection of its logarithm, since the rows may be on many ranks. */
static double median_relative_error(nnbi_search *search, const nnbi_trial *trial,
                                    const nnbi_scaling *s) {
    double low = -40, high = 40;
    for (int step = 0; step < 20; step++) {
        double middle = (low + high) / 2, bound = exp(middle), excess = 0;
        EACH_ROW(search, c)
        for (const size_t *k = s->compressed; k < s->compressed + s->compressed_count; k++) {
            double y = nnbi_get(&search->all.y, c.row, *k);
            double error = fabs(trial->predictions[c.place * output_count(search) + *k] - y);
            if (y != 0 && nnbi_is_measured(&search->all, c.row, *k))
                excess += error > bound * fabs(y) ? c.weight : -c.weight;
        }
        *(nnbi_total(&search->host, excess) > 0 ? &low : &high) = middle;
    }
    return exp(high);
}

void nnbi_report_quality(nnbi_search *search, const nnbi_trial *trial, const nnb_model *model,
                         nnb_fit_report *report) {
    const nnb_matrix *out = &search->options.held_out_predictions;
    const nnbi_scaling *s = &model->state.scaling[NNB_OUTPUTS];
    for (size_t i = 0; i < out->rows * out->cols; i++)
        nnbi_set(out, i / out->cols, i % out->cols, NAN);
    if (!search->folds.held_out || isinf(trial->score))
        return;
    EACH_ROW(search, c)
    for (size_t k = 0; k < out->cols; k++)
        nnbi_set(out, c.row, k, trial->predictions[c.place * out->cols + k]);
    report->held_out_rows = (int64_t)search->folds.all_rows;
    report->held_out_error = overall_error(search, trial);
    if (s->compressed_count > 0)
        report->relative_error = median_relative_error(search, trial, s);
}
