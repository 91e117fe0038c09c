#include "onnx/formula.h"

#include "onnx/operators.h"

#include <float.h>
#include <math.h>

typedef struct {
    evaluation *e;
    const term *argument;
    const term *source; /* what the argument scales and shifts, or NULL */
    double source_value;
    bool uses_source;
} walk;

/* One with as few digits as 3 or 0.5 is exact. */
static double error_of_constant(double number) {
    double shifted = ldexp(number, 8);
    return shifted == round(shifted) ? 0 : CONSTANT_ROUNDING * fabs(number);
}

static estimate rounded(double number, double inherited_error) {
    if (!isfinite(number))
        return (estimate){number, 0};
    return (estimate){number, inherited_error + 2 * DBL_EPSILON * fabs(number) + UNDERFLOW_ERROR};
}

static estimate scaled(const term *t, estimate x) {
    double inherited = fabs(*t->scale) * x.error + fabs(x.value) * error_of_constant(*t->scale) +
                       error_of_constant(*t->offset);
    return rounded(*t->scale * x.value + *t->offset, inherited);
}

/* Each operand is moved by its error, to see how far the result follows. */
static estimate calculated(const term *t, double *operands, const double *errors) {
    double result = apply_function(t->function, operands), inherited = 0;
    for (size_t i = 0; i < t->count; i++) {
        double operand = operands[i], shift = 0;
        double error = t->operands[i]->kind == NUMBER ? error_of_constant(operand) : errors[i];
        for (int sign = -1; sign <= 1 && error > 0; sign += 2) {
            operands[i] = operand + sign * error;
            shift = fmax(shift, fabs(apply_function(t->function, operands) - result));
        }
        operands[i] = operand;
        inherited += shift;
    }
    return rounded(result, inherited);
}

/* The error is that of the operands that may have been chosen. A clamp's bound has none. */
static estimate chosen(const term *t, const double *operands, const double *errors) {
    estimate result = {apply_function(t->function, operands), 0};
    bool clamped = false;
    for (size_t i = 0; i < t->count; i++)
        clamped |= t->operands[i]->kind == NUMBER && operands[i] == result.value;
    for (size_t i = 0; i < t->count; i++)
        if (fabs(operands[i] - result.value) <= (clamped ? 0 : errors[i]))
            result.error = fmax(result.error, errors[i]);
    return result;
}

static void add_margin(evaluation *e, double margin, double error) {
    e->margins[e->margin_count++] = fabs(margin) > error ? margin : 0;
}

static estimate estimate_of(walk *w, const term *t) { // NOLINT(misc-no-recursion): MOST_STEPS
    evaluation *e = w->e;
    if (t == w->argument)
        return (estimate){e->at, 0};
    if (t == w->source) {
        w->uses_source = true;
        double scale = *w->argument->scale;
        return rounded(w->source_value, fabs(w->source_value / scale) * error_of_constant(scale));
    }
    if (t->kind == NUMBER)
        return (estimate){t->number, 0};
    e->strays |=
        ++e->steps > MOST_STEPS || !(t->kind == FUNCTION || (t->kind == AFFINE && t->uniform));
    if (e->strays)
        return (estimate){NAN, 0};
    if (t->kind == AFFINE)
        return scaled(t, estimate_of(w, t->operands[0]));
    double operands[3] = {0}, errors[3] = {0};
    for (size_t i = 0; i < t->count; i++) {
        estimate operand = estimate_of(w, t->operands[i]);
        operands[i] = operand.value;
        errors[i] = operand.error;
        add_margin(e, operand.value, operand.error);
    }
    if (!is_choice(t->function))
        return calculated(t, operands, errors);
    for (size_t i = 1; i < t->count; i++)
        add_margin(e, operands[0] - operands[i], errors[0] + errors[i]);
    return chosen(t, operands, errors);
}

static void run(walk *w, const term *result, double at) {
    evaluation *e = w->e;
    e->at = at;
    e->steps = e->margin_count = 0;
    e->strays = false;
    e->result = estimate_of(w, result);
}

void evaluate(evaluation *e, formula f, double at) {
    const term *argument = f.argument;
    walk w = {.e = e, .argument = argument};
    if (argument->kind == AFFINE && argument->uniform) {
        w.source = argument->operands[0];
        w.source_value = (at - *argument->offset) / *argument->scale;
    }
    run(&w, f.result, at);
    /* An offset rounds small arguments away. */
    if (w.uses_source && *argument->offset != 0 && isfinite(w.source_value))
        run(&w, f.result, *argument->scale * w.source_value + *argument->offset);
}
