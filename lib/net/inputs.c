/* What a fit saw of the inputs: their range, and how much each matters. */
#include "base/error.h"
#include "base/float_mode.h"
#include "net/model.h"

#include <string.h>

static nnb_status check_has_range(const nnb_model *net) {
    NNBI_REQUIRE(net);
    if (!net->state.has_range)
        return NNBI_FAIL(NNB_UNAVAILABLE, "the model has no input range: it has seen no training");
    return NNB_OK;
}

nnb_status nnb_get_input_range(const nnb_model *net, double *lowest, double *highest) {
    NNBI_TRY(check_has_range(net));
    if (lowest)
        memcpy(lowest, net->state.lowest, net->inputs * sizeof *lowest);
    if (highest)
        memcpy(highest, net->state.highest, net->inputs * sizeof *highest);
    return NNB_OK;
}

nnb_status nnb_outside_range(const nnb_model *net, nnb_matrix x, nnb_matrix outside) {
    NNBI_TRY(check_has_range(net));
    NNBI_TRY(nnbi_check_view(&x, "x", x.rows, net->inputs, NNBI_READ));
    NNBI_TRY(nnbi_check_view(&outside, "outside", x.rows, 1, NNBI_WRITE_WHOLE));
    NNBI_TRY(nnbi_check_apart(&x, "x", &outside, "outside"));
    nnbi_float_mode host = nnbi_enter_float_mode();
    for (size_t i = 0; i < x.rows; i++) {
        size_t inside = 0;
        for (size_t j = 0; j < x.cols; j++) {
            double value = nnbi_get(&x, i, j);
            inside += (value >= net->state.lowest[j]) & (value <= net->state.highest[j]);
        }
        nnbi_set(&outside, i, 0, (double)(x.cols - inside));
    }
    nnbi_set_float_mode(host);
    return NNB_OK;
}

nnb_status nnb_get_importance(const nnb_model *net, double *importance) {
    NNBI_REQUIRE(net);
    NNBI_REQUIRE(importance);
    if (!net->state.has_importance)
        return NNBI_FAIL(NNB_UNAVAILABLE,
                         "the inputs' importance comes from a fit that does not "
                         "name both solver and epochs, and goes when the weights change");
    memcpy(importance, net->state.importance, net->inputs * sizeof *importance);
    return NNB_OK;
}
