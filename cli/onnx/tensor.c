/* A tensor's numbers, wherever and however it stores them. */
#include "onnx/value.h"

#include "shared/numbers.h"

/* 0 for a type that is not read. */
static size_t size_of(element_type type) {
    static const size_t sizes[] = {[FLOAT] = 4,   [INT32] = 4,  [INT64] = 8,   [BOOL] = 1,
                                   [FLOAT16] = 2, [DOUBLE] = 8, [BFLOAT16] = 2};
    return (size_t)type < sizeof sizes / sizeof *sizes ? sizes[type] : 0;
}

static double from_bits(element_type type, uint64_t bits) {
    switch (type) {
    case FLOAT:
        return nnbi_float_of(bits);
    case BFLOAT16:
        return nnbi_bfloat_of(bits);
    case DOUBLE:
        return nnbi_double_of(bits);
    case FLOAT16:
        return nnbi_half_of(bits);
    case INT32:
        return (int32_t)bits;
    default:
        return (double)(int64_t)bits;
    }
}

/* The length of the field that holds a type when it is not raw. */
static size_t listed_count(const Onnx__Tensor *t) {
    switch (t->data_type) {
    case FLOAT:
        return t->n_float_data;
    case DOUBLE:
        return t->n_double_data;
    case INT64:
        return t->n_int64_data;
    case STRING:
        return t->n_string_data;
    default:
        return t->n_int32_data;
    }
}

static double listed_number(const Onnx__Tensor *t, size_t i) {
    switch (t->data_type) {
    case FLOAT:
        return t->float_data[i];
    case DOUBLE:
        return t->double_data[i];
    case INT64:
        return (double)t->int64_data[i];
    default:
        return from_bits(t->data_type, (uint32_t)t->int32_data[i]);
    }
}

value value_of_tensor(const Onnx__Tensor *t) {
    enum { EXTERNAL = 1 };
    value v = {CONSTANT, t->data_type, .numbers = NULL};
    for (size_t i = 0; i < t->n_dims; i++)
        append_dimension(&v.shape, NULL, (double)t->dims[i]);
    size_t count = count_of(&v.shape), size = size_of(v.type);
    if (size == 0 && v.type != STRING)
        refuse(NULL,
               "tensor \"%.200s\" has element type %d, as a quantised model's may; export it in "
               "float or double",
               t->name, t->data_type);
    bool external = size && t->data_location == EXTERNAL, raw = size && t->raw_data.len;
    if (!external && (raw ? t->raw_data.len != count * size : listed_count(t) != count))
        refuse(NULL, "tensor \"%.200s\" does not hold the %zu values of its shape", t->name, count);
    if (v.type == STRING) {
        v.texts = texts_from(t->string_data, count);
        return v;
    }
    const uint8_t *bytes = external ? external_bytes(t, count * size) : t->raw_data.data;
    double *numbers = new_constant(&v, v.type, v.shape);
    for (size_t i = 0; i < count; i++) {
        if (external || raw)
            numbers[i] = from_bits(v.type, nnbi_bits_at(bytes + i * size, size, false));
        else
            numbers[i] = listed_number(t, i);
    }
    return v;
}
