/* The curvature through the residuals' space, for fewer residuals than parameters. With D the
 * ridge,
 *
 *     (JᵀJ + D)⁻¹ = D⁻¹ - D⁻¹ Jᵀ (I + J D⁻¹ Jᵀ)⁻¹ J D⁻¹.
 *
 * J is never formed. In each layer a row of it is a ⊗ δ, so J Jᵀ is the sum over the layers of
 * (AᵀA) ∘ (ΔᵀΔ), and a product with J is one GEMM a layer. Apart from the multiples, D has one
 * value for the weights and one for the biases, so their two parts of J Jᵀ serve every damping. */
#include "objective/curvature_forms.h"

#include <math.h>
#include <string.h>

/* Residual k · rows + i is output k of row i. */
typedef struct {
    size_t rows, row_stride; /* of all ranks */
    double *a;               /* each layer's bias unit and inputs × rows */
    double *deltas;          /* each layer's outputs × residuals */
    double *of_biases;       /* their part of J Jᵀ; the curvature's matrix is the weights' */
    double *gram;            /* one layer's AᵀA */
    double *scaled;          /* one layer's inputs × rows */
    double *inverse;         /* (I + J D⁻¹ Jᵀ)⁻¹ */
    double *by_unit;         /* one layer's outputs × rows */
    double *u, *b, *correction;
} factors;

/* A layer's units follow those of the layers before it, as in a tile. */
static double *a_of(const factors *f, const nnbi_layer *l) {
    return f->a + l->first_unit * f->row_stride;
}

static double *deltas_of(const nnbi_curvature *c, const nnbi_layer *l) {
    return ((const factors *)c->own)->deltas +
           (l->first_unit + l->inputs - c->net->inputs) * c->stride;
}

static void copy_units(double *to, size_t stride, const nnbi_tile *tile, const double *from,
                       size_t units) {
    for (size_t u = 0; u < units; u++)
        memcpy(to + u * stride, from + u * tile->lanes, tile->rows * sizeof(double));
}

/* This rank's rows, which are those from `first` on among all ranks'. */
static void collect_rows(const nnbi_objective *objective, const nnbi_pass_input *input,
                         size_t first) {
    const nnbi_curvature *c = objective->curvature;
    const factors *f = c->own;
    const nnb_model *net = c->net;
    const nnbi_tile *tile = &c->workers->tile;
    for (size_t done = 0; done < input->rows.count; done += NNBI_CURVATURE_TILE) {
        nnbi_worker_forward(
            c->workers, input,
            (nnbi_range){done, nnbi_min(NNBI_CURVATURE_TILE, input->rows.count - done)});
        for (size_t l = 0; l < net->depth; l++) {
            double *a = a_of(f, &net->layers[l]) + first + done;
            copy_units(a, 0, tile, nnbi_unit_at(tile, tile->values, l, net->widths[l]), 1);
            copy_units(a + f->row_stride, f->row_stride, tile, nnbi_units(tile, tile->values, l),
                       net->widths[l]);
        }
        for (size_t k = 0; k < net->outputs; k++) {
            nnbi_residual_deltas(c->workers, &objective->pass.function, input, k);
            for (size_t l = 0; l < net->depth; l++)
                copy_units(deltas_of(c, &net->layers[l]) + k * f->rows + first + done, c->stride,
                           tile, nnbi_units(tile, tile->deltas, l + 1), net->widths[l + 1]);
        }
    }
}

static void add_layer(nnbi_curvature *c, const nnbi_layer *l) {
    const factors *f = c->own;
    size_t rows = f->rows, gram_stride = f->row_stride;
    for (size_t v = 0; v < l->inputs; v++) {
        double scale = 1 / sqrt(c->multiples[l->first_parameter + (v + 1) * l->outputs]);
        for (size_t i = 0; i < rows; i++)
            f->scaled[v * f->row_stride + i] = scale * a_of(f, l)[(v + 1) * f->row_stride + i];
    }
    nnbi_gram_of_columns(f->gram, gram_stride, rows, f->scaled, l->inputs, f->row_stride);
    nnbi_gram_of_columns(c->factor, c->stride, c->n, deltas_of(c, l), l->outputs, c->stride);
    for (size_t i = 0; c->net->outputs > 1 && i < rows; i++)
        for (size_t j = 0; j < i; j++)
            f->gram[j * gram_stride + i] = f->gram[i * gram_stride + j];
    for (size_t r = 0, row = 0; r < c->n; r++, row = row + 1 < rows ? row + 1 : 0) {
        const double *of_a = f->gram + row * gram_stride;
        for (size_t first = 0; first <= r; first += rows)
            for (size_t j = 0, at = r * c->stride + first; j < nnbi_min(rows, r + 1 - first);
                 j++, at++) {
                c->matrix[at] += of_a[j] * c->factor[at];
                f->of_biases[at] += c->factor[at];
            }
    }
}

static void measure(const nnbi_objective *objective, const nnbi_candidate *candidate) {
    nnbi_curvature *c = objective->curvature;
    const nnb_model *net = c->net;
    factors *f = c->own;
    nnbi_pass_input input = nnbi_input_at(objective, candidate);
    size_t a_count = (net->units - net->outputs - 1) * f->row_stride,
           delta_count = (net->units - net->inputs - 1) * c->stride;
    f->rows = (size_t)objective->samples->all_rows;
    c->n = f->rows * net->outputs;
    if (nnbi_distributed(objective->host)) {
        memset(f->a, 0, a_count * sizeof(double));
        memset(f->deltas, 0, delta_count * sizeof(double));
    }
    collect_rows(objective, &input, nnbi_first_position(objective->samples, objective->host));
    nnbi_sum_ranks(objective->host, f->a, a_count);
    nnbi_sum_ranks(objective->host, f->deltas, delta_count);
}

static void weigh(nnbi_curvature *c) {
    const nnb_model *net = c->net;
    const factors *f = c->own;
    double trace = 0;
    memset(c->matrix, 0, c->n * c->stride * sizeof(double));
    memset(f->of_biases, 0, c->n * c->stride * sizeof(double));
    for (const nnbi_layer *l = net->layers; l < net->layers + net->depth; l++)
        add_layer(c, l);
    for (size_t r = 0; r < c->n; r++)
        trace += c->matrix[r * c->stride + r] + f->of_biases[r * c->stride + r];
    c->mean = trace / (double)net->parameters + NNBI_LEAST_CURVATURE;
}

static bool factor(nnbi_curvature *c, const nnbi_candidate *candidate, double damping) {
    const factors *f = c->own;
    double for_weights = 1 / (candidate->lambda + damping), for_biases = 1 / damping;
    for (size_t r = 0; r < c->n; r++) {
        for (size_t at = r * c->stride; at <= r * c->stride + r; at++)
            c->factor[at] = for_weights * c->matrix[at] + for_biases * f->of_biases[at];
        c->factor[r * c->stride + r] += 1;
    }
    return nnbi_cholesky(c->factor, c->n, c->stride);
}

/* u = J x. A layer's unrolled parameters are a matrix of its bias unit and inputs × outputs. */
static void times_jacobian(const nnbi_curvature *c, const double *x, double *u) {
    const factors *f = c->own;
    memset(u, 0, c->n * sizeof *u);
    for (const nnbi_layer *l = c->net->layers; l < c->net->layers + c->net->depth; l++) {
        nnbi_gemm(&(nnbi_product){.type = NNB_F64,
                                  .m = l->outputs,
                                  .n = nnbi_pad(f->rows, sizeof(double)),
                                  .k = l->inputs + 1,
                                  .a = {x + l->first_parameter, l->outputs, true},
                                  .b = {a_of(f, l), f->row_stride, false},
                                  .c = f->by_unit,
                                  .c_stride = f->row_stride});
        for (size_t unit = 0; unit < l->outputs; unit++) {
            const double *delta = deltas_of(c, l) + unit * c->stride,
                         *z = f->by_unit + unit * f->row_stride;
            for (size_t first = 0; first < c->n; first += f->rows)
                for (size_t i = 0; i < f->rows; i++)
                    u[first + i] += delta[first + i] * z[i];
        }
    }
}

/* x = Jᵀ u */
static void times_transpose(const nnbi_curvature *c, const double *u, double *x) {
    const factors *f = c->own;
    for (const nnbi_layer *l = c->net->layers; l < c->net->layers + c->net->depth; l++) {
        size_t width = nnbi_pad(l->outputs, sizeof(double));
        memset(f->by_unit, 0, f->rows * width * sizeof(double));
        for (size_t unit = 0; unit < l->outputs; unit++) {
            const double *delta = deltas_of(c, l) + unit * c->stride;
            for (size_t first = 0; first < c->n; first += f->rows)
                for (size_t i = 0; i < f->rows; i++)
                    f->by_unit[i * width + unit] += delta[first + i] * u[first + i];
        }
        nnbi_gemm(&(nnbi_product){.type = NNB_F64,
                                  .m = l->inputs + 1,
                                  .n = l->outputs,
                                  .k = f->rows,
                                  .a = {a_of(f, l), f->row_stride, false},
                                  .b = {f->by_unit, width, false},
                                  .c = x + l->first_parameter,
                                  .c_stride = l->outputs});
    }
}

static void solve_once(const nnbi_curvature *c, const double *b, double *x) {
    const factors *f = c->own;
    for (size_t i = 0; i < c->net->parameters; i++)
        x[i] = b[i] / c->ridge[i];
    times_jacobian(c, x, f->u);
    nnbi_cholesky_solve(c->factor, f->u, c->n, c->stride);
    times_transpose(c, f->u, x);
    for (size_t i = 0; i < c->net->parameters; i++)
        x[i] = (b[i] - x[i]) / c->ridge[i];
}

/* The identity's two terms cancel as far as H exceeds the damping. One step of refinement wins
 * those digits back. */
static void solve(const nnbi_curvature *c, double *x) {
    const double harmless = 1e-4; /* damping over H's mean diagonal */
    const factors *f = c->own;
    size_t parameters = c->net->parameters;
    memcpy(f->b, x, parameters * sizeof *x);
    solve_once(c, f->b, x);
    if (c->ridge[0] > harmless * c->mean)
        return;
    times_jacobian(c, x, f->u);
    times_transpose(c, f->u, f->correction);
    for (size_t i = 0; i < parameters; i++)
        f->b[i] -= f->correction[i] + c->ridge[i] * x[i];
    solve_once(c, f->b, f->correction);
    for (size_t i = 0; i < parameters; i++)
        x[i] += f->correction[i];
}

/* The weights from input v of a layer determine a_vᵀ (inverse ∘ ΔᵀΔ) a_v / D_v parameters. */
static void count_determined(nnbi_curvature *c, const nnbi_layer *l) {
    const factors *f = c->own;
    size_t rows = f->rows, stride = f->row_stride;
    nnbi_gram_of_columns(c->factor, c->stride, c->n, deltas_of(c, l), l->outputs, c->stride);
    memset(f->gram, 0, rows * stride * sizeof(double));
    for (size_t r = 0; r < c->n; r++) {
        const double *inverse = f->inverse + r * c->stride, *of_deltas = c->factor + r * c->stride;
        double *to = f->gram + r % rows * stride;
        for (size_t first = 0; first < r; first += rows)
            for (size_t j = 0; j < nnbi_min(rows, r - first); j++)
                to[j] += 2 * inverse[first + j] * of_deltas[first + j];
        to[r % rows] += inverse[r] * of_deltas[r];
    }
    const double *a = a_of(f, l) + stride;
    nnbi_gemm(&(nnbi_product){.type = NNB_F64,
                              .m = l->inputs,
                              .n = nnbi_pad(rows, sizeof(double)),
                              .k = rows,
                              .a = {a, stride, false},
                              .b = {f->gram, stride, false},
                              .c = f->scaled,
                              .c_stride = stride});
    for (size_t v = 0; v < l->inputs; v++) {
        double sum = 0;
        for (size_t i = 0; i < rows; i++)
            sum += a[v * stride + i] * f->scaled[v * stride + i];
        c->determined[nnbi_group_of(c->net, l, v)] +=
            sum / c->ridge[l->first_parameter + (v + 1) * l->outputs];
    }
}

/* tr((H + D)⁻¹ H) = residuals - tr((I + J D⁻¹ Jᵀ)⁻¹) */
static double invert(nnbi_curvature *c) {
    const factors *f = c->own;
    double freedom = 0;
    memcpy(f->inverse, c->factor, c->n * c->stride * sizeof(double));
    nnbi_cholesky_invert(f->inverse, c->n, c->stride);
    for (size_t r = 0; r < c->n; r++)
        freedom += f->inverse[r * c->stride + r];
    for (size_t l = 0; l < c->net->depth; l++)
        count_determined(c, &c->net->layers[l]);
    return (double)c->n - freedom;
}

void nnbi_hold_by_residuals(nnbi_curvature *c, nnbi_pool *pool, const nnbi_samples *samples) {
    static const nnbi_curvature_form form = {measure, weigh, factor, solve, invert, 1e-11};
    const nnb_model *net = c->net;
    size_t rows = (size_t)samples->all_rows, row_stride = nnbi_line_stride(rows, sizeof(double));
    c->form = &form;
    c->threads = 1;
    c->n = rows * net->outputs;
    c->stride = nnbi_line_stride(c->n, sizeof(double));
    factors *f = c->own = nnbi_allocate(pool, 1, sizeof *f);
    if (!f)
        return;
    f->row_stride = row_stride;
    f->a = nnbi_allocate(pool, net->units * row_stride, sizeof(double));
    f->deltas = nnbi_allocate(pool, (net->units - net->inputs - 1) * c->stride, sizeof(double));
    f->of_biases = nnbi_allocate(pool, c->n * c->stride, sizeof(double));
    f->inverse = nnbi_allocate_scratch(pool, c->n * c->stride, sizeof(double));
    f->scaled = nnbi_allocate_scratch(pool, net->widest * row_stride, sizeof(double));
    f->gram = nnbi_allocate(pool, rows * row_stride, sizeof(double));
    f->by_unit = nnbi_allocate(
        pool, nnbi_pad(net->units - net->inputs, sizeof(double)) * row_stride, sizeof(double));
    f->u = nnbi_allocate(pool, c->n, sizeof(double));
    f->b = nnbi_allocate(pool, net->parameters, sizeof(double));
    f->correction = nnbi_allocate(pool, net->parameters, sizeof(double));
}
