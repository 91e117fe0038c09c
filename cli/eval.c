/* nnblas eval. */
#include "commands.h"
#include "fail.h"
#include "json.h"
#include "plot/plot.h"
#include "quality/formats.h"
#include "stream.h"

#include <stdio.h>

int eval_command(const arguments *a) {
    stream *s = open_stream(a, true);
    quality *q = new_quality(&s->schema, s->net);
    while (read_block(s))
        assess(q, s->net, nnb_rows(s->block, s->rows, s->width));
    if (a->table.drop_incomplete || s->source.incomplete)
        (void)fprintf(stderr, "incomplete rows dropped: %zu\n", s->source.incomplete);
    if (q->rows == 0)
        FAIL("%s has no complete rows of data", a->files[1]);
    if (a->json)
        print_json(quality_json(q));
    else
        print_quality(q);
    if (a->plot)
        write_plot(a->plot, NULL, q, "rows");
    nnb_free(s->net);
    return 0;
}
