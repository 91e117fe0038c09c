/* The axes come from subspace iteration (Halko, Martinsson and Tropp): random axes are multiplied
 * by the targets' covariance and made orthonormal, twice, and then turned so that their scores are
 * uncorrelated. That takes a few passes over the targets, and no matrix of outputs × outputs. */
#include "learn/components.h"

#include "base/error.h"
#include "base/random.h"
#include "blas/blas.h"

#include <float.h>
#include <string.h>

enum {
    SPARE_AXES = 8, /* which make the last wanted ones accurate */
    ITERATIONS = 2
};

typedef struct {
    const nnbi_samples *samples;
    nnbi_host *host;
    size_t rows, outputs, count;
    size_t stride;   /* of the targets */
    double *targets; /* rows × outputs, scaled */
    double *axes;    /* count × outputs */
    double *scores;  /* rows × count */
} subspace;

static void load_targets(const subspace *s, const nnbi_scaling *units) {
    const nnbi_samples *samples = s->samples;
    nnbi_kernels_for(NNB_F64)->load_rows(s->targets, s->stride, &samples->y, &samples->rows,
                                         (nnbi_affine){units->offset, units->inverse});
    nnbi_compress_columns(
        units, &samples->y, &samples->rows, (nnbi_range){0, s->outputs},
        nnb_view(s->targets, NNB_F64, s->rows, s->outputs, (ptrdiff_t)s->stride, 1, 0));
}

/* A rank may have no rows, and BLAS takes no empty product. */
static void multiply(nnbi_product product) {
    product.type = NNB_F64;
    if (product.m > 0 && product.k > 0)
        nnbi_gemm(&product);
    else
        memset(product.c, 0, product.m * product.c_stride * sizeof(double));
}

static void find_scores(const subspace *s) {
    multiply((nnbi_product){.m = s->rows,
                            .n = s->count,
                            .k = s->outputs,
                            .a = {s->targets, s->stride, false},
                            .b = {s->axes, s->outputs, true},
                            .c = s->scores,
                            .c_stride = s->count});
}

/* Multiplies each row's scores by a power of its share of the weight. */
static void weigh_scores(const subspace *s, double power) {
    const nnbi_samples *samples = s->samples;
    for (size_t i = 0; i < s->rows; i++) {
        double weight = nnbi_row_weight(samples, nnbi_row_at(&samples->rows, i));
        double factor = pow(weight / samples->total_weight, power);
        for (size_t c = 0; c < s->count; c++)
            s->scores[i * s->count + c] *= factor;
    }
}

/* to (count × columns) = scoresᵀ · right, over all ranks. */
static void multiply_by_scores(const subspace *s, nnbi_operand right, size_t columns, double *to) {
    multiply((nnbi_product){.m = s->count,
                            .n = columns,
                            .k = s->rows,
                            .a = {s->scores, s->count, true},
                            .b = right,
                            .c = to,
                            .c_stride = columns});
    nnbi_sum_ranks(s->host, to, s->count * columns);
}

static void iterate(const subspace *s, double *work) {
    find_scores(s);
    weigh_scores(s, 1);
    multiply_by_scores(s, (nnbi_operand){s->targets, s->stride, false}, s->outputs, s->axes);
    nnbi_orthonormalise(s->axes, s->count, s->outputs, work);
}

/* The eigenvectors of the scores' covariance turn the axes into the principal ones. */
static void turn_axes(const subspace *s, double *covariance, double *work, double *turned) {
    find_scores(s);
    weigh_scores(s, 0.5);
    multiply_by_scores(s, (nnbi_operand){s->scores, s->count, false}, s->count, covariance);
    for (size_t i = 0; i < s->count * s->count; i++) /* so that the greatest comes first */
        covariance[i] = -covariance[i];
    if (nnbi_eigenvectors(NNB_F64, covariance, s->count, s->count, work))
        multiply((nnbi_product){.m = s->count,
                                .n = s->outputs,
                                .k = s->count,
                                .a = {covariance, s->count, false},
                                .b = {s->axes, s->outputs, false},
                                .c = turned,
                                .c_stride = s->outputs});
    else
        memcpy(turned, s->axes, s->count * s->outputs * sizeof *turned);
    nnbi_follow_first_rank(s->host, turned, s->count * s->outputs);
}

static void keep_scores(nnbi_components *found, const subspace *s) {
    const nnbi_samples *samples = s->samples;
    for (size_t i = 0; i < s->rows; i++) {
        double share =
            nnbi_row_weight(samples, nnbi_row_at(&samples->rows, i)) / samples->total_weight;
        for (size_t c = 0; c < found->count; c++)
            found->variances[c] += share * pow(s->scores[i * s->count + c], 2);
    }
    nnbi_sum_ranks(s->host, found->variances, found->count);
    found->unit = found->variances[0] > DBL_MIN ? sqrt(found->variances[0]) : 1;
    for (size_t i = 0; i < s->rows; i++)
        for (size_t c = 0; c < found->count; c++)
            nnbi_set(&found->scores, nnbi_row_at(&samples->rows, i), c,
                     s->scores[i * s->count + c] / found->unit);
}

nnb_status nnbi_find_components(nnbi_components *found, nnbi_pool *pool, size_t count,
                                const nnbi_samples *samples, const nnbi_scaling *units,
                                nnbi_host *host) {
    size_t outputs = samples->y.cols;
    subspace s = {samples,
                  host,
                  samples->rows.count,
                  outputs,
                  nnbi_min(count + SPARE_AXES, outputs),
                  nnbi_pad(outputs, sizeof(double)),
                  .targets = NULL};
    *found = (nnbi_components){count, outputs, .unit = 1};
    found->axes = nnbi_allocate(pool, s.count * outputs, sizeof(double));
    found->variances = nnbi_allocate(pool, count, sizeof(double));
    double *scores = nnbi_allocate(pool, samples->x.rows * count, sizeof *scores);
    found->scores = nnb_rows(scores, samples->x.rows, count);
    nnbi_pool scratch = {.status = pool->status};
    s.targets = nnbi_allocate_scratch(&scratch, s.rows * s.stride, sizeof(double));
    s.axes = nnbi_allocate_scratch(&scratch, s.count * outputs, sizeof(double));
    s.scores = nnbi_allocate_scratch(&scratch, s.rows * s.count, sizeof(double));
    double *covariance = nnbi_allocate(&scratch, s.count * s.count, sizeof(double));
    double *work = nnbi_allocate_scratch(&scratch, nnbi_eigenvector_work(s.count), sizeof(double));
    nnb_status status = nnbi_agree(host, scratch.status);
    if (status == NNB_OK) {
        uint64_t state = 0;
        for (size_t i = 0; i < s.count * outputs; i++)
            s.axes[i] = nnbi_random_signed(&state);
        load_targets(&s, units);
        for (int i = 0; i < ITERATIONS; i++)
            iterate(&s, work);
        turn_axes(&s, covariance, work, found->axes);
        s.axes = found->axes;
        find_scores(&s);
        keep_scores(found, &s);
    }
    nnbi_free_pool(&scratch);
    return status;
}

/* A signal's variances keep falling, and those of noise level off. */
static nnbi_target_rank rank_of(const double *variances, size_t count, size_t outputs) {
    const double negligible = 1e-13; /* of the first variance: float has no more digits */
    const double least_fall = 2;
    enum { SHORTEST_SPAN = 4 };
    nnbi_target_rank rank = {.signal = 1, .all = 1};
    for (size_t c = count; c-- > 0;)
        rank.left_out[c] = hypot(rank.left_out[c + 1], sqrt(variances[c] / (double)outputs));
    while (rank.all < count && variances[rank.all] > negligible * variances[0])
        rank.all++;
    for (; rank.signal < rank.all; rank.signal++) {
        size_t further = rank.signal + nnbi_max(rank.signal / 2, SHORTEST_SPAN);
        if (further < rank.all && variances[rank.signal] < least_fall * variances[further])
            break;
    }
    return rank;
}

nnb_status nnbi_measure_rank(nnbi_target_rank *rank, const nnbi_samples *samples,
                             const nnbi_scaling *units, nnbi_host *host) {
    size_t most =
        nnbi_min(nnbi_min(samples->y.cols, (size_t)samples->all_rows), NNBI_MOST_COMPONENTS);
    nnbi_pool pool = {0};
    nnbi_components found;
    nnb_status status = nnbi_find_components(&found, &pool, most, samples, units, host);
    if (status == NNB_OK)
        *rank = rank_of(found.variances, most, samples->y.cols);
    nnbi_free_pool(&pool);
    return status;
}

/* The weights and then the biases, as one matrix of outputs × (inputs + 1). */
static nnb_matrix last_layer_of(const nnb_model *net) {
    const nnbi_layer *last = &net->layers[net->depth - 1];
    nnb_matrix theta = nnbi_view_layer(last, net->state.weights, net->type).weights;
    theta.cols++;
    return theta;
}

void nnbi_project_last_layer(const nnbi_components *components, nnb_model *of_scores,
                             const nnb_model *of_targets) {
    nnb_matrix to = last_layer_of(of_scores), from = last_layer_of(of_targets);
    for (size_t c = 0; c < components->count; c++)
        for (size_t v = 0; v < to.cols; v++) {
            const double *axis = components->axes + c * components->outputs;
            double sum = 0;
            for (size_t k = 0; k < components->outputs; k++)
                sum += axis[k] * nnbi_get(&from, k, v);
            nnbi_set(&to, c, v, sum / components->unit);
        }
}

void nnbi_expand_last_layer(const nnbi_components *components, nnb_model *of_targets,
                            const nnb_model *of_scores) {
    nnb_matrix to = last_layer_of(of_targets), from = last_layer_of(of_scores);
    for (size_t k = 0; k < components->outputs; k++)
        for (size_t v = 0; v < to.cols; v++) {
            double sum = 0;
            for (size_t c = 0; c < components->count; c++)
                sum += components->axes[c * components->outputs + k] * nnbi_get(&from, c, v);
            nnbi_set(&to, k, v, sum * components->unit);
        }
}
