/* Predictions and their derivatives against the reference, on ragged shapes and layouts. */
#include "reference.h"

static double tolerance_for(nnb_matrix out, double expected) {
    return (200 * epsilon + (out.type == NNB_F32 ? 1e-7 : 0)) * (1 + fabs(expected));
}

#define MATCHES(out, row, col, expected)                                                           \
    NEAR(element(out, row, col), expected, tolerance_for(out, expected))

static nnb_model *any_network(size_t widest) {
    nnb_model *net = random_network(4, widest, random_activation(true));
    for (nnb_side side = NNB_INPUTS; side <= NNB_OUTPUTS; side++)
        if (draw(0, 1) < 0.5)
            scale_randomly(net, side);
    return net;
}

static size_t any_rows(void) {
    return draw_size(1, draw(0, 1) < 0.4 ? 9 : 150);
}

static nnb_workspace *maybe_workspace(const nnb_model *net) {
    return draw(0, 1) < 0.5 ? workspace_for(net) : NULL;
}

static void check_outputs(const nnb_model *net, size_t rows) {
    nnb_matrix x = filled(ragged(rows, inputs_of(net)), -2, 2);
    nnb_matrix y = ragged(rows, outputs_of(net)), invariant = ragged(rows, y.cols),
               classes = random_classes(rows, 1);
    OK(nnb_predict(net, x, y, maybe_workspace(net)));
    OK(nnb_predict_invariant(net, x, invariant, maybe_workspace(net)));
    OK(nnb_predict_classes(net, x, classes, maybe_workspace(net)));
    reference *r = reference_of(net);
    for (size_t i = 0; i < rows; i++) {
        reference_forward(r, x, i);
        size_t class = (size_t)element(classes, i, 0);
        for (size_t k = 0; k < y.cols; k++) {
            double expected = reference_output(r, k);
            MATCHES(y, i, k, expected);
            MATCHES(invariant, i, k, expected);
            assert_true(y.cols == 1 ? class == (expected > 0.5)
                                    : reference_output(r, class) > expected - 1e-5);
        }
    }
}

TEST(outputs_match_the_reference) {
    for (int trial = 0; trial < 120; trial++)
        check_outputs(any_network(trial % 15 ? 40 : 300), any_rows());
    check_outputs(network("741-730-2", NNB_RELU, NNB_LINEAR), 11); /* beyond the cache */
}

/* Such a first layer multiplies the caller's rows, or a copy of them, without turning them. */
TEST(many_inputs_to_few_units_match_the_reference) {
    for (int trial = 0; trial < 40; trial++) {
        char widths[32];
        size_t inputs = draw_size(64, trial % 8 ? 200 : WIDEST);
        (void)snprintf(widths, sizeof widths, "%zu-%zu-3", inputs, draw_size(1, inputs / 12));
        nnb_model *net = network(widths, NNB_TANH, NNB_LINEAR);
        if (trial % 3 == 0)
            scale_randomly(net, NNB_INPUTS);
        check_outputs(net, any_rows());
    }
}

/* Also in a last tile of one or two rows, which is taken row by row in any layout. */
TEST(many_inputs_may_have_any_strides) {
    enum { INPUTS = 70, MOST = 130 };
    static const size_t row_counts[] = {MOST - 1, MOST, 20};
    static const ptrdiff_t strides[][2] = {
        {INPUTS, 1}, {2 * (ptrdiff_t)INPUTS, 2}, {INPUTS, -1}, {-INPUTS, 1}, {1, MOST}, {1, 1},
        {0, 1}};
    nnb_model *net = network("70-4-2", NNB_TANH, NNB_LINEAR);
    reference *r = reference_of(net);
    nnb_matrix memory = dense(4 * (size_t)MOST, INPUTS, -1, 1);
    for (size_t i = 0; i < COUNT(strides) * COUNT(row_counts); i++) {
        const ptrdiff_t *stride = strides[i % COUNT(strides)];
        nnb_matrix x = nnb_view(rows_of(memory, MOST, 1).data, type, row_counts[i / COUNT(strides)],
                                INPUTS, stride[0], stride[1], 0);
        nnb_matrix y = predictions(net, x);
        for (size_t row = 0; row < x.rows; row++) {
            reference_forward(r, x, row);
            MATCHES(y, row, 1, reference_output(r, 1));
        }
    }
}

TEST(every_small_width_and_batch_has_its_tail) {
    for (size_t n = 1; n <= 35; n++) {
        char widths[32];
        (void)snprintf(widths, sizeof widths, "%zu-%zu-%zu", n, 36 - n, n + 1);
        check_outputs(network(widths, NNB_TANH, NNB_SOFTMAX), n);
    }
}

TEST(layer_outputs_match_the_reference) {
    for (int trial = 0; trial < 40; trial++) {
        nnb_model *net = any_network(70);
        reference *r = reference_of(net);
        size_t rows = any_rows(), layer = draw_size(1, r->spec.n_layers - 1),
               width = r->spec.widths[layer];
        nnb_matrix x = filled(ragged(rows, inputs_of(net)), -2, 2), z = ragged(rows, width),
                   a = ragged(rows, width);
        OK(nnb_layer_outputs(net, x, layer - 1, z, a, maybe_workspace(net)));
        for (size_t i = 0; i < rows; i++) {
            reference_forward(r, x, i);
            for (size_t u = 0; u < width; u++) {
                MATCHES(z, i, u, (double)r->z[layer][u]);
                MATCHES(a, i, u, (double)r->a[layer][u]);
            }
        }
    }
}

TEST(jacobians_and_their_products_match_the_reference) {
    for (int trial = 0; trial < 50; trial++) {
        nnb_model *net = any_network(trial % 4 ? 20 : 70);
        size_t rows = trial % 4 ? any_rows() : draw_size(1, 3), inputs = inputs_of(net),
               outputs = outputs_of(net);
        nnb_matrix x = filled(ragged(rows, inputs), -2, 2),
                   v = filled(ragged(rows, outputs), -1, 1);
        nnb_matrix y = ragged(rows, outputs), jacobian = ragged(rows, inputs * outputs),
                   product = ragged(rows, inputs);
        OK(nnb_jacobian(net, x, y, jacobian, maybe_workspace(net)));
        OK(nnb_vjp(net, x, v, NNB_NONE, product, maybe_workspace(net)));
        reference *r = reference_of(net);
        for (size_t row = 0; row < rows; row++) {
            double slopes[WIDEST], sums[WIDEST] = {0};
            reference_forward(r, x, row);
            for (size_t k = 0; k < outputs; k++) {
                MATCHES(y, row, k, reference_output(r, k));
                reference_input_slopes(r, k, slopes);
                for (size_t i = 0; i < inputs; i++) {
                    MATCHES(jacobian, row, k * inputs + i, slopes[i]);
                    sums[i] += element(v, row, k) * slopes[i];
                }
            }
            for (size_t i = 0; i < inputs; i++)
                MATCHES(product, row, i, sums[i]);
        }
    }
}

TEST(a_jacobian_has_its_closed_form) {
    nnb_model *net = network("2-1-1", NNB_TANH, NNB_LINEAR);
    OK(nnb_set_parameters(net, (const double[]){0, 2, -1, 0, 3}));
    double x[] = {0.5, 0.5}, y, slopes[2];
    OK(nnb_jacobian(net, nnb_rows(x, 1, 2), nnb_rows(&y, 1, 1), nnb_rows(slopes, 1, 2), NULL));
    NEAR(y, 1.38635147178003, 40 * epsilon);
    NEAR(slopes[0], 4.71868639779556, 40 * epsilon);
    NEAR(slopes[1], -2.35934319889778, 40 * epsilon);
}

TEST(invariant_rows_ignore_their_neighbours) {
    for (int trial = 0; trial < 40; trial++) {
        nnb_model *net =
            trial ? any_network(trial % 3 ? 50 : 300) : network("403-25-3", NNB_TANH, NNB_SOFTMAX);
        nnb_matrix x = filled(ragged(301, inputs_of(net)), -2, 2),
                   all = dense(301, outputs_of(net), 0, 0);
        OK(nnb_predict_invariant(net, x, all, NULL));
        for (size_t count = 1; count < 20; count += 3) {
            size_t first = draw_size(0, 280);
            nnb_matrix part = nnb_transposed(dense(all.cols, count, 0, 0));
            OK(nnb_predict_invariant(net, rows_of(x, first, count), part, maybe_workspace(net)));
            NEAR(rms_difference(part, rows_of(all, first, count)), 0, 0);
        }
    }
}

TEST(integers_are_inputs_and_classes) {
    nnb_model *net = network("3-2", NNB_LINEAR, NNB_SIGMOID);
    OK(nnb_set_parameters(net, (const double[]){0, 0, 100, 0, 0, 100, 0, 0}));
    const int64_t x[] = {5, 6, 0, 7, 6, 0}; /* both sigmoids saturate, yet one is greater */
    int64_t classes[2];
    OK(nnb_predict_classes(net, nnb_rows(x, 2, 3), nnb_rows(classes, 2, 1), NULL));
    assert_true(classes[0] == 1 && classes[1] == 0);
    OK(nnb_predict_classes(net, nnb_rows(((const double[]){0, NAN, 0}), 1, 3),
                           nnb_rows(classes, 1, 1), NULL));
    assert_true(classes[0] == -1);
    OK(nnb_predict(net, nnb_rows(x, 0, 3), nnb_rows((float *)NULL, 0, 2), NULL));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(outputs_match_the_reference),
        cmocka_unit_test(many_inputs_to_few_units_match_the_reference),
        cmocka_unit_test(many_inputs_may_have_any_strides),
        cmocka_unit_test(every_small_width_and_batch_has_its_tail),
        cmocka_unit_test(layer_outputs_match_the_reference),
        cmocka_unit_test(jacobians_and_their_products_match_the_reference),
        cmocka_unit_test(a_jacobian_has_its_closed_form),
        cmocka_unit_test(invariant_rows_ignore_their_neighbours),
        cmocka_unit_test(integers_are_inputs_and_classes),
    };
    return run_variants(tests, COUNT(tests));
}
