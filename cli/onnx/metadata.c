#include "json.h"
#include "memory.h"
#include "model.h"
#include "onnx/format.h"
#include "onnx/reader.h"
#include "shared/labels.h"

#include <string.h>

enum { PARSED_BYTES_A_LETTER = 64 };

static size_t label_count(const nnb_model *net, nnb_label kind) {
    if (kind == NNB_NOTE || kind == NNB_COLUMN_LAYOUT)
        return 1;
    return width_of(net,
                    kind == NNB_OUTPUT_NAME || kind == NNB_OUTPUT_CLASS ? NNB_OUTPUTS : NNB_INPUTS);
}

/* Other programs may use these keys for other things, so only a list that fits counts. */
void read_labels(nnb_model *net, const Onnx__Model *model) {
    for (size_t e = 0; e < model->n_metadata_props; e++)
        for (int kind = 0; kind < NNBI_LABEL_KINDS; kind++) {
            const Onnx__Entry *entry = model->metadata_props[e];
            if (strcmp(entry->key, nnbi_label_key(kind)) != 0)
                continue;
            afford(strlen(entry->value), PARSED_BYTES_A_LETTER);
            json_t *list = json_loads(entry->value, 0, NULL);
            size_t count = label_count(net, kind);
            for (size_t i = 0; json_array_size(list) == count && i < count; i++)
                check(nnb_set_label(net, kind, i, json_string_value(json_array_get(list, i))));
            json_decref(list);
        }
}

void write_labels(Onnx__Model *model, const nnb_model *net) {
    model->metadata_props = zeroed(NNBI_LABEL_KINDS, sizeof *model->metadata_props);
    for (int kind = 0; kind < NNBI_LABEL_KINDS; kind++) {
        json_t *list = json_array();
        bool any = false;
        for (size_t i = 0; i < label_count(net, kind); i++) {
            const char *label = nnb_get_label(net, kind, i);
            json_array_append_new(list, label ? json_string(label) : json_null());
            any |= label != NULL;
        }
        size_t size = json_dumpb(list, NULL, 0, JSON_COMPACT);
        Onnx__Entry *entry = zeroed(1, sizeof *entry);
        onnx__entry__init(entry);
        entry->key = copy_text(nnbi_label_key(kind));
        entry->value = zeroed(size + 1, 1);
        json_dumpb(list, entry->value, size, JSON_COMPACT);
        json_decref(list);
        if (any)
            model->metadata_props[model->n_metadata_props++] = entry;
    }
}
