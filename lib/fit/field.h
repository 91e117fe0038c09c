/* A number in a struct, described so that tables can check, compare and save it. */
#ifndef NNBI_FIELD_H
#define NNBI_FIELD_H

#include <nnblas.h>

#include <string.h>

/* An NNBI_INT may be an enum, which an int pointer may not alias; so it is copied as bytes. */
typedef enum { NNBI_INT, NNBI_INT64, NNBI_DOUBLE } nnbi_field_type;

typedef struct {
    const char *name;
    size_t offset;
    nnbi_field_type type;
    double least, most;
} nnbi_field;

/* clang-format off */
#define NNBI_FIELD(name, owner, member, least, most)                                          \
    {name, offsetof(owner, member),                                                           \
     _Generic(((owner *)0)->member, double: NNBI_DOUBLE, int64_t: NNBI_INT64, default: NNBI_INT), \
     least, most}
/* clang-format on */

/* The largest whole number that a double holds with all below it. */
static constexpr double NNBI_MANY = 0x1p53;

static inline void *nnbi_field_at(const nnbi_field *field, const void *owner) {
    return (char *)owner + field->offset;
}

static inline size_t nnbi_field_size(const nnbi_field *field) {
    return field->type == NNBI_INT ? sizeof(int) : sizeof(int64_t);
}

static inline double nnbi_get_field(const nnbi_field *field, const void *owner) {
    const void *at = nnbi_field_at(field, owner);
    if (field->type == NNBI_DOUBLE)
        return *(const double *)at;
    if (field->type == NNBI_INT64)
        return (double)*(const int64_t *)at;
    int value;
    memcpy(&value, at, sizeof value);
    return value;
}

/* The value is within the field's range. */
static inline void nnbi_set_field(const nnbi_field *field, void *owner, double value) {
    void *at = nnbi_field_at(field, owner);
    if (field->type == NNBI_DOUBLE)
        *(double *)at = value;
    else if (field->type == NNBI_INT)
        memcpy(at, &(int){(int)value}, sizeof(int));
    else
        *(int64_t *)at = (int64_t)value;
}

static inline bool nnbi_in_range(const nnbi_field *field, double value) {
    return value >= field->least && value <= field->most;
}

#endif
