/* Predicts from an array of more than 2³¹ elements, in both layouts. Untouched pages are zeros that
 * take no memory, but this runs for a while, so it is not part of ctest. */
#include "support.h"

TEST(offsets_do_not_wrap) {
    const size_t cols = 64, rows = ((size_t)1 << 25) + 1000,
                 probes[] = {0, rows / 2, rows - 1001, rows - 999, rows - 1};
    nnb_model *net = network("64-3-1", NNB_TANH, NNB_LINEAR);
    float *data = allocate(rows * cols, sizeof *data), *y = allocate(rows, sizeof *y);
    nnb_matrix layouts[] = {nnb_rows(data, rows, cols), nnb_transposed(nnb_rows(data, cols, rows))};
    for (size_t l = 0; l < COUNT(layouts); l++) {
        for (size_t i = 0; i < COUNT(probes); i++)
            filled(rows_of(layouts[l], probes[i], 1), -1, 1);
        OK(nnb_predict(net, layouts[l], nnb_rows(y, rows, 1), NULL));
        for (size_t i = 0; i < COUNT(probes); i++) {
            NEAR(y[probes[i]], element(predictions(net, rows_of(layouts[l], probes[i], 1)), 0, 0),
                 1e-5);
            assert_true(y[probes[i]] != y[rows / 4]);
        }
    }
    free(data);
    free(y);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(offsets_do_not_wrap),
    };
    return run_precisions(tests, COUNT(tests));
}
