// Fits y = 2x + 1, and succeeds if it predicts 7 at 3 and refuses a const output.
#include <nnblas.h>

#include <cmath>
#include <vector>

int main() {
    const std::vector<size_t> widths = {1, 1};
    const std::vector<int> x = {0, 1, 2};
    const std::vector<float> y = {1, 3, 5};
    std::vector<double> at = {3}, result(1);
    nnb_spec spec = {};
    spec.type = NNB_F32;
    spec.n_layers = widths.size();
    spec.widths = widths.data();
    nnb_fit_options options = NNB_FIT_DEFAULTS;
    nnb_model *net;
    bool ok =
        !nnb_create(&net, &spec) &&
        !nnb_fit(net, nnb_rows(x.data(), 3, 1), nnb_rows(y.data(), 3, 1), &options, nullptr) &&
        !nnb_predict(net, nnb_rows(at.data(), 1, 1), nnb_rows(result.data(), 1, 1), nullptr) &&
        std::fabs(result[0] - 7) < 1e-3 &&
        nnb_predict(net, nnb_rows(at.data(), 1, 1), nnb_rows(y.data(), 1, 1), nullptr) ==
            NNB_BAD_ARGUMENT;
    nnb_free(net);
    return !ok;
}
