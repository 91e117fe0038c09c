#include "table/array.h"

#include "fail.h"
#include "memory.h"
#include "table/cells.h"
#include "table/lines.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

struct array_reader {
    byte_reader *file;
    const char *name;
    char kind; /* f, i, u or b */
    bool big_endian, by_column;
    size_t size, rows, width, next;
    unsigned char *bytes; /* of a row; of all, if they lie column by column */
    double *numbers;
};

/* Grows as the bytes arrive, since a header may promise any number of them. */
static void read_exactly(array_reader *a, size_t count) {
    for (size_t done = 0, step; done < count; done += step) {
        step = count - done < done + RAW_CHUNK ? count - done : done + RAW_CHUNK;
        a->bytes = resize(a->bytes, done + step + 1, 1);
        if (read_bytes(a->file, a->bytes + done, step) < step)
            FAIL("%s is cut short", a->name);
        a->bytes[done + step] = '\0';
    }
}

static uint64_t bits_at(const unsigned char *bytes, size_t size, bool big_endian) {
    uint64_t bits = 0;
    for (size_t b = 0; b < size; b++)
        bits = bits << 8 | bytes[big_endian ? b : size - 1 - b];
    return bits;
}

static const char *entry_of(const array_reader *a, const char *key) {
    const char *at = strstr((char *)a->bytes, key);
    return at ? at + strlen(key) + strspn(at + strlen(key), "': (") : "";
}

array_reader *open_array(byte_reader *file, const char *name, size_t *width) {
    array_reader *a = zeroed(1, sizeof *a);
    *a = (array_reader){file, name, .width = 1};
    read_exactly(a, 2);
    size_t length_size = a->bytes[0] == 1 ? 2 : 4;
    read_exactly(a, length_size);
    read_exactly(a, bits_at(a->bytes, length_size, false) % LINE_LIMIT);
    const char *type = entry_of(a, "'descr");
    char *end = NULL;
    if (*type && strchr("<>|", *type) && type[1] && strchr("fiub", type[1]))
        a->size = strtoul(type + 2, NULL, 10);
    if (a->size > 8 || __builtin_popcountl(a->size) != 1 || (type[1] == 'f' && a->size < 4))
        FAIL("%s is no plain array of floats, doubles or integers; save x.astype(float)", name);
    a->kind = type[1];
    a->big_endian = *type == '>';
    a->by_column = *entry_of(a, "'fortran_order") == 'T';
    a->rows = strtoull(entry_of(a, "'shape"), &end, 10);
    if (end[0] == ',' && end[1] != ')')
        a->width = strtoull(end + 1, &end, 10);
    if (end[*end == ','] != ')' || a->width == 0 || a->width > COLUMN_LIMIT || a->rows >> 40)
        FAIL("%s must have one or two dimensions, and 1 to %d columns", name, COLUMN_LIMIT);
    if (a->by_column)
        read_exactly(a, a->rows * a->width * a->size);
    a->numbers = resize(NULL, *width = a->width, sizeof *a->numbers);
    return a;
}

static double number_in(const array_reader *a, size_t element) {
    union {
        uint64_t bits;
        double number;
    } wide = {bits_at(a->bytes + element * a->size, a->size, a->big_endian)};
    union {
        uint32_t bits;
        float number;
    } narrow = {(uint32_t)wide.bits};
    uint64_t sign = (uint64_t)1 << (8 * a->size - 1) % 64;
    if (a->kind == 'f')
        return a->size == sizeof(double) ? wide.number : narrow.number;
    return a->kind == 'i' ? (double)(int64_t)((wide.bits ^ sign) - sign) : (double)wide.bits;
}

const double *next_numbers(array_reader *a) {
    if (a->next == a->rows) {
        if (read_bytes(a->file, a->bytes, 1) > 0)
            FAIL("%s holds more than one array", a->name);
        return NULL;
    }
    if (!a->by_column)
        read_exactly(a, a->width * a->size);
    for (size_t j = 0; j < a->width; j++)
        a->numbers[j] = number_in(a, a->by_column ? j * a->rows + a->next : j);
    a->next++;
    return a->numbers;
}
