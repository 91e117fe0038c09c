/* The terms are walked back from the output, and then applied in order. Scaling waits, as a pending
 * change of each unit, until a layer or an end of the model can take it in. */
#include "onnx/chain.h"

#include "model.h"

#include <math.h>

typedef struct step {
    const term *term;
    known_function function; /* of a FUNCTION or MASKED term */
    const struct step *next;
} step;

typedef struct {
    double scale, offset;
} change;

typedef struct {
    chain chain;
    size_t width;
    change *pending;
    bool closed;           /* the last layer has its activation */
    bool awaits_bias;      /* the last step was a product */
    bool summed;           /* the members have been added up */
    const step *expansion; /* or NULL */
    change *before_expansion;
} folding;

static change *no_change(size_t width) {
    change *changes = afforded(width, sizeof *changes);
    for (size_t i = 0; i < width; i++)
        changes[i].scale = 1;
    return changes;
}

static change followed_by(change first, change second) {
    return (change){first.scale * second.scale, first.offset * second.scale + second.offset};
}

static dense_layer *last_layer(const folding *f) {
    return &f->chain.layers[f->chain.depth - 1];
}

/* The model's own scaling keeps the digits that large offsets would take from weights in float.
 * Its scales are positive, so signs stay pending. */
static void take_input_scaling(folding *f) {
    for (size_t i = 0; i < f->width; i++) {
        change *c = &f->pending[i];
        nnb_transform *t = &f->chain.transforms[NNB_INPUTS][i];
        bool invertible = isnormal(1 / c->scale) && isfinite(c->offset / c->scale);
        t->offset = invertible ? 0 - c->offset / c->scale : 0;
        t->scale = invertible ? 1 / fabs(c->scale) : 1;
        *c = invertible ? (change){copysign(1, c->scale), 0} : *c;
    }
}

/* Weights without data are the identity. */
static void add_layer(folding *f, const Onnx__Node *node, nnb_matrix weights) {
    if (f->chain.depth == 0)
        take_input_scaling(f);
    nnb_activation before = f->chain.depth ? last_layer(f)->activation : NNB_LINEAR;
    if (f->summed || f->expansion || couples_outputs(before))
        refuse(node, "follows a softmax, a sinh or a sum of networks, which can only end a model");
    size_t outputs = weights.data ? weights.cols : f->width;
    double *theta = afforded(f->width + 1, outputs * sizeof *theta);
    for (size_t i = 0; i < f->width; i++)
        for (size_t k = 0; k < outputs; k++) {
            double w =
                weights.data
                    ? ((double *)weights.data)[i * weights.row_stride + k * weights.col_stride]
                    : i == k;
            theta[(i + 1) * outputs + k] = w * f->pending[i].scale;
            theta[k] += w * f->pending[i].offset;
        }
    f->chain.layers[f->chain.depth++] = (dense_layer){f->width, outputs, theta, NNB_LINEAR};
    f->pending = no_change(f->width = outputs);
    f->closed = false;
}

/* Leaves a linear last layer, and nothing pending. */
static void fold_into_layer(folding *f, const Onnx__Node *node) {
    if (f->chain.depth == 0 || f->closed || f->expansion)
        add_layer(f, node, NNB_NONE);
    dense_layer *l = last_layer(f);
    for (size_t i = 0; i <= l->inputs; i++)
        for (size_t k = 0; k < l->outputs; k++)
            l->theta[i * l->outputs + k] *= f->pending[k].scale;
    for (size_t k = 0; k < l->outputs; k++)
        l->theta[k] += f->pending[k].offset;
    f->pending = no_change(f->width);
}

static void scale_pending(folding *f, double factor, const double *mask) {
    for (size_t i = 0; i < f->width; i++)
        if (!mask || mask[i] != 0)
            f->pending[i] = followed_by(f->pending[i], (change){factor, 0});
}

static void apply_affine(folding *f, const term *t) {
    bool is_bias = f->awaits_bias;
    for (size_t i = 0; i < f->width; i++) {
        f->pending[i] = followed_by(f->pending[i], (change){t->scale[i], t->offset[i]});
        is_bias &= t->scale[i] == 1;
    }
    if (is_bias)
        fold_into_layer(f, t->node);
}

static void activate(folding *f, const Onnx__Node *node, nnb_activation g) {
    fold_into_layer(f, node);
    last_layer(f)->activation = g;
    f->closed = true;
}

/* σ(z) and its complement are the softmax of 0 and z. */
static void split_into_classes(folding *f, const Onnx__Node *node) {
    activate(f, node, NNB_SOFTMAX);
    dense_layer *l = last_layer(f);
    double *theta = afforded(l->inputs + 1, 2 * sizeof *theta);
    for (size_t i = 0; i <= l->inputs; i++)
        theta[2 * i + 1] = l->theta[i];
    l->theta = theta;
    f->pending = no_change(f->width = l->outputs = 2);
}

/* z ≥ 0 is 1 - step(-z). */
static void step_inclusively(folding *f, const Onnx__Node *node) {
    scale_pending(f, -1, NULL);
    activate(f, node, NNB_STEP);
    for (size_t i = 0; i < f->width; i++)
        f->pending[i] = (change){-1, 1};
}

static bool applies_to(const step *s, size_t unit) {
    return !s->term->mask || s->term->mask[unit] != 0;
}

static void compress(folding *f, const step *s) {
    for (size_t i = 0; i < f->width; i++) {
        change *c = &f->pending[i];
        nnb_transform *t = &f->chain.transforms[NNB_INPUTS][i];
        if (!applies_to(s, i))
            continue;
        if (f->chain.depth > 0 || t->knee > 0 || !isnormal(c->scale))
            refuse(s->term->node, "computes asinh, which can only begin a model");
        t->centre = 0 - c->offset / c->scale;
        t->knee = 1 / fabs(c->scale);
        *c = (change){copysign(1, c->scale), 0};
    }
}

static void apply_function_step(folding *f, const step *s) {
    const Onnx__Node *node = s->term->node;
    double slope = s->function.leaky_slope;
    if (slope != 0 && f->chain.leaky_slope != 0 && fabs(slope / f->chain.leaky_slope - 1) > 1e-12)
        refuse(node, "has a slope of %g, but a model's leaky layers share one, here %g", slope,
               f->chain.leaky_slope);
    f->chain.leaky_slope = slope != 0 ? slope : f->chain.leaky_slope;
    if (s->function.function == COMPRESSION) {
        compress(f, s);
    } else if (s->function.function == EXPANSION) {
        if (f->chain.depth == 0 || f->expansion)
            refuse(node, "computes sinh, which can only end a model");
        f->expansion = s;
        f->before_expansion = f->pending;
        f->pending = no_change(f->width);
    } else if (s->function.function == INCLUSIVE_STEP) {
        step_inclusively(f, node);
    } else {
        activate(f, node, s->function.function);
    }
    scale_pending(f, s->function.factor, s->term->mask);
}

static void apply_step(folding *f, const step *s) {
    const term *t = s->term;
    if (t->kind == AFFINE) {
        apply_affine(f, t);
    } else if (t->kind == DENSE) {
        add_layer(f, t->node, t->weights);
    } else if (t->kind == SOFTMAX || t->kind == LOG_SOFTMAX) {
        activate(f, t->node, t->kind == SOFTMAX ? NNB_SOFTMAX : NNB_LOG_SOFTMAX);
    } else if (t->kind == TWO_CLASSES) {
        split_into_classes(f, t->node);
    } else if (t->kind == SUM) { /* the model takes the mean */
        fold_into_layer(f, t->node);
        scale_pending(f, (double)t->count, NULL);
        f->summed = true;
    } else {
        apply_function_step(f, s);
    }
    f->awaits_bias = t->kind == DENSE;
}

static void take_output_scaling(folding *f, const Onnx__Node *node) {
    nnb_transform *transforms = afforded(f->width, sizeof *transforms);
    bool positive = true;
    for (size_t k = 0; k < f->width; k++) {
        change *c = &f->pending[k];
        if (f->expansion && applies_to(f->expansion, k) && c->scale != 0) {
            transforms[k] = (nnb_transform){.centre = c->offset, .knee = fabs(c->scale)};
            *c = (change){copysign(1, c->scale), 0};
        }
        *c = f->expansion ? followed_by(f->before_expansion[k], *c) : *c;
        transforms[k].offset = c->offset;
        transforms[k].scale = isnormal(c->scale) ? fabs(c->scale) : 1;
        *c = (change){c->scale / transforms[k].scale, 0};
        positive &= c->scale == 1;
    }
    f->expansion = NULL;
    if (!positive)
        fold_into_layer(f, node);
    f->chain.transforms[NNB_OUTPUTS] = transforms;
}

/* Only compression is done to some columns and not to others. */
static known_function masked_function(const term *t) {
    known_function f = {0};
    const term *done = t->operands[0];
    double factor = 1;
    for (; done->kind == AFFINE && done->uniform && *done->offset == 0; done = done->operands[0])
        factor *= *done->scale;
    if (done->kind == FUNCTION)
        f = recognise(done);
    if ((f.function != COMPRESSION && f.function != EXPANSION) || f.argument != t->operands[1])
        refuse(t->node, "treats some units unlike others");
    f.factor *= factor;
    return f;
}

chain chain_of(const term *output, size_t member) {
    folding f = {0};
    step *first = NULL;
    size_t steps = 0, products = 0;
    const term *t = output;
    for (; t->kind != INPUT; steps++) {
        step *s = afforded(1, sizeof *s);
        *s = (step){t, .next = first};
        first = s;
        products += t->kind == DENSE;
        if (t->kind == SUM && f.chain.sum)
            refuse(t->node, "joins branches, as a skip connection does");
        f.chain.sum = t->kind == SUM ? t : f.chain.sum;
        if (t->kind == FUNCTION || t->kind == MASKED)
            s->function = (t->kind == MASKED ? masked_function : recognise)(t);
        t = s->function.argument ? s->function.argument : t->operands[t->kind == SUM ? member : 0];
    }
    if (products == 0)
        refuse(f.chain.sum ? f.chain.sum->node : NULL,
               "has a path from the input to the output with no dense layer");
    f.chain.input = t;
    f.chain.layers = afforded(steps + 1, sizeof *f.chain.layers);
    f.pending = no_change(f.width = t->width);
    f.chain.transforms[NNB_INPUTS] = afforded(f.width, sizeof(nnb_transform));
    for (const step *s = first; s; s = s->next) {
        afford(f.width, 1); /* for the time */
        apply_step(&f, s);
    }
    take_output_scaling(&f, output->node);
    return f.chain;
}
