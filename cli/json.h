/* Small additions to jansson. */
#ifndef JSON_H
#define JSON_H

#include "fail.h"
#include "text.h"

#include <jansson.h>
#include <math.h>

/* null for what JSON cannot hold. */
static inline json_t *json_figure(double value) {
    return isfinite(value) ? json_real(value) : json_null();
}

static inline json_t *json_texts(const text_set *set) {
    json_t *list = json_array();
    for (size_t i = 0; i < set->count; i++)
        json_array_append_new(list, json_string(set->texts[i]));
    return list;
}

/* Prints one line, and frees the value. */
static inline void print_json(json_t *value) {
    if (json_dumpf(value, stdout, 0) != 0)
        FAIL("cannot write the JSON");
    putchar('\n');
    json_decref(value);
}

#endif
