/* What the names in a graph stand for.
 *
 * The graph is run once, on symbols. What follows from constants alone is worked out. What depends
 * on the input is a batch of rows, and is recorded as a term: an operation on earlier terms. Shapes
 * are followed only to see that no operation mixes rows, or acts on a part of one. */
#ifndef ONNX_VALUE_H
#define ONNX_VALUE_H

#include "onnx/reader.h"

/* ANY_BATCH stands in for a batch size that the graph leaves open. It is prime, so that no other
 * shape comes to the same count by chance. */
enum { RANK_LIMIT = 8, ANY_BATCH = 1000003 };

typedef struct {
    size_t rank, dims[RANK_LIMIT];
} shape;

typedef enum {
    INPUT,    /* one of the graph's, or those that are its operands side by side */
    NUMBER,   /* one for all units */
    DENSE,    /* operand · weights */
    AFFINE,   /* scale · operand + offset, unit by unit */
    FUNCTION, /* of up to three operands, unit by unit */
    MASKED,   /* the first operand where the mask is set, and else the second */
    SOFTMAX,
    LOG_SOFTMAX,
    TWO_CLASSES, /* 1 - σ(operand) beside σ(operand) */
    SUM
} term_kind;

typedef struct term {
    term_kind kind;
    const Onnx__Node *node; /* NULL for a graph's input */
    size_t width;
    const struct term **operands;
    size_t count;
    double number;
    nnb_matrix weights; /* inputs × outputs */
    const double *scale, *offset, *mask;
    bool uniform;     /* all units have the same scale, and the same offset */
    bool in_double;   /* a function's operands are */
    int function;     /* for apply_function */
    const char *name; /* of a graph's input */
} term;

typedef struct {
    enum { CONSTANT, ROWS, CLASSES } kind; /* the last is a decision for each row of a term */
    element_type type;
    shape shape;
    const double *numbers; /* a constant's; NaN for ANY_BATCH */
    char **texts;          /* a constant's, or the names of a term's classes; or NULL */
    const term *term;
    bool yes_no; /* the decision is one for each unit */
} value;

/* A node, with its inputs. */
typedef struct {
    const Onnx__Node *node;
    const value **inputs; /* NULL for one that is left out */
    size_t count;
    int64_t opset;
} call;

/* ---- value.c ---- */

size_t count_of(const shape *s);
void append_dimension(shape *s, const Onnx__Node *node, double size);
/* An axis, counted from the end if it is negative. */
size_t axis_in(size_t rank, const Onnx__Node *node, double axis);
bool is_real(element_type type);
bool is_whole(element_type type);
/* A constant, and its zeros to fill in. */
double *new_constant(value *v, element_type type, shape s);
/* A constant's elements as text. */
char **texts_of(const value *constant);
term *new_term(term_kind kind, const Onnx__Node *node, const term *first_operand, size_t operands);
/* Input i of the call, which must be given; and must be rows; or must be constant numbers. */
const value *input_of(const call *c, size_t i);
const value *rows_of(const call *c, size_t i);
const value *constant_of(const call *c, size_t i);
bool has_input(const call *c, size_t i);
/* A list of numbers that older operator sets give as an attribute, and newer ones as input i. Its
 * numbers are NULL if there is neither. */
value list_of(const call *c, const char *attribute, size_t i);
/* The shape that both stretch to, and the first `count` elements of v stretched to that. */
shape broadcast_shape(const Onnx__Node *node, shape a, shape b);
double *broadcast(const value *v, const shape *to, size_t count);
/* A constant's number for each unit of some rows, with whose shape it has been broadcast. */
double *for_each_unit(const call *c, const value *constant, const value *rows);

/* ---- tensor.c ---- */

value value_of_tensor(const Onnx__Tensor *tensor);

#endif
