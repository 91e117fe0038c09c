/* Operators that act element by element. */
#include "onnx/operators.h"

#include <math.h>
#include <string.h>

/* clang-format off */
enum {
    ADD, SUB, MUL, DIV, POW, MAX, MIN, GREATER, GREATER_OR_EQUAL, LESS, LESS_OR_EQUAL, PRELU,
    LEAKY_RELU, ELU, GELU, SWISH, /* whose second operand is an attribute */
    WHERE, CLIP,
    NEG, ABS, SIGN, SQRT, RECIPROCAL, EXP, LOG, ERF, ERFC, SIN, TANH, SINH, ASINH, SIGMOID, RELU,
    SOFTPLUS, FUNCTIONS
};

static const char *const NAMES[FUNCTIONS] = {
    "Add", "Sub", "Mul", "Div", "Pow", "Max", "Min", "Greater", "GreaterOrEqual", "Less", "LessOrEqual", "PRelu",
    "LeakyRelu", "Elu", "Gelu", "Swish",
    "Where", "Clip",
    "Neg", "Abs", "Sign", "Sqrt", "Reciprocal", "Exp", "Log", "Erf", "Erfc", "Sin", "Tanh", "Sinh", "Asinh", "Sigmoid", "Relu",
    "Softplus"
};

double apply_function(int function, const double *operands) {
    const double a = operands[0], b = operands[1], c = operands[2];
    switch (function) {
    case ADD: return a + b;
    case SUB: return a - b;
    case MUL: return a * b;
    case DIV: return a / b;
    case POW: return pow(a, b);
    case MAX: return a > b ? a : b;
    case MIN: return a < b ? a : b;
    case GREATER: return a > b;
    case GREATER_OR_EQUAL: return a >= b;
    case LESS: return a < b;
    case LESS_OR_EQUAL: return a <= b;
    case PRELU:
    case LEAKY_RELU: return a > 0 ? a : b * a;
    case ELU: return a > 0 ? a : b * expm1(a);
    case GELU: return a / 2 * (1 + (b != 0 ? tanh(sqrt(M_2_PI) * (a + 0.044715 * a * a * a)) : erf(a / M_SQRT2)));
    case WHERE: return a != 0 ? b : c;
    case CLIP: return fmin(fmax(a, b), c);
    case NEG: return -a;
    case ABS: return fabs(a);
    case SIGN: return (a > 0) - (a < 0);
    case SQRT: return sqrt(a);
    case RECIPROCAL: return 1 / a;
    case EXP: return exp(a);
    case LOG: return log(a);
    case ERF: return erf(a);
    case ERFC: return erfc(a);
    case SIN: return sin(a);
    case TANH: return tanh(a);
    case SINH: return sinh(a);
    case ASINH: return asinh(a);
    case SIGMOID: return 1 / (1 + exp(-a));
    case RELU: return fmax(a, 0);
    case SOFTPLUS: return fmax(a, 0) + log1p(exp(-fabs(a)));
    default: return NAN;
    }
}
/* clang-format on */

bool is_choice(int function) {
    return (function >= MAX && function <= LESS_OR_EQUAL) || function == WHERE ||
           function == CLIP || function == SIGN || function == RELU;
}

int function_named(const char *name) {
    for (int function = 0; function < FUNCTIONS; function++)
        if (strcmp(NAMES[function], name) == 0)
            return function;
    return -1;
}

static const value *scalar(double number) {
    value *v = afforded(1, sizeof *v);
    *new_constant(v, FLOAT, (shape){0}) = number;
    return v;
}

/* Returns how many there are. Attributes count among them. */
static size_t gather_operands(const call *c, int function, const value *operands[3]) {
    size_t count = function >= NEG ? 1 : 2 + (function >= WHERE);
    const Onnx__Attribute *form = attribute_of(c->node, "approximate");
    if (c->count > count)
        refuse(c->node, "has %zu inputs, where %zu are read", c->count, count);
    if (function == LEAKY_RELU || function == ELU || function == SWISH)
        operands[1] = scalar(real_attribute(c->node, "alpha", function == LEAKY_RELU ? 0.01 : 1));
    if (function == GELU)
        operands[1] = scalar(form && strcmp(*texts_from(&form->s, 1), "tanh") == 0);
    if (function == CLIP && !has_input(c, 1))
        operands[1] = scalar(real_attribute(c->node, "min", -INFINITY));
    if (function == CLIP && !has_input(c, 2))
        operands[2] = scalar(real_attribute(c->node, "max", INFINITY));
    for (size_t i = 0; i < count; i++)
        if (!operands[i])
            operands[i] = input_of(c, i)->kind == ROWS ? input_of(c, i) : constant_of(c, i);
    return count;
}

static value fold_constants(int function, const value **operands, size_t count, shape s) {
    value result;
    element_type type = operands[function == WHERE]->type;
    double *numbers = new_constant(&result, type, s), *spread[3];
    for (size_t k = 0; k < count; k++)
        spread[k] = broadcast(operands[k], &s, count_of(&s));
    for (size_t i = 0; i < count_of(&s); i++) {
        double at[3] = {0};
        for (size_t k = 0; k < count; k++)
            at[k] = spread[k][i];
        numbers[i] =
            is_real(type) ? apply_function(function, at) : trunc(apply_function(function, at));
    }
    return result;
}

static bool is_uniform(const double *numbers, size_t count) {
    for (size_t i = 1; i < count; i++)
        if (numbers[i] != numbers[0])
            return false;
    return true;
}

value affine_of(const call *c, value rows, const double *scale, const double *offset) {
    term *t = new_term(AFFINE, c->node, rows.term, 1);
    double *both = afforded(2 * t->width, sizeof *both);
    for (size_t i = 0; i < t->width; i++) {
        both[i] = scale ? scale[i] : 1;
        both[t->width + i] = offset ? offset[i] : 0;
        if (!isfinite(both[i]) || !isfinite(both[t->width + i]))
            refuse(c->node, "divides by zero, or has a constant that is not finite");
    }
    t->scale = both;
    t->offset = both + t->width;
    t->uniform = is_uniform(t->scale, t->width) && is_uniform(t->offset, t->width);
    rows.term = t;
    return rows;
}

/* Arithmetic between rows and a constant, which comes first if `constant_first`. */
static value arithmetic(const call *c, int function, value rows, const value *constant,
                        bool constant_first) {
    double *given = for_each_unit(c, constant, &rows);
    if (function == SUB && constant_first)
        return affine_of(c, rows, for_each_unit(c, scalar(-1), &rows), given);
    for (size_t i = 0; i < rows.term->width; i++)
        if (function == SUB || function == DIV)
            given[i] = function == SUB ? -given[i] : 1 / given[i];
    return function <= SUB ? affine_of(c, rows, NULL, given) : affine_of(c, rows, given, NULL);
}

static const term *term_of(const call *c, const value *operand, const value *rows) {
    if (operand->kind == ROWS) {
        if (count_of(&operand->shape) != count_of(&rows->shape) ||
            operand->term->width != rows->term->width)
            refuse(c->node, "joins two branches of unlike shapes");
        return operand->term;
    }
    const double *numbers = for_each_unit(c, operand, rows);
    if (!is_uniform(numbers, rows->term->width))
        refuse(c->node, "has a constant for each unit; an activation can have only one for all");
    term *t = new_term(NUMBER, c->node, NULL, 0);
    t->number = *numbers;
    return t;
}

static value result_of(const call *c, int function, const value **operands, size_t count) {
    const value *rows = NULL;
    size_t constants = 0;
    shape all = {0};
    for (size_t i = 0; i < count; i++) {
        all = broadcast_shape(c->node, all, operands[i]->shape);
        constants += operands[i]->kind == CONSTANT;
        rows = operands[i]->kind == ROWS ? operands[i] : rows;
    }
    if (!rows)
        return fold_constants(function, operands, count, all);
    if (!is_real(rows->type))
        refuse(c->node, "does arithmetic in whole numbers; export the model with a float input");
    value result = {ROWS, rows->type, all, .term = rows->term};
    if (count_of(&all) != count_of(&rows->shape))
        refuse(c->node, "repeats the network's values");
    bool constant_first = operands[0]->kind == CONSTANT;
    if (function == NEG)
        return arithmetic(c, MUL, result, scalar(-1), false);
    if (constants == 1 && (function < DIV || (function == DIV && !constant_first)))
        return arithmetic(c, function, result, operands[!constant_first], constant_first);
    bool masked = function == WHERE && constant_first && constants == 1;
    term *t = new_term(masked ? MASKED : FUNCTION, c->node, rows->term, count - masked);
    t->function = function;
    t->in_double = rows->type == DOUBLE;
    t->mask = masked ? for_each_unit(c, operands[0], &result) : NULL;
    for (size_t i = masked; i < count; i++)
        t->operands[i - masked] = term_of(c, operands[i], &result);
    result.term = t;
    return result;
}

/* x σ(α x). It is spelt out, so that α x is a term, which can be SiLU's argument. */
static value swish(const call *c, const value *x, const value *alpha) {
    value argument = result_of(c, MUL, (const value *[3]){x, alpha}, 2);
    value gate = result_of(c, SIGMOID, (const value *[3]){&argument}, 1);
    return result_of(c, MUL, (const value *[3]){x, &gate}, 2);
}

value run_elementwise(const call *c) {
    int function = function_named(c->node->op_type);
    const value *operands[3] = {0};
    size_t count = gather_operands(c, function, operands);
    if (function == SWISH)
        return swish(c, operands[0], operands[1]);
    return result_of(c, function, operands, count);
}
