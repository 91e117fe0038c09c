/* Looking names up among many. */
#ifndef NAME_INDEX_H
#define NAME_INDEX_H

#include "text.h"

static constexpr size_t REPEATED_NAME = (size_t)-2;

typedef struct {
    char *(*spelling)(const char *);
    text_set names;
    size_t *places;
} name_index;

/* Names are the same if `spelling`, such as fold, makes the same new text of them. */
name_index index_names(char *const *names, size_t count, char *(*spelling)(const char *));
/* From 0; or NOT_FOUND, or REPEATED_NAME. */
size_t place_of_name(const name_index *index, const char *name);

#endif
