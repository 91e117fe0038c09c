#include "dataset/name_index.h"

#include "memory.h"

name_index index_names(char *const *names, size_t count, char *(*spelling)(const char *)) {
    name_index index = {spelling, .places = resize(NULL, count, sizeof(size_t))};
    for (size_t j = 0; j < count; j++) {
        char *spelt = spelling(names[j]);
        size_t known = index.names.count, i = add_text(&index.names, spelt);
        index.places[i] = i < known ? REPEATED_NAME : j;
        release(spelt);
    }
    return index;
}

size_t place_of_name(const name_index *index, const char *name) {
    char *spelt = index->spelling(name);
    size_t i = find_text(&index->names, spelt);
    release(spelt);
    return i == NOT_FOUND ? NOT_FOUND : index->places[i];
}
