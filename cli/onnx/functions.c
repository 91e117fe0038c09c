#include "onnx/functions.h"

#include "fail.h"
#include "memory.h"
#include "model.h"
#include "onnx/operators.h"

#include <math.h>

enum {
    NEAR_PROBES = 240,
    FAR_PROBES = 28,
    PROBES = 2 * (NEAR_PROBES + FAR_PROBES) + 1,
    MOST_FUNCTIONS = 32,
    MOST_STEPS = 96 /* in one evaluation */
};

/* Constants such as √2 come rounded to float. */
#define TOLERANCE 1e-6
/* Where the factor is taken: far enough out that those constants no longer count. */
#define FACTOR_PROBE 40
/* Beyond it a sine's argument has too few digits to compare. */
#define SINE_REACH 1e6

struct function_table {
    double probes[PROBES]; /* FACTOR_PROBE, and then those that tell most */
    size_t count;
    struct {
        int function;
        double values[PROBES];
    } entries[MOST_FUNCTIONS];
};

static void tabulate_activation(nnb_activation g, const double *probes, double *values) {
    nnb_model *net;
    check(nnb_create(&net, &(nnb_spec){NNB_F64, 2, (const size_t[]){1, 1}, .output = g}));
    check(nnb_set_parameters(net, (const double[]){0, 1}));
    check(
        nnb_predict_invariant(net, nnb_rows(probes, PROBES, 1), nnb_rows(values, PROBES, 1), NULL));
    nnb_free(net);
}

const function_table *tabulate_functions(void) {
    function_table *table = zeroed(1, sizeof *table);
    double *probe = table->probes;
    *probe++ = FACTOR_PROBE;
    for (int i = 0; i < NEAR_PROBES + FAR_PROBES; i++) {
        int near = (i + 7 * NEAR_PROBES / 10) % NEAR_PROBES; /* from 1 */
        double size =
            pow(10, i < NEAR_PROBES ? 10.0 * near / NEAR_PROBES - 7 : i - NEAR_PROBES + 3);
        *probe++ = -size;
        *probe++ = size;
    }
    for (int g = NNB_SIGMOID; nnb_activation_name(g); g++)
        if (!couples_outputs(g)) {
            table->entries[table->count].function = g;
            tabulate_activation(g, table->probes, table->entries[table->count++].values);
        }
    for (int function = EXPANSION; function <= COMPRESSION; function++, table->count++) {
        table->entries[table->count].function = function;
        for (size_t p = 0; p < PROBES; p++)
            table->entries[table->count].values[p] =
                (function == COMPRESSION ? asinh : sinh)(table->probes[p]);
    }
    return table;
}

typedef struct {
    const term *argument;
    double at;
    size_t steps;
    bool strays; /* the term depends on more than the argument */
} evaluation;

static double evaluate(evaluation *e, const term *t) { // NOLINT(misc-no-recursion): MOST_STEPS
    const term *argument = e->argument;
    if (t == argument)
        return e->at;
    if (argument->kind == AFFINE && argument->uniform && t == argument->operands[0])
        return (e->at - *argument->offset) / *argument->scale;
    if (t->kind == NUMBER)
        return t->number;
    e->strays |=
        ++e->steps > MOST_STEPS || !(t->kind == FUNCTION || (t->kind == AFFINE && t->uniform));
    if (e->strays)
        return NAN;
    double operands[3] = {0};
    for (size_t i = 0; i < t->count; i++)
        operands[i] = evaluate(e, t->operands[i]);
    return t->kind == AFFINE ? *t->scale * operands[0] + *t->offset
                             : apply_function(t->function, operands);
}

static double value_at(const term *t, const term *argument, double at) {
    return evaluate(&(evaluation){argument, at, 0, false}, t);
}

static bool matches(const function_table *table, size_t entry, const term *t, known_function *f) {
    const double *values = table->entries[entry].values;
    f->function = table->entries[entry].function;
    f->factor = value_at(t, f->argument, FACTOR_PROBE) / values[0];
    bool leaky = f->function == NNB_LEAKY_RELU;
    f->leaky_slope = leaky ? -value_at(t, f->argument, -1) / f->factor : 0;
    if (!isnormal(f->factor) || (leaky && !(f->leaky_slope > 0 && f->leaky_slope <= 1)))
        return false;
    /* Straight pieces have no scale of their own, beside which an error could be small. */
    bool curved = !leaky && f->function != NNB_RELU && f->function != NNB_STEP;
    for (size_t p = 1; p < PROBES; p++) {
        double at = table->probes[p], found = value_at(t, f->argument, at) / f->factor;
        double expected = leaky && at < 0 ? f->leaky_slope * at : values[p];
        bool close = isfinite(expected) &&
                     fabs(found - expected) <= TOLERANCE * fmax(fabs(expected), curved);
        if (found != expected && !close && (f->function != NNB_SINE || fabs(at) < SINE_REACH))
            return false;
    }
    return true;
}

static const term *first_variable(const term *t) {
    for (size_t i = 0; (t->kind == FUNCTION || t->kind == AFFINE) && i < t->count; i++)
        if (t->operands[i]->kind != NUMBER)
            return t->operands[i];
    return NULL;
}

/* The argument, or what it is a multiple of, lies on every path to the input. So one path from each
 * operand is enough: in z σ(βz), the second has βz. */
known_function recognise(const function_table *table, const term *t) {
    bool has_one_argument = false;
    for (size_t i = 0; i < t->count; i++) {
        known_function f = {.argument = t->operands[i]->kind == NUMBER ? NULL : t->operands[i]};
        for (int depth = 0; depth < MOST_STEPS && f.argument; depth++) {
            evaluation trial = {f.argument, 1, 0, false};
            evaluate(&trial, t);
            has_one_argument |= !trial.strays;
            afford(trial.steps, PROBES / sizeof(double)); /* for the time */
            for (size_t entry = 0; !trial.strays && entry < table->count; entry++)
                if (matches(table, entry, t, &f))
                    return f;
            f.argument = first_variable(f.argument);
        }
    }
    refuse(t->node, has_one_argument
                        ? "computes a function that is none of the library's activations"
                        : "joins two branches, as a skip connection or a gate does");
}
