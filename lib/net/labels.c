/* Names of columns, categories and classes. */
#include "base/error.h"
#include "net/model.h"

#include <stdlib.h>
#include <string.h>

/* Text that a model file could not hold is refused here, before any training is spent on it. */
static bool is_utf8(const unsigned char *text) {
    static const uint32_t least[] = {0, 0x80, 0x800, 0x10000};
    while (*text) {
        uint32_t code = *text++;
        if (code < 0x80)
            continue;
        if (code < 0xc0 || code >= 0xf8)
            return false;
        int more = 1 + (code >= 0xe0) + (code >= 0xf0);
        code &= 0x3fU >> more;
        for (int i = 0; i < more; i++) {
            if ((*text & 0xc0) != 0x80)
                return false;
            code = code << 6 | (*text++ & 0x3fU);
        }
        if (code < least[more] || code > 0x10ffff || (code >= 0xd800 && code < 0xe000))
            return false;
    }
    return true;
}

nnb_status nnb_set_label(nnb_model *net, nnb_label kind, size_t index, const char *text) {
    NNBI_REQUIRE(net);
    size_t count = nnbi_label_count(net, kind);
    if (index >= count)
        return NNBI_FAIL(NNB_BAD_ARGUMENT, "index is %zu; the model has %zu labels of kind %d",
                         index, count, (int)kind);
    if (text && !is_utf8((const unsigned char *)text))
        return NNBI_FAIL(NNB_BAD_DATA, "the label is not UTF-8");
    char *copy = text ? malloc(strlen(text) + 1) : NULL;
    if (!net->labels[kind] && (copy || !text))
        net->labels[kind] = calloc(count, sizeof(char *));
    if (!net->labels[kind] || (text && !copy)) {
        free(copy);
        return NNBI_FAIL(NNB_NO_MEMORY, "out of memory for a label");
    }
    if (text)
        memcpy(copy, text, strlen(text) + 1);
    free(net->labels[kind][index]);
    net->labels[kind][index] = copy;
    return NNB_OK;
}

const char *nnb_get_label(const nnb_model *net, nnb_label kind, size_t index) {
    if (!net || index >= nnbi_label_count(net, kind) || !net->labels[kind])
        return NULL;
    return net->labels[kind][index];
}
