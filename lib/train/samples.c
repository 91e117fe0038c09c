/* Checking and counting training data. */
#include "train/samples.h"

#include "base/error.h"
#include "base/random.h"

#include <float.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

typedef struct {
    char x[24], y[24];
} names;

static names names_with(const char *prefix) {
    names n = {"x", "y"};
    if (*prefix) {
        (void)snprintf(n.x, sizeof n.x, "%sx", prefix);
        (void)snprintf(n.y, sizeof n.y, "%sy", prefix);
    }
    return n;
}

static nnb_status check_classes(const nnb_matrix *y, const char *name, size_t classes) {
    for (size_t i = 0; i < y->rows; i++) {
        double class = nnbi_get(y, i, 0);
        if (class < 0 || class >= (double)classes || class != (double)(size_t) class)
            return NNBI_FAIL(NNB_BAD_DATA,
                             "%s has class %.10g at row %zu (from 0); the classes are the whole "
                             "numbers from 0 to %zu",
                             name, class, i, classes - 1);
    }
    return NNB_OK;
}

/* Refuses the first value outside [least, most] in a column, or in any if `col` is SIZE_MAX. */
static nnb_status check_within(const nnb_matrix *m, const char *name, size_t col, double least,
                               double most, const char *rule) {
    size_t first = col == SIZE_MAX ? 0 : col, end = col == SIZE_MAX ? m->cols : col + 1;
    for (size_t i = 0; i < m->rows; i++)
        for (size_t j = first; j < end; j++) {
            double value = nnbi_get(m, i, j);
            if (!(value >= least && value <= most))
                return NNBI_FAIL(NNB_BAD_DATA, "%s has %.10g at row %zu, column %zu (from 0); %s",
                                 name, value, i, j, rule);
        }
    return NNB_OK;
}

/* A rank without rows may pass NNB_NONE. */
static nnb_status check_shapes(nnbi_samples *s, const nnb_model *net, nnb_loss loss,
                               const names *n) {
    size_t rows = s->x.rows;
    s->rows = (nnbi_rows){NULL, 0, rows};
    s->weight_factor = 1;
    if (!nnbi_given(&s->x) && !nnbi_given(&s->y)) {
        s->x = nnb_rows((double *)NULL, 0, net->inputs);
        s->y = nnb_rows((double *)NULL, 0, net->outputs);
    }
    s->classes = loss == NNB_CROSS_ENTROPY && net->outputs > 1 && s->y.cols == 1;
    NNBI_TRY(nnbi_check_view(&s->x, n->x, rows, net->inputs, NNBI_READ));
    NNBI_TRY(nnbi_check_view(&s->y, n->y, rows, s->classes ? 1 : net->outputs, NNBI_READ));
    if (nnbi_given(&s->weights)) {
        s->weights = nnbi_as_column(s->weights);
        NNBI_TRY(nnbi_check_view(&s->weights, "weights", rows, 1, NNBI_READ));
    }
    if (nnbi_given(&s->sigma))
        NNBI_TRY(nnbi_check_view(&s->sigma, "sigma", rows, net->outputs, NNBI_READ));
    return NNB_OK;
}

nnb_status nnbi_check_samples(nnbi_samples *samples, nnbi_survey *survey, const nnb_model *net,
                              nnb_loss loss, const char *prefix) {
    names n = names_with(prefix);
    NNBI_TRY(check_shapes(samples, net, loss, &n));
    for (nnb_side side = NNB_INPUTS; side <= NNB_OUTPUTS; side++) {
        const nnb_matrix *m = side == NNB_INPUTS ? &samples->x : &samples->y;
        nnbi_survey_range(survey, samples, side);
        for (size_t j = 0; j < m->cols; j++)
            if (isnan(survey->columns[side].sum[j]))
                return nnbi_check_finite(m, side == NNB_INPUTS ? n.x : n.y, DBL_MAX);
    }
    if (samples->classes)
        NNBI_TRY(check_classes(&samples->y, n.y, net->outputs));
    NNBI_TRY(check_within(&samples->weights, "weights", 0, 0, FLT_MAX,
                          "a weight is finite and not negative"));
    return check_within(&samples->sigma, "sigma", SIZE_MAX, DBL_MIN, DBL_MAX,
                        "a measurement error is positive and finite");
}

typedef struct {
    double least, most;
    const char *rule;
} reach;

static reach reach_of(nnb_activation g, double largest) {
    switch (g) {
    case NNB_SIGMOID:
    case NNB_SOFTMAX:
    case NNB_STEP:
        return (reach){0, 1, "the output activation's range is 0 to 1"};
    case NNB_TANH:
        return (reach){-1, 1, "the range of a tanh output is -1 to 1"};
    case NNB_RELU:
    case NNB_SOFTPLUS:
        return (reach){0, largest, "the output activation's range is the finite values from 0 up"};
    case NNB_SILU:
        return (reach){-0.27846456, largest, "the range of a SiLU output starts at -0.278"};
    case NNB_GELU:
        return (reach){-0.16997122, largest, "the range of a GELU output starts at -0.170"};
    default:
        return (reach){-largest, largest, "once scaled, that overflows the model's precision"};
    }
}

nnb_status nnbi_check_scaled(const nnbi_samples *samples, const nnbi_survey *survey,
                             const nnb_model *net, const char *prefix) {
    for (nnb_side side = NNB_INPUTS; side <= (samples->classes ? NNB_INPUTS : NNB_OUTPUTS);
         side++) {
        bool inputs = side == NNB_INPUTS;
        reach r =
            reach_of(inputs ? NNB_LINEAR : nnbi_output_activation(net), nnbi_largest(net->type));
        const nnbi_scaling *s = &net->scaling[side];
        for (size_t j = 0; j < nnbi_side_width(net, side); j++) {
            double least = r.least * s->scale[j] + s->offset[j],
                   most = r.most * s->scale[j] + s->offset[j];
            if (survey->columns[side].lowest[j] >= least &&
                survey->columns[side].highest[j] <= most)
                continue;
            names n = names_with(prefix);
            NNBI_TRY(check_within(inputs ? &samples->x : &samples->y, inputs ? n.x : n.y, j, least,
                                  most, r.rule));
        }
    }
    return NNB_OK;
}

void nnbi_count_samples(nnbi_samples *samples, nnbi_host *host) {
    bool weighted = nnbi_given(&samples->weights);
    double totals[2] = {(double)samples->rows.count, weighted ? 0 : (double)samples->rows.count};
    for (size_t i = 0; weighted && i < samples->rows.count; i++)
        totals[1] += nnbi_row_weight(samples, nnbi_row_at(&samples->rows, i));
    nnbi_sum_ranks(host, totals, 2);
    samples->all_rows = totals[0];
    samples->mass = totals[1];
}

void nnbi_weigh_samples(nnbi_samples *samples, nnbi_host *host) {
    nnbi_count_samples(samples, host);
    if (samples->mass > 0 && samples->mass < samples->all_rows) {
        samples->weight_factor = fmin(samples->all_rows / samples->mass, DBL_MAX);
        samples->mass = samples->all_rows;
    }
}

static uint64_t bits_of(double value) {
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

/* A sum over the elements, which can therefore be read in the order of memory. */
static uint64_t hash_view(nnb_matrix m, uint64_t seed) {
    uint64_t row_key = nnbi_stream(seed, 0), col_key = nnbi_stream(seed, 1), sum = 0;
    if (m.row_stride == 1) {
        m = nnb_transposed(m);
        uint64_t kept = row_key;
        row_key = col_key;
        col_key = kept;
    }
    for (size_t i = 0; i < m.rows; i++)
        for (size_t j = 0; j < m.cols; j++) {
            uint64_t state = bits_of(nnbi_get(&m, i, j) + 0.0) + i * row_key + j * col_key + seed;
            sum += nnbi_random(&state);
        }
    return sum;
}

uint64_t nnbi_hash_samples(const nnbi_samples *samples, uint64_t seed) {
    const nnb_matrix views[] = {samples->x, samples->y, samples->weights, samples->sigma};
    for (size_t i = 0; i < sizeof views / sizeof *views; i++)
        seed = nnbi_stream(seed, hash_view(views[i], seed));
    return seed;
}

uint64_t nnbi_hash_row(const nnbi_samples *samples, size_t row, uint64_t seed) {
    const nnb_matrix *x = &samples->x, *y = &samples->y;
    for (size_t j = 0; j < x->cols + y->cols; j++) {
        double value = j < x->cols ? nnbi_get(x, row, j) : nnbi_get(y, row, j - x->cols);
        seed = nnbi_stream(seed, bits_of(value));
    }
    return seed;
}

/* From how many buckets the rows' hashes leave empty. */
double nnbi_distinct_rows(const nnbi_samples *samples, nnbi_host *host) {
    enum { BUCKETS = 2048 };
    double counts[BUCKETS] = {0}, empty = 0;
    for (size_t i = 0; i < samples->rows.count; i++)
        counts[nnbi_hash_row(samples, nnbi_row_at(&samples->rows, i), 0) % BUCKETS]++;
    nnbi_sum_ranks(host, counts, BUCKETS);
    for (size_t b = 0; b < BUCKETS; b++)
        empty += counts[b] == 0;
    return fmin(-BUCKETS * log(empty / BUCKETS), samples->all_rows);
}

size_t nnbi_weightless_rows(const nnbi_samples *samples) {
    size_t weightless = 0;
    for (size_t i = 0; i < samples->weights.rows; i++)
        weightless += nnbi_get(&samples->weights, i, 0) == 0;
    return weightless;
}

nnb_status nnbi_drop_weightless(nnbi_samples *samples, nnbi_pool *pool) {
    size_t weightless = nnbi_weightless_rows(samples), kept = 0;
    if (weightless == 0)
        return NNB_OK;
    size_t *index = nnbi_take_scratch(pool, samples->x.rows - weightless, sizeof *index);
    NNBI_TRY(pool->status);
    for (size_t i = 0; i < samples->x.rows; i++)
        if (nnbi_get(&samples->weights, i, 0) != 0)
            index[kept++] = i;
    samples->rows = (nnbi_rows){index, 0, kept};
    return NNB_OK;
}
