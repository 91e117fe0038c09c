/* Fits y = 2x + 1, and succeeds if it predicts 7 at 3. */
#include <nnblas.h>

int main(void) {
    const size_t widths[] = {1, 1};
    const double x[] = {0, 1, 2}, y[] = {1, 3, 5}, at = 3;
    double result;
    nnb_model *net;
    int ok = !nnb_create(&net, &(nnb_spec){.type = NNB_F64, .n_layers = 2, .widths = widths}) &&
             !nnb_fit(net, nnb_rows(x, 3, 1), nnb_rows(y, 3, 1), NULL, NULL) &&
             !nnb_predict(net, nnb_rows(&at, 1, 1), nnb_rows(&result, 1, 1), NULL) &&
             result > 6.999 && result < 7.001;
    nnb_free(net);
    return !ok;
}
