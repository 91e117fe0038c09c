/* Parameters in and out. */
#include "base/error.h"
#include "base/float_mode.h"
#include "net/model.h"

nnbi_layer_views nnbi_view_layer(const nnb_model *net, size_t layer, const void *block,
                                 nnb_type type) {
    const nnbi_layer *l = &net->layers[layer];
    nnb_matrix theta = nnb_view(nnbi_at(block, l->offset, nnbi_type_size(type)), type, l->lines,
                                l->columns, (ptrdiff_t)l->stride, 1, 0);
    if (!l->by_output)
        theta = nnb_transposed(theta);
    return (nnbi_layer_views){nnb_block(theta, 0, 0, l->outputs, l->inputs),
                              nnb_block(theta, 0, l->inputs, l->outputs, 1)};
}

static nnbi_layer_views view_unrolled(const nnb_model *net, size_t layer, const double *unrolled) {
    const nnbi_layer *l = &net->layers[layer];
    nnb_matrix theta = nnb_view(unrolled + l->first_parameter, NNB_F64, l->outputs, l->inputs + 1,
                                1, (ptrdiff_t)l->outputs, 0);
    return (nnbi_layer_views){nnb_block(theta, 0, 1, l->outputs, l->inputs),
                              nnb_block(theta, 0, 0, l->outputs, 1)};
}

/* A view that is not given has no elements, and is skipped. */
static void copy_layer(nnbi_layer_views to, nnbi_layer_views from) {
    if (nnbi_given(&to.weights))
        nnbi_copy_view(&to.weights, &from.weights);
    if (nnbi_given(&to.biases))
        nnbi_copy_view(&to.biases, &from.biases);
}

void nnbi_unroll(const nnb_model *net, const void *block, nnb_type type, double *unrolled) {
    for (size_t l = 0; l < net->depth; l++)
        copy_layer(view_unrolled(net, l, unrolled), nnbi_view_layer(net, l, block, type));
}

void nnbi_roll(const nnb_model *net, const double *unrolled, void *block, nnb_type type) {
    for (size_t l = 0; l < net->depth; l++)
        copy_layer(nnbi_view_layer(net, l, block, type), view_unrolled(net, l, unrolled));
}

void nnbi_copy_weights(nnb_model *to, const nnb_model *from) {
    for (size_t l = 0; l < to->depth; l++)
        copy_layer(nnbi_view_layer(to, l, to->weights, to->type),
                   nnbi_view_layer(from, l, from->weights, from->type));
}

double nnbi_squared_weights(const nnb_model *net) {
    const nnbi_kernels *kernels = nnbi_kernels_for(net->type);
    double sum = 0;
    for (const nnbi_layer *l = net->layers; l < net->layers + net->depth; l++) {
        size_t runs = l->by_output ? l->outputs : 1;
        size_t length = l->by_output ? l->inputs : l->inputs * l->stride;
        for (size_t i = 0; i < runs; i++)
            sum += kernels->sum_squares(
                nnbi_at(net->weights, l->offset + i * l->stride, net->element_size), length);
    }
    return sum;
}

void nnbi_add_to_weights(const nnb_model *net, double *to, double factor, const double *from) {
    for (const nnbi_layer *l = net->layers; l < net->layers + net->depth; l++) {
        size_t first = l->first_parameter + l->outputs;
        for (size_t i = first; i < first + l->inputs * l->outputs; i++)
            to[i] += from ? factor * from[i] : factor;
    }
}

size_t nnb_parameter_count(const nnb_model *net) {
    return net ? net->parameters : 0;
}

nnb_status nnb_get_parameters(const nnb_model *net, double *p) {
    NNBI_REQUIRE(net);
    NNBI_REQUIRE(p);
    nnbi_unroll(net, net->weights, net->type, p);
    return NNB_OK;
}

nnb_status nnb_set_parameters(nnb_model *net, const double *p) {
    NNBI_TRY(nnbi_check_changeable(net));
    NNBI_REQUIRE(p);
    nnb_matrix all = nnb_rows(p, net->parameters, 1);
    NNBI_TRY(nnbi_check_finite(&all, "p", nnbi_largest(net->type)));
    nnbi_float_mode host = nnbi_enter_float_mode();
    nnbi_roll(net, p, net->weights, net->type);
    nnbi_set_float_mode(host);
    nnbi_mark_changed(net);
    return NNB_OK;
}

nnb_status nnbi_check_layer(const nnb_model *net, size_t layer) {
    NNBI_REQUIRE(net);
    if (layer >= net->depth)
        return NNBI_FAIL(NNB_BAD_ARGUMENT, "layer is %zu; the model's are 0 to %zu", layer,
                         net->depth - 1);
    return NNB_OK;
}

static nnb_status check_views(const nnb_model *net, size_t layer, const nnbi_layer_views *views,
                              nnbi_access access) {
    NNBI_TRY(nnbi_check_layer(net, layer));
    const nnbi_layer *l = &net->layers[layer];
    if (nnbi_given(&views->weights))
        NNBI_TRY(nnbi_check_view(&views->weights, "w", l->outputs, l->inputs, access));
    if (nnbi_given(&views->biases))
        NNBI_TRY(nnbi_check_view(&views->biases, "b", l->outputs, 1, access));
    return NNB_OK;
}

nnb_status nnb_get_weights(const nnb_model *net, size_t layer, nnb_matrix w, nnb_matrix b) {
    nnbi_layer_views views = {w, nnbi_as_column(b)};
    NNBI_TRY(check_views(net, layer, &views, NNBI_WRITE_REAL));
    NNBI_TRY(nnbi_check_apart(&views.weights, "w", &views.biases, "b"));
    nnbi_float_mode host = nnbi_enter_float_mode();
    copy_layer(views, nnbi_view_layer(net, layer, net->weights, net->type));
    nnbi_set_float_mode(host);
    return NNB_OK;
}

nnb_status nnb_set_weights(nnb_model *net, size_t layer, nnb_matrix w, nnb_matrix b) {
    nnbi_layer_views views = {w, nnbi_as_column(b)};
    NNBI_TRY(nnbi_check_changeable(net));
    NNBI_TRY(check_views(net, layer, &views, NNBI_READ));
    NNBI_TRY(nnbi_check_finite(&views.weights, "w", nnbi_largest(net->type)));
    NNBI_TRY(nnbi_check_finite(&views.biases, "b", nnbi_largest(net->type)));
    nnbi_float_mode host = nnbi_enter_float_mode();
    copy_layer(nnbi_view_layer(net, layer, net->weights, net->type), views);
    nnbi_set_float_mode(host);
    nnbi_mark_changed(net);
    return NNB_OK;
}
