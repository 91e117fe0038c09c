#include "onnx/functions.h"

#include "fail.h"
#include "model.h"
#include "onnx/probes.h"
#include "text.h"

#include <float.h>
#include <math.h>

/* Where a factor is taken. At the first, no clamp has set in. At the second, rounded constants no
 * longer count. */
#define NEAR 1
#define FAR 40
/* A formula is not blamed for overflowing on its way to or from a larger number. */
static constexpr double OVERFLOW_SIZE = 1e30;

/* A function, as a formula is compared with it. */
typedef struct {
    known_function known;
    double factor_error; /* relative */
    nnb_model *unit;     /* one unit with that activation, or NULL */
} candidate;

static bool is_candidate(int function) {
    return function < 0 || (function > NNB_LINEAR && !couples_outputs(function));
}

static const char *name_of(int function) {
    if (function == COMPRESSION)
        return "asinh";
    if (function == EXPANSION)
        return "sinh";
    return nnb_activation_name(function == INCLUSIVE_STEP ? NNB_STEP : function);
}

static nnb_model *unit_with(nnb_activation g) {
    nnb_model *net;
    check(nnb_create(&net, &(nnb_spec){NNB_F64, 2, (const size_t[]){1, 1}, .output = g}));
    check(nnb_set_parameters(net, (const double[]){0, 1}));
    return net;
}

static double value_of(const candidate *c, double z) {
    if (c->known.function == COMPRESSION)
        return asinh(z);
    if (c->known.function == EXPANSION)
        return sinh(z);
    if (c->known.function == INCLUSIVE_STEP)
        return z >= 0;
    if (c->known.function == NNB_LEAKY_RELU && z < 0)
        return c->known.leaky_slope * z;
    double a;
    check(nnb_predict_invariant(c->unit, nnb_rows(&z, 1, 1), nnb_rows(&a, 1, 1), NULL));
    return a;
}

/* How far the function's own value a, at z, is open. */
static double leeway(int function, double z, double a) {
    const double rounding = 16 * DBL_EPSILON;
    bool is_gelu = function == NNB_GELU || function == NNB_GELU_TANH;
    if ((is_gelu && z < 0) || (function == NNB_SINE && fabs(z) > 1))
        return rounding; /* the library's bound is absolute there */
    if (function == NNB_SOFTPLUS && z > 0)
        return FLT_EPSILON * a; /* PyTorch takes z for it, once a float cannot tell them apart */
    return rounding * fabs(a);
}

static double difference_of(const candidate *c, const evaluation *e) {
    return fabs(e->result.value - c->known.factor * value_of(c, e->at));
}

static bool agrees(const void *context, const evaluation *e) {
    const candidate *c = context;
    int function = c->known.function;
    double a = value_of(c, e->at), expected = c->known.factor * a, found = e->result.value;
    if (!isfinite(found))
        return fmax(fabs(e->at), fabs(expected)) > OVERFLOW_SIZE;
    double factor = fabs(c->known.factor);
    if (e->result.error > 0 && fabs(found - expected) <= factor * UNDERFLOW_ERROR)
        return true;
    double explained =
        e->result.error + c->factor_error * fabs(expected) + factor * leeway(function, e->at, a);
    /* Even so, a spelling may not lose the digits of a float. Straight pieces have no scale of
     * their own, beside which an error could be small. */
    bool straight = function == NNB_RELU || function == NNB_LEAKY_RELU;
    double most = CONSTANT_ROUNDING * factor * fmax(fabs(a), !straight);
    return isfinite(expected) && fabs(found - expected) <= fmin(explained, most);
}

/* Sets the factor from the formula's value at that place, and the slope. False if there is none. */
static bool fit(candidate *c, formula f, double at) {
    evaluation e;
    evaluate(&e, f, at);
    c->known.factor = e.result.value / value_of(c, e.at);
    c->factor_error = e.result.error / fabs(e.result.value);
    if (c->known.function != NNB_LEAKY_RELU)
        return isnormal(c->known.factor);
    evaluate(&e, f, -1);
    c->known.leaky_slope = e.result.value / e.at / c->known.factor;
    return isnormal(c->known.factor) && c->known.leaky_slope > 0 && c->known.leaky_slope <= 1;
}

static bool resembles(candidate *c, formula f) {
    static const double places[] = {-2, -0.5, 0.5, 2};
    bool alike = fit(c, f, NEAR);
    for (size_t i = 0; alike && i < sizeof places / sizeof *places; i++) {
        evaluation e;
        evaluate(&e, f, places[i]);
        alike = agrees(c, &e);
    }
    return alike;
}

typedef struct {
    known_function found; /* its argument is NULL until there is one */
    /* The first function that was alike near 0, and where it differs. */
    const char *like;
    double difference, at;
} search;

static void note_difference(search *s, candidate *c, probing *p) {
    if (s->like || !fit(c, p->formula, NEAR) || passes_everywhere(p))
        return;
    evaluation e;
    evaluate(&e, p->formula, p->failed_at);
    if (agrees(c, &e))
        return;
    s->like = name_of(c->known.function);
    s->difference = difference_of(c, &e);
    s->at = e.at;
}

static void compare(search *s, formula f, int function) {
    candidate c = {.known = {.function = function, .argument = f.argument}};
    c.unit = function > 0 ? unit_with(function) : NULL;
    probing p = {.formula = f, .passes = agrees, .context = &c};
    if (resembles(&c, f)) {
        if (fit(&c, f, FAR) && passes_everywhere(&p))
            s->found = c.known;
        else
            note_difference(s, &c, &p);
    }
    nnb_free(c.unit);
    afford(p.steps / 8, 1); /* for the time */
}

static const term *first_variable(const term *t) {
    for (size_t i = 0; (t->kind == FUNCTION || t->kind == AFFINE) && i < t->count; i++)
        if (t->operands[i]->kind != NUMBER)
            return t->operands[i];
    return NULL;
}

/* The argument, or what it is a multiple of, lies on every path to the input. So one path from each
 * operand is enough: in z σ(βz), the second has βz. */
known_function recognise(const term *t) {
    search s = {0};
    bool has_one_argument = false;
    for (size_t i = 0; i < t->count; i++) {
        formula f = {t, t->operands[i]->kind == NUMBER ? NULL : t->operands[i]};
        for (int depth = 0; depth < MOST_STEPS && f.argument; depth++) {
            evaluation trial;
            evaluate(&trial, f, NEAR);
            has_one_argument |= !trial.strays;
            afford(trial.steps, 32); /* for the time */
            for (int g = INCLUSIVE_STEP; !trial.strays && (g <= 0 || name_of(g)); g++) {
                if (is_candidate(g))
                    compare(&s, f, g);
                if (s.found.argument)
                    return s.found;
            }
            f.argument = first_variable(f.argument);
        }
    }
    if (!has_one_argument)
        refuse(t->node, "joins two branches, as a skip connection or a gate does");
    const char *likeness = "";
    if (s.like)
        likeness = format_text(": it is like %s, but differs from it by %.2g at %.9g", s.like,
                               s.difference, s.at);
    refuse(t->node, "computes a function that is none of the library's activations%s", likeness);
}
