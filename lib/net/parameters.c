/* Parameters in and out. */
#include "base/error.h"
#include "base/float_mode.h"
#include "net/model.h"

size_t nnb_parameter_count(const nnb_model *net) {
    return net ? net->members * net->parameters : 0;
}

nnb_status nnb_get_parameters(const nnb_model *net, double *p) {
    NNBI_REQUIRE(net);
    NNBI_REQUIRE(p);
    for (size_t m = 0; m < net->members; m++)
        nnbi_unroll(net, nnbi_member_weights(net, m), net->type, p + m * net->parameters);
    return NNB_OK;
}

nnb_status nnb_set_parameters(nnb_model *net, const double *p) {
    NNBI_TRY(nnbi_check_changeable(net));
    NNBI_REQUIRE(p);
    nnb_matrix all = nnb_rows(p, nnb_parameter_count(net), 1);
    NNBI_TRY(nnbi_check_finite(&all, "p", nnbi_largest(net->type)));
    nnbi_float_mode host = nnbi_enter_float_mode();
    for (size_t m = 0; m < net->members; m++)
        nnbi_roll(net, p + m * net->parameters, nnbi_member_weights(net, m), net->type);
    nnbi_set_float_mode(host);
    nnbi_mark_changed(net);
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
    nnbi_copy_layer(views, nnbi_view_layer(&net->layers[layer], net->state.weights, net->type));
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
    nnbi_copy_layer(nnbi_view_layer(&net->layers[layer], net->state.weights, net->type), views);
    nnbi_set_float_mode(host);
    nnbi_mark_changed(net);
    return NNB_OK;
}
