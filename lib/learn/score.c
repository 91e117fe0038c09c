/* The score is the logarithm of an error, so that outputs count alike whatever their units or
 * noise.
 *
 * For a value it is the mean of two such logarithms: of the RMSE in the caller's units, and of the
 * same in whichever proposed compression makes the errors most likely, with that compression's
 * Jacobian (Box and Cox). So small values count where errors are relative, and large ones always
 * do. For classes the error is the root of the cross-entropy. */
#include "learn/score.h"

#include "base/error.h"
#include "fit/evidence.h"

/* Of more outputs, so many are scored, evenly spread. */
enum { MOST_SCORED_OUTPUTS = 64 };

typedef struct {
    const nnbi_problem *problem;
    const double *predictions;
    size_t places;   /* rows of the folds' index that count */
    double exponent; /* that turns a mean loss into an error */
} scoring;

/* Of output k, in one of the proposed units. */
typedef struct {
    size_t k;
    nnbi_proposal units;
    double mean_loss, score;
} measure;

/* The Kullback-Leibler divergence, in terms that each vanish at the target. One confident mistake
 * costs a bounded amount. */
static double divergence_term(double probability, double target) {
    const double least_ratio = 1e-4;
    if (target == 0)
        return probability;
    return probability - target - target * log(fmax(probability / target, least_ratio));
}

static double divergence(const nnbi_problem *problem, const double *outputs, size_t row) {
    double sum = 0;
    for (size_t k = 0; k < problem->outputs; k++) {
        double probability = nnbi_probability(problem, outputs[k]);
        double target = nnbi_target(&problem->all, row, k);
        sum += divergence_term(probability, target);
        if (!nnbi_wanted_output(problem)->couples_units)
            sum += divergence_term(1 - probability, 1 - target);
    }
    return sum;
}

static double loss_at(const scoring *s, const measure *m, size_t place) {
    const nnbi_problem *problem = s->problem;
    const nnbi_samples *all = &problem->all;
    const double *outputs = s->predictions + place * problem->outputs;
    size_t row = problem->folds.index[place];
    if (all->probabilities)
        return divergence(problem, outputs, row);
    if (!nnbi_is_measured(all, row, m->k))
        return 0;
    const nnbi_scaling *units = nnbi_units_of(problem, NNB_OUTPUTS, m->units);
    double error = nnbi_compressed(units, m->k, outputs[m->k]) -
                   nnbi_compressed(units, m->k, nnbi_get(&all->y, row, m->k));
    error *= units->inverse[m->k];
    if (all->has_sigma)
        error /= nnbi_scaled_sigma(all, units, row, m->k);
    return problem->options.loss == NNB_HUBER ? fabs(error) : error * error;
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
        double y = nnbi_target(all, row, m->k), weight = nnbi_row_weight(all, row);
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
        double weight = nnbi_row_weight(&problem->all, problem->folds.index[place]);
        sums[0] += weight;
        sums[1] += weight * loss_at(s, &m, place);
    }
    nnbi_sum_ranks(problem->host, sums, 2);
    m.mean_loss = sums[1] / sums[0] + least_loss;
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
        if (!nnbi_is_measured(all, row, m->k) || nnbi_target(all, row, m->k) == 0)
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
    for (size_t place = 0; place < s->places; place++)
        verdict->shares[place] += share * s->exponent * loss_at(s, m, place) / m->mean_loss;
}

nnb_status nnbi_judge(nnbi_verdict *verdict, nnbi_pool *pool, const nnbi_problem *problem,
                      const double *predictions, size_t folds) {
    const double rounding = problem->wanted.type == NNB_F32 ? 1e-7 : 1e-9; /* smaller errors tie */
    scoring s = {problem, predictions, nnbi_places_in(&problem->folds, folds),
                 problem->options.loss == NNB_HUBER ? 1 : 0.5};
    *verdict = (nnbi_verdict){folds, 0, nnbi_allocate(pool, s.places, sizeof(double))};
    NNBI_TRY(nnbi_agree(problem->host, pool->status));
    size_t outputs = problem->all.probabilities ? 1 : problem->outputs;
    size_t scored = nnbi_min(outputs, MOST_SCORED_OUTPUTS);
    double greatest_loss = 0;
    for (size_t i = 0; scored > 1 && i < scored; i++) {
        measure plain = measured(&s, i * outputs / scored, NNBI_PLAIN_COLUMNS, 0);
        greatest_loss = fmax(greatest_loss, plain.mean_loss);
    }
    double least_loss = pow(rounding, 1 / s.exponent) + NNBI_NOISE_SPAN * greatest_loss;
    for (size_t i = 0; i < scored; i++) {
        measure plain = measured(&s, i * outputs / scored, NNBI_PLAIN_COLUMNS, least_loss);
        measure likeliest = likeliest_measure(&s, plain, least_loss);
        add_measure(verdict, &s, &plain, 0.5 / (double)scored);
        add_measure(verdict, &s, &likeliest, 0.5 / (double)scored);
    }
    if (!isfinite(verdict->score))
        verdict->score = INFINITY;
    return NNB_OK;
}

/* The rows are the same, so the error is that of the differences between their shares. */
double nnbi_standard_error(const nnbi_problem *problem, const nnbi_verdict *a,
                           const nnbi_verdict *b) {
    const double between_starts = 0.01; /* where the folds are only different starts */
    if (!problem->folds.held_out)
        return between_starts;
    double sums[2] = {0};
    for (size_t place = 0; place < nnbi_places_in(&problem->folds, a->folds); place++) {
        double weight = nnbi_row_weight(&problem->all, problem->folds.index[place]);
        sums[0] += weight;
        sums[1] += pow(weight * (a->shares[place] - b->shares[place]), 2);
    }
    nnbi_sum_ranks(problem->host, sums, 2);
    return sqrt(sums[1] * problem->all.row_copies) / sums[0];
}
