/* A jet along every input gives what the function sees, and its partial derivatives seed the way
 * back. The jet starts in the caller's units of x, so only the outputs' units remain to be changed:
 * with y = Y(h), y' = Y₁ h' and y'' = Y₁ h'' + Y₂ h'².
 *
 * A mixed derivative takes one more direction, a step of s_i in x_i and s_j in x_j. Along it,
 * y'' = s_i² y_ii + 2 s_i s_j y_ij + s_j² y_jj. Each step is 1 in the network's units, so that the
 * three terms are of a size. */
#include "objective/residual_block.h"

#include <string.h>

size_t nnbi_directions(const nnb_residuals *own, size_t inputs) {
    if (own->order == 0)
        return 0;
    return own->mixed ? inputs * (inputs + 1) / 2 : inputs;
}

static nnbi_jet_shape shape_for(const nnb_model *net, const nnb_residuals *own, size_t lanes) {
    return (nnbi_jet_shape){lanes, nnbi_directions(own, net->inputs), own->order > 1};
}

void nnbi_block_init(nnbi_residual_block *b, nnbi_pool *pool, const nnb_model *net,
                     const nnb_residuals *own, size_t most_rows) {
    enum { CACHED_LANES = 384, FEWEST_ROWS = 32 };
    size_t channels = nnbi_channels(shape_for(net, own, 0));
    size_t rows = nnbi_pad(nnbi_max(CACHED_LANES / channels, FEWEST_ROWS), net->element_size);
    rows = nnbi_min(rows, most_rows);
    size_t slopes = net->outputs * net->inputs,
           curvatures = own->mixed ? slopes * net->inputs : slopes;
    *b = (nnbi_residual_block){.capacity = rows,
                               .count = own->count,
                               .widths = {net->outputs, own->order >= 1 ? slopes : 0,
                                          own->order >= 2 ? curvatures : 0, own->unknown_count},
                               .mixed = own->mixed};
    for (nnbi_argument a = NNBI_BY_Y; a < NNBI_ARGUMENTS; a++) {
        if (b->widths[a] == 0)
            continue;
        b->values[a] = nnbi_allocate(pool, nnbi_times(rows, b->widths[a]), sizeof(double));
        b->partials[a] = nnbi_allocate(pool, nnbi_partial_count(b, a, rows), sizeof(double));
        b->combined[a] = nnbi_allocate(pool, b->widths[a], sizeof(double));
    }
    b->shown = (nnb_residual_block){.y = b->values[NNBI_BY_Y],
                                    .slopes = b->values[NNBI_BY_SLOPES],
                                    .curvatures = b->values[NNBI_BY_CURVATURES],
                                    .unknowns = b->values[NNBI_BY_UNKNOWNS],
                                    .by_y = b->partials[NNBI_BY_Y],
                                    .by_slopes = b->partials[NNBI_BY_SLOPES],
                                    .by_curvatures = b->partials[NNBI_BY_CURVATURES],
                                    .by_unknowns = b->partials[NNBI_BY_UNKNOWNS]};
    b->shown.index = nnbi_allocate(pool, rows, sizeof(size_t));
    b->shown.x = nnbi_allocate(pool, rows * net->inputs, sizeof(double));
    b->shown.residuals = nnbi_allocate(pool, rows * own->count, sizeof(double));
    b->steps = nnbi_allocate(pool, rows * net->inputs, sizeof(double));
    nnbi_tile_init(&b->room, pool, net, channels * rows, 1);
}

/* The direction of inputs i < j. */
static size_t direction_of_pair(size_t inputs, size_t i, size_t j) {
    return inputs + j * (j - 1) / 2 + i;
}

static size_t channel_of(const nnbi_tile *jet, size_t direction, int order) {
    return 1 + (size_t)(order - 1) * jet->jet.directions + direction;
}

static void set_input(const nnbi_tile *jet, size_t i, size_t direction, size_t t, double first,
                      double second) {
    nnb_type type = jet->net->type;
    nnbi_write(nnbi_channel(jet, jet->values, 0, i, channel_of(jet, direction, 1)), t, type, first);
    if (jet->jet.second)
        nnbi_write(nnbi_channel(jet, jet->values, 0, i, channel_of(jet, direction, 2)), t, type,
                   second);
}

static void start_row(const nnbi_residual_block *b, const nnbi_samples *samples, size_t row,
                      size_t t) {
    const nnbi_tile *jet = &b->jet;
    size_t inputs = jet->net->inputs;
    ((size_t *)b->shown.index)[t] = samples->first_index + row; /* constant only to the caller */
    for (size_t i = 0; i < inputs; i++) {
        double x = ((double *)b->shown.x)[t * inputs + i] = nnbi_get(&samples->x, row, i);
        nnbi_change change = nnbi_change_in(jet->net->state.scaling, i, x);
        double step = b->steps[t * inputs + i] = 1 / change.first;
        if (jet->jet.directions > 0)
            set_input(jet, i, i, t, change.first, change.second);
        for (size_t j = 0; b->mixed && j < inputs; j++)
            if (j != i)
                set_input(jet, i, direction_of_pair(inputs, nnbi_min(i, j), nnbi_max(i, j)), t, 1,
                          change.second * step * step);
    }
}

/* Output k of row t, in the network's units. */
typedef struct {
    const nnbi_tile *jet;
    size_t first, lanes; /* its element in the first channel of the outputs, and on to the next */
    const void *values;
    void *deltas;
    nnb_type type;
    nnbi_change change;
} output;

static double read_channel(const output *o, size_t channel) {
    return nnbi_read(o->values, o->first + channel * o->lanes, o->type);
}

static output output_at(const nnbi_tile *jet, size_t k, size_t t) {
    const nnb_model *net = jet->net;
    output o = {jet,
                k * jet->lanes + t,
                jet->jet.lanes,
                nnbi_units(jet, jet->values, net->depth),
                nnbi_units(jet, jet->deltas, net->depth),
                .type = net->type};
    o.change = nnbi_change_out(&net->state.scaling[NNB_OUTPUTS], k, read_channel(&o, 0));
    return o;
}

static double curvature_along(const output *o, size_t direction) {
    double first = read_channel(o, channel_of(o->jet, direction, 1));
    return o->change.first * read_channel(o, channel_of(o->jet, direction, 2)) +
           o->change.second * first * first;
}

static void show_output(const nnbi_residual_block *b, size_t k, size_t t) {
    size_t n = b->jet.net->inputs, at = t * b->jet.net->outputs + k;
    output o = output_at(&b->jet, k, t);
    b->values[NNBI_BY_Y][at] = o.change.value;
    for (size_t i = 0; b->values[NNBI_BY_SLOPES] && i < n; i++)
        b->values[NNBI_BY_SLOPES][at * n + i] = o.change.first * read_channel(&o, 1 + i);
    for (size_t i = 0; b->values[NNBI_BY_CURVATURES] && !b->mixed && i < n; i++)
        b->values[NNBI_BY_CURVATURES][at * n + i] = curvature_along(&o, i);
    for (size_t j = 0; b->mixed && j < n; j++) {
        double *hessian = b->values[NNBI_BY_CURVATURES] + at * n * n;
        const double *steps = b->steps + t * n;
        hessian[j * n + j] = curvature_along(&o, j);
        for (size_t i = 0; i < j; i++) {
            double ratio = steps[i] / steps[j];
            double twice = curvature_along(&o, direction_of_pair(n, i, j)) / steps[i] / steps[j] -
                           ratio * hessian[i * n + i] - hessian[j * n + j] / ratio;
            hessian[i * n + j] = hessian[j * n + i] = twice / 2;
        }
    }
}

static void show_unknowns(const nnbi_residual_block *b, const nnbi_samples *samples,
                          const void *weights) {
    const nnb_model *net = b->room.net;
    const void *constants = nnbi_constants_in(net, weights);
    for (size_t u = 0; u < samples->own.unknown_count; u++)
        b->values[NNBI_BY_UNKNOWNS][u] =
            nnbi_unknown_at(samples, u, constants ? nnbi_read(constants, u, net->type) : 0);
}

void nnbi_evaluate_block(nnbi_residual_block *b, const nnbi_samples *samples, const void *weights,
                         nnbi_rows rows) {
    const nnb_model *net = b->room.net;
    const nnb_residuals *own = &samples->own;
    b->room.weights = weights;
    b->jet = nnbi_load_jet(b->room, shape_for(net, own, nnbi_pad(rows.count, net->element_size)),
                           &samples->x, &rows);
    b->shown.rows = rows.count;
    for (size_t t = 0; t < rows.count; t++)
        start_row(b, samples, nnbi_row_at(&rows, t), t);
    nnbi_jet_forward(&b->jet);
    for (size_t t = 0; t < rows.count; t++)
        for (size_t k = 0; k < net->outputs; k++)
            show_output(b, k, t);
    show_unknowns(b, samples, weights);
    memset(b->shown.residuals, 0, rows.count * own->count * sizeof(double));
    for (nnbi_argument a = NNBI_BY_Y; a < NNBI_ARGUMENTS; a++)
        if (b->partials[a])
            memset(b->partials[a], 0, nnbi_partial_count(b, a, rows.count) * sizeof(double));
    own->function(&b->shown, own->user);
}

bool nnbi_is_active(const nnbi_residual_block *b, size_t t, size_t c) {
    for (nnbi_argument a = NNBI_BY_Y; a < NNBI_ARGUMENTS; a++)
        for (size_t i = 0; i < b->widths[a]; i++)
            if (nnbi_partials(b, a, t, c)[i] != 0)
                return true;
    return false;
}

static void seed_channel(const output *o, size_t channel, double seed) {
    nnbi_write(o->deltas, o->first + channel * o->lanes, o->type, seed);
}

/* From the partial derivatives by y' and y'' along a direction. Returns their part in h's seed. */
static double seed_direction(const output *o, size_t direction, double by_first, double by_second) {
    const nnbi_change *y = &o->change;
    double first = read_channel(o, channel_of(o->jet, direction, 1));
    double of_value = y->second * first * by_first;
    if (o->jet->jet.second) {
        double second = read_channel(o, channel_of(o->jet, direction, 2));
        of_value += (y->second * second + y->third * first * first) * by_second;
        seed_channel(o, channel_of(o->jet, direction, 2), y->first * by_second);
    }
    seed_channel(o, channel_of(o->jet, direction, 1),
                 y->first * by_first + 2 * y->second * first * by_second);
    return of_value;
}

/* The partial derivative by y'' along input i: where there are mixed ones, they depend on it too.
 */
static double by_curvature(const nnbi_residual_block *b, size_t k, size_t t, size_t i) {
    size_t n = b->jet.net->inputs;
    if (!b->mixed)
        return b->combined[NNBI_BY_CURVATURES] ? b->combined[NNBI_BY_CURVATURES][k * n + i] : 0;
    const double *by = b->combined[NNBI_BY_CURVATURES] + k * n * n, *steps = b->steps + t * n;
    double sum = by[i * n + i];
    for (size_t j = 0; j < n; j++)
        if (j != i)
            sum -= (by[i * n + j] + by[j * n + i]) / 2 * (steps[i] / steps[j]);
    return sum;
}

static void seed_output(const nnbi_residual_block *b, size_t k, size_t t) {
    size_t n = b->jet.net->inputs;
    output o = output_at(&b->jet, k, t);
    double of_value = o.change.first * b->combined[NNBI_BY_Y][k];
    for (size_t i = 0; b->combined[NNBI_BY_SLOPES] && i < n; i++)
        of_value +=
            seed_direction(&o, i, b->combined[NNBI_BY_SLOPES][k * n + i], by_curvature(b, k, t, i));
    for (size_t j = 0; b->mixed && j < n; j++)
        for (size_t i = 0; i < j; i++) {
            const double *by = b->combined[NNBI_BY_CURVATURES] + k * n * n,
                         *steps = b->steps + t * n;
            double by_second = (by[i * n + j] + by[j * n + i]) / 2 / steps[i] / steps[j];
            of_value += seed_direction(&o, direction_of_pair(n, i, j), 0, by_second);
        }
    seed_channel(&o, 0, of_value);
}

void nnbi_reverse_block(const nnbi_residual_block *b, const double *coefficients,
                        nnbi_range residuals) {
    nnbi_jet_clear(&b->jet);
    for (size_t t = 0; t < b->shown.rows; t++) {
        for (nnbi_argument a = NNBI_BY_Y; a < NNBI_BY_UNKNOWNS && b->widths[a] > 0; a++) {
            double *restrict sum = b->combined[a];
            memset(sum, 0, b->widths[a] * sizeof *sum);
            for (size_t c = residuals.first; c < residuals.first + residuals.count; c++) {
                const double *partials = nnbi_partials(b, a, t, c),
                             coefficient = coefficients[t * b->count + c];
                for (size_t i = 0; i < b->widths[a]; i++)
                    sum[i] += coefficient * partials[i];
            }
        }
        for (size_t k = 0; k < b->jet.net->outputs; k++)
            seed_output(b, k, t);
    }
    nnbi_jet_backward(&b->jet);
}
