/* XNOR from hand-weighted neurons: OR(AND(x1, x2), NOR(x1, x2)). */
#include <nnblas.h>

#include <stdio.h>

int main(void) {
    const size_t widths[] = {2, 2, 1};
    const nnb_spec spec = {
        .type = NNB_F64, .n_layers = 3, .widths = widths, .hidden = NNB_STEP, .output = NNB_STEP};
    const double and_nor[2][2] = {{20, 20}, {-20, -20}}, and_nor_bias[] = {-30, 10};
    const double or_gate[] = {20, 20}, or_bias[] = {-10};
    const int x[4][2] = {{0, 0}, {0, 1}, {1, 0}, {1, 1}};
    double hidden[4][2], y[4];

    nnb_model *net;
    if (nnb_create(&net, &spec) ||
        nnb_set_weights(net, 0, nnb_rows(and_nor[0], 2, 2), nnb_rows(and_nor_bias, 1, 2)) ||
        nnb_set_weights(net, 1, nnb_rows(or_gate, 1, 2), nnb_rows(or_bias, 1, 1)) ||
        nnb_layer_outputs(net, nnb_rows(x[0], 4, 2), 0, NNB_NONE, nnb_rows(hidden[0], 4, 2),
                          NULL) ||
        nnb_predict(net, nnb_rows(x[0], 4, 2), nnb_rows(y, 4, 1), NULL)) {
        (void)fprintf(stderr, "%s\n", nnb_last_error());
        nnb_free(net);
        return 1;
    }
    puts("x1 x2 AND NOR XNOR");
    for (int i = 0; i < 4; i++)
        printf("%2d %2d %3g %3g %4g\n", x[i][0], x[i][1], hidden[i][0], hidden[i][1], y[i]);
    nnb_free(net);
    return 0;
}
