#include "contender.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* The argument, if any, is the instruction set to keep to. */
int main(int argc, char **argv) {
    check(nnb_set_instruction_set(argc > 1 ? argv[1] : NULL));
    char type[32], widths[128], hidden[32], output[32], batch[32], rows[32];
    request r = {0};
    while (scanf("%31s %31s %127s %31s %31s %31s %31s", r.task, type, widths, hidden, output, batch,
                 rows) == 7) {
        r.type = strcmp(type, "float32") == 0 ? NNB_F32 : NNB_F64;
        parse_widths(&r.w, widths);
        r.w.hidden = activation_named(hidden);
        r.w.output = activation_named(output);
        r.w.batch = strtoul(batch, NULL, 10);
        r.rows = strtoul(rows, NULL, 10);
        printf("%.6e\n", time_request(&r));
        (void)fflush(stdout);
    }
    return 0;
}
