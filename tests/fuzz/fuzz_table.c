/* Any bytes, read as a training table, end in an error or in finite numbers; and a cell that is a
 * number has the value that strtod gives it. The first byte picks the options. */
#include "dataset/dataset.h"
#include "dataset/selection.h"
#include "fail.h"
#include "memory.h"

#include <locale.h>
#include <math.h>
#include <setjmp.h>
#include <stdlib.h>
#include <string.h>

static jmp_buf failed;
static row_source source;

void quit_with(int code, const char *message) {
    (void)message;
    longjmp(failed, code);
}

static void compare_with_strtod(const char *cell) {
    char *end;
    number n;
    double expected = strtod(cell, &end);
    if (parse_number(cell, &n) && *end == '\0' && n.value != expected)
        abort();
}

static void read_table(const uint8_t *data, size_t size) {
    static char *no_more[] = {NULL}, *first[] = {"1", NULL};
    int flags = data[0];
    char *text = memcpy(zeroed(size, 1), data + 1, size - 1);
    compare_with_strtod(text);
    table_options options = {.drop_incomplete = flags & 1,
                             .fill_missing = flags & 128,
                             .decimal = (flags & 6) == 6 ? ',' : '\0',
                             .fills = flags & 1 ? DROP_FILLS : ASK_ABOUT_FILLS,
                             .header = (presence)((flags >> 1 & 3) % 3),
                             .separator = flags & 8 ? ' ' : '\0'};
    column_choices choices = {.targets = flags & 16 ? first : NULL,
                              .text = flags & 32 ? first : NULL,
                              .classify = flags & 64};
    source = (row_source){no_more, &options, .file = fmemopen(text, size - 1, "rb")};
    source.table = open_table(source.file, "input", &options, &(text_set){0});
    dataset d = read_dataset(&source, schema_of_table(source.table, &choices));
    hold_out_rows(&d, 0.5, 1);
    for (size_t i = 0; i < d.rows * d.width; i++)
        if (!isfinite(d.values[i]))
            abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    (void)setlocale(LC_CTYPE, "C.UTF-8");
    if (size > 1 && setjmp(failed) == 0)
        read_table(data, size);
    if (source.file)
        (void)fclose(source.file);
    source = (row_source){0};
    release_all();
    return 0;
}
