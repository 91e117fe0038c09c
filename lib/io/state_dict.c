/* A plain PyTorch state dict of Linear layers. */
#include "base/error.h"
#include "io/format.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    const char *name;           /* the weight's; a shared tensor is stored under another */
    nnbi_tensor *weight, *bias; /* the bias may be NULL */
} linear;

static const char DIGITS[] = "0123456789";

/* The length of the name before "weight" or "bias", dot included; -1 if it does not end so. */
static ptrdiff_t stem_length(const char *name, const char *part) {
    const char *dot = strrchr(name, '.'), *last = dot ? dot + 1 : name;
    return strcmp(last, part) == 0 ? last - name : -1;
}

/* Orders names by their numbers, 2 before 10. `unlike` is set if they differ in anything else. */
static int compare_naturally(const char *a, const char *b, bool *unlike) {
    int order = 0;
    while (*a || *b) {
        size_t a_digits = strspn(a, DIGITS), b_digits = strspn(b, DIGITS);
        if (a_digits && b_digits) {
            for (; a_digits > 1 && *a == '0'; a_digits--)
                a++;
            for (; b_digits > 1 && *b == '0'; b_digits--)
                b++;
            if (order == 0)
                order = a_digits != b_digits ? (a_digits > b_digits) - (a_digits < b_digits)
                                             : memcmp(a, b, a_digits);
            a += a_digits;
            b += b_digits;
        } else if (*a == *b) {
            a++;
            b++;
        } else {
            *unlike = true;
            return order ? order : *a - *b;
        }
    }
    return order;
}

static int by_number(const void *left, const void *right) {
    bool unlike = false;
    return compare_naturally(((const linear *)left)->name, ((const linear *)right)->name, &unlike);
}

/* Of tensors that share memory, safetensors' save_model keeps one. The metadata maps each dropped
 * name to the kept one. It cannot save a transposed view, so the two lie the same way. */
static nnbi_tensor *find_kept(const nnbi_tensor_file *file, const char *name) {
    nnbi_tensor *own = nnbi_find_tensor(file, name);
    const char *kept = json_string_value(json_object_get(file->metadata, name));
    return own || !kept ? own : nnbi_find_tensor(file, kept);
}

/* The name of another part of the same layer; NULL if memory ran out. */
static const char *sibling(nnbi_tensor_file *file, const char *name, ptrdiff_t stem,
                           const char *part) {
    size_t size = strlen(part) + 1;
    char *other = nnbi_allocate(&file->pool, (size_t)stem + size, 1);
    if (other) {
        memcpy(other, name, (size_t)stem);
        memcpy(other + stem, part, size);
    }
    return other;
}

/* A module that is registered twice (net.2, last) has no tensor of its own under one name, and need
 * not be used twice. Names of one family are taken for places in the chain. */
static nnb_status check_second_use(const linear *layer, const char *bias_name) {
    bool unlike = false;
    if (layer->bias)
        compare_naturally(bias_name, layer->bias->name, &unlike);
    else
        compare_naturally(layer->name, layer->weight->name, &unlike);
    if (unlike)
        return NNBI_FAIL(NNB_BAD_FILE,
                         "\"%.100s\" shares \"%.100s\", and may be a second use of that layer or "
                         "only a second name; save a copy of each layer that is used",
                         layer->name, layer->weight->name);
    return NNB_OK;
}

/* Takes a tensor's name, stored or dropped. A weight adds its layer, and a bias must have one. */
static nnb_status add_name(nnbi_tensor_file *file, const char *name, linear *layers,
                           size_t *depth) {
    ptrdiff_t bias_stem = stem_length(name, "bias");
    const char *weight_name = bias_stem < 0 ? name : sibling(file, name, bias_stem, "weight");
    NNBI_TRY(file->pool.status);
    nnbi_tensor *weight = find_kept(file, weight_name);
    ptrdiff_t stem = stem_length(weight_name, "weight");
    if (stem < 0 || !weight || weight->rank != 2)
        return NNBI_FAIL(NNB_BAD_FILE,
                         "tensor \"%.100s\" is not the weight or bias of a Linear layer", name);
    if (bias_stem >= 0)
        return NNB_OK;
    NNBI_TRY(nnbi_check_tensor(weight));
    const char *bias_name = sibling(file, name, stem, "bias");
    NNBI_TRY(file->pool.status);
    linear *layer = &layers[(*depth)++];
    *layer = (linear){name, weight, find_kept(file, bias_name)};
    return strcmp(name, weight->name) == 0 ? NNB_OK : check_second_use(layer, bias_name);
}

static nnb_status find_layers(nnbi_tensor_file *file, linear *layers, size_t *depth) {
    for (size_t i = 0; i < file->count; i++)
        NNBI_TRY(add_name(file, file->tensors[i].name, layers, depth));
    const char *name;
    json_t *value;
    json_object_foreach ((json_t *)file->metadata, name, value) {
        if (nnbi_find_tensor(file, name))
            continue;
        if (find_kept(file, name))
            NNBI_TRY(add_name(file, name, layers, depth));
        else if (stem_length(name, "weight") > 0 || stem_length(name, "bias") > 0)
            return NNBI_FAIL(NNB_BAD_FILE,
                             "tensor \"%.100s\" is named in the metadata, but is not in the file",
                             name);
    }
    return *depth ? NNB_OK : NNBI_FAIL(NNB_BAD_FILE, "it holds no tensors");
}

static bool follows(const linear *before, const linear *after) {
    return after->weight->shape[1] == before->weight->shape[0];
}

/* Whether two names of one family (fc1, fc2) give an order, and it is a before b. */
static bool numbered_before(const linear *a, const linear *b) {
    bool unlike = false;
    return compare_naturally(a->name, b->name, &unlike) < 0 && !unlike;
}

/* Names of several families (fc1, fc2, out) leave the order to the shapes, so all chains that
 * respect the numbers are tried. */
enum { MIXED_NAMES_LIMIT = 12, SEARCH_STEPS = 100000 };

typedef struct {
    linear trial[MIXED_NAMES_LIMIT], found[2][MIXED_NAMES_LIMIT];
    size_t depth, chains, steps;
} chain_search;

static void swap_layers(linear *a, linear *b) {
    linear kept = *a;
    *a = *b;
    *b = kept;
}

static void extend_chain(chain_search *s, size_t placed) { // NOLINT(misc-no-recursion): 12 deep
    if (placed == s->depth) {
        memcpy(s->found[s->chains++], s->trial, sizeof s->trial);
        return;
    }
    for (size_t i = placed; i < s->depth && s->chains < 2 && s->steps++ < SEARCH_STEPS; i++) {
        bool allowed = placed == 0 || follows(&s->trial[placed - 1], &s->trial[i]);
        for (size_t later = placed; allowed && later < s->depth; later++)
            allowed = !numbered_before(&s->trial[later], &s->trial[i]);
        if (!allowed)
            continue;
        swap_layers(&s->trial[placed], &s->trial[i]);
        extend_chain(s, placed + 1);
        swap_layers(&s->trial[placed], &s->trial[i]);
    }
}

static nnb_status ambiguous(const linear *a, const linear *b) {
    return NNBI_FAIL(NNB_BAD_FILE,
                     "the order of \"%.100s\" and \"%.100s\" is ambiguous; number the layers, as "
                     "nn.Sequential does",
                     a->name, b->name);
}

static nnb_status order_layers(linear *layers, size_t depth) {
    size_t stranger = 1;
    for (bool unlike = false; stranger < depth; stranger++)
        if (compare_naturally(layers[0].name, layers[stranger].name, &unlike) == 0 || unlike)
            break;
    if (stranger == depth) {
        qsort(layers, depth, sizeof *layers, by_number);
        for (size_t l = 1; l < depth; l++)
            if (by_number(&layers[l - 1], &layers[l]) == 0)
                return ambiguous(&layers[l - 1], &layers[l]);
        return NNB_OK;
    }
    chain_search search = {.depth = depth};
    if (depth > MIXED_NAMES_LIMIT)
        return ambiguous(&layers[0], &layers[stranger]);
    memcpy(search.trial, layers, depth * sizeof *layers);
    extend_chain(&search, 0);
    for (size_t l = 0; search.chains == 2 && l < depth; l++)
        if (search.found[0][l].name != search.found[1][l].name)
            return ambiguous(&search.found[0][l], &search.found[1][l]);
    if (search.steps >= SEARCH_STEPS)
        return ambiguous(&layers[0], &layers[stranger]);
    if (search.chains == 0)
        return NNBI_FAIL(NNB_BAD_FILE,
                         "no order of \"%.100s\", \"%.100s\" and the rest makes a chain",
                         layers[0].name, layers[stranger].name);
    memcpy(layers, search.found[0], depth * sizeof *layers);
    return NNB_OK;
}

/* Fills in what the caller's spec leaves to the file, and checks what it does not. */
static nnb_status complete_spec(nnb_spec *spec, const linear *layers, size_t depth,
                                size_t *widths) {
    if ((spec->n_layers || spec->widths || spec->hidden_activations) && spec->n_layers != depth + 1)
        return NNBI_FAIL(NNB_BAD_ARGUMENT, "it has %zu layers with the input, but the spec has %zu",
                         depth + 1, spec->n_layers);
    bool any_double = false, named = spec->output;
    widths[0] = layers[0].weight->shape[1];
    for (size_t l = 0; l < depth; l++) {
        const nnbi_tensor *weight = layers[l].weight;
        if (l > 0 && !follows(&layers[l - 1], &layers[l]))
            return NNBI_FAIL(NNB_BAD_FILE, "\"%.100s\" takes %zu inputs, but \"%.100s\" gives %zu",
                             layers[l].name, weight->shape[1], layers[l - 1].name, widths[l]);
        widths[l + 1] = weight->shape[0];
        any_double |= nnbi_tensor_element_size(weight) == 8;
        if (l > 0)
            named &=
                (spec->hidden_activations ? spec->hidden_activations[l - 1] : spec->hidden) != 0;
    }
    if (!named)
        return NNBI_FAIL(NNB_BAD_ARGUMENT, "a state dict does not record its activations; give the "
                                           "hidden ones and the output's");
    for (size_t i = 0; spec->widths && i <= depth; i++)
        if (spec->widths[i] != widths[i])
            return NNBI_FAIL(NNB_BAD_ARGUMENT, "its layer %zu has width %zu, but the spec has %zu",
                             i, widths[i], spec->widths[i]);
    spec->n_layers = depth + 1;
    spec->widths = widths;
    if (!spec->type)
        spec->type = any_double ? NNB_F64 : NNB_F32;
    return NNB_OK;
}

static nnb_status read_state_dict(nnb_model **net, nnbi_tensor_file *file, const nnb_spec *spec) {
    NNBI_REQUIRE(spec);
    if (json_object_get(file->metadata, "nnblas"))
        return NNBI_FAIL(NNB_BAD_FILE, "it is already a libnnblas model, and needs no import");
    size_t names = file->count + json_object_size(file->metadata);
    linear *layers = nnbi_allocate(&file->pool, names, sizeof *layers);
    size_t *widths = nnbi_allocate(&file->pool, names + 1, sizeof *widths), depth = 0;
    NNBI_TRY(file->pool.status);
    NNBI_TRY(find_layers(file, layers, &depth));
    NNBI_TRY(order_layers(layers, depth));
    nnb_spec whole = *spec;
    NNBI_TRY(complete_spec(&whole, layers, depth, widths));
    NNBI_TRY(nnbi_create_blank(net, &whole));
    for (size_t l = 0; l < depth; l++) {
        nnbi_layer_views to =
            nnbi_view_layer(&(*net)->layers[l], (*net)->state.weights, whole.type);
        NNBI_TRY(nnbi_read_tensor(file, layers[l].weight, 2, &to.weights));
        if (layers[l].bias)
            NNBI_TRY(nnbi_read_tensor(file, layers[l].bias, 1, &to.biases));
    }
    return NNB_OK;
}

nnb_status nnb_import(nnb_model **net, const char *path, const nnb_spec *spec) {
    return nnbi_read_model_file(net, path, read_state_dict, spec);
}
