#include "solvers/soap.h"

#include "base/team.h"

#include <math.h>
#include <stdatomic.h>
#include <string.h>

/* The bases are renewed at steps 1, 2, 4 ... PERIOD and its multiples; and less often later, when
 * they turn slowly. Each renewal multiplies the factors by MEMORY. */
enum { PERIOD = 32, EARLY_STEPS = 256, LATE_PERIOD = 64 };
static const double MEMORY = 0.5;

/* Multiply-adds of a step, or their worth in time, for one side's factor and rotations. */
static double side_work(const nnbi_layer *layer, size_t size) {
    const double eigenvector_work = 60; /* times size³, since LAPACK runs far below the peak */
    double n = (double)size;
    return 2.5 * n * (double)(layer->lines * layer->columns) +
           eigenvector_work * n * n * n / (double)PERIOD;
}

static void allocate_side(nnbi_soap_side *side, nnbi_pool *pool, const nnb_model *net,
                          size_t size) {
    size_t stride = nnbi_line_stride(size, net->element_size);
    *side = (nnbi_soap_side){.size = size, .stride = stride};
    void **arrays[] = {&side->factor, &side->eigenvectors, &side->basis};
    for (size_t i = 0; i < sizeof arrays / sizeof *arrays; i++)
        *arrays[i] = nnbi_allocate(pool, stride * stride, net->element_size);
    side->work = nnbi_allocate_scratch(pool, nnbi_eigenvector_work(size), net->element_size);
    for (size_t i = 0; pool->status == NNB_OK && i < size; i++)
        nnbi_write(side->eigenvectors, i * stride + i, net->type, 1);
}

nnbi_soap *nnbi_new_soap(nnbi_pool *pool, const nnb_model *net, double batch) {
    enum { WIDEST_SIDE = 2048, NARROW_SIDE = 32 };
    nnbi_soap *soap = nnbi_allocate(pool, 1, sizeof *soap);
    nnbi_soap_layer *layers = nnbi_allocate(pool, net->block_layers, sizeof *layers);
    if (!layers)
        return NULL;
    /* A side may cost twice the step's own three products. */
    double affordable = 2 * 3 * batch * (double)net->parameters;
    size_t largest = 0;
    for (size_t l = 0; l < net->block_layers; l++) {
        const nnbi_layer *layer = &net->layers[l];
        const size_t sizes[] = {layer->lines, layer->columns};
        nnbi_soap_side *sides[] = {&layers[l].lines, &layers[l].columns};
        for (size_t i = 0; i < 2; i++)
            if (sizes[i] > 1 && sizes[i] <= WIDEST_SIDE &&
                (sizes[i] <= NARROW_SIDE || side_work(layer, sizes[i]) <= affordable))
                allocate_side(sides[i], pool, net, sizes[i]);
        largest = nnbi_max(largest, layer->stride * layers[l].lines.stride);
    }
    soap->layers = layers;
    soap->rotated = nnbi_allocate_block(pool, net);
    soap->half_rotated[0] = nnbi_allocate_block(pool, net);
    soap->half_rotated[1] = nnbi_allocate_block(pool, net);
    soap->transposed = nnbi_allocate_scratch(pool, largest * net->block_layers, net->element_size);
    soap->transposed_size = largest;
    return soap;
}

typedef struct {
    nnbi_soap *soap;
    const nnb_model *net;
    const nnbi_kernels *kernels;
    const nnbi_step *step;
    void *gradient;
    atomic_size_t next_side;
    atomic_bool overflowed;
} task;

typedef enum { INTO_BASIS, OUT_OF_BASIS } direction;

/* Some lines of to = from · Q_R, or · Q_Rᵀ. */
static void rotate_columns(const task *t, size_t l, nnbi_range lines, direction way,
                           const void *from, void *to) {
    const nnbi_layer *layer = &t->net->layers[l];
    const nnbi_soap_side *side = &t->soap->layers[l].columns;
    from = nnbi_line_of(layer, from, lines.first);
    to = nnbi_line_of(layer, to, lines.first);
    if (side->size == 0)
        memcpy(to, from, lines.count * layer->stride * layer->element_size);
    else if (lines.count > 0)
        nnbi_gemm(&(nnbi_product){
            .type = t->net->type,
            .m = lines.count,
            .n = nnbi_pad(side->size, layer->element_size),
            .k = side->size,
            .a = {from, layer->stride, false},
            .b = {way == INTO_BASIS ? side->basis : side->eigenvectors, side->stride, false},
            .c = to,
            .c_stride = layer->stride});
}

/* Some lines of to = Q_Lᵀ · from, or Q_L · from. */
static void rotate_lines(const task *t, size_t l, nnbi_range lines, direction way, const void *from,
                         void *to) {
    const nnbi_layer *layer = &t->net->layers[l];
    const nnbi_soap_side *side = &t->soap->layers[l].lines;
    size_t size = layer->element_size;
    to = nnbi_line_of(layer, to, lines.first);
    if (side->size == 0)
        memcpy(to, nnbi_line_of(layer, from, lines.first), lines.count * layer->stride * size);
    else if (lines.count > 0)
        nnbi_gemm(
            &(nnbi_product){.type = t->net->type,
                            .m = lines.count,
                            .n = nnbi_pad(layer->columns, size),
                            .k = side->size,
                            .a = {nnbi_at(way == INTO_BASIS ? side->eigenvectors : side->basis,
                                          lines.first * side->stride, size),
                                  side->stride, false},
                            .b = {nnbi_line_of(layer, from, 0), layer->stride, false},
                            .c = to,
                            .c_stride = layer->stride});
}

/* factor += Xᵀ X, for X of `depth` × size: bands of the lower triangle, since at these sizes
 * ?gemm outruns ?syrk. */
static void add_to_factor(const task *t, const nnbi_soap_side *side, nnbi_operand x, size_t depth) {
    size_t size = t->net->element_size, band = 2 * nnbi_per_cache_line(size);
    for (size_t first = 0; first < side->size; first += band) {
        size_t lines = nnbi_min(band, side->size - first);
        nnbi_gemm(&(nnbi_product){.type = t->net->type,
                                  .m = lines,
                                  .n = nnbi_pad(first + lines, size),
                                  .k = depth,
                                  .a = {nnbi_at(x.data, first, size), x.stride, true},
                                  .b = x,
                                  .c = nnbi_at(side->factor, first * side->stride, size),
                                  .c_stride = side->stride,
                                  .accumulate = true});
    }
}

static void add_to_factors(void *context, size_t thread, size_t threads) {
    const task *t = context;
    for (size_t l = thread; l < t->net->block_layers; l += threads) {
        const nnbi_layer *layer = &t->net->layers[l];
        const nnbi_soap_layer *sides = &t->soap->layers[l];
        const void *g = nnbi_line_of(layer, t->gradient, 0);
        add_to_factor(t, &sides->columns, (nnbi_operand){g, layer->stride, false}, layer->lines);
        if (sides->lines.size == 0)
            continue;
        void *transposed =
            nnbi_at(t->soap->transposed, l * t->soap->transposed_size, layer->element_size);
        t->kernels->transpose(transposed, sides->lines.stride, g, layer->lines, layer->stride);
        add_to_factor(t, &sides->lines, (nnbi_operand){transposed, sides->lines.stride, false},
                      layer->columns);
    }
}

static nnbi_soap_side *side_at(const task *t, size_t index) {
    nnbi_soap_layer *layer = &t->soap->layers[index / 2];
    return index % 2 ? &layer->columns : &layer->lines;
}

/* A factor that has overflowed is forgotten, and the old eigenvectors stay. */
static void find_eigenvectors(void *context, size_t thread, size_t threads) {
    (void)thread, (void)threads;
    task *t = context;
    nnb_type type = t->net->type;
    for (size_t index; (index = atomic_fetch_add(&t->next_side, 1)) < 2 * t->net->block_layers;) {
        const nnbi_soap_side *side = side_at(t, index);
        size_t count = side->size * side->stride, bytes = count * t->net->element_size;
        if (count == 0)
            continue;
        memcpy(side->basis, side->factor, bytes);
        bool found = isfinite(t->kernels->sum_squares(side->factor, count)) &&
                     nnbi_eigenvectors(type, side->basis, side->size, side->stride, side->work);
        if (found)
            memcpy(side->eigenvectors, side->basis, bytes);
        for (size_t i = 0; i < count; i++)
            nnbi_write(side->factor, i, type,
                       found ? MEMORY * nnbi_read(side->factor, i, type) : 0);
    }
}

/* Eigenvectors of equal eigenvalues are arbitrary, so unlike processors could disagree on them. */
static void share_eigenvectors(const task *t, nnbi_host *host) {
    enum { PIECE = 2048 };
    for (size_t index = 0; nnbi_distributed(host) && index < 2 * t->net->block_layers; index++) {
        const nnbi_soap_side *side = side_at(t, index);
        for (size_t done = 0, all = side->size * side->stride; done < all; done += PIECE) {
            double values[PIECE];
            size_t count = nnbi_min(PIECE, all - done);
            for (size_t i = 0; i < count; i++)
                values[i] = nnbi_read(side->eigenvectors, done + i, t->net->type);
            nnbi_follow_first_rank(host, values, count);
            for (size_t i = 0; i < count && !host->broken; i++)
                nnbi_write(side->eigenvectors, done + i, t->net->type, values[i]);
        }
    }
}

static void make_bases(const task *t) {
    for (size_t index = 0; index < 2 * t->net->block_layers; index++) {
        const nnbi_soap_side *side = side_at(t, index);
        if (side->size > 0)
            t->kernels->transpose(side->basis, side->stride, side->eigenvectors, side->size,
                                  side->stride);
    }
    t->soap->has_bases = true;
}

static void rotate_first_moment(const task *t, direction way) {
    for (size_t l = 0; l < t->net->block_layers; l++) {
        nnbi_range all = {0, t->net->layers[l].lines};
        rotate_columns(t, l, all, way, t->step->first_moment, t->soap->rotated);
        rotate_lines(t, l, all, way, t->soap->rotated, t->step->first_moment);
    }
}

/* The second moment needs no rotation: eigenvectors keep the order of their eigenvalues. */
static void renew_bases(task *t, const nnbi_objective *objective) {
    rotate_first_moment(t, OUT_OF_BASIS);
    nnbi_team_run(objective->pass.threads, objective->host->mode, find_eigenvectors, t);
    share_eigenvectors(t, objective->host);
    make_bases(t);
    rotate_first_moment(t, INTO_BASIS);
}

/* Each thread has its lines of every layer, and waits where a rotation mixes lines. */
static void rotate_and_step(void *context, size_t thread, size_t threads) {
    task *t = context;
    const nnb_model *net = t->net;
    void *rotated = t->soap->rotated, *const *half = t->soap->half_rotated;
    /* Adam moves weights of zero, which gives its step; a plain rule then adds that. */
    nnbi_step adam = *t->step,
              adding = {{.rate = -1, .decay = t->step->rule.decay}, t->step->weights, NULL, NULL};
    adam.rule.decay = adam.rule.penalty = 0;
    adam.weights = t->gradient;
    bool finite = true;
    for (size_t l = 0; l < net->block_layers; l++)
        rotate_columns(t, l, nnbi_own_lines(&net->layers[l], thread, threads), INTO_BASIS,
                       t->gradient, half[0]);
    nnbi_team_wait(threads);
    for (size_t l = 0; l < net->block_layers; l++) {
        const nnbi_layer *layer = &net->layers[l];
        nnbi_range own = nnbi_own_lines(layer, thread, threads);
        rotate_lines(t, l, own, INTO_BASIS, half[0], rotated);
        t->kernels->fill(nnbi_line_of(layer, adam.weights, own.first), 0,
                         own.count * layer->stride);
        finite &= nnbi_step_lines(t->kernels, &adam, layer, own,
                                  nnbi_line_of(layer, rotated, own.first), false);
        rotate_columns(t, l, own, OUT_OF_BASIS, adam.weights, half[1]);
    }
    nnbi_team_wait(threads);
    for (size_t l = 0; l < net->block_layers; l++) {
        const nnbi_layer *layer = &net->layers[l];
        nnbi_range own = nnbi_own_lines(layer, thread, threads);
        rotate_lines(t, l, own, OUT_OF_BASIS, half[1], rotated);
        finite &= nnbi_step_lines(t->kernels, &adding, layer, own,
                                  nnbi_line_of(layer, rotated, own.first), false);
    }
    if (!finite)
        t->overflowed = true;
}

static bool renews_at(int64_t number) {
    int64_t period = number < EARLY_STEPS ? PERIOD : LATE_PERIOD;
    return number % period == 0 || (number < PERIOD && (number & (number - 1)) == 0);
}

bool nnbi_soap_step(nnbi_soap *soap, const nnbi_objective *objective, const nnbi_step *step,
                    int64_t number) {
    const nnb_model *net = objective->net;
    task t = {soap, net,  nnbi_kernels_for(net->type), step, nnbi_held_gradient(&objective->pass),
              0,    false};
    size_t threads = objective->pass.threads;
    if (!soap->has_bases)
        make_bases(&t);

    nnbi_team_run(threads, objective->host->mode, add_to_factors, &t);
    if (renews_at(number))
        renew_bases(&t, objective);
    nnbi_team_run(threads, objective->host->mode, rotate_and_step, &t);
    return !t.overflowed;
}
