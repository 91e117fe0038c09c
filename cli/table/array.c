#include "table/array.h"

#include "fail.h"
#include "memory.h"
#include "shared/numbers.h"
#include "table/array_header.h"
#include "table/lines.h"

#include <stdint.h>

struct array_reader {
    byte_reader *file;
    const char *name;
    array_header header;
    size_t next;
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

/* The version comes first, and says how many bytes hold the header's length. */
static array_header read_header(array_reader *a) {
    read_exactly(a, 2);
    size_t length_size = a->bytes[0] == 1 ? 2 : 4;
    read_exactly(a, length_size);
    size_t length = nnbi_bits_at(a->bytes, length_size, false);
    if (length == 0 || length > LINE_LIMIT)
        FAIL("%s has a damaged .npy header, of %zu bytes", a->name, length);
    read_exactly(a, length);
    return parse_array_header((const char *)a->bytes, a->name);
}

array_reader *open_array(byte_reader *file, const char *name, size_t *width) {
    array_reader *a = zeroed(1, sizeof *a);
    *a = (array_reader){file, name, .next = 0};
    a->header = read_header(a);
    if (a->header.by_column)
        read_exactly(a, a->header.rows * a->header.width * a->header.size);
    a->numbers = resize(NULL, *width = a->header.width, sizeof *a->numbers);
    return a;
}

static double number_in(const array_reader *a, size_t element) {
    size_t size = a->header.size;
    uint64_t bits = nnbi_bits_at(a->bytes + element * size, size, a->header.big_endian);
    if (a->header.kind == 'f')
        return size == sizeof(double) ? nnbi_double_of(bits) : nnbi_float_of(bits);
    uint64_t sign = (uint64_t)1 << (8 * size - 1) % 64;
    return a->header.kind == 'i' ? (double)(int64_t)((bits ^ sign) - sign) : (double)bits;
}

const double *next_numbers(array_reader *a) {
    if (a->next == a->header.rows) {
        if (read_bytes(a->file, a->bytes, 1) > 0)
            FAIL("%s holds more than one array", a->name);
        return NULL;
    }
    if (!a->header.by_column)
        read_exactly(a, a->header.width * a->header.size);
    for (size_t j = 0; j < a->header.width; j++)
        a->numbers[j] = number_in(a, a->header.by_column ? j * a->header.rows + a->next : j);
    a->next++;
    return a->numbers;
}
