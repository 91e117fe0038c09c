/* From a model to its file. */
#include "base/error.h"
#include "io/format.h"

#include <stdio.h>
#include <string.h>

/* Metadata is strings, so a list is kept as JSON text. Takes the list; false if memory ran out. */
static bool set_list(json_t *metadata, const char *key, json_t *list) {
    nnbi_pool pool = {0};
    size_t length = list ? json_dumpb(list, NULL, 0, JSON_COMPACT) : 0;
    char *text = nnbi_allocate_scratch(&pool, length, 1);
    bool ok = length && text && json_dumpb(list, text, length, JSON_COMPACT) == length &&
              json_object_set_new(metadata, key, json_stringn(text, length)) == 0;
    nnbi_free_pool(&pool);
    json_decref(list);
    return ok;
}

/* Takes both; NULL if memory ran out. */
static json_t *with_text(json_t *list, const char *text) {
    if (json_array_append_new(list, text ? json_string(text) : json_null()) == 0)
        return list;
    json_decref(list);
    return NULL;
}

static bool set_number(json_t *metadata, const char *key, uint64_t value) {
    char text[24];
    (void)snprintf(text, sizeof text, "%llu", (unsigned long long)value);
    return json_object_set_new(metadata, key, json_string(text)) == 0;
}

static bool describe(json_t *metadata, const nnb_model *net) {
    json_t *activations = json_array();
    for (size_t l = 0; l < net->depth; l++)
        activations = with_text(activations, nnb_activation_name(net->activations[l]));
    bool ok = set_list(metadata, "activations", activations) &&
              set_number(metadata, "seed", net->seed) &&
              set_number(metadata, "fits", net->state.fits);
    const nnbi_posterior *posterior = net->state.posterior;
    if (ok && posterior && posterior->layer < net->depth)
        ok = set_number(metadata, NNBI_LAYER_KEY, posterior->layer);
    for (nnb_side side = NNB_INPUTS; ok && side <= NNB_OUTPUTS; side++)
        if (net->state.scaling[side].set_by_caller)
            ok = set_number(metadata, nnbi_set_scaling_keys[side], 1);
    for (nnb_label kind = NNB_INPUT_NAME; ok && (int)kind < NNBI_LABEL_KINDS; kind++) {
        json_t *labels = json_array();
        bool any = false;
        for (size_t i = 0; net->labels[kind] && i < nnbi_label_count(net, kind); i++) {
            labels = with_text(labels, net->labels[kind][i]);
            any |= net->labels[kind][i] != NULL;
        }
        if (any)
            ok = set_list(metadata, nnbi_label_key(kind), labels);
        else
            json_decref(labels);
    }
    return ok;
}

/* The file's bytes, in the pool. */
static nnb_status serialise(nnbi_pool *pool, const nnb_model *net, bool checkpoint,
                            const void **bytes, size_t *size) {
    size_t count = 0;
    nnbi_scalars scalars;
    if (checkpoint)
        nnbi_list_scalars(net->state.unfinished, &scalars);
    const nnbi_tensor_entry *entries =
        nnbi_list_tensors(pool, net, checkpoint ? &scalars : NULL, &count);
    NNBI_TRY(pool->status);
    json_t *metadata = json_pack("{s:s, s:s}", "format", "pt", "nnblas", NNBI_FORMAT_VERSION);
    nnb_status status = describe(metadata, net)
                            ? nnbi_write_tensors(pool, metadata, entries, count, bytes, size)
                            : NNBI_FAIL(NNB_NO_MEMORY, "out of memory for the model's metadata");
    json_decref(metadata);
    return status;
}

static nnb_status save(const nnb_model *net, const char *path, bool checkpoint) {
    NNBI_REQUIRE(net);
    NNBI_REQUIRE(path);
    if (checkpoint && !net->state.unfinished)
        return NNBI_FAIL(NNB_UNAVAILABLE, "the model has no unfinished minibatch training to save");
    nnbi_pool pool = {0};
    const void *bytes = NULL;
    size_t size = 0;
    nnb_status status = serialise(&pool, net, checkpoint, &bytes, &size);
    if (status == NNB_OK)
        status = nnbi_write_file(path, bytes, size);
    nnbi_free_pool(&pool);
    return status;
}

nnb_status nnb_save(const nnb_model *net, const char *path) {
    return save(net, path, false);
}

nnb_status nnb_save_checkpoint(const nnb_model *net, const char *path) {
    return save(net, path, true);
}

nnb_status nnb_save_memory(const nnb_model *net, void *buffer, size_t capacity, size_t *size) {
    NNBI_REQUIRE(net);
    NNBI_REQUIRE(size);
    nnbi_pool pool = {0};
    const void *bytes = NULL;
    nnb_status status = serialise(&pool, net, false, &bytes, size);
    if (status == NNB_OK && buffer && capacity < *size)
        status = NNBI_FAIL(NNB_BAD_ARGUMENT, "the buffer has %zu bytes; the model needs %zu",
                           capacity, *size);
    if (status == NNB_OK && buffer)
        memcpy(buffer, bytes, *size);
    nnbi_free_pool(&pool);
    return status;
}
