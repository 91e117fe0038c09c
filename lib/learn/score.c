/* The score is the logarithm of an error, so that outputs count alike whatever their units or
 * noise.
 *
 * For a value it is the mean of two such logarithms: of the RMSE in the caller's units, and of the
 * same in whichever proposed compression makes the errors most likely, with that compression's
 * Jacobian (Box and Cox). So small values count where errors are relative, and large ones always
 * do. In either units the loss is least for the mean of the target, so a biased prediction gains
 * nothing. For classes the error is the root of the squared error of the probabilities.
 *
 * Where levels are left out, the rows between them and the familiar rows count half each. */
#include "learn/score.h"

#include "base/error.h"
#include "fit/evidence.h"

#include <float.h>

/* Of more outputs, so many are scored, evenly spread. */
enum { MOST_SCORED_OUTPUTS = 64 };

typedef struct {
    const nnbi_problem *problem;
    const double *predictions;
    size_t places;   /* rows of the folds' index that count */
    double exponent; /* that turns a mean loss into an error */
    bool familiar;   /* which of those rows count */
} scoring;

static double weight_at(const scoring *s, size_t place) {
    const nnbi_folds *folds = &s->problem->folds;
    if (folds->places[place].is_familiar != s->familiar)
        return 0;
    return folds->places[place].say * nnbi_row_weight(&s->problem->all, folds->index[place]);
}

/* Of output k, in one of the proposed units. */
typedef struct {
    size_t k;
    nnbi_proposal units;
    double weight, mean_loss, score;
} measure;

/* Brier's loss. It follows the count of mistakes more closely than the cross-entropy does, which a
 * few confident ones can swing. The factor gives the two about the same size. */
static double probability_loss(const nnbi_problem *problem, const double *outputs, size_t row) {
    double sum = 0, factor = nnbi_wanted_output(problem)->couples_units ? 1.5 : 3;
    for (size_t k = 0; k < problem->outputs; k++)
        sum += pow(nnbi_probability(problem, outputs[k]) - nnbi_target(&problem->all, row, k), 2);
    return factor * sum;
}

/* Twice the integral of (y - v) / (1 + v²) from the prediction to y, both in knees from the centre.
 * For small errors that is the squared error of asinh, but it is least for the mean of y. */
static double deviance(double predicted, double y) {
    double predicted_size = hypot(1, predicted), y_size = hypot(1, y);
    double sine = (y - predicted) / y_size / predicted_size;
    double cosine = 1 / y_size / predicted_size + y / y_size * (predicted / predicted_size);
    return 2 * (y * atan2(sine, cosine) - log(y_size / predicted_size));
}

static double loss_at(const scoring *s, const measure *m, size_t place) {
    const nnbi_problem *problem = s->problem;
    const nnbi_samples *all = &problem->all;
    const double *outputs = s->predictions + place * problem->outputs;
    size_t row = problem->folds.index[place];
    if (all->probabilities)
        return probability_loss(problem, outputs, row);
    if (!nnbi_is_measured(all, row, m->k))
        return 0;
    const nnbi_scaling *units = nnbi_units_of(problem, NNB_OUTPUTS, m->units);
    size_t k = m->k;
    double y = nnbi_get(&all->y, row, k);
    double error = nnbi_compressed(units, k, outputs[k]) - nnbi_compressed(units, k, y);
    if (all->has_sigma)
        error /= nnbi_scaled_sigma(all, units, row, k);
    if (problem->options.loss == NNB_HUBER)
        return fabs(error) * units->inverse[k];
    const double small_error = 1e-3; /* below which the deviance has too few digits */
    double knee = units->knee[k], centre = units->centre[k];
    if (knee > 0 && !all->has_sigma && fabs(error) > small_error)
        return deviance((outputs[k] - centre) / knee, (y - centre) / knee) *
               pow(units->inverse[k], 2);
    return pow(error * units->inverse[k], 2);
}

/* The mean logarithm of how far those units stretch the plain ones. Given errors are in no units.
 */
static double log_jacobian(const scoring *s, const measure *m) {
    const nnbi_problem *problem = s->problem;
    const nnbi_samples *all = &problem->all;
    const nnbi_scaling *units = nnbi_units_of(problem, NNB_OUTPUTS, m->units),
                       *plain = nnbi_units_of(problem, NNB_OUTPUTS, NNBI_PLAIN_COLUMNS);
    if (m->units == NNBI_PLAIN_COLUMNS || all->has_sigma)
        return 0;
    double sums[2] = {0};
    for (size_t place = 0; place < s->places; place++) {
        size_t row = problem->folds.index[place];
        if (!nnbi_is_measured(all, row, m->k))
            continue;
        double y = nnbi_target(all, row, m->k), weight = weight_at(s, place);
        double stretch = nnbi_stretch(units, m->k, y) / nnbi_stretch(plain, m->k, y);
        sums[0] += weight;
        sums[1] += weight * log(stretch * units->scale[m->k] / plain->scale[m->k]);
    }
    nnbi_sum_ranks(problem->host, sums, 2);
    return sums[0] > 0 ? sums[1] / sums[0] : 0;
}

static measure measured(const scoring *s, size_t k, nnbi_proposal units, double least_loss) {
    const nnbi_problem *problem = s->problem;
    measure m = {.k = k, .units = units};
    double sums[2] = {0};
    for (size_t place = 0; place < s->places; place++) {
        double weight = weight_at(s, place);
        sums[0] += weight;
        sums[1] += weight > 0 ? weight * loss_at(s, &m, place) : 0;
    }
    nnbi_sum_ranks(problem->host, sums, 2);
    m.weight = sums[0];
    m.mean_loss = sums[1] / fmax(sums[0], DBL_MIN) + least_loss;
    m.score = s->exponent * log(m.mean_loss) + log_jacobian(s, &m);
    nnbi_follow_first_rank(problem->host, &m.score, 1);
    return m;
}

/* Noise leaves few values far smaller than itself: normal noise leaves 0.8% under a hundredth. So
 * units whose errors would drown many of the values cannot be the likely ones. */
static bool drowns_values(const scoring *s, const measure *m) {
    const double far_below = 0.01, many = 0.05, fewest = 3;
    const nnbi_problem *problem = s->problem;
    const nnbi_samples *all = &problem->all;
    const nnbi_scaling *units = nnbi_units_of(problem, NNB_OUTPUTS, m->units);
    bool has_finer_units =
        m->units != NNBI_EVENED && nnbi_units_of(problem, NNB_OUTPUTS, NNBI_EVENED)->knee[m->k] > 0;
    if (all->has_sigma || !has_finer_units)
        return false;
    double error = pow(m->mean_loss, s->exponent) * units->scale[m->k];
    double error_at_zero = error * nnbi_stretch(units, m->k, 0);
    enum { NONZERO, DROWNED };
    double counts[2] = {0};
    for (size_t place = 0; place < s->places; place++) {
        size_t row = problem->folds.index[place];
        if (weight_at(s, place) == 0 || !nnbi_is_measured(all, row, m->k) ||
            nnbi_target(all, row, m->k) == 0)
            continue;
        counts[NONZERO]++;
        counts[DROWNED] += fabs(nnbi_target(all, row, m->k)) < far_below * error_at_zero;
    }
    nnbi_sum_ranks(problem->host, counts, 2);
    return counts[DROWNED] >= fmax(many * counts[NONZERO], fewest);
}

static measure likeliest_measure(const scoring *s, measure plain, double least_loss) {
    measure likeliest = plain;
    if (drowns_values(s, &plain))
        likeliest.score = INFINITY;
    for (nnbi_proposal p = NNBI_EVENED; p < NNBI_PROPOSALS; p++) {
        if (nnbi_units_of(s->problem, NNB_OUTPUTS, p)->knee[plain.k] == 0)
            continue;
        measure other = measured(s, plain.k, p, least_loss);
        if (other.score < likeliest.score && !drowns_values(s, &other))
            likeliest = other;
    }
    return likeliest;
}

static void add_measure(nnbi_verdict *verdict, const scoring *s, const measure *m, double share) {
    verdict->score += share * m->score;
    for (size_t place = 0; place < s->places; place++) {
        double weight = weight_at(s, place);
        if (weight > 0)
            verdict->shares[s->problem->folds.places[place].cluster] +=
                share * s->exponent * weight / m->weight * loss_at(s, m, place) / m->mean_loss;
    }
}

static void add_outputs(nnbi_verdict *verdict, const scoring *s, double share) {
    const nnbi_problem *problem = s->problem;
    const double rounding = problem->wanted.type == NNB_F32 ? 1e-7 : 1e-9; /* smaller errors tie */
    size_t outputs = problem->all.probabilities ? 1 : problem->outputs;
    size_t scored = nnbi_min(outputs, MOST_SCORED_OUTPUTS);
    double greatest_loss = 0;
    for (size_t i = 0; scored > 1 && i < scored; i++) {
        measure plain = measured(s, i * outputs / scored, NNBI_PLAIN_COLUMNS, 0);
        greatest_loss = fmax(greatest_loss, plain.mean_loss);
    }
    double least_loss = pow(rounding, 1 / s->exponent) + NNBI_NOISE_SPAN * greatest_loss;
    for (size_t i = 0; i < scored; i++) {
        measure plain = measured(s, i * outputs / scored, NNBI_PLAIN_COLUMNS, least_loss);
        measure likeliest = likeliest_measure(s, plain, least_loss);
        add_measure(verdict, s, &plain, share / 2 / (double)scored);
        add_measure(verdict, s, &likeliest, share / 2 / (double)scored);
    }
}

void nnbi_judge(nnbi_verdict *verdict, const nnbi_problem *problem, const double *predictions,
                size_t folds) {
    scoring s = {problem, predictions, nnbi_places_in(&problem->folds, folds),
                 problem->options.loss == NNB_HUBER ? 1 : 0.5, false};
    *verdict = (nnbi_verdict){.folds = folds};
    add_outputs(verdict, &s, problem->folds.has_familiar_rows ? 0.5 : 1);
    s.familiar = true;
    if (problem->folds.has_familiar_rows)
        add_outputs(verdict, &s, 0.5);
    nnbi_sum_ranks(problem->host, verdict->shares, NNBI_CLUSTERS);
    if (!isfinite(verdict->score))
        verdict->score = INFINITY;
}

/* The rows are the same, so the error is that of the differences between their shares. */
double nnbi_standard_error(const nnbi_problem *problem, const nnbi_verdict *a,
                           const nnbi_verdict *b) {
    const double between_starts = 0.01; /* where the folds are only different starts */
    if (!problem->folds.held_out)
        return between_starts;
    double squares = 0;
    for (size_t c = 0; c < NNBI_CLUSTERS; c++)
        squares += pow(a->shares[c] - b->shares[c], 2);
    return sqrt(squares);
}
