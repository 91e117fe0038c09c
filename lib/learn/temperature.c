#include "learn/temperature.h"

#include "learn/score.h"

static bool is_exclusive(const nnbi_problem *problem) {
    return nnbi_wanted_output(problem)->couples_units;
}

/* A probability that has rounded to 0 or 1 counts as the nearest that has not. */
static double logit_of(const nnbi_problem *problem, double output) {
    const double least = 1e-30, least_of_complement = 1e-8;
    double probability = nnbi_probability(problem, output), logit = log(fmax(probability, least));
    return is_exclusive(problem) ? logit : logit - log(fmax(1 - probability, least_of_complement));
}

static double softplus(double z) {
    return fmax(z, 0) + log1p(exp(-fabs(z)));
}

/* `excess` is a row's logits, less the base logits. */
static double logit_at(const nnbi_problem *problem, const double *excess, size_t k, double factor) {
    return problem->base_logits[k] + factor * excess[k];
}

static double log_sum(const nnbi_problem *problem, const double *excess, double factor) {
    double top = -INFINITY, sum = 0;
    for (size_t k = 0; k < problem->outputs; k++)
        top = fmax(top, logit_at(problem, excess, k, factor));
    for (size_t k = 0; k < problem->outputs; k++)
        sum += exp(logit_at(problem, excess, k, factor) - top);
    return top + log(sum);
}

typedef struct {
    const nnbi_problem *problem;
    const double *excesses;
    size_t places, step;
    /* So many rows cannot show an error rate below this, so each label is doubted so much (Platt).
     */
    double doubt;
} tempering;

static double cross_entropy(const tempering *t, double log_factor) {
    const nnbi_problem *problem = t->problem;
    double factor = exp(log_factor), sum = 0;
    double chance = is_exclusive(problem) ? 1 / (double)problem->outputs : 0.5;
    for (size_t place = 0; place < t->places; place += t->step) {
        const double *excess = t->excesses + place * problem->outputs;
        size_t row = problem->folds.index[place];
        double loss = is_exclusive(problem) ? log_sum(problem, excess, factor) : 0;
        for (size_t k = 0; k < problem->outputs; k++) {
            double logit = logit_at(problem, excess, k, factor);
            double target = (1 - t->doubt) * nnbi_target(&problem->all, row, k) + t->doubt * chance;
            loss += (is_exclusive(problem) ? 0 : softplus(logit)) - target * logit;
        }
        sum += problem->folds.places[place].say * nnbi_row_weight(&problem->all, row) * loss;
    }
    return nnbi_total(problem->host, sum) / problem->all.copies;
}

/* By golden sections, since the cross-entropy has one minimum. */
static double best_log_factor(const tempering *t) {
    enum { SECTIONS = 11 };
    const double least_factor = 0.005, most_factor = 4, golden = 0.618034;
    double low = log(least_factor), high = log(most_factor);
    double inner = low + golden * (high - low), at_inner = cross_entropy(t, inner);
    for (int i = 0; i < SECTIONS;
         i++) { /* `low` is the end that lies further from the inner point */
        double next = high + golden * (low - high), at_next = cross_entropy(t, next);
        if (at_next < at_inner) {
            high = inner;
            inner = next;
            at_inner = at_next;
        } else {
            low = high;
            high = next;
        }
    }
    /* A change that gains no more than chance would is not made, but a large one is hardly cut. */
    const double most_cut = 0.2;
    double gain = cross_entropy(t, 0) - at_inner;
    double cut = fmin(fabs(inner) / fmax(gain, 1), most_cut);
    return inner - copysign(cut, inner);
}

double nnbi_temper_predictions(const nnbi_problem *problem, double *predictions, size_t places) {
    enum { ENOUGH_PROBABILITIES = 100000 };
    size_t outputs = problem->outputs;
    for (size_t i = 0; i < places * outputs; i++)
        predictions[i] = logit_of(problem, predictions[i]) - problem->base_logits[i % outputs];
    double rows = nnbi_total(problem->host, (double)places);
    tempering t = {problem, predictions, places,
                   (size_t)fmax(ceil(rows * (double)outputs / ENOUGH_PROBABILITIES), 1),
                   2 / (rows / problem->folds.rows_a_point + 2)};
    double factor = exp(best_log_factor(&t));
    nnbi_follow_first_rank(problem->host, &factor, 1);
    for (double *row = predictions; row < predictions + places * outputs; row += outputs) {
        double normaliser = is_exclusive(problem) ? log_sum(problem, row, factor) : 0;
        for (size_t k = 0; k < outputs; k++) {
            double logit = logit_at(problem, row, k, factor);
            double logarithm = logit - (is_exclusive(problem) ? normaliser : softplus(logit));
            row[k] = problem->wanted.output == NNB_LOG_SOFTMAX ? logarithm : exp(logarithm);
        }
    }
    return factor;
}

void nnbi_temper_model(const nnbi_problem *problem, nnb_model *model, double factor) {
    for (size_t m = 0; m < model->members; m++) {
        nnbi_layer_views theta = nnbi_view_layer(&model->layers[model->depth - 1],
                                                 nnbi_member_weights(model, m), model->type);
        for (size_t k = 0; k < model->outputs; k++) {
            double base = problem->base_logits[k];
            nnbi_set(&theta.biases, k, 0, base + factor * (nnbi_get(&theta.biases, k, 0) - base));
            for (size_t v = 0; v < theta.weights.cols; v++)
                nnbi_set(&theta.weights, k, v, factor * nnbi_get(&theta.weights, k, v));
        }
    }
}
