/* From a file to a model. Nothing in the file is trusted, and sizes come only from tensors whose
 * bytes are there. */
#include "base/error.h"
#include "io/format.h"
#include "io/version_1.h"

#include <fenv.h>
#include <float.h>
#include <stdlib.h>
#include <string.h>

static const char *metadata_text(const nnbi_tensor_file *file, const char *key) {
    return json_string_value(json_object_get(file->metadata, key));
}

static uint64_t metadata_number(const nnbi_tensor_file *file, const char *key) {
    const char *text = metadata_text(file, key);
    return text ? strtoull(text, NULL, 10) : 0;
}

static nnb_status parse_list(const nnbi_tensor_file *file, const char *key, json_t **list) {
    const char *text = metadata_text(file, key);
    *list = NULL;
    if (text)
        NNBI_TRY(nnbi_parse_json(text, strlen(text), list));
    if (json_array_size(*list) == 0)
        return NNBI_FAIL(NNB_BAD_FILE, "its metadata has no list \"%s\"", key);
    return NNB_OK;
}

static nnb_status require_tensor(const nnbi_tensor_file *file, const char *name,
                                 nnbi_tensor **tensor) {
    *tensor = nnbi_find_tensor(file, name);
    if (!*tensor)
        return NNBI_FAIL(NNB_BAD_FILE, "tensor \"%s\" is missing", name);
    return nnbi_check_tensor(*tensor);
}

static nnb_status read_entries(const nnbi_tensor_file *file, const nnbi_tensor_entry *entries,
                               size_t count) {
    for (size_t i = 0; i < count; i++) {
        nnbi_tensor *tensor;
        NNBI_TRY(require_tensor(file, entries[i].name, &tensor));
        NNBI_TRY(nnbi_read_tensor(file, tensor, entries[i].rank, &entries[i].view));
    }
    return NNB_OK;
}

static nnb_status activation_named(const char *name, nnb_activation *activation) {
    for (*activation = NNB_LINEAR; name && nnb_activation_name(*activation); ++*activation)
        if (strcmp(name, nnb_activation_name(*activation)) == 0)
            return NNB_OK;
    return NNBI_FAIL(NNB_BAD_FILE, "the activation \"%.40s\" is unknown", name ? name : "");
}

/* Every tensor of a member is checked here, so the model is no larger than the file. */
static nnb_status count_members(const nnbi_tensor_file *file, nnb_spec *spec) {
    for (spec->members = 1;; spec->members++)
        for (size_t l = 0; l + 1 < spec->n_layers; l++) {
            char name[NNBI_NAME_SIZE];
            nnbi_tensor *weight;
            nnbi_layer_tensor_name(name, spec->members, l, "weight");
            if (l == 0 && !nnbi_find_tensor(file, name))
                return NNB_OK;
            NNBI_TRY(require_tensor(file, name, &weight));
            if (weight->shape[0] != spec->widths[l + 1] || weight->shape[1] != spec->widths[l])
                return NNBI_FAIL(NNB_BAD_FILE, "tensor \"%s\" is unlike the first member's", name);
        }
}

static nnb_status create_architecture(nnb_model **net, nnbi_tensor_file *file,
                                      const json_t *names) {
    size_t depth = json_array_size(names);
    size_t *widths = nnbi_allocate(&file->pool, depth + 1, sizeof *widths);
    nnb_activation *activations = nnbi_allocate(&file->pool, depth, sizeof *activations);
    NNBI_TRY(file->pool.status);
    nnb_spec spec = {.n_layers = depth + 1,
                     .widths = widths,
                     .hidden_activations = activations,
                     .seed = metadata_number(file, "seed")};
    for (size_t l = 0; l < depth; l++) {
        char name[NNBI_NAME_SIZE];
        nnbi_tensor *weight;
        nnbi_layer_tensor_name(name, 0, l, "weight");
        NNBI_TRY(require_tensor(file, name, &weight));
        if (l == 0) {
            widths[0] = weight->shape[1];
            spec.type = nnbi_tensor_element_size(weight) == 8 ? NNB_F64 : NNB_F32;
        }
        if (weight->shape[1] != widths[l])
            return NNBI_FAIL(NNB_BAD_FILE, "tensor \"%s\" takes %zu inputs after a layer of %zu",
                             name, weight->shape[1], widths[l]);
        widths[l + 1] = weight->shape[0];
        NNBI_TRY(activation_named(json_string_value(json_array_get(names, l)), &activations[l]));
    }
    spec.output = activations[depth - 1];
    NNBI_TRY(count_members(file, &spec));
    nnbi_tensor *slope = nnbi_find_tensor(file, NNBI_SLOPE_TENSOR);
    if (slope)
        NNBI_TRY(nnbi_read_tensor(file, slope, 0,
                                  &(nnb_matrix){&spec.leaky_slope, NNB_F64, 1, 1, 1, 1, 0}));
    return nnbi_create_blank(net, &spec);
}

static bool is_version_1(const nnbi_tensor_file *file) {
    return strcmp(metadata_text(file, "nnblas"), "1") == 0;
}

/* Reads the scalars as the file has them, and gives the model a training with those numbers. */
static nnb_status add_training(nnb_model *net, const nnbi_tensor_file *file,
                               nnbi_scalars *scalars) {
    nnbi_training numbers = {0};
    NNBI_TRY(nnbi_check_single(net, "a checkpoint"));
    if (is_version_1(file))
        nnbi_version_1_scalars(scalars);
    else
        nnbi_list_scalars(&numbers, scalars);
    for (size_t i = 0; i < scalars->count; i++) {
        nnbi_tensor_entry entry = nnbi_scalar_entry(scalars, i);
        NNBI_TRY(read_entries(file, &entry, 1));
    }
    nnbi_scalars current = *scalars;
    if (is_version_1(file))
        nnbi_upgrade_scalars(&current);
    if (!nnbi_restore_scalars(&numbers, &current))
        return NNBI_FAIL(NNB_BAD_FILE, "its training settings are out of range");
    return nnbi_new_training(&net->state.unfinished, net, &numbers,
                             nnbi_find_tensor(file, NNBI_TRAINING_PREFIX "best.0.weight"));
}

static nnb_status add_posterior(nnb_model *net, const nnbi_tensor_file *file,
                                const nnbi_tensor *root) {
    NNBI_TRY(nnbi_check_tensor(root));
    size_t size = root->shape[0];
    uint64_t layer =
        metadata_text(file, NNBI_LAYER_KEY) ? metadata_number(file, NNBI_LAYER_KEY) : net->depth;
    bool fits = layer < net->depth
                    ? size >= 1 && size <= nnbi_min(net->widths[layer] + 1, NNBI_MOST_FEATURES)
                    : layer == net->depth && size == net->parameters && size <= NNBI_DENSE_LIMIT;
    if (!fits || root->shape[1] != size)
        return NNBI_FAIL(NNB_BAD_FILE, "its error bars do not fit its %zu parameters",
                         net->parameters);
    NNBI_TRY(nnbi_check_differentiable(net, "error bars"));
    NNBI_TRY(nnbi_add_posterior(net, layer, size));
    net->state.posterior->has_shapes = nnbi_find_tensor(file, NNBI_SHAPES_TENSOR) != NULL;
    return NNB_OK;
}

static nnb_status check_noise_terms(const nnb_model *net) {
    for (size_t i = 0; net->state.posterior && i < net->outputs * NNBI_NOISE_TERMS; i++) {
        double column =
            net->state.posterior->shapes[i / NNBI_NOISE_TERMS].terms[i % NNBI_NOISE_TERMS].column;
        if (!(column >= 0 && column < (double)(net->inputs + NNBI_OUTPUT_COLUMNS)))
            return NNBI_FAIL(NNB_BAD_FILE, "its noise varies with a column that it lacks");
    }
    return NNB_OK;
}

/* Gives the model the optional parts that the file has. */
static nnb_status make_room(nnb_model *net, const nnbi_tensor_file *file, nnbi_scalars *scalars) {
    net->state.has_range = nnbi_find_tensor(file, NNBI_RANGE_TENSOR) != NULL;
    net->state.has_importance = nnbi_find_tensor(file, NNBI_IMPORTANCE_TENSOR) != NULL;
    for (nnb_side side = NNB_INPUTS; side <= NNB_OUTPUTS; side++)
        net->state.scaling[side].compressed_count =
            nnbi_find_tensor(file, nnbi_knee_tensors[side]) != NULL;
    if (nnbi_find_tensor(file, NNBI_LAMBDA_TENSOR))
        net->state.lambda = 0;
    const nnbi_tensor *root = nnbi_find_tensor(file, NNBI_ROOT_TENSOR);
    if (root)
        NNBI_TRY(add_posterior(net, file, root));
    return nnbi_find_tensor(file, NNBI_TRAINING_PREFIX "solver") ? add_training(net, file, scalars)
                                                                 : NNB_OK;
}

static nnb_status set_labels(nnb_model *net, nnb_label kind, const json_t *labels) {
    if (json_array_size(labels) != nnbi_label_count(net, kind))
        return NNBI_FAIL(NNB_BAD_FILE, "\"%s\" has %zu entries, not %zu", nnbi_label_key(kind),
                         json_array_size(labels), nnbi_label_count(net, kind));
    for (size_t i = 0; i < json_array_size(labels); i++)
        NNBI_TRY(nnb_set_label(net, kind, i, json_string_value(json_array_get(labels, i))));
    return NNB_OK;
}

static nnb_status read_labels(nnb_model *net, const nnbi_tensor_file *file) {
    nnb_status status = NNB_OK;
    for (nnb_label kind = NNB_INPUT_NAME; status == NNB_OK && (int)kind < NNBI_LABEL_KINDS;
         kind++) {
        if (!json_object_get(file->metadata, nnbi_label_key(kind)))
            continue;
        json_t *labels;
        status = parse_list(file, nnbi_label_key(kind), &labels);
        if (status == NNB_OK)
            status = set_labels(net, kind, labels);
        json_decref(labels);
    }
    return status;
}

/* The checksum is of the tensors in the order in which they were written. Another program may have
 * saved them in an order of its own. */
static nnb_status verify_reordered(nnbi_tensor_file *file, const nnbi_tensor_entry *entries,
                                   size_t count) {
    nnbi_range *parts = nnbi_allocate(&file->pool, count, sizeof *parts), *next = parts;
    NNBI_TRY(file->pool.status);
    for (nnb_type type = NNB_F64; type >= NNB_F32; type--)
        for (const nnbi_tensor_entry *entry = entries; entry < entries + count; entry++) {
            const nnbi_tensor *tensor = nnbi_find_tensor(file, entry->name);
            if (tensor && entry->view.type == type)
                *next++ = (nnbi_range){tensor->begin, tensor->end - tensor->begin};
        }
    return nnbi_verify_checksum(file, parts, count);
}

static bool all_positive(const double *values, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (!(values[i] >= DBL_MIN))
            return false;
    return true;
}

/* Version 1 does not say who set a scaling, but without a range no fit did. */
static nnb_status adopt_scaling(nnb_model *net, const nnbi_tensor_file *file, nnb_side side) {
    nnbi_scaling *s = &net->state.scaling[side];
    if (!all_positive(s->scale, nnbi_side_width(net, side)))
        return NNBI_FAIL(NNB_BAD_FILE, "one of its scales is not positive");
    for (size_t i = 0; i < nnbi_side_width(net, side); i++)
        if (s->knee[i] != 0 && !all_positive(&s->knee[i], 1))
            return NNBI_FAIL(NNB_BAD_FILE, "one of its knees is not positive");
    nnbi_assign_scaling(net, side, s->offset, s->scale);
    s->set_by_caller = metadata_text(file, nnbi_set_scaling_keys[side]) ||
                       (s->active && s->compressed_count == 0 && !net->state.has_range);
    return NNB_OK;
}

static nnb_status read_contents(nnb_model *net, nnbi_tensor_file *file) {
    nnbi_scalars scalars;
    NNBI_TRY(make_room(net, file, &scalars));
    size_t count = 0;
    const nnbi_tensor_entry *entries =
        nnbi_list_tensors(&file->pool, net, net->state.unfinished ? &scalars : NULL, &count);
    NNBI_TRY(file->pool.status);
    nnbi_range all = {0, file->source->size - file->data_start};
    nnb_status status = nnbi_verify_checksum(file, &all, 1);
    NNBI_TRY(status == NNB_BAD_FILE ? verify_reordered(file, entries, count) : status);
    NNBI_TRY(read_entries(file, entries, count));
    for (size_t i = 0; i < file->count; i++)
        if (!file->tensors[i].used)
            return NNBI_FAIL(NNB_BAD_FILE, "tensor \"%.100s\" is not part of the model",
                             file->tensors[i].name);
    NNBI_TRY(check_noise_terms(net));
    NNBI_TRY(adopt_scaling(net, file, NNB_INPUTS));
    NNBI_TRY(adopt_scaling(net, file, NNB_OUTPUTS));
    if (!all_positive(net->state.output_weights, net->outputs) ||
        !all_positive(net->state.penalties, nnbi_group_count(net)))
        return NNBI_FAIL(NNB_BAD_FILE, "one of its output weights or penalties is not positive");
    net->state.untrained = !net->state.has_range && !net->state.unfinished &&
                           !net->state.posterior && nnbi_has_initial_weights(net);
    net->state.fits = metadata_number(file, "fits");
    return read_labels(net, file);
}

static nnb_status read_own_format(nnb_model **net, nnbi_tensor_file *file, const nnb_spec *spec) {
    (void)spec;
    const char *version = metadata_text(file, "nnblas");
    if (!version)
        return NNBI_FAIL(NNB_BAD_FILE, "it has no libnnblas metadata; a plain state dict needs "
                                       "its activations, through nnb_import or `nnblas import`");
    if (!is_version_1(file) && strcmp(version, NNBI_FORMAT_VERSION) != 0)
        return NNBI_FAIL(NNB_BAD_FILE, "it has format version %.20s; this library reads 1 to %s",
                         version, NNBI_FORMAT_VERSION);
    json_t *activations;
    nnb_status status = parse_list(file, "activations", &activations);
    if (status == NNB_OK)
        status = create_architecture(net, file, activations);
    json_decref(activations);
    if (status == NNB_OK)
        status = read_contents(*net, file);
    if (status == NNB_OK && is_version_1(file))
        status = nnbi_upgrade_model(*net);
    return status == NNB_BAD_ARGUMENT || status == NNB_TOO_LARGE ? NNB_BAD_FILE : status;
}

static nnb_status read_source(nnb_model **net, const nnbi_source *source, nnbi_model_reader *reader,
                              const nnb_spec *spec) {
    fenv_t host; /* all of it, and no flushing: a file's denormals are kept */
    feholdexcept(&host);
    fesetround(FE_TONEAREST);
    nnbi_tensor_file file;
    nnb_status status = nnbi_tensors_open(&file, source);
    if (status == NNB_OK)
        status = reader(net, &file, spec);
    nnbi_tensors_close(&file);
    fesetenv(&host);
    if (status == NNB_OK)
        return NNB_OK;
    nnb_free(*net);
    *net = NULL;
    return status == NNB_IO_ERROR
               ? status
               : NNBI_FAIL(status, "cannot load %.200s: %s", source->name, nnb_last_error());
}

nnb_status nnbi_read_model_file(nnb_model **net, const char *path, nnbi_model_reader *reader,
                                const nnb_spec *spec) {
    NNBI_REQUIRE(net);
    *net = NULL;
    NNBI_REQUIRE(path);
    nnbi_source source;
    NNBI_TRY(nnbi_open_source(&source, path));
    nnb_status status = read_source(net, &source, reader, spec);
    nnbi_close_source(&source);
    return status;
}

nnb_status nnb_load(nnb_model **net, const char *path) {
    return nnbi_read_model_file(net, path, read_own_format, NULL);
}

nnb_status nnb_load_memory(nnb_model **net, const void *buffer, size_t size) {
    NNBI_REQUIRE(net);
    *net = NULL;
    NNBI_REQUIRE(buffer);
    return read_source(net, &(nnbi_source){-1, buffer, size, "the buffer"}, read_own_format, NULL);
}
