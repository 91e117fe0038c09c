#include "dataset/schema.h"

#include "memory.h"

#include <math.h>
#include <strings.h>

const char *const ANSWERS[][2] = {{"0", "1"}, {"no", "yes"}, {"false", "true"},
                                  {"n", "y"}, {"f", "t"},    {NULL, NULL}};

size_t find_answer(const char *word) {
    for (size_t i = 0; ANSWERS[i / 2][0]; i++)
        if (strcasecmp(word, ANSWERS[i / 2][i % 2]) == 0)
            return i;
    return NOT_FOUND;
}

text_set names_in_schema(const schema *s) {
    const field *end = s->fields + s->inputs + s->targets;
    text_set names = {0}, categories = {0};
    for (const field *f = s->fields; s->named && f < end; f++)
        for (size_t c = 0; c < f->folded.count; c++)
            add_text(&categories, f->folded.texts[c]);
    for (const field *f = s->fields; s->named && f < end; f++)
        if (find_text(&categories, fold_category(f->name)) == NOT_FOUND)
            add_text(&names, fold(f->name));
    return names;
}

size_t add_category(field *f, const char *text) {
    char *folded = fold_category(text);
    size_t known = f->folded.count, category = add_text(&f->categories, text),
           i = add_text(&f->folded, folded);
    f->of_folded = reserve(f->of_folded, &f->folded_capacity, i + 1, sizeof *f->of_folded);
    f->of_folded[i] = i < known ? NOT_FOUND : category;
    release(folded);
    return category;
}

double number_of(const field *f, double value) {
    if (!f->categorical || !f->by_value || isnan(value))
        return value;
    number n;
    return parse_number(f->categories.texts[(size_t)value], &n) ? n.value : NAN;
}

size_t encoded_width(const schema *s) {
    size_t width = 0;
    for (const field *f = s->fields; f < s->fields + s->inputs; f++)
        width += units_of(f);
    return width;
}

void encode_inputs(const schema *s, const double *values, double *inputs) {
    for (const field *f = s->fields; f < s->fields + s->inputs; f++, values++) {
        if (!f->categorical)
            *inputs++ = isnan(*values) ? f->fill : *values;
        if (f->filled)
            *inputs++ = isnan(*values) != 0;
        for (size_t c = 0; c < f->categories.count; c++)
            *inputs++ = *values == (double)c;
    }
}
