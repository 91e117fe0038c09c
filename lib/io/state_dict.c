/* A plain PyTorch state dict of Linear layers. */
#include "base/error.h"
#include "io/format.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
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
    return compare_naturally(((const linear *)left)->weight->name,
                             ((const linear *)right)->weight->name, &unlike);
}

static nnb_status find_layers(nnbi_tensor_file *file, linear *layers, size_t *depth) {
    for (nnbi_tensor *t = file->tensors; t < file->tensors + file->count; t++) {
        ptrdiff_t stem = stem_length(t->name, "weight");
        if (stem < 0 || t->rank != 2)
            continue;
        NNBI_TRY(nnbi_check_tensor(t));
        char *name = nnbi_allocate(&file->pool, (size_t)stem + sizeof "bias", 1);
        NNBI_TRY(file->pool.status);
        memcpy(name, t->name, (size_t)stem);
        memcpy(name + stem, "bias", sizeof "bias");
        linear *layer = &layers[(*depth)++];
        *layer = (linear){t, nnbi_find_tensor(file, name)};
        t->used = true;
        if (layer->bias)
            layer->bias->used = true;
    }
    for (const nnbi_tensor *t = file->tensors; t < file->tensors + file->count; t++)
        if (!t->used)
            return NNBI_FAIL(NNB_BAD_FILE,
                             "tensor \"%.100s\" is not the weight or bias of a Linear layer",
                             t->name);
    return *depth ? NNB_OK : NNBI_FAIL(NNB_BAD_FILE, "it holds no tensors");
}

static bool follows(const linear *before, const linear *after) {
    return after->weight->shape[1] == before->weight->shape[0];
}

/* Whether two names of one family (fc1, fc2) give an order, and it is a before b. */
static bool numbered_before(const linear *a, const linear *b) {
    bool unlike = false;
    return compare_naturally(a->weight->name, b->weight->name, &unlike) < 0 && !unlike;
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
                     a->weight->name, b->weight->name);
}

static nnb_status order_layers(linear *layers, size_t depth) {
    size_t stranger = 1;
    for (bool unlike = false; stranger < depth; stranger++)
        if (compare_naturally(layers[0].weight->name, layers[stranger].weight->name, &unlike) ==
                0 ||
            unlike)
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
        if (search.found[0][l].weight != search.found[1][l].weight)
            return ambiguous(&search.found[0][l], &search.found[1][l]);
    if (search.steps >= SEARCH_STEPS)
        return ambiguous(&layers[0], &layers[stranger]);
    if (search.chains == 0)
        return NNBI_FAIL(NNB_BAD_FILE,
                         "no order of \"%.100s\", \"%.100s\" and the rest makes a chain",
                         layers[0].weight->name, layers[stranger].weight->name);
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
                             weight->name, weight->shape[1], layers[l - 1].weight->name, widths[l]);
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
    linear *layers = nnbi_allocate(&file->pool, file->count, sizeof *layers);
    size_t *widths = nnbi_allocate(&file->pool, file->count + 1, sizeof *widths), depth = 0;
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
