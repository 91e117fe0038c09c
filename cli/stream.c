#include "stream.h"

#include "dataset/extras.h"
#include "labels.h"
#include "memory.h"
#include "model.h"

#include <string.h>

static void find_slopes(stream *s, const column_choices *choices) {
    text_set expected = names_in_schema(&s->schema);
    open_next_table(&s->source, &expected);
    add_extras(&s->schema, s->source.table, choices);
    check_slope_count(&s->schema);
}

stream *open_stream(const arguments *a, bool with_targets) {
    static char *standard_input[] = {"-", NULL};
    stream *s = zeroed(1, sizeof *s);
    s->net = load_model(a->files[0]);
    s->schema = schema_of_model(s->net);
    s->source = (row_source){a->files[1] ? a->files + 1 : standard_input, &a->table, &s->schema,
                             .with_targets = with_targets, .scoring = with_targets};
    if (a->columns.slopes || a->columns.targets)
        find_slopes(s, &a->columns);
    s->inputs = width_of(s->net, NNB_INPUTS);
    s->outputs = width_of(s->net, NNB_OUTPUTS);
    s->width = s->inputs + s->schema.targets + s->schema.slopes;
    s->capacity =
        block_rows(s->inputs + s->schema.slopes + s->outputs * (a->jacobian ? s->inputs : 1));
    s->block = zeroed(s->capacity * s->width, sizeof(double));
    s->values = zeroed(field_count(&s->schema), sizeof(double));
    s->incomplete = zeroed(s->capacity, sizeof(bool));
    s->empty_rows = zeroed(s->capacity, sizeof *s->empty_rows);
    return s;
}

bool read_block(stream *s) {
    for (s->rows = 0; !s->ended && s->rows < s->capacity;) {
        row_outcome outcome = read_values(&s->source, s->values);
        if ((s->ended = outcome == NO_MORE_ROWS))
            break;
        double *to = s->block + s->rows * s->width;
        s->incomplete[s->rows] = outcome == ROW_LEFT_OUT;
        s->empty_rows[s->rows] = s->source.empty_rows;
        encode_inputs(&s->schema, s->values, to);
        memcpy(to + s->inputs, s->values + s->schema.inputs, (s->width - s->inputs) * sizeof *to);
        s->rows += outcome == ROW_READ || !s->source.with_targets;
    }
    return s->rows > 0;
}
